"""Compares models, tests the winner, fits it on every closed example, and registers it."""

from mlflow import MlflowClient

from basketlift.errors import NoList, redact
from basketlift.features.guard.sources import barred_sources
from basketlift.features.plan import FeaturePlan
from basketlift.features.results import FeaturesResult
from basketlift.metrics.significance import Doubt
from basketlift.models.saved import SavedModel
from basketlift.project.target import EventTarget
from basketlift.reports import training as wording
from basketlift.reports.charts import training_charts
from basketlift.reports.index import Section, render_index
from basketlift.scoring import cards, eligibility, values
from basketlift.stages.context import Context, Outcome
from basketlift.training import holdout, runs
from basketlift.training.bundles import bundles_of
from basketlift.training.final_model import final_threshold, fit_final
from basketlift.training.importance import permutation_importance
from basketlift.training.ladder import with_verdicts
from basketlift.training.model_selection import choose_winner
from basketlift.training.promotion import Challenger, Champion, Decision
from basketlift.training.randomness import check_randomness
from basketlift.training.results import FinalModel, TrainResult
from basketlift.workspace import registry
from basketlift.workspace.manifest import TableVersion
from basketlift.workspace.names import EXAMPLES, FINAL_EXAMPLES, PREDICTIONS
from basketlift.workspace.tracking import champion_version, tracking

_TRAIN, _TEST, _CLOSED = "split = 'train'", "split = 'test'", "split != 'open'"


def run(context: Context) -> Outcome:
    project, features = context.project, context.result(FeaturesResult)
    name = f"{project.name} {features.as_of or ''}".strip()
    with tracking(project) as (client, experiment), runs.run(client, experiment, name) as run_id:
        result = _train(context, features, client, run_id)
        summary, warnings = wording.summary(result), wording.warnings(result)
        context.step("logging to MLflow")
        runs.log_training(client, experiment, result)
        runs.log_lineage(client, run_id, redact(project.workspace), _lineage(context))
        client.log_text(run_id, _report(context, Section(result, warnings)), "report.html")
        if result.promoted:
            context.workspace.require_lock()
            registry.set_champion(client, project.name, result.version)
        return Outcome(result, summary, warnings, refusal=_refusal(context, client, result))


