"""`--cluster`, which sends a benchmark's joblib work to a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from drone_stack.core.errors import DroneStackError

Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="A Dask scheduler, whose workers replace --jobs."),
]
CONNECT_S = 5


@contextmanager
def spread_over(cluster: str | None) -> Iterator[None]:
    if cluster is None:
        yield
        return
    import joblib
    from distributed import Client

    try:
        client = Client(cluster, timeout=CONNECT_S)
    except (OSError, ValueError) as error:
        raise DroneStackError(f"no Dask scheduler answers at '{cluster}'") from error
    with client:
        if not (objections := client.run(_objection, Path.cwd())):
            raise DroneStackError(f"the cluster at {cluster} has no workers")
        for worker, objection in objections.items():
            if objection:
                raise DroneStackError(f"start the worker at {worker} {objection}")
        with joblib.parallel_config(backend="dask"):
            yield


def _objection(folder: Path, dask_worker: Any) -> str:
    """Runs on each worker: how it should have been started, if it was not."""
    from multiprocessing import current_process

    if dask_worker.state.nthreads > 1:
        return "with --nthreads 1: a renderer cannot be shared by threads"
    if current_process().daemon:
        return "with DASK_DISTRIBUTED__WORKER__DAEMON=False: teaching starts a process"
    return "" if Path.cwd() == folder else f"in {folder}, shared with this machine"
