import pytest
from delta import DeltaTable
from pyspark.sql import functions as F

from basketlift.workspace.local_delta import plain_files, write_plain


def test_the_files_of_each_version_are_what_delta_reads(spark, tmp_path):
    location = str(tmp_path / "a [b] {c,d} 5% ü")
    rows = spark.range(6).select(
        "id",
        F.timestamp_seconds("id").alias("at", metadata={"title": "When"}),
        F.array(F.struct((F.col("id") / 4).cast("decimal(9,2)").alias("part"))).alias("parts"),
    )
    rows.write.format("delta").save(location)
    later = rows.where("id > 3").withColumn("more", F.lit("x"))
    later.write.format("delta").mode("overwrite").save(
        location, replaceWhere="id > 2", mergeSchema="true"
    )
    for version in (0, 1):
        ours = plain_files(location, version).read(spark)
        deltas = spark.read.format("delta").load(location, versionAsOf=version)
        assert ours.schema == deltas.schema
        assert sorted(ours.collect()) == sorted(deltas.collect())


@pytest.mark.parametrize(
    "options", [{"partitionBy": "half"}, {"delta.enableDeletionVectors": "true"}]
)
def test_tables_that_are_more_than_their_files_are_left_to_delta(spark, tmp_path, options):
    spark.range(4).withColumn("half", F.col("id") % 2).write.save(str(tmp_path), "delta", **options)
    assert plain_files(str(tmp_path), 0) is None
    assert not write_plain(str(tmp_path), spark.range(1), {}, append=False)


def test_sparks_connector_reads_and_restores_what_was_written_without_it(spark, tmp_path):
    location, kept = str(tmp_path / "a [b] ü"), {"delta.logRetentionDuration": "interval 99 days"}
    titled = spark.range(1).select(F.col("id").alias("id", metadata={"title": "Key"}))
    words = spark.createDataFrame([("a",), ("b",)], "word string")
    for rows, append in [(spark.range(2), False), (titled, False), (words, False), (words, True)]:
        assert write_plain(location, rows, kept, append=append)
    assert write_plain(location, words.limit(0), kept, append=False)

    versions = [spark.read.load(location, "delta", versionAsOf=version) for version in range(5)]
    held = [sorted(value for (value,) in rows.collect()) for rows in versions]
    assert held == [[0, 1], [0], ["a", "b"], ["a", "a", "b", "b"], []]
    assert versions[1].schema["id"].metadata == {"title": "Key"}
    table = DeltaTable.forPath(spark, location)
    assert table.detail().first().properties == kept
    table.restoreToVersion(0)
    assert sorted(plain_files(location, 5).to_arrow()["id"].to_pylist()) == [0, 1]


def test_a_failed_write_leaves_the_table_as_it_was(spark, tmp_path):
    write_plain(str(tmp_path), spark.range(2), {}, append=False)
    before = sorted(tmp_path.rglob("*"))
    failing = spark.range(4).selectExpr("if(id < 3, id, raise_error('broken')) AS id")
    with pytest.raises(Exception, match="broken"):
        write_plain(str(tmp_path), failing, {}, append=False)
    assert sorted(tmp_path.rglob("*")) == before
