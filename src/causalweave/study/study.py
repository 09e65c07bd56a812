"""The entry point for data that comes in batches."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from causalweave.errors import ExpertError, InputError
from causalweave.expert.model_spec import Expert
from causalweave.graph.knowledge import Knowledge
from causalweave.progress import Progress, silent
from causalweave.result.records import Batch
from causalweave.result.result import Result
from causalweave.study.settings import given_settings
from causalweave.study.store import State, Transaction, holds_study, transaction
from causalweave.study.updating import IncomingBatch, advance, check_for_drift, prepare


class UnsavedError(InputError):
    """The graph was found, but the batch could not be stored, as on a full disk."""

    result: Result


class Study:
    """A folder that keeps summaries of each batch, and no rows. It is made by the first `update`.

    The options are those of `causalweave update --help`. One that is left out stays as the study remembers it or,
    at first, at its default. Those named in `unset`, such as `["budget"]`, go back to their defaults.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        model: str | Expert | Sequence[str | Expert] | None = None,
        variables: str | os.PathLike[str] | Mapping[str, Any] | None = None,
        sheet: str | None = None,
        header: int | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
        missing: str | Sequence[str | float] | None = None,
        context: str | None = None,
        knowledge: str | os.PathLike[str] | Mapping[str, Any] | Knowledge | None = None,
        method: str | None = None,
        hidden: bool | None = None,
        trust: str | None = None,
        score: str | None = None,
        effort: str | None = None,
        budget: int | None = None,
        seed: int | None = None,
        test: str | None = None,
        alpha: float | None = None,
        colliders: str | None = None,
        depth: int | None = None,
        max_tests: int | None = None,
        selection: str | None = None,
        threshold: int | None = None,
        min_count: int | None = None,
        balance: float | None = None,
        weights: str | Sequence[float] | None = None,
        confounder_budget: int | None = None,
        confounders: str | os.PathLike[str] | Sequence[str | Mapping[str, Any]] | None = None,
        max_cost: float | None = None,
        base_url: str | None = None,
        probabilities: str | None = None,
        concurrency: int | None = None,
        cache: str | os.PathLike[str] | None = None,
        unset: str | Sequence[str] | None = None,
    ) -> None:
        values = locals()
        if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
            raise InputError(f"A study needs the path of a folder, not {folder!r}.")
        self.folder = folder
        self._given = given_settings(values, unset)

    def __repr__(self) -> str:
        return f"Study({os.fspath(self.folder)!r})"

    def update(self, batch: Any, *, force: bool = False, redo: bool = False, progress: Progress = silent) -> Result:
        """Add a path or frame, and return the graph so far. If anything fails, the study stays as it was.

        A batch that the study already holds changes nothing, and the result warns of that. One that looks like a
        data error, such as a changed unit, is refused unless `force` is true. With `redo` the batch must be the last
        one, which is undone and added again with these settings.
        """
        incoming = IncomingBatch.of(batch, self._given, force)
        if redo:
            self._read()
        first = None if holds_study(self.folder) else prepare(None, incoming)  # a bad first batch makes no folder
        found = None
        try:
            with transaction(self.folder, writing=True, progress=progress) as stored:
                if redo:
                    self._remove_last_if_same(stored, incoming)
                state = stored.state()
                step, fingerprint = first if first and not state else prepare(state, incoming)
                if state and (number := stored.number_of(fingerprint)):
                    return _unchanged(state.result, number)
                try:
                    state = advance(state, check_for_drift(step, incoming), incoming.name, progress)
                except ExpertError as error:
                    raise ExpertError(f"{error} The batch and its flags were not stored: give both again.") from None
                found = state.result
                progress("Saving the study", 0, None)
                stored.append(state, state.result.batches[-1], fingerprint)
        except InputError as error:
            if found is None:
                raise
            unsaved = UnsavedError(str(error))
            unsaved.result = found
            raise unsaved from None
        return state.result

    def result(self) -> Result:
        """The result after the last batch."""
        return self._read().result

    def history(self) -> tuple[Batch, ...]:
        """Each batch, and what it changed."""
        return self.result().batches

    def undo(self, *, progress: Progress = silent) -> Batch:
        """Take back the last batch, and any settings that came with it. Earlier batches cannot be taken back."""
        self._read()
        with transaction(self.folder, writing=True, progress=progress) as stored:
            return self._remove_last(stored)

    def _remove_last(self, stored: Transaction) -> Batch:
        state = self._existing(stored.state())
        if not stored.remove_last(state.number):
            raise InputError(
                f"Batch {state.number} cannot be undone: a study keeps only one earlier state, and that was used."
            )
        return state.result.batches[-1]

    def _remove_last_if_same(self, stored: Transaction, incoming: IncomingBatch) -> None:
        state = self._existing(stored.state())
        last = state.result.batches[-1]
        if stored.number_of(prepare(state, incoming)[1]) != last.number:
            raise InputError(
                f"--redo needs the rows of the last batch, which is batch {last.number} ({last.name}), and "
                f"{incoming.origin} holds others. The study was not changed."
            )
        self._remove_last(stored)

    def _read(self) -> State:
        if not holds_study(self.folder):
            return self._existing(None)
        with transaction(self.folder, writing=False) as stored:
            return self._existing(stored.state())

    def _existing(self, state: State | None) -> State:
        if state is None:
            raise InputError(f"{os.fspath(self.folder)} holds no study with a batch. Add one with causalweave update.")
        return state


def _unchanged(result: Result, number: int) -> Result:
    warning = (
        f"The study already holds these rows, as batch {number} ({result.batches[number - 1].name}), so nothing "
        "was changed, its settings included. To apply new settings to the last batch, give it again with --redo."
    )
    expert = result.expert and replace(result.expert, calls=0, input_tokens=0, output_tokens=0, cost=0.0)
    return replace(result, warnings=(warning, *result.warnings), expert=expert)
