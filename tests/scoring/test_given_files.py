"""A file to be scored: its inputs in the table's types, and its cells written out as they were."""

from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from python_calamine import CalamineWorkbook

from basketlift.engine.storage import LocalStorage
from basketlift.errors import DataRefused, ProjectError
from basketlift.mart.values.inference import Settled
from basketlift.project.tables import Table
from basketlift.scoring.outside.files import RowsFile
from basketlift.scoring.outside.retyping import Retyping
from basketlift.workspace.export_files import Outgoing

SETTLED = {
    "zip": Settled("string"),
    "income": Settled("integer", "1,234.5"),
    "joined": Settled("date", "dd/MM/yyyy"),
}


def opened(path, output="out.csv", settled=SETTLED, **settings):
    """The file, and its typed rows."""
    table = Table(source="extract.csv", **settings)
    file = RowsFile(str(path), path.parent / output, lambda location: LocalStorage())
    file.open(table, {*settled})
    wanted = {column: known for column, known in settled.items() if column in file.columns}
    reading = file.reading(None, Retyping("t", table, "UTC", wanted, keeps_words=False))
    batches = [batch for part in reading.parts for batch in reading.typed_rows(part)]
    return file, pa.Table.from_batches(batches).to_pydict()


def written(path, output, **options):
    file, typed = opened(path, output, **options)
    scores = pa.table({"score": [place / 10 for place in typed["_row"]]})
    file.write(Outgoing(scores.schema, scores.to_batches(2), len(scores)), {"zip"})
    return path.parent / output


@pytest.fixture
def text(tmp_path):
    def write(content, encoding="utf-8"):
        (tmp_path / "in.csv").write_text(content, encoding=encoding)
        return tmp_path / "in.csv"

    return write


def test_the_tables_types_hold_and_other_columns_are_not_judged(text):
    path = text("Joined,seen,ZIP,income\n01/02/2024,01/02/2024,10115,\n03/04/2024,03/04/2024,?,\n")
    typed = opened(path)[1]
    assert typed["joined"] == [date(2024, 2, 1), date(2024, 4, 3)]
    assert (typed["zip"], typed["income"]) == (["10115", None], [None, None])
    assert "seen" not in typed


@pytest.mark.parametrize(
    ("content", "incomes"),
    [
        ("income,a\n10.5,x\n7,y\n", [10.5, 7]),
        ("income;a\n1.500;0,5\n7;0,25\n", [1500, 7]),
        ("income;a\n1.500;x\n7;y\n", [None, 7]),
    ],
)
def test_whole_numbers_may_gain_fractions_where_that_is_clear(text, content, incomes):
    assert opened(text(content))[1]["income"] == incomes


def test_a_stray_word_is_not_said_to_make_a_number_text(text):
    file, typed = opened(text("income,a\n500,x\nlots,y\n700,z\n"))
    retyping = Retyping("t", Table(source="e.csv"), "UTC", {"income": SETTLED["income"]}, False)
    assert typed["income"] == [500, None, 700]
    assert file.reading(None, retyping).schema.notes == []


def test_a_format_gives_way_to_plain_values_but_not_to_a_slip(text):
    columns = {"joined": {"format": "dd/MM/yyyy"}}
    plain = opened(text("joined,a\n2024-02-01,x\n"), columns=columns)[1]
    slip = opened(text("joined,a\n01/02/2024,x\n12/25/2024,y\n"), columns=columns)[1]
    assert (plain["joined"], slip["joined"]) == ([date(2024, 2, 1)], [date(2024, 2, 1), None])


@pytest.mark.parametrize(
    ("content", "encoding"),
    [("Köln,5\nBonn,6\n", "cp1252"), ("income,zip\n5,Köln\n6,Bonn\n", "utf-8")],
)
def test_the_tables_layout_is_borrowed_only_where_needed(text, content, encoding):
    typed = opened(text(content, encoding), encoding="cp1252", header=["zip", "income"])[1]
    assert (typed["zip"], typed["income"]) == (["Köln", "Bonn"], [5, 6])


def test_csv_cells_and_headings_stay_as_they_were(text):
    path = text('ZIP,=Sum,Note,Note\n007,-1e-05," a\nb",N/A\n,1.50,=1+1,\n8,-5%,"x,y",\n')
    assert written(path, "out.csv").read_text() == (
        "ZIP,'=Sum,Note,note_2,score\n"
        '007,-1e-05," a\nb",N/A,0.1\n,1.50,\'=1+1,,0.2\n8,-5%,"x,y",,0.3\n'
    )


