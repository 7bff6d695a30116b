"""The scores of every method under every occlusion, as the lines of a report's CSV files."""

from collections.abc import Iterator, Sequence

import numpy as np

from gaitpoise.evaluation.distances import Distance
from gaitpoise.evaluation.ranking import Matching, rank
from gaitpoise.evaluation.report import Line
from gaitpoise.evaluation.scores import Scores, estimate, resample_subjects, score
from gaitpoise.gait.methods import BASELINE
from gaitpoise.occlusion.protocols import CLEAN, Occlusion

Key = tuple[str, Occlusion, str]
"""Method, occlusion and condition."""
RELATIVE, GAIN, WON_BACK = "rank-1 relative to clean", f"rank-1 gain over {BASELINE}", "rank-1 loss won back"


class Results:
    def __init__(self, matching: Matching, distance: Distance, seed: int) -> None:
        self.matching, self.distance = matching, distance
        self.scores: dict[Key, Scores] = {}
        self.nearest: dict[tuple[str, Occlusion], tuple[np.ndarray, np.ndarray]] = {}
        self.failed: dict[tuple[str, Occlusion], np.ndarray] = {}
        """The indices of the walks that have no embedding."""
        self._counts = resample_subjects(matching, seed)

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(method for method, _, _ in self.scores))

    def add(self, method: str, occlusion: Occlusion, embeddings: np.ndarray) -> None:
        ranking = rank(self.matching, embeddings, self.distance)
        self.nearest[method, occlusion] = ranking.nearest, ranking.nearest_distances
        self.failed[method, occlusion] = np.flatnonzero([not np.isfinite(row).all() for row in embeddings])
        for condition in self.matching.conditions:
            self.scores[method, occlusion, condition] = score(self.matching, ranking, condition, self._counts)

    def add_mean(self, mean: Occlusion, occlusions: Sequence[Occlusion]) -> None:
        for method in self.methods:
            for condition in self.matching.conditions:
                parts = [self.scores[method, occlusion, condition] for occlusion in occlusions]
                names = [name for name in parts[0].figures if all(name in part.figures for part in parts)]
                figures = {name: np.mean([part.figures[name] for part in parts], 0) for name in names}
                cmc = np.mean([part.cmc for part in parts], 0)
                self.scores[method, mean, condition] = Scores(parts[0].probes, figures, cmc, None)

    def rank_1(self, method: str, occlusion: Occlusion, condition: str) -> np.ndarray:
        return self.scores[method, occlusion, condition].figures["rank-1"]

    def compared(self, method: str, occlusion: Occlusion, condition: str) -> dict[str, np.ndarray]:
        """Paired figures: against the method's own clean row, and against the baseline."""
        own, figures = self.rank_1(method, occlusion, condition), {}
        with np.errstate(divide="ignore", invalid="ignore"):
            if occlusion != CLEAN:
                figures[RELATIVE] = 100 * own / self.rank_1(method, CLEAN, condition)
            if method != BASELINE and BASELINE in self.methods:
                baseline = self.rank_1(BASELINE, occlusion, condition)
                figures[GAIN] = own - baseline
                if occlusion != CLEAN:
                    lost = self.rank_1(BASELINE, CLEAN, condition) - baseline
                    figures[WON_BACK] = np.where(lost > 1e-9, 100 * figures[GAIN] / lost, np.nan)
        return figures

    def lines(self) -> list[Line]:
        return [line for key, scores in self.scores.items() for line in self._lines(key, scores.figures)]

    def listings(self) -> dict[str, list[Line]]:
        views = self.matching.views.tolist()
        return {
            "comparisons.csv": [line for key in self.scores for line in self._lines(key, self.compared(*key))],
            "cmc.csv": [
                {**labels(*key), "rank": k + 1, "value": value}
                for key, scores in self.scores.items()
                for k, value in enumerate(scores.cmc)
            ],
            "views.csv": [
                {**labels(*key), "probe_view": views[row], "gallery_view": views[column], "value": value}
                for key, scores in self.scores.items()
                if scores.views is not None
                for (row, column), value in np.ndenumerate(scores.views)
            ],
            "matches.csv": [line for key in self.nearest for line in self._matches(*key)],
        }

    def _lines(self, key: Key, figures: dict[str, np.ndarray]) -> Iterator[Line]:
        for metric, figure in figures.items():
            if not np.isnan((found := estimate(figure)).value):
                yield {**labels(*key), "metric": metric, **found._asdict(), "probes": self.scores[key].probes}

    def _matches(self, method: str, occlusion: Occlusion) -> Iterator[Line]:
        walks = self.matching.walks
        for index, nearest, distances in zip(
            self.matching.probes.tolist(), *self.nearest[method, occlusion], strict=True
        ):
            probe = walks[index]
            line = {**labels(method, occlusion, probe.condition), "probe": probe.name, "subject": probe.subject}
            for place, (match, distance) in enumerate(zip(nearest[nearest >= 0], distances, strict=False), 1):
                line |= {f"match_{place}": walks[match].name, f"subject_{place}": walks[match].subject}
                line[f"distance_{place}"] = distance
            yield line


def labels(method: str, occlusion: Occlusion, condition: str) -> dict[str, str | int | float | None]:
    return {"method": method, **occlusion._asdict(), "condition": condition}
