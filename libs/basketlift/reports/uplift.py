"""An uplift model's findings in words, for the terminal and the report."""

from basketlift.metrics.uplift_evidence import Effect, UpliftEvidence
from basketlift.reports.pages import figure, money, number
from basketlift.tasks import TASKS
from basketlift.training.results import TrainResult


class UpliftWords:
    def __init__(self, result: TrainResult) -> None:
        assert isinstance(result.test, UpliftEvidence)
        self.result, self.test, self.targeting = result, result.test, result.test.targeting
        self.is_rate = TASKS[result.task].counts_responses
        self.units = "responses" if self.is_rate else "to the total"
        if self.test.lowers:
            self.units = "averted cases" if self.is_rate else "in savings"
        self.is_flat = result.candidates[0].family == "everyone"
        self.share = result.final.share if result.final else None
        """Of those like the test's examples, the share that the list marks for contact."""

    def mean(self, value: float | None) -> str:
        return f"{value:.2%}" if self.is_rate and value is not None else figure(value)

    def gain(self, value: float | None) -> str:
        """A rate's is in points."""
        if value is None:
            return "–"
        return f"{100 * value:+z.2f}" if self.is_rate else "+" * (value > 0) + figure(value)

    def uplift(self, effect: Effect) -> str:
        unit = " points" if self.is_rate else ""
        likely = f"likely {self.gain(effect.low)} to {self.gain(effect.high)}"
        return f"{self.gain(effect.value)}{unit} ({likely})"

    def money(self, value: float | None) -> str:
        profit = self.result.profit
        return money(value and round(value), profit.currency if profit else None)

    def earned(self, effect: Effect) -> str:
        if not self.targeting.is_in_money:
            return self.total(effect)
        likely = f"likely {self.money(effect.low)} to {self.money(effect.high)}"
        return f"{self.money(effect.value)} ({likely})"

    def total(self, effect: Effect) -> str:
        return f"{number(effect.value)} (likely {number(effect.low)} to {number(effect.high)})"

    def advice(self) -> str:
        if self.share == 0:
            harm = "pay" if self.targeting.is_in_money else "help"
            return f"contact nobody: there is no group for whom it is shown to {harm}"
        if self.share != 1:
            return f"contact about {self.share or 0:.0%}: those whom contact moves the most"
        if self.targeting.advantage.is_positive and self.test.arms[2:]:
            return "contact everyone, each with the action that suits them"
        return "contact everyone: targeting is not shown to do better"

    def effects(self) -> list[str]:
        control, *treatments = self.test.arms
        change = "a fall" if self.test.lowers else "an uplift"
        return [
            f"in the test, the arm '{arm.name}' had {self.mean(arm.mean)} and the control "
            f"{self.mean(control.mean)}: {change} of {self.uplift(arm.uplift)}"
            for arm in treatments
            if arm.uplift
        ]

    def ranking(self) -> str:
        if self.is_flat:
            return (
                "no model tells who gains more, so all have the same score. If only some can be "
                "contacted, any will do"
            )
        (low, high), qini = self.test.intervals["qini"], self.test.metrics["qini"]
        figures = f"Qini {figure(qini)}, likely {figure(low)} to {figure(high)}"
        if (qini or 0) <= 0:
            return f"the ranking did no better than a random order in the test ({figures})"
        if low is not None and low > 0:
            return f"the best scores gain more than a random choice would ({figures})"
        return f"the test does not show that the best scores gain more than others ({figures})"

    def against_everyone(self) -> str:
        found = self.targeting
        unit = "in profit" if found.is_in_money else self.units
        everyone = f"{found.everyone_gets} for everyone" if self.test.arms[2:] else "contacting all"
        if found.share == 1 and not self.test.arms[2:]:
            return (
                "targeting does no better than contacting everyone, which in the test added "
                f"{self.earned(found.everyone)} {unit}"
            )
        whom = f"the best {found.share:.0%}" if 0 < found.share < 1 else "all as the scores advise"
        whom = whom if found.share else "nobody"
        verdict = "better" if found.advantage.is_positive else "not clearly better"
        if (found.advantage.value or 0) <= 0:
            verdict = "no better"
        return (
            f"in the test, contacting {whom} added {self.earned(found.earned)} {unit}, and "
            f"{everyone} {self.earned(found.everyone)}: {verdict}, with a difference of "
            f"{self.earned(found.advantage)}"
        )

    def summary(self) -> list[str]:
        return [*self.effects(), self.ranking(), self.against_everyone(), self.advice()]
