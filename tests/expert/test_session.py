"""A kind of question that the package has never seen needs nothing but its own class."""

from dataclasses import dataclass

from asking import EDGES, session_at, session_of
from loopback import completion

from causalweave import SimulatedExpert
from causalweave.expert.prompts import labelled, text_plan
from causalweave.expert.question import Question, Subject
from causalweave.expert.session import DryRunSession, summarise_dry_run


@dataclass(frozen=True)
class UnitQuestion(Question[str]):
    column: Subject
    topic = "units"

    def for_chat(self, settings, mode):
        return text_plan(settings, [*labelled({"X": self.column}), "What is its unit?"], lambda text: text or None)


RAIN, MUD = UnitQuestion(Subject("rain")), UnitQuestion(Subject("mud"))


def test_a_new_question_is_asked_within_the_budget_and_through_the_cache(serve):
    server = serve(lambda _: completion("mm"))
    for calls in (1, 0):
        session = session_at(server, budget=1)
        assert (session.ask([RAIN, MUD]), session.over_budget, session.usage.calls) == (["mm", None], {MUD}, calls)


def test_a_dry_run_lists_a_question_about_a_single_column(serve):
    server, log = serve(lambda _: completion("mm")), []
    assert DryRunSession(session_at(server), log).ask([RAIN, RAIN]) == [None, None]
    (listed,) = summarise_dry_run(log)["questions"]
    assert (listed["a"], listed["b"], server.requests) == ("rain", "", [])
    assert listed["text"].endswith("What is its unit?")


def test_an_expert_for_which_a_question_has_no_plan_is_not_asked():
    session = session_of(SimulatedExpert(EDGES, accuracy=1))
    assert (session.ask([RAIN]), session.unasked, session.over_budget) == ([None], {RAIN}, set())
