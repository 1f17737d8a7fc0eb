"""The cluster map: a single map pane, over the values of the place that was clicked."""

import ipywidgets as ui
import pandas as pd

from nglab.datasets import Dataset
from nglab.errors import InputError
from nglab.plotting.markup import block, note, table_row, text
from nglab.plotting.tables import place_values
from nglab.study import Result, Skipped, load
from nglab.widgets.layout import Root, box
from nglab.widgets.map.canvas import Basemap
from nglab.widgets.map.pane import MapPane, MapWidget
from nglab.widgets.map.selection import Selection


def cluster_map(result: Result | Skipped | Dataset | pd.DataFrame, basemap: Basemap = True) -> Root:
    """A map to pan, zoom and click, colored by cluster, silhouette or variable.

    A Dataset, a DataFrame or a GeoDataFrame is colored by variable. `basemap` is True for
    OpenStreetMap, False for no tiles, one of `ipyleaflet.basemaps`, a URL template, or a dict with
    a "url" and an "attribution". Where there is no map, the widget says why.
    """
    if isinstance(result, pd.DataFrame):
        result = load(result)
    if isinstance(result, Skipped):
        return Root(ui.HTML(note(repr(result))))
    if not isinstance(result, Result | Dataset):
        raise InputError(
            f"cluster_map needs a Result, a Dataset or a DataFrame, not a {type(result).__name__}. "
            'Pass study.fit("cng") or study.data.'
        )
    data, clustering = (result, None) if isinstance(result, Dataset) else (result.data, result)
    if data.geometry is None:
        return Root(ui.HTML(note("The data has no locations, so there is no map.")))
    return ClusterMap(data, clustering, basemap)


class ClusterMap(MapWidget):
    """The widget that `cluster_map` returns."""

    def __init__(self, data: Dataset, result: Result | None, basemap: Basemap) -> None:
        super().__init__(data, basemap, clustered=result is not None, others={})
        pane = _Pane(self, (620, 520), named=True)
        assert pane.canvas
        self.panes, self.results, self.canvas = [pane], [result], pane.canvas
        self._show()
        title = ui.HTML(block(text(result.title) if result else "", "title"))
        self.children += (
            box("controls", title, self.color_by, self.services),
            box("status", self._showing.message),
            box("beside", self.canvas.map, box("aside", pane.clusters, pane.legend)),
            pane.caption,
            self.credit,
        )


class _Pane(MapPane):
    def _caption(self, result: Result | None, selection: Selection) -> str:
        """The caption over the selected place's values, in original units."""
        data, caption = self.owner.data, super()._caption(result, selection)
        if (row := selection.row_in(data)) is None:
            return caption or note("Click the map to see a place’s values.")
        values = place_values(data, [row]).iloc[0]
        rows = "".join(table_row(text(title), text(value)) for title, value in values.items())
        return caption + block(f"<table>{rows}</table>", "table")
