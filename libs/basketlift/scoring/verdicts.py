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
        "everyone": found.get("profit", {}).get("everyone"),
        "mean": found.get("mean"),
        "mean_score": found.get("mean_score"),
        "metric": metric,
        "promised": test["metrics"][metric],
        "promised_lift": test["metrics"]["lift_top10"],
        "low": found["intervals"][metric][0],
        "high": found["intervals"][metric][1],
    }
    return dict.fromkeys(FIGURES) | found["metrics"] | row, found


def drifted(drift: list[dict[str, Any]], settings: Monitor) -> list[str]:
    return [
        f"{row['title']} has drifted (PSI {row['psi']:.2f})"
        for row in drift
        if row["psi"] > settings.max_psi and row["name"] not in settings.ignore
    ][:_DRIFTS_NAMED]


def fell_short(realised: list[dict[str, Any]], settings: Monitor) -> list[str]:
    """Of the latest scoring, if its whole interval did."""
    return [
        f"{row['metric']} was {row[row['metric']]:.3f} on {row['as_of']}, "
        f"against {row['promised']:.3f} in the model's test"
        for row in realised[-1:]
        if None not in (row["high"], row["promised"])
        and row["high"] < row["promised"] - settings.max_drop
    ]


def remarks(
    drift: list[dict[str, Any]], realised: list[dict[str, Any]], settings: Monitor
) -> list[str]:
    """What deserves a look, though retraining may not mend it."""
    names = [row["name"] for row in drift]
    found = [
        f"monitor.ignore: the model has no input '{name}'"
        for name in settings.ignore
        if names and name not in names
    ]
    for row in realised[-1:]:
        if row["profit"] is not None and row["profit"] < row["everyone"]:
            found.append(f"on {row['as_of']}, contacting everyone would have earned more")
    return found
