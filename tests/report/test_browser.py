"""The page in headless Chromium, opened from disk as a reader would."""

import shutil

import pytest

pytestmark = pytest.mark.browser

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = """=1+1 </title></script><script>alert("x")</script><img src=x onerror='alert(1)'> & """
_MIDDLE = """path => {
    const point = path.getPointAtLength(path.getTotalLength() / 2).matrixTransform(path.getScreenCTM());
    return [point.x, point.y];
}"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "These tests need Chromium on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result's page. The test fails on any console message, dialog, or request beyond the file itself."""
    pages, noise, file = [], [], tmp_path / "report.html"

    def opened(result, **device):
        result.save_report(file)
        page = browser.new_page(**device)
        pages.append(page)
        for event in ("console", "pageerror"):
            page.on(event, lambda message: noise.append(str(message)))
        page.on("dialog", lambda dialog: (noise.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == file.as_uri() or noise.append(request.url))
        page.goto(file.as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert noise == []


def drawn(page):
    """The edges that are on the screen, by what their tooltips say."""
    script = "titles => titles.filter(x => getComputedStyle(x.parentNode).display != 'none').map(x => x.textContent)"
    return sorted(page.locator(".edge title").evaluate_all(script))


def middle_of(page, title):
    return page.locator(".edge:not(.off)", has_text=title).locator(".reach").evaluate(_MIDDLE)


def box_of(page, name):
    return page.locator(".node", has_text=name).locator("rect").bounding_box()


def test_a_click_on_an_edge_shows_its_evidence_and_escape_puts_it_away(visit, garden):
    page = visit(garden)
    page.mouse.click(*middle_of(page, "rain → mud"))
    assert page.inner_text("#evidence h2") == "rain → mud"
    assert "with 90% confidence" in page.inner_text("#evidence")
    page.keyboard.press("Escape")
    assert page.is_hidden("#evidence")
    page.select_option("#find", label="moss")
    assert sorted(page.locator("#evidence .link").all_inner_texts()) == ["mud → moss (60%)", "sun → moss (80%)"]
    page.locator("#disagreements .link").press("Enter")
    assert "goes against this answer" in page.inner_text("#evidence")


def test_the_slider_takes_weak_edges_out_and_lets_doubtful_ones_in(visit, garden):
    page = visit(garden)
    graph = ["mud → moss (60%)", "rain → mud (99%)", "sun → moss (80%)"]
    assert drawn(page) == graph
    page.fill("#threshold", "0.8")
    assert drawn(page) == graph[1:]
    assert "The prior" not in page.inner_text("#key")
    page.click("#threshold", position={"x": 2, "y": 14})
    assert drawn(page) == sorted([*graph, "sun — wind (20%)"])
    assert page.inner_text("#count") == "4 edges, 1 of them doubtful."


def test_without_probabilities_the_slider_goes_by_the_weakest_test(visit, stored):
    result = stored("result-1-fci.json")
    page = visit(result)
    assert len(drawn(page)) == len(result.edges)
    page.fill("#strictness", "3")
    firm = [edge for edge in result.edges if result.tests.pairs[tuple(sorted((edge.a, edge.b)))].p_value <= 0.001]
    assert 0 < len(drawn(page)) == len(firm) < len(result.edges)
    assert page.inner_text("#strictness-value") == "≤ 0.001"


def test_the_views_show_the_data_alone_the_changes_and_each_batch_with_the_variables_in_place(visit, weeks):
    page = visit(weeks)
    place = box_of(page, "mud")
    page.get_by_text("Data alone", exact=True).click()
    assert drawn(page) == ["mud — rain (98%)", "rain — sun (55%)", "sun → moss (80%)"]
    page.get_by_text("What changed").click()
    assert drawn(page) == ["mud → moss (added)", "rain — sun (removed)", "rain → mud (changed)", "sun → moss"]
    assert page.inner_text("#count") == "3 edges: 1 added, 1 changed, 1 removed."
    assert box_of(page, "mud") == pytest.approx(place, abs=1)
    page.get_by_text("1. week1.csv").click()
    assert drawn(page) == ["mud — rain (added)", "rain — sun (added)", "sun → moss (added)"]
    page.fill("#batch", "2")
    assert "rain — sun (removed)" in drawn(page)


def test_the_graph_zooms_pans_and_fits_again(visit, garden):
    page = visit(garden)
    fitted = box_of(page, "mud")
    page.click("#zoom-in")
    zoomed = box_of(page, "mud")
    assert zoomed["width"] == pytest.approx(1.4 * fitted["width"], rel=0.02)
    x, y = zoomed["x"] + 9, zoomed["y"] + 9
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 40, y + 30, steps=3)
    page.mouse.up()
    assert box_of(page, "mud") == pytest.approx(zoomed | {"x": zoomed["x"] + 40, "y": zoomed["y"] + 30}, abs=1)
    assert page.is_hidden("#evidence")
    before = page.get_attribute("#drawing", "viewBox")
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    page.wait_for_selector(f'#drawing:not([viewBox="{before}"])')
    assert box_of(page, "mud")["width"] > 1.2 * zoomed["width"]
    page.click("#fit")
    assert box_of(page, "mud") == pytest.approx(fitted, abs=1)


def test_on_a_phone_nothing_spills_sideways_and_a_tapped_edge_stays_above_its_evidence(visit, weeks):
    page = visit(weeks, viewport={"width": 360, "height": 740}, is_mobile=True, has_touch=True)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.touchscreen.tap(*middle_of(page, "mud → moss"))
    assert page.inner_text("#evidence h2") == "mud → moss"
    assert 0 < middle_of(page, "mud → moss")[1] < page.locator("#details").bounding_box()["y"]


@pytest.mark.parametrize(
    ("name", "edge", "reply"),
    [("result-1-llm-cd.json", ("smoke", "lung"), ".answer b"), ("study-1/nlpscm/result.json", ("b", "c"), ".bar span")],
)
def test_names_and_replies_that_hold_markup_stay_text(visit, stored, name, edge, reply):
    result = stored(name, MARKUP)
    page = visit(result)
    a, b = (MARKUP + end for end in edge)
    page.select_option("#find", label=a)
    assert page.inner_text("#evidence h2") == a
    page.locator("#evidence .link", has_text=b).click()
    assert page.inner_text("#evidence h2").startswith(a)
    assert page.locator(f"#evidence {reply}").last.inner_text().startswith(MARKUP)
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)


def test_the_key_and_the_count_speak_of_model_only_links_only_while_one_is_drawn(visit, doubted):
    page = visit(doubted)
    assert page.inner_text("#count") == "3 edges, 1 from the language model alone."
    assert page.is_visible("[data-explains=model-only]")
    page.click("text=Data alone")
    assert page.is_hidden("[data-explains=model-only]")
    page.click("#associations .link")
    assert "They are associated" in page.inner_text("#evidence")
