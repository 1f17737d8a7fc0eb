"""How the report behaves in a browser."""

import geopandas as gpd
import pandas as pd
import pytest
import shapely

import nglab
from nglab.plotting.style import NO_DATA, cluster_colors
from nglab.report import Overview, Portraits, Questions, write_report
from tests.report.town import HOSTILE, MIDDLE, MISSING, QUICK, make_town

FADED = "#eceff1"


def study_of(file, **changes):
    return nglab.open_study(file, changes=QUICK | changes)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    changes = {"title": HOSTILE, "titles.age": HOSTILE, "data.credit": HOSTILE}
    study = study_of(make_town(folder), **changes, **{"cng.spatial_neighbors": 1})
    write_report(study, [], folder / "report.html")
    return folder / "report.html", study


def open_map(page, file):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    page.wait_for_selector("body[data-ready]")
    page.locator("#map canvas").scroll_into_view_if_needed()
    assert requests == [file.as_uri()]
    return page.locator("#map canvas")


def spot(canvas, x, y):
    """Where a point of the town, in meters from its south-west corner, is on the whole map."""
    box = canvas.bounding_box()
    scale = (min(box["width"], box["height"]) - 32) / 900
    return {"x": box["width"] / 2 + (x - 450) * scale, "y": box["height"] / 2 - (y - 450) * scale}


def color_at(canvas, position):
    script = """(canvas, {x, y}) => {
        const ratio = canvas.width / canvas.clientWidth;
        return [...canvas.getContext("2d").getImageData(x * ratio, y * ratio, 1, 1).data];
    }"""
    return "#{:02x}{:02x}{:02x}".format(*canvas.evaluate(script, position))


def test_the_map_shows_each_method_and_each_blocks_values(page, report):
    file, study = report
    canvas, table = open_map(page, file), study.data.table
    points = {
        "00081": (450, 450),
        f"{MIDDLE:05}": (415, 450),
        "00072": (50, 850),
        "00008": (850, 50),
    }
    for result in study.fit_all():
        page.select_option("#method", result.key)
        assert page.locator("#portraits h3:visible").all_inner_texts() == result.names
        for code, point in points.items():
            cluster = result.labels[table.index.get_loc(code)]
            assert color_at(canvas, spot(canvas, *point)) == cluster_colors(result.colors)[cluster]
            canvas.hover(position=spot(canvas, *point))
            shown = page.inner_text("#place")
            assert f"ID {code}" in shown and f"{cluster}: {result.names[cluster]}" in shown
            assert f"{table.at[code, 'income']:,.0f}" in shown
    gap = spot(canvas, 100 * MISSING + 50, 50)
    canvas.click(position=gap)
    assert 'Left out: no value in "income"' in page.inner_text("#place")
    assert color_at(canvas, gap) == NO_DATA
    assert (page.blocked, page.errors) == ([], [])


def test_users_text_shows_as_typed(page, report):
    open_map(page, report[0]).click()
    assert page.title() == page.inner_text("h1") == page.inner_text(".credit") == HOSTILE
    assert page.inner_text("#found b") == HOSTILE
    assert HOSTILE in page.inner_text("#place table") and HOSTILE in page.inner_text("#portraits")
    assert page.errors == []


