"""What the mine stage finds of sequences."""

from pydantic import ConfigDict

from basketlift.metrics.records import Figure, Record


def spelled(steps: list[list[str]]) -> str:
    return ", then ".join(" + ".join(step) for step in steps)


class SequenceFinding(Record):
    """A row of `results/sequence_rules`, whose other measures are its further fields."""

    model_config = ConfigDict(extra="allow", ser_json_inf_nan="null")

    antecedent: list[list[str]]
    consequent: str
    count: int
    followed: float
    expected: float
    adjusted_lift: Figure
    median_days: Figure

    @property
    def beginning(self) -> str:
        return spelled(self.antecedent)


class SequencesResult(Record):
    entity: str
    item: str
    gaps: dict[str, str]
    """Those that are set, by the names of their settings."""
    entities: int
    sequences: int
    rules: int
    sound: int
    """The rules that are significant and not redundant."""
    min_count: int
    is_top: bool
    """Whether only the commonest sequences were kept."""
    findings: list[SequenceFinding]

    @property
    def is_of_staples(self) -> bool:
        """Whether the cut to the commonest left only what a large part of all entities hold."""
        return self.is_top and self.min_count > self.entities / 4
