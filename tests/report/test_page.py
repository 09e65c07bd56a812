import re
from dataclasses import replace
from html import unescape
from html.parser import HTMLParser
from pathlib import Path

import pytest
from truth import linear_table

from causalweave import Edge, InputError, Knowledge, Result, SimulatedExpert, Study, discover
from causalweave.report.page import page

SAMPLES = Path(__file__).parents[1] / "samples"
STORED = sorted(file.relative_to(SAMPLES).as_posix() for file in SAMPLES.rglob("result*.json"))
MARKUP = """=1+1 </title></script><script>alert("x")</script><img src=x onerror='alert(1)'> & {{ 7*7 }} """


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags = []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def edges(self, view):
        return [x for _, x in self.tags if view in x.get("data-views", "").split() and "data-doubtful" not in x]


def words(html, start="<body>", end="<script>"):
    part = html.partition(start)[2].partition(end)[0]
    return " ".join(unescape(re.sub("<[^>]*>", " ", part)).split())


def section(html, name):
    return words(html, f'<section id="{name}">', "</section>")


def evidence(html, title):
    return words(html, f"<h2>{title}</h2>", "</template>")


@pytest.mark.usefixtures("short_chains")
@pytest.mark.parametrize("method", ["weave", "hidden", "pc", "fci", "llm-cd", "weave study", "nlpscm study"])
def test_every_methods_saved_result_has_a_report_that_its_json_gives_again(method, tmp_path):
    rows, model = linear_table("ac bc cd", 300), SimulatedExpert(["ac", "bc", "cd"], accuracy=1)
    if method.endswith("study"):
        result = Study(tmp_path / "study", method=method.split()[0], model=model).update(rows)
    elif method == "hidden":
        result = discover(rows, hidden=True, model=model)
    else:
        result = discover(rows, method=method, model=model, target="d" if method == "llm-cd" else None)
    result.save(tmp_path)
    html = (tmp_path / "report.html").read_text("utf-8")
    assert len(Parsed(html).edges("final")) == len(result.edges) >= 3
    assert html == page(Result.load(tmp_path))
    assert ("weighed accordingly" in html) == (result.method == "weave")
    assert ("does not weigh" in html) == (result.method in ("llm-cd", "nlpscm"))


@pytest.mark.parametrize("name", STORED)
def test_a_stored_result_is_drawn_whole_and_its_text_adds_no_markup(stored, name):
    result, hostile = stored(name), page(stored(name, MARKUP))
    plain, parsed = Parsed(page(result)), Parsed(hostile)
    assert len(plain.edges("final")) == len(parsed.edges("final")) == len(result.edges)
    assert {(tag, *x) for tag, x in parsed.tags} == {(tag, *x) for tag, x in plain.tags}
    assert [tag for tag, _ in parsed.tags].count("script") == 1
    assert all(MARKUP + name in section(hostile, "variables") for name in result.graph.nodes)
    links = [x[key] for _, x in plain.tags for key in ("href", "src") if key in x]
    assert all(link.startswith(("#", "data:")) for link in links)


def test_an_edges_evidence_has_its_chances_the_datas_verdict_the_answer_and_the_knowledge(garden):
    html = page(replace(garden, knowledge=Knowledge(forbidden=[("moss", "mud")])))
    told = evidence(html, "rain → mud")
    assert "Directly linked 99% If so, from rain to mud 93% The language model gave this direction" in told
    assert "Found mud — rain , with the direction open" in told
    assert "rain → mud , with 90% confidence" in told
    assert "moss → sun , with 70% confidence The final graph goes against this" in evidence(html, "sun → moss")
    assert "Was not asked about this pair. Your knowledge Rules out moss → mud" in evidence(html, "mud → moss")
    assert "Left out of the final graph as doubtful" in evidence(html, "sun and wind")
    assert "moss, sun moss → sun sun → moss sun → moss" in section(html, "disagreements")


def test_tokens_and_cost_are_shown_and_an_unknown_price_is_not_zero(garden, weeks):
    assert "4 calls, beyond the cache 1,234 tokens in 56 tokens out $0.0123 cost" in section(page(garden), "model")
    unpriced = section(page(replace(weeks, expert=replace(weeks.expert, cost=None))), "model")
    assert "8 calls, beyond the cache 1,234 tokens in, last batch" in unpriced
    assert "unknown cost" in unpriced
    priced = replace(weeks, batches=tuple(replace(batch, cost=0.25) for batch in weeks.batches))
    assert "$0.5000 cost" in section(page(priced), "model")


