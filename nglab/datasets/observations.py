"""The first half of loading: rows that are identified and located, before features are chosen."""

import geopandas as gpd
import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nglab.arrays import Floats, Mask
from nglab.datasets.audit import NOWHERE, Reason
from nglab.datasets.columns.expressions import parse_expressions
from nglab.datasets.columns.identifiers import guess_area, guess_id, guess_label
from nglab.datasets.columns.variables import Variables
from nglab.datasets.geometry.joining import join
from nglab.datasets.geometry.locating import locate
from nglab.datasets.geometry.neighbors import find_neighbors
from nglab.datasets.geometry.plane import Projected, project
from nglab.datasets.geometry.services import measure_access
from nglab.datasets.read.sheet import fold
from nglab.datasets.recipe import MOST_LOST, Recipe
from nglab.datasets.rows.levels import refuse_mixed_levels
from nglab.datasets.rows.periods import Periods, side_by_side
from nglab.datasets.rows.selection import named_columns, select_rows
from nglab.errors import InputError, suggest
from nglab.words import counted, listed, quoted


class Observations:
    """A study's rows with their IDs, shapes and measurements. Any features can be taken from them.

    Every array follows `rows`, the positions in `sheet` that pass `where` and are no totals, and
    `row_ids` has their IDs. Totals keep their place in tables of labels, so `positions`, `ids`,
    `is_total`, `keys`, `names` and the two geometries cover them too.
    """

    def __init__(self, recipe: Recipe, also: str = "") -> None:
        self.sheet, self.rows = sheet, rows = select_rows(recipe, also)
        self.measured: dict[str, Floats] = {}  # Areas, and distances to services.
        self.places: Projected | None = None
        self.services: gpd.GeoDataFrame | None = None
        self.geometry = self.source_geometry = None
        self._neighbors: tuple[bytes, tuple[csr_array, str]] | None = None

        spec = recipe.data
        self.periods = periods = Periods(sheet, rows, sheet.choices.get("data.period", spec.period))
        self.excluded = dict(periods.excluded)
        if spec.id is None:
            sheet.id_column = guess_id(sheet, periods.fullest, len(periods.names) > 1)
            sheet.id_column = sheet.id_column or sheet.spare_id
        else:
            sheet.id_column = sheet.find(spec.id, "data.id")
        label = guess_label(sheet) if spec.label is None else sheet.find(spec.label, "data.label")
        if recipe.boundaries:  # The join may find a better ID column.
            located, unmatched = join(sheet, rows, recipe)
            self.excluded[Reason(f"no shape with this ID in {recipe.boundaries.name}")] = unmatched
        area = guess_area(sheet, periods.fullest, spec.exclude) if spec.area is None else spec.area
        sheet.choose(id=sheet.id_column, label=label, area=sheet.find(area, "data.area"))
        text = "There is no ID column, so the rows are numbered from 1."
        if sheet.id_column:
            text = f'Rows are identified by "{sheet.id_column}".'
        sheet.note("chosen", "ID", text + (f' Their names come from "{label}".' if label else ""))
        if not recipe.boundaries:
            located = locate(sheet, rows, recipe)
        self.positions = np.union1d(rows, sheet.sums) if spec.where else np.arange(len(sheet))
        self.is_total = ~np.isin(self.positions, rows)
        self.keys, self.ids = self._identify()
        self.row_ids = self.ids[~self.is_total]
        self.names = self.texts(label)
        if not recipe.prepare.mixed_levels:
            refuse_mixed_levels(sheet, periods.fullest)
        if located is not None:
            self._measure(recipe, located)
        elif recipe.services:
            raise InputError(f"[services] needs locations, and {sheet.name} has none.")
        else:
            text = (
                "There are no coordinates, so maps and spatial methods are skipped. To add them, "
                "set data.x and data.y, or join a file of shapes with [boundaries]."
            )
            sheet.note("caution", "coordinates", text)
        self.recipe = recipe.with_choices(sheet.choices)

    def serves(self, recipe: Recipe, also: str = "") -> bool:
        """Whether another recipe differs only in its features and in how they are prepared."""

        def row_settings(recipe: Recipe) -> list[object]:
            """The settings that decide the rows, their locations and their variables."""
            data = recipe.data.model_copy(update={"features": None, "size": None, "exclude": []})
            rest = recipe.boundaries, recipe.services, recipe.derived, recipe.prepare.mixed_levels
            return [data, *rest]

        unread = {fold(name) for name in self.sheet.headings if name not in self.sheet.columns}
        has_columns = recipe.data.features and unread.isdisjoint(named_columns(recipe, also))
        return bool(has_columns) and row_settings(recipe) == row_settings(self.recipe)

    def texts(self, column: str | None) -> pd.Series | None:
        """A column as text, indexed by `ids`, or None if no column is named."""
        if not column:
            return None
        return pd.Series(self.sheet.texts(column)[self.positions], self.ids, "str", column)

    def variables(self) -> Variables:
        """The file's columns together with the derived and measured ones."""
        derived = parse_expressions(None, self.recipe.derived)[1]
        return Variables(self.sheet, self.rows, derived, self.measured)

    def neighbors(self, used: Mask) -> tuple[csr_array, str]:
        """The neighbors among the rows in use, and their rule. The last answer is kept."""
        assert self.places is not None
        if not (last := self._neighbors) or last[0] != used.tobytes():
            shapes, centers = self.places.shapes[used], self.places.centers[used]
            parts = self.periods.split(self.rows[used])
            found = [find_neighbors(shapes[part], centers[part]) for part in parts]
            graphs, rules = zip(*found, strict=True)
            self._neighbors = last = used.tobytes(), (side_by_side(graphs, parts), rules[0])
        return last[1]

    def _identify(self) -> tuple[pd.Index, pd.Index]:
        """The keys of `positions` (the ID, or the ID and the period), and each key as one text.

        Blank IDs, and totals that repeat one, get their row number.
        """
        sheet, periods, positions = self.sheet, self.periods, self.positions
        if not sheet.id_column:
            if periods.column:
                raise InputError("Periods need an ID for each place. Set data.id.", "data.id")
            numbered = pd.Index((positions + 1).astype(str), "str", name="row")
            return numbered, numbered
        ids, numbers = sheet.texts(sheet.id_column)[positions], sheet.row_numbers[positions]
        is_total, blank = self.is_total, ids == ""
        for i in np.flatnonzero(blank | (pd.Index(ids).duplicated(keep=False) & is_total)):
            ids[i] = f"{ids[i]} (row {numbers[i]})".strip()
        keys = pd.Index(ids, "str", name=sheet.id_column)
        if periods.column:
            keys = pd.MultiIndex.from_arrays([keys, periods.of(positions)])
            ids = ids + ", " + periods.of(positions).to_numpy(object)
        if len(repeats := pd.unique(ids[pd.Index(ids).duplicated()])):
            more = f" {counted(len(repeats), 'ID')} repeat in all." if len(repeats) > 1 else ""
            raise InputError(
                f'{sheet.name}: the ID "{repeats[0]}" in column "{sheet.id_column}" is in rows '
                f"{listed(numbers[ids == repeats[0]])}.{more}\nCorrect it, keep one with "
                "data.where, name a column of years in data.period, or set data.id to another "
                'column ("" numbers the rows).',
                "data.id",
            )
        if len(unnamed := ids[blank & ~is_total]):
            text = f"Rows without an ID go by their place in the file: {quoted(unnamed)}."
            sheet.note("caution", "ID", text)
        return keys, pd.Index(ids, "str", name=sheet.id_column)

    def _measure(self, recipe: Recipe, located: gpd.GeoSeries) -> None:
        """Move the shapes to a plane, and measure their areas and their distances to services."""
        sheet, crs_key = self.sheet, "boundaries.crs" if recipe.boundaries else "data.crs"
        self.places = places = project(located, crs_key)
        if places.repaired:
            text = f"Repaired {counted(places.repaired, 'invalid shape')}"
            sheet.note("caution", "shapes", f"{text}, such as self-crossing outlines.")
        missing = pd.isna(places.shapes)
        nowhere = self.excluded[NOWHERE] = missing & ~np.any([*self.excluded.values()], axis=0)
        axes = [sheet.choices[key] for key in ("data.x", "data.y") if key in sheet.choices]
        if missing.all() or (axes and nowhere.mean() > MOST_LOST):
            raise InputError(
                f"{sheet.name}: {nowhere.sum():,} of {counted(len(nowhere))} have {NOWHERE} "
                f"in {quoted(axes) or 'their shapes'}.\nChoose the rows with data.where, or set "
                'data.x = "" and data.y = "" to cluster without locations.',
                "data.where",
            )
        moved = gpd.GeoSeries(gpd.array.GeometryArray(places.shapes, places.crs), self.rows)
        self.geometry, self.source_geometry = (
            shapes.reindex(self.positions).set_axis(self.ids)
            for shapes in (moved, located[~missing])
        )
        # A file's own area_km2 is the official figure, and stays.
        if (places.areas > 0).any() and "area_km2" not in sheet.columns:
            self.measured["area_km2"] = np.where(places.areas > 0, places.areas / 1e6, np.nan)
        if recipe.services:
            distances, self.services = measure_access(sheet, recipe, places, located.crs)
            self.measured |= distances
            for name in recipe.services.within.keys() - distances.keys():
                hint = suggest(name, distances)
                raise InputError(f'services.within: there is no service "{name}". {hint}')