@pytest.mark.parametrize(
    "content",
    [
        'Prospects,\n,\nzip,n\n1,5\n,\n\n  \n2,6\n"",""',
        "\t\nzip\tn\r\n1\t5\r\n\t\r\n\r\n2\t6\r\n\t\r\nTotal\t11\r\n\t\r\n",
        " zip | n\n-----+---\n 1   | 5\n     |\n 2   | 6\n     |\n(4 rows)\n\n",
        'zip\n1\n""\n\n2\n""\n',
    ],
    ids=["titled", "totalled", "ruled", "one column"],
)
def test_a_row_of_empty_cells_is_a_row_and_a_blank_line_is_none(text, content):
    typed = opened(text(content))[1]
    assert typed["zip"] == ["1", None, "2", None]
    assert typed["_reason"] == [None, "every cell is empty"] * 2
    assert len(pd.read_csv(written(text(content), "out.csv"))) == 4


def test_an_empty_row_of_a_sheet_keeps_its_place(tmp_path):
    rows = pd.DataFrame({"zip": ["a", None, "b"], "n": [5, None, 6]})
    rows.to_excel(tmp_path / "in.xlsx", index=False)
    lines = written(tmp_path / "in.xlsx", "out.csv").read_text().splitlines()
    assert lines == ["zip,n,score", "a,5,0.1", ",,0.2", "b,6,0.3"]


def test_text_gets_a_type_only_where_nothing_is_lost(text):
    path = text(
        "zip,id,card,n,x,day,at,=1+1\n"
        "10115,007,4111111111111111,5,1.5,2024-02-29,2024-02-29 08:00,\n"
        "10117,8,1,,2,2024-03-01,2024-03-01,\n"
    )
    expected = ["10115", "007", "4111111111111111", 5, 1.5, date(2024, 2, 29)]
    expected += [datetime(2024, 2, 29, 8)]
    header, first, _ = (
        CalamineWorkbook.from_path(written(path, "out.xlsx")).get_sheet_by_index(0).to_python()
    )
    assert (header[-2], first) == ("=1+1", [*expected, "", 0.1])
    stored = pq.read_table(written(path, "out.parquet")).to_pylist()[0]
    assert list(stored.values()) == [*expected, None, 0.1]


def test_a_folder_of_parquet_keeps_its_types_and_order(tmp_path):
    table = pa.table(
        {
            "ZIP": pa.array([1, 2, 3], pa.int16()),
            "Tags": [["a"], None, []],
            "price": [Decimal("1.50"), None, Decimal("2.25")],
            "ratio": pa.array([0.1, 0.2, None], pa.float32()),
            "_row": [9, 8, 7],
        }
    )
    (tmp_path / "in").mkdir()
    for name, part in {"a": table[:1], "b": table[:0], "c": table[1:]}.items():
        pq.write_table(part, tmp_path / f"in/part-{name}.parquet")
    found = pq.read_table(written(tmp_path / "in", "out.parquet"))
    assert found.equals(table.append_column("score", [[0.1, 0.2, 0.3]]))


def test_a_sas_file_keeps_its_headings(tmp_path):
    frame = pd.DataFrame({"ZIP": [10115.0, None], "Joined": [date(2024, 2, 1), None]})
    pyreadstat.write_xport(frame, tmp_path / "in.xpt")
    assert opened(tmp_path / "in.xpt")[1]["zip"] == ["10115", None]
    lines = written(tmp_path / "in.xpt", "out.csv").read_text().splitlines()
    assert lines == ["ZIP,Joined,score", "10115.0,2024-02-01,0.1", ",,0.2"]


def test_a_file_that_changes_meanwhile_gets_no_scores(text, tmp_path):
    file, _ = opened(text("zip,a\n1,x\n2,y\n"))
    text("zip,a\n2,yy\n1,x\n")
    scores = pa.table({"score": [0.1, 0.2]})
    with pytest.raises(DataRefused, match="changed while it was read"):
        file.write(Outgoing(scores.schema, scores.to_batches(), 2), set())
    assert not (tmp_path / "out.csv").exists()


def test_the_output_cannot_be_the_input_under_any_name(text, tmp_path):
    path = text("zip,a\n1,x\n")
    (tmp_path / "link.csv").symlink_to(path)
    for rows, output in ((path, "in.csv"), (path, "link.csv"), (tmp_path, tmp_path / "new.csv")):
        with pytest.raises(ProjectError, match="part of the rows"):
            opened(rows, output)