def test_llm_cd_shows_its_tests_questions_rounds_and_scores(stored):
    result = stored("result-1-llm-cd.json")
    html = page(result)
    assert all(said.question in section(html, "model") for said in result.record.decisions)
    assert str(result.tests.pairs["lung", "smoke"]) in evidence(html, "smoke → lung")
    assert "(uncertainty 0.00). Accepted" in evidence(html, "smoke → lung")
    assert f"{result.prediction.scores['auc']:.3f} AUC" in section(html, "prediction")
    assert "screening dropped (1) asia" in section(html, "rounds")


def test_nlpscm_shows_entropy_histograms_hidden_causes_and_equations(stored):
    result = stored("study-1/nlpscm/result.json")
    html = page(result)
    assert all(f"{batch.entropy:.2f}" in section(html, "batches") for batch in result.batches)
    assert "Entropy of the model's answers" in section(html, "batches")
    assert "b ↔ c age 3 Its prior for age: mean 50, sd 10" in section(html, "hidden")
    (heard,) = (x for x in result.beliefs.histograms if (x.a, x.b) == ("a", "b"))
    assert f"a → b {heard.counts['-->']}" in evidence(html, "a → b")
    assert "age (hidden) 0.07886" in section(html, "equations")


def test_each_batch_is_drawn_as_it_stood(weeks):
    html = page(weeks)
    first, second = (sorted(x["data-style"] for x in Parsed(html).edges(view)) for view in "12")
    assert (first, second) == (["added"] * 3, ["added", "changed", "kept", "removed"])
    assert "Batch 1 added rain — sun Batch 2 removed rain — sun" in evidence(html, "rain and sun")


def test_a_graph_without_edges_still_has_a_page(result_of):
    assert "0 edges among 2 variables" in words(page(result_of(alone=["a", "b"])))


def test_the_page_does_not_say_in_which_folder_the_answers_lay(garden):
    spec = "table:/home/private/answers.csv"
    html = page(replace(garden, expert=replace(garden.expert, model=spec), warnings=(f"{spec} abstained.",)))
    assert "table:answers.csv abstained" in html
    assert "private" not in html


def test_a_report_cannot_take_the_place_of_a_table(garden, tmp_path):
    (tmp_path / "data.csv").write_text("mine")
    with pytest.raises(InputError, match=r"End it in \.html"):
        garden.save_report(tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text() == "mine"


def test_where_the_layout_fails_the_result_is_saved_and_no_older_page_stays(result_of, tmp_path, monkeypatch):
    (tmp_path / "report.html").write_text("an earlier run's")
    (tmp_path / "pygraphviz.py").write_text("raise SystemExit('no library')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    result = result_of(Edge("a", "b"))
    with pytest.warns(UserWarning, match=r"without its report.*no library.*pygraphviz"):
        result.save(tmp_path)
    assert Result.load(tmp_path).edges == result.edges
    assert not (tmp_path / "report.html").exists()


def test_a_link_from_the_model_alone_says_so_in_each_place_and_view(doubted):
    html = page(doubted)
    assert "1 of the edges rests on the language model alone" in words(html, "<header>", "</header>")
    assert "Double line: only the language model" in words(html, '<div id="key">')
    assert "mud → moss 60% 90% the language model alone" in section(html, "edges")
    assert "not a finding in the data" in evidence(html, "mud → moss")
    assert "not a finding in the data" not in evidence(html, "rain → mud")
    marked = [sum("data-support" in x for x in Parsed(html).edges(view)) for view in ("final", "changes", "data")]
    assert marked == [1, 1, 0]


def test_an_arrow_that_the_model_did_not_give_names_the_answers_that_forced_it(doubted):
    html = page(doubted)
    assert "gave the reverse. The direction follows from its answer rain → mud." in evidence(html, "mud → moss")
    assert "the language model, through its answer rain → mud" in section(html, "edges")


def test_an_association_is_listed_and_never_drawn_and_a_failed_check_is_shown(doubted):
    html = page(doubted)
    assert len(Parsed(html).edges("final")) == len(doubted.edges)
    assert sum("data-doubtful" in x for _, x in Parsed(html).tags) == 1, "the slider does not bring it in either"
    assert "rain and sun 12%" in section(html, "associations")
    assert "No path in the graph accounts for the association" in evidence(html, "rain and sun")
    assert "no direct link linked, direction open an association, no edge" in section(html, "disagreements")
    assert "Linear relations: Two are curved. Columns: 'mud', '<b>'." in section(html, "assumptions")
    assert "1 failed check" in words(html, "<nav", "</nav>")


def test_answers_that_did_not_count_are_marked_and_undisputed_denials_are_only_counted(doubted):
    html = page(doubted)
    assert "rain → mud 90% yes moss, sun moss → sun 70% did not count" in section(html, "model")
    assert "moss → sun (did not count)" in section(html, "disagreements")
    assert "This answer did not count." in evidence(html, "sun → moss")
    assert "On 2 other pairs it denied a link" in section(html, "model")
    assert "<h2>mud and wind" not in html
