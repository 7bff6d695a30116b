"""What speaks for or against each other row of a track as a source for a row's hidden parts.

Two rows are at the same phase if they look alike where both are known, and if the rows before and after them do too.
The second part carries the phase through frames that show no legs, and needs no fixed period. Arms that swing and a
head that rises and falls tell the phase as well, once slow changes of view are taken out.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from gaitpoise.temporal.canvas import SIZE, Canvases, trend

REACH_S = 3.0
"""Rows that are further apart lend each other nothing."""

FEATURES = 32
_COARSE = (24, 16)
_HEAD, _LEGS = slice(_COARSE[1], 4 * _COARSE[1]), slice(13 * _COARSE[1], None)
_SLOW_S = 0.22
"""The memory of a trend that follows the camera and the view, but not the steps."""

_MOST_SWAY = 3
"""In canvas pixels. More is a jolt of the camera."""

_ERRATIC = 0.3
"""The share of its area by which a row differs from its best match. Walkers stay below 0.15."""

_LEAST_EVIDENCE = 0.01
"""With less of the moving outline known than this share, two rows count as neither alike nor unlike."""


class Likeness:
    """Between the rows of one track, given as canvases and the windows that they show."""

    def __init__(self, canvases: Canvases, windows: np.ndarray, times_s: np.ndarray) -> None:
        self.shapes, self._known = coarse(canvases.silhouettes), coarse(canvases.known) ** 2
        self._times_s, self._observed = times_s, self._known.any(1)
        shapes, known, observed = self.shapes, self._known, self._observed[:, None].astype(np.float32)
        slow = trend(times_s, self._observed, _SLOW_S)
        motion, places = shapes - slow @ shapes, np.c_[windows[:, ::2].mean(1), windows[:, 1]]
        steps = (windows[:, 3:] - windows[:, 1:2]) / SIZE[0]
        sway = ((places - slow @ places) / steps).clip(-_MOST_SWAY, _MOST_SWAY).astype(np.float32)
        head = known[:, _HEAD].mean(1, keepdims=True) ** 2
        self._rise, self._chance = (sway * head)[:, 1], _chance(shapes, self._observed)

        self._seen, self._diagonals = _differ(shapes, known, self._chance), _Diagonals(times_s)
        measures = (
            (_differ(shapes[:, _LEGS], known[:, _LEGS], self._chance[_LEGS], self._chance.sum()), (0.15, 0.5, 1.5)),
            (self._seen, (0.12, 0.5)),
            (_differ(motion, known, _chance(motion, self._observed)), (0.2, 1.0)),
            (_differ(sway[:, 1:], head, _chance(sway[:, 1:], self._observed)), (0.25, 1.0)),
            (_differ(sway[:, :1], head, _chance(sway[:, :1], self._observed)), (0.5,)),
            (_differ(motion, observed, _chance(motion, self._observed)), (0.15, 0.5)),
        )
        self._tables = [(self._diagonals.table(pairs), spans_s) for pairs, spans_s in measures]

    def sources(self, targets: np.ndarray) -> np.ndarray:
        """The observed rows within reach of any of the rows `targets`."""
        return np.flatnonzero((np.abs(self._times_s - self._times_s[targets, None]) <= REACH_S).any(0) & self._observed)

    def features(self, targets: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """float32 `[T, FEATURES, S]`. The last marks the pairs that are within reach."""
        shapes, known, unknown = self.shapes[sources], self._known[sources], 1 - self._known[targets]
        around = np.stack([cv2.blur(one.reshape(_COARSE), (5, 5)).ravel() for one in unknown]) * self._known[targets]
        guessed = unknown * self._observed[targets, None]
        first, pairs = self.shapes[targets], [self._seen[:, targets[:, None], sources]]
        for own, other in ((around, known), (guessed, np.ones_like(known))):
            weighted = other * shapes
            difference = (own * first**2) @ other.T + own @ (weighted * shapes).T - 2 * (own * first) @ weighted.T
            pairs.append(np.stack([difference.clip(0), (own * self._chance) @ other.T]) / self._chance.sum())
        pairs += self._diagonals.averages(self._tables, targets, sources)
        difference, evidence = np.stack(pairs, 2)

        lags = (self._times_s[sources] - self._times_s[targets, None]).astype(np.float32)
        distance, rise = np.abs(lags), self._rise[targets, None]
        features = np.empty((len(targets), FEATURES, len(sources)), np.float32)
        features[:, :15] = np.log((difference + _LEAST_EVIDENCE) / (evidence + _LEAST_EVIDENCE) + 0.02)
        features[:, 15:23] = 2 * np.sqrt(evidence[:, [0, 1, 2, 3, 4, 5, 7, 10]])
        rest = (
            2 * unknown @ known.T / (unknown.sum(1, keepdims=True) + 1),
            rise,
            np.abs(rise - self._rise[sources]),
            np.tanh(10 * lags),
            np.log(distance + 0.02) / 2,
            lags == 0,
            2 * np.exp(-10 * distance),
            np.log(self._diagonals.step_s * 25),
            distance <= REACH_S,
        )
        for index, feature in enumerate(rest, 23):
            features[:, index] = feature
        return features

    def is_erratic(self, clear: np.ndarray) -> bool:
        """Whether a second or more of the rows marked `clear` shows a motion that does not come round again."""
        shapes, times_s = self.shapes[clear], self._times_s[clear]
        if len(times_s) < max(1 / self._diagonals.step_s, 4):
            return False
        unlike = distances(shapes, shapes) / (shapes.sum(1, keepdims=True) + 1)
        unlike[np.abs(times_s - times_s[:, None]) < 0.3] = np.inf
        return bool(np.median(unlike.min(1)) > _ERRATIC)


def _chance(values: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """The squared difference, in each of `[N, K]` values, between two rows taken by chance."""
    return 2 * values[observed].var(0) + 1e-3


def _differ(values: np.ndarray, known: np.ndarray, chance: np.ndarray, whole: float | None = None) -> np.ndarray:
    """`[2, N, N]`: the squared difference where both rows are known, and that by chance, as shares of the `whole`."""
    known, weighted = np.broadcast_to(known, values.shape).copy(), known * values
    squares, spread = (weighted * values) @ known.T, known * np.sqrt(chance)
    difference = (squares + squares.T - 2 * (weighted @ weighted.T)).clip(0)
    return np.stack([difference, spread @ spread.T]) / (whole or chance.sum())


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Squared, between all rows of one and of the other."""
    return ((first**2).sum(1)[:, None] + (second**2).sum(1) - 2 * first @ second.T).clip(0)


