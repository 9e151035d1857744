"""The final fits: in one task each or, where the search had a sample, over all rows in parallel."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from math import ceil

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine import payloads
from basketlift.engine.broadcasts import broadcast
from basketlift.engine.caching import cached
from basketlift.engine.partitioning import partitioned_by_number
from basketlift.engine.task_pool import TaskPool
from basketlift.features.plan import FeaturePlan
from basketlift.learners.families import FAMILIES, style_of
from basketlift.learners.families.boosting import fit_boosting, imitate
from basketlift.learners.families.contract import Problem
from basketlift.learners.families.penalties import penalty_multiples
from basketlift.learners.fitting import Prepared
from basketlift.learners.labelled import Labelled
from basketlift.learners.preparation.preparer import training_matrix
from basketlift.learners.preparation.sampling import choose_rows
from basketlift.learners.uplift import Experiment
from basketlift.models.forms import Form
from basketlift.models.forms.gains import Gains
from basketlift.models.forms.linear import Regression
from basketlift.models.forms.trees import Pooled
from basketlift.models.model import Member, Model
from basketlift.models.preparation.preparer import Preparer
from basketlift.project.families import Settings
from basketlift.training.gradients import optimised
from basketlift.training.sample import Sample, labelled
from basketlift.training.search import Study, Trial

_MOST_POOLED, _MOST_POOLED_GAINS = 3, 10


def fit_in_tasks(pool: TaskPool[Study], trials: list[Trial]) -> list[Member]:
    jobs = [(trial.family, trial.settings | trial.tuned, trial.calibration) for trial in trials]

    def work(study: Study, at: int) -> Member:
        family, settings, calibration = jobs[at]
        prepared = Prepared.of(
            study.data, study.preparation, style_of(family, settings), study.seed
        )
        return replace(prepared.fit(family, settings), calibration=calibration)

    return pool.map(work, range(len(jobs)))


def on_all_rows(
    members: list[Member],
    trials: list[Trial],
    train: DataFrame,
    plan: FeaturePlan,
    sample: Sample,
    study: Study,
) -> tuple[Model, bool]:
    """The model of these members, and whether all were refitted because they had a sample."""
    if not sample.is_partial:
        return Model(members), False
    pairs = zip(members, trials, strict=True)
    refits = [_refit(member, trial, train, plan, sample, study) for member, trial in pairs]
    best = [refit or member for refit, member in zip(refits, members, strict=True)]
    return Model(best), all(refits)


def _refit(
    member: Member, trial: Trial, train: DataFrame, plan: FeaturePlan, sample: Sample, study: Study
) -> Member | None:
    """The member with the sample's preparation and a learner of all rows, if it can have one.

    However many rows there are, the learner's size, and so the time to score a row, is bounded.
    """
    family, settings, preparer = trial.family, trial.settings | trial.tuned, member.preparer
    blocks = _Blocks(train, ceil(sample.rows / sample.limit), plan, preparer, study)
    if isinstance(member.predictor, Gains):
        if blocks.count > _MOST_POOLED_GAINS:
            return None
        return replace(member, predictor=_gains(blocks, family, settings))
    predictor: Form
    if family in ("logistic", "linear"):
        assert isinstance(member.predictor, Regression)
        multiples = penalty_multiples(_problem(study.data, preparer, study.seed))
        penalties = settings["penalty"] * multiples
        with cached(blocks.map(lambda problem: problem)) as problems:
            predictor = optimised(member.predictor, problems, penalties, sample.rows)
    elif family in ("forest", "bagging"):
        predictor = _forest(blocks, family, settings)
    elif family == "boosting":
        predictor = _booster(blocks, settings, study)
    else:
        return None
    calibration = None if study.preparation.balance or trial.is_shrunk else member.calibration
    return replace(member, predictor=predictor, emphasis=None, calibration=calibration)


@dataclass(frozen=True)
class _Blocks:
    """All training rows, dealt by entity into so many blocks that a task can hold one."""

    train: DataFrame
    count: int
    plan: FeaturePlan
    preparer: Preparer
    study: Study

    def map(self, work: Callable[[Problem], object], first: int | None = None) -> DataFrame:
        """A payload for each block, or for the `first` few, beside a `unit` that tells it apart."""
        preparer, seed = self.preparer, self.study.seed
        return self.map_examples(lambda data: work(_problem(data, preparer, seed)), first)

    def map_examples(
        self, work: Callable[[Labelled], object], first: int | None = None
    ) -> DataFrame:
        plan = self.plan
        # With all rows at hand the classes need no evening out, and scores no correction for it.
        preparation = self.study.preparation.model_copy(update={"balance": None})

        def task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            if held := list(batches):
                data = labelled(pa.Table.from_batches(held).sort_by("_order"), plan)
                yield payloads.wrap(
                    work(choose_rows(data, preparation).data), unit=int(data.units[0])
                )

        wanted = min(self.count, first or self.count)
        block = F.pmod(F.xxhash64("_unit", F.lit(1)), F.lit(self.count))
        dealt = partitioned_by_number(self.train.where(block < wanted), wanted, block)
        return dealt.mapInArrow(task, f"unit long, {payloads.SCHEMA}")


def _problem(data: Labelled, preparer: Preparer, seed: int) -> Problem:
    x, features = training_matrix(preparer, data), preparer.features
    return Problem(x, data.labels, None, data.units, features, data.objective, data.classes, seed)


def _gains(blocks: _Blocks, family: str, settings: Settings) -> Form:
    """The mean of each block's."""
    preparer, seed = blocks.preparer, blocks.study.seed

    def fit(data: Labelled) -> Gains:
        assert data.assignment
        return Experiment(_problem(data, preparer, seed), data.assignment).fit(family, settings)

    return Gains.mean_of(payloads.collect(blocks.map_examples(fit)))


def _forest(blocks: _Blocks, family: str, settings: Settings) -> Form:
    """Each block grows its share of the trees. A tree draws only some rows in any case."""
    share = settings | {"trees": ceil(settings["trees"] / blocks.count)}
    grown = blocks.map(lambda problem: FAMILIES[family].fit(problem, share), settings["trees"])
    return Pooled(payloads.collect(grown))


def _booster(blocks: _Blocks, settings: Settings, study: Study) -> Form:
    """The mean of each block's booster or, for many blocks, one booster that imitates it."""
    if blocks.count <= _MOST_POOLED:
        return Pooled(payloads.collect(blocks.map(lambda problem: fit_boosting(problem, settings))))
    spark, sample = blocks.train.sparkSession, _problem(study.data, blocks.preparer, study.seed)
    sent = broadcast(spark, sample.x)

    def add_up(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        count, total = 0, 0.0
        for scores in payloads.unwrap(batches):
            count, total = count + 1, total + scores
        yield payloads.wrap((count, total))

    scored = blocks.map(lambda problem: fit_boosting(problem, settings).predict(sent.value))
    in_order = scored.repartition(1).sortWithinPartitions("unit")
    ((count, total),) = payloads.collect(in_order.mapInArrow(add_up, payloads.SCHEMA))
    sent.destroy()
    return imitate(sample, total / count, settings)
