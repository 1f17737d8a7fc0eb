"""Results as matplotlib figures. Nothing here fits a model, shows a figure or sets global state.

A function that draws one picture takes `ax=` and returns its Axes. One that draws several makes
its own figure and returns a list, which is empty where there is nothing to draw.
"""

from nglab.plotting.agreement import (
    agreement_matrix,
    disagreement_map,
    stability_bars,
    stability_map,
)
from nglab.plotting.count import count_criteria, count_support, elbow
from nglab.plotting.features import correlations, distributions
from nglab.plotting.maps import (
    access_map,
    category_map,
    cluster_map,
    cluster_maps,
    feature_map,
    feature_maps,
    neighbor_map,
    silhouette_map,
    value_map,
)
from nglab.plotting.periods import period_maps, transitions
from nglab.plotting.points import hebbian_graph, memberships, scatter, snapshots
from nglab.plotting.profiles import overview, profile_summary, profile_table
from nglab.plotting.scores import silhouette_bars, silhouette_plot, silhouette_plots, spatial_effect
from nglab.plotting.som import component_planes, hits, som_views, umatrix, unit_groups
from nglab.plotting.style import panels
from nglab.plotting.summary import result_html
from nglab.plotting.tables import cluster_names, score_summary, table
from nglab.plotting.tradeoffs import sweep_tradeoff, tradeoff

__all__ = [
    "access_map",
    "agreement_matrix",
    "category_map",
    "cluster_map",
    "cluster_maps",
    "cluster_names",
    "component_planes",
    "correlations",
    "count_criteria",
    "count_support",
    "disagreement_map",
    "distributions",
    "elbow",
    "feature_map",
    "feature_maps",
    "hebbian_graph",
    "hits",
    "memberships",
    "neighbor_map",
    "overview",
    "panels",
    "period_maps",
    "profile_summary",
    "profile_table",
    "result_html",
    "scatter",
    "score_summary",
    "silhouette_bars",
    "silhouette_map",
    "silhouette_plot",
    "silhouette_plots",
    "snapshots",
    "som_views",
    "spatial_effect",
    "stability_bars",
    "stability_map",
    "sweep_tradeoff",
    "table",
    "tradeoff",
    "transitions",
    "umatrix",
    "unit_groups",
    "value_map",
]
