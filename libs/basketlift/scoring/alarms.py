"""Whether a model in use keeps the promise of its test."""

from datetime import date

from basketlift.project.operations import Monitor
from basketlift.scoring.results import Drift, MonitorResult, Realised

_DRIFTS_NAMED = 5
_UNLIKE_MEMBERS = (
    "Check the extracts. If they are right, the campaigns chose other customers than these, whose "
    "scores are an extrapolation: draw a wider one"
)


def judge(
    found: MonitorResult,
    settings: Monitor,
    as_of: date | None,
    newest: date,
    *,
    from_campaigns: bool = False,
) -> tuple[list[str], list[str]]:
    """Warnings and alarms. An alarm sets off retraining, so a backfill raises none.

    A backfill is a date before the `newest` that was scored. A model `from_campaigns` knows only
    those whom they chose, and retraining would not make them like everyone else.
    """
    own = [row for row in found.realised if row.model_version == found.version]
    warnings, alarms = _remarks(found.drift, own, settings), []
    drifted = _drifted(found.drift, settings)
    if from_campaigns:
        warnings += [f"{text}. {_UNLIKE_MEMBERS}" for text in drifted]
    for day, texts in (
        (found.scored_on, [] if from_campaigns else drifted),
        (as_of, _fell_short(own, settings)),
    ):
        if day and day < newest:
            warnings += [f"for the backfilled {day}, {text}" for text in texts]
        else:
            alarms += texts
    return warnings, alarms


def _drifted(drift: list[Drift], settings: Monitor) -> list[str]:
    return [
        f"{row.title} has drifted (PSI {row.psi:.2f}): {row.change}"
        for row in drift
        if row.is_beyond(settings.max_psi) and row.name not in settings.ignore
    ][:_DRIFTS_NAMED]


def _fell_short(realised: list[Realised], settings: Monitor) -> list[str]:
    """Of the latest scoring, if its whole interval did."""
    return [
        f"{row.metric} was {row.figure(row.metric):.3f} on {row.as_of}, "
        f"against {row.promised:.3f} in the model's test"
        for row in realised[-1:]
        if not row.is_confounded
        and row.high is not None
        and row.promised is not None
        and row.high < row.promised - settings.max_drop
    ]


def _remarks(drift: list[Drift], realised: list[Realised], settings: Monitor) -> list[str]:
    """What deserves a look, though retraining may not mend it."""
    names = [row.name for row in drift]
    found = [
        f"monitor.ignore: the model has no input '{name}'. Remove it"
        for name in settings.ignore
        if names and name not in names
    ]
    for row in realised[-1:]:
        if row.is_confounded:
            found.append(
                f"the scores of {row.as_of} raise no alarm, since a campaign without a control "
                "group may have changed their outcomes"
            )
        if row.profit is not None and row.everyone is not None and row.profit < row.everyone:
            found.append(
                f"on {row.as_of}, contacting everyone would have earned more. Retrain, so that the "
                "threshold follows the latest outcomes"
            )
    return found
