"""`gaitpoise evaluate gait`: from a data set to a report."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path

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
from gaitpoise.files import atomic
from gaitpoise.gait.embedder import Embedder
from gaitpoise.gait.methods import METHODS, MethodName
from gaitpoise.gait.sequences import GIVEN, Walk, some_of
from gaitpoise.gait.sweep import Sweep
from gaitpoise.gait.sweep_settings import SweepSettings
from gaitpoise.gait.weights import GaitWeights, load_gait_weights
from gaitpoise.models.runtime import resolve_device
from gaitpoise.occlusion.protocols import CLEAN, Occlusion, OcclusionProtocol
from gaitpoise.terminal import progress_bar
from gaitpoise.video.limits import UnreadableInput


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
    distance: Distance = "euclidean"


def evaluate_gait(dataset: str | Path, output: str | Path, settings: GaitEvaluationSettings | None = None) -> Report:
    """Write the report to `output`. The same call again carries on where it stopped."""
    report = _Evaluation(Path(dataset), Path(output), settings or GaitEvaluationSettings()).run()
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
        self.unreadable: dict[Walk, str] = {}
        self.faults: list[str] = []
        self.rivals: list[str] = []
        self.hidden = {occlusion: np.zeros(2) for occlusion in self.occlusions[1:]}
        """The sum of the covered shares of the probes' occluded frames, and their count."""

    def run(self) -> Report:
        weights, device = self._weights(), resolve_device(self.settings.extract.device)
        shared = {each.sha256: each for each in weights.values()}
        by_hash = {sha256: Embedder(each, device) for sha256, each in shared.items()}
        embedders = {method: by_hash[each.sha256] for method, each in weights.items()}
        results = Results(self.matching, self.settings.distance, self.settings.seed)
        with progress_bar() as bar:
            files = [self._embed(walk, embedders) for walk in bar.track(self.walks, description="Walks")]
            if len(self.unreadable) == len(self.walks):
                raise GaitpoiseError(f"No sequence could be read. {self.unreadable[self.walks[0]]}")
            for method, occlusion in bar.track(list(product(self.methods, self.occlusions)), description="Scores"):
                embeddings = np.full((len(self.walks), *embedders[method].shape), np.nan, np.float32)
                for row, walk, file in zip(embeddings, self.walks, files, strict=True):
                    if file:
                        index = self.occlusions.index(occlusion) if self._is_occluded(walk) else 0
                        row[:] = np.load(file[method], mmap_mode="r")[index]
                results.add(method, occlusion, embeddings)
        return self._report(results, weights)

    def _weights(self) -> dict[str, GaitWeights]:
        if not self.settings.retrain:
            return dict.fromkeys(self.methods, load_gait_weights(self.settings.checkpoint))
        from gaitpoise.training.gait import GaitTrainingSettings
        from gaitpoise.training.gait_workflow import train_on

        recipe = GaitTrainingSettings.load(self.settings.retrain, loop={"device": self.settings.extract.device})
        occlusions = self.occlusions if self.settings.occlude_training else [CLEAN]
        for method in self.methods:
            train_on(self.sweep, method, occlusions, self.output / "models" / method, recipe)
        return {method: load_gait_weights(self.output / "models" / method) for method in self.methods}

    def _is_occluded(self, walk: Walk) -> bool:
        return walk.role == "probe" or self.protocol.gallery

    def _embed(self, walk: Walk, embedders: Mapping[str, Embedder]) -> dict[str, Path]:
        """For each method, the file with the walk's embedding under each of its occlusions. Empty if unreadable."""
        occlusions, files = self.occlusions if self._is_occluded(walk) else [CLEAN], {}
        try:
            for method, embedder in embedders.items():
                models = (
                    None if self.stored else [self.sweep.recipe(METHODS[method].frozen, walk), METHODS[method].sha256()]
                )
                name = self.sweep.key(walk, occlusions, occlusions, method, models, embedder.weights.sha256)
                files[method] = self.sweep.cache / name[:2] / f"{name}.npy"
                if not files[method].is_file():
                    embeddings = embedder(*self.sweep.silhouettes(walk, method, occlusions))
                    with atomic(files[method]) as partial:
                        np.save(partial, embeddings)
        except UnreadableInput as error:
            self.unreadable[walk] = str(error)
            return {}
        if not self.stored:
            notes = self.sweep.clean(walk).notes
            self.faults += [f"{walk.name} ({fault})" for fault in notes.faults]
            self.rivals += [walk.name] * notes.rival
            for occlusion in occlusions[1:] if walk.role == "probe" else ():
                shares = self.sweep.hidden(walk, occlusion)
                self.hidden[occlusion] += sum(shares), len(shares)
        return files

    def _report(self, results: Results, weights: Mapping[str, GaitWeights]) -> Report:
        hidden = {each: 100 * total / count for each, (total, count) in self.hidden.items() if count}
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
        examples = [walk for walk in self.dataset.having("probe") if walk not in self.unreadable]
        sections: dict[str, Sequence[Block]] = {
            "Curves": curves,
            "Silhouettes": list(strips(self.sweep, examples, self.methods, list(dict.fromkeys(pictured)))),
            **blocks.details(results, list(dict.fromkeys(shown))),
        }
        title = f"Gait recognition on {self.dataset.name}" + (" (synthetic)" if self.dataset.synthetic else "")
        listings = {**results.listings(), "failures.csv": failures}
        return Report(
            title,
            self._facts(results, weights),
            results.lines(),
            summary,
            sections,
            list(self._warnings(failed)),
            listings,
        )

    def _failures(self, results: Results) -> Iterator[Line]:
        for (method, occlusion), indices in results.failed.items():
            for walk in (self.walks[index] for index in indices):
                reason = self.unreadable.get(walk, "No silhouette of the subject was found.")
                yield {
                    **labels(method, occlusion, walk.condition),
                    "walk": walk.name,
                    "role": walk.role,
                    "reason": reason,
                }

    def _facts(self, results: Results, weights: Mapping[str, GaitWeights]) -> dict[str, str]:
        kind = "silhouettes" if self.stored else "footage"
        facts = {"Data": f"{self.dataset.name}, {'synthetic ' * self.dataset.synthetic}{kind}", **blocks.facts(results)}
        descriptions = {f"{each.description} (SHA-256 {each.sha256[:12]})": None for each in weights.values()}
        retrained = "retrained for each method" if self.settings.retrain else "not retrained per method"
        facts["Gait weights"] = f"{'; '.join(descriptions)}; {retrained}"
        facts["Weights saw the test subjects"] = weights[self.methods[0]].exposure(self.matching.subjects.tolist())
        if not self.stored:
            extract, detected = self.settings.extract, [walk for walk in self.walks if walk.boxes is None]
            network = extract.model.resolve().name if extract.model else "shipped"
            facts["Extraction"] = (
                f"{network} person network (SHA-256 {self.sweep.recipe(False, self.walks[0])['model'][:12]}); "
                + (f"segmenter {Path(extract.segmenter).name}; " if extract.segmenter else "")
                + (f"{len(detected)} walks tracked with {Path(extract.detector).name}" if detected else "given boxes")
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
        if self.faults:
            yield f"Only part of these videos could be read: {some_of(self.faults)}."
        if self.rivals:
            yield (
                f"Another track is nearly as prominent as the one taken for the subject in: {some_of(self.rivals)}. "
                "A manifest's track column overrides the choice."
            )
