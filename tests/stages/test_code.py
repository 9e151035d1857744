"""Which edits of the source make a stage stale."""

import shutil
from pathlib import Path

import pytest

import basketlift
from basketlift.stages.code import code_digest

STAGES = ("mart", "mine", "features", "train")


@pytest.mark.parametrize(
    ("file", "addition", "stale"),
    [
        ("mart/lookups.py", "# A remark.\n'''And its twin.'''", set()),
        ("reports/charts.py", "WIDTH = 1", set()),
        ("forecasting/methods.py", "WIDTH = 1", set()),
        ("training/folds.py", "WIDTH = 1", {"train"}),
        ("baskets/kernel/growth.py", "WIDTH = 1", {"mine", "features"}),
    ],
)
def test_only_stages_that_compute_with_the_code_go_stale(tmp_path, file, addition, stale):
    source = Path(basketlift.__file__).parent
    shutil.copytree(source, tmp_path / "basketlift", ignore=shutil.ignore_patterns("__pycache__"))
    with (tmp_path / "basketlift" / file).open("a") as edited:
        edited.write(f"\n{addition}\n")
    changed = {stage for stage in STAGES if code_digest(stage, tmp_path) != code_digest(stage)}
    # A model is trained again in any case when its features are.
    assert changed - ({"train"} if "features" in stale else set()) == stale
