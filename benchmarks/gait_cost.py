"""What evaluation costs. Times are CPU time in one process, after the models have been used once.

python benchmarks/gait_cost.py sweep DATASET [--tracks DIR]
python benchmarks/gait_cost.py embedding
python benchmarks/gait_cost.py ranking
"""

import tempfile
import tracemalloc
from contextlib import contextmanager
from pathlib import Path
from time import process_time
from unittest.mock import patch

import click
import numpy as np
import torch

from gaitpoise import GaitEvaluationSettings, evaluate_gait, extract
from gaitpoise.cli import options
from gaitpoise.evaluation.ranking import Matching
from gaitpoise.evaluation.recognition import Results
from gaitpoise.gait.embedder import Embedder
from gaitpoise.gait.network import COLUMNS, GaitBase
from gaitpoise.gait.protocol import Protocol
from gaitpoise.gait.sequences import GIVEN, Walk
from gaitpoise.gait.settings import GaitNetworkSettings
from gaitpoise.gait.weights import GaitWeights, load_gait_weights
from gaitpoise.occlusion.protocols import CLEAN


@contextmanager
def timed(seconds, name):
    start = process_time()
    yield
    seconds[name] = seconds.get(name, 0) + process_time() - start


@click.group(help=__doc__)
def main():
    pass


@main.command()
@click.argument("dataset", type=options.EXISTING)
@click.option("--tracks", type=options.EXISTING)
def sweep(dataset, tracks):
    """The duration and severity sweeps of all methods, against one clean extraction of the same videos."""
    settings, seconds, embed = GaitEvaluationSettings(tracks=tracks), {}, Embedder.__call__
    videos = [walk.path for walk in settings.dataset(dataset).having("gallery", "probe")]
    with tempfile.TemporaryDirectory() as folder:
        extract(videos[:1], Path(folder, "first"), tracks=tracks)
        with timed(seconds, "extraction"):
            extract(videos, Path(folder, "clean"), tracks=tracks, workers=1)
        with timed(seconds, "sweep"), patch.object(Embedder, "__call__", timed(seconds, "embedding")(embed)):
            evaluate_gait(dataset, Path(folder, "report"), settings, workers=1)
    click.echo(f"{len(videos)} videos: " + ", ".join(f"{name} {value:.1f} s" for name, value in seconds.items()))
    click.echo(
        f"Without embedding: {(seconds['sweep'] - seconds['embedding']) / seconds['extraction']:.2f} extractions"
    )


@main.command()
@click.option("--frames", default=200)
def embedding(frames):
    """The published network as we run it and in plain fp32 PyTorch, and the shipped one."""
    torch.manual_seed(0)
    network = GaitBase(GaitNetworkSettings()).eval()
    walk = np.random.default_rng(0).integers(0, 256, (frames, 64, 64), np.uint8)
    runs = {
        "published, fp32 PyTorch": torch.inference_mode()(
            lambda x: network(torch.from_numpy(x[None, ..., COLUMNS]) / 255)
        ),
        "published": Embedder(GaitWeights(network, "random-seed-0", "", None)),
        "shipped": Embedder(load_gait_weights()),
    }
    for name, run in runs.items():
        run(walk[:32])
        with timed(seconds := {}, name):
            run(walk)
        click.echo(f"{name}: {1000 * seconds[name] / frames:.2f} ms a frame")


@main.command()
@click.option("--probes", default=10_000)
@click.option("--gallery", default=100_000)
@click.option("--channels", default=256)
@click.option("--parts", default=16)
def ranking(probes, gallery, channels, parts):
    """All metrics with their intervals, on random embeddings of 5,000 subjects."""
    rng, count = np.random.default_rng(0), probes + gallery
    embeddings = rng.random((count, channels, parts), np.float32)
    walks = [Walk(str(i), str(i % 5000), "probe" if i < probes else "gallery") for i in range(count)]
    tracemalloc.start()
    with timed(seconds := {}, "ranking"):
        Results(Matching(walks, Protocol()), "euclidean", 0).add(GIVEN, CLEAN, embeddings)
    click.echo(
        f"{seconds['ranking']:.0f} s, and {tracemalloc.get_traced_memory()[1] / 1e9:.2f} GB beyond the embeddings"
    )


if __name__ == "__main__":
    main()
