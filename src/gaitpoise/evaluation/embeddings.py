"""`gaitpoise evaluate embeddings`: scoring any model's output."""

import zipfile
import zlib
from pathlib import Path

import numpy as np
from pydantic import NonNegativeInt

from gaitpoise.errors import GaitpoiseError
from gaitpoise.evaluation import recognition_blocks as blocks
from gaitpoise.evaluation.distances import Distance
from gaitpoise.evaluation.ranking import Matching
from gaitpoise.evaluation.recognition import Results
from gaitpoise.evaluation.report import Report
from gaitpoise.gait.protocol import Protocol
from gaitpoise.gait.sequences import ALL, GIVEN, Role, Walk, some_of
from gaitpoise.occlusion.protocols import CLEAN
from gaitpoise.settings import Settings

_EXPECTED = "Expected an .npz with 'embeddings' and 'labels', and either 'is_probe' or 'types' and 'views'."


class EmbeddingEvaluationSettings(Settings):
    protocol: str | None = None
    """A preset or YAML file. By default `open` if the file has `is_probe`, and otherwise `casia-b`."""
    distance: Distance = "euclidean"
    seed: NonNegativeInt = 0


def evaluate_embeddings(
    path: str | Path, output: str | Path, settings: EmbeddingEvaluationSettings | None = None
) -> Report:
    """Score the file's embeddings, `[N, channels]` or `[N, channels, parts]`, and write the report to `output`."""
    path, settings = Path(path), settings or EmbeddingEvaluationSettings()
    arrays = _read(path)
    protocol = Protocol.load(settings.protocol or ("open" if "is_probe" in arrays else "casia-b"))
    walks = _walks(path, arrays, protocol)
    results = Results(Matching(walks, protocol), settings.distance, settings.seed)
    results.add(GIVEN, CLEAN, np.atleast_3d(arrays["embeddings"]))
    warnings = list(results.matching.notes)
    if unused := sum(walk.role == "train" for walk in walks):
        warnings.append(f"{unused} embeddings have a sequence type that the {protocol.name} protocol does not use.")
    if failed := [walks[index].name for index in results.failed[GIVEN, CLEAN]]:
        warnings.append(f"These embeddings are not finite, so they match nothing: {some_of(failed)}.")
    facts = {"Embeddings": f"{path.name}, of shape {list(arrays['embeddings'].shape)}", **blocks.facts(results)}
    summary, sections = [blocks.clean_table(results)], blocks.details(results, [CLEAN])
    report = Report(
        "Gait recognition from embeddings", facts, results.lines(), summary, sections, warnings, results.listings()
    )
    report.write(output)
    return report


def _read(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            names = list(stored)
            arrays: dict[str, np.ndarray] = {
                name: stored[name] for name in ("embeddings", "labels", "types", "views", "is_probe") if name in names
            }
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise GaitpoiseError(f"{path} is not an .npz file, or is damaged. {_EXPECTED}") from None
    except ValueError:
        raise GaitpoiseError(f"{path} holds pickled objects, which are not loaded. Save text with dtype=str.") from None
    if absent := [name for name in ("embeddings", "labels") if name not in arrays]:
        raise GaitpoiseError(f"{path} has no '{absent[0]}', only: {some_of(names)}. {_EXPECTED}")
    embeddings = arrays["embeddings"]
    if embeddings.ndim not in (2, 3) or embeddings.dtype.kind not in "fiu" or not embeddings.size:
        found = f"{embeddings.dtype} {list(embeddings.shape)}"
        raise GaitpoiseError(
            f"{path}: 'embeddings' is {found}, not numbers of shape [N, channels] or [N, channels, parts]."
        )
    for name, array in arrays.items():
        if name != "embeddings" and array.shape != (len(embeddings),):
            raise GaitpoiseError(f"{path}: '{name}' has shape {list(array.shape)}, for {len(embeddings)} embeddings.")
    if "is_probe" in arrays and not np.isin(arrays["is_probe"], (0, 1)).all():
        raise GaitpoiseError(f"{path}: 'is_probe' must hold only True and False.")
    return arrays


def _walks(path: Path, arrays: dict[str, np.ndarray], protocol: Protocol) -> list[Walk]:
    """One for each embedding. Those that the protocol does not use get the role `train`."""
    by_type = protocol.gallery and not (protocol.matching == "pooled" and "is_probe" in arrays)
    needed = ["types" if by_type else "is_probe", *(["views"] if protocol.matching != "pooled" else [])]
    if absent := [name for name in needed if name not in arrays]:
        raise GaitpoiseError(f"{path} has no '{absent[0]}', which the {protocol.name} protocol needs. {_EXPECTED}")
    blank, walks = np.full(len(arrays["labels"]), ""), []
    texts = (arrays.get(name, blank).astype(str).tolist() for name in ("labels", "types", "views"))
    for index, (subject, kind, view) in enumerate(zip(*texts, strict=True)):
        role: Role
        if by_type:
            role, condition = protocol.role(kind) or ("train", "")
        else:
            role, condition = "probe" if arrays["is_probe"][index] else "gallery", ALL
        walks.append(
            Walk("-".join(filter(None, (subject, kind, view))) + f" (row {index})", subject, role, condition, view)
        )
    return walks
