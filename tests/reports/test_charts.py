from xml.etree import ElementTree

import pytest

from basketlift.reports.charts import Charts


@pytest.mark.parametrize(
    ("low", "high", "tick"),
    [
        (0, 3e6, "2,000,000"),
        (0, 4e13, "20,000,000,000,000"),
        (1_000_000, 1_000_004, "1,000,002.0"),
        (0, 4e-7, "0.00000020"),
        (-0.5, 0.5, "0.0"),
    ],
)
def test_ticks_are_written_out_with_nothing_at_the_side(low, high, tick):
    charts = Charts()
    with charts.draw("line", "", "") as axes:
        axes.plot([low, high], [low, high])
    texts = [each.text for each in ElementTree.fromstring(charts["line"]).findall(".//{*}text")]
    assert tick in texts
    assert all(low <= float(text.replace(",", "")) <= high and "e" not in text for text in texts)
