"""Compares models, tests the winner, logs the evidence and registers the model."""

import json

from mlflow import MlflowClient

from basketlift.errors import redact
from basketlift.features.plan import FeaturePlan
from basketlift.features.results import FeaturesResult
from basketlift.metrics.drift import Histogram
from basketlift.models.card import Bins, Card, HeldOutFigures, Snapshot
from basketlift.models.saved import SavedModel
from basketlift.models.scores import watched
from basketlift.reports import training as wording
from basketlift.reports.charts import training_charts
from basketlift.reports.index import Section, render_index
from basketlift.stages.context import Context, Outcome
from basketlift.training import holdout, runs
from basketlift.training.importance import permutation_importance
from basketlift.training.model_selection import choose_winner
from basketlift.training.promotion import Challenger
from basketlift.training.results import TrainResult
from basketlift.workspace import registry
from basketlift.workspace.manifest import TableVersion
from basketlift.workspace.names import EXAMPLES, PREDICTIONS
from basketlift.workspace.tracking import champion_version, tracking


def run(context: Context) -> Outcome:
    project, features = context.project, context.result(FeaturesResult)
    name = f"{project.name} {features.as_of or ''}".strip()
    with tracking(project) as (client, experiment), runs.run(client, experiment, name) as run_id:
        result = _train(context, features, client, run_id)
        outcome = Outcome(result, wording.summary(result), wording.warnings(result))
        context.step("logging to MLflow")
        runs.log_training(client, experiment, result)
        runs.log_lineage(client, run_id, redact(project.workspace), _lineage(context))
        client.log_text(run_id, _report(context, outcome), "report.html")
        if result.promoted:
            registry.set_champion(client, project.name, result.version)
    return outcome


def _train(
    context: Context, features: FeaturesResult, client: MlflowClient, run_id: str
) -> TrainResult:
    project, workspace = context.project, context.workspace
    plan = FeaturePlan.read(features.plan)
    examples, task = workspace.read(EXAMPLES), plan.task
    train, test = examples.where("split = 'train'"), examples.where("split = 'test'")
    model, validated, comparison = choose_winner(
        train, plan, project, features.timeline.fold_starts, context.step
    )

    context.step("testing the winner")
    workspace.write(PREDICTIONS, holdout.predictions_of(test, model, plan))
    predictions, rows = workspace.read(PREDICTIONS), features.splits["test"].examples
    tested = holdout.tested(predictions, plan, rows, project.validation.by)
    threshold = task.threshold(validated, project.profit)
    evidence = task.evidence(tested.outcomes, threshold, project.profit, project.seed)
    some = holdout.some_of(test, plan)

    card = Card(
        plan=json.loads(features.plan),
        as_of=features.as_of,
        examples=Snapshot(**dict(workspace.versions_read[EXAMPLES])),
        last_training=features.timeline.last_training,
        metric=comparison.metric,
        histograms={
            name: Bins(**dict(Histogram.of(values)))
            for name, values in watched(model, some.rows).items()
        },
        test=HeldOutFigures(
            metrics=evidence.metrics, intervals=evidence.intervals, threshold=threshold
        ),
    )
    challenger = Challenger(
        predictions, plan, context.mart, features.as_of, project.seed, comparison.metric
    )
    promoted, promotion = _deserves_promotion(context, client, challenger)
    return TrainResult(
        **dict(comparison),
        target=wording.target_words(plan.target),
        test=evidence,
        slices=tested.slices,
        importance=permutation_importance(model, some, task, project.seed),
        charts=training_charts(task, evidence, comparison),
        run_id=run_id,
        version=registry.register(client, project.name, run_id, SavedModel(model, card)),
        promoted=promoted,
        promotion=promotion,
    )


def _deserves_promotion(
    context: Context, client: MlflowClient, challenger: Challenger
) -> tuple[bool, str]:
    project = context.project
    if project.promote != "better":
        return project.promote == "always", f"promote is {project.promote}"
    version = champion_version(client, project.name)
    if version is None:
        return True, "it is the first"
    context.step("comparing with the champion")
    _, champion = registry.load(client, project.name, version)
    its_examples = TableVersion(**dict(champion.card.examples))
    return challenger.beats(champion, context.workspace.read_snapshot(EXAMPLES, its_examples))


def _lineage(context: Context) -> dict[str, TableVersion]:
    return context.entry("features").read | {EXAMPLES: context.workspace.versions_read[EXAMPLES]}


def _report(context: Context, outcome: Outcome) -> str:
    sections = {
        "train": Section(outcome.result, outcome.warnings),
        "features": Section.of(context.entry("features")),
    }
    return render_index(context.project.name, sections)
