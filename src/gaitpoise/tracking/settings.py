"""What can be tuned in tracking. Limits are in seconds, so they hold at any frame rate."""

from pydantic import NonNegativeFloat

from gaitpoise.settings import Settings


class TrackingSettings(Settings):
    keyframe_interval_s: NonNegativeFloat = 0.5
    """How often the detector runs while something new happens; 0 is every frame. Longer misses brief visits."""
    max_gap_s: NonNegativeFloat = 2.0
    """How long a person may be hidden, or missed by the detector, and keep their track. Longer mixes more people up."""
    min_height_px: NonNegativeFloat = 40
    """Shorter detections start no track. Their limbs are a pixel or two wide, too little for a gait silhouette."""
