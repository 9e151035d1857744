"""The shuffle in batches."""

from collections import Counter

from basketlift.engine import payloads, settings
from basketlift.engine.dealing import dealt


def test_every_row_arrives_once_and_with_all_others_of_its_key(spark, monkeypatch):
    monkeypatch.setattr(settings, "_ROWS_PER_PARTITION", 100)
    rows = spark.range(1000, numPartitions=3).selectExpr("id", "id % 7 AS a", "string(id % 11) b")
    with dealt(rows, ["a", "b"], lambda share: share.to_pylist()) as results:
        shares = payloads.collect(results)

    assert len(shares) >= 9
    arrived = sorted(tuple(row.values()) for share in shares for row in share)
    assert arrived == [(number, number % 7, str(number % 11)) for number in range(1000)]
    homes = Counter(key for share in shares for key in {(row["a"], row["b"]) for row in share})
    assert set(homes.values()) == {1}
