"""What the test of an uplift model shows: each arm, each decile, and whether targeting pays."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from basketlift.metrics.evidence import SHARES, Evidence
from basketlift.metrics.intervals import Z_95, wilson
from basketlift.metrics.outcomes import Outcomes, resamples
from basketlift.metrics.ranking import Numbers, ScoreTable
from basketlift.metrics.records import Figure, Record
from basketlift.metrics.uplift import UpliftTable, arm_means, expected_qini
from basketlift.project.training import Profit

_TENTHS = np.linspace(0, 1, 11)
_TOP = 0.3


class Effect(Record):
    """With its 95% interval."""

    value: Figure
    low: Figure
    high: Figure

    @property
    def is_positive(self) -> bool:
        return self.low is not None and self.low > 0


class Arm(Record):
    name: str
    examples: float
    mean: Figure
    uplift: Effect | None = None
    chosen: float | None = None
    """The share of the examples whose action it is."""


class UpliftBand(Record):
    decile: int
    treated_mean: Figure
    control_mean: Figure
    uplift: Effect
    mean_score: Figure
    gained: Effect
    """The outcome that contacting this decile and all above it adds."""
    earned: Effect
    """The same in money, after costs; without `profit`, it is that outcome again."""


class Targeting(Record):
    """What contacting those from a threshold up earns, beside sending everyone the best arm."""

    is_in_money: bool
    threshold: float
    share: float
    earned: Effect
    everyone: Effect
    everyone_gets: str
    advantage: Effect


class UpliftEvidence(Evidence):
    lowers: bool
    """Whether an uplift is a fall in the outcome."""
    mean: Figure
    mean_score: Figure
    expected_qini: Figure
    """If the scores were the true gains."""
    arms: list[Arm]
    """The control first."""
    deciles: list[UpliftBand]
    targeting: Targeting

    @classmethod
    def of(
        cls,
        test: Outcomes,
        names: Sequence[str],
        metrics: Mapping[str, float],
        threshold: float,
        profit: Profit | None,
        seed: int,
    ) -> Self:
        assert test.assignment
        best = int(np.argmax(test.weights @ test.scores))
        found = _figures(test, test.weights, threshold, best, profit)
        draws = [
            _figures(test, test.weights * draw, threshold, best, profit)
            for draw in resamples(test.units, seed)
        ]
        margins = {name: Z_95 * _deviation([draw[name] for draw in draws]) for name in found}
        bounds = {name: [found[name] - each, found[name] + each] for name, each in margins.items()}
        table, weights = UpliftTable.of(test), test.weights
        if np.isin(test.labels, (0, 1)).all() and len(table.scores) > 1:
            bounds["deciles"] = _widened_for_few(test, table, *bounds["deciles"])
        effects = {
            name: [
                Effect(value=value, low=low, high=high)
                for value, low, high in zip(found[name], *bounds[name], strict=True)
            ]
            for name in found.keys() - {"curve"}
        }
        earned, everyone, advantage = effects["targeting"]
        shown = ("qini", "uplift_top30", "uplift")
        return cls(
            examples=weights.sum(),
            metrics=dict(metrics),
            intervals={name: (effects[name][0].low, effects[name][0].high) for name in shown},
            curves={"share": SHARES, "qini": found["curve"], "qini_bounds": bounds["curve"]},
            lowers=test.assignment.sign < 0,
            mean=np.average(test.labels, weights=weights),
            mean_score=np.average(test.best_scores, weights=weights),
            expected_qini=expected_qini(test, test.scores),
            arms=_arms(test, names, effects["arms"]),
            deciles=_deciles(test, table, effects),
            targeting=Targeting(
                is_in_money=profit is not None,
                threshold=threshold,
                share=table.share_from(threshold),
                earned=earned,
                everyone=everyone,
                everyone_gets=names[best + 1],
                advantage=advantage,
            ),
        )


def _figures(
    test: Outcomes, weights: Numbers, threshold: float, best: int, profit: Profit | None
) -> dict[str, Numbers]:
    """All that gets an interval, under these weights."""
    assert test.assignment
    table, size = UpliftTable.of(test, weights), test.weights.sum()
    means = test.assignment.sign * arm_means(test, weights)
    cost, value = (profit.cost, profit.value) if profit else (0.0, 1.0)
    depths, tenths, share = _TENTHS[1:], table.top(_TENTHS), table.share_from(threshold)
    gained = size * depths * tenths.uplift[1:]
    targeted = size * share * (value * table.top(share).uplift - cost) if share else 0.0
    everyone = size * (value * (means[best + 1] - means[0]) - cost)
    return {
        "qini": np.array([table.qini()]),
        "uplift_top30": table.top([_TOP]).uplift,
        "uplift": tenths.uplift[-1:],
        "curve": table.curve(SHARES),
        "arms": means[1:] - means[0],
        "deciles": tenths.between().uplift,
        "gained": gained,
        "earned": value * gained - cost * size * depths,
        # Where both mean the same contacts, rounding must not make either the better.
        "targeting": np.array([targeted, everyone, np.round(targeted - everyone, 4)]),
    }


def _deviation(draws: Sequence[Numbers]) -> Numbers:
    """Over the draws in which each figure is defined."""
    return np.asarray(np.ma.masked_invalid(draws).std(0, ddof=1).filled(np.nan))


def _widened_for_few(
    test: Outcomes, table: UpliftTable, lows: Numbers, highs: Numbers
) -> list[Numbers]:
    """Resampling a few responses shows too little doubt. Newcombe's (1998) interval does not."""
    assert test.assignment
    bands, row, arm = table.top(_TENTHS).between(), test.best_ranks[1], test.assignment.arms
    sign, reaches = test.assignment.sign, []
    for rates, is_in in (
        (bands.treated_mean, arm == test.choices + 1),
        (bands.control_mean, arm == 0),
    ):
        counted = np.append(0.0, np.bincount(row, is_in).cumsum())
        sizes = np.diff(np.interp(_TENTHS * table.taken[-1], table.taken, counted))
        bounds = np.array(list(map(wilson, sign * rates * sizes, sizes))).T
        reaches.append(np.sort(sign * bounds, axis=0) - rates)
    (treated_down, treated_up), (control_down, control_up) = reaches
    return [
        np.fmin(lows, bands.uplift - np.hypot(treated_down, control_up)),
        np.fmax(highs, bands.uplift + np.hypot(treated_up, control_down)),
    ]


