"""A Java runtime in the cache, for a machine that has none that suits Spark."""

import asyncio
import hashlib
import os
import platform
import ssl
import struct
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from basketlift.errors import ProjectError, ServiceFailure

MIRROR = "BASKETLIFT_JAVA_MIRROR"
_TEMURIN = "https://github.com/adoptium/temurin21-binaries/releases/download/jdk-21.0.13%2B9"


@dataclass(frozen=True)
class Runtime:
    source: str
    """The address of the archive's folder, or a conda channel and platform."""
    archive: str
    sha256: str
    home: str
    """Where JAVA_HOME is within the archive."""


RUNTIMES = {
    ("Linux", "x86_64"): Runtime(
        "conda-forge/linux-64",
        "openjdk-21.0.10-ha668962_0.conda",
        "87126a0022812fb81df02f6807a6c844bf43bffbf51a1320fbc41647cae0fcb2",
        "lib/jvm",
    ),
    ("Linux", "aarch64"): Runtime(
        _TEMURIN,
        "OpenJDK21U-jre_aarch64_linux_hotspot_21.0.13_9.tar.gz",
        "b1734db7ade49c3f6acc6ae06233b8c2dd90e3e2f00f67000ae1c972aaa64d8c",
        "jdk-21.0.13+9-jre",
    ),
    ("Darwin", "arm64"): Runtime(
        _TEMURIN,
        "OpenJDK21U-jre_aarch64_mac_hotspot_21.0.13_9.tar.gz",
        "225bab0a09491ef06835488cd942f5d2befa9a0410a2484f0c8bbcf7506ec09a",
        "jdk-21.0.13+9-jre/Contents/Home",
    ),
    ("Darwin", "x86_64"): Runtime(
        _TEMURIN,
        "OpenJDK21U-jre_x64_mac_hotspot_21.0.13_9.tar.gz",
        "c909674b1c10c261b9a3fb7e9c0efebd303e33f88a4fe84be7135b5e2d711f89",
        "jdk-21.0.13+9-jre/Contents/Home",
    ),
}


def own_runtime() -> Runtime | None:
    return RUNTIMES.get((platform.system(), platform.machine()))


def installed(runtime: Runtime, cache: Path) -> Path:
    """Its JAVA_HOME, which appears whole or not at all."""
    home = cache / f"java-{runtime.sha256[:12]}"
    with FileLock(cache / "java.lock"):
        if not home.exists():
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                archive = Path(scratch, runtime.archive)
                _download(runtime, archive)
                _verify(archive, runtime.sha256)
                unpacked = _unpack(archive) / runtime.home
                _trust_as_the_machine_does(unpacked / "lib/security/cacerts")
                unpacked.rename(home)
    return home


def _download(runtime: Runtime, file: Path) -> None:
    try:
        from rattler import Channel, Client
        from rattler.package_streaming import download_to_path
    except ModuleNotFoundError:
        raise ProjectError(
            "Spark needs Java 17 or 21, and there is none on the PATH.",
            "Install one, or `pip install py-rattler`, with which basketlift fetches its own.",
        ) from None
    folder = os.environ.get(MIRROR) or runtime.source
    if "://" not in folder:
        channel, _, subdir = folder.rpartition("/")
        folder = Channel(channel).base_url + subdir
    print(f"Spark needs Java. Fetching {runtime.archive} into the cache, once.", file=sys.stderr)
    address = f"{folder.rstrip('/')}/{runtime.archive}"
    try:
        # A notebook's own thread runs an event loop already.
        with ThreadPoolExecutor() as thread:
            thread.submit(asyncio.run, download_to_path(Client(), address, file)).result()
    except Exception as error:  # Its failures have no class in common.
        raise ServiceFailure(
            f"Could not fetch {address}: {str(error).rstrip('.')}.",
            f"Connect to the network, set {MIRROR}, or install Java 17 or 21.",
        ) from None


def _verify(archive: Path, expected: str) -> None:
    with archive.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if found != expected:
        raise ServiceFailure(
            f"The download of {archive.name} has the SHA-256 {found}, not {expected}.",
            "It was discarded. Try again, or install Java 17 or 21.",
        )


def _unpack(archive: Path) -> Path:
    from rattler.package_streaming import extract

    folder = archive.with_name("unpacked")
    if archive.suffix == ".conda":
        extract(archive, folder)
    else:
        with tarfile.open(archive) as tar:
            tar.extraction_filter = getattr(tarfile, "data_filter", None)  # From Python 3.11.4.
            tar.extractall(folder)
    return folder


def _trust_as_the_machine_does(store: Path) -> None:
    """Behind a company's proxy, Java's own list of authorities would not let it reach Maven."""
    if roots := ssl.create_default_context().get_ca_certs(binary_form=True):
        store.unlink(missing_ok=True)
        store.write_bytes(trust_store(roots))


def trust_store(certificates: Sequence[bytes]) -> bytes:
    """In Java's JKS format. Its `keytool` would start once for each certificate."""

    def text(value: str) -> bytes:
        return struct.pack(">H", len(value)) + value.encode()

    magic, version, trusted, created = 0xFEEDFEED, 2, 2, 0
    content = struct.pack(">III", magic, version, len(certificates))
    for number, certificate in enumerate(certificates):
        content += struct.pack(">I", trusted) + text(f"root-{number}") + struct.pack(">q", created)
        content += text("X.509") + struct.pack(">I", len(certificate)) + certificate
    # Java's well-known password for trust stores, and the format's fixed salt.
    seal = hashlib.sha1("changeit".encode("utf-16-be") + b"Mighty Aphrodite" + content)
    return content + seal.digest()
