import math
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from causalweave import Edge, InputError
from causalweave.report.drawing import STYLES, key_edge, picture, stroke

LEVEL = ((0, 0), (10, 0), (30, 0), (70, 0), (90, 0), (100, 0))
NAMES = ['<script>alert("x")', "=A1 & 'b'", r"$\frac{$", "bell\x07"]


def mark_at(drawn, tip):
    heads = [head for head in drawn.heads if head[0] == tip]
    rings = [ring for ring in drawn.rings if math.dist(ring, tip) < 8]
    return ">" * len(heads) + "o" * len(rings) + "-" * (tip in drawn.line)


@pytest.mark.parametrize("mark", ["-->", "---", "<->", "o->", "o-o"])
def test_each_end_gets_its_own_mark_and_no_other(mark):
    drawn = stroke(LEVEL, key_edge(mark))
    assert (mark_at(drawn, LEVEL[0]), mark_at(drawn, LEVEL[-1])) == (mark[0].replace("<", ">"), mark[-1])


def test_sources_differ_without_colour_and_likelier_edges_are_thicker():
    assert len({STYLES[source].dashes for source in ("data", "expert", "knowledge", "prior")}) == 4
    assert stroke(LEVEL, key_edge("-->", "data", 1)).width > 2 * stroke(LEVEL, key_edge("-->", "data", 0.5)).width


def test_the_svg_has_every_variable_the_final_edges_and_a_key_to_them_alone(garden, tmp_path):
    garden.save_figure(tmp_path / "new" / "graph.SVG")
    drawing = ElementTree.parse(tmp_path / "new" / "graph.SVG")
    texts, titles = ({x.text for x in drawing.iterfind(f".//{{*}}{tag}")} for tag in ("text", "title"))
    assert titles == {"rain → mud (99%)", "mud → moss (60%)", "sun → moss (80%)", *garden.graph.nodes}
    assert texts >= {*garden.graph.nodes, "direction decided by the language model", "thinner is less probable"}
    assert "direction decided by your knowledge" not in texts


def test_the_png_has_the_colours_of_the_sources_in_the_graph(garden, tmp_path):
    garden.save_figure(tmp_path / "graph.png")
    pixels = imread(tmp_path / "graph.png")[..., :3]
    above_the_key = pixels[: len(pixels) * 2 // 3]
    seen = {name for name, line in STYLES.items() if (np.abs(above_the_key - to_rgb(line.colour)).max(-1) < 0.01).any()}
    assert seen & {"data", "expert", "prior", "knowledge"} == {"data", "expert", "prior"}


def test_names_stay_text_in_figures_and_notebooks(result_of, tmp_path):
    result = result_of(Edge(*NAMES[:2]), Edge(*NAMES[2:], "o-o"), dag=None)
    result.save_figure(tmp_path / "graph.png")
    result.save_figure(tmp_path / "graph.svg")
    for root in (ElementTree.parse(tmp_path / "graph.svg"), ElementTree.fromstring(result._repr_html_())):
        assert {x.text for x in root.iterfind(".//{*}text")} >= {*NAMES[:3], r"bell\x07"}
        assert not root.findall(".//{*}script")


def test_a_notebook_shows_the_graph_and_the_model_and_touches_no_other_cell(garden):
    shown = ElementTree.fromstring(garden._repr_html_())
    assert len(shown.findall("{*}svg")) == 1
    assert garden.about_expert() in shown.itertext()
    row = ["rain → mud", "99%", "93%", "the data and the language model", "the language model"]
    assert [cell.text for cell in shown.findall(".//tr")[1]] == row
    assert not any("id" in x.attrib or x.tag.endswith("style") for x in shown.iter())


def test_another_kind_of_file_is_refused(garden, tmp_path):
    with pytest.raises(InputError, match=r"\.svg or \.png"):
        garden.save_figure(tmp_path / "graph.jpg")


def test_a_link_from_the_model_alone_is_a_double_line_that_the_key_explains(doubted, garden, tmp_path):
    for result, expected in ((doubted, ["mud → moss (60%), from the language model alone"]), (garden, [])):
        result.save_figure(tmp_path / "graph.svg")
        drawing = ElementTree.parse(tmp_path / "graph.svg")
        edges = (x for x in drawing.iterfind("{*}g") if x.find(".//{*}path[@stroke='#fff']") is not None)
        assert [title.text for edge in edges for title in edge.iterfind("{*}title")] == expected
        assert any("not a finding in the data" in x.text for x in drawing.iterfind(".//{*}text")) == bool(expected)


def test_the_png_leaves_the_middle_of_such_a_line_empty(result_of, tmp_path):
    def crossings(support):
        result = result_of(Edge("a", "b", source="data", support=support))
        result.save_figure(tmp_path / "graph.png")
        ink = np.abs(imread(tmp_path / "graph.png")[..., :3] - to_rgb(STYLES["data"].colour)).max(-1) < 0.1
        drawn = picture(result)
        (left, top, width, _), (a, b) = drawn.frame, drawn.boxes
        x, y = (
            round((at - edge) * ink.shape[1] / width)
            for at, edge in ((0.55 * a.x + 0.45 * b.x, left), (0.55 * a.y + 0.45 * b.y, top))
        )
        across = ink[y, x - 15 : x + 15] if abs(a.y - b.y) > abs(a.x - b.x) else ink[y - 15 : y + 15, x]
        return int((np.diff(across.astype(int)) == 1).sum())

    assert (crossings("data"), crossings("expert")) == (1, 2)


def test_a_notebook_names_model_only_links_associations_and_failed_checks(doubted):
    shown = " ".join(ElementTree.fromstring(doubted._repr_html_()).itertext())
    for part in ("1 link rests on the language model alone", "with no edge: rain and sun", "straight lines. Two"):
        assert part in shown
