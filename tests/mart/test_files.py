"""A file as people really save it gives the same table as its clean twin, or names the cause."""

import gzip
import json
from datetime import UTC, date, datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from mart.reading import read, read_all

from basketlift.errors import DataRefused
from basketlift.mart.sources import text

CLEAN = (
    "Customer ID,Name,Joined,Amount\n007,Zoë Müller,2020-06-18,1234.5\n"
    '012,"Smith, J",2021-01-02,\n113,José,2019-12-31,-3.25\n'
)
ROWS = [
    {"customer_id": "007", "name": "Zoë Müller", "joined": date(2020, 6, 18), "amount": 1234.5},
    {"customer_id": "012", "name": "Smith, J", "joined": date(2021, 1, 2), "amount": None},
    {"customer_id": "113", "name": "José", "joined": date(2019, 12, 31), "amount": -3.25},
]
TABS = CLEAN.replace(",", "\t").replace('"Smith\t J"', "Smith, J")
TWINS = {
    "clean": CLEAN.encode(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode(),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "unicode text": TABS.replace("\n", "\r\n").encode("utf-16"),
    "pipes": TABS.replace("\t", " | ").encode(),
    "no last newline": CLEAN.rstrip().encode(),
    "titles, blanks and totals": (
        f"Customer report\nPrinted 2024-01-01\n\n{CLEAN}\n,,,\nTotal,,,1231.25\n"
    ).encode(),
    "trailing separators": CLEAN.replace("\n", ",\n").encode(),
    "header spelling": CLEAN.replace("Customer ID,Name", "customerID, NAME ").encode(),
    "german": (
        "Customer ID;Name;Joined;Amount\n007;Zoë Müller;18.06.2020;1.234,50 €\n"
        "012;Smith, J;02.01.2021;\n113;José;31.12.2019;-3,25 €\n"
    ).encode(),
    "american": CLEAN.replace("2020-06-18", "6/18/2020")
    .replace("2021-01-02,", "1/2/2021,N/A")
    .replace("2019-12-31", "12/31/2019")
    .replace("1234.5", '"$1,234.50"')
    .replace("-3.25", "($3.25)")
    .encode(),
    "month names": CLEAN.replace("2020-06-18", "18-Jun-2020")
    .replace("2021-01-02,", "02-Jan-2021,NULL")
    .replace("2019-12-31", "31-Dec-2019")
    .encode(),
}


@pytest.mark.parametrize("twin", TWINS)
def test_twins(file, twin):
    assert read(file(TWINS[twin])) == ROWS


@pytest.mark.parametrize("twin", ["windows", "german"])
def test_twins_in_a_named_code_page(file, twin):
    assert read(file(TWINS[twin].decode().encode("cp1252")), encoding="cp1252") == ROWS


def test_gzip_json_lines_and_awkward_names(file):
    assert read(file(gzip.compress(CLEAN.encode()), "extract.csv.gz")) == ROWS
    assert (
        read(file("\n".join(json.dumps(row, default=str) for row in ROWS), "extract.jsonl")) == ROWS
    )
    assert read(file(CLEAN, "_extract [2].csv")) == ROWS


def test_files_of_a_folder_may_order_their_columns_differently(file):
    file("a,b\n1,x\n", "t/one.csv")
    file("", "t/_SUCCESS")
    assert read(file("B;A\ny;2\n", "t/two.csv").parent) == [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]


def test_doubled_quotes(file):
    assert read(file('a,b,c\n1,"12"" pizza, large",5\n')) == [
        {"a": 1, "b": '12" pizza, large', "c": 5}
    ]


def test_a_workbook_keeps_digits_and_dates(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Card", "Day"])
        sheet.write(1, 0, 123456789012)
        sheet.write_datetime(
            1, 1, datetime(2020, 6, 18), book.add_format({"num_format": "m/d/yyyy"})
        )
    assert read(tmp_path / "book.xlsx") == [{"card": 123456789012, "day": date(2020, 6, 18)}]


def test_parquet_with_nanoseconds_float_ids_and_a_late_column(tmp_path):
    moment = pa.array([datetime(2024, 7, 1, 12)], pa.timestamp("ns"))
    pq.write_table(pa.table({"Customer ID": [13085.0], "at": moment}), tmp_path / "1.parquet")
    pq.write_table(
        pa.table({"Customer ID": [7], "at": moment, "note": [" new "]}), tmp_path / "2.parquet"
    )
    noon = datetime(2024, 7, 1, 10, tzinfo=UTC)
    rows = read(tmp_path / "*.parquet", timezone="Europe/Berlin")
    assert rows == [
        {"customer_id": 13085, "at": noon, "note": None},
        {"customer_id": 7, "at": noon, "note": "new"},
    ]
    assert isinstance(rows[0]["customer_id"], int)


def test_recoding_and_declared_types(file):
    columns = {"sex": {"map": {"male": "M"}}, "income": {"missing": 99999}, "zip": "string"}
    rows = read(file("sex,income,zip\nmale,99999,10048\n M ,5,90210\n"), columns=columns)
    assert rows == [
        {"sex": "M", "income": None, "zip": "10048"},
        {"sex": "M", "income": 5, "zip": "90210"},
    ]


def test_an_ambiguous_date_names_the_setting_that_settles_it(file):
    path = file("id,day\n1,01/02/2020\n2,03/04/2020\n")
    with pytest.raises(
        DataRefused, match=r"extract\.csv: column day is ambiguous.*tables\.t\.columns\.day"
    ):
        read(path)
    assert read(path, columns={"day": {"format": "dd/MM/yyyy"}})[0]["day"] == date(2020, 2, 1)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"", "a.csv", "empty"),
        (b"a,b\n", "a.csv", "empty"),
        (b"a,b,c\n1,2,3\n4,5,6\n7,8", "a.csv", "truncated"),
        ("a,b\n1,é".encode()[:-1], "a.csv", "truncated"),
        (b'a,b\n1,x\n2,"open\n3,y\n', "a.csv", "never closed"),
        (gzip.compress(CLEAN.encode() * 50, mtime=0)[:-30], "a.csv.gz", "truncated"),
        (b"PAR1 and no more", "a.parquet", "truncated"),
    ],
)
def test_broken_extracts_are_refused(file, content, name, cause):
    with pytest.raises(DataRefused, match=cause):
        read(file(content, name))


