import pytest
from by_hand import graph_of, result_of

from causalweave import Edge, Graph, InputError
from causalweave.graph.graph_files import read_diagram, read_graph
from causalweave.result import storage


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "graph.txt").write_text(text, encoding="utf-8")
        return tmp_path / "graph.txt"

    return save


@pytest.mark.parametrize(
    "text",
    [
        'dag {\nbb="-2,0,1,1"\n"a b" [exposure,pos="-1.2,0.5"]\nc [outcome]\n"a b" -> c [pos="0,1"]\nc -> d\n'
        '"a b" -> d\n}',
        '// mine\ndag{ "a b"->{c d}; d<-c }',
        'dag { "a b" -> { c -> d } }',
        "# mine\na b -> c --> d\n\nd <- a b  # sure\n",
        "\ufeffFrom;To\r\na b;c\r\nc;d\r\na b;d\r\nd;d\r\n",
        "weight, source, target\n1, a b, c\n1, c, d\n1, a b, d\n",
        "cause\teffect\na b\tc\nc\td\na b\td\n",
    ],
)
def test_every_way_of_writing_a_graph_gives_the_same_one(saved, text):
    graph = read_graph(saved(text))
    assert (graph.nodes, set(map(str, graph.edges))) == (("a b", "c", "d"), {"a b --> c", "c --> d", "a b --> d"})


def test_our_own_files_are_read_back(saved, tmp_path):
    marks = graph_of("a-->b b---c c<->d do->e eo-of")
    graph = Graph((*marks.nodes, '=say "x" -> {y}'), (*marks.edges, Edge('=say "x" -> {y}', "a")))
    result = result_of(graph, pag=True)
    storage.save(result.to_dict(), tmp_path)
    for read in (
        read_graph(tmp_path / "edges.csv"),
        *(read_graph(saved(result.export(x))) for x in ("dagitty", "dot")),
    ):
        assert set(read.edges) == set(graph.edges)


def test_latent_nodes_are_projected_onto_arrows_and_confounded_pairs(saved):
    text = "dag { u [latent] v [latent] w [latent] u -> {x v} v -> y x -> y a -> w -> b c <-> w }"
    graph, confounded = read_diagram(saved(text)).projected()
    assert set(map(str, graph.edges)) == {"x --> y", "a --> b", "b <-> c"}
    assert confounded == [("b", "c"), ("x", "y")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dag { a -> b", "ends too soon"),
        ("dag {\n a -> b\n b => c }", "Line 3 has '>'"),
        ("dag {\n a -> b\n b -> * }", "Line 3 has '\\*'"),
        ("a -> \n", "Line 1"),
        ("from,to\na,\n", "Line 2"),
        ("from,to,mark\na,b,=>\n", "not a mark"),
        ("age,sex\n1,2\n", "holds no graph"),
        ("dag " + "{" * 5000, "nested too deeply"),
    ],
    ids=range(8),
)
def test_a_file_that_is_no_graph_is_refused_with_the_place(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_graph(saved(text))
