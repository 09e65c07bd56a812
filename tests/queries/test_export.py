import csv
import io
import warnings
from itertools import pairwise
from xml.etree import ElementTree

import networkx as nx
import pandas as pd
import pygraphviz
import pytest
from by_hand import graph_of, result_of

from causalweave.errors import InputError
from causalweave.graph.graph import Edge, Graph
from causalweave.graph.knowledge import Knowledge
from causalweave.queries.export import export, to_dowhy, to_networkx, write
from causalweave.result.records import Association, Beliefs, Confounder
from causalweave.table.table import Variable

AWKWARD = ["blood pressure", 'say "hi"', "C:\\new", "âge 年", "<script>alert(1)</script>", "=1+1", "a&amp;b, 'c'"]
UNFIT = ["ends\\", 'a\\"b', "% fat", "two\nlines", "bell\a", "a\rb", "graph", "(x)", "[]", "a;b", "a_b", "a b"]
MARKS = result_of(
    Graph(
        "abcdefg",
        [
            Edge("a", "b", "-->", 0.9, 0.8, "expert"),
            Edge("b", "c", "---", 0.6, 0.7),
            Edge("c", "d", "<->", source="data"),
            Edge("d", "e", "o->"),
            Edge("e", "f", "o-o"),
        ],
    ),
    pag=True,
)


def chain(names):
    """The last name stands alone."""
    return result_of(Graph(names, [Edge(a, b) for a, b in pairwise(names[:-1])]))


def quietly(function, *arguments):
    with warnings.catch_warnings(record=True, action="always") as caught:
        return function(*arguments), " ".join(str(warning.message) for warning in caught)


def test_networkx_has_every_node_and_an_arc_each_way_for_a_symmetric_mark():
    network = to_networkx(MARKS)
    assert dict(network.nodes(data="type")) == dict.fromkeys("abcdefg", "continuous")
    assert {a + b for a, b in network.edges} == {"ab", "bc", "cb", "cd", "dc", "de", "ef", "fe"}
    assert network.edges["a", "b"] == {"mark": "-->", "probability": 0.9, "direction": 0.8, "oriented_by": "expert"}
    assert network.edges["c", "b"] == {"mark": "---", "probability": 0.6, "direction": 0.3}
    assert len(nx.to_pandas_edgelist(network)) == 8


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("result", [MARKS, chain([*AWKWARD, "two\nlines"])])
def test_graphml_reads_back_as_the_networkx_graph(result):
    read, network = nx.parse_graphml(export(result, "graphml")), to_networkx(result)
    assert list(read.nodes(data="label")) == [(name, name) for name in network]
    assert dict(read.edges) == dict(network.edges)


def test_graphml_keeps_descriptions_and_stays_xml():
    described = (Variable("a", "categorical", "<b>\x00age"), Variable("b", "continuous"))
    read = nx.parse_graphml(export(result_of("a-->b", variables=described), "graphml"))
    assert read.nodes["a"] == {"label": "a", "type": "categorical", "description": "<b> age"}


def test_graphviz_reads_both_ends_of_each_mark():
    read = pygraphviz.AGraph(string=export(MARKS, "dot"))
    assert read.nodes() == list("abcdefg")
    assert {"".join(x): [x.attr[key] for key in ("mark", "dir", "arrowtail", "arrowhead")] for x in read.edges()} == {
        "ab": ["-->", "", "", ""],
        "bc": ["---", "both", "none", "none"],
        "cd": ["<->", "both", "normal", "normal"],
        "de": ["o->", "both", "odot", "normal"],
        "ef": ["o-o", "both", "odot", "odot"],
    }
    first = read.get_edge("a", "b").attr
    assert (first["probability"], first["direction"], first["oriented_by"]) == ("0.9", "0.8", "expert")


def test_dot_keeps_markup_quotes_and_backslashes_inside_quoted_text():
    assert write(result_of(Graph(["<script>", '"];x[a="', "=1&lt;\\N", "end\\"])), "dot").text.splitlines()[1:-1] == [
        '  "<script>" [label="<script>"];',
        r'  "\"];x[a=\"" [label="\"];x[a=\""];',
        r'  "=1&lt;\N" [label="=1&amp;lt;\\N"];',
        r'  "end_" [label="end\\"];',
    ]


