"""What was found about the given rows, counted and in words."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple, Self

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import named
from basketlift.scoring.outside.replay import FINDINGS
from basketlift.scoring.outside.retyping import PLACE
from basketlift.words import counted

NOTE = "score_note"
_MOST_KINDS, _SHOWN = 1000, 5
_EFFECTS = {
    "_fault": "no score",
    "_outside": "a score, but the model learned from none like it",
    "_remark": "a score",
}


def note() -> Column:
    others = F.nullif(F.concat_ws("; ", "_outside", "_remark"), F.lit(""))
    return F.coalesce("_fault", others).alias(NOTE)


class Tally(NamedTuple):
    rows: int
    scorable: int
    repeats: int
    """Scorable rows with the key of an earlier one."""
    through: date | None
    """The latest day up to which one sees events."""
    lines: list[str]

    @classmethod
    def of(cls, examples: DataFrame, key: Sequence[str]) -> Self:
        is_sound = F.isnull("_fault")
        keys = F.count_distinct(F.when(is_sound, F.struct(*map(named, key or [PLACE]))))
        through = (
            F.max(F.when(is_sound, F.col("_at"))) if "_at" in examples.columns else F.lit(None)
        )
        totals = F.count("*"), F.count_if(is_sound), keys, through.cast("date"), F.count(note())
        rows, scorable, different, day, noted = examples.agg(*totals).collect()[0]
        return cls(rows, scorable, scorable - different, day, _lines(examples) if noted else [])


def _lines(examples: DataFrame) -> list[str]:
    """A row counts under its gravest finding, and findings that differ in a value count as one."""
    effect = F.coalesce(*(F.when(F.isnotnull(name), F.lit(name)) for name in FINDINGS))
    text = F.coalesce(*FINDINGS)
    kind = F.regexp_replace(text, "(?s)'.*' is not |(?<=^the row ).*", "")
    first = F.min_by(F.substring(text, 1, 200), PLACE)
    groups = examples.where(text.isNotNull()).groupBy(effect.alias("effect"), kind.alias("kind"))
    tallied = groups.agg(F.count("*").alias("rows"), first.alias("first"))
    found = tallied.orderBy("effect", F.desc("rows"), "kind").limit(_MOST_KINDS).collect()
    lines = []
    for name, words in _EFFECTS.items():
        own = [group for group in found if group["effect"] == name]
        for group in own[:_SHOWN]:
            have = counted(group["rows"], "row has", "rows have")
            lines.append(f"{have} {words}: {group['first']}")
        if more := sum(group["rows"] for group in own[_SHOWN:]):
            lines.append(f"{counted(more, 'more has', 'more have')} {words}; see {NOTE}")
    return lines
