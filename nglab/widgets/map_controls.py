"""The menus and legends that go with a map."""

from collections.abc import Callable
from functools import partial

import ipywidgets as ui

from nglab.datasets import Dataset
from nglab.plotting.style import MOST_LISTED, cluster_colors
from nglab.study import SPACES, Result
from nglab.widgets.coloring import ColorBy, Coloring
from nglab.widgets.layout import reveal
from nglab.widgets.markup import block, note, text

_AUTOMATIC = "automatic"  # Not None, which a Dropdown takes to mean that nothing is selected.


def color_menu(data: Dataset, clustered: bool) -> ui.Dropdown:
    silhouettes = [(f"{space.capitalize()} silhouette", ("silhouette", space)) for space in SPACES]
    features = [(data.titles[name], ("feature", name)) for name in data.table.columns]
    options = [("Cluster", ("cluster", "")), *silhouettes, *features] if clustered else features
    return ui.Dropdown(options=options, description="Color by")


def service_menu(kinds: list[str]) -> ui.Dropdown:
    """Which services to mark. "Automatic" means those that the variable on show measures."""
    options = [("Automatic", _AUTOMATIC), ("None", ()), ("All", tuple(kinds))]
    options += [(kind, (kind,)) for kind in kinds]
    menu = ui.Dropdown(options=options, description="Services")
    reveal(menu, bool(kinds))
    return menu


def shown_services(data: Dataset, menu: ui.Dropdown, color_by: ColorBy) -> list[str]:
    if (chosen := menu.value) != _AUTOMATIC:
        return list(chosen)
    if data.services is None or data.recipe.services is None or color_by[0] != "feature":
        return []
    measured = data.services["kind"].isin(data.recipe.services.nearest.get(color_by[1], []))
    return [str(kind) for kind in data.services["kind"][measured].unique()]


def legend_html(coloring: Coloring, services: list[str]) -> str:
    ring = f'<span><span class="nglab-ring"></span>{text(", ".join(services))}</span>'
    return block(coloring.legend + (ring if services else ""), "nglab-key")


def credit_line(data: Dataset) -> ui.HTML:
    credit = data.recipe.data.credit
    return ui.HTML(block(text(credit) if credit else "", "nglab-credit"))


class ClusterButtons(ui.Box):
    """The legend of the clusters. `on_click` gets the number of the one that was pressed."""

    def __init__(self, on_click: Callable[[int], None], named: bool) -> None:
        super().__init__()
        self.add_class("nglab-list" if named else "nglab-chips")
        self._on_click, self._named = on_click, named
        self._buttons: list[ui.Button] = []
        self._rest = ui.HTML()

    def show(self, result: Result, names: list[str], marked: int | None) -> None:
        count = min(result.n_clusters, MOST_LISTED)
        while len(self._buttons) < count:
            button = ui.Button().add_class("nglab-cluster")
            button.on_click(partial(self._press, len(self._buttons)))
            self._buttons.append(button)
        sizes, colors = result.sizes, cluster_colors(result.colors[:count])
        for cluster, button in enumerate(self._buttons[:count]):
            name = f"{cluster}: {names[cluster]}"
            button.description = name if self._named else str(cluster)
            button.tooltip = f"Cluster {name} ({sizes[cluster]:,} rows)"
            button.layout.border_left = f"16px solid {colors[cluster]}"
            (button.add_class if cluster == marked else button.remove_class)("nglab-on")
        rest = result.n_clusters - count
        self._rest.value = note(f"and {rest:,} smaller ones") if rest else ""
        self.children = (*self._buttons[:count], self._rest)

    def _press(self, cluster: int, _: ui.Button) -> None:
        self._on_click(cluster)
