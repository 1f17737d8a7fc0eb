"""A study: its settings, its data, and the methods fitted to it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self
from zlib import crc32

import numpy as np

from nglab import algorithms
from nglab.datasets import Dataset, prepare
from nglab.errors import InputError, suggest
from nglab.study.colors import PALETTE
from nglab.study.count import MOST, Count, working_count
from nglab.study.methods import METHODS, Method
from nglab.study.results import Result, Skipped, fitted, measure_silhouettes
from nglab.study.settings import Settings, override
from nglab.study.typology import parse_typology
from nglab.threads import thread_map
from nglab.words import html_block, listed

_SPATIAL = "cng.spatial_neighbors"


class Study:
    """Fits methods by key. Labels depend on the settings alone, not on what ran before.

    `nglab.open_study` makes one. Whatever it works out is kept, so asking again costs nothing.
    """

    def __init__(self, settings: Settings, data: Dataset, applied: Result | None = None) -> None:
        self.settings = settings.replace(dict(data.recipe))  # With the guesses filled in.
        self.data, self.typology = data, applied.applied if applied else None
        self.applied = applied and replace(applied, study=self)  # As the typology labels the rows.
        self.cache: dict[Any, Any] = {}  # Results and stabilities, by what was asked for.
        k = settings.n_clusters
        if self.typology:  # It leads, and runs alone unless the study lists methods.
            method, stated = self.typology.method, "methods" in settings.model_fields_set
            methods = dict.fromkeys([method.key, *settings.methods * stated])
            self.settings = self.settings.replace({"methods": [*methods], method.key: method})
        elif k != "auto" and (found := len(algorithms.distinct_rows(data.X, k))) < k:
            raise InputError(
                f"n_clusters = {k}, but the data has only {found} distinct rows. "
                f"Ask for at most {found} clusters."
            )

    @classmethod
    def open(cls, settings: Settings, earlier: Dataset | None = None) -> Self:
        """Prepare the data of some settings, reusing what it shares with an `earlier` Dataset."""
        settings = settings.loaded()
        if not (settings.typology and settings.typology.snapshot):
            return cls(settings, prepare(settings, earlier))
        applied = parse_typology(settings.typology.snapshot).label(settings, earlier)
        return cls(settings, applied.data, applied)

    @property
    def title(self) -> str:
        """The study's title, or else the name of its data."""
        return self.settings.title or self.settings.data.name

    def vary(self, changes: Mapping[str, Any]) -> "Study":
        """This study with some dotted keys changed, on the same snapshot of its inputs."""
        settings = override(self.settings, changes)
        if settings == self.settings:
            return self
        same_data = settings.replace(dict(self.data.recipe)) == settings
        if not same_data or settings.typology != self.settings.typology:
            return Study.open(settings, self.data)
        other = Study(settings, self.data, self.applied)
        if settings.seed == self.settings.seed:
            vars(other).update({k: v for k, v in vars(self).items() if k in ("estimate", "elbow")})
        return other

    def seed_for(self, name: str) -> int:
        """A seed of its own for each method, so that none depends on which others run."""
        entropy = [self.settings.seed, crc32(name.encode())]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0])

    @cached_property
    def estimate(self) -> algorithms.ClusterCount:
        """The SOM's estimate of the number of clusters."""
        return algorithms.estimate_n_clusters(self.data.X, random_state=self.seed_for("estimate"))

    @cached_property
    def elbow(self) -> algorithms.Elbow:
        """k-means for k = 1, 2, ..."""
        ks = range(1, MOST + 3)
        return algorithms.elbow(self.data.X, ks, n_init=5, random_state=self.seed_for("elbow"))

    @cached_property
    def count(self) -> Count:
        """The number of clusters that the methods are asked for, and where it came from."""
        k = self.settings.n_clusters
        if k != "auto" and (self.applied or not self.settings.is_worked_out("n_clusters")):
            return Count(k, "given")
        if self.applied:
            return Count(max(2, self.applied.n_occupied), "given")
        if self.estimate.clear and (found := self.estimate.n_clusters) > 1:
            # A k that was saved with other data need not be what this data shows.
            return Count(found, "estimate") if k == "auto" or k == found else Count(k, "given")
        return Count(working_count(self.elbow, len(self.data.X)) if k == "auto" else k, "choice")

    @property
    def k(self) -> int:
        """The number of clusters."""
        k = self.settings.n_clusters
        return self.count.k if k == "auto" else k

    @cached_property
    def spatial_trials(self) -> dict[int, Result]:
        """CNG for each spatial parameter l from 1 to k; above 8, for ever fewer of them."""
        if METHODS["cng"].obstacle(self.data):
            return {}
        sparse = np.geomspace(8, max(8, self.k), 5).round().astype(int)
        values = sorted({*range(1, 9), *sparse.tolist()} & set(range(1, self.k + 1)))

        def trial(value: int) -> Result | None:
            try:
                result = self._fit(self.method("cng", spatial_neighbors=value))
            except InputError:  # Too few distinct locations for k clusters with so small an l.
                if value == self.k:
                    raise
                return None
            return result.retitled(f"CNG, l = {value}")

        fits = zip(values, thread_map(trial, values), strict=True)
        return {value: fit for value, fit in fits if fit}

    @cached_property
    def spatial_neighbors(self) -> int | None:
        """CNG's l: as set, or else the value of at least 2 with the best joint silhouette."""
        if (given := self.settings.value(_SPATIAL)) != "auto":
            return given
        trials = {value: fit for value, fit in self.spatial_trials.items() if value >= 2}
        measure_silhouettes(trials.values(), ["joint"])
        joint = {v: np.nan_to_num(x.silhouette("joint").mean(), nan=-1) for v, x in trials.items()}
        return max(joint, key=joint.__getitem__, default=None)

    @property
    def decided(self) -> dict[str, Any]:
        """Where k came from, and whether CNG's l was tuned on the joint silhouette."""
        tuned = self.settings.is_worked_out(_SPATIAL)
        return {"n_clusters": self.count.origin, "tuned_spatial": tuned}

    def resolved(self) -> Settings:
        """The settings with every guess and costly choice filled in. They give the same labels.

        Their provenance tells which were worked out, and for which data.
        """
        spatial = self.spatial_neighbors if "cng" in self.settings.methods else None
        chosen = {"n_clusters": int(self.k)} | ({_SPATIAL: spatial} if spatial else {})
        stated = {"title": self.title, "provenance.input_hash": self.data.input_hash}
        return self.settings.with_choices(chosen).replace(stated)

    def method(self, key: str, **options: Any) -> Method:
        """A method with this study's settings for it, and `options` in place of some."""
        if key not in METHODS:
            raise InputError(f'There is no method "{key}". {suggest(key, METHODS)}')
        changes = {f"{key}.{name}": value for name, value in options.items()}
        return getattr(override(self.settings, changes), key)

    def options(self, key: str) -> dict[str, Any]:
        """The arguments of a method's estimator: its table, k, and what is automatic."""
        return self.method(key).arguments(self)

    def fit(self, key: str, **options: Any) -> Result | Skipped:
        """Fit a method by its key. `options` replace keys of the method's table for this fit."""
        method = self.method(key, **options)
        if self.applied and key == self.applied.key and not options:
            return self.applied
        if key not in self.settings.methods:
            return Skipped(key, method.title, "it is not among the study's methods")
        if reason := method.obstacle(self.data):
            return Skipped(key, method.title, reason)
        return self._fit(method)

    def fit_all(self, keys: Iterable[str] | None = None) -> list[Result | Skipped]:
        """Fit several methods: by default, all that the study names."""
        chosen = self.settings.methods if keys is None else keys
        return [self.fit(key) for key in dict.fromkeys(chosen)]

    def usable(self) -> list[Result]:
        """The results without a `flaw`, or else just the first. The first leads a report."""
        results = fitted(self.fit_all())
        return [result for result in results if not result.flaw] or results[:1]

    def reference_labels(self) -> np.ndarray:
        """The labels whose numbers are places in the palette: the typology's, or else k-means'."""
        return (self.applied or self._fit(self.method("kmeans"))).labels

    def colors_at(self, places: np.ndarray) -> np.ndarray:
        """Places in the palette as a Result's `colors`. A typology's own colors come first."""
        if not self.applied:
            return places
        palette = [*self.applied.colors, *(x for x in PALETTE if x not in self.applied.colors)]
        return np.array(palette, object)[places % len(palette)]

    def _fit(self, method: Method) -> Result:
        if (stated := repr(method)) in self.cache:  # Even working out the arguments takes time.
            return self.cache[stated]
        arguments = {name: x for name, x in method.arguments(self).items() if x is not None}
        # Settings that differ can come to the same fit, as "auto" and the value that it stands for.
        if (meant := repr([method.key, method.model_dump() | arguments])) not in self.cache:
            model = method.build(arguments, self.seed_for(method.seed_key(arguments)))
            inputs = method.inputs(self.data)
            try:
                labels = model.fit(self.data.X, **inputs).labels_
            except ValueError as error:  # Estimators refuse only what the settings asked of them.
                raise InputError(f"{method.key}: {error}") from error
            result = Result(method.key, method.title, self.data, labels, model=model, study=self)
            self.cache[meant] = result
        return self.cache.setdefault(stated, self.cache[meant])

    def __repr__(self) -> str:
        rows = f"{len(self.data.X):,} rows used and {len(self.data.left_out):,} left out"
        features, seed = len(self.data.features), self.settings.seed
        return f"{self.title}\n{rows}; {features} features; seed {seed}.\n{self.count}"

    def _repr_html_(self) -> str:
        features = f"Features: {listed(self.data.features, 30)}."
        changed = [x.text for x in self.data.audit.findings if x.topic == "changed data"]
        return html_block(*repr(self).splitlines(), features, *changed)
