"""From dated lines to the table of offers."""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from basketlift.baskets.findings import sound_rules
from basketlift.baskets.mining import Found, mine
from basketlift.baskets.offers.candidates import RULES
from basketlift.baskets.offers.planning import plan_offers
from basketlift.baskets.offers.purchases import EPOCH
from basketlift.baskets.offers.recommender import OFFERS, Recommender
from basketlift.baskets.offers.results import OffersResult
from basketlift.baskets.offers.sampling import histories_of, purchase_lines, sample_of
from basketlift.engine.broadcasts import broadcast
from basketlift.engine.columns import named
from basketlift.engine.frames import spark_schema
from basketlift.errors import DataRefused, ProjectError
from basketlift.project.baskets import Baskets

_MOST_RULES = 20_000


def tested_offers(
    lines: DataFrame, found: Found, settings: Baskets, time: str
) -> tuple[DataFrame, OffersResult] | None:
    """One row per recipient and `rank`, and how such offers fared. None if no line has a date."""
    purchases = purchase_lines(lines, settings.recipient, settings.by, time)
    if (sample := sample_of(purchases, settings.recipient)) is None:
        return None
    start = EPOCH + timedelta(sample.last_day + 1)

    def rules_before(day: date) -> pa.Table:
        if day == start:
            return _sound_rules(found)
        earlier = lines.where(named(time) < F.lit(day))
        try:
            mined = mine(earlier, settings.basket, settings, levels=found.levels, by=settings.by)
            return _sound_rules(mined)
        except (DataRefused, ProjectError):
            # Settings that suit all baskets may pass the budget on fewer, or name a later item.
            return RULES.empty_table()

    recommender, result = plan_offers(sample.rows, settings, start, rules_before)
    histories = histories_of(purchases, settings.recipient, sample.first_day)
    return _offers(histories, recommender, bool(settings.by)), result


def _sound_rules(found: Found) -> pa.Table:
    vocabulary = found.search.vocabulary
    rules = sound_rules(found.rules, vocabulary, _MOST_RULES)
    columns = rules.to_arrow(vocabulary, dated=False)
    columns["least_confidence"] = pa.array(rules.least_confidence())
    return pa.table(columns).select(RULES.names).cast(RULES)


def _offers(histories: DataFrame, recommender: Recommender, segmented: bool) -> DataFrame:
    sent = broadcast(histories.sparkSession, recommender)
    described = OFFERS if segmented else OFFERS.remove(OFFERS.get_field_index("segment"))

    def offer(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in filter(len, batches):
            bought, who = batch["_bought"], batch.drop_columns("_bought")
            rows = pa.Table.from_struct_array(bought.flatten())
            rows = rows.append_column("recipient", bought.value_parent_indices())
            for recipients, offers in sent.value.offers(rows):
                columns = [*who.take(recipients).columns, *offers.select(described.names).columns]
                yield pa.record_batch(columns, [*who.column_names, *described.names])

    schema = StructType([*histories.drop("_bought").schema, *spark_schema(described)])
    return histories.mapInArrow(offer, schema)
