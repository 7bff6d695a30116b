"""Getting YOLOX's official models. A model that is already cached is used without touching the network."""

import os
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import atomic
from gaitpoise.models.runtime import cache_folder

YOLOX_NAMES = ("yolox-nano", "yolox-tiny", "yolox-s", "yolox-m", "yolox-l", "yolox-x")
YOLOX_RELEASE = "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0"


def fetch_yolox(name: str) -> Path:
    """One of Megvii's own ONNX exports."""
    path = cache_folder() / "yolox" / f"{name.replace('-', '_')}.onnx"
    if not path.is_file():
        from gaitpoise.detection.yolox import read_onnx

        url = f"{os.environ.get('GAITPOISE_YOLOX_URL', YOLOX_RELEASE).rstrip('/')}/{path.name}"
        try:
            with urlopen(url, timeout=30) as response, atomic(path) as partial:
                partial.write_bytes(response.read())
                read_onnx(partial)  # A proxy's login page must not stay in the cache.
        except (OSError, HTTPException, GaitpoiseError) as error:
            cause = "the answer is not a model" if isinstance(error, GaitpoiseError) else error
            raise GaitpoiseError(
                f"Could not download {url} ({cause}). Check the network, or fetch it elsewhere and use --detector FILE."
            ) from None
    return path
