"""`gaitpoise evaluate gait`: from a data set to a report."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from gaitpoise.errors import GaitpoiseError
from gaitpoise.evaluation import recognition_blocks as blocks
from gaitpoise.evaluation.blocks import Block
from gaitpoise.evaluation.distances import Distance
from gaitpoise.evaluation.gait_strips import strips
from gaitpoise.evaluation.ranking import Matching
from gaitpoise.evaluation.recognition import Results, labels
from gaitpoise.evaluation.report import Line, Report
from gaitpoise.gait.methods import METHODS, MethodName
from gaitpoise.gait.sequences import GIVEN, Walk, some_of
from gaitpoise.gait.sweep import Sweep
from gaitpoise.gait.sweep_settings import SweepSettings
from gaitpoise.gait.walk_embedding import Embedded, WalkEmbedder
from gaitpoise.gait.weights import GaitWeights, load_gait_weights
from gaitpoise.occlusion.protocols import CLEAN, Occlusion, OcclusionProtocol
from gaitpoise.parallel.jobs import spread
from gaitpoise.terminal import progress_bar


class GaitEvaluationSettings(SweepSettings):
    """By default footage gets the paper's two sweeps, with `occlusion: paper`."""

    methods: tuple[MethodName, ...] = Field(default=tuple(METHODS), min_length=1)
    checkpoint: Path | None = None
    """An OpenGait checkpoint, or a folder from `train gait`. By default the shipped weights."""
    retrain: str | None = None
    """A `train gait` preset or YAML file, with which each method gets a GaitBase trained on its own silhouettes."""
    occlude_gallery: bool | None = None
    """By default what `occlusion` says."""
    occlude_training: bool = False
    """With `retrain`, learn from every occlusion of the training walks, besides the clean ones."""
    discount: Literal["whole-body", "all", "none"] = "whole-body"
    """The methods in whose embeddings the hidden parts of frames count for less. With `all`, the baselines are told
    what the whole-body method found to be hidden. A GaitBase that takes the maximum over time discounts nothing."""
    distance: Distance = "euclidean"


def evaluate_gait(
    dataset: str | Path,
    output: str | Path,
    settings: GaitEvaluationSettings | None = None,
    *,
    workers: int | None = None,
    ray: str | None = None,
) -> Report:
    """Write the report to `output`. The same call again carries on where it stopped.

    The walks are shared among `workers` processes, or over the Ray cluster at the address `ray`.
    """
    report = _Evaluation(Path(dataset), Path(output), settings or GaitEvaluationSettings()).run(workers, ray)
    report.write(output)
    return report


