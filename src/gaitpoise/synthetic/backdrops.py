"""What stands behind a person: a painted scene, or a piece of one of the user's photos."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import read_image, read_images
from gaitpoise.synthetic.chance import noise, pick
from gaitpoise.synthetic.fabrics import flat, shade
from gaitpoise.synthetic.wardrobe import sample_colour

_GROUNDS = {
    (128, 126, 124): 5,
    (78, 78, 82): 3,
    (86, 124, 56): 5,
    (190, 170, 136): 2,
    (168, 98, 64): 2,
    (62, 104, 150): 1,
}
_WALLS = {
    (196, 188, 172): 4,
    (142, 88, 70): 2,
    (120, 122, 126): 3,
    (160, 192, 226): 3,
    (40, 46, 52): 3,
    (52, 80, 44): 3,
}


def list_photos(folder: Path) -> list[Path]:
    photos = [path for path, _ in read_images(folder, cv2.IMREAD_REDUCED_GRAYSCALE_8)]
    if not photos:
        raise GaitpoiseError(f"{folder} holds no pictures to use as backgrounds.")
    return photos


@lru_cache(maxsize=64)
def _photo(path: Path) -> np.ndarray:
    photo = read_image(path)
    while min(photo.shape[:2]) > 800:
        photo = cv2.pyrDown(photo)
    return photo


def photo_backdrop(rng: np.random.Generator, path: Path, side: int) -> np.ndarray:
    """A random square of the photo, more often from low down, where the ground is."""
    photo = _photo(path)
    span = max(1, int(min(photo.shape[:2]) * rng.uniform(0.4, 1)))
    top, left = (
        int((limit - span) * share) for limit, share in zip(photo.shape, (rng.beta(2, 1), rng.random()), strict=False)
    )
    square = cv2.resize(photo[top : top + span, left : left + span], (side, side))
    return cv2.flip(square, 1) if rng.random() < 0.5 else square


def painted_backdrop(rng: np.random.Generator, side: int) -> np.ndarray:
    """Ground with markings under a wall or sky, with buildings, foliage, crowds and poles in no sensible order."""
    size, draw = (side, side), rng.uniform
    horizon = int(side * draw(-0.1, 0.8))

    def tint(colour: object) -> list[float]:
        return (np.asarray(colour) * draw(0.65, 1.3) * rng.normal(1, 0.05, 3)).clip(0, 255).tolist()

    def any_colour() -> list[float]:
        return tint(sample_colour(rng, "top") if rng.random() < 0.5 else pick(rng, _WALLS))

    picture = flat(tuple(tint(pick(rng, _WALLS))), size)
    for _ in range(rng.integers(1, 7)):
        kind, x, y = (
            pick(rng, {"block": 4, "foliage": 2, "crowd": 1.5}),
            int(draw(-0.2, 1) * side),
            int(draw(-0.3, 1) * horizon if horizon > 0 else 0),
        )
        width = int(draw(0.15, 0.9) * side)
        if kind == "block":
            cv2.rectangle(picture, (x, y), (x + width, side), any_colour(), -1)
            step, pane = rng.integers(side // 24, side // 5, 2), any_colour()
            for left in range(x + 4, x + width - step[0], step[0]) if rng.random() < 0.6 else ():
                for top in range(y + 4, horizon, step[1]):
                    cv2.rectangle(picture, (left, top, int(step[0] * 0.6), int(step[1] * 0.6)), pane, -1)
        else:
            palette = np.array([any_colour() for _ in range(5)] if kind == "crowd" else [tint((62, 92, 46))])
            colours = palette[rng.integers(len(palette), size=70)] * draw(0.5, 1.4, (70, 1))
            spots = rng.normal((x, y, side / 45), (width / 2, width / 4, side / 90), (70, 3)).astype(int)
            for (column, row, radius), colour in zip(spots.tolist(), colours.tolist(), strict=True):
                cv2.circle(picture, (column, row), abs(radius), colour, -1)

    ground = flat(tuple(tint(pick(rng, _GROUNDS))), size)
    marking, vanishing = tint((215, 215, 210) if rng.random() < 0.5 else (70, 70, 70)), int(draw(-1, 2) * side)
    for _ in range(rng.integers(0, 7)):
        row = int(draw(horizon, side))
        ends = (
            ((vanishing, horizon - side // 4), (int(draw(-1, 2) * side), side))
            if rng.random() < 0.5
            else ((0, row), (side, row + int(rng.normal(0, 15))))
        )
        cv2.line(ground, *ends, marking, int(rng.integers(1, 4)), cv2.LINE_AA)
    picture[max(horizon, 0) :] = ground[max(horizon, 0) :]

    for _ in range(rng.integers(0, 9)):
        x, y = int(draw(0, side)), int(horizon + draw(0, 0.25) * side)
        if rng.random() < 0.5:
            tip = (x + int(rng.normal(0, 6)), y - int(draw(0.1, 0.9) * side))
            cv2.line(picture, (x, y), tip, any_colour(), int(rng.integers(1, side // 24)), cv2.LINE_AA)
        else:
            corners = rng.normal((x, y - side / 10), side * draw(0.02, 0.1), (5, 2)).astype(np.int32)
            cv2.fillConvexPoly(picture, cv2.convexHull(corners), any_colour(), cv2.LINE_AA)
    grain = sum(
        draw(0, depth) * noise(rng, size, (2 * cells, cells)) for cells, depth in ((3, 0.18), (12, 0.08), (50, 0.08))
    )
    return cv2.GaussianBlur(shade(picture, np.add(grain, 1)), (0, 0), draw(0.4, 1.2) ** 2 + 0.3)
