"""A random typed table, written in a random layout and format, is read back value for value."""

import csv
import gzip
import io
import json
import random
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter
from mart.reading import read

WORDS = ["Zoë", "Wałęsa", "Erdoğan", "O'Neil", "Smith, J", '12" pizza', "a;b", "Total Gas", "Nan"]
DATE_STYLES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y", "%d%b%Y", "%Y%m%d"]
TIME_STYLES = [
    "%Y-%m-%dT%H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%d-%b-%y %I.%M.%S.%f %p",
    "%Y-%m-%d-%H.%M.%S.%f",
    "%d%b%y:%H:%M:%S",
]


def random_rows(rng):
    """The first row settles what could be ambiguous: it has the 25th, cents and a leading zero."""

    def row(first):
        day = date(rng.randint(1990, 2024), rng.randint(1, 12), 25 if first else rng.randint(1, 28))
        values = {
            "name": rng.choice(WORDS),
            "zip": f"{rng.randrange(10_000 if first else 100_000):05}",
            "order_date": day,
            "sold_at": datetime(day.year, day.month, day.day)
            + timedelta(0, rng.randint(1, 86_399)),
            "amount": 1234.56 if first else rng.randint(-(10**8), 10**8) / 100,
            "share": rng.randint(1, 999) / 1000 if not first else 0.25,
            "visits": rng.randint(-5, 10**6),
        }
        return {name: v if first or rng.random() > 0.15 else None for name, v in values.items()}

    names = rng.sample(list(row(True)), rng.randint(2, 7))
    rows = [row(at == 0) for at in range(rng.randint(1, 25))]
    return [{"id": 100 + at} | {name: row[name] for name in names} for at, row in enumerate(rows)]


def as_texts(rng, rows):
    """A header and rows in one office's habits."""
    marks = str.maketrans(",.", rng.choice([",.", ".,", "'."]))
    money = rng.choice(
        ["{sign}{:.2f}", "{sign}${:,.2f}", "{:,.2f}{sign} €", "$ {open}{:,.2f}{shut}"]
    )
    date_style, time_style = rng.choice(DATE_STYLES), rng.choice(TIME_STYLES)
    share_style, gap = rng.choice(["{}", "{:.1%}"]), rng.choice(["", "NULL", "N/A"])

    def amount(value):
        sign, left, right = "-()" if value < 0 else ("", "", "")
        return money.format(abs(value), sign=sign, open=left, shut=right).translate(marks)

    styles = {
        "order_date": lambda day: day.strftime(date_style),
        "sold_at": lambda moment: moment.strftime(time_style),
        "amount": amount,
        "share": lambda share: share_style.format(share).translate(marks),
    }
    header = [rng.choice([str, str.upper])(name).replace("_", " ") for name in rows[0]]
    return [
        header,
        *([gap if v is None else styles.get(n, str)(v) for n, v in row.items()] for row in rows),
    ]


def delimited(rng, rows, folder):
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        lineterminator=rng.choice(["\n", "\r\n"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    writer.writerows(rng.choice([[], [["Monthly report"], []]]) + as_texts(rng, rows))
    content = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
    name, content = rng.choice([("t.csv", content), ("t.csv.gz", gzip.compress(content))])
    (folder / name).write_bytes(content)


def ruled(rng, rows, folder):
    table = as_texts(rng, rows)
    widths = [max(3, *map(len, column)) for column in zip(*table, strict=True)]
    edge, between, crossing = rng.choice([("", " | ", "-+-"), ("|", "|", "-"), ("", " ", " ")])
    pad = rng.choice([str.ljust, str.rjust])
    header, *body = (edge + between.join(map(pad, row, widths)) + edge for row in table)
    ruler = edge + crossing.join("-" * width for width in widths) + edge
    page = rng.randint(3, 30)
    lines = []
    for at in range(0, len(body), page):
        lines += ["", header, ruler, *body[at : at + page]]
    (folder / "t.txt").write_bytes("\n".join([*lines, f"({len(body)} rows)\n"]).encode())


def json_lines(rng, rows, folder):
    lines = [json.dumps(row, default=str, ensure_ascii=rng.random() < 0.5) for row in rows]
    (folder / "t.jsonl").write_bytes("\n".join(lines).encode())


def workbook(rng, rows, folder):
    with xlsxwriter.Workbook(folder / "t.xlsx", {"default_date_format": "m/d/yy h:mm"}) as book:
        sheet, top = book.add_worksheet(), rng.randint(0, 3)
        for at, row in enumerate([list(rows[0]), *(row.values() for row in rows)]):
            sheet.write_row(top + at, 0, row)


def parquet(rng, rows, folder):
    pq.write_table(pa.Table.from_pylist(rows), folder / "t.parquet", rng.randint(1, 30))


def statistical(rng, rows, folder):
    ending = rng.choice(["sav", "dta", "xport"])
    getattr(pyreadstat, f"write_{ending}")(pd.DataFrame(rows), folder / f"t.{ending}")


@pytest.mark.parametrize(
    ("write", "tables"),
    [(delimited, 30), (ruled, 20), (json_lines, 3), (workbook, 5), (parquet, 5), (statistical, 8)],
)
def test_round_trip(tmp_path, write, tables):
    for seed in range(tables):
        rng = random.Random(f"{write.__name__} {seed}")
        rows, folder = random_rows(rng), tmp_path / str(seed)
        folder.mkdir()
        write(rng, rows, folder)
        for row in rows:
            if row.get("sold_at"):
                row["sold_at"] = row["sold_at"].replace(tzinfo=UTC)
        assert read(folder) == rows, f"seed {seed}"
