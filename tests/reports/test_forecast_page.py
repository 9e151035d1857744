"""The forecast's section in Chromium. What it should show is taken from results/forecast."""

import re
from base64 import b64decode
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable

import basketlift

pytestmark = pytest.mark.servers

HOSTILE = "<img src=x onerror=alert(1)> $x$ {{ 1 }}"
PROJECT = """
name: shop
tables: {sales: {source: sales.csv, time: week}}
forecast: {table: sales, value: amount, by: range, horizon: 4}
"""


@pytest.fixture(scope="module")
def made(spark, tmp_path_factory, mlflow_database):
    """35 series. One has stopped, one just fell, one is new, and one repeats exactly."""
    folder, random = tmp_path_factory.mktemp("forecast"), np.random.default_rng(0)
    weeks = pd.date_range("2022-01-03", periods=112, freq="W-MON")
    series = {f"Range {at}": random.normal(1000 * at, 50 * at, 112) for at in range(1, 30)}
    series |= {
        "Millions": random.normal(3e6, 2e5, 112),
        HOSTILE: random.normal(9e4, 5e3, 112),
        "W" * 120: random.normal(8e4, 5e3, 112),
        "Rota": np.resize(random.uniform(5e4, 9e4, 52), 112),
        "New": np.append(np.full(110, np.nan), [2e5, 3e5]),
        "Small": np.append(random.normal(5, 0.2, 108), np.full(4, np.nan)),
    }
    series["Range 29"][-1] = 9000
    sales = pd.DataFrame(series, weeks.rename("week")).rename_axis(columns="range")
    sales.stack().dropna().round(2).rename("amount").to_csv(folder / "sales.csv")
    (folder / "project.yaml").write_text(PROJECT)
    mlflow_database(folder / "workspace/mlflow.db")
    basketlift.run(folder / "project.yaml")
    table = DeltaTable(str(folder / "workspace/results/forecast")).to_pyarrow_dataset()
    rows = table.to_table().to_pandas().sort_values("period")
    file = folder / "workspace/reports/index.html"
    return SimpleNamespace(file=file, sales=sales, rows=dict(list(rows.groupby("range"))))


def numbers(text):
    return [float(each.replace(",", "")) for each in re.findall(r"\d[\d,]*\.?\d*", text)]


def shown(*values):
    """As a page has them, rounded to no fewer than three digits of the largest."""
    known = [value for value in values if not np.isnan(value)]
    return pytest.approx(known, abs=0.5 if max(known, default=0) >= 100 else 0.005)


def test_every_figure_is_that_of_the_table(made, visit):
    page = visit(made.file)
    lines = page.locator("#forecast .outlook tbody tr").all()
    assert len(lines) == 31
    assert "31 of 35 series" in page.inner_text("#forecast")
    for line, article in zip(lines, page.locator("#forecast article").all(), strict=True):
        name = line.locator("a").text_content()
        rows, latest = made.rows[name], made.sales[name].fillna(0)[-4:].sum()
        if name == "Small":
            rows = rows.assign(lower=np.nan, upper=np.nan)
        first = rows.iloc[0]
        _, soonest, total, errors = map(numbers, line.locator("td").all_inner_texts())
        assert soonest == shown(first.forecast, first.lower, first.upper)
        assert total == shown(rows.forecast.sum(), *([] if name == "New" else [4, latest]))
        assert errors == shown(first.error, first.naive_error)
        is_worse = first.error > first.naive_error and name not in ("New", "Small")
        assert ("Worse than naive" in line.inner_text()) == is_worse
        assert article.locator("h3").text_content() == name
        cells = article.locator("tbody td").all_text_contents()
        for at, row in enumerate(rows.itertuples()):
            period, *figures = cells[4 * at : 4 * at + 4]
            assert pd.Timestamp(period).date() == row.period
            assert numbers(" ".join(figures)) == shown(
                row.forecast, row.lower, row.upper, row.naive
            )


def test_the_first_screen_says_what_is_forecast_and_what_to_do(made, visit):
    page = visit(made.file, "#forecast")
    texts = page.locator("#forecast > :is(h2, p)").evaluate_all(
        "all => all.filter(e => e.getBoundingClientRect().bottom < innerHeight)"
        ".map(e => e.innerText)"
    )
    for words in (
        "Forecast of amount a week",
        "4 weeks, from 26 February 2024 to 24 March 2024, by range",
        "Plan on the forecast for “Millions”",
        "“Small” has stopped: it has been exactly 0 for 4 weeks, since 29 January 2024",
        "In the last week, “Range 29” had 9,000 where about 2",
        "too little history to test “New”",
    ):
        assert words in " ".join(texts)
    assert re.search("“Rota”[^.]* did worse than naive", " ".join(texts))


def test_each_series_has_a_chart_in_plain_numbers(made, visit):
    images = visit(made.file).locator("#forecast article img")
    assert images.evaluate_all("all => all.map(e => e.naturalWidth > 0)") == [True] * 31
    largest = b64decode(images.first.get_attribute("src").partition(",")[2]).decode()
    assert all(f">{text}<" in largest for text in ("3,000,000", "amount a week", "range"))


def test_it_fits_a_phone_opens_by_keyboard_and_prints_whole(made, visit):
    page = visit(made.file, viewport={"width": 360, "height": 700})
    overflowing = "all => all.filter(e => e.getBoundingClientRect().right > innerWidth).length"
    assert page.locator("#forecast :is(p, td, img, h3)").evaluate_all(overflowing) == 0
    first, last = (page.locator("#forecast article td").nth(at) for at in (0, -1))
    assert not first.is_visible()
    page.locator("#forecast .outlook a").first.focus()
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    assert first.is_visible()
    assert not last.evaluate("e => e.checkVisibility()")
    page.emulate_media(media="print")
    assert last.evaluate("e => e.checkVisibility()")
