import json
import re
from dataclasses import replace
from html import unescape
from html.parser import HTMLParser
from pathlib import Path

import pytest
from truth import linear_table

from causalweave import Edge, InputError, Result, SimulatedExpert, Study, discover
from causalweave.report.page import page
from causalweave.result.expert_report import PairAnswer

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

    @property
    def facts(self):
        return next(json.loads(x["data-json"]) for _, x in self.tags if "data-json" in x)

    def edges(self, view):
        return [x for x in self.facts["edges"] if view in x["views"] and "doubtful" not in x]


def words(html, start="<body>", end="<script>"):
    part = html.partition(start)[2].partition(end)[0]
    return " ".join(unescape(re.sub("<[^>]*>", " ", part)).split())


def section(html, name):
    return words(html, f'<section id="{name}">', "</section>")


def command(result):
    words = Parsed(page(result)).facts["rerun"]["command"]
    return " ".join(text + file for text, file, _ in words)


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


@pytest.mark.parametrize("name", STORED)
def test_the_page_opens_in_plain_words(stored, name):
    html = page(replace(stored(name), warnings=()))
    assert re.search("Analysed .* Found .* Assumptions .* Trust ", words(html, "<header>", "</header>"))
    told = words(
        re.sub(r"(?s)<details><summary>Notes for a statistician.*?</details>", "", html), end='<div id="facts"'
    )
    told += " ".join(x for x in Parsed(html).facts["shared"] if isinstance(x, str))
    assert not re.findall(r"(?i)\b(prior|nats|entropy|d-sep|pag|dag|fci on|gate|promoted|unsure|posterior)\b", told)


def test_the_command_has_the_runs_own_flags_and_no_folder_of_the_analysts(garden, weeks):
    options = {
        "model": "table:/home/me/a.csv",
        "variables": "in/v.csv",
        "hidden": True,
        "seed": 0,
        "knowledge": "k.toml",
    }
    assert command(replace(garden, table="/home/me/t.csv", options=options)) == (
        "causalweave discover t.csv --model table:a.csv --variables in/v.csv --hidden "
        "--knowledge t-corrections.toml --out t-corrected"
    )
    changed = (weeks.batches[0], replace(weeks.batches[1], settings=("--budget", "--seed")))
    assert command(replace(weeks, batches=changed, options=options | {"seed": 4})).startswith(
        "causalweave update STUDY week2.csv --redo --unset budget --seed 4 --knowledge"
    )


def test_every_pair_of_100_variables_has_an_account_and_the_page_stays_small(wide):
    html = page(wide)
    facts = Parsed(html).facts
    assert "below 5%" in facts["shared"][facts["shared"][facts["usual"]][0][0]]
    assert len(html) < 350_000


def test_tokens_and_cost_are_shown_and_an_unknown_price_is_not_zero(garden, weeks):
    assert "4 requests sent 1,234 tokens in 56 tokens out $0.0123 cost" in section(page(garden), "model")
    unpriced = section(page(replace(weeks, expert=replace(weeks.expert, cost=None))), "model")
    assert "8 requests sent 1,234 tokens in, last batch" in unpriced
    assert "unknown cost" in unpriced
    priced = replace(weeks, batches=tuple(replace(batch, cost=0.25) for batch in weeks.batches))
    assert "$0.5000 cost" in section(page(priced), "model")


def test_llm_cd_shows_its_tests_questions_rounds_and_scores(stored):
    result = stored("result-1-llm-cd.json")
    html = page(result)
    assert all(said.question in section(html, "model") for said in result.record.decisions)
    assert f"{result.prediction.scores['auc']:.3f} AUC" in section(html, "prediction")
    assert "screening dropped (1) asia" in section(html, "rounds")


def test_nlpscm_shows_entropy_histograms_hidden_causes_and_equations(stored):
    result = stored("study-1/nlpscm/result.json")
    html = page(result)
    assert all(f"{batch.entropy:.2f}" in section(html, "batches") for batch in result.batches)
    assert "How much the language model's answers vary" in section(html, "batches")
    assert "b ↔ c age 3 Its guess for age: mean 50, standard deviation 10" in section(html, "hidden")
    assert "age (hidden) 0.07886" in section(html, "equations")


def test_each_batch_is_drawn_as_it_stood(weeks):
    html = page(weeks)
    first, second = (sorted(x["style"] for x in Parsed(html).edges(view)) for view in "12")
    assert (first, second) == (["added"] * 3, ["added", "changed", "kept", "removed"])
    assert "Batch 1 added rain --- sun. Batch 2 removed rain --- sun." in weeks.explain("rain", "sun")


def test_a_graph_without_edges_still_has_a_page(result_of):
    assert "Found No edges" in words(page(result_of(alone=["a", "b"])))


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
    assert "1 link are the language model's opinion" in words(html, "<header>", "</header>")
    assert "a double line is not a finding in the data" in words(html, '<div id="key">')
    assert "mud → moss 60% 90% the language model alone" in section(html, "edges")
    marked = [sum("modelOnly" in x for x in Parsed(html).edges(view)) for view in ("final", "changes", "data")]
    assert marked == [1, 1, 0]


def test_an_arrow_that_the_model_did_not_give_names_the_answers_that_forced_it(doubted):
    html = page(doubted)
    assert "the language model, through its answer rain → mud" in section(html, "edges")


def test_an_association_is_listed_and_never_drawn_and_a_failed_check_is_shown(doubted):
    html = page(doubted)
    assert len(Parsed(html).edges("final")) == len(doubted.edges)
    assert sum("doubtful" in x for x in Parsed(html).facts["edges"]) == 1, "the slider does not bring it in either"
    assert "rain and sun 12%" in section(html, "associations")
    assert "no direct link linked, direction open an association, no edge" in section(html, "disagreements")
    assert "Some relations are not straight lines. Two are curved. Columns: 'mud', '<b>'." in section(
        html, "assumptions"
    )
    assert "1 failed check" in words(html, "<nav", "</nav>")


def test_answers_that_did_not_count_are_marked_and_undisputed_denials_are_only_counted(doubted):
    html = page(doubted)
    assert "rain → mud 90% yes moss, sun moss → sun 70% did not count" in section(html, "model")
    assert "moss → sun (did not count)" in section(html, "disagreements")
    assert "On 2 other pairs it gave no arrow" in section(html, "model")


def test_each_of_several_experts_has_its_own_reliability_answers_and_flag(garden):
    first = replace(garden.expert, model="table:/home/private/ann.csv")
    second = replace(garden.expert, answers=(PairAnswer("mud", "rain", "a->b", 0.8),), reliability=0.4, set_aside=True)
    both = replace(first, model=f"{first.model} + {second.model}", witnesses=(first, second))
    result = replace(garden, expert=both, options={"model": both.model}, warnings=(f"{first.model} abstained.",))
    html = page(result)
    assert "ann.csv 2 60% 30% to 90% yes m 1 40% 30% to 90% no" in section(html, "model")
    assert "No use was made of a language model (m)" in words(html, "<header>", "</header>")
    assert "ann.csv: rain --> mud (90% sure). m: mud --> rain (80% sure), which did not" in result.explain(
        "mud", "rain"
    )
    assert "--model table:ann.csv --model openai:m" in command(result)
    assert "private" not in html
