"""The `baskets` section: what to mine, and how hard."""

import math
from fractions import Fraction
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from basketlift.project.fields import (
    ColumnName,
    ColumnNames,
    Duration,
    Name,
    Section,
    Switch,
    Texts,
)

DEFAULT_TOP = 10_000


class Thresholds(Section):
    """How common an itemset or a sequence must be."""

    counted: ClassVar[str] = "baskets"

    min_support: float | None = Field(
        None, gt=0, description="The least share of baskets, or for a sequence of entities."
    )
    min_count: PositiveInt | None = Field(None, description="The least number of them.")
    top: PositiveInt | None = Field(
        None,
        description="Lower the count until this many patterns of two or more items are found; "
        f"{DEFAULT_TOP} when no threshold is given.",
    )

    @field_validator("min_support")
    @classmethod
    def _support_is_a_share(cls, support: float | None) -> float | None:
        if support is not None and support > 1:
            raise ValueError(
                f"Support is a share of the {cls.counted}, from 0 to 1. For {support:g} "
                f"{cls.counted} write `min_count: {support:g}`."
            )
        return support

    @model_validator(mode="after")
    def _one_threshold(self) -> Self:
        if self.min_support and self.min_count:
            raise ValueError("Give `min_support` or `min_count`, not both.")
        return self

    @property
    def wanted_itemsets(self) -> int | None:
        return self.top or (None if self.min_support or self.min_count else DEFAULT_TOP)

    def least_count(self, baskets: int) -> int:
        """Exact, since in floating point 0.07 of 100 baskets is more than 7."""
        if self.min_support:
            return max(1, math.ceil(Fraction(str(self.min_support)) * baskets))
        return self.min_count or 2


class Controls(Thresholds):
    """Which itemsets and rules are wanted. Thresholds are inclusive."""

    min_confidence: float = Field(0.1, ge=0, le=1, description="The least confidence of a rule.")
    min_lift: float = Field(0, ge=0, description="The least lift of a rule.")
    min_length: PositiveInt = Field(1, description="The fewest items in an itemset or rule.")
    max_length: PositiveInt | None = Field(None, description="The most items in one.")
    itemsets: Literal["all", "closed", "maximal"] = Field(
        "all", description="Which itemsets are kept, and make rules."
    )
    require: Texts = Field((), description="Itemsets and rules hold one of these items.")
    require_antecedent: Texts = Field((), description="An antecedent holds one of these items.")
    require_consequent: Texts = Field((), description="The consequent is one of these items.")
    bar: Texts = Field((), description="Items that stay out of all itemsets and rules.")
    bar_antecedent: Texts = Field((), description="Items that stay out of antecedents.")
    bar_consequent: Texts = Field((), description="Items that are never the consequent.")
    max_basket_size: PositiveInt | None = Field(None, description="Larger baskets are left out.")
    max_itemsets: PositiveInt = Field(5_000_000, description="A larger search is refused.")
    max_rules: PositiveInt = Field(5_000_000, description="More rules than this are refused.")

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        if self.max_length and self.min_length > self.max_length:
            raise ValueError("`min_length` is above `max_length`. Lower it.")
        return self

    @property
    def required(self) -> list[tuple[str, ...]]:
        """A wanted itemset holds an item from each of these lists."""
        lists = (self.require, self.require_antecedent, self.require_consequent)
        return [items for items in lists if items]


class Merge(Section):
    confidence: float = Field(
        0.8, ge=0.5, lt=1, description="Items merge if each implies the other more surely."
    )
    min_count: PositiveInt = Field(5, description="The fewest baskets that they must share.")


class Recommend(Section):
    to: ColumnNames = Field((), description="Who gets the items; by default each basket.")
    count: int = Field(5, ge=1, le=100, description="How many items each gets at most.")
    period: Duration = Field(
        Duration(56, "d"), description="`take_up` is the chance of a purchase within this time."
    )

    @field_validator("period")
    @classmethod
    def _period_has_a_length(cls, period: Duration) -> Duration:
        if not period.length:
            raise ValueError(f"Offers cannot be tested over '{period}'. Give a time such as 56d.")
        return period


class Holders(Section):
    rules: tuple[Texts, ...] = Field(min_length=1, description="Each rule, as a list of items.")
    by: ColumnNames = Field((), description="Who holds them; by default each basket.")


class Baskets(Controls):
    table: Name = Field(description="The table of basket lines.")
    basket: ColumnNames = Field(min_length=1, description="The columns that identify a basket.")
    item: ColumnName = Field(description="The column that names an item.")
    hierarchy: ColumnNames = Field((), description="Coarser levels of the item, finest first.")
    by: ColumnName | None = Field(None, description="Mine each level of this column apart.")
    merge: Annotated[Merge | None, Switch] = Field(
        None, description="Treat items that imply each other as one."
    )
    recommend: Annotated[Recommend | None, Switch] = Field(
        None, description="Write ranked next items to results/recommendations."
    )
    holders: Holders | None = Field(None, description="Write who holds rules to results/holders.")

    @property
    def recipient(self) -> tuple[str, ...]:
        """The columns that say who gets an offer."""
        return (self.recommend.to if self.recommend else ()) or self.basket

    @property
    def recommends_to_baskets(self) -> bool:
        return set(self.basket) <= set(self.recipient)

    def columns_named(self) -> dict[str, tuple[str, ...]]:
        """The columns of the table that each setting names."""
        return {
            "basket": self.basket,
            "item": (self.item,),
            "hierarchy": self.hierarchy,
            "by": (self.by,) if self.by else (),
            "recommend.to": self.recommend.to if self.recommend else (),
            "holders.by": self.holders.by if self.holders else (),
        }
