"""Loading a 10-million-line CSV, against a bare typed Spark read and Delta write."""

import tempfile
from pathlib import Path

from generator import generate
from timing import benchmark_spark, print_table, timed

import basketlift

LINES = 10_000_000
SCHEMA = "customer long, basket long, at timestamp, item string, amount double"


def main(folder: Path) -> None:
    spark = benchmark_spark()
    lines = generate(spark, LINES)
    lines.coalesce(1).write.csv(
        str(folder / "lines"), header=True, timestampFormat="yyyy-MM-dd HH:mm:ss"
    )
    lines.limit(10).write.format("delta").save(str(folder / "warm"))
    (folder / "project.yaml").write_text("name: load\ntables: {lines: {source: lines, time: at}}")
    bare = timed(
        lambda: (
            spark.read.csv(str(folder / "lines"), SCHEMA, header=True)
            .write.format("delta")
            .save(str(folder / "bare"))
        )
    )
    ours = timed(
        lambda: basketlift.run(folder / "project.yaml")["mart"].facts["tables"]["lines"]["rows"]
    )
    assert ours.answer == spark.read.format("delta").load(str(folder / "bare")).count()
    print_table(
        ["Lines", "Bare Spark s", "MB", "basketlift s", "MB", "Time over bare"],
        [[f"{ours.answer:,}", *bare.cost, *ours.cost, ours.seconds / bare.seconds]],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
