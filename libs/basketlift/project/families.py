"""The `models` section: model families, and the values to search for each setting."""

from itertools import product
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from basketlift.project.fields import OneOrMore, Section

Share = Annotated[float, Field(gt=0, le=1)]
_Some = Field(min_length=1)
Counts = Annotated[tuple[PositiveInt, ...], _Some, OneOrMore]
Shares = Annotated[tuple[Share, ...], _Some, OneOrMore]


class Search(Section):
    """The settings of one family. Each holds one value, or a list of values to try."""

    def grid(self) -> list[dict[str, Any]]:
        searched = dict(self)
        return [dict(zip(searched, each, strict=True)) for each in product(*searched.values())]


class Linear(Search):
    penalty: Annotated[tuple[NonNegativeFloat, ...], _Some, OneOrMore] = Field(
        (1.0, 30.0, 1000.0), description="The strength of the ridge penalty; 0 is none."
    )


class Tree(Search):
    max_depth: Counts = Field((4, 8), description="The most splits from the root to a leaf.")
    min_leaf: Counts = Field((50,), description="The fewest examples in a leaf.")


class Forest(Search):
    trees: Counts = Field((200,), description="The number of trees.")
    max_depth: Counts = Field((20,), description="The most splits from the root to a leaf.")
    min_leaf: Counts = Field((3, 15), description="The fewest examples in a leaf.")


class Boosting(Search):
    trees: Counts = Field((250,), description="The number of boosting rounds.")
    learning_rate: Annotated[tuple[PositiveFloat, ...], _Some, OneOrMore] = Field(
        (0.03,), description="The share of each tree's correction that is applied."
    )
    leaves: Annotated[tuple[Annotated[int, Field(ge=2)], ...], _Some, OneOrMore] = Field(
        (6, 24), description="The most leaves in a tree."
    )
    min_leaf: Counts = Field((20,), description="The fewest examples in a leaf.")
    feature_share: Shares = Field((0.5,), description="The share of features that a tree sees.")


class Families(Section):
    logistic: Linear | None = Field(None, description="Logistic regression, for classes.")
    linear: Linear | None = Field(None, description="Linear regression, for numbers.")
    tree: Tree | None = Field(None, description="One classification or regression tree.")
    forest: Forest | None = Field(None, description="A random forest.")
    boosting: Boosting | None = Field(None, description="Gradient-boosted trees.")

    def searches(self) -> dict[str, Search]:
        return {family: search for family, search in self if search is not None}


def _by_family(given: Any) -> Any:
    """`[tree, {forest: {trees: 50}}]` is read as `{tree: {}, forest: {trees: 50}}`."""
    if isinstance(given, Families):
        return given
    families: dict[str, Any] = {}
    for entry in given if isinstance(given, list) else [given]:
        families |= entry if isinstance(entry, dict) else {str(entry): {}}
    if not families:
        raise ValueError("Name at least one family, such as [logistic, boosting].")
    return {family: settings or {} for family, settings in families.items()}


Models = Annotated[Families, BeforeValidator(_by_family)]
