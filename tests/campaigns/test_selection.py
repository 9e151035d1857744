"""Who is chosen, who is held back, and whom a suppression table names."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import functions as F

from basketlift.campaigns import selection
from basketlift.campaigns.sizes import Sizes
from basketlift.campaigns.suppression import SuppressionList
from basketlift.errors import DataRefused, ProjectError
from basketlift.features.plan import FeaturePlan
from basketlift.mart.checks import lost_rows
from basketlift.project.fields import snake_case
from basketlift.project.tables import Table


def test_an_entity_counts_once_by_its_best_row_that_may_be_chosen(spark):
    rows = spark.createDataFrame(
        [
            ("a", "1", 0.9, 5),
            ("a", "2", 0.5, 0),
            ("a", "3", 0.4, 0),
            ("b", "4", 0.8, 5),
            ("c", "5", 0.7, 0),
            ("c", "6", 0.6, 5),
            ("d", "7", 0.1, 0),
        ],
        "_entity string, _key string, _merit double, debt int",
    ).withColumn("contact", F.col("_merit") > 0.3)
    barred = {"suppressed": spark.createDataFrame([("c",), ("c",)], "_entity string")}
    found = selection.candidates(rows, barred, {"filtered": F.col("debt") > 0})
    assert sorted(row["_key"] for row in found.where("_out IS NULL").collect()) == ["2", "7"]
    counts = selection.audience_of(found).model_dump(exclude={"resting", "put_off"})
    assert counts == {"scored": 4, "suppressed": 1, "filtered": 1, "eligible": 2, "paying": 1}


def test_controls_are_drawn_evenly_over_the_best_whatever_the_partitions(spark):
    merits = np.random.default_rng(0).normal(size=3000).round(1)
    table = pd.DataFrame({"_entity": np.arange(3000).astype(str), "_merit": merits, "rank": 0})

    def drawn(name, partitions, sizes=(900, 100)):
        rows = spark.createDataFrame(table).repartition(partitions)
        return (
            selection.members(rows, Sizes(*sizes), name, 0)
            .toPandas()
            .set_index("_place")
            .sort_index()
        )

    spring, summer = drawn("spring", 1), drawn("summer", 1, (250, 750))
    pd.testing.assert_frame_equal(spring, drawn("spring", 3))
    assert list(spring["_merit"]) == sorted(merits, reverse=True)[:1000]
    held = spring.index[spring["_arm"] == "control"]
    assert list(held // 10) == list(range(100))
    assert set(held % 10) == set(range(10))
    assert list(summer.index[summer["_arm"] == "contact"] // 4) == list(range(250))


def suppressed(spark, ours, theirs, key=()):
    scored = spark.createDataFrame(pd.DataFrame(ours))
    scored = scored.withColumn("_entity", selection.id_of(scored, ("id",)))
    listed = SuppressionList("out", Table(source="x", key=key), spark.createDataFrame(theirs))
    found = listed.among(scored, ("id",), [])
    return sorted({row[0] for row in found.entities.collect()}), found.warnings


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ([7, 8, 9, 10, 1200], {"id": ["007", "\xa08 ", "9.0", "1,200"]}, ["1200", "7", "8", "9"]),
        (["007", "7", "70"], {"member": [7.0]}, ["007", "7"]),
        (["C-017", "aB1", "Ab1", "x"], {"id": ["c17", "aB1"]}, ["C-017", "aB1"]),
    ],
)
def test_an_opt_out_counts_in_any_type_or_spelling(spark, ours, theirs, expected):
    assert suppressed(spark, {"id": ours}, pd.DataFrame(theirs)) == (expected, [])


def test_a_list_without_a_header_keeps_its_first_code(spark):
    as_loaded = pd.DataFrame({snake_case("C-0017"): ["C-0018"]})
    ours = {"id": ["C-0017", "C-0018", "C-0019"]}
    assert suppressed(spark, ours, as_loaded) == (["C-0017", "C-0018"], [])


def test_an_address_is_barred_without_an_id_and_under_another(spark):
    ours = {"id": [1, 2, 3, 4], "email_address": ["a@x.org", "a@x.org", "b@x.org", "none"]}
    theirs = pd.DataFrame({"id": ["1", None, None], "e_mail": ["a@x.org", " B@x.org", "none"]})
    found, (warning,) = suppressed(spark, ours, theirs)
    assert found == ["1", "2", "3"]
    assert warning.startswith("2 rows of out have no id")


def test_a_rejected_row_without_a_key_is_a_loss_if_it_has_an_address(spark):
    rows = [("key: id is missing", text) for text in (",b@x.org,2024-01-01", ",,2024-01-01")]
    (lost,) = lost_rows(spark.createDataFrame(rows, "reason string, text string")).collect()
    assert "b@x.org" in lost["text"]


def test_an_opt_out_by_address_reaches_all_who_share_it_and_is_never_quoted(spark):
    ours = {"id": [1, 2, 3], "email": ["Ann@x.org", "ann@x.org", "bo@x.org"]}
    theirs = pd.DataFrame({"email": ["ann@x.org ", "cy@x.org"], "channel": "web"})
    found, (warning,) = suppressed(spark, ours, theirs, key="email")
    assert found == ["1", "2"]
    assert warning.startswith("1 of the 2 keys in out.email")
    with pytest.raises(ProjectError, match="which column of out"):
        suppressed(spark, ours, theirs)
    with pytest.raises(DataRefused, match="0 of the 2 keys") as refusal:
        suppressed(spark, ours, theirs.rename(columns={"email": "mail"}), key="mail")
    assert "@" not in str(refusal.value)
    with pytest.raises(DataRefused, match="is empty"):
        suppressed(spark, ours, pd.DataFrame({"id": ["", None]}))


@pytest.mark.parametrize(
    ("as_of", "month"), [("2024-04-20", 4), ("2024-04-30", 5), ("2024-01-01", 3)]
)
def test_of_snapshots_only_the_one_in_force_counts(spark, as_of, month):
    rows = spark.createDataFrame([(1, date(2024, n, 1)) for n in (3, 4, 5)], "who int, month date")
    target = {"table": "t", "column": "y", "entity": "who", "cutoff": "month", "until": "3mo"}
    plan = FeaturePlan(timezone="UTC", target=target, key=("who", "month"), groups={})
    (row,) = selection.current_rows(rows, plan, date.fromisoformat(as_of)).collect()
    assert row["month"].month == month
