"""Finds a Java that suits Spark, and how much memory it may have."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from basketlift.engine.jars import cache_folder
from basketlift.engine.java_download import installed, own_runtime
from basketlift.errors import ProjectError

SUITABLE = (17, 21, 25)
REMEDY = "Install Java 17 or 21 (such as `apt install openjdk-17-jre-headless`) or set JAVA_HOME."

# The rest is for Python workers, which hold training sets, and for the user's other programs.
HEAP_PERCENT = 40


def java_program() -> Path:
    """The one that Spark will start."""
    home = os.environ.get("JAVA_HOME")
    return Path(home, "bin", "java") if home else Path(shutil.which("java") or "java")


def heap_megabytes() -> int:
    """The heap for an embedded Spark. Java is asked, since it knows a container's limit."""
    (heap,) = re.findall(r"\bMaxHeapSize\s*:?= (\d+)", require_java())
    return max(int(heap) >> 20, 1024)


def require_java() -> str:
    """The flags of the Java in JAVA_HOME, else of the PATH's, else of one put in JAVA_HOME now."""
    try:
        return _flags()
    except ProjectError:
        runtime = own_runtime()
        if os.environ.get("JAVA_HOME") or runtime is None:
            raise
    os.environ["JAVA_HOME"] = str(installed(runtime, cache_folder()))
    return _flags()


def _flags() -> str:
    home, java = os.environ.get("JAVA_HOME"), str(java_program())
    command = [java, f"-XX:MaxRAMPercentage={HEAP_PERCENT}.0", "-XX:+PrintFlagsFinal", "-version"]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError:
        where = f"in JAVA_HOME ({home})" if home else "on the PATH"
        raise ProjectError(f"Spark needs Java, and there is none {where}.", REMEDY) from None
    version = re.search(r'version "(?:1\.)?(\d+)', answer.stderr)
    if version is None:
        raise ProjectError(f"Spark needs Java, and `{java}` does not run.", REMEDY)
    if int(version[1]) not in SUITABLE:
        raise ProjectError(f"Spark does not run on Java {version[1]}.", REMEDY)
    return answer.stdout
