"""Searching the gallery for each probe, under a protocol."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gaitpoise.errors import GaitpoiseError
from gaitpoise.evaluation.distances import Distance, distance_rows
from gaitpoise.gait.protocol import Protocol
from gaitpoise.gait.sequences import ALL, Walk, some_of

FALSE_ACCEPT_RATES = (0.001, 0.01)
NEAREST = 5
SEARCH = np.dtype(
    [
        ("probe", "i8"),
        ("gallery_view", "i8"),
        ("mates", "i8"),
        ("rank", "f8"),
        ("precision", "f8"),
        ("penalty", "f8"),
        ("nearest_mate", "f4"),
        ("nearest_other", "f4"),
    ]
)
"""One probe against one gallery: the first mate's rank, average precision, inverse negative penalty, and distances."""


class Matching:
    """Who is compared with whom. Subjects, conditions and views are numbered in sorted or stated order."""

    def __init__(self, walks: Sequence[Walk], protocol: Protocol) -> None:
        self.walks, self.protocol, self.notes = walks, protocol, list[str]()
        roles = np.array([walk.role for walk in walks], str)
        self.probes, self.gallery = np.flatnonzero(roles == "probe"), np.flatnonzero(roles == "gallery")
        for role, members in (("probe", self.probes), ("gallery", self.gallery)):
            if not len(members):
                types = protocol.gallery if role == "gallery" else sum(protocol.probes.values(), ())
                hint = f" The {protocol.name} protocol takes the sequence types {', '.join(types)}." if types else ""
                raise GaitpoiseError(
                    f"There is no {role} sequence.{hint} A manifest, a PROBE_SET or --protocol can state the roles."
                )
        self.subjects, self.subject = np.unique([walk.subject for walk in walks], return_inverse=True)
        self.views, self.view = np.unique([walk.view for walk in walks], return_inverse=True)
        self.condition = np.array([walk.condition for walk in walks])
        present = dict.fromkeys(self.condition[self.probes].tolist())
        self.conditions = [name for name in dict.fromkeys([*protocol.probes, *sorted(present)]) if name in present]
        self.kind = protocol.matching
        if self.kind != "pooled" and len(self.views) == 1:
            self.kind = "pooled"
            self.notes.append("There is only one view, so the figures are for the same view, not across views.")
        if self.kind == "pooled" and ALL not in self.conditions and self.conditions[1:]:
            self.conditions.append(ALL)
        self.notes += self._gaps()

    def within(self, condition: str, probes: np.ndarray) -> np.ndarray:
        """Which of these walks count towards a condition."""
        return (self.condition[probes] == condition) | (condition == ALL)

    def _gaps(self) -> Iterator[str]:
        if len(unmated := np.setdiff1d(self.subject[self.probes], self.subject[self.gallery])):
            fate = "count as misses" if self.protocol.unmated == "miss" else "are left out of rank-k, mAP and mINP"
            yield f"Probes of subjects with no gallery sequence {fate}: {some_of(self.subjects[unmated].tolist())}."
        if self.kind == "pooled":
            return
        groups = {f"{name} probe": self.probes[self.within(name, self.probes)] for name in self.conditions}
        for name, members in (groups | ({"gallery": self.gallery} if self.kind == "cross-view" else {})).items():
            if absent := np.delete(self.views, self.view[members]).tolist():
                yield (
                    f"There is no {name} sequence in view {', '.join(absent)}. Means are over the remaining views, "
                    "and cannot be compared with published ones."
                )


@dataclass(frozen=True)
class Ranking:
    searches: np.ndarray
    """Of type `SEARCH`."""
    genuine: list[np.ndarray]
    """For each search, the distances to its mates."""
    thresholds: dict[tuple[str, float], float]
    """By condition and false accept rate, where there are enough impostor pairs."""
    nearest: np.ndarray
    """`[probes, NEAREST]` walk indices, among all that the probe is scored against; -1 where there are no more."""
    nearest_distances: np.ndarray


class _Smallest:
    """The lowest of a stream of values, without holding the stream."""

    def __init__(self, keep: int) -> None:
        self.seen, self._keep, self._bound, self._held = 0, keep, np.inf, 0
        self._pieces = [np.empty(0, np.float32)]

    def add(self, ascending: np.ndarray) -> None:
        self.seen += int(np.searchsorted(ascending, np.float32(np.inf)))
        self._pieces.append(ascending[: np.searchsorted(ascending, np.float32(self._bound))].copy())
        self._held += len(self._pieces[-1])
        if self._held > 2 * self._keep:
            self._bound = self.values()[-1]

    def values(self) -> np.ndarray:
        self._pieces = [np.sort(np.concatenate(self._pieces))[: self._keep]]
        self._held = len(self._pieces[0])
        return self._pieces[0]


def rank(matching: Matching, embeddings: np.ndarray, distance: Distance) -> Ranking:
    """`embeddings` has one row for each of the matching's walks. Ties count against the probe."""
    subjects, views = matching.subject[matching.gallery], matching.view[matching.gallery]
    cross_view = matching.kind == "cross-view"
    galleries = {view: views == view for view in np.unique(views)} if cross_view else {-1: views >= 0}
    sizes = {name: matching.within(name, matching.probes).sum() * len(views) for name in matching.conditions}
    impostors = {name: _Smallest(int(size * max(FALSE_ACCEPT_RATES)) + 1) for name, size in sizes.items()}
    searches, genuine = [], []
    nearest, nearest_distances = np.full((len(matching.probes), NEAREST), -1), np.zeros((len(matching.probes), NEAREST))
    rows = distance_rows(embeddings, matching.probes, matching.gallery, distance)
    for index, (probe, row) in enumerate(zip(matching.probes, rows, strict=True)):
        same, same_view = subjects == matching.subject[probe], views == matching.view[probe]
        barred = same_view if cross_view else same & same_view & (matching.kind == "mixed-views")
        for view, members in galleries.items():
            mates, others = np.sort(row[members & same & (cross_view | ~barred)]), np.sort(row[members & ~same])
            searches.append((probe, view, len(mates), *_outcome(mates, others)))
            genuine.append(mates)
            for name in {matching.condition[probe], ALL} & impostors.keys() if view != matching.view[probe] else ():
                impostors[name].add(others)
        row[barred] = np.inf
        best = np.argpartition(row, min(NEAREST, len(row)) - 1)[:NEAREST]
        best = best[np.lexsort((same[best], row[best]))][: np.isfinite(row[best]).sum()]
        nearest[index, : len(best)], nearest_distances[index, : len(best)] = matching.gallery[best], row[best]
    thresholds = {
        (name, rate): float(lowest.values()[int(lowest.seen * rate)])
        for name, lowest in impostors.items()
        for rate in FALSE_ACCEPT_RATES
        if lowest.seen * rate >= 1
    }
    return Ranking(np.array(searches, SEARCH), genuine, thresholds, nearest, nearest_distances)


def _outcome(mates: np.ndarray, others: np.ndarray) -> tuple[float, ...]:
    """From ascending distances. A mate at infinity is never found."""
    nearest_other = others[0] if len(others) else np.inf
    if not len(mates):
        return np.inf, 0, 0, np.inf, nearest_other
    found = np.arange(1, len(mates) + 1)
    ranks = np.where(np.isfinite(mates), found + np.searchsorted(others, mates, "right"), np.inf)
    return ranks[0], (found / ranks).mean(), len(mates) / ranks[-1], mates[0], nearest_other
