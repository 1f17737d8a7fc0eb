"""The cluster map."""

import ipywidgets as ui

from nglab.datasets import Dataset
from nglab.errors import InputError
from nglab.study import Result, Skipped, profiles
from nglab.widgets.callbacks import Latest
from nglab.widgets.canvas import Canvas
from nglab.widgets.coloring import color_rows
from nglab.widgets.layout import Root, box
from nglab.widgets.map_controls import (
    ClusterButtons,
    color_menu,
    credit_line,
    legend_html,
    service_menu,
    shown_services,
)
from nglab.widgets.markup import block, note, text
from nglab.widgets.places import Places
from nglab.widgets.tables import row_card, used_row


def cluster_map(result: Result | Skipped | Dataset, basemap: bool | str = True) -> Root:
    """A map to pan, zoom and click, colored by cluster, silhouette or variable.

    A Dataset alone is colored by variable. `basemap` is True for OpenStreetMap, False for no
    tiles, or the URL template of your own. Where there is no map, the widget says why.
    """
    if not isinstance(result, Result | Skipped | Dataset):
        raise InputError(
            f"cluster_map needs a Result or a Dataset, not a {type(result).__name__}. "
            'Pass study.fit("cng") or study.data.'
        )
    if isinstance(result, Skipped):
        return Root(ui.HTML(note(result)))
    data, clustering = (result, None) if isinstance(result, Dataset) else (result.data, result)
    if data.geometry is None:
        return Root(ui.HTML(note("The data has no locations, so there is no map.")))
    return ClusterMap(data, clustering, basemap)


class ClusterMap(Root):
    def __init__(self, data: Dataset, result: Result | None, basemap: bool | str) -> None:
        self.data, self.result = data, result
        self.picked: int | None = None  # A place in `data.ids`.
        self.cluster: int | None = None
        self._names = profiles(result).names if result else []
        self.canvas = Canvas(Places(data), (620, 520), basemap, self.pick)
        self.color_by = color_menu(data, result is not None)
        self.services = service_menu(list(self.canvas.places.services))
        self.clusters = ClusterButtons(self.select, named=True)
        self.legend, self.card = ui.HTML(), ui.HTML()
        self._showing = Latest(self._show)
        self._show()
        self._showing.follow(self.color_by, self.services)
        title = [ui.HTML(block(f"<b>{text(result.title)}</b>"))] if result else []
        super().__init__(
            box("controls", *title, self.color_by, self.services),
            box("status", self._showing.message),
            self.canvas.redrawing.message,
            box("beside", self.canvas.map, box("aside", self.clusters, self.legend, self.card)),
            credit_line(data),
        )

    def pick(self, place: int | None) -> None:
        """Show the row at a place in `data.ids`, as a click on it does."""
        self.picked = place
        self._showing.request()

    def select(self, cluster: int) -> None:
        """Light up a cluster, or put it out again."""
        self.cluster = None if cluster == self.cluster else cluster
        self._showing.request()

    def wait(self) -> None:
        """Return once the widget has caught up with its controls."""
        self._showing.wait()
        self.canvas.redrawing.wait()

    def _show(self) -> None:
        data, result, cluster, picked = self.data, self.result, self.cluster, self.picked
        color_by = self.color_by.value
        coloring = color_rows(data, result, color_by)
        services = shown_services(data, self.services, color_by)
        lit = None
        if result and cluster is not None:
            lit = data.for_all_rows(result.labels == cluster, False)
        self.canvas.paint(coloring.shades, coloring.colors, lit, services)
        self.canvas.pick(picked)
        self.legend.value = legend_html(coloring, services)
        self.card.value = row_card(data, result, picked)
        if result:
            if cluster is None and (row := used_row(data, picked)) is not None:
                cluster = int(result.labels[row])
            self.clusters.show(result, self._names, cluster)
