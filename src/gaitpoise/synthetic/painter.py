"""Paints a person's charts: skin, face, and each garment over the last."""

import cv2
import numpy as np

from gaitpoise.synthetic.chance import noise
from gaitpoise.synthetic.fabrics import flat, folds, shade, weave
from gaitpoise.synthetic.layout import Chart, Layout
from gaitpoise.synthetic.mesh import CHART, bearings
from gaitpoise.synthetic.skeleton import SIDES
from gaitpoise.synthetic.wardrobe import Garment, Outfit, sample_fabric

_ANGLE = bearings(CHART[1]).astype(np.float32)[None]
_OFF_FRONT = np.abs(_ANGLE)
_SIDE_SEAM = np.abs(_OFF_FRONT - np.pi / 2)
_DARK = (22, 20, 20)


class Painter:
    """Paints one outfit into `charts`. A `photo` may be used as a fabric or a chest print."""

    def __init__(self, layout: Layout, outfit: Outfit, photo: np.ndarray | None = None) -> None:
        self.layout, self.outfit, self.photo = layout, outfit, photo
        self.rng = np.random.default_rng([outfit.seed, 1])
        self.heights = {
            chart: np.linspace(top, bottom, 2 * CHART[0] + 1, dtype=np.float32)[1::2, None]
            for chart, (top, bottom) in layout.spans.items()
        }
        self.creases = folds(self.rng, 1) - 1
        skin = shade(flat(outfit.skin), 1 + 0.035 * noise(self.rng, CHART, (20, 10)))
        self.charts = np.stack([skin] * len(Chart))
        self.charts[Chart.BAG] = self._cloth(Garment(sample_fabric(self.rng, "outer", 0.25), 0, slack=0.6))
        self.charts[Chart.HAT] = self._cloth(Garment(sample_fabric(self.rng, "top", 0.1), 0))
        self._legs()
        for garment in filter(None, (outfit.top, outfit.coat)):
            self._upper(garment)
        self._feet()
        self._straps()
        self._head()

    def _put(self, chart: Chart, paint: np.ndarray | tuple[float, ...], where: np.ndarray) -> None:
        """Apply a chart-sized picture or a colour."""
        picture = paint if np.ndim(paint) == 3 else flat(paint)
        mask = np.ascontiguousarray(np.broadcast_to(where, CHART)).view(np.uint8)
        cv2.copyTo(np.asarray(picture), mask, self.charts[chart])

    def _cloth(self, garment: Garment) -> np.ndarray:
        depth = self.rng.uniform(0.5, 1.3) * (0.07 + 0.17 * garment.slack) * (1.3 - garment.fabric.colour.mean() / 300)
        creases = np.roll(self.creases, self.rng.integers(CHART[0]), 0)
        return shade(weave(self.rng, garment.fabric, self.photo), 1 + np.float32(depth) * creases)

    def _legs(self) -> None:
        layout, outfit, y = self.layout, self.outfit, self.heights[Chart.LEG]
        if outfit.shoes:
            self._put(Chart.LEG, outfit.socks.fabric.colour, y < layout.hem(outfit.socks.hem))
        trousers, cloth = outfit.trousers, self._cloth(outfit.trousers)
        if not outfit.sporty:  # worn pale down the front and back
            cloth = shade(cloth, np.broadcast_to(1 + self.rng.uniform(0, 0.2) * np.cos(2 * _ANGLE), CHART).copy())
        high_cut = 0.07 * (trousers.hem < 0.2) * np.sin(_ANGLE)
        worn = (y < layout.waist) & (y > layout.hem(trousers.hem) - 0.008 + high_cut)
        self._put(Chart.LEG, cloth, worn)
        self._put(Chart.TORSO, cloth, y < layout.waist)
        if outfit.sporty and self.rng.random() < 0.4:
            self._put(
                Chart.LEG, trousers.fabric.trim, worn & (np.abs(_ANGLE - np.pi / 2) < self.rng.uniform(0.08, 0.3))
            )
        elif self.rng.random() < 0.5:
            self._put(Chart.TORSO, _DARK, np.abs(y - layout.waist + 0.02) < 0.016)
        if outfit.skirt:
            self._hang(self._cloth(outfit.skirt), outfit.skirt, y < layout.waist)

    def _hang(self, cloth: np.ndarray, garment: Garment, where: np.ndarray) -> None:
        """Paint the torso down to a hem, and the legs nearly as far, in case they press through."""
        y, hem = self.heights[Chart.TORSO], self.layout.hem(garment.hem)
        self._put(Chart.TORSO, cloth, where & (y > hem - 0.01))
        self._put(Chart.LEG, cloth, y > hem + 0.15 * max(garment.hem, 0))

    def _upper(self, garment: Garment) -> None:
        layout, rng, y, along = self.layout, self.rng, self.heights[Chart.TORSO], self.heights[Chart.ARM]
        cloth, trim = self._cloth(garment), garment.fabric.trim
        if garment.thickness > 0.02:  # quilting
            cloth = shade(cloth, np.broadcast_to(0.8 + 0.3 * np.abs(np.sin(y * rng.uniform(25, 50))), CHART).copy())
        self.charts[Chart.COLLAR] = flat(trim) if self.outfit.collar == "scarf" else cloth
        neckline = layout.neck + 0.005 - (0.025 + garment.neckline) * (1 - _OFF_FRONT / 1.3).clip(0) ** 0.6
        closed = (garment.opening <= _OFF_FRONT) & (y < neckline)
        self._hang(cloth, garment, closed)
        body = closed & (y > layout.hem(garment.hem))
        cuff = layout.cuff(garment.sleeve) - 0.004
        if garment.sleeve:
            contrasting = garment is self.outfit.top and rng.random() < 0.1
            self._put(Chart.ARM, trim if contrasting else cloth[::-1].copy(), along > cuff)
        if garment is self.outfit.coat or self.outfit.collar == "collar":
            self._put(Chart.TORSO, garment.fabric.colour * 0.55, body & (_OFF_FRONT - garment.opening < 0.05))
            return
        if rng.random() < 0.1 + 0.35 * self.outfit.sporty:
            self._put(Chart.TORSO, trim, body & ((rng.uniform(0, 0.35) > _SIDE_SEAM) | (y > neckline - 0.02)))
            self._put(Chart.ARM, trim, (along > cuff) & (along < cuff + 0.025) & (garment.sleeve > 0))
        if rng.random() < 0.3 + 0.45 * self.outfit.sporty:
            self._print(body, trim)

    def _print(self, body: np.ndarray, ink: np.ndarray) -> None:
        """Lettering or a picture on the chest, and for sport a number on the back."""
        rng, y = self.rng, self.heights[Chart.TORSO]
        middle = self.layout.shoulder - rng.uniform(0.08, 0.17)
        panel = body & (np.abs(y - middle) < rng.uniform(0.02, 0.11)) & (rng.uniform(0.3, 0.8) > _OFF_FRONT)
        if self.photo is not None and rng.random() < 0.3:
            self._put(Chart.TORSO, cv2.resize(self.photo, CHART[::-1]), panel)
        else:
            self._put(Chart.TORSO, ink, panel & (noise(rng, CHART, (70, 60)) > rng.uniform(-0.8, 0.5)))
        if self.outfit.sporty and rng.random() < 0.6:
            digits, row = np.zeros(CHART, np.uint8), int(np.argmax(y < middle - 0.1))
            cv2.putText(digits, str(rng.integers(1, 40)), (50, row), cv2.FONT_HERSHEY_SIMPLEX, 0.75, 255, 2)
            self._put(Chart.TORSO, ink, body & (np.roll(digits, CHART[1] // 2, 1) > 127))

    def _feet(self) -> None:
        shoes, y = self.outfit.shoes, self.heights[Chart.LEG]
        if shoes:
            top = self.layout.hem(shoes.hem) + 0.015 * np.cos(_ANGLE)
            if shoes.hem > 1.9:  # long trousers fall over low shoes
                top = top.clip(max=self.layout.hem(self.outfit.trousers.hem) + 0.01)
            self._put(Chart.LEG, self._cloth(shoes), y < top)
            if self.rng.random() < 0.4:
                self._put(Chart.LEG, shoes.fabric.trim, (y < 0.06) & (noise(self.rng, CHART, (90, 16)) > 0.6))
            self._put(Chart.LEG, (215, 213, 208) if self.rng.random() < 0.4 else _DARK, y < 0.012)

    def _straps(self) -> None:
        layout, y, strap = self.layout, self.heights[Chart.TORSO], self.charts[Chart.BAG]
        drop = layout.neck - y
        if self.outfit.bag == "backpack":
            path = np.interp(drop, (0, 0.08, 0.2, 0.33), (1.5, 0.85, 0.7, 1.4))
            self._put(
                Chart.TORSO, strap, (np.abs(_SIDE_SEAM - np.pi / 2 + path) < 0.17) & (drop > 0.02) & (drop < 0.33)
            )
        if self.outfit.bag == "shoulder" and self.rng.random() < 0.6:
            path = SIDES[self.outfit.bag_side] * np.interp(drop, (0.02, 0.1, 0.4, 0.55), (-1, -0.55, 0.6, 1))
            self._put(Chart.TORSO, strap, (np.abs(np.sin(_ANGLE) - path) < 0.13) & (drop > 0.02) & (drop < 0.55))

    def _head(self) -> None:
        rng, outfit, y = self.rng, self.outfit, self.heights[Chart.HEAD]
        rise = (y - self.layout.eyes) / self.layout.scale

        def spot(angle: float, height: float, half_angle: float, half_height: float) -> np.ndarray:
            return ((_OFF_FRONT - angle) / half_angle) ** 2 + ((rise - height) / half_height) ** 2 < 1

        hair = shade(
            flat(outfit.hair_colour), 1 + 0.2 * noise(rng, CHART, (60, 50) if outfit.hair == "curly" else (7, 50))
        )
        self.charts[Chart.HAIR] = hair
        if not self.layout.body.female and rng.random() < 0.25:
            beard = outfit.skin + rng.uniform(0.3, 0.95) * (outfit.hair_colour - outfit.skin)
            self._put(Chart.HEAD, beard, (_OFF_FRONT < 1.3) & (rise < -0.052 + 0.02 * _OFF_FRONT**2) & (rise > -0.13))
        self._put(Chart.HEAD, outfit.skin * 0.76, spot(0.35, 0.003, 0.26, 0.014))
        self._put(Chart.HEAD, (48, 38, 36), spot(0.35, 0, 0.15, 0.0055))
        self._put(Chart.HEAD, outfit.hair_colour * 0.8, spot(0.38, 0.019, 0.25, 0.004))
        self._put(Chart.HEAD, outfit.skin * [0.72, 0.5, 0.52], spot(0, -0.066, 0.26, 0.007))
        if rng.random() < 0.12:
            glasses = spot(0.36, -0.002, 0.33, rng.uniform(0.008, 0.02)) | (
                (np.abs(rise - 0.005) < 0.003) & (_OFF_FRONT < 1.5)
            )
            self._put(Chart.HEAD, _DARK, glasses)
        scalp = y > np.maximum(self.layout.hairline(outfit.hair, _ANGLE), self.layout.eyes - 0.09)
        stubble = outfit.skin + rng.uniform(0, 0.9) * (outfit.hair_colour - outfit.skin)
        self._put(Chart.HEAD, stubble if outfit.hair == "shaved" else hair, scalp)
