"""Recognition figures, in %, with a bootstrap over subjects.

A figure is an array: its value, then its value in each resample. All figures of a report use the same resamples, so
differences and ratios of these arrays are paired.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array

from gaitpoise.evaluation.blocks import Estimate
from gaitpoise.evaluation.ranking import FALSE_ACCEPT_RATES, Matching, Ranking

RESAMPLES = 2000
FALSE_POSITIVE_RATES = (0.01, 0.1)
_LAST_RANK = 50


@dataclass(frozen=True)
class Scores:
    """Of one condition."""

    probes: int
    figures: dict[str, np.ndarray]
    cmc: np.ndarray
    """Rank-k, from k = 1."""
    views: np.ndarray | None
    """Cross-view rank-1, probe view by gallery view."""


def resample_subjects(matching: Matching, seed: int) -> np.ndarray:
    """`[1 + RESAMPLES, subjects]`: how often each subject's probes count. The gallery stays as it is."""
    probed = np.unique(matching.subject[matching.probes])
    counts = np.ones((1 + RESAMPLES, len(matching.subjects)))
    counts[1:, probed] = np.random.default_rng(seed).multinomial(
        len(probed), [1 / len(probed)] * len(probed), RESAMPLES
    )
    return counts


def estimate(figure: np.ndarray) -> Estimate:
    """With its 95% percentile interval."""
    resampled = figure[1:][np.isfinite(figure[1:])]
    value = float(figure[0]) if np.isfinite(figure[0]) else np.nan
    if np.isnan(value) or not len(resampled):
        return Estimate(value, np.nan, np.nan)
    return Estimate(value, *np.percentile(resampled, (2.5, 97.5)).tolist())


def score(matching: Matching, ranking: Ranking, condition: str, counts: np.ndarray) -> Scores:
    searches, side = ranking.searches, len(matching.views)
    probe_view, chosen = matching.view[searches["probe"]], matching.within(condition, searches["probe"])
    across = chosen & (searches["gallery_view"] != probe_view)
    counted = (searches["mates"] > 0) | (matching.protocol.unmated == "miss")
    cells = {"pooled": 0 * probe_view, "mixed-views": probe_view}.get(
        matching.kind, probe_view * side + searches["gallery_view"]
    )

    def means(values: np.ndarray, weights: np.ndarray, cells: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """`[resamples, cells]`; NaN for an empty cell."""
        places, shape = (matching.subject[searches["probe"]], cells), (counts.shape[1], cells.max() + 1)
        hits, totals = (counts @ coo_array((part * 1.0, places), shape) for part in (values * weights, weights))
        with np.errstate(invalid="ignore"):
            return 100 * hits / totals

    def over_cells(values: np.ndarray, counts: np.ndarray = counts) -> np.ndarray:
        table = means(values, across & counted, cells, counts)
        with warnings.catch_warnings(action="ignore"):  # OpenGait rounds each view's figure before it averages them.
            return np.nanmean(table if matching.kind == "pooled" else table.round(2), 1)

    figures = {f"rank-{k}": over_cells(searches["rank"] <= k) for k in sorted({1, *matching.protocol.ranks})}
    figures |= {"mAP": over_cells(searches["precision"]), "mINP": over_cells(searches["penalty"])}
    for rate in FALSE_ACCEPT_RATES:
        if (threshold := ranking.thresholds.get((condition, rate))) is not None:
            accepted = np.array([np.count_nonzero(mates < threshold) for mates in ranking.genuine])
            shares, pairs = accepted / searches["mates"].clip(1), across * searches["mates"]
            figures[f"TAR@FAR={rate:.1%}".replace(".0%", "%")] = means(shares, pairs, 0 * cells, counts)[:, 0]
    # Every search also stands for a stranger's: the same probe, with its subject taken out of the gallery.
    strangers = np.sort(searches["nearest_other"][across & np.isfinite(searches["nearest_other"])])
    for rate in FALSE_POSITIVE_RATES:
        if len(strangers) * rate >= 1:
            missed = (searches["rank"] > 1) | (searches["nearest_mate"] >= strangers[int(len(strangers) * rate)])
            figures[f"FNIR@FPIR={rate:.0%}"] = means(missed, across & (searches["mates"] > 0), 0 * cells, counts)[:, 0]
    cmc = [over_cells(searches["rank"] <= k + 1, counts[:1])[0] for k in range(min(_LAST_RANK, len(matching.gallery)))]
    views = None
    if matching.kind == "cross-view":
        table = means(searches["rank"] == 1, chosen & counted, cells, counts[:1])[0].round(2)
        views = np.pad(table, (0, side * side - len(table)), constant_values=np.nan).reshape(side, side)
    return Scores(len(np.unique(searches["probe"][across & counted])), figures, np.array(cmc), views)
