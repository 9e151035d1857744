"""Whether a new model should replace the champion.

Final models have seen the test, so each is represented by the model that was tested for it.
"""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.caching import cached
from basketlift.errors import ProjectError
from basketlift.features.building import as_inputs, with_features
from basketlift.features.examples import Tables, examples_of
from basketlift.features.plan import FeaturePlan
from basketlift.metrics.outcomes import LOWER_IS_BETTER, Outcomes, middle_95, resamples
from basketlift.metrics.significance import FEWEST_RESPONSES, rarer_and_commoner
from basketlift.models.saved import SavedModel
from basketlift.training.evaluation import collect_outcomes, with_scores


class Decision(NamedTuple):
    promoted: bool
    reason: str


class Champion(NamedTuple):
    tested: SavedModel
    examples: DataFrame | None
    """Those that it was trained and tested on, if the workspace still has them."""
    changed: set[str]
    """The tables that may have other rows now than it learned from."""


@dataclass(frozen=True)
class Challenger:
    """The new model's scored test examples, and what is needed to put them to the champion."""

    predictions: DataFrame
    plan: FeaturePlan
    tables: Tables
    as_of: date | None
    seed: int
    metric: str

    def against(self, champion: Champion) -> Decision:
        theirs = FeaturePlan.of(champion.tested)
        if theirs.question != self.plan.question:
            return Decision(True, "the earlier one predicts something else")
        if self.plan.is_keyless and self.plan.table in champion.changed:
            return Decision(
                True,
                f"it has the newer rows; to compare it with the champion, give table "
                f"{self.plan.table} a `key`, since a row's place in a file may have changed",
            )
        fair = self._unseen_by(champion)
        try:
            both = self._scored_by_both(fair, champion.tested, theirs)
        except ProjectError as error:
            return Decision(True, f"the champion's features can no longer be built ({error.cause})")
        knows_more = bool(champion.changed)
        if both is None or not self._can_tell(both[0]):
            preference = "it has the newer data" if knows_more else "the champion stays"
            return Decision(
                knows_more,
                f"too few responses to tell the two apart among the test examples that neither "
                f"was trained on, and {preference}",
            )
        return self._compared(*both, knows_more)

    def _unseen_by(self, champion: Champion) -> DataFrame:
        key = list(self.plan.key)
        if champion.examples is not None:
            trained = champion.examples.where("split = 'train'").select(*key)
            return self.predictions.join(trained, key, "anti")
        if self.plan.dated:
            return self.predictions.where(
                F.col("_start") > F.lit(champion.tested.card.last_training)
            )
        return self.predictions

    def _scored_by_both(
        self, fair: DataFrame, champion: SavedModel, theirs: FeaturePlan
    ) -> tuple[Outcomes, Outcomes] | None:
        if not (rows := fair.count()):
            return None
        examples, key = examples_of(self.plan, self.tables, self.as_of, self.seed), self.plan.key
        with cached(examples.join(fair.select(*key), list(key), "semi")) as common:
            built = with_features(common, theirs, self.tables)
            keep = [*theirs.task.truth, "_unit"]
            built = built.withColumn("label", F.col("_label"))
            built = built.select(*keep, *as_inputs(built, theirs))
            rescored = with_scores(built, champion.model, theirs, keep)
            new, old = (collect_outcomes(each, self.plan, rows)[0] for each in (fair, rescored))
        return new, old

    def _can_tell(self, outcomes: Outcomes) -> bool:
        return rarer_and_commoner(self.plan.task.as_classes(outcomes))[0] >= FEWEST_RESPONSES

    def _compared(self, new: Outcomes, old: Outcomes, knows_more: bool) -> Decision:
        """What newer data adds to a final model, no test can show. So it wins a near tie."""
        measure, sign = self.plan.task.measure, -1 if self.metric in LOWER_IS_BETTER else 1
        ours, theirs = measure(new, self.metric), measure(old, self.metric)
        figures = (
            f"{self.metric} {ours:.4f} against the champion's {theirs:.4f}, on "
            f"{new.weights.sum():,.0f} examples that neither was trained on"
        )
        if sign * (ours - theirs) >= -1e-9:
            return Decision(True, figures)
        if not knows_more:
            return Decision(False, figures)
        # One seed draws the same entities for both, so the differences are paired.
        draws = [
            [measure(each, self.metric, each.weights * n) for n in resamples(each.units, self.seed)]
            for each in (new, old)
        ]
        _, best_case = middle_95(list(sign * np.subtract(draws[0], draws[1])))
        if best_case < 0:
            return Decision(False, figures)
        return Decision(True, f"{figures}; that is within chance, and it has the newer data")
