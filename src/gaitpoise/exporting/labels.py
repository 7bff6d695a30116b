"""The subject, type and view under which gait data sets file a sequence."""

import re
from collections.abc import Iterator
from itertools import chain, count
from typing import NamedTuple

from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import portable_name
from gaitpoise.store.results import Result
from gaitpoise.store.track import Track

POSES = "poses"
"""The folder of poses, which lies beside the subjects."""
_NO_VIEW = "000"
CASIA_B_NAME = re.compile(r"(?:^|/)(?P<subject>\d{3,})-(?P<type>[a-z]{2}-\d\d)-(?P<view>\d{3})$", re.IGNORECASE)
_EMPTY_SCENE = re.compile(r"\d{3}-bkgrd-\d{3}$", re.IGNORECASE)
_FOLDERS = ("{subject}/{type}/{view}", "{subject}/{type}")


class Label(NamedTuple):
    subject: str
    type: str
    view: str


def labelled_tracks(results: list[Result], template: str | None) -> Iterator[tuple[Label, Result, Track]]:
    """Every track, with a label that no other has.

    Where an input's name gives a subject, its longest track is that subject. Any other track is a subject of its own.
    """
    fields = [_fields(result.record.name, template) for result in results]
    taken: set[str] = set()
    for result, named in zip(results, fields, strict=True):
        record = result.record
        longest = max(record.tracks, key=lambda entry: entry.rows, default=None)
        for track in result.tracks():
            is_named = named and longest and track.track_id == longest.track_id
            subject = named["subject"] if is_named else f"{record.name}-track-{track.track_id:04d}"
            label = Label(*map(_folder_name, (subject, named.get("type", record.name), named.get("view", _NO_VIEW))))
            part = "type" if is_named else "subject"  # Namesakes are one person only if their names say who.
            numbered = (label._replace(**{part: f"{getattr(label, part)}-{number}"}) for number in count(2))
            label = next(each for each in chain([label], numbered) if "/".join(each).casefold() not in taken)
            taken.add("/".join(label).casefold())
            yield label, result, track


def _fields(name: str, template: str | None) -> dict[str, str]:
    if template is not None:
        if match := _pattern(template).search(name):
            return match.groupdict()
        raise GaitpoiseError(f"The input '{name}' does not match the labels '{template}'.")
    matches = (pattern.search(name) for pattern in (CASIA_B_NAME, *map(_pattern, _FOLDERS)))
    return {} if _EMPTY_SCENE.search(name) else next((match.groupdict() for match in matches if match), {})


def _pattern(template: str) -> re.Pattern[str]:
    """A template such as `{subject}_{type}_*`, as a pattern for the end of a name."""
    names = re.findall(r"{(.*?)}", template)
    if "subject" not in names or len(names) != len(set(names) & set(Label._fields)):
        raise GaitpoiseError(
            f"The labels '{template}' must hold {{subject}}, and may hold {{type}} and {{view}}, once each."
        )
    pattern = re.sub(r"\\{(\w+)\\}", r"(?P<\1>[^/]+?)", re.escape(template)).replace(r"\*", "[^/]*")
    return re.compile(f"(?:^|/){pattern}$")


def _folder_name(text: str) -> str:
    name = portable_name(text)
    return f"{name}_" if name.casefold() == POSES else name
