import hashlib
import io
import os
import shutil
import ssl
import subprocess
import tarfile
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import certifi
import pytest

from basketlift.engine import java
from basketlift.engine.java_download import MIRROR, Runtime, installed, trust_store
from basketlift.errors import ProjectError, ServiceFailure


@pytest.fixture
def runtime(tmp_path, monkeypatch):
    """On a server of its own, for a machine without Java. It passes calls on to the real one."""
    script = f'#!/bin/sh\nexec "{java.java_program()}" "$@"\n'.encode()
    archive = tmp_path / "jre.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        for name in ("bin/java", "lib/security/cacerts"):
            member = tarfile.TarInfo(f"jre/Home/{name}")
            member.size, member.mode = len(script), 0o755
            tar.addfile(member, io.BytesIO(script))
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    served = Runtime(f"http://127.0.0.1:{server.server_port}", archive.name, digest, "jre/Home")
    monkeypatch.setattr(java, "own_runtime", lambda: served)
    cache = str(tmp_path / "cache")
    bare = {"PATH": str(tmp_path), "JAVA_HOME": "", "XDG_CACHE_HOME": cache, MIRROR: ""}
    for name, value in (bare | {"NO_PROXY": "127.0.0.1"}).items():
        monkeypatch.setenv(name, value)
    yield served
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    "on_path",
    [None, "echo 'Unable to locate a Java Runtime.' >&2", "echo 'java version \"1.8.0_402\"' >&2"],
    ids=["none", "the stub of macOS", "too old"],
)
def test_a_runtime_is_fetched_once(runtime, tmp_path, on_path):
    if on_path:
        (tmp_path / "java").write_text(f"#!/bin/sh\n{on_path}\n")
        (tmp_path / "java").chmod(0o755)
    assert java.heap_megabytes() >= 1024
    assert java.java_program().is_relative_to(tmp_path / "cache")
    (tmp_path / runtime.archive).unlink()
    os.environ["JAVA_HOME"] = ""
    assert java.heap_megabytes() >= 1024


def test_a_wrong_java_home_is_not_passed_over(runtime, tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(ProjectError, match="there is none in JAVA_HOME"):
        java.require_java()


@pytest.mark.parametrize(
    ("change", "message"),
    [({"sha256": "0" * 64}, "has the SHA-256"), ({"archive": "other.tar.gz"}, "Could not fetch")],
)
def test_a_failed_download_leaves_nothing(runtime, tmp_path, change, message):
    (cache := tmp_path / "cache").mkdir()
    with pytest.raises(ServiceFailure, match=message):
        installed(replace(runtime, **change), cache)
    assert {file.name for file in cache.iterdir()} <= {"java.lock"}


def test_a_mirror_stands_in_for_the_source(runtime, tmp_path, monkeypatch):
    monkeypatch.setenv(MIRROR, f"{runtime.source}/")
    home = installed(replace(runtime, source=f"{runtime.source}/gone"), tmp_path)
    assert shutil.which("java", path=home / "bin")


def test_java_reads_the_trust_store(tmp_path):
    roots = ssl.create_default_context(cafile=certifi.where()).get_ca_certs(binary_form=True)[:3]
    (tmp_path / "cacerts").write_bytes(trust_store(roots))
    keytool = [java.java_program(), "--module", "java.base/sun.security.tools.keytool.Main"]
    options = ["-list", "-keystore", tmp_path / "cacerts", "-storepass", "changeit"]
    listed = subprocess.check_output([*keytool, *options], text=True)
    assert all(hashlib.sha256(root).digest().hex(":").upper() in listed for root in roots)
