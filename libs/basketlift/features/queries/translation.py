"""Users' Spark SQL in any dialect. What is not known to mean the same there is refused.

sqlglot would transpile far more, but keeps the spelling rather than the meaning: the session's
time zone, the rounding of casts and the order of text all differ between databases.
"""

import inspect
import re
from collections.abc import Callable
from decimal import Decimal

from sqlglot import exp
from sqlglot.dialects import Spark
from sqlglot.errors import SqlglotError
from sqlglot.tokens import TokenType

from basketlift.features.queries import coercion
from basketlift.features.queries.clock import Clock
from basketlift.features.queries.coercion import Untranslatable, alike, comparable, expect
from basketlift.features.queries.functions import FUNCTIONS, text_of
from basketlift.features.queries.templates import among, sql
from basketlift.features.queries.values import NUMBERS, Value, as_number, by_code_point
from basketlift.project.sql import bare
from basketlift.sql import literals
from basketlift.sql.refusal import NoSql

_CALL = "call_of_"
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)|['\"]", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}
_COMPARISONS: dict[type, str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
}
_SIGNS: dict[type, str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*"}
_WHOLE_TYPES = {"INT": (10, 0), "BIGINT": (20, 0)}


def translated(spark_sql: str, place: str, column: Callable[[str], Value], clock: Clock) -> Value:
    """`place` is the setting that holds it, and `column` gives the value of a name."""
    try:
        return _Translator(column, clock).value(_parsed(bare(spark_sql)))._replace(origin=place)
    except Untranslatable as part:
        raise NoSql(
            f"{place}: {part}",
            "Work it out in a table with `sql`, and use that table's column here.",
        ) from None


def _parsed(spark_sql: str) -> exp.Expr:
    """Known functions keep their names and arguments, which sqlglot would rearrange."""
    dialect = Spark()
    try:
        tokens = dialect.tokenize(spark_sql)
        for token, following in zip(tokens, [*tokens[1:], None], strict=True):
            if token.token_type == TokenType.STRING:
                token.text = _unescaped(spark_sql[token.start : token.end + 1])
            elif following and following.text == "(" and token.text.lower() in FUNCTIONS:
                token.token_type, token.text = TokenType.VAR, _CALL + token.text.lower()
        (tree,) = dialect.parser().parse(tokens, spark_sql)
    except (SqlglotError, RecursionError, ValueError):
        tree = None
    if tree is None:
        raise Untranslatable(f"the expression {spark_sql!r}")
    return tree


def _unescaped(quoted: str) -> str:
    """Spark's versions disagree on doubled quotes."""

    def character(found: re.Match[str]) -> str:
        if found[1] and len(found[1]) > 1:
            return chr(int(found[1][1:], 16))
        if found[0] == quoted[0] or (found[1] and found[1] not in _ESCAPED):
            raise Untranslatable(f"the escape in {quoted}")
        return _ESCAPED[found[0][-1]]

    return _ESCAPE.sub(character, quoted[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16")


class _Translator:
    def __init__(self, column: Callable[[str], Value], clock: Clock) -> None:
        self._column, self._clock = column, clock

    def value(self, node: exp.Expr) -> Value:
        if isinstance(node, exp.Paren):
            return self.value(node.this)
        if isinstance(node, exp.Column) and not node.table:
            return self._column(node.name.lower())
        if isinstance(node, exp.Literal | exp.Boolean | exp.Null):
            return _constant(node)
        if isinstance(node, exp.Anonymous) and node.name.startswith(_CALL):
            return self._call(node.name.removeprefix(_CALL), node.expressions)
        if isinstance(node, exp.Case):
            return self._case(node)
        if isinstance(node, exp.Cast):
            return self._cast(self.value(node.this), node.to.sql("spark"))
        if isinstance(node, exp.DPipe):
            return self._call("concat", [node.this, node.expression])
        if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Mod | exp.Neg):
            return self._arithmetic(node)
        condition = self._condition(node)
        return Value(sql("NOT x", x=condition) if node.args.get("negate") else condition, "boolean")

    def _call(self, name: str, arguments: list[exp.Expr]) -> Value:
        values = [self.value(each) for each in arguments]
        try:
            inspect.signature(FUNCTIONS[name]).bind(self._clock, *values)
        except TypeError:
            raise Untranslatable(f"{name} with {len(values)} arguments") from None
        try:
            return FUNCTIONS[name](self._clock, *values)
        except Untranslatable as part:
            raise Untranslatable(f"in {name}, {part}") from None

    def _arithmetic(self, node: exp.Expr) -> Value:
        left = self.value(node.this)
        if isinstance(node, exp.Neg):
            return left._replace(expression=sql("-x", x=expect(left, *NUMBERS)))
        right = self.value(node.expression)
        if isinstance(node, exp.Div):
            return coercion.quotient(left, right)
        if isinstance(node, exp.Mod):
            rest = sql("a % NULLIF(b, 0)", a=expect(left, "whole"), b=expect(right, "whole"))
            return Value(rest, "whole", max(left.digits, right.digits))
        if left.kind == "date" and right.kind == "whole" and not isinstance(node, exp.Mul):
            function = FUNCTIONS["date_add" if isinstance(node, exp.Add) else "date_sub"]
            return function(self._clock, left, right)
        return coercion.calculated(_SIGNS[type(node)], left, right)

    def _condition(self, node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.And | exp.Or):
            a, b = (expect(self.value(each), "boolean") for each in (node.this, node.expression))
            return sql(f"a {node.key.upper()} b", a=a, b=b)
        if isinstance(node, exp.Not):
            return sql("NOT x", x=expect(self.value(node.this), "boolean"))
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
            return sql("x IS NULL", x=self.value(node.this).expression)
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Boolean):
            tested = expect(self.value(node.this), "boolean")
            return sql("COALESCE(x = wanted, FALSE)", x=tested, wanted=node.expression)
        if sign := _COMPARISONS.get(type(node)):
            a, b = self._compared([node.this, node.expression], in_order=sign not in ("=", "<>"))
            return sql(f"a {sign} b", a=a, b=b)
        if isinstance(node, exp.NullSafeEQ | exp.NullSafeNEQ):
            a, b = self._compared([node.this, node.expression])
            return type(node)(this=exp.Paren(this=a.copy()), expression=exp.Paren(this=b.copy()))
        if isinstance(node, exp.Between):
            x, a, b = self._compared(
                [node.this, node.args["low"], node.args["high"]], in_order=True
            )
            return sql("x BETWEEN a AND b", x=x, a=a, b=b)
        if isinstance(node, exp.In) and node.expressions:
            tested, *choices = self._compared([node.this, *node.expressions])
            return among(tested, choices)
        if isinstance(node, exp.Like | exp.ILike) and node.expression.is_string:
            return self._like(node)
        raise Untranslatable(node.sql("spark").replace(_CALL.upper(), ""))

    def _like(self, node: exp.Expr) -> exp.Expr:
        if "\\" in node.expression.name:
            raise Untranslatable("a pattern with a backslash")
        template = "LOWER(a) LIKE LOWER(b)" if isinstance(node, exp.ILike) else "a LIKE b"
        return sql(template, a=expect(self.value(node.this), "text"), b=node.expression.name)

    def _compared(self, nodes: list[exp.Expr], in_order: bool = False) -> list[exp.Expr]:
        values = comparable([self.value(each) for each in nodes], self._clock)
        first, *others = (value.expression for value in values)
        is_text = in_order and values[0].kind == "text"
        return [by_code_point(first, self._clock.dialect) if is_text else first, *others]

    def _case(self, node: exp.Case) -> Value:
        tests = [branch.this for branch in node.args["ifs"]]
        if node.this:
            tests = [exp.EQ(this=node.this.copy(), expression=test.copy()) for test in tests]
        results = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default")]
        *values, default = alike([self.value(each or exp.Null()) for each in results], self._clock)
        branches = [
            exp.If(this=expect(self.value(test), "boolean").copy(), true=value.expression.copy())
            for test, value in zip(tests, values, strict=True)
        ]
        return default._replace(
            expression=exp.Case(ifs=branches, default=default.expression.copy())
        )

    def _cast(self, value: Value, to: str) -> Value:
        if to == "DATE":
            return coercion.as_date(value, self._clock)
        if to in ("TIMESTAMP", "TIMESTAMP_LTZ"):
            return coercion.as_instant(value, self._clock)
        if to == "STRING":
            return Value(text_of(self._clock, value), "text")
        given = expect(value, *NUMBERS, "boolean")
        if to == "DOUBLE":
            return Value(as_number(value), "double")
        if to == "BOOLEAN":
            return value if value.kind == "boolean" else Value(sql("x <> 0", x=given), "boolean")
        if to not in _WHOLE_TYPES:
            raise Untranslatable(f"a cast to {to}")
        if value.kind in ("double", "decimal"):  # Other databases round.
            given = sql("CASE WHEN x < 0 THEN CEIL(x) ELSE FLOOR(x) END", x=given)
        elif value.kind == "boolean":
            given = sql("CAST(x AS INT)", x=given)
        return Value(sql("CAST(x AS BIGINT)", x=given), "whole", _WHOLE_TYPES[to])


def _constant(node: exp.Expr) -> Value:
    if not isinstance(node, exp.Literal):
        return Value(node.copy(), "boolean" if isinstance(node, exp.Boolean) else "null", (1, 0))
    if node.is_string:
        return Value(literals.text(node.name), "text")
    if "e" in node.name.lower():
        return Value(literals.as_double(literals.double(float(node.name))), "double")
    _, digits, exponent = Decimal(node.name).as_tuple()
    places = -int(exponent)
    return Value(
        node.copy(), "decimal" if "." in node.name else "whole", (max(len(digits), places), places)
    )
