"""Whether a model in use keeps the promise of its test."""

from typing import Any

from basketlift.learners.saved import Saved
from basketlift.metrics.evidence import evidence
from basketlift.metrics.outcomes import Outcomes, merit_metric
from basketlift.project.operations import Monitor
from basketlift.project.training import Profit

FIGURES = ("auc", "lift_top10", "log_loss", "rmse", "r2", "profit", "promised")
_DRIFTS_NAMED = 5


def judged(
    outcomes: Outcomes, saved: Saved, profit: Profit | None, seed: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """One scoring's figures beside those promised, and all its evidence."""
    test, metric = saved.card["test"], merit_metric(outcomes.task)
    found = evidence(outcomes, test["cutoff"], tuple(saved.card["plan"]["classes"]), profit, seed)
    row = {
        "examples": found["examples"],
        "profit": found.get("profit", {}).get("profit"),
        "metric": metric,
        "promised": test["metrics"][metric],
        "promised_lift": test["metrics"]["lift_top10"],
        "high": found["intervals"][metric][1],
    }
    return dict.fromkeys(FIGURES) | found["metrics"] | row, found


def alarms_of(
    drift: list[dict[str, Any]], realised: list[dict[str, Any]], settings: Monitor
) -> list[str]:
    """For the largest drifts, and for the latest scoring if it clearly fell short."""
    alarms = [
        f"{row['title']} has drifted (PSI {row['psi']:.2f})"
        for row in drift
        if row["psi"] > settings.max_psi and row["name"] not in settings.ignore
    ][:_DRIFTS_NAMED]
    for row in realised[-1:]:
        high, promised = row["high"], row["promised"]
        if None not in (high, promised) and high < promised - settings.max_drop:
            alarms.append(
                f"{row['metric']} was {row[row['metric']]:.3f} on {row['as_of']}, "
                f"against {promised:.3f} in the model's test"
            )
    return alarms
