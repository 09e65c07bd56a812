"""From `--model` to an expert."""

from collections.abc import Sequence

from causalweave.errors import InputError, suggestion
from causalweave.expert.cache import ReplyCache
from causalweave.expert.chat import ChatExpert
from causalweave.expert.endpoint import Endpoint
from causalweave.expert.judging.by_pairs import PairJudge
from causalweave.expert.judging.choices import Judge, Judging, Manner
from causalweave.expert.local import DEFAULT_MODEL, LocalModel
from causalweave.expert.providers import PROVIDERS, locate
from causalweave.expert.questions import Expert
from causalweave.expert.recorded import RecordedExpert
from causalweave.expert.sampling.by_pairs import PairSampler
from causalweave.expert.sampling.questions import Sampler, Sampling
from causalweave.expert.statements import StatementExpert
from causalweave.options import Options
from causalweave.progress import Progress


def open_judge(expert: Expert, options: Options, progress: Progress) -> Judge:
    """The expert, ready for LLM-CD's questions."""
    settings = {name: getattr(options, name) for name in ("verb", "shots", "repeats", "temperature", "top_p", "budget")}
    manner = Manner(options.context or "", **settings)
    return expert.judge(manner, progress) if isinstance(expert, Judging) else PairJudge(expert, manner, progress)


def open_sampler(expert: Expert, context: str, seed: int, progress: Progress) -> Sampler:
    """The expert, ready for NLPSCM's questions."""
    if isinstance(expert, Sampling):
        return expert.sampler(context, seed, progress)
    return PairSampler(expert, context, seed, progress)


def open_expert(options: Options, columns: Sequence[str]) -> Expert | None:
    """The expert that the options name. No model is loaded and nothing is sent until it is asked."""
    spec = options.model
    if spec is None or isinstance(spec, Expert):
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
        return StatementExpert(spec, local, ReplyCache(options.cache), tuned=local.manifest is not None)
    if not name:
        raise InputError(f"--model {kind} needs a name: write {kind}:{'FILE' if kind == 'table' else 'NAME'}.")
    if kind == "table":
        return RecordedExpert(name, columns)
    provider = locate(kind, options.base_url)
    if provider.sdk == "anthropic" and options.probabilities == "logprobs":
        raise InputError("Anthropic's models give no log-probabilities. Use --probabilities stated or auto.")
    endpoint = Endpoint(provider, name, options.concurrency, options.max_cost)
    return ChatExpert(spec, endpoint, provider, ReplyCache(options.cache), options.probabilities)
