"""The `baskets` section: what to mine, and how hard."""

from pydantic import Field

from basketlift.project.fields import ColumnName, ColumnNames, Name, Section


class Baskets(Section):
    table: Name = Field(description="The table of basket lines.")
    basket: ColumnNames = Field(description="The columns that identify a basket.")
    item: ColumnName = Field(description="The column that names an item.")
    min_support: float | None = Field(None, description="The least share of baskets.")
    min_count: int | None = Field(None, description="The least number of baskets.")
    min_confidence: float = Field(0.1, description="The least confidence of a rule.")
    max_length: int | None = Field(None, description="The most items in an itemset.")
