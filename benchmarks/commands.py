"""Time of the commands besides `extract` and `export`, on small and large inputs that it renders itself.

    python benchmarks/commands.py -o OUT

The small input is also timed in a process that has done the same once, which is what a Python call costs.
"""

import io
import shutil
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from time import perf_counter

import click
from speed import measure

from gaitpoise.cli import options
from gaitpoise.cli.main import main as gaitpoise

WALKERS = "--varied-walks 4 --test-subjects 0 --format opengait"
RUNS = {
    "synth people --count {}": (20, 1000),
    f"synth walkers {WALKERS} --subjects {{}}": (2, 100),
    "synth clip --seconds {}": (1, 10),
    "synth occluders --count {}": (5, 100),
    "evaluate masks synth-people --last {}": (5, 100),
    "evaluate pose synth-people --last {}": (5, 100),
    "train source synth-people --steps {}": (1, 50),
    "train pose2sil synth-people --steps {}": (1, 50),
    "train gait synth-walkers --config small --steps {}": (1, 20),
}
"""Each command with its two sizes. Later ones read the large output of earlier ones."""


def timed(run, arguments):
    shutil.rmtree(arguments[-1], ignore_errors=True)
    started = perf_counter()
    run(arguments)
    return perf_counter() - started


def as_command(arguments):
    measure([sys.executable, "-m", "gaitpoise", *arguments])


def in_process(arguments):
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        gaitpoise(arguments, standalone_mode=False)


@click.command(help=__doc__)
@click.option("-o", "--output", required=True, type=options.PATH)
def main(output: Path):
    output.mkdir(parents=True)
    with chdir(output):
        for command, sizes in RUNS.items():
            name = "-".join(command.split()[:2])
            small, large = ([*command.format(size).split(), "-o", name] for size in sizes)
            _, call_s = (timed(in_process, small) for _ in range(2))
            small_s, large_s = (timed(as_command, arguments) for arguments in (small, large))
            click.echo(f"{command.format(sizes)}: call {call_s:.1f} s, command {small_s:.1f} s and {large_s:.1f} s")


if __name__ == "__main__":
    main()
