import pytest

from causalweave.expert.failures import Failure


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
    assert Failure.of(429, "", headers).pause(3) == seconds


@pytest.mark.parametrize("hint", ["soon", "-1", "nan"])
def test_pauses_grow_where_the_server_names_none_that_can_be_used(hint):
    pauses = [Failure.of(503, "", {"retry-after": hint}).pause(repeats) for repeats in range(4)]
    assert 0 < pauses[0] < pauses[1] < pauses[2] < pauses[3] < 10
