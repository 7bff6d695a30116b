"""What speaks for or against each other row of a track as a source for a row's hidden parts.

Two rows are at the same phase if they look alike where both are known, and if the rows before and after them do too.
The second part carries the phase through frames that show no legs, and needs no fixed period.
"""

import cv2
import numpy as np

REACH_S = 3.0
"""Rows that are further apart lend each other nothing."""

FEATURES = 24
_COARSE = (24, 16)
_LEGS_FROM = 13
_ERRATIC = 0.3
"""The share of its area by which a row differs from its best match. Walkers stay below 0.15."""

_LEAST_EVIDENCE = 0.01
"""With less of the moving outline known than this share, two rows count as neither alike nor unlike."""


def compare(canvases: np.ndarray, times_s: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """float32 `[T, N, FEATURES]`, for the rows `targets` against all `canvases`. The last marks usable pairs."""
    shapes, known = coarse(canvases[:, 0]), coarse(canvases[:, 2]) ** 2
    observed = canvases[:, 1].max((1, 2)) > 0
    anywhere = np.broadcast_to(observed[:, None], shapes.shape).astype(np.float32)
    chance = 2 * shapes[observed].var(0) + 1e-3
    unknown, legs = 1 - known[targets], slice(_LEGS_FROM * _COARSE[1], None)
    around = np.stack([cv2.blur(one.reshape(_COARSE), (5, 5)).ravel() for one in unknown]) * known[targets]

    def differ(rows: np.ndarray | slice, own: np.ndarray, other: np.ndarray, part: slice = slice(None)) -> np.ndarray:
        """`[2, rows, N]`: the weighted squared difference, and that of two rows taken by chance."""
        first, second, own, other = shapes[rows, part], shapes[:, part], own[:, part], other[:, part]
        difference = (own * first**2) @ other.T + own @ (other * second**2).T - 2 * (own * first) @ (other * second).T
        return np.stack([difference.clip(0), (own * chance[part]) @ other.T]) / chance.sum()

    every = slice(None)
    seen, strides = differ(every, known, known), differ(every, known, known, legs)
    guessed = differ(every, anywhere, anywhere)
    pairs = [seen[:, targets], differ(targets, around, known), differ(targets, unknown * anywhere[targets], anywhere)]
    diagonals = _Diagonals(times_s, targets)
    pairs += diagonals.averages(seen, (0.12, 0.5))
    pairs += diagonals.averages(strides, (0.15, 0.5, 1.5)) + diagonals.averages(guessed, (0.2,))
    difference, evidence = np.stack(pairs, 1)

    lags = (times_s - times_s[targets, None]).astype(np.float32)
    features = np.empty((FEATURES, *lags.shape), np.float32)
    features[:9] = np.log((difference + _LEAST_EVIDENCE) / (evidence + _LEAST_EVIDENCE) + 0.02)
    features[9:17] = 2 * np.sqrt(evidence[:8])
    features[17] = 2 * unknown @ known.T / (unknown.sum(1, keepdims=True) + 1)
    features[18], features[19], features[20] = np.tanh(10 * lags), np.log(np.abs(lags) + 0.02) / 2, lags == 0
    features[21], features[22] = 2 * np.exp(-10 * np.abs(lags)), np.log(diagonals.step_s * 25)
    features[23] = (np.abs(lags) <= REACH_S) & observed
    return np.moveaxis(features, 0, -1)


def is_erratic(shapes: np.ndarray, times_s: np.ndarray) -> bool:
    """Whether a second or more of clear rows, as uint8 canvases, shows a motion that does not come round again."""
    if len(times_s) < 2 or len(times_s) * np.median(np.diff(times_s)) < 1:
        return False
    small = coarse(shapes)
    unlike = distances(small, small) / (small.sum(1, keepdims=True) + 1)
    unlike[np.abs(times_s - times_s[:, None]) < 0.3] = np.inf
    return bool(np.median(unlike.min(1)) > _ERRATIC)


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

    def __init__(self, times_s: np.ndarray, targets: np.ndarray) -> None:
        count = len(times_s)
        self.step_s = max(float(np.median(np.diff(times_s))), 1e-3)
        most = min(int(REACH_S / self.step_s) + 1, 2 * count)
        wanted = times_s[:, None] + np.arange(-most, most + 1) * self.step_s
        partners = np.searchsorted((times_s[1:] + times_s[:-1]) / 2, wanted)
        self._exists = np.abs(times_s[partners] - wanted) < 0.75 * self.step_s
        self._partners = partners + count * np.arange(count)[:, None]
        self._lags = (times_s - times_s[targets, None]).astype(np.float32)
        columns = np.rint(self._lags / self.step_s).clip(-most, most).astype(int) + most
        self._columns = columns + (2 * most + 1) * np.arange(len(targets))[:, None]

    def averages(self, pairs: np.ndarray, spans_s: tuple[float, ...]) -> list[np.ndarray]:
        """From `[2, N, N]`, one `[2, T, N]` for each span."""
        table, averages = pairs.reshape(2, -1).take(self._partners, 1) * self._exists, []
        for span_s in spans_s:
            kernel = np.exp(-(np.abs(self._lags) / max(span_s, self.step_s)).clip(max=30))
            averages.append((kernel / kernel.sum(1, keepdims=True) @ table).reshape(2, -1).take(self._columns, 1))
        return averages