def test_graphviz_draws_every_name_as_it_is():
    names = [*AWKWARD, *(name for name in UNFIT if name.replace("\n", "").isprintable())]
    read = pygraphviz.AGraph(string=write(chain(names), "dot").text)
    drawn = ElementTree.fromstring(read.draw(format="svg", prog="dot"))
    nodes = sorted(drawn.iterfind(".//{*}g[@class='node']"), key=lambda node: int(node.get("id").removeprefix("node")))
    assert ["\n".join(line.text for line in node.iterfind("{*}text")) for node in nodes] == names
    assert read.nodes()[: len(AWKWARD)] == AWKWARD
    assert read.edges() == list(pairwise(read.nodes()[:-1]))


@pytest.mark.parametrize("name", ["toLocaleString", "isPrototypeOf", "propertyIsEnumerable", "__lookupGetter__"])
def test_dagitty_gets_no_name_that_javascript_finds_on_every_object(name):
    assert write(result_of(Graph([name])), "dagitty").text == f'dag {{\n"{name}_"\n}}\n'


def test_dagitty_names_the_kind_of_graph_and_its_marks():
    assert export(MARKS, "dagitty").replace('"', "").split("\n") == [
        *("pag {", *"abcdefg"),
        *("a -> b", "b -- c", "c <-> d", "d @-> e", "e @-@ f", "}", ""),
    ]
    assert export(result_of("a---b"), "dagitty").startswith("pdag {")
    assert export(result_of(Graph(['a "b" \\c'])), "dagitty") == 'dag {\n"a \\"b\\" \\c"\n}\n'


def test_tetrad_has_the_marks_and_the_chance_of_each_direction():
    assert export(MARKS, "tetrad").splitlines() == [
        *("Graph Nodes:", "a;b;c;d;e;f;g", "", "Graph Edges:"),
        "1. a --> b [a --> b]:0.7200;[a <-- b]:0.1800;[no edge]:0.1000;[edge]:0.9000",
        "2. b --- c [b --> c]:0.4200;[b <-- c]:0.1800;[no edge]:0.4000;[edge]:0.6000",
        *("3. c <-> d", "4. d o-> e", "5. e o-o f"),
    ]


def test_a_respelt_name_never_takes_that_of_another_column():
    text, said = quietly(export, chain(["a b", "a;b", "a_b"]), "tetrad")
    assert text.splitlines()[1::3] == ["a_b_2;a_b_3;a_b", "1. a_b_2 --> a_b_3"]
    assert "'a b' as 'a_b_2', 'a;b' as 'a_b_3'." in said


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("dot", ["ends\\", 'a\\"b', "% fat", "two\nlines", "bell\a", "a\rb"]),
        ("graphml", ["bell\a", "a\rb"]),
        (
            "dagitty",
            ["ends\\", "two\nlines", "bell\a", "a\rb", "graph"],
        ),
        ("tetrad", ["% fat", "two\nlines", "bell\a", "a\rb", "(x)", "[]", "a;b", "a b"]),
        ("adjacency", ["a\rb"]),
        ("dowhy", ["[]"]),
    ],
)
def test_each_name_that_a_format_cannot_hold_is_reported(name, changed):
    said = quietly(export, chain(UNFIT), name)[1]
    assert [x for x in UNFIT if f"{x!r} as " in said] == changed


def test_the_adjacency_table_loads_as_numbers_and_states_its_convention():
    table = pd.read_csv(io.StringIO(export(MARKS, "adjacency")), index_col=0)
    assert list(table.index) == list(table.columns) == list("abcdefg")
    cells = {a + b: code for (a, b), code in table.stack().items() if code}
    assert cells == {"ab": 1, "bc": 2, "cb": 2, "cd": 3, "dc": 3, "de": 4, "ef": 5, "fe": 5}
    assert table.index.name.startswith("from row to column")
    assert all(f"{cells[edge.a + edge.b]} is {edge.mark}" in table.index.name for edge in MARKS.edges)


def test_no_cell_of_the_adjacency_table_is_a_formula():
    text, said = quietly(export, chain([*AWKWARD, "@x", "two\nlines"]), "adjacency")
    header, *rows = csv.reader(io.StringIO(text))
    expected = [*AWKWARD[:5], "'=1+1", AWKWARD[6], "'@x", "two\nlines"]
    assert header[1:] == [row[0] for row in rows] == expected
    assert "'=1+1' as \"'=1+1\"" in said


@pytest.mark.filterwarnings("error")
def test_a_dag_goes_to_dowhy_as_it_is():
    network = to_dowhy(result_of(graph_of("a-->b c-->b", alone="z")))
    assert (list(network), list(network.edges)) == (list("abcz"), [("a", "b"), ("c", "b")])
    assert network.graph == {"latents": [], "arbitrary": []}


