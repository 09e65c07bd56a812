"""The options of a run, declared once for the Python API, the command line and the stored result."""

import codecs
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from causalweave.errors import InputError, suggestion
from causalweave.formatting import AND, model_specs
from causalweave.method_traits import NLPSCM, STUDY_METHODS, TABLE_METHODS, WEAVE, Method

STEPS = ("screening", "skeleton", "orientation", "cycles", "rounds", "gate")
"""The steps of LLM-CD that `--skip` can switch off, in the paper's order."""
_WORDING, _SAMPLING = ("shots", "verb"), ("repeats", "temperature", "top_p")
QUESTIONS_PER_VARIABLE = 3
"""NLPSCM's budget for a batch, unless one is given."""
_VERB = re.compile(r"[^\W\d_]+( [^\W\d_]+){0,3}")


def _option(default: Any, placeholder: str, text: str, *, stored: bool = True, **limits: Any) -> Any:
    """A field with its help. `limits` may hold `choices`, `least` and `most` for a whole number, or `span`."""
    return field(default=default, metadata={"placeholder": placeholder, "help": text, "stored": stored, **limits})


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `discover`, checked on creation."""

    model: Any = _option(
        None,
        "SPEC",
        "The expert: local, local:NAME_OR_FOLDER, table:FILE, or one of openai, azure, anthropic, gemini, deepseek, "
        "openrouter, ollama, vllm, llama-server and server followed by :NAME. The last three need --base-url. "
        "Without it, or with none, data alone. Repeat it to give weave several experts.",
    )
    variables: Any = _option(
        None, "FILE", "A CSV of name,description and optionally type (categorical, ordinal, continuous or ignore)."
    )
    sheet: str | None = _option(None, "NAME", "The workbook's sheet to read, or the file in a zip archive.")
    header: int | None = _option(
        None, "LINE", "The line or sheet row that holds the columns' names, or 0 if none does.", least=0, most=10_000
    )
    encoding: str | None = _option(None, "NAME", "The text's encoding, such as cp1252. Without it, it is detected.")
    decimal: str | None = _option(None, "MARK", "The decimal mark, a point or a comma, in numbers such as 1,250.")
    missing: Any = _option(
        None,
        "VALUES",
        "Values to read as missing, with commas between, such as -999,refused. age=99 is for one column.",
    )
    context: str | None = _option(None, "TEXT", "One line on what the rows are.")
    knowledge: Any = _option(None, "FILE", "Tiers, forbidden and required edges, in TOML or Tetrad's format.")
    method: str = _option(WEAVE.name, "NAME", "The method: weave, llm-cd, pc or fci.", choices=tuple(TABLE_METHODS))
    target: str | None = _option(
        None, "COLUMN", "An outcome to predict from its parents, scored on rows held out from the whole run."
    )
    holdout: float = _option(0.2, "SHARE", "The share of rows that --target holds out.", span=(0, 0.9))
    class_weights: str = _option(
        "auto",
        "RULE",
        "For --target: balanced, none, or auto to balance when an outcome is rare.",
        choices=("auto", "balanced", "none"),
    )
    hidden: bool = _option(False, "", "Let weave allow for hidden common causes. The graph is then a PAG.")
    trust: str = _option(
        "auto",
        "WHO",
        "Who wins when the model and the data conflict in weave: model, data, or auto to check both and weigh them.",
        choices=("auto", "model", "data"),
    )
    score: str = _option(
        "auto",
        "FORM",
        "The form of relations among continuous columns: linear, curved, or auto to let the table decide.",
        choices=("auto", "linear", "curved"),
    )
    effort: str = _option(
        "normal",
        "LEVEL",
        "How long weave searches and samples: low, normal or high. More gives steadier probabilities.",
        choices=("low", "normal", "high"),
    )
    time: str | None = _option(None, "COLUMN", "The rows are a series, and this column holds their dates or steps.")
    lags: int | None = _option(
        None, "N", "With --time: how many steps back a cause may lie. Without it, the number is chosen.", least=1
    )
    group: str | None = _option(
        None, "COLUMN", "The rows come in units, such as patients or firms, that this column names."
    )
    condition: str | None = _option(None, "COLUMN", "The rows come from several experiments, that this column names.")
    interventions: Any = _option(None, "FILE", "With --condition: JSON from each condition to the columns that it set.")
    budget: int | None = _option(
        None,
        "QUESTIONS",
        "A hard cap on questions, repeats included. Without it, weave sends a chat model up to 6 per variable, asks a "
        "local model about 3 pairs per variable, and reads a file of answers in full.",
        least=0,
    )
    seed: int = _option(0, "N", "The same seed gives the same graph.", least=0)
    test: str = _option(
        "auto",
        "NAME",
        "The test for pc, fci, llm-cd and --hidden: g2, chi2, fisher-z, rank, mixed, or auto (by type).",
        choices=("auto", "g2", "chi2", "fisher-z", "rank", "mixed"),
    )
    alpha: float = _option(0.05, "P", "The tests' significance level.")
    colliders: str = _option(
        "majority",
        "RULE",
        "How pc, fci and llm-cd decide colliders: majority, sepset or max-p.",
        choices=("majority", "sepset", "max-p"),
    )
    depth: int | None = _option(
        None,
        "N",
        "The most variables that a test conditions on. Without it, no limit, but 4 in the possible-d-sep stage.",
        least=0,
    )
    max_tests: int = _option(10_000, "N", "The most tests of one pair for each size of conditioning set.", least=1)
    skip: Any = _option(None, "STEPS", f"llm-cd: steps to switch off, with commas between: {', '.join(STEPS)}.")
    relevance: int = _option(3, "N", "llm-cd: screening keeps scores from this up, out of 5.", least=0, most=5)
    sigma: float = _option(0.01, "P", "llm-cd: the model decides tests whose p is this near alpha.", span=(0, 1))
    rounds: int = _option(3, "N", "llm-cd: the most rounds of discovery.", least=1)
    omega: float = _option(0.49, "U", "llm-cd: the gate rejects answers more uncertain than this.", span=(0, 1))
    repeats: int = _option(3, "N", "llm-cd: an endpoint's replies to each question.", least=1)
    shots: int = _option(0, "N", "llm-cd: worked examples before each question, up to 2.", least=0, most=2)
    verb: str = _option("causes", "WORDS", "llm-cd: the causal verb in the questions, such as 'leads to'.")
    temperature: float = _option(0.1, "T", "llm-cd: an endpoint's temperature, if it takes one.", span=(0, 2))
    top_p: float = _option(0.7, "P", "llm-cd: an endpoint's top-p, if it takes one.", span=(0, 1))
    max_cost: float | None = _option(
        None, "DOLLARS", "A hard cap on what an endpoint may charge for one run or batch. The run stops at it."
    )
    base_url: str | None = _option(None, "URL", "The endpoint's address. Its key is CAUSALWEAVE_API_KEY.", stored=False)
    probabilities: str = _option(
        "auto",
        "WAY",
        "How an endpoint gives its confidence in a choice: logprobs, stated, or auto to try logprobs first.",
        choices=("auto", "logprobs", "stated"),
    )
    concurrency: int | None = _option(
        None, "N", "Requests to an endpoint at one time. By default 8, or 1 for Ollama.", stored=False, least=1
    )
    cache: str | os.PathLike[str] | None = _option(
        None,
        "DIR",
        "The folder for cached replies. Default: CAUSALWEAVE_CACHE, or your cache folder.",
        stored=False,
    )

    def __post_init__(self) -> None:
        _check_limits(self)
        object.__setattr__(self, "model", _model(self.model))
        vars(self).update(vars(ReadOptions.of(vars(self))))
        _check_experts(self.traits, self.models)
        if not isinstance(self.alpha, Real) or not 0 < self.alpha < 1:
            raise InputError(f"alpha must be a number between 0 and 1, such as 0.05, not {self.alpha!r}.")
        if self.hidden not in (True, False):
            raise InputError(f"hidden must be True or False, not {self.hidden!r}.")
        object.__setattr__(self, "alpha", float(self.alpha))
        object.__setattr__(self, "hidden", bool(self.hidden))
        object.__setattr__(self, "max_cost", _cost_cap(self.max_cost))
        object.__setattr__(self, "skip", _steps(self.skip))
        for name in ("target", "time", "group", "condition"):
            if (column := getattr(self, name)) is not None:
                object.__setattr__(self, name, str(column).strip())
        self._check_row_keys()
        if self.score == "curved" and self.traits.has_rounds:
            raise InputError(f"{self.method} has only linear tests. For --score curved, use weave, pc or fci.")
        if self.score == "curved" and self.names_a_test:
            raise InputError(f"--score curved has a test of its own, so it cannot use {self.test}. Leave out --test.")
        if self.hidden and self.traits.hidden_causes == "never":
            raise InputError(f"{self.method} assumes no hidden causes. Use --method fci, or weave with --hidden.")
        if self.traits.needs_target and self.target is None:
            raise InputError(f"{self.method} looks for the causes of one outcome. Name its column with --target.")
        if not isinstance(self.verb, str) or not _VERB.fullmatch(self.verb):
            raise InputError(f"verb must be one to four words, such as 'leads to', not {self.verb!r}.")
        if self.base_url and self.model is None:
            raise InputError("--base-url needs a model. Add --model server:NAME.")

    @property
    def traits(self) -> Method:
        return TABLE_METHODS[self.method]

    @property
    def models(self) -> tuple[Any, ...]:
        """Each expert that `model` names."""
        return _each_model(self.model)

    @property
    def names_a_test(self) -> bool:
        """Whether --test names a test that this run uses. Those tests all assume straight lines or categories."""
        return self.test != "auto" and (self.hidden or not self.traits.gives_probabilities)

    @property
    def row_keys(self) -> dict[str, str]:
        """The columns named by --time, --group and --condition, by their flags."""
        named = {"--time": self.time, "--group": self.group, "--condition": self.condition}
        return {flag: column for flag, column in named.items() if column is not None}

    def _check_row_keys(self) -> None:
        """Refuse the combinations of --time, --group and --condition that are not supported."""
        flags, columns = list(self.row_keys), [*self.row_keys.values(), *filter(None, [self.target])]
        if self.lags is not None and self.time is None:
            raise InputError("--lags needs the column that holds the rows' times. Name it with --time.")
        if self.interventions is not None and self.condition is None:
            raise InputError("--interventions needs the column that names each row's experiment. Add --condition.")
        if twice := [column for column in columns if columns.count(column) > 1]:
            raise InputError(f"The column {twice[0]!r} is named by two flags. Give each flag a column of its own.")
        if self.condition is not None and len(flags) > 1:
            raise InputError(
                f"--condition cannot be combined with {flags[0]}. Leave out --condition, so that its column is an "
                "ordinary variable, or run each experiment on its own."
            )
        if flags and self.traits.has_rounds:
            raise InputError(f"{self.method} needs independent rows, and cannot use {flags[0]}. Use --method weave.")
        if self.time is not None and (self.hidden or self.traits.hidden_causes == "always"):
            raise InputError("--time cannot allow for hidden causes. Use weave without --hidden, or --method pc.")

    def runs(self, step: str) -> bool:
        """Whether one of LLM-CD's steps is switched on."""
        return step not in (self.skip or "").split(",")

    def unused(self) -> list[str]:
        """The flags that were set and that the method does not read."""
        unused = _of_other_methods(self.traits, TABLE_METHODS) + self._not_for_this_expert()
        if not self.traits.asks_expert:
            unused += ["model", "budget", "max_cost"]
        if self.traits.gives_probabilities:
            unused += ["colliders"] if self.hidden else ["test", "alpha", "colliders", "depth", "max_tests"]
        if self.model is None and self.trust == "model":
            unused += ["trust"]
        if self.target is None:
            unused += ["holdout", "class_weights"]
        return _changed(self, unused)

    def _not_for_this_expert(self) -> list[str]:
        """LLM-CD's options that mean nothing to this kind of model."""
        kind = self.model.partition(":")[0] if isinstance(self.model, str) else "simulated"
        if self.model is None:
            return ["relevance", "sigma", "omega", *_WORDING, *_SAMPLING]
        return [*_WORDING, *_SAMPLING] if kind in ("table", "simulated") else [*_SAMPLING] * (kind == "local")

    def to_dict(self) -> dict[str, Any]:
        """The options that shape a result. One that was not given as a path or a plain value is None."""
        return _stored(self)


