"""POISE's two baselines in extraction: a frozen segmenter's mask (I_S), and the silhouette of the joints (I_P)."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch

from gaitpoise.extraction.estimator import render, resample
from gaitpoise.extraction.settings import Method
from gaitpoise.geometry import crop_windows, cut, to_crop
from gaitpoise.joints import NAMES
from gaitpoise.models import pose2sil
from gaitpoise.models.folder import SHIPPED_POSE2SIL, model_hash
from gaitpoise.models.pose2sil import canvas_windows, load_pose2sil
from gaitpoise.models.runtime import Recipe, digest, load_runner
from gaitpoise.models.runtime_person import soft_masks
from gaitpoise.records import Body
from gaitpoise.segmenters.factory import load_segmenter
from gaitpoise.store.track import place
from gaitpoise.tracking.sighting import Entry, Sighting

_SEGMENTER_SIZE = (384, 384)
_SEGMENTER_MARGIN = 1.28


class _PoseGraph(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = load_pose2sil()
        self.eval()

    def forward(self, points: torch.Tensor) -> tuple[torch.Tensor]:
        return (soft_masks(self.network(points)),)


class PoseSilhouettes:
    """Gives bodies the silhouettes that the shipped Pose2Sil draws on their joints."""

    def __init__(self, device: str) -> None:
        code = digest([Path(__file__), Path(pose2sil.__file__)])
        key = f"pose2sil-{model_hash(SHIPPED_POSE2SIL, 'pose2sil')[:16]}-{code[:8]}"
        example, shape = np.zeros((2, len(NAMES), 2), np.float32), (-1, len(NAMES), 2)
        recipe = Recipe(_PoseGraph, (example,), (shape,), key, replayable=True)
        self._runner = load_runner(recipe, device, side_by_side=True)

    def __call__(self, bodies: Sequence[Body], frame_size: tuple[int, ...]) -> list[Body]:
        if not bodies:
            return []
        points = np.stack([body.joints[:, :2] for body in bodies]).astype(np.float32)
        windows = canvas_windows(torch.from_numpy(points)).numpy()
        scaled = to_crop(points, windows, (2, 2)) - 1  # Half precision could not hold frame pixels.
        batches = ([scaled[batch]] for batch in self._runner.batches(len(bodies)))
        canvases = (canvas for (batch,) in self._runner.each(batches) for canvas in batch)
        posed = []
        for body, canvas, window in zip(bodies, canvases, windows, strict=True):
            origin, (silhouette,) = resample([canvas], window, frame_size)
            visible = place(body.visible, (body.origin[0] - origin[0], body.origin[1] - origin[1]), silhouette.shape)
            posed.append(replace(body, origin=origin, silhouette=silhouette, visible=visible & silhouette))
        return posed


class Baselines:
    """Turns sightings into bodies where a mask comes from elsewhere than the person network."""

    def __init__(self, method: Method, segmenter: str | None, device: str) -> None:
        self._method, self._device = method, torch.device(device)
        self._segmenter = load_segmenter(segmenter, self._device) if segmenter else None
        self._poses = PoseSilhouettes(device) if method == "pose" else None

    def render(self, image: np.ndarray, entries: Sequence[Entry]) -> list[Body]:
        bodies = []
        for _, sighting, observed in entries:
            body = render(self._segmented(image, sighting) if observed else sighting, self._method, image.shape[:2])
            bodies.append(
                replace(body, visible=body.visible & body.silhouette, visible_fraction=sighting.visible_fraction)
            )
        return self._poses(bodies, image.shape[:2]) if self._poses else bodies

    def _segmented(self, image: np.ndarray, sighting: Sighting) -> Sighting:
        """At twice the network's resolution, so that a large segmenter's detail is kept."""
        if self._segmenter is None:
            return sighting
        window = crop_windows(sighting.box, _SEGMENTER_SIZE, _SEGMENTER_MARGIN)
        crop = torch.from_numpy(cut(image, window, _SEGMENTER_SIZE)).to(self._device).permute(2, 0, 1)[None].float()
        box, part = to_crop(np.array([sighting.box, sighting.window]).reshape(2, 2, 2), window, _SEGMENTER_SIZE)
        soft = soft_masks(self._segmenter(crop, box.reshape(1, 4)))[0].cpu().numpy()
        whole = cv2.resize(sighting.whole, None, fx=2, fy=2)
        return replace(sighting, visible=cut(soft, part.ravel(), whole.shape, padding=0), whole=whole)
