"""The commands around the stages, through the command line."""

import csv
import shutil

import pytest
from deltalake import DeltaTable
from python_calamine import CalamineWorkbook
from servers import basketlift_command

DIRTY = """id,zip,gender,income,age,marital,amount
1001,10048,M,75000,C,M,5000
1002,J2S7K7,F,-40000,40,W,4000
1003,90210,,10000000,45,S,7000
1004,6269,M,50000,0,S,1000
1005,55101,F,99999,30,D,3000
"""


@pytest.fixture
def command(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return basketlift_command


def test_check_reports_all_mistakes_with_their_places(write_project):
    file = write_project("""
        name: t
        tables: {lines: {sorce: a.csv}}
        baskets: {table: lines, basket: b, item: i, min_support: 10}
    """)
    output = basketlift_command("check", file, status=2)
    assert all(
        part in output for part in ("tables.lines.sorce", "Did you mean 'source'", "min_count")
    )


@pytest.mark.parametrize(
    ("cutoffs", "advice"),
    [("from: -28d, to: -168d", "Swap them"), ("from: -14d, to: -7d", "further back")],
)
def test_check_finds_cutoffs_that_can_give_no_example(write_project, cutoffs, advice):
    file = write_project(f"""
        name: t
        tables: {{s: {{source: a.csv, time: at}}}}
        target: {{events: s, entity: e, cutoffs: {{{cutoffs}, every: 7d}}, horizon: 28d, any: true}}
        features: {{history: {{rollup: s}}}}
    """)
    assert advice in basketlift_command("check", file, status=2)


def test_deep_check_resolves_columns_and_sql_and_writes_nothing(tmp_path, command, write_project):
    (tmp_path / "a.csv").write_text(DIRTY)
    file = write_project("""
        name: t
        tables: {people: {source: a.csv, where: incme > 0}, rich: {sql: SELECT nope FROM people}}
        target: {table: people, column: amout}
    """)
    command("check", file)
    output = command("check", file, "--deep", status=2)
    assert all(
        part in output
        for part in ("tables.people.where", "tables.rich.sql", "Did you mean 'amount'")
    )
    assert not (tmp_path / "workspace").exists()


def test_export_keeps_formulas_as_text(tmp_path, command, write_project):
    (tmp_path / "a.csv").write_text("note,n,card\n=1+1,-5,1234567890123456\n@x,2,1\n")
    file = write_project("name: t\ntables: {t: {source: a.csv}}")
    command("export", file, "mart/t", "-o", "early.csv", status=2)
    command("run", file)
    for name in ("out.csv", "out.xlsx", "out.parquet"):
        command("export", file, "mart/t", "-o", name, "--where", "n < 0")
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))[1][:2] == [
        "'=1+1",
        "-5",
    ]
    assert CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_index(0).to_python()[1][
        :3
    ] == ["=1+1", -5, "1234567890123456"]
    assert "source" in command("export", file, "mart/t", "-o", "a.csv", status=2)


def test_maintain_compacts_vacuums_and_restores(tmp_path, command, write_project, read_table):
    file = write_project(
        "name: t\ntables: {t: {source: 'd*.csv', load: append}}\nmaintain: {keep: 0d}"
    )
    for day in range(4):
        (tmp_path / f"d{day}.csv").write_text(f"n\n{day}\n")
        command("mart", file)
    command("maintain", file)
    assert len(DeltaTable(tmp_path / "workspace/mart/t").file_uris()) == 1
    assert "up to date" in command("run", file)
    command("maintain", file, "--backup", "copy")
    command("maintain", file, "--restore", "copy", status=2)
    shutil.rmtree(tmp_path / "workspace")
    command("maintain", file, "--restore", "copy")
    (tmp_path / "d0.csv").unlink()
    (tmp_path / "d1.csv").write_text("n\n9\n")
    command("run", file)
    command("maintain", file)
    assert sorted(row["n"] for row in read_table("mart/t")) == [0, 2, 3, 9]
    assert len(list((tmp_path / "workspace/mart/t").glob("*.parquet"))) == 1


@pytest.mark.reference
@pytest.mark.parametrize("folder", ["northwind", "online_retail_ii", "groceries"])
def test_init_leads_to_rules_unedited(reference_data, command, read_table, folder):
    command("init", reference_data / folder)
    command("init", reference_data / folder, status=2)
    command("run", "project.yaml")
    assert len(read_table("results/rules")) > 10
