"""Which files of a folder make one table, and what the table is called."""

import glob
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from basketlift.engine.storage import LocalStorage
from basketlift.errors import DataRefused
from basketlift.mart.extracts import Extract, find_extracts, format_by_ending
from basketlift.mart.parts import parts_of
from basketlift.mart.sources.text import TextPart
from basketlift.mart.sources.workbooks import sheets_of_tables
from basketlift.project.fields import snake_case
from basketlift.project.tables import Table

_DIGITS = re.compile(r"\d[\d_-]*")
_MOST_TOLD_APART = 30
"""More files than this with like names are taken for one table, without a look at each."""


@dataclass(frozen=True)
class Source:
    name: str
    paths: tuple[Path, ...]
    files: tuple[Extract, ...]
    is_glob: bool = False
    """Whether the last part of its path is a pattern."""
    is_delta: bool = False
    sheet: str | None = None


def find_sources(folder: Path) -> list[Source]:
    """A subfolder is one table, and so are files whose names differ only in their digits."""
    extracts = find_extracts("init", Table(source=(str(folder),)), lambda _: LocalStorage())
    families: dict[tuple[str, ...], list[Extract]] = defaultdict(list)
    for extract in extracts:
        top, _, below = extract.name.partition("/")
        is_workspace = (folder / top / "manifest").is_dir() or top == "workspaces"
        is_log = below.startswith("_delta_log/")
        if format_by_ending(extract.name) and not is_workspace and not is_log:
            families[(top, "/") if below else tuple(_DIGITS.split(top))].append(extract)
    sources: dict[str, Source] = {}
    for files in families.values():
        for source in _sources_of(folder, files, extracts):
            name = base = _table_name(source.name)
            for number in range(2, len(sources) + 2):
                name = f"{base}_{number}" if name in sources else name
            sources[name] = replace(source, name=name)
    return list(sources.values())


def _table_name(text: str) -> str:
    name = re.sub(r"[^a-z0-9_]", "", unicodedata.normalize("NFKD", snake_case(text)))
    return re.sub(r"^[\d_]+|_+$", "", name) or "data"


def _sources_of(folder: Path, files: list[Extract], everything: list[Extract]) -> Iterator[Source]:
    top, _, below = files[0].name.partition("/")
    if below and (folder / top / "_delta_log").is_dir():
        yield Source(top, (folder / top,), tuple(files), is_delta=True)
    elif (len(files) == 1 and not below) or _are_different_tables(files):
        yield from (source for file in files for source in _sources_in(file))
    elif below:
        yield Source(top, (folder / top,), tuple(files))
    else:
        pieces = _DIGITS.split(top)
        name, pattern = "_".join(pieces).split(".")[0], "[0-9]*".join(map(glob.escape, pieces))
        if sum(fnmatchcase(extract.name, pattern) for extract in everything) == len(files):
            yield Source(name, (folder / pattern,), tuple(files), is_glob=True)
        else:
            yield Source(name, tuple(Path(file.location) for file in files), tuple(files))


def _sources_in(file: Extract) -> list[Source]:
    path = Path(file.location)
    whole = Source(path.name.split(".")[0], (path,), (file,))
    try:
        sheets = sheets_of_tables(file) if file.format == "xlsx" else []
    except DataRefused:  # Reading the table will say why.
        sheets = []
    return [replace(whole, name=sheet, sheet=sheet) for sheet in sheets] or [whole]


def _are_different_tables(files: list[Extract]) -> bool:
    """Whether some file shares no more than half of its columns with the first."""
    if not 1 < len(files) <= _MOST_TOLD_APART:
        return False
    headers = [header for header in map(_header, files) if header]
    return any(2 * len(header & headers[0]) <= len(header | headers[0]) for header in headers)


def _header(file: Extract) -> set[str]:
    try:
        first = parts_of(file, 0, Table(source=(file.location,)))[0]
        if isinstance(first, TextPart) and first.layout.titles():
            return set(first.layout.titles())
        return set(next(first.own_cells()).columns)
    except DataRefused:  # Reading the table will say why.
        return set()
