"""Models that a release stored score as they did, and still give reasons."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from basketlift.errors import ProjectError
from basketlift.models.reasons import reasons
from basketlift.models.rows import read_rows
from basketlift.models.saved import SavedModel

HERE = Path(__file__).parent
SINGLE_PRECISION = ("discriminant", "neural", "svd")
"""They multiply 32-bit matrices, whose last digit depends on the processor."""


@pytest.fixture(scope="module", params=sorted(each.name for each in HERE.glob("*-models.tar.xz")))
def stored(request, tmp_path_factory):
    """Each model's folder, the model, and rows to score."""
    folder = tmp_path_factory.mktemp("models")
    shutil.unpack_archive(HERE / request.param, folder, filter="data")
    table = pq.read_table(folder / "rows.parquet")
    models = {file.parent: SavedModel.read(file.parent) for file in folder.glob("*/card.json")}
    assert len(models) > 150
    return [(place, saved, read_rows(table, saved.inputs)) for place, saved in models.items()]


def test_every_model_scores_as_it_did(stored):
    for place, saved, rows in stored:
        expected = np.array(json.loads((place / "scores.json").read_text()))
        tolerance = 1e-6 if any(word in place.name for word in SINGLE_PRECISION) else 1e-9
        assert saved.model.predict(rows) == pytest.approx(expected, tolerance, tolerance), place


def test_every_model_survives_being_written_in_todays_format(stored, tmp_path):
    for place, saved, rows in stored:
        saved.write(tmp_path / place.name)
        again = SavedModel.read(tmp_path / place.name)
        assert again.card == saved.card
        assert (again.model.predict(rows) == saved.model.predict(rows)).all(), place


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(part, (*path, key))
    else:
        yield path, None if value != value else value


def test_every_model_reads_as_it_did(stored):
    for place, saved, _ in stored:
        explained = saved.model.members[0].explain(saved.classes)
        expected = json.loads((place / "explained.json").read_text())
        found = explained.model_dump() if explained else {}
        assert dict(leaves(found)) == pytest.approx(dict(leaves(expected))), place


def test_every_model_gives_reasons(stored):
    for place, saved, rows in stored:
        found = reasons(saved.model, rows, saved.inputs, 3)
        assert any(found) or "tied" in place.name, place


def test_a_pickle_that_names_anything_else_is_not_opened(tmp_path):
    shutil.unpack_archive(HERE / "format-1.zip", tmp_path)

    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "saved/model.pickle").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(ProjectError, match="no model of format 1 held"):
        SavedModel.read(tmp_path / "saved")
    assert not (tmp_path / "ran").exists()
