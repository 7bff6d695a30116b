"""Named models from the Hugging Face hub."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gaitpoise.errors import GaitpoiseError


def fetch_transformers(name: str, advice: str = "") -> Path:
    """A Transformers model's folder. Only its settings and safetensors weights are fetched."""
    needed = ["config.json", "preprocessor_config.json", "model*.safetensors"]
    return fetch(name, needed, ["model.safetensors.index.json"], advice)


def fetch(name: str, needed: Sequence[str], optional: Sequence[str] = (), advice: str = "") -> Path:
    """A model's folder in the Hugging Face cache, with the files that match these patterns.

    A cached model opens no connection. `advice` ends the message if the download fails.
    """
    from huggingface_hub import snapshot_download

    patterns = [*needed, *optional]
    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, allow_patterns=patterns, local_files_only=True))
        if all(any(folder.glob(pattern)) for pattern in needed):
            return folder
    try:
        return Path(snapshot_download(name, allow_patterns=patterns))
    except Exception as error:  # The hub's client also lets its HTTP library's errors through.
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"the hub answers {status}, so check the name" if status else "check the network and the name"
        raise GaitpoiseError(
            f"Could not download {name} from Hugging Face: {cause}. It is needed only once. {advice}".rstrip()
        ) from error
