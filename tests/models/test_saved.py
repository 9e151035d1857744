import json

import numpy as np
import pytest
from learners.made import examples, fitted, saved

from basketlift.errors import ProjectError
from basketlift.models.saved import SavedModel


@pytest.fixture
def folder(tmp_path):
    data = examples([0, 1] * 20, x=range(40), kind=["a", "b"] * 20)
    saved(data, [fitted(data, "tree")]).write(tmp_path / "saved")
    return tmp_path / "saved"


def test_it_is_json_and_plain_arrays_under_the_keys_of_format_1(folder):
    assert {file.name for file in folder.iterdir()} == {"card.json", "model.json", "arrays.npz"}
    with np.load(folder / "arrays.npz") as arrays:
        assert {array.dtype.kind for array in arrays.values()} <= set("biuf")
    card = json.loads((folder / "card.json").read_text())
    assert card["format"] == 2
    assert {"plan", "as_of", "examples", "last_training", "metric", "histograms"} <= set(card)
    assert {"metrics", "intervals", "cutoff"} <= set(card["test"])


@pytest.mark.parametrize("number", [0, -1, 3, 99, "2", "two", 1.5, True, None])
def test_an_unknown_format_is_refused(folder, number):
    card = json.loads((folder / "card.json").read_text()) | {"format": number}
    if number is None:
        del card["format"]
    (folder / "card.json").write_text(json.dumps(card))
    with pytest.raises(ProjectError, match="format"):
        SavedModel.read(folder)


@pytest.mark.parametrize("name", ["card.json", "model.json", "arrays.npz"])
def test_a_file_that_is_cut_short_or_lost_is_said_to_be(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-30])
    with pytest.raises(ProjectError, match="damaged"):
        SavedModel.read(folder)
    (folder / name).unlink()
    with pytest.raises(ProjectError, match="damaged"):
        SavedModel.read(folder)


def test_an_array_of_pickled_objects_is_not_opened(folder):
    with np.load(folder / "arrays.npz") as arrays:
        pickled = {name: array.astype(object) for name, array in arrays.items()}
    np.savez(folder / "arrays.npz", **pickled)
    with pytest.raises(ProjectError, match="damaged"):
        SavedModel.read(folder)
