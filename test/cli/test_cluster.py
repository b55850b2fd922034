import json
import os
import socket

import joblib
import psutil
import pytest

from drone_stack.cli.cluster import spread_over
from drone_stack.cli.main import main
from drone_stack.core.errors import DroneStackError

distributed = pytest.importorskip("distributed", reason="needs the dask extra")

BENCH = ["bench", "landing", "--only", "straight", "--landings", "2", "--json"]
ON_LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp://", "worker_dashboard_address": "127.0.0.1:0"}


def local_cluster(**options):
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(
        dashboard_address=None, scheduler_kwargs=scheduler, **ON_LOOPBACK, **options
    )


@pytest.fixture(scope="module")
def cluster():
    import dask

    with (
        dask.config.set({"distributed.worker.daemon": False}),
        local_cluster(n_workers=2, threads_per_worker=1) as cluster,
    ):
        processes = [psutil.Process(worker.pid) for worker in cluster.workers.values()]
        ports = [port for process in processes for port in process.net_connections()]
        assert {port.laddr.ip for port in ports} == {"127.0.0.1"}
        yield cluster


def test_a_benchmark_gives_the_same_table_on_a_cluster(cluster, capsys):
    def table(*options):
        with pytest.raises(SystemExit, match="0"):
            main([*BENCH, *options])
        return json.loads(capsys.readouterr().out)

    alone = table()
    assert alone["touchdowns"] == 2
    finished = cluster.scheduler.n_tasks
    assert table("--cluster", cluster.scheduler_address) == alone
    assert cluster.scheduler.n_tasks > finished


def test_the_work_leaves_this_process_whatever_jobs_says(cluster):
    with spread_over(cluster.scheduler_address):
        assert joblib.Parallel(1)([joblib.delayed(os.getpid)()]) != [os.getpid()]


def test_workers_in_another_folder_are_refused(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with (
        pytest.raises(DroneStackError, match="shared with"),
        spread_over(cluster.scheduler_address),
    ):
        pass


def test_workers_with_threads_are_refused():
    with (
        local_cluster(n_workers=1, threads_per_worker=2, processes=False) as threaded,
        pytest.raises(DroneStackError, match="--nthreads 1"),
        spread_over(threaded.scheduler_address),
    ):
        pass


def test_a_silent_address_is_named(monkeypatch):
    monkeypatch.setattr("drone_stack.cli.cluster.CONNECT_S", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(DroneStackError, match=address), spread_over(address):
            pass
