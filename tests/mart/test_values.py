"""Each way of writing a value gives that value, or a reject. It never gives another."""

from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from mart.reading import plan, read, read_all
from pydantic import TypeAdapter

from basketlift.mart.values.inference import Settled
from basketlift.workspace.exporting import export

EVENING = datetime(2024, 1, 15, 22, 30, 45, tzinfo=UTC)


@pytest.fixture
def column(file):
    """Reads texts as the one column of interest in a file."""

    def values(name, texts, reader=read, **settings):
        lines = [f"n,{name}", *(f'{n},"{text}"' for n, text in enumerate(texts))]
        rows = reader(file("\n".join(lines) + "\n"), **settings)
        return [row[name] for row in rows] if reader is read else rows

    return values


@pytest.fixture
def parquet(tmp_path):
    def write(**columns):
        pq.write_table(pa.table(columns), tmp_path / "t.parquet")
        return tmp_path / "t.parquet"

    return write


@pytest.mark.parametrize(
    "name",
    "candidate_id sales_per_day revenue_to_date candidate mandate update_count revenue add_on "  # noqa: SIM905
    "sales_last_month date_diff "
    "sales_by_day year_to_date total_to_date amount_due days_since_update units_shipped".split(),
)
def test_a_name_that_does_not_say_date_leaves_numbers(column, name):
    assert column(name, [20240115, 20240216]) == [20240115, 20240216]
    assert column(name, [45123, 45124]) == [45123, 45124]


@pytest.mark.parametrize(
    "name",
    "date order_date orderdate order_date_key date_of_birth valid_to valid_to_date to_date end_dt "  # noqa: SIM905
    "closed_on day joined dob last_update erdat customer_since candidate_start_date".split(),
)
def test_integer_dates_and_their_placeholders(column, name):
    found = column(name, [20240115, 0, 99991231, "00000000"])
    assert found == [date(2024, 1, 15), None, None, None]


@pytest.mark.parametrize(("name", "number"), [("last_seen", 45123), ("batch", 20240115)])
def test_numbers_that_may_be_dates_are_pointed_out(column, name, number):
    assert column(name, [number], plan).schema.notes[0].endswith(f"columns.{name}: date.")
    assert isinstance(column(name, [number], columns={name: "date"})[0], date)


def test_integer_dates_as_pandas_writes_them(column):
    assert column("end_date", [20240115.0, 0.0, 99991231.0]) == [date(2024, 1, 15), None, None]


def test_a_dash_without_a_currency_is_missing(column):
    assert column("amount", ["-", "–", "1.5"]) == [None, None, 1.5]


def test_a_file_of_open_ends_alone_does_not_spoil_the_column(file):
    file("id,end_date\n1,20240115\n", "t/a.csv")
    rows = read(file("id,end_date\n2,99991231\n3,0\n", "t/b.csv").parent)
    assert [row["end_date"] for row in rows] == [date(2024, 1, 15), None, None]


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Tokyo"])
def test_the_end_of_time_stays_in_the_calendar(column, parquet, zone):
    assert column("until", ["2024-01-15", "9999-12-31"], timezone=zone)[1] == date.max
    ends = ["9999-12-31 23:59:59", "9999-12-31-24.00.00.000000", "0001-01-01 00:00:00"]
    found = column("until", ends, timezone=zone)
    assert [moment.date() for moment in found] == [date.max, date.max, date.min]
    assert read(parquet(until=[datetime.max]), timezone=zone)[0]["until"].date() == date.max


@pytest.mark.parametrize(
    ("name", "texts", "years"),
    [
        ("birth_date", ["09-JUL-49", "14-MAR-85", "01-JAN-05"], [1949, 1985, 2005]),
        ("dob", ["7/19/45", "3/14/24"], [1945, 2024]),
        ("sold", ["31.12.99", "15.01.24"], [1999, 2024]),
        ("bdate", ["09-JUL-35", "14-MAR-85"], [1935, 1985]),
        ("maturity", ["15JAN30", "15JAN54"], [2030, 2054]),
    ],
)
def test_two_digit_years(column, name, texts, years):
    assert [day.year for day in column(name, texts)] == years


@pytest.mark.parametrize(
    "text",
    [
        "15-JAN-24 10.30.45.000000 PM",
        "15-JAN-24 11.30.45.000000000 PM +01:00",
        "15-JAN-2024 22.30.45",
        "15.01.24 22:30:45,000000000",
        "2024-01-15-22.30.45.000000",
        "2024-01-15 22.30.45",
        "15JAN24:22:30:45",
        "15JAN2024:22:30:45.000",
        "15jan2024 22:30:45",
        "Jan 15 2024 10:30:45:000PM",
        "1/15/2024 10:30:45 p.m.",
        "20240115223045",
        "20240115T223045",
        "20240115 22:30:45",
    ],
)
def test_timestamps_of_other_systems(column, text):
    assert column("sold_at", [text]) == [EVENING]


def test_a_time_of_day_is_never_dropped_silently(column):
    texts = ["2024-01-15 00:00:00", "2024-01-15 22:30:45"]
    earlier = {"at": Settled("date", "yyyy-MM-dd")}
    reasons = column("at", texts, read_all, earlier=earlier)["_reason"].to_pylist()
    assert reasons == [None, "at: '2024-01-15 22:30:45' is not a date like yyyy-MM-dd"]
    assert "columns.at: timestamp" in column("at", texts, plan, earlier=earlier).schema.retyped[0]
    assert column("at", texts, columns={"at": "date"}) == [date(2024, 1, 15)] * 2
    assert "times of day" in column("at", texts, plan, columns={"at": "date"}).schema.notes[0]
    assert column("at", ["24011522"], columns={"at": {"format": "yyMMddHH"}})[0].hour == 22


