"""Encodings, ruled lists, sheets and folders: every row is found, in its own letters."""

from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from mart.reading import plan, read, read_all

from basketlift.errors import DataRefused
from basketlift.mart.sources import parquet, text

ROWS = [
    {"id": 1, "name": 'Zoë "Z" Lee', "amount": 12.5},
    {"id": 22, "name": "Smith, J", "amount": None},
    {"id": 3, "name": '"Al', "amount": -3.25},
]
LISTS = {
    "psql": """\
 id |    name     | amount
----+-------------+--------
  1 | Zoë "Z" Lee |   12.5
 22 | Smith, J    |
  3 | "Al         |  -3.25
(3 rows)

""",
    "mysql": """\
mysql> select * from t;
+----+-------------+--------+
| id | name        | amount |
+----+-------------+--------+
|  1 | Zoë "Z" Lee |   12.5 |
| 22 | Smith, J    |   NULL |
|  3 | "Al         |  -3.25 |
+----+-------------+--------+
3 rows in set (0.00 sec)
""",
    "sap": """\
31.01.2024      Dynamic List Display        9
-------------------------
|Data statistics|Number |
|-----------------------|
|Records passed |     3 |
-------------------------
|  ID|Name       |Amount|
|-----------------------|
|   1|Zoë "Z" Lee|12,50 |
|  22|Smith, J   |      |
-------------------------
\f31.01.2024      Dynamic List Display       10
-------------------------
|  ID|Name       |Amount|
|-----------------------|
|   3|"Al        | 3,25-|
|*   |           | 9,25 |
-------------------------
""",
    "sqlplus": """\
SQL> select id, name, amount from t;

\tID NAME            AMOUNT
---------- ----------- ----------
\t 1 Zoë "Z" Lee       12.5
\t22 Smith, J

\tID NAME            AMOUNT
---------- ----------- ----------
\t 3 "Al              -3.25

3 rows selected.

SQL> spool off
""",
    "sqlcmd with commas": 'id,name,amount\n--,----,------\n1,"Zoë ""Z"" Lee",12.5\n'
    '22,"Smith, J",NULL\n3,"""Al",-3.25\n\n(3 rows affected)\n',
    "markdown": '| id | name | amount |\n|--:|:---|---|\n| 1 | Zoë "Z" Lee | 12.5 |\n'
    '| 22 | Smith, J | |\n| 3 | "Al | -3.25 |\n',
    "boxes": '┌───┬───┬───┐\n│ id │ name │ amount │\n├───┼───┼───┤\n│ 1 │ Zoë "Z" Lee │ 12.5 │\n'
    '│ 22 │ Smith, J │ │\n│ 3 │ "Al │ -3.25 │\n└───┴───┴───┘\n',
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("tool", LISTS)
def test_ruled_lists(file, tool, line_end):
    assert read(file(LISTS[tool].replace("\n", line_end), "list.txt")) == ROWS


def test_a_list_of_one_column(file):
    path = file(" name\n------\n Ann\n Bo\n(2 rows)\n")
    assert read(path) == [{"name": "Ann"}, {"name": "Bo"}]


@pytest.mark.parametrize(("tool", "name"), [("psql", "Smith| J"), ("sqlplus", "Smith, Jonathan")])
def test_a_line_that_breaks_the_columns_is_rejected(file, tool, name):
    reasons = read_all(file(LISTS[tool].replace("Smith, J", name)))["_reason"].to_pylist()
    assert reasons == [None, "does not line up with the header", None]


def test_a_value_of_several_lines_makes_no_further_row(file):
    table = read_all(file(" a | b\n---+---\n 1 | x+\n   | y\n 2 | A+\n 3 | z\n(3 rows)\n"))
    assert table.filter(table["_reason"].is_null())["b"].to_pylist() == ["A+", "z"]


def test_rows_that_resemble_a_title_or_a_footer_stay(file):
    path = file("2024\nITEM      N\n--------- -\n3 rows of 1\n22\nAnn       2\n")
    assert [row["item"] for row in read(path)] == ["3 rows of", "22", "Ann"]


def test_a_wrapped_list_is_refused(file):
    with pytest.raises(DataRefused, match="LINESIZE"):
        read(file("ID  NAME\n--- -----\nCITY\n------\n  1 Ann\nParis\n"))


def test_dashes_among_the_data_are_a_row(file):
    assert len(read(file("a,b\n1,x\n---,---\n2,y\n"))) == 3


@pytest.mark.parametrize("first", [",n/a", ",-", ",kg", ",EUR", "Al,pending", ",(none)"])
@pytest.mark.parametrize("header", ["name,amount\n", ",amount\n"])
def test_an_odd_first_row_is_a_row(file, header, first):
    table = read_all(file(f"{header}{first}\nBo,5\nCy,7\n"))
    assert (len(table), table.column_names[1]) == (3, "amount")


@pytest.mark.parametrize("word", ["n/a", "?", "pending"])
def test_an_odd_first_row_is_not_taken_for_a_header(file, word):
    assert len(read(file(f"1,{word},2.5\n2,5,3.5\n3,7,4.5\n"))) == 3


def test_numbered_columns_are_a_header(file):
    assert read(file("0,1,target\n2.5,3.5,1\n")) == [{"0": 2.5, "1": 3.5, "target": 1}]


def test_utf8_after_a_megabyte_of_ascii(file):
    path = file("id,name\n" + f"1,{'x' * 100}\n" * 11_000 + "2,Müller\n")
    assert read_all(path)["name"][-1].as_py() == "Müller"


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Wałęsa", "cp1250"), ("Erdoğan", "cp1254"), ("Peña", "cp1252"), ("山田", "cp932")],
)
def test_a_code_page_is_asked_for(file, name, encoding):
    path = file(f"id,name\n1,{name}\n".encode(encoding))
    with pytest.raises(DataRefused, match=r"extract\.csv is not utf-8, as at .*`encoding`"):
        read(path)
    assert read(path, encoding=encoding) == [{"id": 1, "name": name}]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_needs_no_setting_however_it_is_cut(file, monkeypatch, encoding):
    monkeypatch.setattr(text, "BLOCK_BYTES", 7)
    monkeypatch.setattr(text, "PART_BYTES", 40)
    names = ["Ċ਀Āਊ", "😀 Zoë"] * 4
    path = file(("id,name\r\n" + "".join(f"1,{name}\r\n" for name in names)).encode(encoding))
    assert read_all(path)["name"].to_pylist() == names


