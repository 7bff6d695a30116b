"""What a person looks like and wears, apart from the body that wears it.

A hem is a place on the leg: 0 is the hip, 1 the knee and 2 the ankle. A sleeve ends at 0 (none), 1 (elbow) or
2 (wrist). Other lengths are in metres, and colours are RGB from 0 to 255.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from gaitpoise.synthetic.chance import pick

_COLOURS = {
    **{"black": (24, 24, 27), "charcoal": (56, 57, 62), "grey": (128, 128, 132), "white": (232, 232, 230)},
    **{"navy": (30, 38, 68), "denim": (66, 88, 122), "pale": (146, 170, 200), "khaki": (178, 160, 128)},
    **{"brown": (88, 62, 44), "olive": (78, 84, 56), "red": (184, 34, 40), "wine": (104, 32, 44)},
    **{"blue": (36, 78, 170), "green": (36, 122, 72), "yellow": (232, 200, 56), "orange": (228, 112, 36)},
    **{"pink": (226, 150, 172)},
}
_BRIGHT = {"red": 6, "blue": 5, "green": 3, "yellow": 2.5, "orange": 2, "pink": 2, "any": 6}
PALETTES: dict[str, Mapping[str, float]] = {
    "top": {"black": 16, "charcoal": 6, "grey": 9, "white": 17, "navy": 9, "pale": 6, "khaki": 3, "wine": 3} | _BRIGHT,
    "outer": {"black": 30, "charcoal": 13, "grey": 8, "navy": 13, "khaki": 8, "brown": 7, "olive": 6, "white": 4}
    | {"denim": 3, "red": 4, "blue": 3, "any": 6},
    "legs": {"black": 25, "charcoal": 11, "navy": 16, "denim": 22, "pale": 6, "khaki": 9, "grey": 6, "white": 3}
    | {"brown": 3, "olive": 3, "any": 2},
    "sport": {"white": 28, "black": 17, "navy": 11, "grey": 5, "pale": 3} | _BRIGHT | {"red": 12, "blue": 9},
    "shoes": {"black": 38, "white": 24, "brown": 12, "charcoal": 10, "grey": 8, "khaki": 3, "any": 5},
}
_SKINS = np.array([(228, 186, 166), (216, 164, 138), (198, 144, 114), (172, 118, 86), (116, 76, 56), (72, 48, 38)])
_HAIRS = {
    (20, 17, 17): 36,
    (48, 34, 26): 27,
    (92, 64, 42): 16,
    (176, 142, 92): 12,
    (134, 68, 36): 3,
    (168, 166, 162): 6,
}


@dataclass(frozen=True)
class Fabric:
    colour: np.ndarray
    trim: np.ndarray
    pattern: str = "plain"


@dataclass(frozen=True)
class Garment:
    fabric: Fabric
    hem: float
    thickness: float = 0.003
    slack: float = 0.0
    """From 0, skin-tight, to 1, baggy."""
    flare: float = 0.0
    """How much wider it gets per metre below the hips."""
    sleeve: float = 0.0
    neckline: float = 0.03
    opening: float = 0.0
    """Half the angle, in radians, by which the front stands open."""


@dataclass(frozen=True)
class Outfit:
    skin: np.ndarray
    hair: str
    hair_colour: np.ndarray
    hat: str
    """`none`, `cap`, `beanie`, `brimmed`, `helmet` or `hood`."""
    collar: str
    """`none`, `collar`, `scarf` or `hood` (worn down)."""
    top: Garment | None
    coat: Garment | None
    trousers: Garment
    skirt: Garment | None
    socks: Garment
    shoes: Garment | None
    bag: str
    """`none`, `backpack`, `shoulder` or `hand`."""
    bag_side: str
    sporty: bool
    seed: int
    """Decides the details: folds, prints and the sizes of accessories."""

    @property
    def outer(self) -> Garment | None:
        return self.coat or self.top


BAGS = {"backpack": 15, "shoulder": 12, "hand": 8}


def sample_colour(rng: np.random.Generator, palette: str) -> np.ndarray:
    name = pick(rng, PALETTES[palette])
    base = rng.uniform(20, 230, 3) if name == "any" else np.array(_COLOURS[name])
    return np.clip(base * rng.normal(1, 0.1) * rng.normal(1, 0.03, 3), 6, 248)


def sample_fabric(rng: np.random.Generator, palette: str, patterned: float = 0.0) -> Fabric:
    patterns = {"stripes": 5, "pinstripes": 2, "checks": 4, "print": 4, "blocks": 3, "photo": 3}
    pattern = pick(rng, patterns) if rng.random() < patterned else "plain"
    return Fabric(sample_colour(rng, palette), sample_colour(rng, "sport"), pattern)


def sample_coat(rng: np.random.Generator, kind: str) -> Garment:
    """A `jacket`, `padded` jacket or `long` coat."""
    draw = rng.uniform
    return Garment(
        sample_fabric(rng, "outer", 0.14),
        hem=draw(0.45, 1.3) if kind == "long" else draw(-0.03, 0.38),
        thickness=draw(0.018, 0.032) if kind == "padded" else draw(0.008, 0.018),
        slack=draw(0.45, 1),
        flare=draw(0, 0.09),
        sleeve=draw(1.95, 2.1),
        neckline=draw(0, 0.05),
        opening=draw(0.12, 0.5) * (rng.random() < 0.4),
    )


def sample_outfit(rng: np.random.Generator, female: bool, sporty: bool = False) -> Outfit:
    tone = rng.beta(1.2, 2.2) * (len(_SKINS) - 1)
    skin = np.array([np.interp(tone, range(len(_SKINS)), channel) for channel in _SKINS.T]) * rng.normal(1, 0.015, 3)
    styles = {"long": 36, "bob": 17, "ponytail": 27 + 50 * sporty, "bun": 10, "short": 7, "curly": 4}
    shoes = Garment(sample_fabric(rng, "shoes"), hem=rng.uniform(1.95, 2.02), thickness=rng.uniform(0.001, 0.009))
    palette = "sport" if sporty else "top"
    outfit = Outfit(
        skin=skin,
        hair=pick(rng, styles if female else {"short": 70, "shaved": 15, "curly": 8, "bob": 5, "ponytail": 2}),
        hair_colour=np.array(pick(rng, _HAIRS)) * rng.uniform(0.75, 1.2),
        hat=pick(rng, {"none": 80, "cap": 7 + 8 * sporty, "beanie": 4, "brimmed": 2, "helmet": 1 + 7 * sporty}),
        collar="none",
        top=Garment(
            sample_fabric(rng, palette, 0.33),
            hem=rng.uniform(-0.25, 0.22),
            slack=rng.uniform(0.05, 0.8) if female else rng.uniform(0.35, 1),
            sleeve=pick(rng, {0.0: 10 + 14 * female, rng.uniform(0.45, 0.95): 50, 1.35: 6, 1.97: 32 - 12 * sporty}),
            neckline=rng.uniform(0.02, 0.06 + 0.06 * female),
        ),
        coat=None,
        trousers=Garment(
            sample_fabric(rng, "legs", 0.04), rng.triangular(1.8, 2.05, 2.1), slack=rng.beta(2.6 - female, 2)
        ),
        skirt=None,
        socks=Garment(sample_fabric(rng, "sport" if sporty else "shoes"), rng.uniform(1.75, 2)),
        shoes=shoes,
        bag="none",
        bag_side=pick(rng, {"left": 1, "right": 1}),
        sporty=sporty,
        seed=int(rng.integers(2**62)),
    )
    return (_for_sport if sporty else _for_street)(rng, outfit, female)


def _for_street(rng: np.random.Generator, outfit: Outfit, female: bool) -> Outfit:
    assert outfit.top and outfit.shoes
    top, trousers, shoes, skirt, coat = outfit.top, outfit.trousers, outfit.shoes, None, None
    layer = pick(rng, {"none": 46, "jacket": 28, "padded": 12, "long": 14})
    if layer != "none":
        coat = sample_coat(rng, layer)
    elif top.sleeve > 1.9:
        top = replace(top, thickness=rng.uniform(0.003, 0.014))
    legs = pick(rng, {"trousers": 70, "shorts": 4 if coat else 26, "skirt": 18 * female, "dress": 0.5 + 14 * female})
    if legs == "shorts":
        trousers = replace(trousers, hem=rng.uniform(0.35, 1.3) if female else rng.uniform(0.75, 1.25))
    elif legs != "trousers":
        fabric = top.fabric if legs == "dress" else sample_fabric(rng, "outer", 0.3)
        skirt = Garment(fabric, rng.triangular(0.45, 0.85, 1.95), slack=rng.random(), flare=rng.uniform(-0.02, 0.2))
        trousers = replace(trousers, hem=2.0 if rng.random() < 0.35 else 0.25, slack=0)
        top = replace(top, hem=-0.3, slack=0.15) if legs == "dress" else top
    if rng.random() < 0.04 + 0.13 * female:
        shoes = replace(shoes, fabric=sample_fabric(rng, "outer"), hem=rng.uniform(1.25, 1.8))
    collars = {"none": 15, "collar": 45, "scarf": 10, "hood": 30} if coat else {"none": 70, "collar": 25, "hood": 5}
    collar = pick(rng, collars)
    hat = "hood" if collar == "hood" and rng.random() < 0.25 else outfit.hat
    bag = pick(rng, {"none": 60} | BAGS)
    return replace(
        outfit, top=top, coat=coat, trousers=trousers, skirt=skirt, shoes=shoes, collar=collar, hat=hat, bag=bag
    )


def _for_sport(rng: np.random.Generator, outfit: Outfit, female: bool) -> Outfit:
    assert outfit.top
    kits = {"shorts": 40, "team": 20, "trousers": 18, "tight": 10 + 12 * female, "beach": 6, "skirt": 14 * female}
    kit = pick(rng, kits)
    fabric = outfit.top.fabric if rng.random() < 0.3 else sample_fabric(rng, "sport", 0.08)
    trousers = Garment(fabric, rng.uniform(0.3, 0.7) if female else rng.uniform(0.5, 1), slack=rng.uniform(0.4, 1.2))
    outfit = replace(outfit, trousers=trousers)
    assert outfit.top
    if kit == "team":
        return replace(outfit, socks=replace(outfit.socks, hem=rng.uniform(1.1, 1.35)))
    if kit == "trousers":
        return replace(outfit, trousers=replace(trousers, hem=pick(rng, {1.3: 1, 2.0: 3}), slack=rng.uniform(0.1, 0.9)))
    if kit == "skirt":
        skirt = Garment(fabric, rng.uniform(0.35, 0.55), slack=0.3, flare=0.2)
        return replace(outfit, skirt=skirt, trousers=replace(trousers, hem=0.25, slack=0))
    if kit == "shorts":
        return outfit
    top = replace(outfit.top, slack=0, hem=pick(rng, {-0.1: 2, -0.7: female}), sleeve=pick(rng, {0.0: 3, 1.97: 1}))
    tight = replace(trousers, slack=0, hem=pick(rng, {0.1: 4 * female, 0.3: 2, 0.75: 2, 2.0: 2}))
    outfit = replace(outfit, top=top, trousers=tight)
    if kit == "beach":
        outfit = (
            replace(outfit, top=replace(top, hem=-0.7, sleeve=0))
            if female
            else replace(outfit, top=None, trousers=trousers)
        )
    barefoot = rng.random() < (0.8 if kit == "beach" else 0.4)
    return replace(outfit, shoes=None) if barefoot else outfit
