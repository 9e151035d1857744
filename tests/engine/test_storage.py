"""What every way to remote files must do, and which bucket settings tasks get."""

import glob
import uuid
from pathlib import Path

import pytest

from basketlift.engine import connect
from basketlift.engine.arrow_storage import ArrowStorage
from basketlift.engine.s3 import S3Access
from basketlift.engine.stores import Stores
from basketlift.mart.extracts import find_extracts
from basketlift.project.tables import Table

FILES = (
    *("a.csv", "b 100%.txt", ".hidden.csv", "2024/März 1.csv", "2024/q1/c.csv"),
    *("2024/.old/d.csv", "[x]/e+f%20#.csv"),
)
GLOBS = ("*", "*.csv", "*/*.csv", "**/*", "**/*.csv", "20??/**/[cM]*", "*/q1/c.csv", "no/*")


@pytest.fixture(
    scope="module", params=["arrow", "hadoop", pytest.param("s3", marks=pytest.mark.servers)]
)
def store(request, tmp_path_factory):
    """A storage, and a folder in it with the FILES."""
    root = f"file://{tmp_path_factory.mktemp('store')}"
    storage = ArrowStorage()
    if request.param == "hadoop":
        spark = request.getfixturevalue("spark")
        if connect.is_connect(spark):
            pytest.skip("Connect has no JVM")
        storage = Stores({}, lambda: Path(root[7:], "log"), lambda: spark).storage(root)
    elif request.param == "s3":
        server = request.getfixturevalue("s3")
        root, storage = f"s3a://{server.bucket}", server.storage
    folder = f"{root}/Süd [1] ost"
    for name in FILES:
        storage.write(f"{folder}/{name}", name.encode())
    return storage, folder


@pytest.mark.parametrize("pattern", GLOBS)
def test_a_glob_finds_what_it_finds_on_a_disk(store, tmp_path, pattern):
    storage, folder = store
    for name in FILES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    expected = glob.glob(pattern, root_dir=tmp_path, recursive=True)  # noqa: PTH207
    assert [(found.location, found.is_folder) for found in storage.find(folder, pattern)] == [
        (f"{folder}/{name}", (tmp_path / name).is_dir()) for name in sorted(expected)
    ]


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("**/*.csv", ["2024/März 1.csv", "2024/q1/c.csv", "[x]/e+f%20#.csv", "a.csv"]),
        ("2024", ["2024/März 1.csv", "2024/q1/c.csv"]),
        ("b 100%.txt", ["b 100%.txt"]),
    ],
)
def test_extracts_are_found_and_opened_whatever_their_names(store, source, names):
    storage, folder = store
    extracts = find_extracts("t", Table(source=f"{folder}/{source}"), lambda _: storage)
    assert [extract.open().read().decode() for extract in extracts] == names


def test_a_move_replaces_its_target_unless_its_source_is_gone(store):
    storage, folder = store
    place = f"{folder} {uuid.uuid4().hex}"
    for content in (b"old", b"new"):
        storage.write(f"{place}/drafts/page", content)
        storage.move(f"{place}/drafts/page", f"{place}/pages/page")
    with pytest.raises(Exception, match=r"not found|not exist|No such|CopyObject"):
        storage.move(f"{place}/drafts/page", f"{place}/pages/page")
    assert storage.read(f"{place}/pages/page") == b"new"
    assert storage.find(f"{place}/pages/page", "*") == []
    for _ in range(2):
        storage.delete(place)
    assert not storage.exists(f"{place}/pages/page")


def test_a_buckets_own_settings_outrank_the_general_ones_and_keys_are_not_shown():
    settings = {
        "fs.s3a.endpoint": "127.0.0.1:1",
        "fs.s3a.connection.ssl.enabled": "false",
        "fs.s3a.secret.key": "general-secret",
        "fs.s3a.bucket.sales.secret.key": "own-secret",
        "fs.s3a.bucket.other.aws.credentials.provider": "com.example.Vault",
    }
    sales, other = (S3Access.of(bucket, settings.get) for bucket in ("sales", "other"))
    assert (sales.secret_key, other.secret_key) == ("own-secret", "general-secret")
    assert sales.endpoint == "http://127.0.0.1:1"
    assert (sales.needs_java, other.needs_java) == (False, True)
    assert "secret" not in repr(sales)
