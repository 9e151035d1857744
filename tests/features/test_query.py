"""The contract that a query gives the examples and the inputs that Spark's tasks give."""

from functools import cache
from typing import NamedTuple

import awkward_shop
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlglot
from awkward_shop import AS_OF, PROJECTS
from sqlglot import exp

from basketlift.engine.frames import arrow_rows
from basketlift.engine.settings import project_settings
from basketlift.features import examples
from basketlift.features.building import as_inputs, with_features
from basketlift.features.plan import FeaturePlan, group_for
from basketlift.features.planning import Planner
from basketlift.features.query import examples_query
from basketlift.features.results import Timeline
from basketlift.models.inputs import Input
from basketlift.models.rows import read_rows
from basketlift.project.features import KINDS, kind_among, settings_from
from basketlift.project.loading import load_project
from basketlift.project.model import Project
from basketlift.sql.dialects import DIALECTS, DUCKDB
from basketlift.sql.inputs import CELL, VALUE, Wanted
from basketlift.sql.names import Names
from basketlift.sql.refusal import NoSql
from basketlift.sql.steps import Steps

MART = awkward_shop.mart()
SCHEMAS = {name: rows.schema for name, rows in MART.items()}


class Case(NamedTuple):
    project: Project
    plan: FeaturePlan
    expected: pa.Table

    def query(self, wanted, dialect):
        steps = Steps(dialect, MART)
        return steps, examples_query(self.plan, self.project, SCHEMAS, AS_OF, wanted, steps)

    def all_inputs(self):
        wanted, names = Wanted(), Names(self.plan.key)
        for each in self.plan.inputs:
            if each.kind == "sparse":
                wanted.cells[each.column] = set(range(each.width))
            else:
                wanted.aliases[each.column] = names.new(each.column)
        return wanted


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("query")
    for name, text in PROJECTS.items():
        (folder / f"{name}.yaml").write_text(text, encoding="utf-8")
    return {name: load_project(folder / f"{name}.yaml") for name in PROJECTS}


@pytest.fixture(scope="module")
def case(spark, projects):
    """A project's plan, and the open examples that the score stage makes of it."""

    def reader(project, tables):
        def read(name):
            rows, time = arrow_rows(spark, tables[name]).coalesce(1), project.tables[name].time
            return rows.where(f"`{time}` IS NULL OR `{time}` < DATE '{AS_OF}'") if time else rows

        return cache(read)

    @cache
    def made(name):
        project = projects[name]
        before, now = reader(project, awkward_shop.at_training(MART)), reader(project, MART)
        with project_settings(spark, project.timezone):
            plan = examples.plan_target(project, before)
            rows = examples.examples_of(plan, now, AS_OF, 0, [AS_OF]).localCheckpoint()
            training = rows.selectExpr("*", "'train' AS _split")
            timeline = Timeline(last_training=2**60)
            planner = Planner(project, plan, before, training, timeline)
            plan.groups = {name: group_for(name, each) for name, each in project.features.items()}
            for group in plan.groups.values():
                group.settle(planner)
            plan = FeaturePlan.read(plan.to_json())
            plan.meanings = 1 if name == "format_1" else plan.meanings
            built = with_features(rows.where("_label IS NULL"), plan, now)
            return Case(project, plan, built.select(*plan.key, *as_inputs(built, plan)).toArrow())

    return made


def run(case, wanted, engine):
    """The examples in the expected order, and each sparse input's cells as a matrix."""
    steps, supplied = case.query(wanted, engine.dialect)
    engine.load_all(MART)
    key = list(case.plan.key)
    places = {
        row: at for at, row in enumerate(case.expected.select(key).to_pandas().itertuples(False))
    }

    def placed(query):
        rows = engine.run(steps.before(query))
        return rows.set_axis([places[row] for row in rows[key].itertuples(False)])

    found, matrices = placed(supplied.examples).sort_index(), {}
    assert list(found.index) == list(places.values())
    for each in (each for each in case.plan.inputs if each.column in wanted.cells):
        cells = placed(exp.select("*").from_(supplied.cells[each.column]))
        matrices[each.column] = np.zeros((len(found), each.width))
        np.add.at(matrices[each.column], (cells.index, cells[CELL].astype(int)), cells[VALUE])
    return found, matrices


def pairing(engine, name):
    """Spark takes long to plan the two large queries."""
    is_quick = engine == "duckdb" or (engine == "spark" and name not in ("offers", "events"))
    return pytest.param(engine, name, marks=() if is_quick else pytest.mark.servers)