def _as_for_discover(name: str, text: str = "") -> Any:
    """The option of `discover` with this name, with other help if `text` is given."""
    (option,) = (option for option in fields(Options) if option.name == name)
    return field(default=option.default, metadata={**option.metadata, "help": text or option.metadata["help"]})


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options of any command that reads a table, checked on creation."""

    sheet: str | None = _as_for_discover("sheet")
    header: int | None = _as_for_discover("header")
    encoding: str | None = _as_for_discover("encoding")
    decimal: str | None = _as_for_discover("decimal")
    missing: Any = _as_for_discover("missing")

    def __post_init__(self) -> None:
        _check_limits(self)
        marks = {None: None, ".": ".", ",": ",", "point": ".", "dot": ".", "comma": ","}
        if not isinstance(self.decimal, str | None) or self.decimal not in marks:
            raise InputError(f'decimal must be "." or ",", not {self.decimal!r}.')
        try:
            b" ".decode(encoding := codecs.lookup(self.encoding or "utf-8").name, "replace")
        except (LookupError, TypeError, ValueError):
            raise InputError(f"There is no encoding {self.encoding!r}. Give one like utf-8 or cp1252.") from None
        listed = self.missing if isinstance(self.missing, list | tuple) else [self.missing]
        vars(self).update(
            sheet=None if self.sheet is None else str(self.sheet),
            encoding=self.encoding and encoding,
            decimal=marks[self.decimal],
            missing=",".join(str(value) for value in listed if value is not None) or None,
        )

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "ReadOptions":
        """From the values of any options that include these."""
        return cls(**{option.name: values.get(option.name) for option in fields(cls)})


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """The options of `update`, which a study remembers. They are checked on creation."""

    model: Any = _as_for_discover("model")
    variables: Any = _as_for_discover("variables")
    sheet: str | None = _as_for_discover("sheet")
    header: int | None = _as_for_discover("header")
    encoding: str | None = _as_for_discover("encoding")
    decimal: str | None = _as_for_discover("decimal")
    missing: Any = _as_for_discover("missing")
    context: str | None = _as_for_discover("context")
    knowledge: Any = _as_for_discover("knowledge")
    method: str = _option(WEAVE.name, "NAME", "The method: weave or nlpscm.", choices=tuple(STUDY_METHODS))
    hidden: bool = _as_for_discover("hidden")
    trust: str = _as_for_discover("trust")
    score: str = _as_for_discover("score")
    effort: str = _as_for_discover("effort")
    budget: int | None = _as_for_discover(
        "budget",
        "A hard cap on each batch's questions about edges. Without it, weave asks as it does in discover, "
        f"and nlpscm puts {QUESTIONS_PER_VARIABLE} questions per variable.",
    )
    seed: int = _as_for_discover("seed")
    test: str = _as_for_discover("test", "nlpscm: the test: g2, chi2, fisher-z, rank, mixed, or auto (by type).")
    alpha: float = _as_for_discover("alpha")
    colliders: str = _as_for_discover("colliders", "nlpscm: how FCI decides colliders.")
    depth: int | None = _as_for_discover("depth")
    max_tests: int = _as_for_discover("max_tests")
    selection: str = _option(
        "score", "RULE", "nlpscm: choose pairs by Eq. 9's score, or at random.", choices=("score", "random")
    )
    threshold: int | None = _option(
        None, "COUNT", "nlpscm: promote an answer given more often than this, in place of Eq. 5's threshold.", least=0
    )
    min_count: int = _option(3, "COUNT", "nlpscm: the fewest equal answers that are promoted.", least=1)
    balance: float = _option(0.5, "SHARE", "nlpscm: the weight of entropy in the threshold, Eq. 5's α.", span=(0, 1))
    weights: Any = _option("1,1,1", "W1,W2,W3", "nlpscm: Eq. 9's weights of entropy, nearness and exploration.")
    confounder_budget: int = _option(5, "QUESTIONS", "nlpscm: each batch's questions to name a hidden cause.", least=0)
    confounders: Any = _option(
        None, "FILE", "nlpscm: candidate hidden causes, as a CSV of name and optionally description, mean and sd."
    )
    max_cost: float | None = _as_for_discover("max_cost")
    base_url: str | None = _as_for_discover("base_url")
    probabilities: str = _as_for_discover("probabilities")
    concurrency: int | None = _as_for_discover("concurrency")
    cache: str | os.PathLike[str] | None = _as_for_discover("cache")

    def __post_init__(self) -> None:
        _check_limits(self)
        shared = self.shared()
        for name in ("model", "alpha", "hidden", "max_cost", "sheet", "header", "encoding", "decimal", "missing"):
            object.__setattr__(self, name, getattr(shared, name))
        object.__setattr__(self, "weights", _weights(self.weights))
        _check_experts(self.traits, shared.models)
        if self.score == "curved" and self.traits.tests_last_batch:
            raise InputError(f"{self.method} has only linear tests. For --score curved, start a study with weave.")

    @property
    def traits(self) -> Method:
        return STUDY_METHODS[self.method]

    def shared(self) -> Options:
        """The options that `discover` has too. Their `method` is left at its default, and is not the study's."""
        names = {option.name for option in fields(Options)} - {"method"}
        return Options(**{name: value for name, value in vars(self).items() if name in names})

    def unused(self) -> list[str]:
        """The flags that were set and that the method does not read."""
        unused = ["trust"] if self.model is None and self.trust == "model" else []
        if self.traits.gives_probabilities:
            unused += ["test", "colliders", *([] if self.hidden else ["alpha", "depth", "max_tests"])]
        if self.model is None:
            unused += NLPSCM.own_options
        return _changed(self, unused + _of_other_methods(self.traits, STUDY_METHODS))

    def to_dict(self) -> dict[str, Any]:
        return _stored(self)


