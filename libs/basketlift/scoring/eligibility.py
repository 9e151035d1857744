"""Whether a registered model may make a list for the project as it now stands."""

from basketlift.errors import NoList
from basketlift.features.guard.sources import barred_sources
from basketlift.features.plan import FeaturePlan
from basketlift.features.results import FeaturesResult
from basketlift.metrics.significance import Doubt
from basketlift.project.model import Project
from basketlift.training.results import TrainResult
from basketlift.workspace.manifest import Manifest


def require(version: int, plan: FeaturePlan, project: Project, manifest: Manifest) -> None:
    """Holds a model's own plan against the project file, and against what the last runs found."""
    features, trained = manifest.result(FeaturesResult), manifest.result(TrainResult)
    latest = FeaturePlan.read(features.plan) if features else None
    if barred := barred_sources(plan, project, latest):
        raise NoList(
            f"No list was made. Model version {version} uses {barred_words(barred)}.",
            "`basketlift run` trains one that does not; it must become the champion. If the column "
            "is sound, name it in `target.trust` and not in `target.exclude`.",
        )
    was_asked_for = project.score.model_version is not None
    answers_another = latest is not None and latest.question != plan.question
    if answers_another and trained and trained.doubt and not was_asked_for:
        raise no_champion(trained.version, trained.doubt)


def no_champion(version: int, doubt: Doubt) -> NoList:
    return NoList(
        f"No list was made. Model version {version} is not the champion ({doubt.reason}), and no "
        "earlier one answers this question.",
        f"{doubt.remedy} The report has the evidence; `promote: always` uses the model regardless.",
    )


def barred_words(barred: dict[str, str]) -> str:
    return ", ".join(f"{column} ({reason})" for column, reason in barred.items())
