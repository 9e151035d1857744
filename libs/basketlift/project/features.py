"""The `features` section: named groups of model inputs."""

from collections.abc import Collection, Iterator
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, SerializeAsAny

from basketlift.errors import suggest
from basketlift.project.fields import Name, Section

if TYPE_CHECKING:
    from basketlift.features.kinds.contract import Group
    from basketlift.project.model import Project

KINDS = {
    "columns": "basketlift.features.kinds.columns:ColumnsGroup",
    "lookup": "basketlift.features.kinds.lookup:LookupGroup",
    "rollup": "basketlift.features.kinds.rollup:RollupGroup",
    "transpose": "basketlift.features.kinds.transpose:TransposeGroup",
    "rules": "basketlift.features.kinds.rules:RulesGroup",
    "sequences": "basketlift.features.kinds.sequences:SequencesGroup",
    "rhythm": "basketlift.features.kinds.rhythm:RhythmGroup",
    "latest": "basketlift.features.kinds.latest:LatestGroup",
    "ratios": "basketlift.features.kinds.ratios:RatiosGroup",
    "outcomes": "basketlift.features.kinds.outcomes:OutcomesGroup",
    "ages": "basketlift.features.kinds.ages:AgesGroup",
    "season": "basketlift.features.kinds.season:SeasonGroup",
    "sql": "basketlift.features.kinds.sql:SqlGroup",
    "segments": "basketlift.features.kinds.segments:SegmentsGroup",
}
"""Each kind of group by the key that names it. Like a plug-in, it is imported when first used."""


class GroupSettings(Section):
    """What the project file says of a group."""

    is_planned: ClassVar[bool] = False

    def tables_named(self) -> dict[str, str]:
        """The table that each setting names."""
        return {}

    def event_table(self, project: "Project") -> str | None:
        """The table whose events the group reads."""
        return None

    def looked_up_table(self) -> str | None:
        """The table whose rows the group finds by their key."""
        return None

    def mistakes(self, project: "Project") -> Iterator[str]:
        """What is wrong with the group in this project, which has a target."""
        return iter(())

    def repeats(self, other: "GroupSettings") -> bool:
        """Whether planning this group would add nothing to the other."""
        return self == other


class Auto(GroupSettings):
    """Stands for the groups that are planned from the mart."""

    is_planned: ClassVar[bool] = True
    auto: Literal[True] = Field(description="Adds the groups that `features: auto` plans.")


def kind_among(keys: Collection[str]) -> "type[Group] | None":
    """The last kind that the keys name, since a lookup may list `columns` too."""
    named = [path for key, path in KINDS.items() if key in keys]
    return resolve_name(named[-1]) if named else None


def settings_of(kind: Any) -> type[GroupSettings]:
    return kind.model_fields["settings"].annotation


def all_settings() -> list[type[GroupSettings]]:
    return [Auto, *(settings_of(resolve_name(path)) for path in KINDS.values())]


def settings_from(given: Any) -> GroupSettings:
    """A group as the project file has it."""
    if isinstance(given, GroupSettings):
        return given
    keys = list(given) if isinstance(given, dict) else []
    if (kind := kind_among(keys)) is None and "auto" not in keys:
        advice = suggest("".join(keys[:1]), [*KINDS, "auto"])
        raise ValueError(f"A group needs a key that names its kind. {advice}")
    return (settings_of(kind) if kind else Auto).model_validate(given)


def _auto_alone(given: Any) -> Any:
    if isinstance(given, str) and given != "auto":
        raise ValueError("Write `auto`, or named groups such as `history: {rollup: sales}`.")
    return {"auto": {"auto": True}} if given == "auto" else given


AnyGroup = Annotated[SerializeAsAny[GroupSettings], BeforeValidator(settings_from)]
Groups = Annotated[dict[Name, AnyGroup], BeforeValidator(_auto_alone)]
