"""The tables and curves of a recognition report."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np

from gaitpoise.evaluation.blocks import Block, Cell, Curves, Table
from gaitpoise.evaluation.recognition import GAIN, RELATIVE, WON_BACK, Results
from gaitpoise.evaluation.scores import RESAMPLES, estimate
from gaitpoise.occlusion.protocols import CLEAN, Occlusion

_INTERVALS = f"In %, with 95% intervals from {RESAMPLES} resamples of the subjects."
_MOST_MATCHES = 40
_MATCHINGS = {
    "pooled": "each probe against the whole gallery",
    "cross-view": "each probe against each other view's gallery, averaged over pairs of views",
    "mixed-views": "each probe against all views but its subject's same one, averaged over probe views",
}


def facts(results: Results) -> dict[str, str]:
    matching = results.matching
    sizes = f"{len(matching.subjects)} subjects, {len(matching.gallery)} gallery and {len(matching.probes)} probe walks"
    return {
        "Tested": sizes,
        "Protocol": f"{matching.protocol.name}: {_MATCHINGS[matching.kind]}; {results.distance} distance",
    }


def clean_table(results: Results) -> Table:
    metrics = [*(f"rank-{k}" for k in results.matching.protocol.ranks if 1 < k <= 10), "mAP", "mINP"]
    rows: list[list[Cell]] = []
    for condition, method in product(results.matching.conditions, results.methods):
        scores = results.scores[method, CLEAN, condition]
        others = [scores.figures[metric][0] for metric in metrics]
        rows.append([condition, method, scores.probes, estimate(scores.figures["rank-1"]), *others])
    return Table("Without added occlusion", ["condition", "method", "probes", "rank-1", *metrics], rows, _INTERVALS)


def series_table(
    results: Results, name: str, occlusions: Sequence[Occlusion], hidden: Mapping[Occlusion, float]
) -> Table:
    rows: list[list[Cell]] = []
    for condition, each in product(results.matching.conditions, [CLEAN, *occlusions]):
        figures = [estimate(results.rank_1(method, each, condition)) for method in results.methods]
        rows.append([condition, str(each), hidden.get(each), *figures])
    note = f"{_INTERVALS} Hidden is the share of the body that is covered, in the occluded frames of all probes."
    return Table(f"Rank-1 under occlusion: {name}", ["condition", "occlusion", "hidden", *results.methods], rows, note)


def series_curves(results: Results, occlusions: Sequence[Occlusion]) -> Iterator[Curves]:
    """For a series in which only the duration varies, or only the severity."""
    varied = [field for field in Occlusion._fields if len({getattr(each, field) for each in occlusions}) > 1]
    if varied in (["duration"], ["severity"]):
        points = sorted([CLEAN, *occlusions], key=lambda each: getattr(each, varied[0]))
        label = "occluded frames, %" if varied == ["duration"] else "severity"
        for condition in results.matching.conditions:
            lines = {m: [estimate(results.rank_1(m, each, condition)) for each in points] for m in results.methods}
            x = [getattr(each, varied[0]) for each in points]
            yield Curves(f"{condition}: rank-1 by {varied[0]}", label, "rank-1, %", x, lines)


def details(results: Results, shown: Sequence[Occlusion]) -> dict[str, Sequence[Block]]:
    """`shown` are the occlusions that get curves, heat maps and matches. The CSV files have all of them."""
    return {
        "Paired comparisons": list(_comparisons(results)),
        "Rank-k": list(_cmc(results, shown)),
        "Views": list(_views(results, shown)),
        "Retrieval and verification": [_other_metrics(results)],
        "Nearest matches": [
            _matches(results, each) for each in shown if (results.methods[-1], each) in results.nearest
        ],
    }


def _comparisons(results: Results) -> Iterator[Table]:
    names, rows = (RELATIVE, GAIN, WON_BACK), list[list[Cell]]()
    for method, occlusion, condition in _in_reading_order(results):
        if figures := results.compared(method, occlusion, condition):
            cells = [estimate(figures[name]) if name in figures else None for name in names]
            rows.append([condition, str(occlusion), method, *cells])
    if rows:
        note = (
            f"{_INTERVALS} Both sides use the same resamples. Won back is the gain as a share of the baseline's loss."
        )
        yield Table("Against the clean row and the baseline", ["condition", "occlusion", "method", *names], rows, note)


def _other_metrics(results: Results) -> Table:
    names = list({name: None for scores in results.scores.values() for name in scores.figures if name[:4] != "rank"})
    rows: list[list[Cell]] = []
    for method, occlusion, condition in _in_reading_order(results):
        figures = results.scores[method, occlusion, condition].figures
        rows.append([condition, str(occlusion), method, *(figures[n][0] if n in figures else None for n in names)])
    note = "In %; intervals are in results.csv. Lower is better for FNIR. A rate too small to measure here is left out."
    return Table("All occlusions", ["condition", "occlusion", "method", *names], rows, note)


def _in_reading_order(results: Results) -> Iterator[tuple[str, Occlusion, str]]:
    occlusions = dict.fromkeys(occlusion for _, occlusion, _ in results.scores)
    return ((m, each, c) for c, each, m in product(results.matching.conditions, occlusions, results.methods))


def _cmc(results: Results, shown: Sequence[Occlusion]) -> Iterator[Curves]:
    for occlusion, condition in product(shown, results.matching.conditions):
        lines = {method: results.scores[method, occlusion, condition].cmc[:20].tolist() for method in results.methods}
        ranks = range(1, len(lines[results.methods[0]]) + 1)
        yield Curves(f"{condition}: {occlusion}", "rank", "probes found, %", ranks, lines)


def _views(results: Results, shown: Sequence[Occlusion]) -> Iterator[Table]:
    views = results.matching.views.tolist()
    for occlusion, condition, method in product(shown, results.matching.conditions, results.methods):
        if (table := results.scores[method, occlusion, condition].views) is not None:
            across = np.ma.masked_array(table, np.isnan(table) | np.eye(len(views), dtype=bool)).mean(1).filled(np.nan)
            rows = [[view, *row, mean] for view, row, mean in zip(views, table.tolist(), across.tolist(), strict=True)]
            note = "Rank-1. Rows are probe views; means leave out the same view."
            yield Table(f"{condition}, {method}: {occlusion}", ["", *views, "mean"], rows, note, shaded=True)


def _matches(results: Results, occlusion: Occlusion) -> Table:
    method, walks, rows = results.methods[-1], results.matching.walks, list[list[Cell]]()
    step = -(-len(results.matching.probes) // _MOST_MATCHES)
    for index, nearest in zip(
        results.matching.probes[::step], results.nearest[method, occlusion][0][::step], strict=True
    ):
        probe, found = walks[index], [walks[match] for match in nearest[nearest >= 0][:3]]
        cells = [match.name + (" \N{CHECK MARK}" if match.subject == probe.subject else "") for match in found]
        rows.append([probe.name, probe.subject, *cells, *[""] * (3 - len(cells))])
    note = (
        f"{len(rows)} of {len(results.matching.probes)} probes; a tick marks the same subject. All are in matches.csv."
    )
    return Table(f"{method}: {occlusion}", ["probe", "subject", "first", "second", "third"], rows, note)
