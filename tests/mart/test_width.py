import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from mart.reading import plan, read

from basketlift.errors import DataRefused
from basketlift.mart.text.sniffing import sniff_separator


def lines(columns, separator=",", cell="1"):
    header = separator.join(f"column_{at}" for at in range(columns))
    return "\n".join([header, *[separator.join([cell] * columns)] * 3]) + "\n"


def test_a_file_of_too_many_columns_is_refused_in_every_format(file, tmp_path):
    row = {f"column_{at}": 1 for at in range(4001)}
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "wide.parquet")
    sources = [file(lines(4001)), file(json.dumps(row), "wide.jsonl"), tmp_path / "wide.parquet"]
    for source in sources:
        refusal = f"{source.name} has 4,001 columns, and the limit is 4,000"
        with pytest.raises(DataRefused, match=refusal):
            plan(source)


def test_a_header_longer_than_the_opening_that_is_searched_is_refused_too(file):
    header = ",".join(f"{'long_' * 40}{at}" for at in range(6000))
    with pytest.raises(DataRefused, match="columns, and the limit is 4,000"):
        plan(file(f"{header}\n{','.join('1' * 6000)}\n"))


def test_the_empty_columns_that_a_spreadsheet_trails_do_not_count(file):
    trail = "," * 4100
    assert read(file(f"a,b{trail}\n1,2{trail}\n")) == [{"a": 1, "b": 2}]


@pytest.mark.parametrize("columns", [1200, 3000])
def test_the_separator_is_found_where_a_line_or_two_fill_the_sample(columns):
    assert sniff_separator(lines(columns, ";", "1,5")) == (";", False)


def test_a_query_of_too_many_columns_is_refused(run_project):
    items = ", ".join(f"1 AS column_{at}" for at in range(4001))
    with pytest.raises(DataRefused, match="Table made has 4,001 columns, and the limit is 4,000"):
        run_project(f"{{name: t, tables: {{made: {{sql: 'SELECT {items}'}}}}}}")
