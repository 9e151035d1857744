"""What the dialects spell differently about arrays. All count from 1.

The patterns hold only our own names, which start with an underscore as no user's does.
"""

from dataclasses import dataclass

from sqlglot import exp


@dataclass(frozen=True)
class Spelling:
    integers: str
    """The array in a text of numbers between commas."""
    doubles: str
    element: str
    gathered: tuple[str, ...]
    """Aggregates of an example's filled slots, from `_slot`, `_value` and the `_gap` before it."""
    spread: str
    """From those aggregates, which may be null: all `count` slots, with 0 in the empty ones."""

    @property
    def reads_gaps(self) -> bool:
        return any("_gap" in each for each in self.gathered)

    def at(self, array: str, place: str) -> str:
        return self.element.format(array, place)


SPELLINGS = {
    "duckdb": Spelling(
        integers="CAST(STRING_SPLIT({}, ',') AS INT[])",
        doubles="CAST(STRING_SPLIT({}, ',') AS DOUBLE[])",
        element="{}[{}]",
        gathered=(
            "FLATTEN(LIST(LIST_APPEND(REPEAT([0e0], _gap), _value) ORDER BY _slot) "
            "FILTER (WHERE _slot > 0))",
        ),
        spread="LIST_RESIZE(COALESCE({0}, []), {count}, 0e0)",
    ),
    "postgres": Spelling(
        integers="CAST(STRING_TO_ARRAY({}, ',') AS INT[])",
        doubles="CAST(STRING_TO_ARRAY({}, ',') AS DOUBLE PRECISION[])",
        element="{}[{}]",
        gathered=("ARRAY_AGG(_slot ORDER BY _slot)", "ARRAY_AGG(_value ORDER BY _slot)"),
        # WIDTH_BUCKET is its binary search.
        spread="ARRAY(SELECT CASE WHEN {0}[WIDTH_BUCKET(_at, {0})] = _at "
        "THEN {1}[WIDTH_BUCKET(_at, {0})] ELSE 0 END "
        "FROM GENERATE_SERIES(1, {count}) AS _at)",
    ),
    "spark": Spelling(
        integers="CAST(SPLIT({}, ',') AS ARRAY<INT>)",
        doubles="CAST(SPLIT({}, ',') AS ARRAY<DOUBLE>)",
        element="ELEMENT_AT({}, {})",
        gathered=(
            "FLATTEN(SORT_ARRAY(COLLECT_LIST(STRUCT(_slot, "
            "CONCAT(ARRAY_REPEAT(0e0, _gap), ARRAY(_value)) AS run)) "
            "FILTER (WHERE _slot > 0)).run)",
        ),
        spread="SLICE(CONCAT(COALESCE({0}, ARRAY()), ARRAY_REPEAT(0e0, {count})), 1, {count})",
    ),
}


def verbatim(sql: str) -> exp.Expr:
    return exp.Var(this=sql)