def test_parts_that_begin_inside_quotes_give_the_same_rows(file, monkeypatch):
    notes = [f'line {n}\n"more", {n}\nend' if n % 3 else "short" for n in range(400)]
    path = file(pd.DataFrame({"n": range(400), "note": notes}).to_csv(index=False))
    monkeypatch.setattr(text, "PART_BYTES", 700)
    table = read_all(path)
    assert table["note"].to_pylist() == notes
    assert table["_row"].to_pylist() == list(range(1, 401))


def test_csv_spectrum(reference_data):
    files = sorted((reference_data / "csv_spectrum/csvs").glob("*.csv"))
    assert len(files) == 11
    for path in files:
        expected = json.loads(next(path.parent.parent.rglob(f"{path.stem}.json")).read_text())
        rows = read(path, columns=dict.fromkeys(expected[0], "string"))
        assert rows == [
            {name: value.strip() or None for name, value in row.items()} for row in expected
        ], path.name


@pytest.mark.parametrize(
    ("source", "rows", "check"),
    [
        (
            "cdnow/CDNOW_sample.txt",
            6919,
            lambda t: (t[t.c3 < date(1997, 10, 1)].groupby("c2").c3.nunique() > 1).sum() == 946,
        ),
        (
            "online_retail_ii",
            525_461,
            lambda t: (
                t.customer_id.isna().sum() == 107_927 and t.invoice_date.dt.year.min() == 2009
            ),
        ),
        (
            "northwind/order_details.csv",
            2155,
            lambda t: (
                round((t.unit_price * t.quantity * (1 - t.discount)).sum(), 2) == 1_265_793.04
            ),
        ),
        ("northwind/orders.csv", 830, lambda t: t.shipped_date.isna().sum() == 21),
        ("bank_marketing", 41_188, lambda t: t.emp_var_rate.dtype == float),
        ("telco_churn", 7043, lambda t: t.total_charges.isna().sum() == 11),
        ("hmeq", 5960, lambda t: t.isna().sum().sum() == 5271),
        ("spambase", 4601, lambda t: t.c58.sum() == 1813),
        ("german_credit", 1000, lambda t: t.c21.value_counts().to_dict() == {1: 700, 2: 300}),
        ("letter", 20_000, lambda t: t.letter.nunique() == 26),
        ("california_housing", 20_640, lambda t: t.total_bedrooms.isna().sum() == 207),
        ("bike_sharing/hour.csv", 17_379, lambda t: (t.casual + t.registered == t.cnt).all()),
        ("airpassengers", 144, lambda t: t.month[0] == date(1949, 1, 1)),
    ],
)
def test_public_sets_load_without_settings(reference_data, source, rows, check):
    table = pd.DataFrame(read(reference_data / source))
    assert len(table) == rows
    assert check(table)


def test_a_basket_file_may_open_with_remarks_and_break_a_quoted_line(tmp_path):
    (tmp_path / "b.csv").write_text('sep=;\n# Exported 2024\ntea;"jam\nplum"\nmilk\n')
    assert [tuple(row.values()) for row in read(tmp_path / "b.csv", format="baskets")] == [
        (1, "tea"),
        (1, "jam\nplum"),
        (2, "milk"),
    ]
