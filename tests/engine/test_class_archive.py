import os
import subprocess
import zipfile

import pytest

from basketlift.engine.class_archive import ClassArchive
from basketlift.engine.java import java_program


@pytest.fixture
def start(tmp_path):
    """Runs Java to its end, and returns what it was told to do about the archive."""
    jar, cache = tmp_path / "some.jar", tmp_path / "my cache"
    zipfile.ZipFile(jar, "w").close()
    cache.mkdir()

    def java(options):
        command = [java_program(), *options, "-XX:-CreateCoredumpOnCrash", "--list-modules"]
        subprocess.run(command, capture_output=True, check=True, cwd=tmp_path)
        return options[0].partition("=")[0] if options else None

    return lambda: ClassArchive(cache, java_program().resolve(), [jar]).start(java)


def test_an_archive_is_made_once_for_the_same_jars(start, tmp_path):
    assert [start(), start()] == ["-XX:ArchiveClassesAtExit", "-XX:SharedArchiveFile"]
    os.utime(tmp_path / "some.jar", (0, 0))
    assert start() == "-XX:ArchiveClassesAtExit"
    assert len(list(tmp_path.rglob("*.jsa"))) == 1


def test_an_archive_that_was_cut_short_stops_nothing(start, tmp_path):
    start()
    (archive,) = tmp_path.rglob("*.jsa")
    archive.chmod(0o600)
    os.truncate(archive, archive.stat().st_size // 2)
    assert start() != "-XX:ArchiveClassesAtExit"
