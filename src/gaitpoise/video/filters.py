"""From decoded pictures to progressive, upright RGB arrays."""

from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache

import av
import numpy as np
from av.filter import Graph


class Converter:
    """Gives all pictures of a video one size, and the orientation of the `first`.

    FFmpeg's filters reuse their buffers. PyAV's `reformat` maps fresh memory, which at 1080p costs as much as decoding.
    """

    def __init__(self, first: av.VideoFrame, width: int, height: int) -> None:
        self._matrix = _display_matrix(first)
        self._graph = lru_cache(1)(lambda *source: _rgb_graph(width, height, *source))

    def __call__(self, picture: av.VideoFrame) -> np.ndarray:
        graph = self._graph(picture.width, picture.height, picture.format.name, picture.colorspace, picture.color_range)
        graph.vpush(picture)
        return _upright(graph.vpull().to_ndarray(), self._matrix)


def _rgb_graph(width: int, height: int, across: int, down: int, format: str, space: int, span: int) -> Graph:
    graph = Graph()
    graph.threads = 1
    source = f"video_size={across}x{down}:pix_fmt={format}:time_base=1:colorspace={int(space)}:range={int(span)}"
    graph.link_nodes(
        graph.add("buffer", source),
        graph.add("setparams", "color_primaries=unknown:color_trc=unknown"),  # The scaler refuses some.
        graph.add("scale", f"{width}:{height}:flags=bilinear"),
        graph.add("format", "rgb24"),
        graph.add("buffersink"),
    ).configure()
    return graph


def deinterlaced(timed: Iterator[tuple[float, av.VideoFrame]]) -> Iterator[tuple[float, av.VideoFrame]]:
    """One progressive picture for each picture. The filter starts at the first interlaced one."""
    graph = None
    times: deque[float] = deque()
    for index, (time_s, picture) in enumerate(timed):
        if graph is None and picture.interlaced_frame:
            graph, shape = Graph(), (picture.width, picture.height, picture.format.name)
            source = graph.add_buffer(width=shape[0], height=shape[1], format=picture.format, time_base=Fraction(1))
            bwdif = graph.add("bwdif", "mode=send_frame:deint=interlaced")
            graph.link_nodes(source, bwdif, graph.add("buffersink")).configure()
        if graph is None:
            yield time_s, picture
            continue
        times.append(time_s)
        picture.pts = index
        graph.vpush(picture.reformat(*shape))
        if len(times) > 1:  # The filter looks one picture ahead.
            yield times.popleft(), graph.vpull()
    if graph is not None:
        graph.vpush(None)
        yield times.popleft(), graph.vpull()


def _display_matrix(picture: av.VideoFrame) -> np.ndarray:
    """The 2x2 matrix by which a player multiplies the row vector (x, y). It holds mirroring as well as rotation."""
    stored = picture.side_data.get("DISPLAYMATRIX")
    return np.eye(2) if stored is None else np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2].astype(float)


def _upright(image: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        image, matrix = image.swapaxes(0, 1), matrix[::-1]
    return np.ascontiguousarray(image[:: -1 if matrix[1, 1] < 0 else 1, :: -1 if matrix[0, 0] < 0 else 1])
