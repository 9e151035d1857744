"""The tables in a folder, as far as their first rows show them. Spark is not started."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa

from basketlift.engine.storage import LocalStorage
from basketlift.errors import DataRefused
from basketlift.mart.extracts import Extract, find_extracts, format_by_ending
from basketlift.mart.files import file_stats
from basketlift.mart.parts import parts_of
from basketlift.mart.schema import BOOKKEEPING, decide_schema
from basketlift.mart.source_stats import gather_stats
from basketlift.mart.sources.text import TextPart
from basketlift.mart.text.layout import Cells
from basketlift.project.fields import snake_case
from basketlift.project.tables import Table

_OPENING_BYTES = 32 << 20
_RAGGED = 0.2


@dataclass
class Sketch:
    name: str
    source: Path
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    is_whole: bool = True
    """Whether `rows` are all that the source has."""
    is_baskets: bool = False
    problem: str | None = None


def sketch_folder(folder: Path) -> list[Sketch]:
    """A subfolder is one table, and so are files whose names differ only in their digits."""
    extracts = find_extracts("init", Table(source=(str(folder),)), lambda _: LocalStorage())
    families: dict[str, list[Extract]] = defaultdict(list)
    for extract in extracts:
        top, inner = extract.name.split("/")[0], "/" in extract.name
        if format_by_ending(extract.name) and not (inner and (folder / top / "manifest").is_dir()):
            families[top if inner else re.sub(r"\d[\d_-]*", "*", top)].append(extract)
    sketches: list[Sketch] = []
    for pattern, files in families.items():
        alone = len(files) == 1 and "/" not in files[0].name
        stem = (files[0].name if alone else pattern).split(".")[0]
        name = re.sub(r"[^a-z0-9_]|^[\d_]+", "", snake_case(stem)) or "data"
        while any(name == other.name for other in sketches):
            name += "_2"
        sketch = Sketch(name, Path(files[0].location) if alone else folder / pattern)
        try:
            _read(sketch, files)
        except DataRefused as refusal:
            sketch.problem = str(refusal)
        sketches.append(sketch)
    return sketches


def _opening(batches: Iterable[Cells]) -> tuple[list[Cells], bool]:
    """The first batches, and whether others may follow."""
    taken, size = [], 0
    for batch in batches:
        taken.append(batch)
        size += sum(cells.nbytes for cells in batch.columns.values())
        if size >= _OPENING_BYTES:
            return taken, True
    return taken, False


def _read(sketch: Sketch, files: list[Extract]) -> None:
    table = Table(source=(str(sketch.source),), format="baskets" if sketch.is_baskets else None)
    first, *later = parts_of(files[0], 0, table)
    batches, has_more = _opening(first.cells())
    found = gather_stats(batches, table)
    is_text = isinstance(first, TextPart)
    faults = sum(len(batch.faults) - batch.faults.null_count for batch in batches)
    if (
        is_text
        and not sketch.is_baskets
        and (faults > _RAGGED * found.rows or files[0].name.endswith(".dat"))
    ):
        sketch.is_baskets = True
        return _read(sketch, files)
    schema = decide_schema(sketch.name, table, "UTC", [(file_stats(first, found), found)], {})
    rows = pa.Table.from_batches(schema.rows(batches, 0, "", None), schema.arrow)
    rows = rows.filter(rows["_reason"].is_null())
    sketch.rows = rows.drop_columns(list(BOOKKEEPING)).to_pandas(types_mapper=pd.ArrowDtype)
    sketch.is_whole = len(files) == 1 and not later and not has_more
    return None
