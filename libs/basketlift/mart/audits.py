"""What is recorded about each table of the mart: its audit, and what later loads must know."""

from pydantic import BaseModel

from basketlift.mart.values.inference import Settled


class FileIdentity(BaseModel, frozen=True):
    """What a file is known by. Format 1 kept only its size and `modified_ns`."""

    digest: str = ""
    size: int = 0
    modified_ns: int = 0
    changed_ns: int = 0
    places: tuple[str, ...] = ()
    """Digests of its location, and of the way to it from the workspace."""
    ends_with_newline: bool = False


class FileAudit(FileIdentity, frozen=True):
    """Rows read = kept + filtered + rejected, as counted when the file was loaded."""

    read: int
    kept: int = 0
    filtered: int = 0
    rejected: int = 0
    recency: tuple[str, int, str] = ("", 0, "")


class TableRecord(BaseModel, frozen=True):
    fingerprint: str | None = None
    """Of everything that the table depends on; None if that cannot be known."""
    settings: str = ""
    """Of the settings under which its files were read."""
    lookups: str = ""
    """Of the tables that it looked up."""
    origin: str = ""
    rows: int = 0
    files: dict[str, FileAudit] = {}
    settled: dict[str, Settled] = {}
    titles: dict[str, str] = {}
    """Columns' names as the source spells them."""
    looked_up: dict[str, str] = {}
    """For each column that a lookup brought, the table that it came from."""
    needs: list[str] = []
    reasons: dict[str, int] = {}
    orphans: dict[str, int] = {}
    """For each lookup, the rows whose key found no match."""
    empty_keys: dict[str, int] = {}
    """For each lookup, the rows without a whole key. Format 1 counted them among the orphans."""
    nulls: dict[str, int] = {}
    """For each looked-up column, the rows without a value."""
    notes: list[str] = []

    def total(self, count: str) -> int:
        return sum(getattr(audit, count) for audit in self.files.values())
