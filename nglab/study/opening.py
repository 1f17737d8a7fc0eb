"""From a DataFrame, a file or a name to a Dataset or a Study."""

import os
import pickle
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import pandas as pd

from nglab.datasets import Dataset
from nglab.study.files import StudyName, read_settings
from nglab.study.settings import validate
from nglab.study.study import Study
from nglab.study.typology import Typology

Input: TypeAlias = str | os.PathLike[str] | pd.DataFrame


def load(study: StudyName | Dataset | Study = None, **options: Any) -> Dataset:
    """The prepared data of a DataFrame, a data file, a study file or a bundled study.

    It takes the options of `open_study`, such as `features` and `changes`.
    """
    return open_study(study, **options).data


def open_study(
    study: StudyName | Dataset | Study = None,
    *,
    n_clusters: int | str | None = None,
    seed: int | None = None,
    features: Sequence[Any] | None = None,
    boundaries: Input | None = None,
    services: Input | None = None,
    typology: Typology | str | os.PathLike[str] | None = None,
    changes: Mapping[str, Any] | None = None,
    decided: Mapping[str, Any] | None = None,
) -> Study:
    """Read a study and prepare its data. Arguments that are None leave the study as it is.

    `study` is a DataFrame or GeoDataFrame, a data file, a study file, the name of a bundled study,
    a Dataset or a Study. A frame is copied, and never changed. `features` are the columns to
    cluster on. `boundaries` (shapes to join the rows to) and `services` (places to measure
    distances to) are frames or files. A `typology`, or its file, settles the features and takes the
    place of its method. `changes` sets any key of the study file, dotted inside a table.

    `decided` is for a study that a run folder stored without its provenance: give it that key of
    the folder's summary.json, to get the run's caveats back.
    """
    given: dict[str, Any] = {"n_clusters": n_clusters, "seed": seed, "data.features": features}
    given |= {"boundaries.path": boundaries, "services.path": services, "typology.path": typology}
    given |= changes or {}
    given = {key: value for key, value in given.items() if value is not None}
    study = _shared(study) or study
    if isinstance(study, Dataset):
        study = Study(validate(dict(study.recipe)), study)
    if isinstance(study, Study):
        return study.vary(given)
    settings = read_settings(study, given)
    if decided:
        keys = ["n_clusters"] * (decided.get("n_clusters", "given") != "given")
        keys += ["cng.spatial_neighbors"] * decided.get("tuned_spatial", False)
        chosen = settings.provenance.worked_out | {key: settings.value(key) for key in keys}
        settings = settings.replace({"provenance.worked_out": chosen})
    return Study.open(settings)


def same_types_in_parts(whole: Study) -> dict[str, Any]:
    """The settings with which any part of a study's rows gets the types that the whole gets.

    They are the whole's guesses about the file and, where a row's type depends on other rows,
    `typology.among`. Without a typology there are none.
    """
    if not (typology := whole.typology):
        return {}
    settings, guesses = whole.settings, whole.settings.provenance.worked_out
    # A part may well name its larger areas by a finer column.
    changes = {key: value for key, value in guesses.items() if key != "data.area"}
    new_period = len(whole.data.preparation.periods) > len(typology.fitted.preparation.periods)
    if new_period or (typology.fitted.model and "adjacency" in typology.method.needs):
        changes["typology.among"] = (
            settings.value("typology.among") or settings.data.where or "true"
        )
    return changes | {"provenance.worked_out": dict(guesses)}


@contextmanager
def share(study: Study, study_file: Path) -> Iterator[dict[str, str]]:
    """Environment variables with which other processes open `study_file` as this very Study.

    A run's notebooks then work on its snapshot of the data, and repeat none of its fits. The
    Study lies in a temporary folder that only this user can read, until the block ends.
    """
    saved = copy(study)
    saved.settings = study.resolved()
    with TemporaryDirectory(prefix="nglab-") as folder:
        with (path := Path(folder, "study.pickle")).open("wb") as file:
            pickle.dump(saved, file, protocol=5)
        yield {"NGLAB_STUDY": str(study_file), "NGLAB_SHARED": str(path)}


def _shared(study: object) -> Study | None:
    """The Study that a run has shared with this process, if that is the one asked for."""
    own, shared = os.environ.get("NGLAB_STUDY"), os.environ.get("NGLAB_SHARED")
    asked = own if study is None else study
    if not (own and shared and isinstance(asked, str | os.PathLike)):
        return None
    same = Path(asked).resolve() == Path(own).resolve()
    return _unpickle(shared) if same else None


@lru_cache(1)
def _unpickle(path: str) -> Study:
    """Read once in each kernel, which may serve several of nglab's own notebooks."""
    return pickle.loads(Path(path).read_bytes())
