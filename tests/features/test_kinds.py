"""The contract that every kind of feature group meets, on one small shop held in memory."""

import subprocess
import sys
from datetime import date

import pandas as pd
import pytest
import shop
from pyspark.sql import functions as F

from basketlift.errors import ProjectError
from basketlift.features import examples, splits
from basketlift.features.building import with_features
from basketlift.features.kinds.contract import EXAMPLES, Group, Read, Use
from basketlift.features.plan import FeaturePlan, group_for
from basketlift.features.planning import Planner
from basketlift.features.updating import updated_plan
from basketlift.models.inputs import Input
from basketlift.project.features import KINDS, GroupSettings
from basketlift.project.loading import load_project
from basketlift.project.reference import json_schema, reference_page


class Length(GroupSettings):
    length: str

    def mistakes(self, project):
        if self.length == project.target.column:
            yield "That is the target."


class LengthGroup(Group):
    """A kind that the package does not know: the length of a column's text."""

    settings: Length

    def settle(self, planner):
        column = planner.free_name(self.name, "length")
        self.inputs = [Input(column=column, group=self.name, title=f"length of {column}")]

    def reads(self, plan):
        yield Read(plan.table, self.settings.length, Use.WORKED_FROM)

    def build(self, examples, plan, tables):
        return examples.withColumn(self.inputs[0].column, F.length(self.settings.length))


GROUPS = {
    "columns": "{columns: [channel]}",
    "lookup": "{lookup: tiers}",
    "rollup": "{rollup: sales, values: amount, distinct: basket, where: item != 'soap'}",
    "transpose": "{transpose: sales, by: item, values: amount, windows: [28d]}",
    "rules": "{rules: 3, windows: [28d]}",
    "sequences": "{sequences: 3, windows: [28d]}",
    "rhythm": "{rhythm: sales, values: amount, windows: [14d, all]}",
    "latest": "{latest: sales, values: amount, levels: item}",
    "ratios": "{ratios: sales, values: amount, per: units, windows: [28d, all]}",
    "outcomes": "{outcomes: offers, windows: [28d, all]}",
    "ages": "{ages: tiers}",
    "season": "{season: [month, weekday]}",
    "sql": "{sql: {spend: rollup_amount_sum_all / rollup_count_all + month(sent)}}",
    "segments": "{segments: 2}",
    "length": "{length: channel}",
}
PROJECT = """
name: shop
tables:
  sales: {source: sales.csv, time: at}
  offers: {source: offers.csv, key: offer}
  tiers: {source: tiers.csv, key: customer, time: since}
baskets: {table: sales, basket: basket, item: item, min_count: 2, max_length: 2}
sequences: {table: sales, entity: customer, item: item, max_length: 2, max_gap: 14d}
target: {table: offers, column: bought, entity: customer, cutoff: sent, until: 7d}
features:
""" + "".join(f"  {name}: {settings}\n" for name, settings in GROUPS.items())
LAST_TRAINING = pd.Timestamp("2024-03-01")
each_kind = pytest.mark.parametrize("kind", [*KINDS, "length"])


@pytest.fixture(scope="module", autouse=True)
def registered():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(KINDS, "length", f"{__name__}:LengthGroup")
        yield


@pytest.fixture(scope="module")
def project(tmp_path_factory, registered):
    file = tmp_path_factory.mktemp("kinds") / "project.yaml"
    file.write_text(PROJECT)
    return load_project(file)


def frames(another_future=False):
    days = [date(2024, 2, 1), date(2024, 2, 15), LAST_TRAINING.date(), date(2024, 4, 1)]
    pairs = [(customer, day) for day in days for customer in range(1, 31)]
    offers = pd.DataFrame(pairs, columns=["customer", "sent"]).rename_axis("offer").reset_index()
    offers["channel"] = ["post", "phone", "e-mail"] * 40
    offers["bought"] = offers["offer"] // 7 % 2
    sales = shop.sales(customers=30, days=100)
    tiers = pd.DataFrame({"customer": range(1, 31), "tier": ["bronze", "silver"] * 15})
    tiers["since"] = pd.date_range("2023-01-01", periods=30)
    if another_future:
        other = shop.sales(customers=30, days=100, seed=1).replace({"rice": "a new item"})
        on_the_dot = other.head(40).assign(at=LAST_TRAINING, basket="late")
        past, future = sales[sales["at"] < LAST_TRAINING], other[other["at"] >= LAST_TRAINING]
        sales = pd.concat([past, on_the_dot, future])
        tiers = pd.concat([tiers, tiers.assign(since=LAST_TRAINING, tier="gold")])
        offers.loc[offers["sent"] == days[-1], ["bought", "channel"]] = 1, "text"
        offers.loc[90:99, "bought"] = 0
    sales["units"] = sales["at"].dt.minute % 4
    return {"sales": sales, "offers": offers, "tiers": tiers}


class Trained:
    def __init__(self, spark, project, frames):
        self.tables = {
            name: spark.createDataFrame(rows).coalesce(1) for name, rows in frames.items()
        }
        self.plan = plan = examples.plan_target(project, self.tables.get)
        found = examples.examples_of(plan, self.tables.get, None, 0)
        rows, _ = splits.with_split(found, plan, project.validation, None)
        timeline = splits.timeline_of(rows, plan, project.validation)
        self.planner = Planner(project, plan, self.tables.get, rows, timeline)
        self.planner.add_groups()
        self.examples = found
        self.built = with_features(rows, plan, self.tables.get).localCheckpoint()
        self.rows = self.built.collect()

    def values(self, kind, rows=None):
        columns = [each.column for each in self.plan.groups[kind].inputs]
        return {row["offer"]: [row[column] for column in columns] for row in rows or self.rows}


