"""The methods that a study can name. Each class is the one declaration of a method.

Its fields are the keys of the method's table in a study file. Its class variables tell the study,
the explorer and the report all that they need to know.
"""

from math import isqrt
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from nglab import algorithms
from nglab.algorithms import distinct_rows, repeated_points
from nglab.arrays import Floats
from nglab.datasets import Dataset
from nglab.datasets.recipe import Table
from nglab.errors import InputError

if TYPE_CHECKING:
    from nglab.study.study import Study

QUADRATIC_LIMIT = 50_000  # Rows up to which a step may look at every pair of rows.
METHODS: dict[str, type["Method"]] = {}  # By key, in the order of this file.

# The upper limits lie far above real use. They turn a slip of the finger into a quick refusal.
Auto = Literal["auto"]
ClusterCount = Annotated[int, Field(ge=2, le=1_000)]
Steps = Annotated[int, Field(ge=1, le=100_000_000)]
Rounds = Annotated[int, Field(ge=1, le=10_000)]
GridSide = Annotated[int, Field(ge=1, le=200)]
Positive = Annotated[float, Field(gt=0)]
Rate = Annotated[float, Field(gt=0, le=1)]
Arguments = dict[str, Any]


class Slider(NamedTuple):
    """The explorer's control for how much a method heeds locations."""

    name: str  # The key of the method's table that it sets.
    title: str
    low: float
    high: float


class Method(Table):
    """The base of all methods. A subclass that sets `key` becomes part of every study."""

    key: ClassVar[str]  # Names its table, and its column in labels.csv.
    title: ClassVar[str]
    full_title: ClassVar[str | None] = None  # The title spelled out, where it is an abbreviation.
    summary: ClassVar[str]  # One plain sentence, for a reader of the report.
    estimator: ClassVar[Any]
    purpose: ClassVar[Literal["types", "areas", "regions"]] = "types"  # What it is meant to find.
    count: ClassVar[str | None] = "n_clusters"  # The argument that takes the study's k, if any.
    needs: ClassVar[tuple[str, ...]] = ()  # The Dataset's attributes that `fit` takes beside X.
    quadratic: ClassVar[bool] = False  # Whether it compares all pairs of rows.
    notebook: ClassVar[str] = ""  # The one that is about it. Reports leave that out if none ran.
    baseline: ClassVar[str | None] = None  # The method that it becomes without locations.
    sliders: ClassVar[tuple[Slider, ...]] = ()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "key" in vars(cls):
            METHODS[cls.key] = cls

    @classmethod
    def obstacle(cls, data: Dataset) -> str | None:
        """Why the method cannot run on this data, if it cannot."""
        if cls.needs and data.coords is None:
            return "it needs locations, and the data has none"
        if cls.purpose == "regions" and len(data.periods) > 1:
            return "a region is one piece of one map, and the data has a map for each period"
        if cls.quadratic and len(data.X) > QUADRATIC_LIMIT:
            limit = f"{QUADRATIC_LIMIT:,} rows"
            return f"it compares all pairs of rows, which is too slow above {limit}"
        return None

    def arguments(self, study: "Study") -> Arguments:
        """The estimator's arguments: these settings and k. None keeps the estimator's default."""
        return self.model_dump() | ({self.count: study.k} if self.count else {})

    def inputs(self, data: Dataset) -> Arguments:
        """What the estimator's `fit` takes beside X."""
        return {name: getattr(data, name) for name in self.needs}

    def for_sample(self, arguments: Arguments, X: Floats, n_rows: int) -> Arguments:
        """The arguments for a refit on `X`, a sample of `n_rows` rows. No count may outgrow it."""
        counts = ("n_clusters", "n_neurons", "n_regions", "spatial_neighbors")
        given = (name for name in counts if isinstance(arguments.get(name), int))
        fewer = {name: len(distinct_rows(X, arguments[name])) for name in given}
        return arguments | fewer | {"init": None}  # A given start has seen every row.

    def seed_key(self, arguments: Arguments) -> str:
        """The method whose seeds this one takes. By default, it has its own."""
        return self.key

    def build(self, arguments: Arguments, seed: int) -> Any:
        """The unfitted estimator."""
        model = self.estimator(**{name: x for name, x in arguments.items() if x is not None})
        return model.set_params(random_state=seed) if hasattr(model, "random_state") else model


