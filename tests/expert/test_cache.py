import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from asking import EDGES, QUESTIONS, ask, session_of
from loopback import knowing

from causalweave import InputError
from causalweave.expert.cache import FORMAT, ReplyCache
from causalweave.expert.chat.endpoint import Endpoint
from causalweave.expert.chat.providers import locate
from causalweave.expert.local.model import LocalModel
from causalweave.expert.local.session import LocalExpert
from causalweave.expert.question import PromptSettings
from causalweave.progress import silent

SAMPLE = Path(__file__).parents[1] / "samples" / "cache-1"


def test_a_cache_of_format_1_still_serves_its_replies(tmp_path, monkeypatch):
    for backend in (Endpoint, LocalModel):
        monkeypatch.setattr(backend, "send", lambda *_: pytest.fail("The cache was missed."))
    folder = shutil.copytree(SAMPLE, tmp_path / "cache")
    address = "http://sample.invalid/v1"
    backends = {
        "endpoint": Endpoint(locate("server", address), "m", 1),
        "local": LocalModel("HuggingFaceTB/SmolLM2-135M-Instruct"),
    }
    entries = json.loads((SAMPLE / "contents.json").read_text())
    assert {entry["backend"] for entry in entries} == set(backends)
    for entry in entries:
        session = LocalExpert("any", backends[entry["backend"]], ReplyCache(folder)).session(
            PromptSettings(), None, silent
        )
        assert session.fetch([(entry["request"], entry["sample"])]) == [entry["reply"]]
    remembering, told = (
        session_of(model="server:m", base_url=address, cache=folder, probabilities=way) for way in ("auto", "stated")
    )
    assert remembering.preview(QUESTIONS[0]) == told.preview(QUESTIONS[0])


def test_looking_creates_nothing(tmp_path):
    assert ReplyCache(tmp_path / "new").get("key") is None
    assert not list(tmp_path.iterdir())


def test_the_option_outranks_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("CAUSALWEAVE_CACHE", str(tmp_path / "variable"))
    assert ReplyCache().path.parent == tmp_path / "variable"
    assert ReplyCache(tmp_path / "option").path.parent == tmp_path / "option"


def test_writers_that_share_a_new_file_lose_nothing(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: ReplyCache(tmp_path).put(number, [number]), range(20)))
    assert [ReplyCache(tmp_path).get(number) for number in range(20)] == [[number] for number in range(20)]


def test_another_model_or_address_does_not_share_replies(serve):
    first, second = serve(knowing(EDGES)), serve(knowing(EDGES))
    runs = [(first, "server:m"), (first, "server:n"), (second, "server:m"), (first, "server:m")]
    assert [ask(server, QUESTIONS[:1], model=model).calls for server, model in runs] == [2, 2, 2, 0]


def test_the_file_holds_no_address_and_no_question(serve, tmp_path):
    ask(serve(knowing(EDGES)), cache=tmp_path)
    stored = (tmp_path / "replies.sqlite").read_bytes()
    assert b"choices" in stored
    assert b"127.0.0.1" not in stored
    assert b"the column" not in stored


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    cache = ReplyCache(tmp_path)
    with closing(sqlite3.connect(cache.path)) as database:
        database.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = cache.path.read_bytes()
    with pytest.raises(InputError, match="newer causalweave"):
        cache.check_writable()
    assert cache.path.read_bytes() == before


@pytest.mark.parametrize("obstacle", ["cache", "cache/replies.sqlite"])
def test_nothing_is_paid_for_that_could_not_be_kept(serve, tmp_path, obstacle):
    (tmp_path / obstacle).parent.mkdir(exist_ok=True)
    (tmp_path / obstacle).write_text("Neither a folder nor a database. " * 10)
    server = serve(knowing(EDGES))
    with pytest.raises(InputError, match="--cache"):
        ask(server, cache=tmp_path / "cache", probabilities="stated")
    assert not server.requests
