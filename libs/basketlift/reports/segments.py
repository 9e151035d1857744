"""Segments in words, for the terminal and the report."""

from basketlift.exploring.results import Response, Segment, SegmentResult, Trait
from basketlift.exploring.traits import value_of
from basketlift.reports.pages import percent
from basketlift.words import counted, figure, listed, share

_WEAK, _DISTINCT = 0.25, 0.5
_SUGGESTED_COLUMNS = 3


class SegmentWords:
    def __init__(self, result: SegmentResult) -> None:
        self.result = result
        self.responses = {s.segment: s.response for s in result.segments if s.response}
        self.has_classes = any(response.outcome for response in self.responses.values())
        self.is_weak = result.silhouette < _WEAK
        self.outcome = "response rate" if result.is_rate else "mean outcome"

    def value(self, trait: Trait, value: float | None) -> str:
        return value_of(trait, value)

    def mean(self, value: float | None) -> str:
        return percent(value, 1) if self.result.is_rate else figure(value)

    def strength(self) -> str:
        value = self.result.silhouette
        if self.is_weak:
            return (
                f"the segments are weak (silhouette {value:z.2f}, under {_WEAK}): they blend into "
                "each other, so take them as rough slices and not as kinds that exist in the data"
            )
        verdict = "distinct" if value > _DISTINCT else "fairly distinct, with some overlap"
        return f"the segments are {verdict} (silhouette {value:.2f})"

    def warnings(self) -> list[str]:
        return [*self._weakness(), *self._renumbering()]

    def _weakness(self) -> list[str]:
        if not self.is_weak:
            return []
        traits = [trait for segment in self.result.segments for trait in segment.traits[:2]]
        traits.sort(key=lambda trait: -abs(trait.offset))
        columns = list(dict.fromkeys(trait.column for trait in traits if trait.column))
        axes = self.result.segmenter.axes if self.result.segmenter else []
        if len({axis.column for axis in axes}) <= _SUGGESTED_COLUMNS or len(columns) < 2:
            return [f"{self.strength()}. Try other inputs in `segments.columns`"]
        setting = f"segments.columns: [{', '.join(columns[:_SUGGESTED_COLUMNS])}]"
        return [f"{self.strength()}. Fewer inputs may give clearer ones, as with `{setting}`"]

    def _renumbering(self) -> list[str]:
        new = [str(each.segment) for each in self.result.segments if each.is_new]
        retired = list(map(str, self.result.retired))
        if len(new) == len(self.result.segments):
            changes = [
                "these segments do not carry on those of the last run, and are numbered anew"
            ]
        else:
            changes = [_segments_are(new, "new")] if new else []
            changes += [_segments_are(retired, "gone")] if retired else []
        remedy = "Check whatever picks them by number"
        return [f"{', and '.join(changes)}. {remedy}"] if changes else []

    def leader(self) -> Segment | None:
        """The one with the surest high outcome, if that is clearly above everyone's."""
        ahead = [
            (response.low / response.overall if response.overall > 0 else response.low, at)
            for at, segment in enumerate(self.result.segments)
            if (response := segment.response) and response.low is not None
            if response.low > response.overall
        ]
        return self.result.segments[max(ahead)[1]] if ahead else None

    def finding(self) -> str:
        """Of segments that have responses."""
        if (leader := self.leader()) is None or leader.response is None:
            return f"no segment's {self.outcome} is clearly above everyone's"
        found = leader.response
        what = f"share of {found.outcome}" if found.outcome else self.outcome
        when = (
            f", as measured at the cutoff of {self.result.response_date}"
            if self.result.response_date
            else ""
        )
        return (
            f"segment {leader.segment} stands out, with a {what} of {self.mean(found.mean)} "
            f"against {self.mean(found.overall)} for all{when}"
        )

    def rate(self, response: Response) -> str:
        return f"{response.outcome} {self.mean(response.mean)}".lstrip()

    def summary(self) -> list[str]:
        result = self.result
        as_of = f" as of {result.as_of}" if result.as_of else ""
        lines = [f"{counted(result.entities, result.unit)}{as_of}"]
        for each in result.segments:
            responded = f", {self.outcome} {self.rate(each.response)}" if each.response else ""
            size = share(each.size / result.entities)
            lines.append(f"{each.segment} ({size}{responded}): {each.words}")
        return lines


def _segments_are(numbers: list[str], state: str) -> str:
    if len(numbers) == 1:
        return f"segment {numbers[0]} is {state}"
    return f"segments {listed(numbers, len(numbers))} are {state}"
