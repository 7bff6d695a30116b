"""A folder that we share with the user. A record in it lists the files that are ours, and whether they are finished.

Files are made in a staging folder and then published. Only listed files are ever replaced or removed, and while that
goes on the record says that the folder is unfinished, so that no interruption leaves a mixture that looks whole.
"""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath
from typing import ClassVar, Self

from filelock import FileLock
from pydantic import BaseModel, field_validator

from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import atomic

FORMAT_VERSION = 1
RECORD_NAMES = {"extraction": "gaitpoise.json", "export": "gaitpoise-export.json"}
WORK = ".gaitpoise"
"""The hidden folder for locks and staging."""


class _Versioned(BaseModel):
    format_version: int = FORMAT_VERSION


class Record(_Versioned):
    file_name: ClassVar[str]

    finished: bool = True
    files: list[str] = []

    @field_validator("files")
    @classmethod
    def _stay_inside(cls, files: list[str]) -> list[str]:
        if any(path.anchor or ".." in path.parts for path in map(PureWindowsPath, files)):
            raise ValueError("it lists a file outside its folder")
        return files

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """The folder's record, if it has one."""
        path = folder / cls.file_name
        return cls.load(path) if path.is_file() else None

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            values = json.loads(path.read_bytes())
            check_version(path, _Versioned.model_validate(values).format_version)
            return cls.model_validate(values)
        except ValueError:
            raise GaitpoiseError(f"{path} is damaged. Remove its folder and run again.") from None

    def write(self, folder: Path) -> None:
        with atomic(folder / self.file_name) as partial:
            partial.write_text(json.dumps(self.model_dump(), indent=1) + "\n", encoding="ascii")

    def is_whole(self, folder: Path) -> bool:
        return self.finished and all((folder / name).is_file() for name in self.files)

    def publish(self, staging: Path, folder: Path, keep: bool = False) -> Self:
        """Move the staged files into `folder`, in place of our earlier ones or, with `keep`, beside them."""
        earlier = self.read(folder)
        old = set(earlier.files if earlier else ())
        new = {path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file()}
        spellings = {name.casefold(): folder / name for name in old}  # Many disks ignore letter case.
        for name in new - old:
            ours = spellings.get(name.casefold())
            if (folder / name).exists() and not (ours and ours.exists() and ours.samefile(folder / name)):
                raise GaitpoiseError(f"{folder / name} is in the way and is not ours. Move it, or write elsewhere.")
        self.model_copy(update={"finished": False, "files": sorted(old | new)}).write(folder)
        for name in () if keep else old - new:
            (folder / name).unlink(missing_ok=True)
            with suppress(OSError):  # At the first folder that still holds something.
                for parent in Path(name).parents[:-1]:
                    (folder / parent).rmdir()
        for name in new:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(folder / name)
        record = self.model_copy(update={"finished": True, "files": sorted(old | new if keep else new)})
        record.write(folder)
        return record


def own_files(folder: Path) -> set[Path]:
    """The files that this folder's records list as ours."""
    files = set()
    for name in RECORD_NAMES.values():
        with suppress(GaitpoiseError, OSError):
            files |= {folder / file for file in Record.load(folder / name).files}
    return files


def check_version(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise GaitpoiseError(
            f"{path} was written by a newer gaitpoise, in format version {version}; "
            f"this one reads up to version {FORMAT_VERSION}. Upgrade gaitpoise."
        )


@contextmanager
def workspace(root: Path, name: str, wait: bool = True) -> Iterator[Path]:
    """Hold `root/name` against other runs, and yield an empty staging folder on the same disk.

    Without `wait`, raises `filelock.Timeout` if another run holds it. A killed run's lock ends with its process.
    """
    staging = root / WORK / hashlib.sha256(name.casefold().encode(errors="replace")).hexdigest()[:16]
    staging.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(staging.with_suffix(".lock"), blocking=wait):
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
        finally:
            shutil.rmtree(staging, ignore_errors=True)
