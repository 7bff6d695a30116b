"""Frames/s, time per stage and peak memory of `gaitpoise extract`, timed as a whole process.

python benchmarks/speed.py walk.mp4
python benchmarks/speed.py walk.mp4 --repeats 3 --peer "python peer.py {}" -- --device cpu
python benchmarks/speed.py walk.mp4 --copies 64 -- --device cuda
"""

import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from time import perf_counter

import click
import psutil

from gaitpoise import load_results

POLL_S, SEARCH_S = 0.05, 0.5
"""How often memory is read, and how often children are looked for, which costs enough to slow what is timed."""


@dataclass(frozen=True, order=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_memory_mib: float
    """Resident memory of the process and its children. GPU memory is not counted."""


def measure(command: list[str]) -> Cost:
    started, searched, peak, cpu_s = perf_counter(), -SEARCH_S, 0, {}
    with tempfile.TemporaryFile() as log, psutil.Popen(command, stdout=log, stderr=log) as process:
        while process.poll() is None:
            with suppress(psutil.Error):  # A process may end while it is looked at.
                if perf_counter() - searched > SEARCH_S:
                    searched, family = perf_counter(), [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
                cpu_s |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(POLL_S)
        if process.returncode:
            log.seek(0)
            raise click.ClickException(f"{shlex.join(command)} failed:\n{log.read().decode(errors='replace')[-2000:]}")
    return Cost(perf_counter() - started, sum(cpu_s.values()), peak / 2**20)


def run_ours(video: str, options: tuple[str, ...], copies: int) -> tuple[Cost, int, int, dict[str, float]]:
    """The cost, frames, silhouettes and seconds per stage of one run into an empty folder."""
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryDirectory() as more:
        inputs = [video, *(shutil.copy(video, Path(more, f"{n}{Path(video).suffix}")) for n in range(1, copies))]
        cost = measure([sys.executable, "-m", "gaitpoise", "extract", *map(str, inputs), "-o", out, *options])
        records = [result.record for result in load_results(out)]
    names = dict.fromkeys(name for record in records for name in record.seconds)
    stages = {name: sum(record.seconds.get(name, 0) for record in records) for name in names}
    if (start_up_s := cost.wall_s - stages.pop("total")) > 0:  # With several workers, stages add up to more.
        stages["start-up"] = start_up_s
    rows = sum(track.rows for record in records for track in record.tracks)
    return cost, sum(record.frames for record in records), rows, stages


@click.command()
@click.argument("video", type=click.Path(exists=True))
@click.argument("options", metavar="[-- EXTRACT OPTIONS]", nargs=-1)
@click.option("--peer", metavar="COMMAND", help="Another command to time in turn with ours; {} stands for VIDEO.")
@click.option("--copies", type=click.IntRange(1), default=1, help="Extract this many copies of VIDEO in one command.")
@click.option("--repeats", type=click.IntRange(1), default=1, help="The run of median length is reported.")
@click.option("--json", "json_file", type=click.Path(path_type=Path), help="Also write the figures to this file.")
def main(
    video: str, options: tuple[str, ...], peer: str | None, copies: int, repeats: int, json_file: Path | None
) -> None:
    """Time `gaitpoise extract` on VIDEO, from process start to exit."""
    if peer and copies > 1:
        raise click.UsageError("The peer takes one video, so it cannot be compared on --copies.")
    ours, theirs = [], []
    for _ in range(repeats):
        ours.append(run_ours(video, options, copies))
        if peer:
            words = [word.replace("{}", video) for word in shlex.split(peer, posix=os.name == "posix")]
            theirs.append(measure(words))
    _, frames, rows, stages = sorted(ours, key=lambda run: run[0])[repeats // 2]
    runs = {"gaitpoise": sorted(run[0] for run in ours)} | ({"peer": sorted(theirs)} if peer else {})
    costs = {name: each[repeats // 2] for name, each in runs.items()}

    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    click.echo(f"{video}: {frames} frames, {rows} silhouettes; {machine}\n")
    click.echo(f"{'':12}{'frames/s':>10}{'wall s':>10}{'CPU s':>10}{'peak memory MiB':>18}   range of wall s")
    for name, each in costs.items():
        rate, span = frames / each.wall_s, f"{runs[name][0].wall_s:.1f} to {runs[name][-1].wall_s:.1f}"
        click.echo(f"{name:12}{rate:10.1f}{each.wall_s:10.1f}{each.cpu_s:10.1f}{each.peak_memory_mib:18.0f}   {span}")
    click.echo(f"\n{'stage':12}{'s':>10}{'ms/frame':>10}")
    for name, seconds in stages.items():
        click.echo(f"{name:12}{seconds:10.2f}{1000 * seconds / frames:10.2f}")
    click.echo("\nStages overlap, and include loading their models. 'decode' is time spent waiting for the decoder.")
    if json_file:
        figures = {name: {"frames_per_s": frames / each.wall_s, **asdict(each)} for name, each in costs.items()}
        run = {"video": video, "options": options, "machine": machine, "frames": frames, "silhouettes": rows}
        json_file.write_text(json.dumps({**run, **figures, "stages_s": stages}, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