class _Evaluation:
    def __init__(self, path: Path, output: Path, settings: GaitEvaluationSettings) -> None:
        if settings.retrain and settings.checkpoint:
            raise GaitpoiseError("Give either --checkpoint or --retrain.")
        if settings.occlude_training and not settings.retrain:
            raise GaitpoiseError("--occlude-training needs --retrain: without it, nothing is trained.")
        self.settings, self.output, self.dataset = settings, output, settings.dataset(path)
        self.walks = self.dataset.having("gallery", "probe")
        self.matching = Matching(self.walks, self.dataset.protocol)
        self.stored, protocol = self.walks[0].stored, settings.occlusions("paper")
        if settings.occlude_gallery is not None:
            protocol = protocol.model_copy(update={"gallery": settings.occlude_gallery})
        self.protocol = OcclusionProtocol() if self.stored else protocol
        self.methods = [GIVEN] if self.stored else [method for method in METHODS if method in settings.methods]
        self.occlusions = self.protocol.occlusions()
        self.sweep = Sweep(self.dataset, settings, self.occlusions, output)
        self.embedded: dict[Walk, Embedded] = {}
        self._anew = partial(_Evaluation, path, output, settings)

    def run(self, workers: int | None, ray: str | None) -> Report:
        if self.settings.retrain:
            self._retrain(workers, ray)
        results, anew = Results(self.matching, self.settings.distance, self.settings.seed), self._anew
        self.sweep.recipe(self.walks[0], self.methods[0], [CLEAN])  # Models are fetched before any helper needs them.
        done = spread(
            self.walks,
            self.embed,
            lambda: anew().embed,
            device=self._embedder.device,
            workers=workers,
            ray=ray,
            gpu_bytes_each=self.settings.extract.worker_gpu_bytes,
        )
        with progress_bar() as bar, closing(done):
            embedded = dict(bar.track(done, len(self.walks), description="Walks"))
            self.embedded = {walk: embedded[walk] for walk in self.walks}
            if all(each.unreadable for each in self.embedded.values()):
                raise GaitpoiseError(f"No sequence could be read. {self.embedded[self.walks[0]].unreadable}")
            for method, occlusion in bar.track(list(product(self.methods, self.occlusions)), description="Scores"):
                results.add(method, occlusion, self._embeddings(method, occlusion))
        return self._report(results)

    def embed(self, walk: Walk) -> Embedded:
        return self._embedder(walk, self._occlusions_of(walk))

    @cached_property
    def _embedder(self) -> WalkEmbedder:
        return WalkEmbedder(self.sweep, self._weights, self._discounted)

    @cached_property
    def _weights(self) -> dict[str, GaitWeights]:
        if self.settings.retrain:
            return {method: load_gait_weights(self.output / "models" / method) for method in self.methods}
        return dict.fromkeys(self.methods, load_gait_weights(self.settings.checkpoint))

    @cached_property
    def _discounted(self) -> list[str]:
        whole_body = [method for method, way in METHODS.items() if not way.frozen]
        wanted = {"whole-body": whole_body, "all": list(METHODS), "none": []}[self.settings.discount]
        able = [method for method, each in self._weights.items() if each.network.settings.pooling != "max"]
        return [method for method in able if method in wanted]

    def _retrain(self, workers: int | None, ray: str | None) -> None:
        from gaitpoise.training.gait import GaitTrainingSettings
        from gaitpoise.training.gait_workflow import train_on

        recipe = GaitTrainingSettings.load(self.settings.retrain, loop={"device": self.settings.extract.device})
        occlusions = self.occlusions if self.settings.occlude_training else [CLEAN]
        for method in self.methods:
            train_on(self.sweep, method, occlusions, self.output / "models" / method, recipe, workers, ray)

    def _occlusions_of(self, walk: Walk) -> list[Occlusion]:
        return self.occlusions if walk.role == "probe" or self.protocol.gallery else [CLEAN]

    def _embeddings(self, method: str, occlusion: Occlusion) -> np.ndarray:
        """NaN for a walk that could not be read."""
        embeddings = np.full((len(self.walks), *self._weights[method].network.settings.shape), np.nan, np.float32)
        for row, walk in zip(embeddings, self.walks, strict=True):
            if file := self.embedded[walk].files.get(method):
                own = self._occlusions_of(walk)
                row[:] = np.load(file, mmap_mode="r")[own.index(occlusion if occlusion in own else CLEAN)]
        return embeddings

    def _hidden(self) -> Iterator[tuple[Occlusion, float]]:
        """The percentage of the body that is covered, over the occluded frames of all probes."""
        probes = [self.embedded[walk] for walk in self.dataset.having("probe")]
        for occlusion in self.occlusions[1:]:
            total, count = np.sum([probe.hidden.get(occlusion, (0, 0)) for probe in probes], 0)
            if count:
                yield occlusion, 100 * total / count

    def _report(self, results: Results) -> Report:
        hidden = dict(self._hidden())
        summary, curves, shown, pictured = [blocks.clean_table(results)], list[Block](), [CLEAN], [CLEAN]
        for name, series in self.protocol.series.items():
            occlusions = series.occlusions()
            curves += blocks.series_curves(results, occlusions)
            pictured += {each.occluder: each for each in occlusions}.values()
            if len(occlusions) == len(series.occluders) > 1:
                results.add_mean(mean := Occlusion(f"{name}-mean", occlusions[0].duration, None), occlusions)
                occlusions.append(mean)
            summary.append(blocks.series_table(results, name, occlusions, hidden))
            shown.append(occlusions[-1])
        failures = list(self._failures(results))
        failed = list(dict.fromkeys(str(line["walk"]) for line in failures))
        examples = [walk for walk in self.dataset.having("probe") if not self.embedded[walk].unreadable]
        sections: dict[str, Sequence[Block]] = {
            "Curves": curves,
            "Silhouettes": list(strips(self.sweep, examples, self.methods, list(dict.fromkeys(pictured)))),
            **blocks.details(results, list(dict.fromkeys(shown))),
        }
        title = f"Gait recognition on {self.dataset.name}" + (" (synthetic)" if self.dataset.synthetic else "")
        listings = {**results.listings(), "failures.csv": failures}
        return Report(
            title,
            self._facts(results),
            results.lines(),
            summary,
            sections,
            list(self._warnings(failed)),
            listings,
        )

    def _failures(self, results: Results) -> Iterator[Line]:
        for (method, occlusion), indices in results.failed.items():
            for walk in (self.walks[index] for index in indices):
                reason = self.embedded[walk].unreadable or "No silhouette of the subject was found."
                yield {
                    **labels(method, occlusion, walk.condition),
                    "walk": walk.name,
                    "role": walk.role,
                    "reason": reason,
                }

    def _facts(self, results: Results) -> dict[str, str]:
        kind = "silhouettes" if self.stored else "footage"
        facts = {"Data": f"{self.dataset.name}, {'synthetic ' * self.dataset.synthetic}{kind}", **blocks.facts(results)}
        descriptions = {f"{each.description} (SHA-256 {each.sha256[:12]})": None for each in self._weights.values()}
        retrained = "retrained for each method" if self.settings.retrain else "not retrained per method"
        facts["Gait weights"] = f"{'; '.join(descriptions)}; {retrained}"
        facts["Weights saw the test subjects"] = self._weights[self.methods[0]].exposure(
            self.matching.subjects.tolist()
        )
        if not self.stored:
            extract, detected = self.settings.extract, [walk for walk in self.walks if walk.boxes is None]
            network = extract.model.resolve().name if extract.model else "shipped"
            facts["Extraction"] = (
                f"{network} person network (SHA-256 {self.sweep.extractors[0].recipe(self.walks[0])['model'][:12]}); "
                + (f"segmenter {Path(extract.segmenter).name}; " if extract.segmenter else "")
                + (f"{len(detected)} walks tracked with {Path(extract.detector).name}" if detected else "given boxes")
            )
            facts["Hidden parts"] = (
                f"count for less in the embeddings of {', '.join(self._discounted)}"
                if self._discounted
                else "count in full"
            )
        if self.occlusions[1:]:
            objects = (
                ", ".join(path.name for path in self.settings.occluders) or "the shipped ones, also seen in training"
            )
            facts["Occlusion"] = (
                f"on the frames, before detection, with seed {self.settings.seed}; "
                f"gallery {'occluded too' if self.protocol.gallery else 'clean'}; "
                f"training walks {'occluded too' if self.settings.occlude_training else 'not occluded by this run'}"
                + (f"; objects: {objects}" if any(each.occluder != "erase" for each in self.occlusions[1:]) else "")
            )
        if any(each.severity for each in self.occlusions):
            facts["Severity"] = "read as a patch's half-side in a 256-pixel crop of the person; the paper gives no unit"
        return facts

    def _warnings(self, failed: list[str]) -> Iterator[str]:
        yield from (*self.dataset.notes, *self.matching.notes)
        if seen := sorted(set(self.matching.subjects.tolist()) & (self._weights[self.methods[0]].subjects or set())):
            yield f"The gait weights were trained on these test subjects, which inflates the figures: {some_of(seen)}."
        if self.stored:
            yield (
                "This data set holds only silhouettes. Occluders go on video frames and the methods start from them, "
                "so neither occlusions nor segmentation, pose and poise can be compared. Only the clean row is scored."
            )
        if failed:
            yield (
                "These walks gave no silhouettes for some method or occlusion. As probes they count as misses, and in "
                f"the gallery they match nothing: {some_of(failed)}. The reasons are in failures.csv."
            )
        if faults := [f"{walk.name} ({fault})" for walk, each in self.embedded.items() for fault in each.notes.faults]:
            yield f"Only part of these videos could be read: {some_of(faults)}."
        if rivals := [walk.name for walk, each in self.embedded.items() if each.notes.rival]:
            yield (
                f"Another track is nearly as prominent as the one taken for the subject in: {some_of(rivals)}. "
                "A manifest's track column overrides the choice."
            )