def test_a_byte_order_mark_overrules_the_setting(file):
    assert read(file("a,b\n1,é\n".encode("utf-8-sig")), encoding="cp1252") == [{"a": 1, "b": "é"}]


def write_book(path, sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return path


@pytest.mark.parametrize(
    ("name", "notes"),
    [
        ("Sheet1", [["Exported from the warehouse."], [], ["Amounts are in euros, net of tax."]]),
        ("Read me", [["Exported by", "Finance"], ["Rows", 1]]),
        ("Data dictionary", [["Column", "Meaning"], ["id", "The customer"]]),
    ],
)
def test_a_sheet_of_notes_is_passed_over(tmp_path, name, notes):
    path = write_book(tmp_path / "b.xlsx", {name: notes, "Sales": [["id", "amount"], [1, 2.5]]})
    assert read(path) == [{"id": 1, "amount": 2.5}]
    assert plan(path).schema.notes == [f"b.xlsx: skipped the sheet '{name}', as notes"]


def test_two_tables_in_a_workbook_need_a_choice(tmp_path):
    sheets = {"Sales": [["id", "amount"], [1, 2.5]], "Stores": [["id", "city"], [1, "Bonn"]]}
    with pytest.raises(DataRefused, match="sheet: Sales"):
        read(write_book(tmp_path / "b.xlsx", sheets))


def test_a_folder_of_parquet_from_spark(file, tmp_path):
    rows = pa.table({"id": [1]})
    for name, table in {
        "year=2024/city=S%C3%A3o%2FPaulo/part-00000.snappy.parquet": rows,
        "year=2024/city=x/part-00001.snappy.parquet": rows[:0],
        "year=2025/city=__HIVE_DEFAULT_PARTITION__/part-00000.snappy.parquet": rows,
    }.items():
        pq.write_table(table, file("", f"t/{name}"))
    for name in ("_SUCCESS", "year=2024/city=x/part-00002.parquet", "year=2024_$folder$"):
        file("", f"t/{name}")
    file('v1\n{"path": "part-00000"}\n', "t/_spark_metadata/0")
    assert read(tmp_path / "t") == [
        {"id": 1, "year": 2024, "city": "São/Paulo"},
        {"id": 1, "year": 2025, "city": None},
    ]


def test_a_folder_of_text_from_spark_or_hive(file, tmp_path):
    file("id,amount\n1,2.5\n", "t/Month=2024-01/part-00000-a.csv")
    file("", "t/Month=2024-01/part-00001-a.csv")
    file("id,amount\n", "t/Month=2024-02/part-00000-a.csv")
    assert read(tmp_path / "t") == [{"id": 1, "amount": 2.5, "month": date(2024, 1, 1)}]
    file("1\x01a,b\x01\\N\n", "h/shop=007/000000_0")
    assert read(tmp_path / "h", header=["id", "name", "amount"]) == [
        {"id": 1, "name": "a,b", "amount": None, "shop": "007"}
    ]


def test_an_empty_extract_beside_full_ones_is_still_refused(file):
    file("id,amount\n1,2.5\n", "t/sales-2024-01.csv")
    with pytest.raises(DataRefused, match=r"sales-2024-02\.csv is empty"):
        read(file("id,amount\n", "t/sales-2024-02.csv").parent)


def test_parquet_batches_are_bounded_in_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_BYTES", 1 << 20)
    monkeypatch.setattr(parquet, "PART_ROWS", 10_000)
    notes = pa.repeat("x" * 300, 30_000)  # The file keeps it once.
    pq.write_table(pa.table({"n": range(30_000), "note": notes}), tmp_path / "t.parquet")
    table = read_all(tmp_path / "t.parquet")
    assert max(batch.nbytes for batch in table.to_batches()) < 3 << 20
    assert table["n"].to_pylist() == list(range(30_000))
