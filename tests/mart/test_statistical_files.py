"""SAS, SPSS and Stata files give their values, dates and gaps."""

from datetime import UTC, date, datetime

import pandas as pd
import pyreadstat
import pytest
from mart.reading import read, read_all

from basketlift.drafting.sketches import sketch_folder
from basketlift.errors import DataRefused
from basketlift.mart.sources import statistical

FRAME = pd.DataFrame(
    {
        "CUST_ID": [7.0, 8.0, 9.0],
        "Name": ["Zoë", "Null", ""],
        "born": [date(1949, 7, 9), None, date(9999, 12, 31)],
        "seen": [datetime(2024, 1, 15, 23, 30, 45), None, datetime(2024, 7, 1)],
        "amount": [0.1, None, -3.0],
    }
)
ROWS = [
    (7, "Zoë", date(1949, 7, 9), datetime(2024, 1, 15, 22, 30, 45, tzinfo=UTC), 0.1),
    (8, "Null", None, None, None),
    (9, None, date(9999, 12, 31), datetime(2024, 6, 30, 22, tzinfo=UTC), -3.0),
]
WRITERS = {
    "xpt": pyreadstat.write_xport,
    "sav": pyreadstat.write_sav,
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "dta": pyreadstat.write_dta,
}


@pytest.mark.parametrize("chunk_bytes", [1, 300, 1 << 20])
@pytest.mark.parametrize("ending", WRITERS)
def test_values_in_chunks(tmp_path, monkeypatch, ending, chunk_bytes):
    monkeypatch.setattr(statistical, "CHUNK_BYTES", chunk_bytes)
    WRITERS[ending](FRAME, tmp_path / f"t.{ending}")
    rows = read(tmp_path / f"t.{ending}", timezone="Europe/Berlin")
    assert list(rows[0]) == ["cust_id", "name", "born", "seen", "amount"]
    assert [tuple(row.values()) for row in rows] == ROWS


@pytest.mark.parametrize(
    ("ending", "shown_as", "number", "value"),
    [
        ("xpt", "MONYY7.", 366, date(1961, 1, 1)),
        ("xpt", "YYMMDDN8.", -1, date(1959, 12, 31)),
        ("xpt", "E8601DT19.", 61, datetime(1960, 1, 1, 0, 1, 1, tzinfo=UTC)),
        ("xpt", "TIME8.", 81_045, "22:30:45"),
        ("xpt", "DOLLAR8.2", 1.5, 1.5),
        ("sav", "MOYR8", 18 * 86_400, date(1582, 11, 1)),
        ("sav", "ADATE10", 86_400 + 3600, datetime(1582, 10, 15, 1, tzinfo=UTC)),
        ("sav", "DTIME11", 90_000, "25:00:00"),
        ("dta", "%tdDD/NN/CCYY", 31, date(1960, 2, 1)),
        ("dta", "%tm", 13, date(1961, 2, 1)),
        ("dta", "%tq", -1, date(1959, 10, 1)),
        ("dta", "%tw", 53, date(1961, 1, 8)),
        ("dta", "%tc", 1500, datetime(1960, 1, 1, 0, 0, 1, 500_000, tzinfo=UTC)),
    ],
)
def test_display_formats(tmp_path, ending, shown_as, number, value):
    path = tmp_path / f"t.{ending}"
    WRITERS[ending](pd.DataFrame({"x": [float(number)]}), path, variable_format={"x": shown_as})
    assert read(path) == [{"x": value}]


def test_missing_codes_and_value_labels(tmp_path):
    frame = pd.DataFrame({"sex": [1, 2, 9], "score": [1, 3, 5], "income": [10.5, 99999, -2]})
    pyreadstat.write_sav(
        frame,
        tmp_path / "t.sav",
        variable_value_labels={
            "sex": {1: "M", 2: "F", 9: "Refused"},
            "score": {1: "Low", 5: "Top"},
        },
        missing_ranges={"sex": [9], "income": [99999, {"lo": -9, "hi": -1}]},
    )
    table = read_all(tmp_path / "t.sav")
    assert table["sex"].to_pylist() == ["M", "F", None]
    assert table["score"].to_pylist() == [1, 3, 5]
    assert table["income"].to_pylist() == [10.5, None, None]
    assert read_all(tmp_path / "t.sav", columns={"sex": "integer"})["sex"][1].as_py() == 2


def test_ids_keep_their_codes(tmp_path):
    frame = pd.DataFrame({"store_id": [1], "region_code": ["N"]})
    labels = {"store_id": {1: "Bonn"}, "region_code": {"N": "North"}}
    pyreadstat.write_sav(frame, tmp_path / "t.sav", variable_value_labels=labels)
    assert read(tmp_path / "t.sav") == [{"store_id": 1, "region_code": "N"}]


def test_special_missing_values_and_floats_of_stata(tmp_path):
    frame = pd.DataFrame({"x": pd.Series([1.5, "a"], dtype=object)})
    pyreadstat.write_dta(frame, tmp_path / "a.dta", missing_user_values={"x": ["a"]})
    assert read(tmp_path / "a.dta") == [{"x": 1.5}, {"x": None}]
    frame = pd.DataFrame({"x": pd.Series([0.1], dtype="float32"), "n": [3]})
    frame.assign(tier=pd.Categorical(["gold"])).to_stata(tmp_path / "b.dta", write_index=False)
    assert read(tmp_path / "b.dta") == [{"x": 0.1, "n": 3, "tier": "gold"}]


@pytest.mark.parametrize("ending", WRITERS)
def test_a_cut_file_is_refused(tmp_path, ending):
    path = tmp_path / f"t.{ending}"
    WRITERS[ending](pd.DataFrame({"x": [n / 7 for n in range(2000)]}), path)
    path.write_bytes(path.read_bytes()[:-3001])
    with pytest.raises(DataRefused, match="truncated"):
        read(path)


def test_a_transport_file_in_a_code_page_asks_for_it(tmp_path):
    path = tmp_path / "t.xpt"
    pyreadstat.write_xport(pd.DataFrame({"name": ["Pe?a"]}), path)
    path.write_bytes(path.read_bytes().replace(b"Pe?a", b"Pe\xf1a"))
    with pytest.raises(DataRefused, match="`encoding`"):
        read(path)
    assert read(path, encoding="latin-1") == [{"name": "Peña"}]


def test_init_finds_them(tmp_path):
    for ending, write in WRITERS.items():
        write(FRAME, tmp_path / f"in_{ending}.{ending}")
    found = {sketch.name: sketch.rows for sketch in sketch_folder(tmp_path)}
    assert found == {f"in_{ending}": 3 for ending in WRITERS}
