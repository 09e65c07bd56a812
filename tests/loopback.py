"""A stand-in for an OpenAI-compatible endpoint and for Anthropic's, on a port of this machine's own choosing."""

import json
import math
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_TOPICS = {
    "edge": "H. There is no direct link",
    "triplet": "Which of these three",
    "confounder": "Something that is not a column",
    "prior": "U causes each",
}


@dataclass(frozen=True)
class Request:
    number: int
    """From 1, in order of arrival."""
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        return "\n".join(message["content"] for message in self.body["messages"])

    @property
    def pair(self):
        """The names of X and Y."""
        quoted = re.findall(rf"^[XY] is the column ({_QUOTED})", self.question, re.MULTILINE)
        return tuple(map(json.loads, quoted))

    @property
    def columns(self):
        """The names of the columns that the question is about, by their labels."""
        labelled = re.findall(rf"^([XYZ]|V+\d+) is the column ({_QUOTED})", self.question, re.MULTILINE)
        return {label: json.loads(name) for label, name in labelled}

    @property
    def topic(self):
        """Which of NLPSCM's questions this is: "edge", "triplet", "confounder" or "prior". Otherwise None."""
        return next((topic for topic, line in _TOPICS.items() if f"\n{line}" in self.question), None)

    @property
    def listing(self):
        """What list of columns it asks for: "causes", "effects", or "columns" for those with no cause. Or None."""
        return next(iter(re.findall(r'in this form: {"(\w+)": {"LABEL"', self.question)), None)

    @property
    def question(self):
        """The last message, which follows any worked examples."""
        return self.body["messages"][-1]["content"]

    @property
    def options(self):
        """The question's options, by their labels."""
        return dict(re.findall(r"^([A-L0-5])\. (.*)", self.question, re.MULTILINE))

    @property
    def wants_logprobs(self):
        return bool(self.body.get("logprobs"))


@dataclass(frozen=True)
class Response:
    body: object
    """Text is sent as it is, and anything else as JSON."""
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(text, top=None, finish="stop"):
    """A chat completion. `top` gives the probabilities of the candidates for its one token."""
    logprobs = None
    if top:
        listed = [{"token": token, "logprob": math.log(probability)} for token, probability in top.items()]
        logprobs = {"content": [{"token": text, "logprob": math.log(top[text]), "top_logprobs": listed}]}
    message = {"role": "assistant", "content": text}
    choice = {"index": 0, "message": message, "logprobs": logprobs, "finish_reason": finish}
    return {"id": "loopback", "object": "chat.completion", "model": "m", "choices": [choice]}


def billed(reply, read=100, written=10, **more):
    """`reply`, with each completion saying that it took these tokens."""
    usage = {"prompt_tokens": read, "completion_tokens": written, **more}
    return lambda request: body | {"usage": usage} if isinstance(body := reply(request), dict) else body


def failure(status, message, headers=None, **details):
    return Response({"error": {"message": message, **details}}, status, headers or {})


def knowing(edges, logprobs="given"):
    """Replies as a model that knows these edges. Log-probabilities are "given", "ignored" or "refused"."""

    def reply(request):
        if request.listing:
            return listing(lambda a, b: 0.9 * ((a, b) in edges))(request)
        x, y = request.pair
        letter = "A" if (x, y) in edges else "B" if (y, x) in edges else "C"
        return _believing({other: 0.9 if other == letter else 0.025 for other in "ABCDE"}, letter, request, logprobs)

    return reply


def listing(belief):
    """Replies to a request for a list of columns. `belief(cause, effect)` is its probability for an arrow."""

    def reply(request):
        others = dict(request.columns)
        x = others.pop("X", None)
        chance = {
            "causes": lambda name: belief(name, x),
            "effects": lambda name: belief(x, name),
            "columns": lambda name: 1 - max(belief(other, name) for other in others.values()),
        }[request.listing]
        named = {label: chance(name) for label, name in others.items()}
        return completion(json.dumps({request.listing: {label: p for label, p in named.items() if p >= 0.1}}))

    return reply


