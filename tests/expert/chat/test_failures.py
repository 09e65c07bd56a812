import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalweave.expert.chat.client import Failure


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "No."}},
        [{"error": {"message": "No.", "code": 400}}],
        {"error": "No."},
        {"message": "No.", "code": 400},
        {"detail": "No."},
        "No.",
    ],
)
def test_the_reason_is_found_in_every_providers_wrapping(body):
    assert Failure.of(400, body, {}).message == "No."


@pytest.mark.parametrize(
    ("headers", "seconds"), [({"retry-after": "7"}, 7), ({"retry-after": "7", "retry-after-ms": "250"}, 0.25)]
)
def test_the_pause_is_the_one_that_the_server_names(headers, seconds):
    assert Failure.of(429, "", headers).pause(3, 0.5) == seconds


@pytest.mark.parametrize("hint", ["soon", "-1", "nan"])
def test_pauses_grow_where_the_server_names_none_that_can_be_used(hint):
    pauses = [Failure.of(503, "", {"retry-after": hint}).pause(repeats, 0.5) for repeats in range(4)]
    assert 0 < pauses[0] < pauses[1] < pauses[2] < pauses[3] < 10


def test_a_date_to_come_back_on_is_read(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_000_000_000)
    assert Failure.of(429, "", {"retry-after": formatdate(1_000_000_030, usegmt=True)}).pause(0, 0.5) == 30


KEYS = st.sampled_from(["error", "message", "detail", "code", "type", "details", "metadata", "error_code", "usage"])
BODIES = st.recursive(
    st.none() | st.floats() | st.integers(0, 700) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(st.sampled_from([200, 307, 400, 429, 500]), BODIES, st.text(max_size=8) | st.floats().map(str))
def test_any_failure_has_a_reason_and_a_bounded_pause(status, body, hint):
    failure = Failure.of(status, body, {"retry-after": hint})
    assert isinstance(failure.message, str)
    assert failure.pause(0, 0.5) is None or 0 < failure.pause(0, 0.5) <= 120