@dataclass(frozen=True, kw_only=True)
class TuningOptions:
    """The options of `finetune`, checked on creation."""

    model: str = _option("local", "SPEC", "The model to start from: local or local:NAME_OR_FOLDER.")
    pairs: Any = _option(None, "FILE", "Your own labelled pairs, as a,b,answer. Without it, generated questions.")
    variables: Any = _option(None, "FILE", "With --pairs: a CSV of name,description.")
    context: str | None = _option(None, "TEXT", "With --pairs: one line on the field that they come from.")
    questions: int = _option(2000, "N", "How many questions to generate for training.", least=2)
    epochs: int = _option(3, "N", "Passes over the training questions.", least=1)
    batch_size: int = _option(8, "N", "Questions in one step.", least=1)
    learning_rate: float = _option(5e-4, "RATE", "AdamW's highest learning rate.", span=(1e-9, 1))
    rank: int = _option(16, "N", "The rank of the LoRA adapter.", least=1, most=1024)
    seed: int = _option(0, "N", "The same seed gives the same questions, split and training.", least=0, most=2**63)

    def __post_init__(self) -> None:
        _check_limits(self)
        if self.pairs is None and (self.variables is not None or self.context):
            raise InputError("--variables and --context describe your own pairs. Add --pairs, or leave them out.")
        if self.pairs is not None and self.questions != TuningOptions.questions:
            raise InputError("With --pairs no questions are generated. Leave out --questions.")


