"""From a study file to checked settings, fitted methods and their scores."""

from nglab.study.access import access_table, worst_served
from nglab.study.comparison import agreement_matrix, disagreement
from nglab.study.export import label_table, save_labels, write_csv
from nglab.study.files import (
    StudyName,
    read_settings,
    save_choices,
    store_frames,
    to_toml,
    write_study,
)
from nglab.study.methods import METHODS
from nglab.study.opening import load, open_study, share
from nglab.study.outlines import bridge_table, region_outlines, region_table
from nglab.study.periods import clearest_changes
from nglab.study.profiles import Profiles
from nglab.study.results import (
    SCORE_TITLES,
    SPACES,
    Result,
    Skipped,
    fitted,
    measure_silhouettes,
    profiles,
    score_notes,
    score_table,
)
from nglab.study.settings import Settings
from nglab.study.stability import Stability, stability, stability_table
from nglab.study.study import Study
from nglab.study.typology import Typology, load_typology

__all__ = [
    "METHODS",
    "SCORE_TITLES",
    "SPACES",
    "Profiles",
    "Result",
    "Settings",
    "Skipped",
    "Stability",
    "Study",
    "StudyName",
    "Typology",
    "access_table",
    "agreement_matrix",
    "bridge_table",
    "clearest_changes",
    "disagreement",
    "fitted",
    "label_table",
    "load",
    "load_typology",
    "measure_silhouettes",
    "open_study",
    "profiles",
    "read_settings",
    "region_outlines",
    "region_table",
    "save_choices",
    "save_labels",
    "score_notes",
    "score_table",
    "share",
    "stability",
    "stability_table",
    "store_frames",
    "to_toml",
    "worst_served",
    "write_csv",
    "write_study",
]