def test_open_edges_follow_the_best_guess_and_the_knowledge_and_are_listed():
    network, said = quietly(to_dowhy, result_of("c---b b---a"))
    assert sorted(network.edges) == sorted(network.graph["arbitrary"]) == [("b", "a"), ("c", "b")]
    assert "'b' -> 'a', 'c' -> 'b'" in said
    assert "collider" not in said
    network, _ = quietly(to_dowhy, result_of("ao-ob bo-oc", pag=True, knowledge=Knowledge(tiers=[["c"], ["a"]])))
    assert not nx.has_path(network, "a", "c")
    assert network.in_degree("b") < 2


def test_a_turned_edge_has_the_chance_of_its_own_direction():
    result = result_of(Graph("abc", [Edge("a", "b"), Edge("c", "b", "---", 0.9, 0.6)]), dag=(("a", "b"), ("b", "c")))
    assert quietly(to_dowhy, result)[0].edges["b", "c"]["direction"] == 0.4


def test_the_best_guess_is_kept_where_it_adds_a_collider_and_that_is_named():
    network, said = quietly(to_dowhy, result_of("a---b c---b"))
    assert sorted(network.edges) == [("a", "b"), ("c", "b")]
    assert "'a' -> 'b' <- 'c'" in said


def test_a_bidirected_edge_becomes_a_latent_parent_with_a_name_of_its_own():
    beliefs = Beliefs(confounders=(Confounder("b", "a", {"genes": 3}),))
    network, said = quietly(to_dowhy, result_of("a<->b co->b", pag=True, set_aside=("hidden(a, b)",), beliefs=beliefs))
    (latent,) = network.graph["latents"]
    assert latent == "hidden(a, b)_2"
    assert network.nodes[latent] == {"observed": "no", "description": "genes"}
    assert set(network.edges) == {(latent, "a"), (latent, "b"), ("c", "b")}
    assert network.graph["arbitrary"] == [("c", "b")]
    assert "hidden causes beside" in said


@pytest.mark.parametrize("result", [MARKS, chain([*AWKWARD, "x.dot", "graph {}", "two\nlines"])])
def test_the_file_for_dowhy_holds_the_same_graph_and_its_cautions(result):
    (network, said), read = quietly(to_dowhy, result), nx.parse_gml(write(result, "dowhy").text)
    assert (dict(read.nodes), dict(read.edges)) == (dict(network.nodes), dict(network.edges))
    assert read.graph.get("comment", "") == said


@pytest.mark.filterwarnings("ignore")
def test_pgmpy_takes_the_graph_for_dowhy_and_the_dagitty_text():
    from pgmpy.base import DAG

    network, _ = quietly(to_dowhy, result_of(graph_of("a-->b b-->c c<->d", alone="z"), pag=True))
    dag = DAG(network, latents=network.graph["latents"])
    assert (set(dag), dag.latents) == (set(network), {"hidden(c, d)"})
    assert dag.minimal_dseparator("a", "c") == {"b"}
    assert dag.is_dconnected("a", "d", observed=["c"])
    assert not dag.is_dconnected("a", "d")
    result = result_of(Graph(["blood pressure", "âge", "z"], [Edge("âge", "blood pressure", "-->", 0.9, 0.9, "data")]))
    dag = DAG.from_dagitty(export(result, "dagitty"))
    assert (set(dag), list(dag.edges)) == (set(result.graph.nodes), [("âge", "blood pressure")])


@pytest.mark.parametrize(("name", "remedy"), [("grapml", "Did you mean 'graphml'"), ("pgmpy", "Use 'dowhy'")])
def test_an_unknown_format_is_refused_with_a_remedy(name, remedy):
    with pytest.raises(InputError, match=remedy):
        export(MARKS, name)


@pytest.mark.parametrize("format", ["dot", "graphml", "dowhy", "dagitty", "tetrad", "adjacency"])
def test_a_model_only_link_is_marked_in_an_export_or_named_in_a_warning_and_so_is_an_association(format):
    graph = Graph("abc", (Edge("a", "b", support="expert"), Edge("b", "c", support="both")))
    result = result_of(graph, associations=(Association("a", "c", 0.1),))
    text, notes = write(result, format)
    assert ("support" in text and "expert" in text) == (format in ("dot", "graphml", "dowhy"))
    assert any("no direct link there: a --> b." in note for note in notes) == (format not in ("dot", "graphml"))
    assert "leaves them out: a and c." in notes[-1]
    assert to_networkx(result).edges["a", "b"]["support"] == "expert"
