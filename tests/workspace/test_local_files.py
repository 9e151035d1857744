import pytest
from pyspark.sql import functions as F

from basketlift.workspace.local_files import plain_files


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
