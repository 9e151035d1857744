import sys
from importlib.metadata import version

import pytest

from basketlift.engine import executor_environment
from basketlift.engine.executor_environment import differences, require_same_environment
from basketlift.errors import ProjectError

DRIVER = {"basketlift": "0.2.0", "numpy": "2.3.1", "lightgbm": None}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, []),
        ({"numpy": "2.3.5", "lightgbm": "4.6.0"}, []),
        ({"numpy": "2.30.1"}, ["it has numpy 2.30.1, not 2.3.1"]),
        ({"basketlift": "0.2.1"}, ["it has basketlift 0.2.1, not 0.2.0"]),
        ({"basketlift": None, "numpy": None}, ["it lacks basketlift", "it lacks numpy"]),
    ],
)
def test_what_counts_as_a_difference(change, expected):
    assert list(differences(DRIVER, DRIVER | change)) == expected


@pytest.fixture
def executors_run(spark, monkeypatch):
    """Gives the session's next tasks another Python, as spark.pyspark.python does on a cluster."""
    if not hasattr(spark, "_jsc"):
        pytest.skip("A Connect server chooses its own Python")
    monkeypatch.setattr(executor_environment, "is_embedded", lambda spark: False)
    return lambda python: monkeypatch.setattr(spark.sparkContext, "pythonExec", str(python))


def test_the_drivers_own_python_passes_and_one_with_another_numpy_does_not(
    spark, executors_run, tmp_path
):
    require_same_environment(spark)
    (tmp_path / "numpy-1.26.4.dist-info").mkdir()
    (tmp_path / "numpy-1.26.4.dist-info/METADATA").write_text("Name: numpy\nVersion: 1.26.4\n")
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH="{tmp_path}:$PYTHONPATH" exec {sys.executable} "$@"')
    python.chmod(0o755)
    executors_run(python)
    with pytest.raises(ProjectError, match=f"it has numpy 1.26.4, not {version('numpy')}"):
        require_same_environment(spark)


def test_a_python_that_is_not_there(spark, executors_run, tmp_path):
    executors_run(tmp_path / "python")
    with pytest.raises(ProjectError, match="Python does not start: Cannot run program"):
        require_same_environment(spark)


def test_another_version_of_python(spark, executors_run, monkeypatch):
    monkeypatch.setattr(spark.sparkContext, "pythonVer", "3.9")
    with pytest.raises(ProjectError, match=r"different version.* than that in driver:? 3\.9\."):
        require_same_environment(spark)
