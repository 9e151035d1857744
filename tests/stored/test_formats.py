"""What a release stored must still open. The archives hold generated data, and never change."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from basketlift.engine.storage import LocalStorage
from basketlift.errors import ProjectError
from basketlift.features.plan import FeaturePlan
from basketlift.mart.audits import TableRecord
from basketlift.models.saved import SavedModel
from basketlift.models.serving import Served
from basketlift.reports.index import Section, render_index
from basketlift.workspace.manifest import Manifest


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*.zip")), ids=lambda p: p.stem)
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def test_a_registered_model_has_its_plan_and_scores_as_it_did(stored):
    saved = SavedModel.read(stored / "saved")
    rows = pd.DataFrame(json.loads((stored / "scored.json").read_text()))
    assert list(FeaturePlan.of(saved).groups) == ["history", "items"]
    assert list(Served(saved).predict(rows)["score"]) == pytest.approx(list(rows["score"]))


def test_the_manifest_gives_its_tables_and_its_report(stored):
    manifest = Manifest(str(stored), LocalStorage())
    assert {"mart/sales", "results/examples", "results/scores"} <= set(manifest.published())
    assert TableRecord.model_validate(manifest.latest["mart"].facts["tables"]["sales"]).rows > 0
    entries = {stage: Section.of(entry) for stage, entry in manifest.latest.items()}
    assert "Is the model holding up?" in render_index("shop", entries)


def test_a_newer_format_is_refused(stored):
    for file in (stored / "saved/card.json", stored / "manifest/mart/00000001.json"):
        file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 1000}))
    with pytest.raises(ProjectError, match="Upgrade"):
        SavedModel.read(stored / "saved")
    with pytest.raises(ProjectError, match="Upgrade"):
        Manifest(str(stored), LocalStorage())
