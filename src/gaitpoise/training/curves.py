"""Loss and validation curves for TensorBoard."""

import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter


class Curves:
    """Writes at once. TensorBoard's usual writer has a thread, in which a full disk would be a traceback."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"events.out.tfevents.{time.time_ns()}"

    def log(self, group: str, values: Mapping[str, float], step: int) -> None:
        points = [Summary.Value(tag=f"{group}/{name}", simple_value=value) for name, value in values.items()]
        event = Event(wall_time=time.time(), step=step, summary=Summary(value=points))
        self._path.parent.mkdir(exist_ok=True)
        with self._path.open("ab") as file:
            RecordWriter(file).write(event.SerializeToString())
