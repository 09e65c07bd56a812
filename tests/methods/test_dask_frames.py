import os
import pickle
import signal

import numpy as np
import pandas as pd
import pytest
from chunking import assert_same_graph, table_of, with_gaps

from causalweave import InputError, discover

pytestmark = [pytest.mark.dask, pytest.mark.usefixtures("short_chains")]


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    private = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **private) as cluster, Client(cluster) as made:
        yield made


def partitioned(frame, parts=4):
    import dask.dataframe as dd

    return dd.from_pandas(frame, npartitions=parts)


@pytest.mark.usefixtures("client")
@pytest.mark.parametrize(("kind", "method"), [("categorical", "weave"), ("mixed", "pc"), ("skewed", "fci")])
def test_a_cluster_gives_the_graph_of_the_frame_in_memory(kind, method):
    frame = table_of(kind)
    assert_same_graph(discover(partitioned(frame), method=method), discover(frame, method=method))


@pytest.mark.usefixtures("client")
def test_empty_partitions_and_cells_leave_the_complete_rows():
    frame = with_gaps(table_of("mixed"))
    spread = partitioned(frame)
    found = discover(spread[spread["a"] > 0], method="pc")
    assert_same_graph(found, discover(frame[frame["a"] > 0].dropna(), method="pc"))


def test_rows_are_made_on_the_workers_and_only_summaries_reach_the_client(client, monkeypatch):
    import dask.dataframe as dd

    def part(seed, home=os.getpid()):  # noqa: B008
        assert os.getpid() != home
        noise = np.random.default_rng(seed).normal(size=(200_000, 3))
        return pd.DataFrame(noise.cumsum(axis=1), columns=["a", "b", "c"])

    received, gather = [], client.gather

    def gather_and_weigh(*futures, **how):
        received.append(len(pickle.dumps(values := gather(*futures, **how))))
        return values

    monkeypatch.setattr(client, "gather", gather_and_weigh)
    found = discover(dd.from_map(part, range(4), meta=dict.fromkeys("abc", float)), method="pc", alpha=0.001)
    assert (found.rows, [(edge.a, edge.b) for edge in found.edges]) == (800_000, [("a", "b"), ("b", "c")])
    assert 0 < sum(received) < 50_000  # the rows take 19 MB


@pytest.mark.parametrize("method", ["weave", "pc"])
@pytest.mark.parametrize("kind", ["curve", "ratings", "walks"])
def test_the_checks_that_need_a_sample_of_rows_run_on_the_workers(client, monkeypatch, kind, method):
    noise = np.random.default_rng(0).normal(size=(3, 6000))
    values = {
        "curve": [noise[0], noise[0] ** 2 + noise[1], noise[2]],
        "ratings": [noise[0], np.digitize(noise[0] + noise[1], [-1.5, -0.5, 0.5, 1.5]), noise[2]],
        "walks": noise.cumsum(axis=1),
    }[kind]
    frame, received, gather = pd.DataFrame(dict(zip("abc", values, strict=True))), [], client.gather

    def gather_and_keep(*futures, **how):
        received.append(pickle.dumps(values := gather(*futures, **how)))
        return values

    monkeypatch.setattr(client, "gather", gather_and_keep)
    found = discover(partitioned(frame), method=method)
    assert [{edge.a, edge.b} for edge in found.edges] == [{"a", "b"}] * (kind != "walks")
    assert found.variables == discover(frame, method=method).variables
    assert received
    assert not any(frame["c"][:3].to_numpy().tobytes() in reply for reply in received)


@pytest.mark.usefixtures("client")
def test_bad_input_is_refused_from_a_worker_as_it_is_at_home():
    frame = table_of("continuous", 400)
    with pytest.raises(InputError, match="--target needs the rows in memory"):
        discover(partitioned(frame), target="a")
    with pytest.raises(InputError, match="Partition 0 of the Dask frame has other columns"):
        discover(partitioned(frame, 1).map_partitions(lambda x: x[["a"]], meta=frame, enforce_metadata=False))
    frame.loc[350, "b"] = float("inf")
    with pytest.raises(InputError, match="column 'b', row 351: 'inf'"):
        discover(partitioned(frame))


def test_without_a_cluster_the_partitions_are_read_one_by_one():
    import dask

    frame, stages = table_of("mixed"), []
    with dask.config.set(scheduler="synchronous"):
        found = discover(partitioned(frame), method="pc", progress=lambda *step: stages.append(step))
    assert ("Reading the table", 3, 4) in stages
    assert_same_graph(found, discover(frame, method="pc"))


def test_the_loss_of_a_worker_that_holds_chunks_changes_nothing(client):
    frame, killed = table_of("categorical"), []

    def kill_one(stage, *_):
        if stage == "Testing pairs, given 0" and not killed:
            busiest, held = max(client.has_what().items(), key=lambda item: len(item[1]))
            assert held
            killed.append(client.run(os.getpid)[busiest])
            os.kill(killed[0], signal.SIGTERM)

    assert_same_graph(discover(partitioned(frame, 8), method="pc", progress=kill_one), discover(frame, method="pc"))
    assert killed[0] not in client.run(os.getpid).values()