def sampled(edges, confounders=None, priors=None, *, confidence=1.0, logprobs="given"):
    """Replies to NLPSCM's questions as a model that knows these (cause, effect) edges, and to weave's as `knowing`.

    `confounders` maps a pair, in either order, to its hidden cause's name; the pair is `<->` unless it is an edge.
    `priors` maps such a name to (mean, sd, {child: correlation}). The right type of edge gets `confidence`.
    """
    edges = set(map(tuple, edges))
    hidden = {frozenset(pair): name for pair, name in (confounders or {}).items()}

    def edge(request):
        x, y = request.pair
        letter = "A" if (x, y) in edges else "B" if (y, x) in edges else "C" if frozenset((x, y)) in hidden else "H"
        opinion = {other: confidence if other == letter else (1 - confidence) / 7 for other in "ABCDEFGH"}
        return _believing({other: p for other, p in opinion.items() if p}, letter, request, logprobs)

    def triplet(request):
        names = request.columns
        return completion(
            json.dumps({"arrows": [[p, q] for p in names for q in names if (names[p], names[q]) in edges]})
        )

    def confounder(request):
        name = hidden.get(frozenset(request.pair))
        offered = list(map(json.loads, re.findall(rf"^Candidate: ({_QUOTED})", request.question, re.MULTILINE)))
        return completion(name if name and (name in offered or not offered) else "none")

    def prior(request):
        name = json.loads(re.search(rf"^U is not a column.*? ({_QUOTED})", request.question, re.MULTILINE)[1])
        if name not in (priors or {}):
            return completion("unknown")
        mean, sd, known = priors[name]
        correlations = {label: known.get(child) for label, child in request.columns.items()}
        return completion(json.dumps({"mean": mean, "sd": sd, "correlations": correlations}))

    replies = {"edge": edge, "triplet": triplet, "confounder": confounder, "prior": prior}
    return lambda request: replies.get(request.topic, knowing(edges, logprobs))(request)


def _believing(opinion, letter, request, logprobs):
    if not request.wants_logprobs:
        return completion(json.dumps(opinion))
    if logprobs == "refused":
        return failure(400, "Unsupported parameter: 'logprobs'.", param="logprobs", code="unsupported_parameter")
    return completion(letter, opinion if logprobs == "given" else None)


def choosing(wanted, confidence=0.9):
    """Replies with the option whose text starts with `wanted(request)`, under any label. It can write no list."""

    def reply(request):
        if request.listing:
            return completion("A")
        options = request.options
        (label,) = (label for label, text in options.items() if f"{label}. {text}".find(wanted(request)) in (0, 3))
        opinion = {other: confidence if other == label else (1 - confidence) / (len(options) - 1) for other in options}
        body = completion(label, opinion) if request.wants_logprobs else completion(json.dumps(opinion))
        return body | {"usage": {"prompt_tokens": 100, "completion_tokens": 10}}

    return reply


def _as_message(body):
    """A completion or an error as Anthropic's Messages API would put it."""
    if not isinstance(body, dict) or "choices" not in body:
        return {"type": "error", **body} if isinstance(body, dict) and "error" in body else body
    choice, usage = body["choices"][0], body.get("usage", {})
    text = choice["message"]["content"]
    return {key: value for key, value in body.items() if key not in ("choices", "object")} | {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "thinking", "thinking": "Answer: E"}, *([{"type": "text", "text": text}] if text else [])],
        "stop_reason": {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}[
            choice["finish_reason"]
        ],
        "usage": {"input_tokens": usage.get("prompt_tokens"), "output_tokens": usage.get("completion_tokens")},
    }


class Server(ThreadingHTTPServer):
    """Keeps its `requests`, and answers each with `reply(request)`: a Response, a body, or None to hang up."""

    request_queue_size = 64

    def __init__(self, reply):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.requests, self.lock = reply, [], threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        with self.server.lock:
            request = Request(len(self.server.requests) + 1, self.path, headers, body)
            self.server.requests.append(request)
        response = self.server.reply(request)
        if response is None:
            return
        if not isinstance(response, Response):
            response = Response(response)
        with suppress(ConnectionError):  # the client may have stopped listening
            self._send(response, _as_message(response.body) if self.path.endswith("/messages") else response.body)

    def _send(self, response, body):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(response.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def serving(reply):
    with Server(reply) as server:
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01})
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
