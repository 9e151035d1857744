"""From the inputs of examples to a ranked list, under the project's threshold and profit."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.errors import ProjectError
from basketlift.features.kinds.contract import Tables
from basketlift.features.plan import FeaturePlan
from basketlift.models.saved import SavedModel
from basketlift.project.model import Project
from basketlift.project.training import Profit
from basketlift.scoring import eligibility, values
from basketlift.scoring.ranking import with_ranks
from basketlift.training.evaluation import with_scores
from basketlift.training.results import TrainResult
from basketlift.workspace import registry
from basketlift.workspace.manifest import Manifest
from basketlift.workspace.tracking import champion_version, tracking


def eligible_model(project: Project, manifest: Manifest) -> tuple[int, SavedModel, FeaturePlan]:
    """The version that was asked for, or else the champion, if it may make a list."""
    with tracking(project) as (client, _):
        version, saved = registry.load(client, project.name, project.score.model_version)
    plan = FeaturePlan.of(saved)
    eligibility.require(version, plan, project, manifest)
    return version, saved, plan


@dataclass(frozen=True)
class ListMaker:
    project: Project
    version: int
    saved: SavedModel
    plan: FeaturePlan
    threshold: float | None
    by_profit: bool
    """Whether rows are ranked by their expected profit rather than by their score."""
    is_trusted: bool

    @classmethod
    def of(cls, project: Project, manifest: Manifest) -> Self | None:
        """With the version that was asked for, or else the champion. None if there is neither."""
        trained = manifest.result(TrainResult)
        with tracking(project) as (client, _):
            champion = champion_version(client, project.name)
        if not (project.score.model_version or champion):
            if trained and trained.doubt:
                raise eligibility.no_champion(trained.version, trained.doubt)
            return None
        version, saved, plan = eligible_model(project, manifest)
        threshold = _threshold(project.score.cutoff, saved, plan)
        by_profit = _ranks_by_profit(project.profit, saved, version)
        # Whoever made a doubted model the champion has overruled the doubt.
        is_trusted = not saved.card.doubt or version == champion
        threshold = project.score.cutoff if by_profit else threshold
        return cls(project, version, saved, plan, threshold, by_profit, is_trusted)

    @property
    def contact(self) -> Column | None:
        """None where nothing says whom to contact."""
        if self.threshold is not None:
            return F.lit(self.is_trusted) & (F.col("score") >= self.threshold)
        return F.lit(self.is_trusted) & (F.col("expected_profit") > 0) if self.by_profit else None

    def valued(self, rows: DataFrame, tables: Tables) -> tuple[DataFrame, list[str]]:
        """The rows, with a `_value` if they are ranked by profit; and warnings.

        Where the value is a column, they may bring their own.
        """
        project, known = self.project, self.saved.card.value
        if not (self.by_profit and (profit := project.profit)):
            return rows, []
        if not profit.varies:
            return rows.withColumn("_value", F.lit(profit.value)), []
        warnings: list[str] = []
        if isinstance(source := profit.response_value, str):
            if "_value" not in rows.columns:
                rows = values.with_column_values(rows, project, self.plan, tables, source)
            rows, warnings = values.without_gaps(rows)
        else:
            assert known is not None
            model = None
            if known.r2:
                with tracking(project) as (client, _):
                    model = registry.load_value(client, project.name, self.version).model
            rows = values.with_estimates(rows, self.plan, known, model)
        return rows.withColumn("_value", F.col("_value") * (profit.margin or 1.0)), warnings

    def scored(self, valued: DataFrame, keep: Sequence[str]) -> DataFrame:
        project, kept = self.project, [*keep, *["_value"] * self.by_profit]
        rows = with_scores(valued, self.saved.model, self.plan, kept, project.score.reasons)
        if not (project.profit and self.by_profit):
            return rows
        expected = F.col("score") * F.col("_value") - project.profit.cost
        rows = rows.withColumn("expected_profit", expected)
        return rows.withColumnRenamed("_value", "response_value")

    def ranked(self, scored: DataFrame, rows: int, keep: Sequence[str], as_of: date) -> DataFrame:
        """The columns of `results/scores`. The `scored` rows are read twice."""
        columns = {"as_of": F.lit(as_of), "model_version": F.lit(self.version)}
        if (contact := self.contact) is not None:
            columns["contact"] = contact
        if names := list(self.plan.task.outputs):
            each = self.plan.task.judged_column
            columns[each] = F.map_from_arrays(F.lit(names), each)
        first = [*keep, "as_of", "score", "rank", "decile", *columns.keys() & {"contact"}]
        merit = "expected_profit" if self.by_profit else "score"
        ranked = with_ranks(scored, rows, merit).withColumns(columns)
        return ranked.select(*first, *(c for c in ranked.columns if c not in first))

    def warnings(self, as_of: date) -> list[str]:
        found, card = [], self.saved.card
        if card.doubt:
            action = (
                "Do not rely on this list" if self.is_trusted else "Nobody is marked for contact"
            )
            found.append(f"version {self.version} made the list: {card.doubt}. {action}")
        if self.saved.knows_later_than(as_of):
            found.append(
                f"version {self.version} was trained as of {card.as_of}, so these scores draw "
                "on later outcomes. Do not take them for a test of it"
            )
        return found


def _threshold(given: float | None, saved: SavedModel, plan: FeaturePlan) -> float | None:
    if given is None:
        return saved.card.test.threshold
    if plan.task.strata and not plan.arms and not 0 <= given <= 1:
        raise ProjectError("score.cutoff: this model's scores are probabilities.", "Give 0 to 1.")
    return given


def _ranks_by_profit(profit: Profit | None, saved: SavedModel, version: int) -> bool:
    """Where values vary, or the task has no threshold, each row's own profit decides."""
    if values.lacks_estimate(saved.card, profit):
        raise ProjectError(
            f"profit.response_value: model version {version} has not learned this estimate.",
            "`basketlift run` trains one that has; it must become the champion.",
        )
    if profit is None or profit.costs or saved.classes:
        return False
    return profit.varies or saved.card.test.threshold is None
