"""What a source states itself, a number, a day or a code, is not read again in another way."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from mart.reading import read
from mart.test_layouts import write_book

from basketlift.errors import DataRefused

GERMAN = "1.234,5"


def test_a_workbooks_numbers_are_not_read_like_the_text_beside_them(tmp_path):
    rows = [["Weights"], ["Size", "Kilos"], ["1,5", 1.234], ["2,5", 2.345]]
    path = write_book(tmp_path / "b.xlsx", {"Data": rows})
    expected = [{"size": 1.5, "kilos": 1.234}, {"size": 2.5, "kilos": 2.345}]
    assert read(path) == read(path, columns={"kilos": {"format": GERMAN}}) == expected


def test_a_workbooks_numbers_are_not_read_like_another_file(file):
    folder = file("id;kilos\n1;1,5\n", "t/a.csv").parent
    write_book(folder / "b.xlsx", {"Data": [["id", "kilos"], [2, 1.234]]})
    assert [row["kilos"] for row in read(folder)] == [1.5, 1.234]


def test_a_format_describes_only_the_files_of_text(file):
    folder = file("day;price\n03/01/2024;1,5\n", "t/a.csv").parent
    typed = pa.table({"day": [datetime(2024, 1, 2, 9)], "price": [1.234]})
    pq.write_table(typed, folder / "b.parquet")
    columns = {"day": {"format": "dd/MM/yyyy"}, "price": {"type": "decimal", "format": GERMAN}}
    assert read(folder, columns=columns) == [
        {"day": datetime(2024, 1, 3, tzinfo=UTC), "price": Decimal("1.5")},
        {"day": datetime(2024, 1, 2, 9, tzinfo=UTC), "price": Decimal("1.234")},
    ]


def test_the_day_of_a_moment_is_that_of_the_projects_zone(file, tmp_path):
    settings = {"timezone": "America/New_York", "columns": {"sold_at": "date"}}
    pq.write_table(pa.table({"sold_at": [datetime(2024, 1, 2, 1, tzinfo=UTC)]}), tmp_path / "t.pq")
    assert read(tmp_path / "t.pq", **settings) == [{"sold_at": date(2024, 1, 1)}]
    for text in ("2024-01-02T01:00Z", "1704157200", "2024-01-01 01:00", "2024-01-01T00:00:00Z"):
        assert read(file(f"n,sold_at\n1,{text}\n"), **settings)[0]["sold_at"] == date(2024, 1, 1)


def test_codes_with_a_point_stay_apart(file):
    rows = read(file("icd_code,min_order\n250.10,1.5\n250.1,2\n038.9,3\n"))
    assert [row["icd_code"] for row in rows] == ["250.10", "250.1", "038.9"]
    assert rows[0]["min_order"] == 1.5


def test_integer_dates_survive_the_ends_of_other_calendars(file):
    rows = read(file("n,end_date\n1,20240115\n2,18991230\n3,21001231\n4,99990101\n5,17530101\n"))
    days = [date(2024, 1, 15), date(1899, 12, 30), date(2100, 12, 31), None, None]
    assert [row["end_date"] for row in rows] == days


def test_half_floats(tmp_path):
    pq.write_table(pa.table({"x": pa.array([1.5], pa.float16())}), tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet") == [{"x": 1.5}]


@pytest.mark.parametrize("name", ["Customer Info", "Credit notes"])
def test_a_sheet_named_for_its_data_is_no_sheet_of_notes(tmp_path, name):
    data = {name: [["id", "amount"], [1, 2.5]]}
    notes = {"Notes on the data": [["By", "Finance"]]}
    assert read(write_book(tmp_path / "a.xlsx", data | notes)) == [{"id": 1, "amount": 2.5}]
    with pytest.raises(DataRefused, match="different columns"):
        read(write_book(tmp_path / "b.xlsx", data | {"Regions": [["a", "b"], ["x", "y"]]}))


def test_parts_without_a_header_do_not_lose_their_first_rows(file, tmp_path):
    file("ann,gold\nbo,basic\n", "t/month=2024-01/part-0.csv")
    file("cy,silver\ndi,basic\n", "t/month=2024-01/part-1.csv")
    with pytest.raises(DataRefused, match=r"no column in common.*`header`"):
        read(tmp_path / "t")
    assert len(read(tmp_path / "t", header=["name", "tier"])) == 4


def test_a_table_of_licences_is_data(file, tmp_path):
    file("All rights reserved.\n", "t/LICENSE.txt")
    file("id,seats\n1,5\n", "t/2024/license.csv")
    assert read(tmp_path / "t") == [{"id": 1, "seats": 5}]