def test_the_map_zooms_and_answers_keys_search_and_legend(page, report):
    canvas = open_map(page, report[0])
    corner = spot(canvas, 40, 40)

    def at_corner():
        canvas.click(position=corner)
        return page.inner_text("#found b")

    assert at_corner() == "Block 0"
    page.click("[aria-label='Zoom in']")
    assert at_corner() == "Block 20"  # Halfway to the center.
    page.keyboard.press("0")
    canvas.hover(position=spot(canvas, 450, 450))
    page.mouse.wheel(0, -40)
    assert not page.query_selector("canvas.zoomed") and at_corner() == "Block 0"
    canvas.hover(position=spot(canvas, 450, 450))
    page.keyboard.down("Control")
    page.mouse.wheel(0, -40)
    page.keyboard.up("Control")
    page.wait_for_selector("canvas.zoomed")
    assert at_corner() == "Block 20"
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    assert page.inner_text("#found b") == f"Block {MIDDLE}"
    page.fill("#search input", "block 7")
    page.keyboard.press("Enter")
    assert page.inner_text("#found b") == "Block 7"
    page.click("[aria-label='Show the whole map']")
    page.click(".legend:visible [data-cluster='1']")
    assert color_at(canvas, corner) == FADED
    page.click(".legend:visible [data-cluster='1']")
    assert color_at(canvas, corner) != FADED
    page.click(".legend:visible [data-cluster='1']")
    page.select_option("#method", "cng")
    assert color_at(canvas, corner) != FADED and not page.query_selector("[aria-pressed=true]")
    assert page.errors == []


def test_a_phone_can_tap_and_pinch_and_need_not_scroll_sideways(page, report):
    page.set_viewport_size({"width": 360, "height": 740})
    canvas = open_map(page, report[0])
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    canvas.tap(position=spot(canvas, 150, 150))
    assert page.inner_text("#found b") == "Block 10"
    box, touch = canvas.bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for kind, reach in (("touchStart", 20), ("touchMove", 50), ("touchMove", 80), ("touchEnd", 0)):
        fingers = [{"x": x + side * reach, "y": y} for side in (-1, 1) if reach]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    page.wait_for_selector("canvas.zoomed")
    assert page.errors == []


def test_points_are_drawn_despite_rows_that_are_nowhere_or_far_away(page, town, tmp_path):
    points = gpd.read_parquet(town)[:81]
    points.geometry = points.centroid.scale(9 / 8, 9 / 8, origin=(150_450, 450_450))
    points.loc[20, "geometry"], points.loc[21, "geometry"] = None, shapely.Point()
    points.loc[MISSING, "geometry"] = shapely.Point(250_000, 500_000)
    points.to_parquet(town)
    write_report(study_of(town), [], tmp_path / "report.html")
    canvas = open_map(page, tmp_path / "report.html")
    canvas.click(position=spot(canvas, 450, 450))
    assert page.inner_text("#found b") == f"Block {MIDDLE}"
    assert color_at(canvas, spot(canvas, 450, 450)) != "#000000"
    assert page.errors == []


def search(page, text):
    page.fill("#search input", text)
    page.keyboard.press("Enter")
    return page.locator("#matches button:visible").all_inner_texts()


def in_view(page, selector):
    box, size = page.locator(selector).bounding_box(), page.viewport_size
    return (
        0 <= box["y"] <= size["height"] - box["height"] and box["x"] + box["width"] <= size["width"]
    )


@pytest.mark.parametrize("size", [(1280, 800), (390, 800)])
def test_the_map_and_the_legend_are_on_the_first_screen(page, report, size):
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    page.goto(report[0].as_uri())
    canvas, legend = (page.locator(x).bounding_box() for x in ("#map canvas", ".legend:visible"))
    assert in_view(page, "#map canvas") and legend["y"] < canvas["y"] + canvas["height"] + 80
    assert in_view(page, ".legend:visible") or size[0] < 400  # On a phone it starts just below.
    page.evaluate("document.querySelectorAll('details').forEach((x) => (x.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") == size[0]


def test_search_lists_namesakes_and_finds_what_was_left_out(page, town, tmp_path):
    table = gpd.read_parquet(town)
    table.loc[[0, 80], "name"], table.loc[7, "name"] = "Centrum", "Saint-Étienne"
    table.loc[9, "geometry"] = None
    write_report(study_of(table), [], tmp_path / "report.html")
    page.set_viewport_size({"width": 390, "height": 640})
    canvas = open_map(page, tmp_path / "report.html")
    south, north = search(page, "centrum")
    assert "South, ID 00000" in south and "North/East, ID 00080" in north and "type 1" in north
    page.click("#matches button >> nth=1")
    assert "ID 00080" in page.inner_text("#found") and in_view(page, "#found")
    assert search(page, "saint etienne") == [] and "Saint-Étienne" in page.inner_text("#found")
    search(page, "00009")
    assert "Left out: no usable location" in page.inner_text("#found") and in_view(page, "#found")
    search(page, "south")
    assert "34 places match" in page.inner_text("#matches")
    page.click("[aria-label='Show the whole map']")
    page.wait_for_timeout(300)
    assert (
        color_at(canvas, spot(canvas, 250, 850)) == FADED != color_at(canvas, spot(canvas, 250, 50))
    )
    search(page, "nowhere")
    assert "No place has" in page.inner_text("#matches") and page.errors == []


