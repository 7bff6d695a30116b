"""Getting named detectors. A model that is already cached is used without touching the network."""

import os
from contextlib import suppress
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


def fetch_transformers(name: str) -> Path:
    """A model's folder in the Hugging Face cache. Only its settings and safetensors weights are fetched."""
    from huggingface_hub import snapshot_download

    patterns = ["config.json", "preprocessor_config.json", "model*.safetensors", "model.safetensors.index.json"]
    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, allow_patterns=patterns, local_files_only=True))
        if all(any(folder.glob(pattern)) for pattern in patterns[:3]):
            return folder
    try:
        return Path(snapshot_download(name, allow_patterns=patterns))
    except Exception as error:  # The hub's client also lets its HTTP library's errors through.
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"the hub answers {status}, so check the name" if status else "check the network and the name"
        raise GaitpoiseError(
            f"Could not download the detector {name} from Hugging Face: {cause}. It is needed only once. "
            "Without a network, give --detector a model folder or a YOLOX .onnx file."
        ) from error
