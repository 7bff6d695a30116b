"""Jobs as tasks on a Ray cluster whose machines share a file system and have the same gaitpoise."""

import logging
import os
import socket
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import urlsplit

from gaitpoise.errors import GaitpoiseError

Job = TypeVar("Job")
Done = TypeVar("Done")

TASKS_PER_GPU = 8


def on_cluster(
    jobs: Sequence[Job], work: Callable[[Job], Done], address: str, device: str
) -> Generator[tuple[Job, Done], None, None]:
    """Each job with its result, as they finish. Ray gives the jobs of a lost worker or machine to another."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError:
        raise GaitpoiseError("--ray needs Ray. Install it with: pip install 'gaitpoise[ray]'") from None

    running: dict[Any, Job] = {}
    with ExitStack() as stack:
        if not ray.is_initialized():
            _knock(address)
            try:
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
            except (ConnectionError, RuntimeError, ValueError) as error:
                raise GaitpoiseError(f"Could not join the Ray cluster at {address}: {error}") from None
            stack.callback(ray.shutdown)
        stack.callback(lambda: [ray.cancel(task) for task in running])
        has_gpus = device != "cpu" and ray.cluster_resources().get("GPU", 0) > 0
        # Without max_calls=0, a worker with a GPU would exit, and lose its models, after every task.
        remote = ray.remote(num_cpus=1, num_gpus=has_gpus / TASKS_PER_GPU, max_retries=3, max_calls=0)(_call)
        waiting, shared = iter(jobs), ray.put(work)
        while True:
            room = 2 * int(ray.cluster_resources().get("CPU", 0)) + 1 - len(running)
            running |= {remote.remote(shared, job): job for job in islice(waiting, max(room, 0))}
            if not running:
                return
            (task,), _ = ray.wait(list(running))
            job = running.pop(task)
            try:
                done = ray.get(task)
            except ray.exceptions.RayTaskError as error:
                raise error.cause from None
            except ray.exceptions.RayError as error:
                raise GaitpoiseError(f"The cluster could not finish {job}: {error}") from None
            yield job, done


def _call(work: Callable[[Any], Any], job: Any) -> Any:
    return work(job)


def _knock(address: str) -> None:
    """Ray itself would try a wrong address for minutes, and start a cluster of its own for some."""
    parts, port = urlsplit(address if "://" in address else f"//{address}"), None
    with suppress(ValueError):
        port = parts.port
    if not (parts.hostname and port):
        raise GaitpoiseError(f"--ray takes the head node's HOST:PORT, as `ray start --head` prints it, not {address}.")
    try:
        socket.create_connection((parts.hostname, port), timeout=5).close()
    except OSError as error:
        raise GaitpoiseError(f"No Ray cluster answers at {address} ({error}). Start one with `ray start`.") from None
