"""`check --deep`: all columns and SQL, resolved against the sources. Nothing is written."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import DataFrame

from basketlift.baskets.sequences.events import ordered_by
from basketlift.engine.columns import condition, require_columns
from basketlift.engine.frames import arrow_rows
from basketlift.errors import BasketliftError, ProjectError, ServiceFailure
from basketlift.features.plan import FeaturePlan, group_for
from basketlift.mart.databases import read_database, typed_table
from basketlift.mart.derived import derive, in_waves, tables_read
from basketlift.mart.files import plan_reading
from basketlift.mart.loading import Load
from basketlift.project.features import Auto
from basketlift.project.target import Arms, EventTarget
from basketlift.stages.context import Context
from basketlift.stages.freshness import extracts_of


class DryRun:
    """Collects mistakes. What depends on a broken table is passed over."""

    def __init__(self, context: Context) -> None:
        self.context, self.project = context, context.project
        self.tables: dict[str, DataFrame] = {}
        self.mistakes: list[str] = []

    def run(self) -> None:
        project, needs = self.project, {}
        for name, table in project.tables.items():
            with self._noting():
                needs[name] = [
                    *table.lookup,
                    *tables_read(name, project.tables),
                ]
        for name in (name for wave in in_waves(needs) for name in wave):
            if name in needs and set(needs[name]) <= set(self.tables):
                with self._noting():
                    self._table(name, needs[name])
        if project.baskets and project.baskets.table in self.tables:
            for key, columns in project.baskets.columns_named().items():
                with self._noting():
                    require_columns(self.tables[project.baskets.table], columns, f"baskets.{key}")
        if project.sequences and project.sequences.table in self.tables:
            with self._noting():
                ordered_by(project, self.tables[project.sequences.table])
        if project.target:
            self._target(FeaturePlan(timezone=project.timezone, target=project.target, key=()))
        for name, columns in project.campaign.carry.items() if project.campaign else ():
            if name in self.tables:
                with self._noting():
                    require_columns(self.tables[name], columns, f"campaign.carry.{name}")
        if self.mistakes:
            raise ProjectError("\n".join(self.mistakes), "")

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except ServiceFailure:
            raise
        except BasketliftError as mistake:
            self.mistakes.append(str(mistake))

    def _table(self, name: str, needs: list[str]) -> None:
        spark, table, zone = self.context.spark, self.project.tables[name], self.project.timezone
        if table.sql:
            rows = derive(spark, name, table.sql, {other: self.tables[other] for other in needs})
        elif (extracts := extracts_of(self.context, name)) is None:
            rows = typed_table(
                read_database(spark, name, table, limit=10_000), name, table, zone, {}
            ).rows
        elif extracts:
            schema = plan_reading(spark, name, table, extracts, zone, {}).schema
            rows = arrow_rows(spark, schema.arrow.empty_table())
        else:
            rows = self.context.stored(name)
        rows = Load(self.project, name, self.tables.__getitem__).with_lookups(rows.limit(0)).rows
        self.tables[name] = rows.drop(
            *(c for c in rows.columns if c.startswith("_") and c not in ("_file", "_row"))
        )
        self._conditions(
            rows,
            f"tables.{name}",
            {"where": table.where} | {f"checks.{c}": sql for c, sql in table.checks.items()},
        )

    def _conditions(self, rows: DataFrame, place: str, conditions: dict[str, str | None]) -> None:
        for key, sql in conditions.items():
            with self._noting():
                condition(rows, sql or "true", f"{place}.{key}")

    def _target(self, plan: FeaturePlan) -> None:
        target, rows = plan.target, self.tables.get(plan.table)
        if rows is None:
            return
        for key in ("column", "entity", "cutoff", "until"):
            if isinstance(column := getattr(target, key, None), str):
                with self._noting():
                    require_columns(rows, [column], f"target.{key}")
        if isinstance(arms := target.uplift, Arms):
            with self._noting():
                require_columns(rows, [arms.column, *arms.within], "target.uplift")
        if isinstance(target, EventTarget):
            conditions = {key: getattr(target, key) for key in ("had", "had_not", "any", "none")}
            self._conditions(
                rows, "target", conditions | {"sum": target.sum and f"({target.sum}) > 0"}
            )
        for name, settings in self.project.features.items():
            with self._noting():
                if not isinstance(settings, Auto):
                    group_for(name, settings).check(self.project, plan, self.tables)
