"""Fetches JARs from Maven once, so that later runs need no network."""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pyspark
from filelock import FileLock
from pyspark.find_spark_home import _find_spark_home

from basketlift.errors import ProjectError

DELTA_EXTENSION = "io.delta.sql.DeltaSparkSessionExtension"
_DELTA, _SPARK_RELEASES = "4.4.1", ("4.0", "4.1", "4.2")
# Delta's POM also names libraries that Spark ships, some in older versions.
_SHIPPED_WITH_SPARK = (
    "org.apache.hadoop:hadoop-client-runtime",
    "org.apache.hadoop:hadoop-client-api",
    "org.apache.parquet:parquet-hadoop",
    "org.apache.logging.log4j:log4j-api",
    "org.apache.logging.log4j:log4j-core",
    "org.apache.logging.log4j:log4j-slf4j2-impl",
    "org.slf4j:slf4j-api",
    "org.roaringbitmap:RoaringBitmap",
    "com.fasterxml.jackson.core:jackson-annotations",
    "com.fasterxml.jackson.core:jackson-core",
    "com.fasterxml.jackson.core:jackson-databind",
    "com.fasterxml.jackson.datatype:jackson-datatype-jdk8",
    "com.google.code.findbugs:jsr305",
)


def delta_package() -> str:
    """The Delta for a Spark that has none of its own."""
    if pyspark.__version__ == "4.0.0":  # Later Deltas need 4.0.1.
        return "io.delta:delta-spark_2.13:4.0.0"
    release = ".".join(pyspark.__version__.split(".")[:2])
    if release not in _SPARK_RELEASES:
        raise ProjectError(
            f"basketlift knows no Delta for PySpark {pyspark.__version__}.",
            f"Use PySpark {_SPARK_RELEASES[0]} to {_SPARK_RELEASES[-1]}.",
        )
    return f"io.delta:delta-spark_{release}_2.13:{_DELTA}"


def delta_jars() -> list[Path]:
    """Those that Spark's installation lacks."""
    has_own = any(jar.match("*delta-spark*") for jar in spark_jars())
    return [] if has_own else jars_of(delta_package())


def cache_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "basketlift")
    cache.mkdir(parents=True, exist_ok=True)
    return cache


def spark_jars() -> list[Path]:
    return sorted(Path(_find_spark_home(), "jars").glob("*.jar"))


def jars_of(package: str) -> list[Path]:
    """The JARs of a Maven `group:artifact:version`, with those that it depends on."""
    cache = cache_folder()
    folder = cache / package.replace(":", "_")
    with FileLock(cache / "fetch.lock"):
        if not folder.exists():
            _fetch(package, folder)
    return sorted(folder.glob("*.jar"))


def _fetch(package: str, folder: Path) -> None:
    """Has Spark's own resolver do the work, so that a site's Ivy settings apply."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        nothing = Path(scratch, "nothing.py")
        nothing.touch()
        command = [
            str(Path(_find_spark_home(), "bin", "spark-submit")),
            *("--master", "local[1]", "--conf", f"spark.jars.ivy={scratch}"),
            *("--packages", package, "--exclude-packages", ",".join(_SHIPPED_WITH_SPARK)),
            str(nothing),
        ]
        environment = os.environ | {"PYSPARK_PYTHON": sys.executable}
        done = subprocess.run(command, env=environment, capture_output=True, check=False)
        if done.returncode != 0:
            raise ProjectError(
                f"Could not fetch {package} from Maven.",
                f"Connect to the network once, or copy its JARs into {folder}.",
            )
        Path(scratch, "jars").rename(folder)


def driver_class(package: str) -> str | None:
    """The JDBC driver that a package declares. Java finds only those that it was started with."""
    for jar in jars_of(package):
        with zipfile.ZipFile(jar) as archive:
            if (declared := zipfile.Path(archive, "META-INF/services/java.sql.Driver")).exists():
                return next(
                    line.strip() for line in declared.read_text().splitlines() if line[:1].isalpha()
                )
    return None