def _train(
    context: Context, features: FeaturesResult, client: MlflowClient, run_id: str
) -> TrainResult:
    project, workspace, seed = context.project, context.workspace, context.project.seed
    plan, examples = FeaturePlan.read(features.plan), workspace.read(EXAMPLES)
    task, train, test = plan.task, examples.where(_TRAIN), examples.where(_TEST)
    project = values.with_typical_value(project, train, plan, context.mart)
    randomness = check_randomness(examples.where(_CLOSED), plan, seed)
    winner = choose_winner(train, plan, project, features.timeline.fold_starts, context.step)

    context.step("testing the winner")
    workspace.write(PREDICTIONS, holdout.predictions_of(test, winner.model, plan))
    predictions = workspace.read(PREDICTIONS)
    tested = holdout.tested(predictions, plan, features.splits["test"], project.validation.by)
    threshold = task.threshold(winner.validated, project.profit)
    evidence = task.evidence(tested.outcomes, threshold, project.profit, seed)
    evidence = task.with_earnings(evidence, tested.campaign, project.profit, seed)
    doubt = task.doubt(tested.outcomes, winner.folds, seed)
    some = holdout.some_of(test, plan)
    importance = permutation_importance(winner.model, some, task, seed, bundles_of(plan))
    if ladder := winner.comparison.ladder:
        ladder = with_verdicts(ladder, importance, len(some))

    context.step("fitting it again on every closed example")
    final_plan = FeaturePlan.read(features.final_plan or features.plan)
    if features.final_plan:
        examples = workspace.read(FINAL_EXAMPLES)
        some = holdout.some_of(examples.where(_TEST), final_plan)
    final = fit_final(examples.where(_CLOSED), final_plan, project, winner.parts)
    threshold = final_threshold(task, final, winner.validated, tested, project.profit)

    value = values.learned(context.project, examples.where(_CLOSED), final_plan, context.mart)

    metric, snapshot = winner.comparison.metric, workspace.versions_read[EXAMPLES]
    card = cards.tested_card(features, snapshot, metric, evidence)
    card = card.model_copy(update={"value": value and value.known})
    unseen = final.recent or tested.outcomes
    final_card = cards.final_card(card, final_plan, final, some, unseen, threshold, doubt)
    challenger = Challenger(predictions, plan, context.mart, features.as_of, seed, metric)
    decision = _decision(context, client, challenger, doubt)
    saved, as_tested = SavedModel(final.model, final_card), SavedModel(winner.model, card)
    estimator = SavedModel(value.model, final_card) if value and value.model else None
    is_one_date = isinstance(plan.target, EventTarget)
    return TrainResult(
        **dict(winner.comparison) | {"ladder": ladder},
        target=wording.target_words(plan.target, plan.positive),
        population=wording.population_words(plan.target),
        profit=project.profit,
        value=value and value.known,
        test=evidence,
        campaign_date=features.splits["test"].last if is_one_date else None,
        slices=tested.slices,
        doubt=doubt,
        randomness=randomness,
        importance=importance,
        charts=training_charts(task, evidence, winner.comparison),
        final=FinalModel(
            examples=final.sample.rows,
            threshold=threshold,
            recent=final.recent and round(final.recent.weights.sum()),
            share=None if threshold is None else unseen.share_from(threshold),
        ),
        run_id=run_id,
        version=registry.register(client, project.name, run_id, saved, as_tested, estimator),
        promoted=decision.promoted,
        promotion=decision.reason,
    )


def _decision(
    context: Context, client: MlflowClient, challenger: Challenger, doubt: Doubt | None
) -> Decision:
    project = context.project
    if project.promote != "better":
        return Decision(project.promote == "always", f"promote is {project.promote}")
    if doubt:
        return Decision(False, doubt.reason)
    if (version := champion_version(client, project.name)) is None:
        return Decision(True, "it is the first")
    context.step("comparing with the champion")
    tested = registry.load_tested(client, project.name, version)
    if barred := barred_sources(FeaturePlan.of(tested), project, challenger.plan):
        return Decision(True, f"the earlier one uses {eligibility.barred_words(barred)}")
    if values.lacks_estimate(tested.card, project.profit):
        return Decision(True, "the earlier one does not estimate what a response is worth")
    snapshot = TableVersion(**dict(tested.card.examples))
    examples = context.workspace.read_snapshot(EXAMPLES, snapshot)
    return challenger.against(Champion(tested, examples, _changed_since(context, snapshot)))


def _changed_since(context: Context, examples: TableVersion) -> set[str]:
    """The mart's tables that may have other rows now than these examples were made from."""
    then = context.workspace.manifest.writer_of("features", EXAMPLES, examples)
    now = context.entry("features")
    same = then.read if then and then.as_of == now.as_of else {}
    changed = [table for table, at in now.read.items() if not at.has_rows_of(same.get(table))]
    return {table.removeprefix("mart/") for table in changed}


def _refusal(context: Context, client: MlflowClient, result: TrainResult) -> NoList | None:
    if result.doubt and champion_version(client, context.project.name) is None:
        return eligibility.no_champion(result.version, result.doubt)
    return None


def _lineage(context: Context) -> dict[str, TableVersion]:
    read = context.workspace.versions_read
    own = {table: read[table] for table in (EXAMPLES, FINAL_EXAMPLES) if table in read}
    return context.entry("features").read | own


def _report(context: Context, trained: Section) -> str:
    features = Section.of(context.entry("features"))
    return render_index(context.project.name, {"train": trained, "features": features})