def test_a_typical_place_and_a_question_lead_to_the_map(page, report):
    open_map(page, report[0])
    link = page.locator("#portraits a:visible").last
    link.click()
    assert link.inner_text().startswith(page.inner_text("#found b")) and in_view(page, "#found")
    page.click("[data-choose=cng]")
    assert "Areas by CNG" in page.inner_text(".legend:visible") and in_view(page, "#map canvas")


def test_print_shows_the_whole_map_of_the_chosen_method(page, report):
    canvas = open_map(page, report[0])
    page.select_option("#method", "cng")
    whole = canvas.evaluate("(canvas) => canvas.toDataURL()")
    page.click(".legend:visible [data-cluster='1']")
    search(page, "block 70")
    page.wait_for_timeout(300)
    assert canvas.evaluate("(canvas) => canvas.toDataURL()") != whole
    page.pdf()
    assert canvas.evaluate("(canvas) => canvas.toDataURL()") == whole
    page.emulate_media(media="print")
    assert "Area 0" in page.inner_text("main") and "analyst" not in page.inner_text(
        "h2:visible >> nth=-1"
    )
    middles = [color_at(x, {"x": 60, "y": 60}) for x in page.locator(".card canvas:visible").all()]
    assert len(middles) == 3 and "#000000" not in middles  # The small maps were drawn too.


def test_points_at_one_location_are_all_reachable(page, town, tmp_path):
    points = gpd.read_parquet(town)[:81]
    points.geometry = points.centroid.scale(9 / 8, 9 / 8, origin=(150_450, 450_450))
    points.loc[41, "geometry"] = points.geometry[MIDDLE]
    write_report(study_of(points), [], tmp_path / "report.html")
    canvas = open_map(page, tmp_path / "report.html")
    canvas.click(position=spot(canvas, 450, 450))
    assert "and 1 more here" in page.inner_text("#found")
    page.click("#place button")
    assert page.inner_text("#found b") == "Block 41"


def test_the_map_shows_the_chosen_period(page, town, tmp_path):
    first = gpd.read_parquet(town).dropna()
    both = pd.concat([first.assign(year=2011), first.assign(year=2021, income=-first["income"])])
    write_report(study_of(both, **{"data.period": "year"}), [], tmp_path / "report.html")
    canvas = open_map(page, tmp_path / "report.html")
    for year, sign in (("2021", "-"), ("2011", "")):
        page.select_option("#period", year)
        canvas.click(position=spot(canvas, 50, 50))
        assert f"\t{sign}{first['income'][0]:,.0f}" in page.inner_text("#place")
    assert page.errors == []


def test_a_part_without_the_map_has_no_link_or_button_that_leads_there(page, report):
    for part, selector in ((Portraits, "a[href]"), (Questions, "button:visible")):
        page.set_content(part(report[1])._repr_html_())
        frame = page.frame_locator("iframe")
        frame.locator("body[data-ready]").wait_for()
        assert frame.locator("a, button").count() > 0 == frame.locator(selector).count()
    assert page.errors == []


def test_a_part_works_inside_a_notebooks_output(page, report):
    page.set_content(Overview(report[1])._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator("body[data-ready]").wait_for()
    frame.locator("#map canvas").click()
    assert frame.locator("#found b").inner_text() == HOSTILE
    assert page.locator("iframe").bounding_box()["height"] > 500 and page.errors == []
