"""Several processes that train one network. The caller is the first, and starts the others only for the loop."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cloudpickle
import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins.environments import LightningEnvironment
from torch import distributed, nn

from gaitpoise.device import cpu_threads
from gaitpoise.errors import GaitpoiseError
from gaitpoise.parallel.processes import cores, gpus, helper

_work: Callable[[Fabric], None]


class _Place(LightningEnvironment):
    """Each process sees one device, and so is a node of its own to Fabric."""

    def __init__(self, rank: int) -> None:
        super().__init__()
        self._rank = rank

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def node_rank(self) -> int:
        return self._rank


@contextmanager
def assemble(work: Callable[[Fabric], None], size: int, device: torch.device) -> Iterator[Fabric]:
    """This process's end of a team. Each of the others calls its own copy of `work`, as it is now, with theirs."""
    if size == 1:
        yield Fabric(accelerator=device.type, devices=1)
        return
    if device.type != "cpu" and size > len(gpus(device.type)):
        raise GaitpoiseError(f"{size} processes need {size} CUDA GPUs, or --device cpu.")
    threads = max(cores() // size, 1)
    with ExitStack() as stack:
        meeting = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "meeting"
        helpers = [stack.enter_context(helper(rank, threads, device.type)) for rank in range(1, size)]
        copied = cloudpickle.dumps(work)
        for loading in [process.submit(_load, copied) for process in helpers]:
            loading.result()  # A fault shows here, and not as a wait for somebody who never comes.
        del copied
        running = [process.submit(_follow, meeting, rank, size, device) for rank, process in enumerate(helpers, 1)]
        stack.enter_context(cpu_threads(threads))
        with _joined(meeting, 0, size, device) as team:
            yield team
        for future in running:
            future.result()


def average_gradients(team: Fabric, network: nn.Module) -> None:
    """DistributedDataParallel would do this, but allows neither several passes in a step nor idle heads."""
    if team.world_size == 1:
        return
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    flat = torch.cat([(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in parameters])
    mean = team.strategy.all_reduce(flat, reduce_op="mean")
    for parameter, part in zip(parameters, mean.split([p.numel() for p in parameters]), strict=True):
        parameter.grad = torch.empty_like(parameter).copy_(part.view(parameter.shape))


def _load(copied: bytes) -> None:
    global _work
    _work = cloudpickle.loads(copied)


def _follow(meeting: Path, rank: int, size: int, device: torch.device) -> None:
    with _joined(meeting, rank, size, device) as team:
        _work(team)


@contextmanager
def _joined(meeting: Path, rank: int, size: int, device: torch.device) -> Iterator[Fabric]:
    if sys.platform == "linux":  # Otherwise it listens on the address that the host's name has.
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
        os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
    backend = distributed.get_default_backend_for_device(device)
    distributed.init_process_group(backend, store=distributed.FileStore(str(meeting), size), rank=rank, world_size=size)
    try:
        team = Fabric(accelerator=device.type, strategy="ddp", devices=1, num_nodes=size, plugins=_Place(rank))
        team.launch()
        yield team
    finally:
        distributed.destroy_process_group()
