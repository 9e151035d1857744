"""What the mart stage finds."""

from typing import ClassVar

from basketlift.mart.audits import TableRecord
from basketlift.workspace.manifest import StageResult


class MartResult(StageResult):
    stage: ClassVar[str] = "mart"

    tables: dict[str, TableRecord]
    retired: dict[str, TableRecord]
    """Those that the project file no longer names."""
