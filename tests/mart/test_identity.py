"""Which files are due, from real files and with no Spark."""

import gzip
import hashlib
import os
import shutil

import pytest

from basketlift.engine.storage import LocalStorage
from basketlift.errors import DataRefused
from basketlift.mart.audits import FileAudit
from basketlift.mart.extracts import find_extracts
from basketlift.mart.identity import compare, identify, refreshed, require_uncut
from basketlift.project.tables import Table

JANUARY, FEBRUARY = b"id\n1\n2\n", b"id\n3\n4\n"


class Inbox:
    """A folder of extracts, all with one time, and the audits of those that were loaded."""

    def __init__(self, home):
        self.home, self.loaded = home, {}

    def put(self, name, content):
        file = self.home / "in" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        os.utime(file, (1_700_000_000,) * 2)
        return file

    def files(self, source="in", load="append"):
        table = Table(source=(str(self.home / source),), load="append")
        extracts = find_extracts("t", table, lambda _: LocalStorage())
        return identify(extracts, load, self.loaded, str(self.home / "workspace"), None)

    def load(self, source="in", load="append"):
        """The names that are read, and those whose earlier rows go."""
        files = self.files(source, load)
        changes = compare(files, self.loaded, load, reread=False)
        self.notes, audits = changes.notes, refreshed(self.loaded, files)
        self.loaded = {name: audits[name] for name in audits if name not in changes.outdated}
        self.loaded |= {file.name: FileAudit(read=2, **dict(file.identity)) for file in changes.due}
        return [file.name for file in changes.due], changes.outdated


@pytest.fixture
def inbox(tmp_path):
    return Inbox(tmp_path / "project")


def test_a_namesake_of_the_same_size_and_time_is_no_move(inbox):
    january = inbox.put("2024-01/sales.csv", JANUARY)
    inbox.load()
    january.unlink()
    inbox.put("2024-02/sales.csv", FEBRUARY)
    assert inbox.load() == (["2024-02/sales.csv"], [])


def test_files_that_rotate_through_two_names_lose_no_rows(inbox):
    def held():
        return sorted(audit.digest for audit in inbox.loaded.values())

    def digests(*months):
        return sorted(hashlib.sha256(b"id\n%d\n" % month).hexdigest() for month in months)

    previous = inbox.put("previous.csv", b"id\n1\n")
    for month in range(2, 6):
        current = inbox.put("current.csv", b"id\n%d\n" % month)
        inbox.load()
        assert (held(), inbox.load()) == (digests(*range(1, month + 1)), ([], []))
        current.replace(previous)
    inbox.load()
    inbox.put("previous.csv", b"id\n55\n")
    inbox.load()
    assert held() == digests(1, 2, 3, 4, 55)


def test_other_rows_under_the_same_name_size_and_time_are_a_change(inbox):
    inbox.put("sales.csv", JANUARY)
    inbox.load()
    inbox.put("sales.csv", FEBRUARY)
    assert inbox.load() == (["sales.csv"], ["sales.csv"])


def test_a_file_that_is_only_touched_is_not_due_and_an_untouched_one_is_not_opened(inbox):
    file = inbox.put("sales.csv", JANUARY)
    inbox.load()
    file.touch()
    assert inbox.load() == ([], [])
    inbox.loaded["sales.csv"] = inbox.loaded["sales.csv"].model_copy(update={"digest": "kept"})
    assert [file.identity.digest for file in inbox.files()] == ["kept"]


@pytest.mark.parametrize(
    ("name", "content"),
    [("done/x.csv", JANUARY), ("sales.csv.gz", gzip.compress(JANUARY, mtime=0))],
)
def test_a_file_that_is_moved_or_packed_takes_its_own_place(inbox, name, content):
    file = inbox.put("sales.csv", JANUARY)
    inbox.load()
    file.unlink()
    inbox.put(name, content)
    assert inbox.load() == ([name], ["sales.csv"])


def test_rotated_files_are_both_kept(inbox):
    inbox.put("sales.csv", JANUARY)
    inbox.load()
    inbox.put("sales-1.csv", JANUARY)
    inbox.put("sales.csv", FEBRUARY)
    assert inbox.load() == (["sales-1.csv", "sales.csv"], ["sales.csv"])


@pytest.mark.parametrize(
    ("load", "due", "note"),
    [
        ("append", [], ["a (1).csv is a copy of a.csv, and is not loaded again"]),
        ("merge", ["a (1).csv"], []),
    ],
)
def test_a_copy_is_appended_once(inbox, load, due, note):
    inbox.put("a.csv", JANUARY)
    inbox.load(load=load)
    inbox.put("a (1).csv", JANUARY)
    assert (inbox.load(load=load), inbox.notes) == ((due, []), note)


def test_equal_bytes_in_two_partitions_are_other_rows(inbox):
    names = ["month=01/part.csv", "month=02/part.csv"]
    for name in names:
        inbox.put(name, JANUARY)
    assert inbox.load() == (names, [])


def test_a_source_that_goes_on_to_the_next_folder_keeps_the_last(inbox):
    inbox.put("jan/sales.csv", JANUARY)
    inbox.load("in/jan/*.csv")
    inbox.put("feb/sales.csv", FEBRUARY)
    assert inbox.load("in/feb/*.csv") == (["feb/sales.csv"], [])
    assert inbox.load("in/feb/*.csv") == ([], [])
    assert inbox.load("in") == (["jan/sales.csv"], ["sales.csv"])


def test_a_corrected_file_in_a_moved_project_replaces_its_rows(inbox, tmp_path):
    inbox.put("sales.csv", JANUARY)
    inbox.load()
    inbox.home = shutil.move(inbox.home, tmp_path / "moved")
    inbox.put("sales.csv", FEBRUARY)
    assert inbox.load() == (["sales.csv"], ["sales.csv"])


def test_files_of_format_1_are_read_again_in_their_own_place(inbox):
    inbox.loaded = {name: FileAudit(read=2, size=len(JANUARY)) for name in ("b.csv", "gone.csv")}
    inbox.put("a.csv", JANUARY)
    inbox.put("b.csv", JANUARY)
    assert inbox.load() == (["b.csv"], ["b.csv"])
    assert inbox.load() == ([], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("earlier_end", "name", "rows", "end", "is_cut"),
    [
        ("\r\n", "a.csv", 550, "", True),
        ("\n", "b.csv", 550, "", True),
        ("\n", "a.csv", 550, "\n", False),
        ("\n", "a.csv", 917, "", False),
        ("", "a.csv", 550, "", False),
    ],
)
def test_a_cut_file_has_lost_both_rows_and_its_closing_newline(
    inbox, encoding, earlier_end, name, rows, end, is_cut
):
    def audits(name, rows, end):
        inbox.put(name, f"price\n14.68{end}".encode(encoding))
        (file,) = inbox.files(f"in/{name}")
        return {name: FileAudit(read=rows, **dict(file.identity))}

    earlier = audits("a.csv", 917, earlier_end)
    try:
        require_uncut("t", audits(name, rows, end), earlier)
        refusal = ""
    except DataRefused as error:
        refusal = str(error)
    assert refusal.startswith(f"{name} looks cut: it has 550 rows") == is_cut


def test_an_empty_part_is_not_cut_and_hides_no_cut():
    whole, empty = FileAudit(read=9, ends_with_newline=True), FileAudit(read=0)
    require_uncut("t", {"part-1": whole, "part-2": empty}, {"part-0": whole})
    with pytest.raises(DataRefused, match="part-3 looks cut"):
        require_uncut("t", {"part-3": FileAudit(read=5)}, {"part-1": whole, "part-2": empty})
