"""Turns the `--model` option into an expert, and an expert into a session."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TypeAlias

from causalweave.errors import InputError, suggestion
from causalweave.expert.cache import ReplyCache
from causalweave.expert.chat.endpoint import Endpoint
from causalweave.expert.chat.providers import PROVIDERS, locate
from causalweave.expert.chat.session import ChatExpert
from causalweave.expert.local.model import DEFAULT_MODEL, LocalModel
from causalweave.expert.local.session import LocalExpert
from causalweave.expert.lookup import LookupSession, PairExpert
from causalweave.expert.question import PromptSettings
from causalweave.expert.recorded import RecordedExpert
from causalweave.expert.session import Session, SessionExpert
from causalweave.formatting import AND
from causalweave.options import Options
from causalweave.progress import Progress, silent

Expert: TypeAlias = SessionExpert | PairExpert


@dataclass(frozen=True)
class Panel:
    """Several experts, each of which is asked and tested on its own. At most one is a language model to be run."""

    members: tuple[Expert, ...]

    @property
    def name(self) -> str:
        return AND.join(member.name for member in self.members)

    @property
    def asked_live(self) -> Expert:
        """The member whose questions a dry run shows."""
        return next((x for x in self.members if isinstance(x, SessionExpert)), self.members[0])


def members_of(expert: Expert | Panel | None) -> tuple[Expert, ...]:
    return expert.members if isinstance(expert, Panel) else () if expert is None else (expert,)


def open_session(expert: Expert, options: Options, budget: int | None = None, progress: Progress = silent) -> Session:
    """A session for one run's questions to this expert."""
    given = {field.name: getattr(options, field.name) for field in fields(PromptSettings)}
    settings = replace(PromptSettings(**given), context=options.context or "")
    if isinstance(expert, SessionExpert):
        return expert.session(settings, budget, progress)
    return LookupSession(expert, settings, budget, progress)


def open_expert(options: Options, columns: Sequence[str]) -> Expert | Panel | None:
    """The expert that the options name. No model is loaded and nothing is sent until it is asked."""
    specs = options.models
    if len(specs) < 2:
        return _open_one(specs[0], options, columns) if specs else None
    hosted = [isinstance(spec, str) and spec.partition(":")[0] in PROVIDERS for spec in specs]
    plain = replace(options, base_url=None) if any(hosted) else options
    members = tuple(_open_one(x, options if y else plain, columns) for x, y in zip(specs, hosted, strict=True))
    if sum(isinstance(member, SessionExpert) for member in members) > 1:
        raise InputError("Only one --model can be an endpoint or a local model. Give the others as table:FILE.")
    return Panel(members)


def _open_one(spec: object, options: Options, columns: Sequence[str]) -> Expert:
    if isinstance(spec, SessionExpert | PairExpert):
        return spec
    if not isinstance(spec, str):
        raise InputError(f"model must be text such as 'local' or 'table:FILE', not {type(spec).__name__}.")
    kind, _, name = spec.partition(":")
    kinds = ["local", "table", *PROVIDERS]
    if kind not in kinds:
        raise InputError(
            f"--model {spec!r} must start with a kind of model, as in openai:NAME. {suggestion(kind, kinds)}"
        )
    if options.base_url and kind not in PROVIDERS:
        raise InputError(f"--base-url does not apply to --model {kind}. Use it with --model server:NAME.")
    if kind == "local":
        local = LocalModel(name or DEFAULT_MODEL)
        return LocalExpert(spec, local, ReplyCache(options.cache), tuned=local.manifest is not None)
    if not name:
        raise InputError(f"--model {kind} needs a name: write {kind}:{'FILE' if kind == 'table' else 'NAME'}.")
    if kind == "table":
        return RecordedExpert(name, columns)
    provider = locate(kind, options.base_url)
    if provider.sdk == "anthropic" and options.probabilities == "logprobs":
        raise InputError("Anthropic's models give no log-probabilities. Use --probabilities stated or auto.")
    endpoint = Endpoint(provider, name, options.concurrency, options.max_cost)
    return ChatExpert(spec, endpoint, ReplyCache(options.cache), options.probabilities)