@pytest.fixture(scope="module")
def trained(spark, project):
    return Trained(spark, project, frames())


@pytest.fixture(scope="module")
def trained_on_another_future(spark, project):
    return Trained(spark, project, frames(another_future=True))


@each_kind
def test_the_future_changes_nothing(kind, trained, trained_on_another_future):
    one, other = trained, trained_on_another_future
    assert one.plan.groups[kind] == other.plan.groups[kind]
    early = [row["offer"] for row in one.rows if row["sent"] <= LAST_TRAINING.date()]
    before, after = ([run.values(kind)[offer] for offer in early] for run in (one, other))
    assert before == after
    assert len({repr(values) for values in before}) > 1


@each_kind
def test_the_plan_survives_json(kind, trained):
    group, read = trained.plan.groups[kind], FeaturePlan.read(trained.plan.to_json()).groups[kind]
    assert (type(read), read.model_dump()) == (type(group), group.model_dump())


@each_kind
def test_scoring_gives_the_values_of_training_from_the_declared_reads_alone(kind, trained):
    plan = FeaturePlan.read(trained.plan.to_json())
    group = plan.groups[kind]

    def declared(*tables):
        return sorted({read.column for read in group.reads(plan) if read.table in tables})

    some = trained.built.where("offer % 4 = 0")
    bare = some.select("offer", "_entity", "_at", "_cutoff", *declared(EXAMPLES, plan.table))
    rebuilt = group.build(bare, plan, lambda name: trained.tables[name].select(declared(name)))
    expected = {offer: values for offer, values in trained.values(kind).items() if offer % 4 == 0}
    assert trained.values(kind, rebuilt.collect()) == expected


@each_kind
def test_a_sound_group_passes_the_deep_check(kind, project, trained):
    group = group_for(kind, project.features[kind])
    group.check(project, trained.plan, trained.tables)
    assert not group.inputs


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"columns": ["chanel"]}, "columns: there is no column 'chanel'"),
        ({"lookup": "tiers", "columns": ["tear"]}, "columns: there is no column 'tear'"),
        ({"rollup": "sales", "values": ["item"]}, "values: item is no number"),
        ({"ratios": "sales", "values": ["amount"], "per": "item"}, "per: item is no number"),
        ({"transpose": "sales", "by": "item", "where": "prize > 1"}, "where: .*prize"),
        ({"sql": {"x": "avg(offer) OVER ()"}}, "sql.x reads other rows"),
    ],
)
def test_the_deep_check_names_the_setting(settings, message, project, trained):
    other = project.model_validate(project.model_dump() | {"features": {"g": settings}})
    with pytest.raises(ProjectError, match=rf"features\.g\.{message}"):
        group_for("g", other.features["g"]).check(other, trained.plan, trained.tables)


@pytest.mark.parametrize(
    "sql", ["CAST(bought AS INT)", "avg(offer)", "try_sum(offer)", "explode(array(1))", "sent"]
)
def test_sql_sees_one_row_without_its_outcome(sql, project, trained):
    group = group_for("g", type(project.features["sql"])(sql={"x": sql}))
    plan = trained.plan.model_copy(update={"groups": {"g": group}})
    planner = Planner(project, plan, trained.tables.get, trained.built, trained.planner.timeline)
    with pytest.raises(ProjectError, match=r"features\.g\.sql\.x"):
        group.settle(planner)


def test_the_final_plan_learns_from_every_closed_example(project, trained_on_another_future):
    run = trained_on_another_future
    plan, changed = updated_plan(project, run.plan, run.tables.get, run.examples)
    before, after = (each.groups["transpose"].inputs[0].levels for each in (run.plan, plan))
    assert changed
    assert after == (*before, "a new item")
    assert plan.groups["segments"] != run.plan.groups["segments"]
    assert [each.column for each in plan.inputs] == [each.column for each in run.plan.inputs]


@pytest.mark.parametrize(("events", "kept"), [(19, "old"), (21, "new")])
def test_a_level_gives_way_only_to_one_twice_as_common(events, kept, spark, project):
    settings = type(project.features["transpose"])(transpose="sales", by="item", max_levels=1)
    rows = spark.createDataFrame(
        [(1, "old")] * 10 + [(2, "new")] * events, "_time long, item string"
    )
    assert group_for("g", settings)._levels(rows, held=["old"])[1:] == (kept,)


def test_groups_that_learn_nothing_need_no_data_to_be_final(project, trained):
    learning = {"transpose", "rules", "sequences", "segments"}
    fixed = {kind: trained.plan.groups[kind] for kind in set(KINDS) - learning}
    plan = trained.plan.model_copy(update={"groups": fixed})
    unreadable = trained.examples.where(F.raise_error("read").isNull())
    assert updated_plan(project, plan, {}.__getitem__, unreadable) == (plan, False)


def test_a_new_kind_is_checked_and_documented(write_project):
    with pytest.raises(ProjectError, match=r"features\.length: That is the target"):
        load_project(write_project(PROJECT.replace("length: channel", "length: bought")))
    keys = json_schema()["properties"]["features"]["additionalProperties"]["properties"]
    for kind in KINDS:
        assert kind in keys
        assert f"## `features.NAME` with `{kind}`" in reference_page()


def test_checking_a_project_of_every_kind_imports_nothing_slow(write_project):
    file = write_project(PROJECT.replace("  length: {length: channel}\n", ""))
    program = (
        "import sys; from basketlift.project.loading import load_project; "
        "load_project(sys.argv[1]); print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program, file], capture_output=True, check=True)
    slow = {"pyspark", "numba", "sqlglot", "sklearn", "pandas", "scipy"}
    assert not slow & set(done.stdout.decode().split())
