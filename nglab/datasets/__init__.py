"""From a user's files or DataFrames to an audited, prepared, frozen Dataset."""

from nglab.datasets.audit import Audit, Finding, Reason
from nglab.datasets.dataset import Dataset
from nglab.datasets.geometry.plane import offline
from nglab.datasets.loading import prepare
from nglab.datasets.preparation.scaling import Preparation
from nglab.datasets.read.snapshot import Snapshot
from nglab.datasets.recipe import Recipe
from nglab.datasets.rows.selection import groups
from nglab.datasets.switching import switch_features, usable_columns
from nglab.datasets.synthetic.city import City, make_city
from nglab.datasets.synthetic.toys import TOYS, toy

__all__ = [
    "TOYS",
    "Audit",
    "City",
    "Dataset",
    "Finding",
    "Preparation",
    "Reason",
    "Recipe",
    "Snapshot",
    "groups",
    "make_city",
    "offline",
    "prepare",
    "switch_features",
    "toy",
    "usable_columns",
]
