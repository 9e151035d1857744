"""Whatever the tables are like, the draft is a valid project with each of its questions."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

NAMES = ["id", "customer_id", "order_id", "product_id", "order_date", "valid_from", "quantity"]
NAMES += ["price", "amount", "category", "churned", "line_no", "name", "null", "2024", "値", "a b"]
VALUES = [
    lambda n: n,
    lambda n: n - 3,
    lambda n: 2**62 + n,
    lambda n: n / 4 if n % 7 else float("nan"),
    lambda n: float(n) if n else float("inf"),
    lambda n: Decimal(n) / 100,
    lambda n: f"it's ${{HOME}} {n}\n",
    lambda n: f"{n:03}",
    lambda n: n % 2 == 0,
    lambda n: None,
    lambda n: date(2022, 1, 1) + timedelta(n),
    lambda n: date(2022, 1, 1) + timedelta(n) if n % 9 else date(9999 if n % 2 else 1, 12, 31),
    lambda n: datetime(2022, 1, 1, tzinfo=UTC) + timedelta(n * 1.3),
    lambda n: time(n % 24),
    lambda n: [n],
    lambda n: bytes([255, n % 256]),
]
USUAL = {"order_date": VALUES[10], "customer_id": VALUES[0], "order_id": VALUES[0]}


def any_table(random):
    rows, columns = random.choice([1, 2, 40, 400, 400]), {}
    for name in random.choice(NAMES, random.integers(1, 12), replace=False).tolist():
        value = VALUES[random.integers(len(VALUES))]
        value = USUAL.get(name, value) if random.random() < 0.8 else value
        levels = random.choice([1, 2, 5, 40, 400])
        numbers = np.arange(rows) if random.random() < 0.25 else random.integers(levels, size=rows)
        gaps = random.random(rows) < random.choice([0, 0, 0, 0.005, 0.5])
        columns[name] = pa.array(list(map(value, numbers.tolist())), mask=gaps)
    return pa.table(columns)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(70, 100))
def test_any_tables_give_a_valid_project(draft, folder, seed):
    random = np.random.default_rng(seed)
    for name in ("orders", "customers", "true"):
        pq.write_table(any_table(random), folder / f"{name}.parquet")
    drafted = draft()
    assert list(drafted.project().tables) == ["customers", "orders", "true"]
    for question in range(len(drafted.targets)):
        assert drafted.project(question).target
