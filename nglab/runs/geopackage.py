"""A run's `clusters.gpkg`: the labels with shapes, values and a style, for a GIS."""

import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import shapely
from PIL import ImageColor
from pyogrio.errors import DataLayerError, DataSourceError

from nglab.datasets import Dataset
from nglab.plotting.style import NO_DATA, cluster_colors
from nglab.report.pages import render
from nglab.study import Result, Study, region_outlines
from nglab.study.files import write_whole
from nglab.study.outlines import MOST_FIELDS, unused_name


def write_geopackage(study: Study, labels: pd.DataFrame, path: Path) -> None:
    """Write the layers `clusters` and `regions`, if the data's CRS is known."""
    data, leading = study.data, study.usable()[:1]
    if data.source_geometry is None or data.source_geometry.crs is None:
        return
    layers = {"clusters": _places(data, labels, leading)}
    styles = [_style("clusters", layers["clusters"], x.key, x) for x in leading]
    if isinstance(regions := study.fit("regions"), Result):
        layers["regions"] = region_outlines(regions)
        styles.append(_style("regions", layers["regions"], "cluster", regions))
    # GDAL gives signs such as "!" in a path a meaning, so it never sees the user's folder.
    with tempfile.TemporaryDirectory(prefix="nglab-") as scratch:
        file = Path(scratch, path.name)
        try:
            for name, layer in layers.items():
                own = {"FID": unused_name("fid", layer)}
                own["GEOMETRY_NAME"] = unused_name("geom", layer)
                # Older GIS warn of version 1.4.
                pyogrio.write_dataframe(layer, file, name, layer_options=own, VERSION="1.2")
                # GDAL builds the index as it closes the file, and does not report a failure there.
                if not pyogrio.read_info(file, name)["capabilities"]["fast_spatial_filter"]:
                    raise DataLayerError("its spatial index is missing. Is the disk full?")
            if styles:
                pyogrio.write_dataframe(pd.DataFrame(styles), file, "layer_styles")
        except (DataSourceError, DataLayerError) as error:
            raise OSError(f"Cannot write {path.name}: {error}") from error
        write_whole(path, file.read_bytes())


def _places(data: Dataset, labels: pd.DataFrame, leading: list[Result]) -> gpd.GeoDataFrame:
    """The table of labels with the rows' names, their clusters' names, their values and shapes."""
    table, names = labels.copy(), data.names
    if names is not None and names.name != data.ids.name and "name" not in table.columns[1:]:
        table.insert(len(data.keys.names), unused_name(str(names.name), table), names.to_numpy())
    rows = data.table.index
    values = [("cluster_name", pd.Series(np.array(x.names)[x.labels], rows)) for x in leading]
    values += data.values.iloc[:, :MOST_FIELDS].items()
    services = data.recipe.services.nearest if data.recipe.services else {}
    values += [(x, data.variable(x, "services")) for x in services if x not in data.features]
    columns = dict(table.items())
    for name, column in values:
        columns[unused_name(name, columns)] = column.reindex(data.ids).array
    columns[shapes := unused_name("geometry", columns)] = gpd.GeoSeries(data.source_geometry).array
    return gpd.GeoDataFrame(columns, geometry=shapes)


def _style(name: str, layer: gpd.GeoDataFrame, column: str, result: Result) -> dict[str, object]:
    """A row of the table `layer_styles`, from which QGIS takes a layer's default style."""
    colors = [*cluster_colors(result.colors), NO_DATA]
    qml = render(
        "style.qml",
        column=column,
        names=result.names,
        colors=[",".join(map(str, ImageColor.getrgb(color))) for color in colors],
        dimension=shapely.get_dimensions(layer.geometry.array).max(),
    )
    return {
        **dict.fromkeys(["f_table_catalog", "f_table_schema", "styleSLD", "owner", "ui"], ""),
        "f_table_name": name,
        "f_geometry_column": unused_name("geom", layer),
        "styleName": name,
        "styleQML": qml,
        "useAsDefault": True,
        "description": f"Clusters by {result.title}",
        "update_time": pd.Timestamp.now("UTC").floor("s"),  # QGIS sorts by it, and fails without.
    }
