"""The files of a run folder that programs read: labels, shapes and the summary."""

import json
from math import isfinite
from pathlib import Path
from typing import Any

from nglab.plotting.style import cluster_colors
from nglab.report import Repeat
from nglab.runs.folders import SUMMARY
from nglab.runs.geopackage import write_geopackage
from nglab.study import SPACES, Result, Study, label_table, stability, write_csv

FORMAT = 1


def write_records(study: Study, folder: Path) -> None:
    """Write a study's `labels.csv`, `clusters.gpkg`, `typology.toml` and `summary.json`."""
    table = label_table(study.data, study.fit_all())
    write_csv(table, folder / "labels.csv")
    write_geopackage(study, table, folder / "clusters.gpkg")
    if not (folder / "typology.toml").exists():  # One that was given is there as it was written.
        for result in study.usable()[:1]:
            result.typology().save(folder / "typology.toml")
    text = json.dumps(_summary(study), indent=2, ensure_ascii=False, allow_nan=False)
    (folder / SUMMARY).write_text(text + "\n", encoding="utf-8")


def _summary(study: Study) -> dict[str, Any]:
    data, outcomes = study.data, study.fit_all()
    return {
        "format": FORMAT,
        "title": study.title,
        "n_rows": len(data.ids),
        "n_used": len(data.X),
        "features": data.features,
        "seed": study.settings.seed,
        "n_clusters": int(study.k),
        "decided": study.decided,
        "input_hash": data.input_hash,
        "versions": Repeat.versions(),
        "leading": next((result.key for result in study.usable()), None),
        "methods": {x.key: _method_summary(study, x) for x in outcomes if isinstance(x, Result)},
        "skipped": {x.key: x.reason for x in outcomes if not isinstance(x, Result)},
    }


def _method_summary(study: Study, result: Result) -> dict[str, Any]:
    scores = {name: x if isfinite(x) else None for name, x in result.scores.items()}
    refits = stability(study, result.key) if result.divides else None
    return {
        "n_clusters": scores.pop("n_clusters"),
        "sizes": result.sizes.tolist(),
        "names": result.names,
        "colors": cluster_colors(result.colors),
        "silhouette": {space: scores.pop(f"silhouette_{space}") for space in SPACES},
        "silhouette_sampled": result.sampled,
        **scores,
        "stability": refits
        and {
            "overall": refits.overall,
            "unstable": refits.unstable,
            "clusters": refits.per_cluster.tolist(),
        },
    }
