"""Time and memory of `extract` and `export` on small and large inputs, as commands and as Python calls.

    python benchmarks/sizes.py --clips KTH_WALKING --crowd MOT16-09.mp4 --room room.mp4 -o OUT

The 4K input is the start of the crowd, enlarged. The long ones are the room, repeated for 3 and for 30 minutes.
"""

import shutil
import sys
from itertools import count, islice
from pathlib import Path
from time import perf_counter

import av
import click
import cv2
from speed import measure

import gaitpoise
from gaitpoise.cli import options
from gaitpoise.video.writer import write_video

FORMATS = ("opengait", "png", "coco")


def enlarged(video, path):
    footage = gaitpoise.Footage(video)
    write_video(path, (cv2.resize(frame.image, (3840, 2160)) for frame in islice(footage, 120)), footage.fps)


def repeated(video, path, seconds):
    with av.open(path, "w") as output:
        stream = None
        for turn in count():
            with av.open(video) as source:
                original = source.streams.video[0]
                stream = stream or output.add_stream_from_template(original)
                for packet in (packet for packet in source.demux(original) if packet.size):
                    packet.pts, packet.dts = (stamp + turn * original.duration for stamp in (packet.pts, packet.dts))
                    if packet.dts * packet.time_base >= seconds:
                        return
                    packet.stream = stream
                    output.mux(packet)


def timed(name, *arguments):
    cost = measure([sys.executable, "-m", "gaitpoise", *map(str, arguments)])
    click.echo(f"{name:28}{cost.wall_s:8.2f} s{cost.peak_memory_mib:8.0f} MiB")


@click.command(help=__doc__)
@click.option("--clips", required=True, type=options.EXISTING, help="A tree of short, small MP4 clips.")
@click.option("--crowd", required=True, type=options.EXISTING, help="A 1080p video.")
@click.option("--room", required=True, type=options.EXISTING, help="An MP4 video of a few minutes at most.")
@click.option("--only", multiple=True, help="The name of an input.  [default: all]")
@click.option("-o", "--output", required=True, type=options.PATH)
def main(clips, crowd, room, only, output: Path):
    output.mkdir(parents=True, exist_ok=True)
    inputs = {"one-clip": min(clips.rglob("*.mp4")), "all-clips": clips, "1080p": crowd}
    inputs |= {name: output / f"{name}.mp4" for name in ("4K", "3-minutes", "30-minutes")}
    if not inputs["30-minutes"].exists():
        enlarged(crowd, inputs["4K"])
        for minutes in (3, 30):
            repeated(room, inputs[f"{minutes}-minutes"], 60 * minutes)
    timed("--help", "--help")
    for name in only or inputs:
        shutil.rmtree(out := output / name, ignore_errors=True)
        timed(f"{name}: extract", "extract", inputs[name], "-o", out / "tracks")
        records = [result.record for result in gaitpoise.load_results(out / "tracks")]
        frames, tracks = sum(record.frames for record in records), [t for record in records for t in record.tracks]
        click.echo(f"  {frames} frames, {len(tracks)} tracks, {sum(track.rows for track in tracks)} silhouettes")
        for kind in FORMATS:
            timed(f"{name}: export {kind}", "export", out / "tracks", "--format", kind, "-o", out / kind)
        if name == "one-clip":  # For a larger input, the call and the command differ by the same start-up.
            for turn in ("first", "second"):
                started = perf_counter()
                gaitpoise.extract(inputs[name], out / turn)
                click.echo(f"{f'{name}: {turn} call':28}{perf_counter() - started:8.2f} s")


if __name__ == "__main__":
    main()