class _KMeans(Method):
    key, title, estimator = "kmeans", "k-means", algorithms.KMeans
    notebook = "03_kmeans"
    summary = "Gives each row to the nearest of k centers."

    n_init: Rounds = 10
    max_iter: Rounds = 300

    def arguments(self, study: "Study") -> Arguments:
        return super().arguments(study) | {"init": study.estimate.centers(study.k)}


class _SOM(Method):
    key, title, estimator = "som", "SOM", algorithms.SOM
    summary = "Self-organizing map: lays a grid through the data, then groups its cells."

    shape: tuple[GridSide, GridSide] | None = None
    topology: Literal["hexagonal", "rectangular"] = "hexagonal"
    mode: Literal["batch", "online"] = "batch"
    n_epochs: Rounds | None = None
    n_steps: Steps | None = None


class _NG(Method):
    key, title, estimator = "ng", "NG", algorithms.NeuralGas
    notebook = "04_neural_gas"
    count: ClassVar[str | None] = "n_neurons"
    full_title: ClassVar[str | None] = "Neural Gas (NG)"
    summary = "Neural Gas: like k-means, with centers that learn together from one row at a time."

    n_steps: Steps | None = None
    learning_rate: tuple[Rate, Rate] = (0.5, 0.005)
    neighborhood: tuple[Positive, Positive] | None = None

    def arguments(self, study: "Study") -> Arguments:
        # With n_clusters as well as n_neurons, a neuron that is left without rows is put to use.
        return {"n_clusters": study.k} | super().arguments(study)

    def seed_key(self, arguments: Arguments) -> str:
        """If every neuron competes, CNG is NG. It then takes NG's seed, to give NG's labels."""
        everyone = arguments.get("spatial_neighbors") == arguments["n_neurons"]
        return self.baseline if self.baseline and everyone else self.key


class _CNG(_NG):
    key, title, estimator = "cng", "CNG", algorithms.ContextualNeuralGas
    notebook = "05_contextual_neural_gas"
    full_title = "Contextual Neural Gas (CNG)"
    summary = "Contextual Neural Gas: only the l centers nearest on the map compete for a place."
    purpose, needs, baseline = "areas", ("coords",), "ng"
    sliders = (Slider("spatial_neighbors", "Spatial neighbors", 1, 20),)

    spatial_neighbors: Rounds | Auto = "auto"

    def arguments(self, study: "Study") -> Arguments:
        given = self.spatial_neighbors
        near = study.spatial_neighbors if given == "auto" else given
        return super().arguments(study) | {"spatial_neighbors": min(near or study.k, study.k)}


class _NGGraph(_NG):
    key, title, full_title, count = "ng_graph", "NG graph", None, None
    summary = "Neural Gas with many centers, grouped by how closely they are linked."

    n_neurons: Annotated[int, Field(ge=2, le=10_000)] | None = None
    n_clusters: ClusterCount | Auto = "auto"

    def arguments(self, study: "Study") -> Arguments:
        """By default there are 100 neurons, or fewer so that each has several rows."""
        distinct = len(distinct_rows(study.data.X, 2_500))
        wanted = 2 * max(isqrt(distinct), 1 if self.n_clusters == "auto" else self.n_clusters)
        neurons = self.n_neurons or min(max(wanted, repeated_points(study.data.X)), distinct)
        return self.model_dump() | {"n_neurons": neurons}


class _CNGGraph(_NGGraph):
    key, title, estimator = "cng_graph", "CNG graph", algorithms.ContextualNeuralGas
    notebook = "05_contextual_neural_gas"
    summary = "Contextual Neural Gas with many centers, grouped by how closely they are linked."
    purpose, needs, baseline = "areas", ("coords",), "ng_graph"
    sliders = (Slider("spatial_neighbors", "Spatial neighbors", 1, 30),)

    spatial_neighbors: Rounds = 3

    def arguments(self, study: "Study") -> Arguments:
        found = super().arguments(study)
        return found | {"spatial_neighbors": min(self.spatial_neighbors, found["n_neurons"])}


class _GeoSOM(_SOM):
    key, title, estimator = "geosom", "GeoSOM", algorithms.GeoSOM
    notebook = "05_contextual_neural_gas"
    summary = "A self-organizing map in which only nearby cells compete for a place."
    purpose, needs = "areas", ("coords",)
    sliders = (Slider("radius", "Radius", 0, 12),)

    radius: Annotated[int, Field(ge=0, le=400)] = 2


