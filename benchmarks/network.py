"""Crops/s through the shipped person network alone, with the transfers to and from the device.

python benchmarks/network.py --device cuda
"""

from time import perf_counter

import click
import numpy as np

from gaitpoise.cli import options
from gaitpoise.extraction.estimator import Estimator
from gaitpoise.models.folder import SHIPPED_PERSON
from gaitpoise.models.runtime import resolve_device


@click.command(help=__doc__)
@options.device
@click.option("--batches", default=500)
def main(device, batches):
    device = resolve_device(device or "auto")
    estimator = Estimator(SHIPPED_PERSON, device)
    count = estimator.runner.batches(1000)[0].stop
    crops = np.random.default_rng(0).integers(0, 256, (count, *estimator.size, 3), np.uint8)
    batch = crops, np.float32([[32, 16, 96, 176]] * count)
    for _ in ("warming up", "timed"):
        started = perf_counter()
        done = sum(len(outputs[0]) for outputs in estimator.runner.each([batch] * batches))
    click.echo(f"{done / (perf_counter() - started):.0f} crops/s on {device}, in batches of {count}")


if __name__ == "__main__":
    main()
