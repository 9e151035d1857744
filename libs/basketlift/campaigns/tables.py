"""The rows of `results/campaigns`, `results/readouts` and `results/readout_bands`."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.campaigns.results import Drawn
from basketlift.campaigns.selection import entity_columns
from basketlift.engine.columns import as_id, only
from basketlift.features.plan import FeaturePlan
from basketlift.metrics.increments import Increment
from basketlift.metrics.readouts import Readout

_TYPES = {"campaign": pa.string(), "as_of": pa.date32(), "read_on": pa.date32()}
_TYPES |= dict.fromkeys(("contacted", "controls", "band", "first_rank", "last_rank"), pa.int64())
_TYPES |= {"model_version": pa.int32(), "verdict": pa.string()}


def member_rows(members: DataFrame, name: str, plan: FeaturePlan, carried: list[str]) -> DataFrame:
    """One row per member of a campaign, as they are stored."""
    key = _stored_key(plan)
    rows = members.withColumnsRenamed(key)
    rows = rows.withColumns({"campaign": F.lit(name), "arm": F.col("_arm")})
    first = ["campaign", "as_of", *key.values(), "arm", "score", "rank", "model_version"]
    optional = [c for c in ("action", "response_value", "expected_profit") if c in rows.columns]
    return only(rows, [*first, *optional, *carried, "_entity", "_key", "_place"])


def file_columns(stored: DataFrame, plan: FeaturePlan, carried: list[str]) -> list[str]:
    key = [column for column in _stored_key(plan).values() if column != "cutoff"]
    action = ["action"] if "action" in stored.columns else []
    return [*key, *carried, *action, "campaign", "rank", "score"]


def _stored_key(plan: FeaturePlan) -> dict[str, str]:
    """A table of offers may have a `campaign` of its own."""
    key = (*entity_columns(plan), *plan.key)
    return {column: f"key_{column}" if column in ("campaign", "arm") else column for column in key}


def with_shared_types(earlier: DataFrame, new: DataFrame) -> DataFrame:
    """The rows of both. A column whose type has changed becomes text, which loses nothing."""
    before, now = dict(earlier.dtypes), dict(new.dtypes)
    changed = [column for column in before.keys() & now.keys() if before[column] != now[column]]
    first, second = (r.withColumns({c: as_id(r, c) for c in changed}) for r in (earlier, new))
    return first.unionByName(second, allowMissingColumns=True)


def readout_rows(readouts: Sequence[tuple[Drawn, Readout]]) -> pa.Table:
    rows = []
    for drawn, each in readouts:
        gain, spend = each.profit, each.spend or Increment()
        rows.append(
            {
                "campaign": each.campaign,
                "as_of": drawn.as_of,
                "read_on": each.read_on,
                "model_version": drawn.model_version,
                "contacted": each.contacted,
                "controls": each.controls,
                **_rates(each.response),
                "verdict": each.verdict,
                "promised": drawn.promised,
                "contact_spend": spend.contact,
                "control_spend": spend.control,
                **_with_limits("spend_increment", spend.estimate, spend.lower, spend.upper),
                "cost": gain and gain.cost,
                "promised_profit": drawn.promised_profit,
                **_with_limits(
                    "incremental_profit",
                    *((gain.estimate, gain.lower, gain.upper) if gain else (None, None, None)),
                ),
            }
        )
    return _typed(rows)


def band_rows(readouts: Sequence[Readout]) -> pa.Table:
    return _typed(
        [
            {"campaign": each.campaign, "band": number}
            | band.model_dump(exclude={"response"})
            | _rates(band.response)
            for each in readouts
            for number, band in enumerate(each.bands, 1)
        ]
    )


def _rates(found: Increment) -> dict[str, float | None]:
    means = {"contact_rate": found.contact, "control_rate": found.control}
    return means | _with_limits("increment", found.estimate, found.lower, found.upper)


def _with_limits(name: str, *figures: float | None) -> dict[str, float | None]:
    return dict(zip((name, f"{name}_lower", f"{name}_upper"), figures, strict=True))


def _typed(rows: list[dict[str, Any]]) -> pa.Table:
    schema = pa.schema((name, _TYPES.get(name, pa.float64())) for name in rows[0])
    return pa.Table.from_pylist(rows, schema)
