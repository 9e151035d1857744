"""The features' SQL and the model's, joined and held against a database's limits."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial

import pyarrow as pa
from sqlglot import exp

from basketlift.features.plan import FeaturePlan
from basketlift.features.query import examples_query
from basketlift.models.model import Model
from basketlift.models.sql.model import scores_query
from basketlift.project.model import Project
from basketlift.sql.dialects import Dialect
from basketlift.sql.limits import within_limits
from basketlift.sql.steps import Steps


@dataclass(frozen=True)
class Query:
    dialect: Dialect
    sql: str
    tables: list[str]
    """Those of the mart that it reads."""


@dataclass(frozen=True)
class Scorer:
    """All that a score depends on, besides the mart's rows."""

    project: Project
    plan: FeaturePlan
    model: Model
    schemas: Mapping[str, pa.Schema]
    as_of: date | None

    def query(self, dialect: Dialect) -> Query:
        plan, steps = self.plan, Steps(dialect, self.project.tables)
        supply = partial(examples_query, plan, self.project, self.schemas, self.as_of, steps=steps)
        select = scores_query(self.model, plan.key, supply, steps, plan.classes, plan.arms)
        read = {table.name for table in select.find_all(exp.Table)}
        return Query(dialect, within_limits(select, dialect), sorted(read & set(self.schemas)))
