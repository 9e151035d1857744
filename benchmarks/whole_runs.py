"""Whole processes, from start to exit: whole_runs.py [quick] [groceries] [demo]"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from timing import print_table, reference_data, timed

from basketlift.demo import write_demo

OURS = (sys.executable, "-m", "basketlift")
PLAIN = (sys.executable, Path(__file__).with_name("plain_scripts.py"))


def run(*command: object) -> str:
    """The test AUC that it printed, if any."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return "".join(re.findall(r"test: auc (\d\.\d+)", done.stdout + done.stderr))


def rows(folder: Path, wanted: list[str]) -> Iterator[list[object]]:
    project = write_demo(folder / "demo")
    if "quick" in wanted:
        yield ["--help", "", timed(lambda: run(*OURS, "--help"), 5).seconds, ""]
        yield ["check", "", timed(lambda: run(*OURS, "check", project), 5).seconds, ""]
    if "groceries" in wanted and (data := reference_data()):
        source, file = data / "groceries/groceries.csv", folder / "groceries.yaml"
        baskets = {
            "table": "lines",
            "basket": "basket",
            "item": "item",
            "min_support": 0.001,
            "min_confidence": 0.5,
        }
        file.write_text(
            json.dumps(
                {
                    "name": "g",
                    "tables": {"lines": {"source": str(source), "format": "baskets"}},
                    "baskets": baskets,
                }
            )
        )
        plain, ours = (
            timed(lambda: run(*PLAIN, "groceries", source, folder / "bare")),
            timed(lambda: run(*OURS, "run", file)),
        )
        yield ["Groceries", plain.seconds, ours.seconds, plain.seconds / ours.seconds]
    if "demo" in wanted:
        ours = timed(lambda: run(*OURS, "run", project))
        plain = timed(lambda: run(*PLAIN, "demo", folder / "demo/extracts", folder / "plain"))
        yield [
            f"The demo (AUC {plain.answer} and {ours.answer})",
            plain.seconds,
            ours.seconds,
            plain.seconds / ours.seconds,
        ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print_table(
            ["Run", "Plain script s", "basketlift s", "Ratio"],
            rows(Path(name), sys.argv[1:] or ["quick", "groceries", "demo"]),
        )
