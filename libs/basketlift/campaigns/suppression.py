"""Whom a suppression table names, however it spells their ids."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from basketlift.campaigns.selection import id_of
from basketlift.engine.columns import as_id, named
from basketlift.errors import DataRefused, ProjectError
from basketlift.project.references import lookup_key
from basketlift.project.tables import Table
from basketlift.words import counted

_BY_ACCIDENT = 0.02


class Suppression(NamedTuple):
    entities: DataFrame
    """One row per `_entity`, or more."""
    warnings: list[str]


class SuppressionList(NamedTuple):
    name: str
    table: Table
    rows: DataFrame

    def among(
        self, scored: DataFrame, entity: tuple[str, ...], sources: Sequence[DataFrame]
    ) -> Suppression:
        """`scored` has the entity and the carried columns, and `sources` know further entities.

        No message quotes a key, which may be an e-mail address.
        """
        own, theirs = self._matching_columns(scored, entity)
        is_id = set(own) <= set(entity)
        holders = [rows for rows in (scored, *sources) if set(own) <= set(rows.columns)]
        known = reduce(DataFrame.union, [_keys(rows, own, is_id) for rows in holders]).distinct()
        listed = _keys(self.rows, theirs, is_id).distinct().toDF("_listed", "_loose")
        pairs = listed.join(known, "_loose", "left")
        warnings = self._require_matches(pairs, known, own, theirs) + self._blanks(theirs)
        # Ids that differ only in case or zeros may be two people. But numbers have lost that.
        if all(kind == "string" for column, kind in self.rows.dtypes if column in theirs):
            is_exact = F.col("_listed") == F.col("_key")
            has_exact = F.bool_or(is_exact).over(Window.partitionBy("_listed"))
            pairs = pairs.withColumn("_meant", is_exact | ~has_exact).where("_meant")
        meant = pairs.select("_key").union(self._named_by_heading(known).select("_key"))
        keyed = scored.select("_entity", _key(scored, own, is_id).alias("_key"))
        by_key = keyed.join(meant, "_key", "semi").select("_entity")
        return Suppression(by_key.union(self._named_by_address(scored)), warnings)

    def _blanks(self, theirs: Sequence[str]) -> list[str]:
        blank = self.rows.where(reduce(or_, [named(column).isNull() for column in theirs])).count()
        rows = counted(blank, f"row of {self.name} has", f"rows of {self.name} have")
        warning = (
            f"{rows} no {', '.join(theirs)}. Such rows suppress nobody, "
            "unless by an e-mail address that is in `carry`"
        )
        return [warning] * bool(blank)

    def _named_by_heading(self, known: DataFrame) -> DataFrame:
        """A bare list of codes has no header, so its first code was taken for one."""
        heading, *others = [c for c in self.rows.columns if not c.startswith("_")]
        if others or self.table.header is not None:
            return known.limit(0)
        return known.where(F.col("_loose") == _loosely(F.lit(heading)))

    def _named_by_address(self, scored: DataFrame) -> DataFrame:
        """An e-mail address that opted out is barred under any id, and without one."""
        ours, theirs = _addresses(scored), _addresses(self.rows).select("_address")
        return ours.join(theirs, "_address", "semi").select("_entity")

    def _matching_columns(
        self, scored: DataFrame, entity: tuple[str, ...]
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Ours and the table's."""
        columns = [c for c in self.rows.columns if not c.startswith("_") and c != self.table.time]
        if shared := tuple(column for column in entity if column in columns):
            return shared, shared
        key = lookup_key(self.table) or tuple(columns if len(columns) == 1 else ())
        if key and set(key) <= set(scored.columns):
            return key, key
        if len(key) == len(entity) and "_row" not in entity:
            return entity, key
        wanted = "a carried column" if "_row" in entity else " and ".join(entity)
        raise ProjectError(
            f"campaign.suppress: nothing says which column of {self.name} names the entity.",
            f"Give the table a `key` that holds {wanted}, under that name if it is a carried one.",
        )

    def _require_matches(
        self, pairs: DataFrame, known: DataFrame, own: Sequence[str], theirs: Sequence[str]
    ) -> list[str]:
        matching = F.when(F.col("_key").isNotNull(), F.col("_listed"))
        counts = pairs.agg(F.count_distinct("_listed"), F.count_distinct(matching))
        listed, matched = counts.collect()[0]
        column, ours = f"{self.name}.{', '.join(theirs)}", ", ".join(own)
        if not listed:
            raise DataRefused(
                f"campaign.suppress: {column} is empty, so no campaign was drawn.",
                "Check its extract. If truly nobody has opted out, take it out of `suppress`.",
            )
        if matched < _BY_ACCIDENT * listed and matched < _BY_ACCIDENT * known.count():
            raise DataRefused(
                f"campaign.suppress: {matched:,} of the {listed:,} keys in {column} match a known "
                f"{ours}, so no campaign was drawn.",
                "Give both one form with `sql`. To match on another column, such as an e-mail "
                "address, `carry` it and give it the same name in both tables.",
            )
        if matched == listed:
            return []
        among = f"of the {counted(listed, 'key')} in {column}"
        return [
            f"{counted(listed - matched, f'{among} matches', f'{among} match')} no known {ours}. "
            "Check that they are not written another way"
        ]


def _key(rows: DataFrame, columns: tuple[str, ...], is_id: bool) -> Column:
    text = F.regexp_replace(id_of(rows, columns), r"^[\s\p{Z}]+|[\s\p{Z}]+$", "")
    return text if is_id else F.lower(text)


def _addresses(rows: DataFrame) -> DataFrame:
    """One row per row and e-mail `_address` that it holds in a column named for one."""
    columns = [name for name, kind in rows.dtypes if kind == "string" and "mail" in name]
    held = F.array(F.lit(""), *(_key(rows, (name,), is_id=False) for name in columns))
    return rows.withColumn("_address", F.explode(held)).where(F.col("_address").contains("@"))


def _keys(rows: DataFrame, columns: tuple[str, ...], is_id: bool) -> DataFrame:
    """One row per row that has a key: `_key`, and `_loose`, in which 'C-007' and 'c7' are one."""
    loose = F.concat_ws("\x1f", *(_loosely(as_id(rows, column)) for column in columns))
    keys = rows.dropna(subset=columns).select(
        _key(rows, columns, is_id).alias("_key"), loose.alias("_loose")
    )
    return keys.where("_key != ''")


def _loosely(text: Column) -> Column:
    whole = F.regexp_replace(F.lower(text), r"(\.0+|,00?| 00:00:00)\s*$", "")
    letters_and_digits = F.regexp_replace(whole, r"[^\p{L}\p{N}]", "")
    return F.regexp_replace(letters_and_digits, r"(?<!\d)0+(?=\d)", "")