def coarse(images: np.ndarray) -> np.ndarray:
    """uint8 canvases as float32 `[N, 384]` of 0..1."""
    size = (_COARSE[1], len(images) * _COARSE[0])
    small = cv2.resize(images.reshape(-1, images.shape[2]), size, interpolation=cv2.INTER_AREA)
    return small.reshape(len(images), -1) * np.float32(1 / 255)


class _Diagonals:
    """Averages over nearby pairs of rows that lie the same time apart."""

    def __init__(self, times_s: np.ndarray) -> None:
        count, self._times_s = len(times_s), times_s
        self.step_s = max(float(np.median(np.diff(times_s))), 1e-3)
        self._most = min(int(REACH_S / self.step_s) + 1, 2 * count)
        wanted = times_s[:, None] + np.arange(-self._most, self._most + 1) * self.step_s
        partners = np.searchsorted((times_s[1:] + times_s[:-1]) / 2, wanted)
        self._exists = np.abs(times_s[partners] - wanted) < 0.75 * self.step_s
        self._partners = partners + count * np.arange(count)[:, None]

    def table(self, pairs: np.ndarray) -> np.ndarray:
        """`[2, N, N]`, with the time between two rows in place of the second row."""
        return pairs.reshape(2, -1).take(self._partners, 1) * self._exists

    def averages(
        self, tables: Sequence[tuple[np.ndarray, Sequence[float]]], targets: np.ndarray, sources: np.ndarray
    ) -> list[np.ndarray]:
        """One `[2, T, S]` for each table and each of its spans in seconds."""
        lags = (self._times_s - self._times_s[targets, None]).astype(np.float32)
        columns = np.rint(lags[:, sources] / self.step_s).clip(-self._most, self._most).astype(int) + self._most
        columns += (2 * self._most + 1) * np.arange(len(targets))[:, None]
        averages, distance = [], np.abs(lags)
        for table, spans_s in tables:
            for span_s in spans_s:
                kernel = np.exp(np.maximum(distance / -max(span_s, self.step_s), -30))
                averages.append((kernel / kernel.sum(1, keepdims=True) @ table).reshape(2, -1).take(columns, 1))
        return averages
