"""Whatever the data holds stays text."""

import random

from ruamel.yaml import YAML

from basketlift.drafting.quoting import comment, yaml_value
from basketlift.project.quoting import sql_name, sql_text

PIECES = [*"'\"\\`#:,{}[]&*!|>%@-?~ \t\n\r\x00\x85\u2028\ufeff\U000e0001é売😀"]
PIECES += ["${HOME}", "${env:HOME}", "null", "true", "1", "1e3", "0x1f", "a", "\\u0041", "--", "/*"]
DRAWS = random.Random(0)
TEXTS = [*PIECES, *("".join(DRAWS.choices(PIECES, k=DRAWS.randint(2, 5))) for _ in range(300))]


def test_yaml_reads_back_each_text_and_no_comment():
    for text in TEXTS:
        written = f"{comment(text)}\nkey: {yaml_value({'a': text, 'b': (text,)})}"
        assert YAML(typ="safe", pure=True).load(written) == {"key": {"a": text, "b": [text]}}


def test_spark_reads_back_each_text_and_name(spark):
    literals = list(map(sql_text, TEXTS))
    assert not any("${" in literal for literal in literals)
    assert spark.sql(f"SELECT array({', '.join(literals)})").first()[0] == TEXTS

    names = ["order", "null", "true", "not", "user", "current_date", "current_user"]
    names += ["2024", "1e3", "1d", "売上", "a"]
    row = spark.createDataFrame([list(range(len(names)))], names)
    assert list(row.selectExpr(*(f"{sql_name(name)} + 0" for name in names)).first()) == list(
        range(len(names))
    )