class _SpatialKMeans(Method):
    key, title, estimator = "spatial_kmeans", "Spatial k-means", algorithms.SpatialKMeans
    notebook = "05_contextual_neural_gas"
    summary = "Like k-means, but a place that fits two clusters goes with its neighbors."
    needs = ("coords", "adjacency")
    sliders = (
        Slider("smoothness", "Smoothness", 0.0, 1.5),
        Slider("location_weight", "Location weight", 0.0, 1.0),
    )

    smoothness: Annotated[float, Field(ge=0, le=1_000)] = 0.35
    location_weight: Annotated[float, Field(ge=0, le=1)] = 0.0

    def arguments(self, study: "Study") -> Arguments:
        """With both dials at 0 it takes the start and the seed of k-means, to give its labels."""
        plain = not (self.smoothness or self.location_weight)
        init = study.options("kmeans")["init"] if plain else None
        return super().arguments(study) | {"init": init}

    def seed_key(self, arguments: Arguments) -> str:
        return self.key if self.smoothness or self.location_weight else "kmeans"


class _Competitive(Method):
    key, title, estimator = "competitive", "Competitive layer", algorithms.CompetitiveLayer
    summary = "Centers compete for rows, and only the winner learns."
    count = "n_neurons"

    conscience: bool = True
    n_steps: Steps | None = None


class _Fuzzy(Method):
    key, title, estimator = "fuzzy_cmeans", "Fuzzy c-means", algorithms.FuzzyCMeans
    notebook = "07_more_methods"
    summary = "Shares each row among the clusters. The largest share gives its label."

    fuzziness: Annotated[float, Field(gt=1, le=100)] | Auto = "auto"
    max_iter: Rounds = 300


class _SpanningTree(Method):
    key, title, estimator = "mst", "Spanning tree", algorithms.MSTClustering
    notebook = "07_more_methods"
    summary = "Links all rows by the shortest tree, then cuts long links."
    quadratic = True

    min_size: Steps = 1

    def for_sample(self, arguments: Arguments, X: Floats, n_rows: int) -> Arguments:
        smaller = {"min_size": max(1, self.min_size * len(X) // n_rows)}
        return super().for_sample(arguments, X, n_rows) | smaller


class _NearestNeighbor(Method):
    key, title = "nearest_neighbor", "Nearest neighbor"
    notebook = "07_more_methods"
    summary = "A row joins the most similar earlier row, if that is similar enough."
    estimator, count, quadratic = algorithms.NearestNeighborClustering, None, True

    threshold: Positive | Auto = "auto"
    n_clusters: ClusterCount | None = None


class _Regions(Method):
    key, title, estimator, count = "regions", "Regions", algorithms.Regions, "n_regions"
    notebook = "08_regions"
    summary = "Draws connected districts that are as alike within as it can make them."
    purpose, needs = "regions", ("coords", "adjacency")
    sliders = (Slider("smoothness", "Smoothness", 0.0, 3.0),)

    min_size: Annotated[float, Field(ge=0)] | Auto = "auto"
    size_column: str | None = None
    smoothness: Annotated[float, Field(ge=0, le=1_000)] | Auto = "auto"
    balance: Annotated[float, Field(ge=0, lt=1)] | None = None
    corners: bool = False

    def arguments(self, study: "Study") -> Arguments:
        weight = self.estimator(smoothness=self.smoothness, balance=self.balance).border_weight()
        own = {"smoothness": weight, "size_column": None, "corners": None}
        return super().arguments(study) | own

    def inputs(self, data: Dataset) -> Arguments:
        """A blank size counts as 0, so that a region never owes its size to a guess."""
        column, inputs = self.size_column, super().inputs(data)
        if not self.corners:
            inputs["adjacency"] = data.edge_adjacency
        if column is None and self.balance is not None:
            column = data.recipe.data.size
        if not column:
            return inputs
        sizes = data.variable(column, "size_column").fillna(0).rename(column)
        if sizes.min() < 0:
            raise InputError(
                f'size_column "{column}" is {sizes.min():g} for ID {sizes.idxmin()}, '
                "and a size cannot be negative. Choose a count, such as population."
            )
        return inputs | {"sizes": sizes}
