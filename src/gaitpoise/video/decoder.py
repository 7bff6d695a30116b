"""A video file as upright frames with square pixels and true times."""

from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer

from gaitpoise.errors import UnreadableInput
from gaitpoise.files import check_size
from gaitpoise.records import Frame
from gaitpoise.video.filters import Converter, deinterlaced

_NOT_VIDEO = {"concat": "a playlist", "dash": "a playlist", "hls": "a playlist", "tty": "text"}
_PLAYLIST_SUFFIXES = {".ffconcat", ".m3u", ".m3u8", ".mpd", ".sdp"}
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


class VideoFile:
    """`fallback_fps` serves only where the file states no rate."""

    def __init__(self, path: Path, fallback_fps: float) -> None:
        self.path = path
        self.faults: list[str] = []
        with self._open() as container:
            stream = self._stream(container)
            check_size(path, stream.codec_context.width, stream.codec_context.height)
            self.fps = float(stream.average_rate or stream.guessed_rate or fallback_fps)
            seconds = (container.duration or 0) / av.time_base
            self.expected_frames = stream.frames or round(seconds * self.fps) or None

    def frames(self, start_s: float) -> Generator[Frame, None, None]:
        self.faults = []
        with self._open() as container:
            stream = self._stream(container)
            stream.codec_context.thread_type = "AUTO"
            aspect = stream.sample_aspect_ratio or 1
            slots: deque[float] = deque()
            origin_s = float((stream.start_time or 0) * (stream.time_base or 0)) if start_s else None
            if origin_s is not None and stream.start_time is not None:
                with suppress(av.FFmpegError):  # What cannot seek is decoded from its start.
                    container.seek(int((origin_s + start_s) * av.time_base))
            timed = self._timed(self._decode(container, stream, slots), slots, origin_s)
            timed = (item for item in timed if item[0] >= start_s)
            for number, (time_s, picture) in enumerate(deinterlaced(timed), 1):
                if number == 1:
                    width, height = max(round(picture.width * aspect), 1), picture.height
                    check_size(self.path, width, height)
                    convert = Converter(picture, width, height)
                yield Frame(number, time_s, convert(picture))

    def _open(self) -> InputContainer:
        if self.path.suffix.lower() in _PLAYLIST_SUFFIXES:
            raise UnreadableInput(f"{self.path} is a playlist, not a video.")
        if self.path.stat().st_size == 0:
            raise UnreadableInput(f"{self.path} is empty (0 bytes).")
        try:  # The prefix keeps a colon in a name from being read as a protocol, and the list keeps URLs closed.
            container = av.open(f"file:{self.path}", container_options={"protocol_whitelist": "file"})
        except av.FFmpegError as error:
            raise UnreadableInput(
                f"{self.path} is not a video, or is too damaged or cut off to open ({error.strerror})."
            ) from None
        if kind := _NOT_VIDEO.get(container.format.name):
            container.close()
            raise UnreadableInput(f"{self.path} is {kind}, not a video.")
        return container

    def _stream(self, container: InputContainer) -> av.VideoStream:
        streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if not streams:
            kind = "is audio only: it has" if container.streams.audio else "is cut off, or has"
            raise UnreadableInput(f"{self.path} {kind} no video stream.")
        if streams[0].codec_context is None:
            raise UnreadableInput(f"{self.path} uses a video codec that FFmpeg cannot decode.")
        return streams[0]

    def _decode(
        self, container: InputContainer, stream: av.VideoStream, slots: deque[float]
    ) -> Iterator[av.VideoFrame]:
        """Every picture that can be decoded. Damage is noted in `faults` and passed over.

        AVI cannot say when reordered H.264 pictures are shown. They take the packets' times in turn, through `slots`.
        """
        in_turn = container.format.name == "avi" and stream.codec_context.name in ("h264", "hevc")
        damaged, reached_s = False, 0.0
        try:
            for packet in container.demux():
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None and packet.time_base:
                    reached_s = max(reached_s, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream_index == stream.index and packet.size:
                    damaged |= packet.is_corrupt
                    if in_turn and packet.dts is not None:
                        slots.append(float(packet.dts * packet.time_base))
                    try:
                        for picture in stream.decode(packet):
                            damaged |= picture.is_corrupt
                            yield picture
                    except av.FFmpegError:
                        damaged = True
        except av.FFmpegError:
            damaged = True
        try:
            for picture in stream.decode(None):
                damaged |= picture.is_corrupt
                yield picture
        except av.FFmpegError:
            damaged = True
        promised_s = _promised_end_s(container, stream)
        if promised_s - reached_s > max(2.5 / self.fps, 0.1):
            self.faults.append(f"the file is cut off at {reached_s:.1f} s of {promised_s:.1f} s")
        elif damaged or _lacks_bytes(self.path, container.format.name):
            self.faults.append("part of the file is damaged or cut off")

    def _timed(
        self, pictures: Iterator[av.VideoFrame], slots: deque[float], origin_s: float | None
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        """Seconds since `origin_s`, or the first picture. A missing or backward timestamp counts as one interval."""
        last_s = -1 / self.fps
        for picture in pictures:
            stamp_s = slots.popleft() if slots else picture.time
            if stamp_s is None:
                last_s += 1 / self.fps
            else:
                if origin_s is None or stamp_s - origin_s <= last_s:
                    origin_s = stamp_s - (last_s + 1 / self.fps)
                last_s = stamp_s - origin_s
            yield last_s, picture


def _promised_end_s(container: InputContainer, stream: av.VideoStream) -> float:
    """Where the header says that the file ends; 0 for formats whose length FFmpeg only estimates."""
    name, tick = container.format.name, stream.time_base or 0
    if name == "avi":
        return float(stream.frames * tick)
    if name.startswith("mov"):
        return float(((stream.start_time or 0) + (stream.duration or 0)) * tick)
    return (container.duration or 0) / av.time_base if name.startswith("matroska") else 0


def _lacks_bytes(path: Path, format: str) -> bool:
    """Whether the file's size shows a cut, in the formats whose length FFmpeg works out from whatever is there."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if format == "mpegts":
            return all(size % packet for packet in (188, 192, 204))
        if format == "asf":
            _, found, properties = file.read(2**16).partition(_ASF_FILE_PROPERTIES)
            return bool(found) and size < int.from_bytes(properties[24:32], "little")
    return False
