"""Builds the surfaces of clothes, hair and bags around a body."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from gaitpoise.synthetic.layout import PARTS, Chart, Layout
from gaitpoise.synthetic.mesh import Sections, blob, tube, vertex_normals, wrap
from gaitpoise.synthetic.skeleton import BONE, BONES, REST_ARM_DEGREES, SIDES, turn
from gaitpoise.synthetic.wardrobe import Garment, Outfit

HANGING, CARRIED = len(BONES), len(BONES) + 1
"""Two bones beyond the body's: one for cloth that hangs around both legs, and one for a bag in the hand."""

_RIGID = np.eye(len(BONES) + 2, dtype=np.float32)


@dataclass(frozen=True)
class Piece:
    vertices: np.ndarray
    faces: np.ndarray
    texels: np.ndarray
    weights: np.ndarray


class Tailor:
    """Fits one outfit to one body. `pieces` starts with the body itself."""

    def __init__(self, layout: Layout, outfit: Outfit) -> None:
        self.layout, self.outfit, self.rng = layout, outfit, np.random.default_rng([outfit.seed, 0])
        self.weights = np.pad(layout.body.weights, ((0, 0), (0, 2)))
        self.padded = self._pad()
        faces = np.concatenate([layout.faces[part] for part in PARTS])
        texels = np.concatenate([layout.texels(layout.body.vertices, layout.faces[part], part) for part in PARTS])
        self.pieces = [Piece(self.padded, faces, texels, self.weights)]

        self.back = float(self.padded[layout.faces["torso"], 2].min())
        self.half_width = float(self.padded[layout.faces["left_leg"], 0].max())
        if outfit.skirt:
            self._drape(outfit.skirt, layout.waist)
        if outfit.outer and outfit.outer.slack > 0.1:
            self._drape(outfit.outer, layout.shoulder - 0.06 * layout.scale, over=0.008 * bool(outfit.skirt))
        for side in SIDES:
            self._sleeve(f"{side}_arm")
            self._trouser_leg(f"{side}_leg")
            self._shoe(side)
        self._hair()
        self._hat()
        self._collar()
        self._bag()

    def _pad(self) -> np.ndarray:
        """The body's vertices, pushed out by the thickness of what covers the torso and arms."""
        layout, outer, body = self.layout, self.outfit.outer, self.layout.body
        if outer is None:
            return body.vertices
        heights = body.vertices[:, 1]
        covered = np.clip((layout.neck + 0.01 - heights) / 0.04, 0, 1) * (heights > layout.hem(min(outer.hem, 0)))
        for side in SIDES:
            arm = np.unique(layout.faces[f"{side}_arm"])
            covered[arm] = layout.local(body.vertices[arm], f"{side}_arm")[:, 1] > layout.cuff(outer.sleeve) + 0.04
        return body.vertices + vertex_normals(body.vertices, body.faces) * covered[:, None] * outer.thickness

    def _cut(self, part: str, levels: np.ndarray, columns: int, *others: str) -> Sections:
        faces = np.concatenate([self.layout.faces[name] for name in (part, *others)])
        return Sections(self.layout.local(self.padded, part), faces, levels, columns)

    def _add(self, part: str, rings: np.ndarray, chart: Chart | None = None, bone: int | None = None) -> Piece:
        """Add a tube given in a part's frame. It moves with `bone`, or else with the nearest skin."""
        origin, rotation = self.layout.frame(part)
        vertices, faces = tube(rings @ rotation.T + origin)
        if bone is None:
            skin = np.unique(self.layout.faces[part])
            weights = self.weights[skin[KDTree(self.padded[skin]).query(vertices, 4)[1]]].mean(1)
        else:
            weights = _RIGID[[bone] * len(vertices)]
        self.pieces.append(Piece(vertices, faces, self.layout.texels(vertices, faces, part, chart), weights))
        return self.pieces[-1]

    def _add_blob(
        self,
        chart: Chart,
        bone: int,
        centre: object,
        size: object,
        roundness: float = 1,
        tilt: np.ndarray | None = None,
    ) -> None:
        shape, faces = blob(roundness)
        vertices = shape * np.asarray(size) / 2 * (1 + self.rng.normal(0, 0.025, (len(shape), 1)))
        vertices = (vertices if tilt is None else vertices @ tilt.T) + np.asarray(centre)
        self.pieces.append(Piece(vertices, faces, wrap(shape, faces, chart, (1, -1)), _RIGID[[bone] * len(shape)]))

    def _folds(self, cut: Sections, depth: float) -> np.ndarray:
        """Bumps that are partly whole rings, as where cloth bunches, and that fade towards the top."""
        rows, columns = cut.reach.shape
        bumps = self.rng.normal(0, depth, (rows, columns)) + self.rng.normal(0, depth / 2, (rows, 1))
        return bumps * np.linspace(0, 3, rows).clip(max=1)[:, None]

    def _drape(self, garment: Garment, top: float, over: float = 0) -> None:
        """The body of a shirt, coat or skirt."""
        layout = self.layout
        hem = layout.hem(garment.hem)
        if hem > top - 0.1:
            return
        levels = np.linspace(top, hem, int((top - hem) / 0.06) + 3)
        cut = self._cut("torso", levels, 24, "left_leg", "right_leg")
        below = (layout.hip - levels).clip(0)[:, None]
        hanging = np.where(below > 0, 1, min(1, 0.2 + garment.slack))
        reach = cut.reach + hanging * (np.maximum.accumulate(cut.reach) - cut.reach)
        slack = (0.004 + over + 0.014 * garment.slack) * ((top - levels) / 0.15).clip(max=1)[:, None]
        pleats = self.rng.normal(0, 0.12, 24) * garment.flare * below
        if garment.hem < 0.15 and self.rng.random() < 0.45:  # tucked in, or gathered by a band
            reach[-1], slack[-1] = cut.reach[-1], 0.005 + over
        reach = reach + slack + garment.flare * below - 0.003
        piece = self._add("torso", cut.rings(reach, self._folds(cut, 0.001 + 0.003 * garment.slack) + pleats))
        share = ((layout.hip + 0.06 - piece.vertices[:, 1:2]) / 0.14).clip(0, 1)
        piece.weights[:] += share * (_RIGID[HANGING] - piece.weights)
        self.back = min(self.back, float(piece.vertices[piece.vertices[:, 1] > layout.waist - 0.01, 2].min()))
        near_hips = piece.vertices[:, 1] > layout.hip - 0.12
        self.half_width = max(self.half_width, float(piece.vertices[near_hips, 0].max()))

    def _loosen(self, part: str, top: float, bottom: float, slack: float, radii: np.ndarray) -> None:
        """A sleeve or trouser leg, at least as wide as `radii` at its top and bottom."""
        levels = np.linspace(top, bottom, int((top - bottom) / 0.05) + 3)
        cut = self._cut(part, levels.clip(self.layout.ankle + 0.04) if "leg" in part else levels, 12)
        cut.levels = levels
        loose = np.maximum(cut.reach + 0.002 + 0.008 * slack, cut.circles(np.linspace(radii[0], radii[1], len(levels))))
        reach = cut.reach + ((top - levels) / 0.08).clip(max=1)[:, None] * (loose - cut.reach)
        self._add(part, cut.rings(reach, self._folds(cut, 0.001 + 0.003 * slack)))

    def _sleeve(self, part: str) -> None:
        outer = self.outfit.outer
        if outer and outer.sleeve > 0.4 and outer.slack > 0.1:
            upper = 0.04 + 0.016 * outer.slack + 0.7 * outer.thickness
            radii = np.array([upper, upper * (0.7 if outer.sleeve > 1.2 else 1)]) * self.layout.scale
            self._loosen(part, self.layout.cuff(0.2), self.layout.cuff(outer.sleeve), outer.slack, radii)

    def _trouser_leg(self, part: str) -> None:
        layout, trousers, shoes = self.layout, self.outfit.trousers, self.outfit.shoes
        hem = trousers.hem
        if shoes and shoes.hem < 1.9:
            self._loosen(part, layout.hem(shoes.hem - 0.08), layout.ankle, 0.3, np.array([0.05, 0.045]))
            hem = min(hem, shoes.hem)
        if trousers.slack > 0.1 and hem > 0.25:
            taper = np.random.default_rng(self.outfit.seed).uniform(0.6, 0.9)
            upper = (0.068 + 0.032 * trousers.slack) * layout.scale
            radii = upper * np.array([1, np.interp(hem, (0.8, 2), (1, taper))])
            self._loosen(part, layout.hem(0.08), layout.hem(hem), trousers.slack, radii)

    def _shoe(self, side: str) -> None:
        """Cut across the foot from toe to heel."""
        if self.outfit.shoes is None:
            return
        part, forward = f"{side}_leg", turn("x", 90)
        points, faces = self.layout.local(self.padded, part), self.layout.faces[part]
        faces = faces[points[faces, 1].min(1) < self.layout.ankle - 0.01]
        points = np.minimum(points, [np.inf, self.layout.ankle + 0.015, np.inf]) @ forward
        toe, heel = points[faces, 1].max(), points[faces, 1].min()
        cut = Sections(points, faces, toe + (heel - toe) * np.array([0.06, 0.1, 0.2, 0.35, 0.55, 0.75, 0.88, 0.94]), 12)
        cut.levels = toe + (heel - toe) * np.array([-0.02, 0.04, 0.16, 0.33, 0.55, 0.75, 0.94, 1.01])
        reach = cut.reach + self.outfit.shoes.thickness * np.array([0.3, 1, 1, 1, 1, 1, 1, 0.3])[:, None]
        self._add(part, cut.rings(reach) @ forward.T, bone=BONE[f"{side}_foot"])

    def _cover_head(self, chart: Chart, thickness: float, ends: str | float, taper: float, roughness: float) -> None:
        """A shell over the skull, down to a style's hairline or to a height above the eyes."""
        layout, crown = self.layout, self.layout.body.height
        brow = layout.eyes + 0.025
        cut = self._cut("head", crown - (crown - brow) * np.linspace(0.03, 1, 8), 20)
        dome = cut.rings(np.maximum.accumulate(cut.reach) + thickness)
        bottom = layout.hairline(ends, cut.angles) if isinstance(ends, str) else np.full(20, layout.eyes + ends)
        heights = crown - np.linspace(0.1, 1, 9)[:, None] ** 2 * (crown - bottom)
        row = ((crown - heights) / (crown - brow) * 7).clip(0, 6.999)
        above, columns = row.astype(int), np.arange(20)
        rings = dome[above, columns] + (row % 1)[..., None] * (dome[above + 1, columns] - dome[above, columns])
        fall = (brow - heights).clip(0)
        rings[..., ::2] *= (1 - taper * fall.clip(max=0.12) + self.rng.normal(0, roughness, fall.shape))[..., None]
        rings[..., 1] = heights + thickness * ((heights - brow) / (crown - brow)).clip(0)
        on_back = ((layout.neck + 0.08 - heights) / 0.16).clip(0, 1)
        behind = self.back - layout.frame("head")[0][2] - 0.012 - dome[-1, :, 2].min()
        rings[..., 2] += on_back * min(behind, 0) * (np.abs(cut.angles) > 1.7)
        piece = self._add("head", rings, chart, BONE["head"])
        share = ((layout.eyes - 0.07 - piece.vertices[:, 1:2]) / 0.14).clip(0, 1)
        piece.weights[:] += share * (_RIGID[BONE["chest"]] - piece.weights)

    def _hair(self) -> None:
        style, draw, head = self.outfit.hair, self.rng.uniform, BONE["head"]
        if style == "shaved" or self.outfit.hat == "hood":
            return
        full = {"curly": 0.035, "long": 0.018, "bob": 0.022, "short": 0.018}.get(style, 0.008)
        thickness = draw(0.4, 1) * full if self.outfit.hat == "none" else 0.004
        taper = draw(-1, 0.8) if style in ("long", "bob") else 2.8
        self._cover_head(Chart.HAIR, thickness + 0.002, style, taper, 0.05 if style == "curly" else 0.02)
        knot = self.layout.frame("head")[0] + [0, self.layout.eyes + draw(-0.01, 0.07), -0.115]
        if style == "bun":
            self._add_blob(Chart.HAIR, head, knot, draw(0.065, 0.1, 3))
        if style == "ponytail":
            length, tilt = draw(0.14, 0.3), turn("z", draw(-15, 15)) @ turn("x", draw(5, 35))
            self._add_blob(Chart.HAIR, head, knot - tilt[:, 1] * length * 0.4, (0.06, length, 0.055), 0.9, tilt)

    def _hat(self) -> None:
        kind, draw = self.outfit.hat, self.rng.uniform
        if kind == "none":
            return
        if kind == "hood":
            return self._cover_head(Chart.COLLAR, draw(0.025, 0.04), "hood", 0.5, 0.025)
        thickness, edge = {"cap": (0.013, 0.035), "beanie": (0.02, 0.02), "brimmed": (0.02, 0.04)}.get(
            kind, (0.03, 0.02)
        )
        self._cover_head(Chart.HAT, thickness, edge, 0, 0.005)
        centre = self.layout.frame("head")[0] + [0, self.layout.eyes + edge + 0.003, 0]
        if kind == "cap":
            peak = centre + np.array([0, 0, 0.1 if self.rng.random() < 0.9 else -0.1])
            self._add_blob(Chart.HAT, BONE["head"], peak, (0.15, 0.018, 0.17), 0.8, turn("x", draw(-5, 15)))
        if kind == "brimmed":
            width = draw(0.28, 0.4)
            self._add_blob(Chart.HAT, BONE["head"], centre, (width, 0.025, width + 0.02), 1, turn("x", draw(-10, 3)))

    def _collar(self) -> None:
        kind, draw, chest = self.outfit.collar, self.rng.uniform, BONE["chest"]
        neck, tilt = self.layout.body.heads[BONE["neck"]], turn("x", 22)
        if kind != "none":
            bulk = (0.145 + 1.5 * (self.outfit.outer.thickness if self.outfit.outer else 0)) * self.layout.scale
            size = (bulk + 0.03, draw(0.09, 0.12), bulk + 0.04) if kind == "scarf" else (bulk, draw(0.04, 0.08), bulk)
            self._add_blob(Chart.COLLAR, chest, neck + np.array([0, -0.002, 0.0]), size, 0.8, tilt)
        if kind == "hood" and self.outfit.hat != "hood":
            size = (draw(0.2, 0.27), draw(0.15, 0.22), draw(0.1, 0.14))
            self._add_blob(Chart.COLLAR, chest, (0, neck[1] - 0.045, self.back + 0.012), size, 0.9, tilt)

    def _bag(self) -> None:
        layout, kind, draw = self.layout, self.outfit.bag, self.rng.uniform
        sign = SIDES[self.outfit.bag_side]
        if kind == "backpack":
            size = draw((0.27, 0.34, 0.13), (0.36, 0.52, 0.25)) * layout.scale
            centre = np.array([0, layout.shoulder + draw(-0.05, 0.05) - size[1] / 2, self.back - size[2] * 0.35])
            self._add_blob(Chart.BAG, BONE["chest"], centre, size, draw(0.45, 0.75) // 0.1 * 0.1, turn("x", draw(0, 9)))
            pocket = centre - size * [0, 0.18, 0.42]
            self._add_blob(Chart.BAG, BONE["chest"], pocket, size * [0.75, 0.5, 0.5], 0.5)
        if kind == "shoulder":
            size, around = draw((0.07, 0.17, 0.2), (0.14, 0.33, 0.4)), turn("y", sign * draw(-15, 50))
            centre = around @ [sign * (self.half_width + size[0] * 0.25), layout.hip + draw(-0.1, 0.13), 0]
            self._add_blob(Chart.BAG, BONE["pelvis"], centre, size, 0.4, around)
            shoulder = np.array([sign * 0.12, layout.neck - 0.05, 0])
            for end in (-0.4, 0.4):
                self._strap(
                    BONE["spine"], centre + around @ (size * [0, 0.4, end]), shoulder + np.array([0, 0, end / 6])
                )
        if kind == "hand":
            size, drop = draw((0.07, 0.2, 0.24), (0.16, 0.38, 0.42)), draw(0.04, 0.13)
            grip = layout.body.heads[BONE[f"{self.outfit.bag_side}_hand"]]
            grip = grip + turn("z", sign * REST_ARM_DEGREES) @ [0, -0.085, 0]
            centre = grip + np.array([sign * 0.02, -drop - size[1] / 2, 0])
            self._add_blob(Chart.BAG, CARRIED, centre, size, 0.4)
            for end in (-0.25, 0.25):
                self._strap(CARRIED, centre + size * [0, 0.4, end], grip)

    def _strap(self, bone: int, start: np.ndarray, end: np.ndarray) -> None:
        x, y, z = end - start
        tilt = turn("y", np.degrees(np.arctan2(x, z))) @ turn("x", np.degrees(np.arctan2(np.hypot(x, z), y)))
        self._add_blob(Chart.BAG, bone, (start + end) / 2, (0.02, np.linalg.norm(end - start), 0.02), 0.4, tilt)
