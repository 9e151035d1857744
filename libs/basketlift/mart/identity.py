"""Which files are new, changed, moved or copied. A file is known by its content."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import pyarrow as pa
from pyspark.sql import SparkSession

from basketlift.engine import payloads
from basketlift.engine.outages import store_fault
from basketlift.engine.storage import is_local
from basketlift.errors import DataRefused
from basketlift.mart.audits import FileAudit, FileIdentity
from basketlift.mart.extracts import Extract
from basketlift.words import counted
from basketlift.workspace.manifest import digest

_BLOCK_BYTES = 1 << 20
# UTF-16 pads a line break with a zero, and some Windows programs close a file with Ctrl-Z.
_CLOSING_NEWLINE = re.compile(rb"[\r\n][\0\x1a ]*\Z")


@dataclass(frozen=True)
class KnownFile:
    extract: Extract
    identity: FileIdentity

    @property
    def name(self) -> str:
        return self.extract.name


@dataclass(frozen=True)
class Changes:
    due: list[KnownFile]
    """The files to read, from old to new."""
    outdated: list[str]
    """The loaded files whose audits, rejects and appended rows give way."""
    notes: list[str]


def identify(
    extracts: Sequence[Extract],
    load: str,
    loaded: Mapping[str, FileAudit],
    workspace: str,
    spark: SparkSession,
) -> list[KnownFile]:
    """Reads only the files that have been touched since they were loaded."""
    untouched = {
        (audit.places[0], audit.size, audit.modified_ns, audit.changed_ns): audit
        for audit in loaded.values()
        if audit.digest
    }
    contents = {
        e: (audit.digest, audit.ends_with_newline)
        for e in extracts
        if (audit := untouched.get((_places(e, workspace)[0], e.size, e.modified_ns, e.changed_ns)))
    }
    touched = [extract for extract in extracts if extract not in contents]
    contents |= zip(touched, _read_all(touched, spark), strict=True)
    files = [
        KnownFile(
            extract,
            FileIdentity(
                size=extract.size,
                modified_ns=extract.modified_ns,
                changed_ns=extract.changed_ns,
                places=_places(extract, workspace),
                digest=contents[extract][0],
                ends_with_newline=contents[extract][1],
            ),
        )
        for extract in extracts
    ]
    if load != "append":
        return files
    return _after_rotation(_with_distinct_names(files, loaded), loaded)


def _places(extract: Extract, workspace: str) -> tuple[str, str]:
    location = extract.location
    near = os.path.relpath(location, workspace) if is_local(location + workspace) else location
    return digest(location)[:16], digest(near)[:16]


def _read_all(extracts: list[Extract], spark: SparkSession) -> list[tuple[str, bool]]:
    """Remote files are read by tasks, so that they do not all pass through the driver."""
    if all(is_local(extract.location) for extract in extracts):
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            return list(threads.map(_read, extracts))
    return payloads.collect(payloads.fan_out(spark, extracts, lambda e: [payloads.wrap(_read(e))]))


def _read(extract: Extract) -> tuple[str, bool]:
    """The digest of the unpacked bytes, and whether they are text that ends with a line break."""
    content, tail = hashlib.sha256(), b""
    try:
        with extract.open() as file:
            while block := file.read(_BLOCK_BYTES):
                content.update(block)
                tail = (tail + block[-8:])[-8:]
    except (OSError, pa.ArrowInvalid) as error:
        if store_fault(error):
            raise
        return f"unreadable {extract.name}", False  # Its reader will say why.
    return content.hexdigest(), extract.format == "csv" and bool(_CLOSING_NEWLINE.search(tail))


def _with_distinct_names(
    files: list[KnownFile], loaded: Mapping[str, FileAudit]
) -> list[KnownFile]:
    """Names a file by its folder too, if another folder's file was appended under its name.

    A folder in which a loaded file turns up unchanged is the old one, moved.
    """

    def is_elsewhere(name: str, file: KnownFile) -> bool:
        places = loaded[name].places if name in loaded else ()
        return bool(places) and set(places).isdisjoint(file.identity.places)

    def is_taken(name: str, file: KnownFile) -> bool:
        return is_elsewhere(name, file) and loaded[name].digest != file.identity.digest

    if any(is_elsewhere(file.name, file) and not is_taken(file.name, file) for file in files):
        return files
    distinct = []
    for file in files:
        name, folders = file.name, file.extract.location.removesuffix(file.name).split("/")[:-1]
        while is_taken(name, file):
            name = f"{folders.pop()}/{name}"
        distinct.append(replace(file, extract=replace(file.extract, name=name)))
    return distinct


def _after_rotation(files: list[KnownFile], loaded: Mapping[str, FileAudit]) -> list[KnownFile]:
    """A loaded file that is moved over another, as current.csv over previous.csv, corrects nothing.

    It gets a name of its own, so that the other's rows stay.
    """
    known, occupants = {_content(name, audit) for name, audit in loaded.items()}, _occupants(loaded)
    renamed = []
    for file in files:
        name, occupant = file.name, occupants.get(file.identity.places[0])
        if occupant and occupant.startswith(f"{name} ("):
            name = occupant
        is_other = name in loaded and loaded[name].digest not in ("", file.identity.digest)
        if is_other and _content(name, file.identity) in known:
            name = f"{file.name} ({file.identity.digest[:8]})"
        renamed.append(replace(file, extract=replace(file.extract, name=name)))
    return renamed


def _occupants(loaded: Mapping[str, FileAudit]) -> dict[str, str]:
    """For each place, the loaded file that was there last."""
    in_order = sorted(loaded.items(), key=lambda entry: entry[1].changed_ns)
    return {audit.places[0]: name for name, audit in in_order if audit.places}


def compare(
    files: list[KnownFile], loaded: Mapping[str, FileAudit], load: str, *, reread: bool
) -> Changes:
    """What `files` change among those `loaded`. `reread` makes the unchanged ones due as well.

    A file that was loaded before digests were kept is read again, in place of itself.
    """

    def is_loaded(file: KnownFile) -> bool:
        audit = loaded.get(file.name)
        if audit and not audit.digest:
            return audit.size == file.identity.size
        return audit is not None and audit.digest == file.identity.digest

    originals: dict[str, str] = {}
    copies = {}
    for file in sorted(files, key=lambda file: (not is_loaded(file), file.extract.recency)):
        original = originals.setdefault(_content(file.name, file.identity), file.name)
        # Under `merge` a copy doubles nothing, and may take back what a file between them said.
        if original != file.name and not is_loaded(file) and load != "merge":
            copies[file.name] = original
    unchanged = {f.name for f in files if is_loaded(f) and loaded[f.name].digest and not reread}
    passed_over = unchanged | (set(copies) if load == "append" else set())
    due = sorted((f for f in files if f.name not in passed_over), key=lambda f: f.extract.recency)
    present, arriving = {file.name for file in files}, {_content(f.name, f.identity) for f in due}
    known, occupants = {_content(name, audit) for name, audit in loaded.items()}, _occupants(loaded)
    overwritten = {
        occupants.get(file.identity.places[0])
        for file in due
        if _content(file.name, file.identity) not in known
    }
    outdated = [
        name
        for name, audit in loaded.items()
        if name not in unchanged
        and (name in present or name in overwritten or _content(name, audit) in arriving)
    ]
    fate = "is not loaded again" if load == "append" else "its rows count twice"
    notes = [f"{copy} is a copy of {original}, and {fate}" for copy, original in copies.items()]
    return Changes(due, outdated, notes[:3])


def _content(name: str, identity: FileIdentity) -> str:
    """A folder such as month=2024-01 holds a value of every row."""
    return "".join(re.findall(r"[^/]+=[^/]*/", name)) + identity.digest


def refreshed(loaded: Mapping[str, FileAudit], files: list[KnownFile]) -> dict[str, FileAudit]:
    """The audits with their files' present places and times, which spare the next run a read."""
    now = {file.name: dict(file.identity) for file in files}
    return {name: audit.model_copy(update=now.get(name)) for name, audit in loaded.items()}


def require_uncut(
    table: str, audits: Mapping[str, FileAudit], earlier: Mapping[str, FileAudit]
) -> None:
    """A file that is cut inside its last field has only sound rows, but leaves two other signs."""
    # A part without rows has no closing line break either, and says nothing about the others.
    audits, earlier = ({n: a for n, a in files.items() if a.read} for files in (audits, earlier))
    if not earlier:
        return
    newest = max(earlier.values(), key=lambda audit: audit.recency)
    always_closed = all(audit.ends_with_newline for audit in earlier.values())
    for name, audit in audits.items():
        before = earlier.get(name, newest if always_closed else audit)
        if before.ends_with_newline and not audit.ends_with_newline and audit.read < before.read:
            raise DataRefused(
                f"{name} looks cut: it has {counted(audit.read, 'row')} where the last load's "
                f"file had {before.read:,}, and lacks the closing line break which that one had.",
                f"Fetch it again. If it is whole, pass --set tables.{table}.max_loss=1.",
            )
