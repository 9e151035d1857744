"""Charts as SVG text, for the reports and for MLflow."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import Formatter, PercentFormatter, ScalarFormatter

from basketlift.forecasting.results import SeriesForecast
from basketlift.metrics.evidence import Evidence, RankingEvidence
from basketlift.metrics.uplift_evidence import Effect, UpliftEvidence
from basketlift.models.explanations import PruningStep, TreeExplanation
from basketlift.project.periods import Duration
from basketlift.tasks.binary import BinaryEvidence
from basketlift.tasks.contract import Task
from basketlift.training.results import Comparison

ACCENT, MUTED = "#0b6e8a", "#8b98a5"
_INK = "#4a5866"
_MARKED = 31
_YEARS = ["", "%Y", "%Y", "%Y", "%Y", "%Y"]
_LOOK: Any = {
    "axes.prop_cycle": cycler(
        color=[ACCENT, "#d9822b", "#5c9e5c", "#8a5aa8", "#c0504d", "#5d6b7a"]
    ),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8edf2",
    "legend.frameon": False,
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "svg.fonttype": "none",
    "svg.hashsalt": "basketlift",
    "text.parse_math": False,
}


class _InFull(Formatter):
    """Ticks with all their digits and no more, and with no power of ten or offset at the side."""

    def format_ticks(self, values: list[float]) -> list[str]:
        step = np.abs(np.diff(values)).min() if len(values) > 1 else 1.0
        digits = 0
        while digits < 20 and not np.allclose(np.round(values, digits), values, 0, step / 1000):
            digits += 1
        return [f"{value:z,.{digits}f}" for value in values]

    def __call__(self, value: float, position: int | None = None) -> str:
        return self.format_ticks([value])[0]


class Charts(dict[str, str]):
    @contextmanager
    def draw(
        self,
        name: str,
        across: str,
        up: str,
        percent: str = "",
        width: float = 5.2,
        height: float = 3.3,
    ) -> Iterator[Axes]:
        """Axes to draw on. `percent` names those that show shares, such as "xy"."""
        with mpl.rc_context(_LOOK):
            figure = Figure((width, height), layout="constrained")
            axes = figure.add_subplot(xlabel=across, ylabel=up)
            yield axes
            for letter, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
                if letter in percent:
                    axis.set_major_formatter(PercentFormatter(1))
                elif isinstance(axis.get_major_formatter(), ScalarFormatter):
                    axis.set_major_formatter(_InFull())
            if axes.get_legend_handles_labels()[0] and not axes.get_legend():
                axes.legend()
            text = io.StringIO()
            figure.savefig(
                text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type", "Format"))
            )
        self[name] = text.getvalue()


def training_charts(task: Task, test: Evidence, comparison: Comparison) -> Charts:
    charts = evidence_charts(task, test)
    tree = comparison.readable.get("tree")
    if isinstance(tree, TreeExplanation) and tree.pruning:
        _pruning(charts, tree.pruning)
    return charts


def evidence_charts(task: Task, test: Evidence) -> Charts:
    """Whatever the evidence has curves for."""
    charts = Charts()
    if isinstance(test, UpliftEvidence):
        _uplift(charts, test, percent="y" if task.counts_responses else "")
    if not isinstance(test, RankingEvidence):
        return charts
    curves, deciles = test.curves, test.deciles
    lifts = np.array([row.lift for row in deciles], float)
    found = "Responders reached" if task.counts_responses else "Share of the total reached"
    with charts.draw("gains", "Share contacted, best scores first", found, "xy") as axes:
        axes.plot(curves["share"], curves["gain"], linewidth=2.2, label="with the model")
        axes.plot([0, 1], [0, 1], "--", color=MUTED, label="at random")
    with charts.draw("lift", "Decile, best scores first", "Lift: times the average") as axes:
        axes.bar_label(axes.bar(range(1, 11), np.nan_to_num(lifts)), fmt="%.1f", padding=2)
        axes.axhline(1, linestyle="--", color=MUTED)
        axes.set_xticks(range(1, 11))
        axes.margins(y=0.1)
    expected, seen = np.array([(row.mean_score, row.rate) for row in deciles], float).T
    with charts.draw("calibration", "Mean score of each decile", "Mean outcome") as axes:
        axes.axline((0, 0), slope=1, linestyle="--", color=MUTED)
        axes.plot(expected, seen, "o-")
    if isinstance(test, BinaryEvidence):
        _two_classes(charts, curves)
        _profit(charts, test)
    if "residual" in curves:
        with charts.draw("residuals", "Predicted", "Actual less predicted") as axes:
            axes.axhline(0, linestyle="--", color=MUTED)
            axes.plot(curves["predicted"], curves["residual"], ".", alpha=0.35, markersize=4)
    return charts


def _two_classes(charts: Charts, curves: Mapping[str, Any]) -> None:
    with charts.draw("roc", "False positive rate", "True positive rate", "xy") as axes:
        axes.plot(np.append(0, 1 - curves["specificity"]), np.append(0, curves["sensitivity"]))
        axes.plot([0, 1], [0, 1], "--", color=MUTED)
    with charts.draw("precision_recall", "Recall", "Precision", "xy") as axes:
        axes.plot(curves["sensitivity"], curves["precision"])
        axes.set_ylim(0, 1.02)
    with charts.draw("cutoffs", "Threshold", "", "y") as axes:
        for rate in ("sensitivity", "specificity", "precision", "f1", "error_rate"):
            axes.plot(
                curves["threshold"], curves[rate], label=rate.replace("_", " ").replace("f1", "F1")
            )


def _profit(charts: Charts, test: BinaryEvidence) -> None:
    curves = test.curves
    for name, title, percent in (
        ("profit", "Profit", "x"),
        ("roi", "Return on the cost of contacts", "xy"),
    ):
        if test.profit and name in curves:
            with charts.draw(name, "Share contacted, best scores first", title, percent) as axes:
                axes.axhline(0, linestyle="--", color=MUTED)
                axes.plot(curves["share"], curves[name], linewidth=2.2)
                contacted = test.profit.contacts / (test.profit.examples or test.examples)
                axes.axvline(contacted, linestyle=":", color=MUTED, label="the threshold")


def _uplift(charts: Charts, test: UpliftEvidence, percent: str) -> None:
    shares, curve, across = test.curves["share"], test.curves["qini"], "Share contacted, best first"
    with charts.draw("qini", across, "Gained for each 1,000 on the list", "x") as axes:
        axes.fill_between(shares, *test.curves["qini_bounds"], alpha=0.15)
        axes.plot(shares, curve, linewidth=2.2, label="with the model")
        axes.plot([0, 1], [0, curve[-1]], "--", color=MUTED, label="at random")
    uplifts, lows, highs = _bounded([band.uplift for band in test.deciles])
    with charts.draw("uplift", "Decile, best scores first", "Uplift", percent) as axes:
        errors = [uplifts - lows, highs - uplifts]
        axes.errorbar(range(1, 11), uplifts, errors, fmt="o", capsize=3, label="in the outcomes")
        expected = np.array([band.mean_score for band in test.deciles], float)
        axes.plot(range(1, 11), expected, label="by the scores")
        axes.axhline(0, linestyle="--", color=MUTED)
        axes.set_xticks(range(1, 11))
    if test.targeting.is_in_money:
        nobody = Effect(value=0, low=0, high=0)
        profits, lows, highs = _bounded([nobody, *(band.earned for band in test.deciles)])
        with charts.draw("profit", across, "Profit that contact caused", "x") as axes:
            axes.axhline(0, linestyle="--", color=MUTED)
            axes.fill_between(np.linspace(0, 1, 11), lows, highs, alpha=0.15)
            axes.plot(np.linspace(0, 1, 11), profits, linewidth=2.2)
            axes.axvline(test.targeting.share, linestyle=":", color=MUTED, label="the threshold")


def _bounded(effects: list[Effect]) -> Any:
    return np.array([(each.value, each.low, each.high) for each in effects], float).T


def _pruning(charts: Charts, steps: list[PruningStep]) -> None:
    with charts.draw("pruning", "Leaves", "Mean squared error") as axes:
        for part in ("training", "validation"):
            axes.plot(
                [step.leaves for step in steps],
                [getattr(step, f"{part}_error") for step in steps],
                label=part,
            )
        axes.axvline(
            next(step.leaves for step in steps if step.chosen),
            linestyle="--",
            color=MUTED,
            label="chosen",
        )


def forecast_charts(shown: Sequence[SeriesForecast], every: Duration, unit: str) -> Charts:
    charts = Charts()
    for series in shown:
        first = series.points[0].period
        days = [every.after(first, step) for step in range(-len(series.history), 0)]
        history = np.array(series.history, float)
        periods = [point.period for point in series.points]
        lines = np.array([(p.forecast, p.lower, p.upper) for p in series.points], float)
        forecast, lower, upper = lines.T
        marker = "o" if len(periods) <= _MARKED else ""
        with charts.draw(series.name, "", unit, width=4.6, height=3.0) as axes:
            at, ahead = date2num(days), date2num(periods)
            step = every.length
            axes.axvspan(ahead[0] - step / 2, ahead[-1] + step / 2, color="#f1f5f8", zorder=0)
            axes.plot(at, history, color=_INK, linewidth=1.2, marker=marker, ms=2, label="actual")
            axes.plot(ahead, forecast, linewidth=2.2, marker=marker, ms=4, label="forecast")
            if series.has_range:
                edges = np.concatenate([[ahead[0] - step / 2], ahead, [ahead[-1] + step / 2]])
                lower, upper = (np.pad(line, 1, mode="edge") for line in (lower, upper))
                axes.fill_between(edges, lower, upper, color=ACCENT, alpha=0.2, lw=0, label="range")
            dates = AutoDateLocator(minticks=3, maxticks=7)
            axes.xaxis.set_major_locator(dates)
            axes.xaxis.set_major_formatter(ConciseDateFormatter(dates, offset_formats=_YEARS))
            axes.margins(x=0.01)
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
    return charts