def _of_other_methods(method: Method, methods: dict[str, Method]) -> list[str]:
    return [name for other in methods.values() if other != method for name in other.own_options]


def _changed(options: Options | StudyOptions, names: list[str]) -> list[str]:
    """The flags of the named options that are not at their defaults."""
    values = {name: (getattr(options, name), getattr(type(options), name)) for name in names}
    changed = (name for name, (x, default) in values.items() if (x is not None if default is None else x != default))
    return [f"--{name.replace('_', '-')}" for name in changed]


def _stored(options: Options | StudyOptions) -> dict[str, Any]:
    """The options for reading the table are left out unless they were given."""
    unset = {x.name for x in fields(ReadOptions) if getattr(options, x.name) is None}
    stored = (x.name for x in fields(options) if x.metadata["stored"] and x.name not in unset)
    return {name: _plain(getattr(options, name)) for name in stored}


def _model(given: object) -> object:
    """One expert as it is given, and several as one text. They are a tuple only if some are objects."""
    models = _each_model(given)
    if all(isinstance(model, str) for model in models):
        return AND.join(dict.fromkeys(models)) if models else None
    return models if len(models) > 1 else models[0]


def _each_model(given: object) -> tuple[Any, ...]:
    if isinstance(given, list | tuple):
        return tuple(model for part in given for model in _each_model(part))
    if not isinstance(given, str):
        return () if given is None else (given,)
    if len(specs := model_specs(given)) > 1:
        return _each_model(specs)
    files = [name.strip().removeprefix("table:") for name in given.split(",")]
    found = [os.path.isfile(os.path.expanduser(x)) for x in (given.removeprefix("table:"), files[0])]  # noqa: PTH111, PTH113
    if given.startswith("table:") and found == [False, True]:
        return tuple(f"table:{name}" for name in files)
    return () if given.strip().casefold() == "none" else (given,)


