import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from typer.testing import CliRunner

from causalweave.bench.cluster import run_all
from causalweave.cli.app import app


def bench(flags):
    return CliRunner().invoke(app, ["bench", "earthquake", "--seeds=2", "--json", *flags.split()])


def figures(outcome):
    assert outcome.exit_code == 0, outcome.output
    return json.loads(outcome.stdout, object_hook=lambda found: {k: v for k, v in found.items() if k != "seconds"})


def two_workers():
    from distributed import LocalCluster

    private = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    return LocalCluster(n_workers=2, threads_per_worker=1, processes=False, protocol="tcp://", **private)


@pytest.fixture(scope="module")
def cluster():
    with two_workers() as started:
        yield started


@pytest.mark.dask
@pytest.mark.usefixtures("short_chains")
@pytest.mark.parametrize(
    ("flags", "runs"),
    [
        ("--rows=200 --model=simulated:0.8 --baseline=pairwise", 3),
        ("--rows=200 --batches=2 --method=nlpscm --model=simulated:0.8 --baseline=fci-vanilla", 2),
    ],
)
def test_a_cluster_does_the_runs_and_gives_the_same_figures(cluster, flags, runs):
    def executed():
        return sum(worker.state.executed_count for worker in cluster.workers.values())

    before = executed()
    assert figures(bench(f"{flags} --scheduler={cluster.scheduler_address}")) == figures(bench(flags))
    assert executed() - before == runs


@pytest.mark.dask
def test_the_runs_of_a_worker_that_is_lost_are_done_by_the_other():
    from distributed import Client, Event, get_worker

    def run(number, _):
        if get_worker().name == 0:
            Event("taken").set()
            Event("lost").wait(60)
        return number, get_worker().name

    with two_workers() as cluster, Client(cluster) as client, ThreadPoolExecutor(1) as pool:
        results = pool.submit(run_all, [partial(run, number) for number in range(4)], cluster.scheduler_address)
        assert Event("taken").wait(60)
        client.sync(cluster.scheduler.remove_worker, cluster.workers[0].address, stimulus_id="lost")
        Event("lost").set()
        assert results.result() == [(number, 1) for number in range(4)]


@pytest.mark.dask
def test_bad_input_that_a_worker_finds_is_reported_as_without_a_cluster(cluster):
    there, here = bench(f"--hide=9 --scheduler={cluster.scheduler_address}"), bench("--hide=9")
    assert there.exit_code == 2
    assert there.stderr.splitlines()[-1] == here.stderr.splitlines()[-1]


@pytest.mark.dask
def test_a_scheduler_that_does_not_answer_is_named():
    import dask

    with socket.socket() as unheard, dask.config.set({"distributed.comm.timeouts.connect": "0.1s"}):
        unheard.bind(("127.0.0.1", 0))
        outcome = bench(f"--scheduler={(address := f'tcp://127.0.0.1:{unheard.getsockname()[1]}')}")
    assert outcome.exit_code == 2
    assert f"No Dask scheduler answers at '{address}'" in outcome.stderr


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    outcome = bench("--scheduler=unused")
    assert outcome.exit_code == 2
    assert "'.[dask]'" in outcome.stderr
