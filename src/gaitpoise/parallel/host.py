"""One process that runs the networks of all its helpers.

Processes that share a GPU take turns on it, each with a few crops. The host joins whatever its helpers are waiting for
into one batch, so batches span videos and grow with the load, and helpers need not import PyTorch.
"""

import mmap
import pickle
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Network = Callable[..., list[np.ndarray]]
Layout = list[tuple[tuple[int, ...], str]]

_ALIGNMENT = 64
_POLL_S = 0.1


class Request(NamedTuple):
    key: str
    """The same for all who may share a network."""
    load: bytes | None
    """With a helper's first request: a pickled function from a device's name to the network."""
    joins: bool
    """Whether the network takes batches of any length."""
    layout: Layout


class Line:
    """One end of the link between the host and a helper. Arrays go through a file that both have mapped."""

    def __init__(self, connection: Connection, file: Path, device: str) -> None:
        self.connection, self.device, self._file = connection, device, file
        self._mapped: Any = b""
        self._turn = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Line, (self.connection, self._file, self.device)

    def ask(self, key: str, load: bytes | None, joins: bool, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Have the host run a network. Its exception is raised here."""
        with self._turn:
            self.connection.send(Request(key, load, joins, self.write(inputs)))
            if isinstance(answer := self.connection.recv(), Exception):
                raise answer
            return [view.copy() for view in self.views(answer)]

    def write(self, arrays: Sequence[np.ndarray]) -> Layout:
        layout = [(array.shape, array.dtype.str) for array in arrays]
        for view, array in zip(self.views(layout), arrays, strict=True):
            view[...] = array
        return layout

    def views(self, layout: Layout) -> list[np.ndarray]:
        sizes = [int(np.prod(shape)) * np.dtype(kind).itemsize for shape, kind in layout]
        *starts, end = np.cumsum([0, *(size + -size % _ALIGNMENT for size in sizes)]).tolist()
        if end > len(self._mapped):
            with self._file.open("a+b") as file:  # Written out, as a full disk would kill whoever fills in a hole.
                file.write(bytes(max(end - file.tell(), 0)))
                file.flush()
                self._mapped = mmap.mmap(file.fileno(), 0)
        return [np.ndarray(*each, self._mapped, start) for each, start in zip(layout, starts, strict=True)]


line: Line | None = None
"""In a helper that has a host, the way to it."""


@contextmanager
def hosting(devices: Sequence[str], helpers: int) -> Iterator[list[Line]]:
    """A line for each helper, served by a thread while the block lasts. Helpers take the devices in turn."""
    with tempfile.TemporaryDirectory(prefix="gaitpoise-", ignore_cleanup_errors=True) as folder:
        pairs = [
            [Line(end, Path(folder, str(number)), devices[number % len(devices)]) for end in Pipe()]
            for number in range(helpers)
        ]
        over = threading.Event()
        thread = threading.Thread(target=_serve, args=([ours for ours, _ in pairs], over), name="host")
        thread.start()
        try:
            yield [theirs for _, theirs in pairs]
        finally:
            over.set()
            for _, theirs in pairs:
                theirs.connection.close()
            thread.join()


def _serve(lines: list[Line], over: threading.Event) -> None:
    open_lines: dict[Any, Line] = {each.connection: each for each in lines}
    desks: dict[tuple[str, str], _Desk] = {}
    while open_lines and not over.is_set():
        for connection in wait(list(open_lines), _POLL_S):
            asking = open_lines[connection]
            try:
                request = asking.connection.recv()
            except (EOFError, OSError):
                del open_lines[connection]
                continue
            if (place := (request.key, asking.device)) not in desks:
                desks[place] = _Desk()
            desks[place].add(asking, request)
    for desk in desks.values():
        desk.thread.shutdown(cancel_futures=True)


class _Desk:
    """One network on one device. It has its own thread, so that a slow network holds up no other."""

    def __init__(self) -> None:
        self.thread = ThreadPoolExecutor(1, "network")
        self._waiting: deque[tuple[Line, Request]] = deque()
        self._network: Network | None = None

    def add(self, asking: Line, request: Request) -> None:
        self._waiting.append((asking, request))
        self.thread.submit(self._answer)

    def _answer(self) -> None:
        if not self._waiting:  # It went with an earlier batch.
            return
        asking, request = self._waiting[0]
        asked = [self._waiting.popleft() for _ in range(len(self._waiting) if request.joins else 1)]
        answers: list[Any]
        try:
            self._network = self._network or pickle.loads(request.load or b"")(asking.device)
            answers = _run(self._network, asked)
        except Exception as error:
            answers = [error] * len(asked)
        for (asking, _), answer in zip(asked, answers, strict=True):
            with suppress(OSError):  # The helper has died.
                asking.connection.send(answer)


def _run(network: Network, asked: list[tuple[Line, Request]]) -> list[Layout]:
    inputs = [asking.views(request.layout) for asking, request in asked]
    outputs = network(*map(np.concatenate, zip(*inputs, strict=True)))
    cuts = np.cumsum([len(arrays[0]) for arrays in inputs])[:-1]
    shares = zip(*(np.split(output, cuts) for output in outputs), strict=True)
    return [asking.write(share) for (asking, _), share in zip(asked, shares, strict=True)]
