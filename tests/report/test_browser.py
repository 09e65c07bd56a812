"""The page in a headless browser, opened from disk as a reader would."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest
from browsing import as_drawn, box_of, click_edge, drawn, lines, pick, point_on, saved, show_view
from matplotlib.image import imread

from causalweave import Edge
from causalweave.table.table import Variable

pytestmark = pytest.mark.browser

MARKUP = """=1+1 </title></script><script>alert("x")</script><img src=x onerror='alert(1)'> & """
PHONE = {"width": 360, "height": 740, "touch": True}
_LABELS = """() => {
    const frame = document.querySelector("#drawing").getBoundingClientRect();
    return [...document.querySelectorAll(".node:not(.off *) text")].map(text => {
        const { left, right, top, bottom } = text.getBoundingClientRect();
        const inside = left >= frame.left && right <= frame.right && top >= frame.top && bottom <= frame.bottom;
        return [text.parentNode.firstChild.textContent, inside, 14 * text.getScreenCTM().a];
    });
}"""


def slide(page, slider, value):
    page.locator(slider).evaluate("(x, value) => { x.value = value; x.dispatchEvent(new Event('input')) }", value)


def test_the_panel_describes_an_edge_as_the_view_draws_it(visit, weeks):
    page = visit(weeks)
    click_edge(page, "rain → mud")
    assert "This graph says: rain directly causes mud." in page.inner_text("#evidence")
    for view in ("data", "1"):
        show_view(page, view)
        assert page.inner_text("#evidence h2") == "mud — rain"
        assert "causes" not in page.inner_text("#evidence article")
    pick(page, "mud", "moss")
    assert "This graph has no edge between them" in page.inner_text("#evidence")
    page.locator("#evidence").get_by_role("button", name="mud → moss", exact=True).click()
    assert (page.inner_text("#evidence .eyebrow"), page.inner_text("#evidence h2")) == ("Final graph", "mud → moss")


def test_a_variable_has_its_causes_then_its_effects_surest_first_with_descriptions(visit, result_of):
    edges = [Edge(a, b, "-->", p, 0.9, "data") for a, b, p in [("y", "z", 1), ("a", "y", 0.6), ("b", "y", 0.9)]]
    result = result_of(*edges, Edge("c", "y", "---", 0.8, 0.5), Edge("root", "a", "-->", 1, 1, "data"))
    page = visit(replace(result, variables=tuple(Variable(x, "continuous", f"about {x}") for x in result.graph.nodes)))
    pick(page, "y")
    assert page.locator("#evidence h3").all_text_contents() == ["Causes", "Effects", "Linked, direction open"]
    assert page.locator("#evidence .link").all_text_contents() == ["b", "a", "z", "c"]
    assert all(words in page.inner_text("#evidence") for words in ("about b", "about z", "also affected by root"))


def test_the_slider_takes_weak_edges_out_and_lets_doubtful_ones_in(visit, garden):
    page = visit(garden)
    graph = ["mud → moss (60%)", "rain → mud (99%)", "sun → moss (80%)"]
    assert drawn(page) == graph
    slide(page, "#threshold", 0.8)
    assert drawn(page) == graph[1:]
    assert "best guess" not in page.inner_text("#key")
    slide(page, "#threshold", 0.05)
    assert drawn(page) == sorted([*graph, "sun — wind (20%)"])
    assert page.inner_text("#count") == "4 edges, 1 of them doubtful."
    click_edge(page, "sun — wind")
    assert "the final graph leaves it out" in page.inner_text("#evidence")


def test_without_probabilities_the_slider_goes_by_the_weakest_test(visit, stored):
    result = stored("result-1-fci.json")
    page = visit(result)
    slide(page, "#strictness", 3)
    firm = [edge for edge in result.edges if result.tests.pairs[tuple(sorted((edge.a, edge.b)))].p_value <= 0.001]
    assert 0 < len(drawn(page)) == len(firm) < len(result.edges)


def test_the_views_show_the_data_alone_the_changes_and_each_batch_with_the_variables_in_place(visit, weeks):
    page = visit(weeks)
    show_view(page, "data")
    place = box_of(page, "mud")
    assert drawn(page) == ["mud — rain (98%)", "rain — sun (55%)", "sun → moss (80%)"]
    show_view(page, "changes")
    assert drawn(page) == ["mud → moss (added)", "rain — sun (removed)", "rain → mud (changed)", "sun → moss"]
    assert page.inner_text("#count") == "3 edges: 1 added, 1 changed, 1 removed."
    assert box_of(page, "mud") == pytest.approx(place, abs=1)
    page.get_by_text("1. week1.csv").click()
    assert drawn(page) == ["mud — rain (added)", "rain — sun (added)", "sun → moss (added)"]


def test_the_graph_zooms_pans_and_fits_again(visit, garden):
    page = visit(garden, height=1400)
    fitted, whole = box_of(page, "mud"), page.get_attribute("#drawing", "viewBox")
    page.click("#zoom-in")
    zoomed = box_of(page, "mud")
    assert zoomed["width"] == pytest.approx(1.4 * fitted["width"], rel=0.02)
    x, y = round(zoomed["x"] + 9), round(zoomed["y"] + 9)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 40, y + 30, steps=3)
    page.mouse.up()
    assert box_of(page, "mud") == pytest.approx(zoomed | {"x": zoomed["x"] + 40, "y": zoomed["y"] + 30}, abs=1)
    assert page.is_hidden("#close")
    before = page.get_attribute("#drawing", "viewBox")
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    page.wait_for_selector(f'#drawing:not([viewBox="{before}"])')
    page.click("#fit")
    assert page.get_attribute("#drawing", "viewBox") == whole


@pytest.mark.parametrize("device", [{}, PHONE])
def test_each_of_100_variables_is_shown_with_all_of_its_neighbours_in_readable_letters(device, visit, wide):
    page = visit(wide, **device)
    seen = page.evaluate(
        f"""() => [...document.querySelector("#find").options].slice(1).map(option => {{
            option.selected = true;
            option.parentNode.dispatchEvent(new Event("change"));
            return [option.text, ({_LABELS})()];
        }})"""
    )
    for name, labels in seen:
        assert {label for label, _, _ in labels} == {name, *wide.graph.neighbours(name)}
        assert all(inside and size >= 11 for _, inside, size in labels)
    pick(page, busiest := max(wide.graph.nodes, key=lambda name: len(wide.graph.neighbours(name))))
    for line in lines(page).all():
        page.mouse.click(*point_on(line))
        a, _, b = page.inner_text("#evidence h2").split()
        assert (as_drawn(line)["ends"], as_drawn(line)["heads"]) == (sorted((a, b)), [b])
        assert busiest in (a, b)
    page.click("#alone")
    assert len(drawn(page)) == len(wide.edges)


def test_on_a_phone_nothing_spills_or_scrolls_inside_the_page_and_one_finger_always_scrolls_it(visit, wide, weeks):
    page = visit(weeks, **PHONE)
    page.click("#zoom-in")
    page.mouse.click(*point_on(lines(page).filter(has_text="mud → moss")))
    assert page.inner_text("#evidence h2") == "mud → moss"
    assert 0 < page.locator("#evidence h2").bounding_box()["y"] < 700
    page.click("#close")
    assert page.evaluate("getComputedStyle(document.querySelector('#drawing')).touchAction") == "pan-y"
    page = visit(wide, **PHONE)
    assert page.locator("#final-edges tbody tr:visible").count() == 15
    page.get_by_text("Show all 150 rows").click()
    assert page.locator("#final-edges tbody tr:visible").count() == 150
    clipped = "x => x.scrollHeight > x.clientHeight + 1 || x.scrollWidth > x.clientWidth + 1"
    assert not page.locator(".scroll, #details").evaluate_all(f"parts => parts.some({clipped})")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_readers_place_survives_escape_going_back_and_reloading(visit, wide, weeks):
    page = visit(wide)
    page.get_by_text("Show all 150 rows").click()
    (link := page.locator("#final-edges .link").nth(60)).focus()
    scrolled = page.evaluate("scrollY")
    for leave in (lambda: page.keyboard.press("Escape"), lambda: page.evaluate("history.back()")):
        page.keyboard.press("Enter")
        assert page.inner_text("#evidence h2") == link.inner_text()
        assert page.evaluate("scrollY") < scrolled
        leave()
        page.wait_for_selector("#close", state="hidden")
        page.wait_for_timeout(100)
        assert page.evaluate("scrollY") == pytest.approx(scrolled, abs=2)
        link.focus() if page.evaluate("document.activeElement.id") == "details" else None
        assert link.evaluate("x => x === document.activeElement")
    page = visit(weeks)
    show_view(page, "data")
    click_edge(page, "rain — sun")
    page.click("nav a[href='#edges']")
    page.reload()
    assert (page.inner_text("#evidence .eyebrow"), page.inner_text("#evidence h2")) == ("Data alone", "rain — sun")


def test_the_current_view_is_saved_as_svg_and_png_with_its_key(visit, doubted, tmp_path):
    def texts(tag):
        return {x.text for x in ElementTree.parse(saved(page, "#save-svg", tmp_path)).iterfind(f".//{{*}}{tag}")}

    page = visit(doubted)
    show_view(page, "data")
    assert texts("title") == {*drawn(page), *doubted.graph.nodes}
    assert texts("text") >= {"Data alone. 3 edges.", "Direction decided by the data"}
    assert "Direction decided by the language model" not in texts("text")
    pick(page, "moss")
    page.click("#alone")
    assert texts("title") == {"sun → moss (80%)", "sun", "moss"}
    pixels = imread(saved(page, "#save-png", tmp_path))[..., :3]
    assert (abs(pixels - (0, 0x72 / 255, 0xB2 / 255)).max(axis=-1) < 0.02).sum() > 500


@pytest.mark.parametrize(
    ("name", "edge"), [("result-1-llm-cd.json", ("smoke", "lung")), ("study-1/nlpscm/result.json", ("b", "c"))]
)
def test_names_and_replies_that_hold_markup_stay_text(visit, stored, name, edge):
    page, (a, b) = visit(stored(name, MARKUP)), (MARKUP + end for end in edge)
    pick(page, a)
    assert page.inner_text("#evidence h2") == a
    page.click("#alone")
    page.locator("#evidence .link", has_text=b).click()
    assert page.inner_text("#evidence h2").startswith(a)
    page.locator("#evidence [data-correction]").first.click()
    assert a in page.inner_text("#corrected")
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)


def test_the_key_and_the_count_speak_of_model_only_links_only_while_one_is_drawn(visit, doubted):
    page = visit(doubted)
    assert page.inner_text("#count") == "3 edges, 1 from the language model alone."
    assert page.is_visible("[data-explains=model-only]")
    show_view(page, "data")
    assert page.is_hidden("[data-explains=model-only]")
    page.click("#associations .link")
    assert "They are associated" in page.inner_text("#evidence")
