"""`basketlift sql` against results/scores: scoring_query.py [SET | FAMILY | DIALECT | FILE ...]

Each set's features are built once. Each family is then trained with one setting and scored, and its
query is run on the whole mart in DuckDB, PostgreSQL and Spark. A project file that has been run is
measured with the model that it has. Times are processor seconds.
"""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from automatic import project_file
from deltalake import DeltaTable
from timing import benchmark_spark, print_table, processor_time, reference_data

import basketlift
from basketlift.project.loading import load_project
from basketlift.project.model import Project
from basketlift.scoring.query.checking import TOLERANCE
from basketlift.stages.context import Context
from basketlift.stages.scoring_query import scorer_of

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import postgres_server
from sql_engines import DuckDb, PostgreSql, Spark

SETS = ["hmeq", "dog-food", "coupon-response", "bike-buyers"]
DIALECTS = ["duckdb", "postgres", "spark"]
FAMILIES = {
    "logistic": {"penalty": 30},
    "tree": {"min_leaf": 20},
    "forest": {"trees": 50, "min_leaf": 10},
    "boosting": {"trees": 50, "leaves": 31, "early_stopping": False},
}
QUICK = {
    "validation.folds": 2,
    "validation.ladder": False,
    "preparation.sample.share": 0.25,
    "promote": "always",
    "score.reasons": 0,
}
HMEQ = "{name: hmeq, tables: {loans: {source: loans.csv}}, target: {table: loans, column: bad}}"
Rows = Iterator[list[object]]


def hmeq_file(folder: Path) -> Path:
    """Every fifth loan loses its outcome, and so is scored."""
    data = reference_data()
    assert data, "Set BASKETLIFT_REFERENCE_DATA."
    (source,) = (data / "hmeq").glob("*.csv")
    loans = pd.read_csv(source, dtype=str)
    loans.loc[::5, "BAD"] = None
    loans.to_csv(folder / "loans.csv", index=False)
    (file := folder / "project.yaml").write_text(HMEQ)
    return file


def load(engine: Any, context: Context, name: str) -> None:
    if isinstance(engine, Spark):
        context.stored(name).createOrReplaceTempView(name)
    else:
        table = DeltaTable(context.workspace.path(f"mart/{name}"))
        engine.load(name, table.to_pyarrow_dataset().to_table())


def difference(found: pd.DataFrame, project: Project, key: list[str]) -> float:
    scores = DeltaTable(f"{project.workspace}/results/scores").to_pyarrow_dataset()
    published = scores.to_table().to_pandas()
    published = published[published["as_of"] == published["as_of"].max()]
    both = published.merge(found, "outer", key, validate="1:1")
    return float((both["score_x"] - both["score_y"]).abs().max(skipna=False))


def measured(project: Project, engines: list[Any], loaded: set[tuple[str, str]]) -> Rows:
    with Context(project) as context:
        _, scorer = scorer_of(context, is_dated=False)
        families = " + ".join(member.family for member in scorer.model.members)
        for engine in engines:
            query = scorer.query(engine.dialect)
            for table in query.tables:
                if (engine.dialect.name, table) not in loaded:
                    load(engine, context, table)
                    loaded.add((engine.dialect.name, table))
            seconds, found = processor_time(partial(engine.run, query.sql))
            apart = difference(found, project, list(scorer.plan.key))
            size = round(len(query.sql.encode()) / 1000)
            verdict = f"{apart:.0e}" + ("" if apart <= TOLERANCE else " TOO LARGE")
            yield [project.name, families, engine.dialect.title, len(found), size, seconds, verdict]


def of_set(name: str, families: list[str], engines: list[Any], folder: Path) -> Rows:
    file = hmeq_file(folder) if name == "hmeq" else project_file(name, folder)
    loaded: set[tuple[str, str]] = set()
    for family in families:
        settings = QUICK | {"models": {family: FAMILIES[family]}}
        project = load_project(file, settings)
        if not Path(project.workspace, "manifest/features").exists():
            basketlift.run(project, ["mart", "features"])
        basketlift.run(project, ["train", "score"])
        yield from measured(project, engines, loaded)


def rows(wanted: list[str]) -> Rows:
    def chosen(among: list[str]) -> list[str]:
        return [each for each in among if each in wanted] or among

    files = [Path(each) for each in wanted if each.endswith(".yaml")]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(postgres_server(folder / "postgres.log"))
        every = [DuckDb(), PostgreSql(server), Spark(benchmark_spark())]
        stack.callback(every[1].close)
        engines = [each for each in every if each.dialect.name in chosen(DIALECTS)]
        for file in files:
            yield from measured(load_project(file, {}), engines, set())
        for name in [] if files else chosen(SETS):
            (folder / name).mkdir()
            yield from of_set(name, chosen(list(FAMILIES)), engines, folder / name)


if __name__ == "__main__":
    headings = ["Project", "Model", "Database", "Examples", "kB", "s", "Largest difference"]
    print_table(headings, rows(sys.argv[1:]))