@pytest.mark.parametrize(
    "texts",
    [
        ["$ -", "$ 1,200.00", "$ (35.50)"],
        [" $-   ", " $1,200.00 ", " $(35.50)"],
        [" $     -   ", " $ 1,200.00 ", " $   (35.50)"],
        ["-   €", "1.200,- €", "35,50- €"],
        ["£ –", "£1,200", "–£35.50"],
        ["$ -", "+ $1,200", "- $35.50"],
        ["CHF -", "CHF 1'200.-", "CHF -35.50"],
    ],
)
def test_accounting_formats(column, texts):
    assert column("amount", texts) == [0, 1200, -35.5]


def test_percentages_and_shares_are_the_same_numbers(file):
    file("id,rate\n1,5%\n2,0.7 %\n3,(100%)\n", "t/a.csv")
    rows = read(file("id,rate\n1,0.05\n2,0.007\n3,-1\n", "t/b.csv").parent)
    assert [row["rate"] for row in rows] == [0.05, 0.007, -1] * 2


def test_a_bare_five_among_percentages_is_not_taken_for_five_hundred(column):
    assert column("rate", ["5%", "5"]) == ["5%", "5"]
    assert column("rate", ["150%", "1.5"]) == [1.5, 1.5]


def test_percentages_settled_in_format_1_keep_their_scale(column):
    stored = '{"rate": {"type": "number", "format": "1,234.5", "na_is_missing": true}}'
    earlier = TypeAdapter(dict[str, Settled]).validate_json(stored)
    assert column("rate", ["5%"], earlier=earlier) == [5]
    later = column("rate", ["5%"], plan, earlier=earlier).schema.settled
    assert column("rate", ["5%"], earlier=later) == [5]


LONG = ["1234567890123456789012345", "0.123456789012", "-1.5", "0.000"]


def test_long_decimals_keep_every_digit(column, parquet, tmp_path):
    exact = [Decimal(text) for text in LONG]
    assert column("x", LONG, columns={"x": "decimal"}) == exact
    assert column("x", ["1,234,567,890,123,456.78"]) == [Decimal("1234567890123456.78")]
    assert [row["x"] for row in read(parquet(x=pa.array(exact, pa.decimal128(38, 13))))] == exact
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["x", *LONG])
    assert [row["x"] for row in read(tmp_path / "book.xlsx", columns={"x": "decimal"})] == exact
    assert [row["x"] for row in read(tmp_path / "book.xlsx")] == LONG


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_long_decimals_survive_an_export(spark, tmp_path, ending):
    exact = [Decimal("1234567890123456789012345.123456789012"), Decimal(100), Decimal("-0.5")]
    rows = spark.createDataFrame([(number,) for number in exact], "x decimal(38, 12)")
    export(rows, "mart/t", tmp_path / f"t.{ending}", None)
    assert [row["x"] for row in read(tmp_path / f"t.{ending}")] == exact


def test_a_decimal_that_no_type_can_hold_is_rejected(column):
    rows = column("x", ["1" * 30, "0.123456789012"], read_all, columns={"x": "decimal"})
    assert rows["x"].to_pylist() == [Decimal("1" * 30), None]
    assert "30 digits and 8 places" in rows["_reason"][1].as_py()


def test_a_decimal_column_does_not_narrow_again(column):
    first = column("x", LONG, plan, columns={"x": "decimal"}).schema
    second = column("x", ["1.5"], plan, columns={"x": "decimal"}, earlier=first.settled).schema
    assert second.arrow == first.arrow


def test_typed_text_is_not_cleaned(parquet):
    words = ["Null", "-", "NA", "n/a", "?", "nan", "1.0", None]
    rows = read(parquet(surname=words, version_code=words, sort=["01-02-03"] * 8))
    assert [row["surname"] for row in rows] == [row["version_code"] for row in rows] == words
    assert rows[0]["sort"] == "01-02-03"


def test_photos_stay_bytes_and_ids_become_text(parquet):
    key = UUID("f81d4fae-7dec-11d0-a765-00a0c91e6bf6")
    path = parquet(
        photo=[b"\xff\0" * 50], city=["Köln".encode()], id=pa.array([key.bytes], pa.uuid())
    )
    assert read(path) == [{"photo": b"\xff\0" * 50, "city": "Köln", "id": str(key)}]


def test_typed_text_still_takes_settings_and_plain_dates(parquet):
    path = parquet(code=["-", "x"], first=["2024-01-15", "N/A"])
    assert read(path, columns={"code": {"missing": "-"}}) == [
        {"code": None, "first": date(2024, 1, 15)},
        {"code": "x", "first": None},
    ]


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_zoneless_parquet_times_are_in_the_zone_of_the_project(parquet, unit):
    path = parquet(at=pa.array([datetime(2024, 1, 15, 17, 30, 45)], pa.timestamp(unit)))
    assert read(path, timezone="America/New_York") == [{"at": EVENING}]
    assert read(path, timezone="America/New_York", time="at") == [{"at": EVENING}]


def test_round_numbers_as_r_writes_them_are_read_but_codes_stay_text(column):
    assert column("pressure", ["1012.5", "1e3", "15e5"]) == [1012.5, 1000, 1_500_000]
    assert column("seats", ["120", "2e3"]) == [120, 2000]
    assert column("part", ["12E4", "13E5"]) == ["12E4", "13E5"]