@pytest.mark.parametrize(
    ("sql_engine", "name"),
    [pairing(engine, name) for engine in ("duckdb", "postgres", "spark") for name in PROJECTS],
    indirect=["sql_engine"],
)
def test_the_query_gives_the_examples_and_inputs_of_the_score_stage(name, case, sql_engine):
    made = case(name)
    wanted, expected = made.all_inputs(), read_rows(made.expected, made.plan.inputs)
    found, matrices = run(made, wanted, sql_engine)
    assert 2 < len(found) < len(MART[made.plan.table])
    for each in made.plan.inputs:
        theirs = expected[each.column]
        if each.kind == "sparse":
            assert theirs.nnz
            np.testing.assert_array_equal(matrices[each.column], theirs.toarray(), each.column)
            continue
        ours = found[wanted.aliases[each.column]]
        if each.kind == "category":
            assert list(ours.fillna("-")) == list(pd.Series(theirs, dtype=object).fillna("-"))
        else:
            # Decays round differently in the last place, and may then cancel to another nothing.
            least = 1e-14 * ("decayed" in each.column)
            np.testing.assert_allclose(
                ours.astype(float), theirs, 1e-12, least, err_msg=each.column
            )


@pytest.mark.parametrize("sql_engine", ["duckdb"], indirect=True)
@pytest.mark.parametrize("name", ["offers", "events"])
def test_an_input_does_not_depend_on_which_others_are_wanted(name, case, sql_engine):
    made = case(name)
    expected = read_rows(made.expected, made.plan.inputs)
    for each in made.plan.inputs:
        if each.kind == "sparse":
            last = each.width - 1
            _, matrices = run(made, Wanted(cells={each.column: {last}}), sql_engine)
            theirs = expected[each.column].toarray()
            np.testing.assert_array_equal(matrices[each.column][:, last], theirs[:, last])
        elif each.column.endswith(("amount_sum_all", "trend_7d", "distinct_7d", "twice", "last")):
            found, _ = run(made, Wanted({each.column: "x"}), sql_engine)
            np.testing.assert_allclose(found["x"].astype(float), expected[each.column], 1e-12)


def tables_read(case, wanted):
    steps, supplied = case.query(wanted, DUCKDB)
    tables = steps.before(supplied.examples).find_all(exp.Table)
    return sorted(table.name for table in tables if table.name in MART)


def test_only_the_tables_of_wanted_inputs_are_read(case):
    assert tables_read(case("offers"), Wanted({"tier": "x"})) == ["offers", "tiers"]


def test_all_groups_share_one_scan_of_their_events_and_one_for_the_first_date(case):
    assert tables_read(case("offers"), case("offers").all_inputs()).count("sales") == 2


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery"])
def test_dialects_that_are_not_run_get_sql_that_parses(dialect, case):
    steps, supplied = case("events").query(case("events").all_inputs(), DIALECTS[dialect])
    text = DIALECTS[dialect].write(steps.before(supplied.examples))
    assert sqlglot.parse_one(text, dialect=dialect).named_selects[:2] == ["customer", "cutoff"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_is_compared_above_or_says_why_it_has_no_sql(kind, projects):
    groups = (group for project in projects.values() for group in project.features.values())
    compared = {kind_among(group.model_dump()) for group in groups}
    assert (kind_among([kind]) in compared) != bool(kind_among([kind]).without_sql)


@pytest.mark.parametrize(
    ("settings", "wanted"),
    [({"segments": 2}, Wanted({"x": "x"})), ({"sequences": 2}, Wanted(cells={"x": {0}}))],
    ids=["segments", "sequences"],
)
def test_a_kind_without_sql_is_refused_by_name_if_it_is_wanted(settings, wanted, projects):
    project, group = projects["offers"], group_for("g", settings_from(settings))
    group.inputs = [Input(column="x", group="g", title="x")]
    plan = FeaturePlan(timezone="UTC", target=project.target, key=("key",), groups={"g": group})
    case = Case(project, plan, None)
    case.query(Wanted(), DUCKDB)
    with pytest.raises(NoSql, match=rf"Feature group g \({next(iter(settings))}\) cannot"):
        case.query(wanted, DUCKDB)


def test_a_target_whose_key_repeats_is_refused(projects):
    project = projects["offers"]
    versions = project.target.model_copy(update={"table": "tiers", "cutoff": "since"})
    plan = FeaturePlan(timezone="UTC", target=versions, key=("customer",))
    with pytest.raises(NoSql, match="tiers, which has several versions for one key"):
        Case(project, plan, None).query(Wanted(), DUCKDB)