def _arms(test: Outcomes, names: Sequence[str], uplifts: list[Effect]) -> list[Arm]:
    assert test.assignment
    sizes, means = test.assignment.totals(test.weights).sum(0), arm_means(test, test.weights)
    chosen = np.bincount(test.choices, test.weights, len(uplifts)) / test.weights.sum()
    treatments = zip(names[1:], sizes[1:], means[1:], uplifts, chosen, strict=True)
    return [
        Arm(name=names[0], examples=sizes[0], mean=means[0]),
        *(Arm(**dict(zip(Arm.model_fields, each, strict=True))) for each in treatments),
    ]


def _deciles(
    test: Outcomes, table: UpliftTable, effects: Mapping[str, list[Effect]]
) -> list[UpliftBand]:
    assert test.assignment
    bands, scores = table.top(_TENTHS).between(), test.best_scores
    by_score = ScoreTable.of(np.zeros(len(scores)), scores, test.weights).bands()
    return [
        UpliftBand(
            decile=band.decile,
            treated_mean=test.assignment.sign * bands.treated_mean[at],
            control_mean=test.assignment.sign * bands.control_mean[at],
            uplift=effects["deciles"][at],
            mean_score=band.mean_score,
            gained=effects["gained"][at],
            earned=effects["earned"][at],
        )
        for at, band in enumerate(by_score)
    ]