def _check_experts(method: Method, models: tuple[Any, ...]) -> None:
    if len(models) > 1 and method.asks_expert and not method.weighs_expert:
        raise InputError(f"{method.name} hears one expert. Give one --model, or use weave, which weighs several.")


def _cost_cap(given: object) -> float | None:
    """Infinity is no cap, which is how a study is told to forget one."""
    if given is None:
        return None
    if not isinstance(given, Real) or isinstance(given, bool) or not float(given) >= 0:
        raise InputError(f"max_cost must be a number of dollars from 0 up, such as 0.5, not {given!r}.")
    return None if given == float("inf") else float(given)


def _weights(given: object) -> str:
    """Three weights, given as text or as numbers, in their standard text form."""
    try:
        numbers = [float(part) for part in (given if isinstance(given, list | tuple) else str(given).split(","))]
    except (TypeError, ValueError):
        numbers = []
    if len(numbers) != 3 or not all(0 <= number < float("inf") for number in numbers):
        raise InputError(f"weights must be three numbers from 0 up, such as 1,0.5,2, not {given!r}.")
    return ",".join(f"{number:g}" for number in numbers)


def _check_limits(options: Options | ReadOptions | StudyOptions | TuningOptions) -> None:
    """Check each option against its declared limits, and turn numbers into plain ints and floats."""
    for option in fields(options):
        name, value, limits = option.name, getattr(options, option.name), option.metadata
        if "choices" in limits and value not in limits["choices"]:
            raise InputError(f"There is no {name} {value!r}. {suggestion(str(value), limits['choices'])}")
        if "least" in limits and value is not option.default:
            if not isinstance(value, Integral) or not limits["least"] <= int(value) <= limits.get("most", value):
                upper = f"to {limits['most']}" if "most" in limits else "up"
                raise InputError(f"{name} must be a whole number from {limits['least']} {upper}, not {value!r}.")
            object.__setattr__(options, name, int(value))
        if "span" in limits:
            low, high = limits["span"]
            if not isinstance(value, Real) or not low <= float(value) <= high:
                raise InputError(f"{name} must be a number from {low} to {high}, not {value!r}.")
            object.__setattr__(options, name, float(value))


def _steps(skip: object) -> str | None:
    """The steps to skip, given as text or as a list, as text in the paper's order."""
    parts = skip if isinstance(skip, list | tuple | set | frozenset) else [] if skip is None else [skip]
    named = [word for part in parts for word in str(part).casefold().replace(",", " ").split()]
    for word in named:
        if word not in STEPS:
            raise InputError(f"There is no step {word!r} to skip. {suggestion(word, STEPS)}")
    return ",".join(step for step in STEPS if step in named) or None


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value if isinstance(value, str | int | float) else None
