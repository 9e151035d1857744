"""Whether a new model should replace the champion."""

from dataclasses import dataclass
from datetime import date

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.caching import cached
from basketlift.errors import ProjectError
from basketlift.features.building import as_inputs, with_features
from basketlift.features.examples import Tables, examples_of
from basketlift.features.plan import FeaturePlan
from basketlift.metrics.outcomes import LOWER_IS_BETTER
from basketlift.models.saved import SavedModel
from basketlift.training.evaluation import collect_outcomes, with_scores


@dataclass(frozen=True)
class Challenger:
    """The new model's scored test examples, and what is needed to put them to the champion."""

    predictions: DataFrame
    plan: FeaturePlan
    tables: Tables
    as_of: date | None
    seed: int
    metric: str

    def beats(self, champion: SavedModel, its_examples: DataFrame | None) -> tuple[bool, str]:
        """The decision and its reason. `its_examples` is the champion's snapshot, if any."""
        theirs = FeaturePlan.of(champion)
        if theirs.question != self.plan.question:
            return True, "the earlier one predicts something else"
        key, fair = list(self.plan.key), self.predictions
        if its_examples is not None:
            fair = fair.join(its_examples.where("split = 'train'").select(*key), key, "anti")
        elif self.plan.dated:
            fair = fair.where(F.col("_start") > F.lit(champion.card.last_training))
        if not (rows := fair.count()):
            return (
                False,
                "the champion was trained on all the new test examples, so the two cannot be "
                "compared",
            )
        examples = examples_of(self.plan, self.tables, self.as_of, self.seed).join(
            fair.select(*key), key, "semi"
        )
        with cached(examples) as common:
            try:
                built = with_features(common, theirs, self.tables)
            except ProjectError as error:
                return True, f"the champion's features can no longer be built ({error.cause})"
            built = built.select(F.col("_label").alias("label"), "_unit", *as_inputs(built, theirs))
            rescored = with_scores(built, champion.model, theirs, ["label", "_unit"])
            new, old = (
                self.plan.task.measure(collect_outcomes(scored, self.plan, rows)[0], self.metric)
                for scored in (fair, rescored)
            )
        lead = old - new if self.metric in LOWER_IS_BETTER else new - old
        return (
            lead >= -1e-9,
            f"{self.metric} {new:.4f} against the champion's {old:.4f}, on {rows:,} examples that "
            "neither was trained on",
        )
