"""Regionalization: clusters that are each connected on the map.

`estimator` checks the input and connects its islands. `_search` runs a multilevel search: `_areas`
coarsens the graph of neighbors, and `_annealing` refines the borders at each level.
"""
