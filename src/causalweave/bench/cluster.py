"""Runs a benchmark's runs one after another, or side by side on a Dask cluster."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from causalweave.errors import CausalweaveError, InputError
from causalweave.progress import Progress, silent

T = TypeVar("T")


def run_all(runs: Sequence[Callable[[Progress], T]], scheduler: str | None, progress: Progress = silent) -> list[T]:
    """Each run's result, in the runs' order. A run draws its own samples, so no rows are sent to the cluster."""
    if scheduler is None:
        return [run(progress) for run in runs]
    with _connect(scheduler) as client:
        futures = [client.submit(run, silent, pure=False) for run in runs]
        _await(futures, progress)
        return [future.result() for future in futures]


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Add the dask extra; in a clone: pip install '.[dask]'") from None
    if not scheduler.strip():
        raise InputError("--scheduler needs an address, as in tcp://HOST:8786.")
    try:
        return Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Give its address, as in tcp://HOST:8786."
        ) from None


def _await(futures: Sequence[Any], progress: Progress) -> None:
    """The first run to fail raises its error here."""
    from distributed import KilledWorker, as_completed

    stage = "Running on the cluster"
    progress(stage, 0, len(futures))
    try:
        for done, future in enumerate(as_completed(futures, loop=futures[0].client.loop), start=1):
            future.result()
            progress(stage, done, len(futures))
    except KilledWorker:
        raise CausalweaveError("Every worker that took one of the runs died. Give the workers more memory.") from None
    except CancelledError:
        raise CausalweaveError("The cluster went away before the runs ended. Start it and run this again.") from None
