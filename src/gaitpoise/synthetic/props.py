"""Street objects and furniture, put together from rounded blocks. Each stands on Y = 0 and faces +Z."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gaitpoise.synthetic.chance import noise, pick
from gaitpoise.synthetic.fabrics import flat, shade, weave
from gaitpoise.synthetic.mesh import CHART, Mesh, blob, join_faces, vertex_normals, wrap
from gaitpoise.synthetic.skeleton import turn
from gaitpoise.synthetic.wardrobe import sample_fabric

Triple = Sequence[float] | np.ndarray

_BOX, _SOFT, _CYLINDER, _BALL = (0.06, 0.06), (0.4, 0.4), (1, 0.1), (1, 1)
_PAINT, _TRIM, _PRINT, _METAL, _WOOD, _STONE, _LEAF, _DARK = range(8)


class _Blocks:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng, self.draw = rng, rng.uniform
        self.parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def add(
        self, chart: int, form: tuple[float, float], centre: Triple, size: Triple, tilt: np.ndarray | None = None
    ) -> None:
        shape, faces = blob(*form, 16)
        vertices = shape * size / 2 * (1 + self.rng.normal(0, 0.16 * (chart == _LEAF), (len(shape), 1)))
        vertices = vertices if tilt is None else vertices @ tilt.T
        self.parts.append((vertices + centre, faces, wrap(shape, faces, chart, (1, -1))))

    def stand(self, chart: int, form: tuple[float, float], foot: Triple, size: Triple) -> None:
        self.add(chart, form, np.add(foot, (0, size[1] / 2, 0)), size)

    def legs(self, chart: int, width: float, height: float, depth: float) -> None:
        thickness = self.draw(0.035, 0.07)
        for x in (-0.44, 0.44):
            for z in (-0.42, 0.42):
                self.stand(chart, _BOX, (x * width, 0, z * depth), (thickness, height, thickness))

    def foliage(self, centre: Triple, size: Triple, squareness: float = 2) -> None:
        self.add(_LEAF, _BALL, centre, np.multiply(size, 0.6))
        tuft = 0.2 * float(np.prod(size)) ** (1 / 3)
        for direction in self.rng.normal(0, 1, (170, 3)):
            place = centre + direction / np.linalg.norm(direction, squareness) * self.draw(0.3, 0.44) * size
            self.add(_LEAF, _BALL, place, tuft * self.draw(0.6, 1.4, 3), turn("y", self.draw(0, 360)))

    def mesh(self) -> Mesh:
        rng = self.rng
        parts, faces, texels = (list(column) for column in zip(*self.parts, strict=True))
        vertices, joined = np.concatenate(parts, dtype=np.float32), join_faces(parts, faces)
        fabrics = (("sport", 0.15), ("outer", 0.1), ("sport", 1))
        charts = [weave(rng, sample_fabric(rng, *fabric), None) for fabric in fabrics]
        plain = ((120, 124, 128), (150, 106, 66), (168, 162, 150), (76, 116, 52), (30, 32, 36))
        charts += [flat(np.multiply(colour, self.draw(0.75, 1.25)) * rng.normal(1, 0.04, 3)) for colour in plain]
        grains = {_WOOD: (0.14, (70, 5)), _STONE: (0.1, (60, 50)), _LEAF: (0.28, (12, 10))}
        for index, chart in enumerate(charts):
            depth, cells = grains.get(index, (0.06, (12, 12)))
            charts[index] = shade(chart, 1 + depth * noise(rng, CHART, cells))
        return Mesh(vertices, vertex_normals(vertices, joined), joined, np.concatenate(texels), np.stack(charts))


def _boxes(b: _Blocks) -> None:
    height = 0.0
    for _ in range(b.rng.integers(1, 4)):
        size, chart = b.draw(0.35, 0.9, 3), pick(b.rng, {_WOOD: 2, _PAINT: 1, _PRINT: 1, _STONE: 1})
        b.add(chart, _BOX, (b.draw(-0.15, 0.15), height + size[1] / 2, 0), size, turn("y", b.draw(0, 90)))
        height += size[1] * 0.98


def _bin(b: _Blocks) -> None:
    form, width, height = pick(b.rng, {_CYLINDER: 1, (0.25, 0.1): 1}), b.draw(0.45, 0.7), b.draw(0.75, 1.05)
    b.stand(_TRIM, form, (0, 0, 0), (width, height, width))
    b.add(_PAINT, (form[0], 0.6), (0, height, 0), (width + 0.06, b.draw(0.08, 0.25), width + 0.06))
    b.add(_PRINT, _BOX, (0, height * 0.65, width / 2), (0.2, 0.18, 0.03))


def _bush(b: _Blocks) -> None:
    size = b.draw(0.8, 1.6, 3)
    b.foliage((0, size[1] * 0.4, 0), size)


def _planter(b: _Blocks) -> None:
    width, height = b.draw(0.95, 1.25), b.draw(0.35, 0.45)
    b.stand(pick(b.rng, {_STONE: 1, _WOOD: 1}), _BOX, (0, 0, 0), (width, height, 0.55))
    b.foliage((0, height + 0.2, 0), (width * 1.05, 0.6, 0.6), 4)


def _tree(b: _Blocks) -> None:
    trunk, crown = b.draw(1.2, 2), b.draw((2.2, 2.4, 2.2), (3.6, 4, 3.6))
    b.stand(_WOOD, _CYLINDER, (0, 0, 0), (0.24, trunk + 1, 0.24))
    b.foliage((0, trunk + crown[1] / 2, 0), crown)


def _sign(b: _Blocks) -> None:
    height, (width, board) = b.draw(0.9, 1.5), b.draw(0.5, 0.95, 2)
    for x in pick(b.rng, {(0.0,): 1, (-0.35, 0.35): 1}):
        b.stand(_METAL, _CYLINDER, (x * width, 0, -0.04), (0.06, height, 0.06))
    form, tilt = pick(b.rng, {_BOX: 3, _CYLINDER: 2, (1.9, 0.1): 1}), turn("x", 90)
    b.add(_PAINT, form, (0, height, 0), (width, 0.04, board), tilt)
    b.add(_PRINT, form, (0, height, 0.015), (width * 0.8, 0.04, board * 0.8), tilt)


def _railing(b: _Blocks) -> None:
    chart, width, height = pick(b.rng, {_METAL: 2, _WOOD: 2, _PAINT: 1, _DARK: 1}), b.draw(1.2, 2), b.draw(0.8, 1.3)
    bars, fill = int(b.rng.integers(4, 13)), b.draw(0.25, 0.7)
    for x in np.linspace(-width / 2, width / 2, bars):
        b.stand(chart, _BOX, (x, 0, 0), (min(fill * width / bars, 0.14), height, 0.04))
    for y in (0.2, b.draw(0.75, 1)):
        b.add(chart, _BOX, (0, y * height, -0.03), (width + 0.1, 0.08, 0.05))


def _seat(b: _Blocks) -> None:
    width, chart, slats = pick(b.rng, {0.5: 1, 1.5: 1}), pick(b.rng, {_WOOD: 2, _PAINT: 1}), int(b.rng.integers(1, 4))
    b.legs(_DARK, width, 0.45, 0.45)
    b.add(chart, _BOX, (0, 0.46, 0), (width, 0.06, 0.48))
    for x in (-0.44, 0.44):
        b.stand(_DARK, _BOX, (x * width, 0.4, -0.23), (0.05, 0.52, 0.04))
    for slat in range(slats):
        b.add(chart, _BOX, (0, 0.55 + (slat + 0.5) * 0.4 / slats, -0.2), (width, 0.32 / slats, 0.04))


def _table(b: _Blocks) -> None:
    width, depth, top = b.draw((0.8, 0.6, 0.05), (1.5, 0.9, 0.45))
    b.legs(_WOOD, width, 0.72, depth)
    b.add(pick(b.rng, {_WOOD: 2, _PRINT: 1}), _BOX, (0, 0.76 - top / 2, 0), (width, top, depth))
    for x in b.draw(-0.35, 0.35, b.rng.integers(4)):
        b.stand(_PAINT, _CYLINDER, (x * width, 0.75, 0), b.draw(0.08, 0.3, 3))


def _sofa(b: _Blocks) -> None:
    width = b.draw(0.8, 1.9)
    b.stand(_PAINT, _SOFT, (0, 0, 0), (width, 0.48, 0.85))
    b.stand(_PAINT, _SOFT, (0, 0.1, -0.35), (width, b.draw(0.75, 0.95), 0.28))
    b.add(_PRINT, _SOFT, (b.draw(-0.25, 0.25) * width, 0.62, -0.13), (0.4, 0.4, 0.16), turn("x", -20))
    for x in (-0.5, 0.5):
        b.stand(_PAINT, _SOFT, (x * width, 0, 0), (0.22, 0.66, 0.85))


def _car(b: _Blocks) -> None:
    length, cabin, roof = b.draw((3.4, 1.9, 1.35), (4.4, 2.8, 1.75))
    b.stand(_PAINT, _SOFT, (0, 0.2, 0), (length, 0.8, 1.7))
    b.stand(_DARK, (0.4, 0.6), (-0.25, 0.5, 0), (cabin, roof - 0.5, 1.58))
    b.add(_PAINT, _SOFT, (-0.25, roof - 0.04, 0), (cabin * 0.75, 0.14, 1.3))
    for x in (-0.31, 0.31):
        b.add(_DARK, _CYLINDER, (x * length, 0.33, 0), (0.66, 1.74, 0.66), turn("x", 90))
        b.add(_METAL, _CYLINDER, (x * length, 0.33, 0), (0.38, 1.78, 0.38), turn("x", 90))


def _suitcase(b: _Blocks) -> None:
    width, height = b.draw(0.4, 0.6), b.draw(0.5, 0.8)
    b.stand(_PAINT, (0.3, 0.3), (0, 0, 0), (width, height, 0.28))
    b.stand(_TRIM, _SOFT, (0, 0.08, 0.13), (width * 0.75, height / 2, 0.1))
    b.add(_DARK, _BOX, (0, height + 0.25, -0.1), (0.25, 0.04, 0.04))
    for x in (-0.1, 0.1):
        b.stand(_METAL, _BOX, (x, height - 0.05, -0.1), (0.025, 0.3, 0.025))


def _bollard(b: _Blocks) -> None:
    base, taper, tiers = b.draw(0.18, 0.4), b.draw(0, 0.85), 8
    b.stand(_DARK, _BOX, (0, 0, 0), (base * 1.3, 0.05, base * 1.3))
    for tier in range(tiers):
        width = base * (1 - taper * tier / tiers)
        b.stand(_TRIM if tier % 3 == 2 else _PAINT, _CYLINDER, (0, 0.1 * tier, 0), (width, 0.11, width))


def _parasol(b: _Blocks) -> None:
    width = b.draw(1, 1.5)
    b.stand(_METAL, _CYLINDER, (0, 0, 0), (0.04, 0.9, 0.04))
    b.add(_PRINT, (1, 1.6), (0, 0.9, 0), (width, 0.5, width))


def _heap(b: _Blocks) -> None:
    """No object in particular."""
    for _ in range(b.rng.integers(2, 7)):
        form, tilt = pick(b.rng, dict.fromkeys((_BOX, _SOFT, _CYLINDER, _BALL), 1)), turn("z", b.draw(0, 180))
        b.add(int(b.rng.integers(_LEAF)), form, b.rng.normal((0, 0.5, 0), 0.16), b.draw(0.15, 0.9, 3), tilt)


KINDS: dict[str, Callable[[_Blocks], None]] = {
    **{"boxes": _boxes, "bin": _bin, "bush": _bush, "planter": _planter, "tree": _tree, "sign": _sign},
    **{"railing": _railing, "seat": _seat, "table": _table, "sofa": _sofa, "car": _car, "suitcase": _suitcase},
    **{"bollard": _bollard, "parasol": _parasol, "heap": _heap},
}


def make_prop(rng: np.random.Generator, kind: str, position: Triple = (0, 0, 0)) -> Mesh:
    blocks = _Blocks(rng)
    KINDS[kind](blocks)
    mesh = blocks.mesh()
    return replace(mesh, vertices=mesh.vertices + np.asarray(position, np.float32))
