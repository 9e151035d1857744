"""Models that a release stored score as they did."""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from basketlift.learners.saved import Saved
from basketlift.models.inputs import Input
from basketlift.models.rows import read_rows

ARCHIVES = sorted(Path(__file__).parent.glob("format-*-models.tar.xz"))


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_every_model_scores_as_it_did(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path, filter="data")
    table = pq.read_table(tmp_path / "rows.parquet")
    for file in tmp_path.glob("*/scores.json"):
        saved = Saved.read(file.parent)
        inputs = [Input(**each) for each in saved.card["plan"]["groups"]["all"]["inputs"]]
        expected = np.array(json.loads(file.read_text()))
        assert saved.model.predict(read_rows(table, inputs)) == pytest.approx(expected), file
