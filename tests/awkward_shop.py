"""A generated mart that is hard to query, and projects that use every kind of feature on it.

Havana's clocks skip a midnight in March and show one twice in November. Events lie on every cutoff
and window edge and a microsecond to each side, and their amounts cancel only in some orders.
"""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

ZONE = ZoneInfo("America/Havana")
AS_OF = date(2024, 11, 10)
ITEMS = ["tea", "it's", 'a "b"', "back\\slash", "'; DROP TABLE sales; --", "${x}", "Zebra", "é\n茶"]
CUSTOMERS = range(1, 13)
_INSTANT, _TICK = pa.timestamp("us", "UTC"), timedelta(microseconds=1)
_AMOUNTS = [0.1, 0.2, -0.3, 0.7, -0.7, 19.99, 1e-9, None, float("nan")]
_SIZES = [1.0, 2.5, 0.00012, -12345678.5, None, float("nan")]


def local(*parts, fold=0):
    return datetime(*parts, tzinfo=ZONE, fold=fold).astimezone(UTC)


_CUTOFFS = [
    local(2024, 1, 20),  # Before all history.
    local(2024, 2, 1, 15),
    local(2024, 2, 12, 9, 30),
    local(2024, 3, 17, 0, 30),  # A week after a time that never was.
    local(2024, 3, 31, 12),  # A month after the last of February.
    local(2024, 10, 27, 0, 30),  # Closed at the first of two like times,
    local(2024, 11, 3, 0, 45),  # and seen from here, before the second.
    local(2024, 11, 3, 0, 30, fold=1),
    local(2024, 11, 3),  # Closed exactly at `as_of`.
    local(2024, 11, 9, 23),
    local(2024, 11, 10, 0, 30),  # After `as_of`.
]
_EDGES = [
    *_CUTOFFS,
    *(local(2024, *day) for day in [(2, 5, 9, 30), (2, 29, 12), (3, 10, 1, 30), (10, 3, 0, 30)]),
    *(local(2024, *day) for day in [(10, 10), (10, 27), (11, 2, 23), (11, 10)]),
    local(2024, 11, 3, fold=1),
]


def _table(rows, **types):
    cells = zip(*rows, strict=True)
    return pa.table({n: pa.array(c, t) for (n, t), c in zip(types.items(), cells, strict=True)})


def mart():
    """The tables as they are at scoring."""
    random = np.random.default_rng(0)

    def any_of(choices):
        return choices[random.integers(len(choices))]

    def some_time():
        return local(2024, 2, 1) + timedelta(minutes=int(random.integers(290 * 1440)))

    sales = []
    for customer in [*CUSTOMERS[:-1], None]:
        times = [some_time() for _ in range(any_of([2, 10, 30]))] + [local(2024, 1, 5), None]
        times += [edge + any_of([-1, 0, 0, 1]) * _TICK for edge in _EDGES if random.random() < 0.6]
        for visit, time in enumerate(times):
            for _ in range(random.integers(1, 5)):
                at = time and time + timedelta(hours=any_of([0, 0, 0, 0, 2, 30]))
                item, price = any_of([*ITEMS, "unseen", None]), Decimal(any_of(range(999))) / 100
                number = any_of([f"{customer}-{visit}"] * 9 + [None])
                what = item, any_of("ab"), any_of(_SIZES), any_of(_AMOUNTS), price, any_of([1, 2])
                sales.append((customer, number, at, *what))
    for customer in CUSTOMERS[:-1]:  # The newest before one of the cutoffs.
        visit = customer, "last", local(2024, 2, 1, 15) - _TICK, "tea", "a", 1.0
        sales += [(*visit, amount, Decimal(1), 1) for amount in (0.1, 0.2, -0.3)]
    text, whole, day, double = pa.string(), pa.int64(), pa.date32(), pa.float64()
    people = [c for c in CUSTOMERS for _ in range(8)]
    opened = [date(2024, 2, 1) + timedelta(int(random.integers(290))) for _ in people]
    opened[::4] = [any_of([date(2024, 3, 10), date(2024, 11, 3), AS_OF]) for _ in opened[::4]]
    return {
        "sales": _table(
            sales,
            customer=whole,
            order=text,
            at=_INSTANT,
            select=text,
            group=text,
            größe=double,
            amount=double,
            price=pa.decimal128(28, 8),
            **{"1st": pa.int32()},
        ),
        "offers": _table(
            [
                (f"{c}'{at}", c, sent, any_of([*ITEMS, None]), any_of(_AMOUNTS), any_of(outcomes))
                for c in [*CUSTOMERS, None]
                for at, sent in enumerate([*_CUTOFFS, None])
                for outcomes in [["yes", "no", None]]
            ],
            key=text,
            customer=whole,
            sent=_INSTANT,
            table=text,
            amount=double,
            bought=text,
        ),
        "tiers": _table(
            [
                (f"{c}", since, any_of(ITEMS), any_of([True, False, None]), any_of([1.0, 2.5, 9.0]))
                for c in CUSTOMERS[1:]
                for since in (date(2024, 2, 1), date(2024, 3, 17), date(2024, 11, 3), AS_OF)
            ],
            customer=text,
            since=day,
            tier=text,
            is_club=pa.bool_(),
            region_id=double,
        ),
        "regions": _table(
            [
                (Decimal(1), "north", 1e300, local(1961, 7, 1, 23), 0),
                (Decimal("2.5"), None, np.inf, None, 1980),
            ],
            region_id=pa.decimal128(28, 8),
            region=text,
            area=double,
            born=_INSTANT,
            birth_year=whole,
        ),
        "cases": _table(
            [
                (at, c, on, any_of([None, on + timedelta(any_of([-1, 0, 9]))]), any_of(_SIZES))
                for at, (c, on) in enumerate(zip(people, opened, strict=True))
            ],
            case_id=whole,
            customer=whole,
            opened=day,
            closed=day,
            cost=double,
        ),
        "notes": _table(
            [(float(any_of(range(110))), any_of(ITEMS), any_of(_AMOUNTS)) for _ in range(200)],
            case_id=double,
            topic=text,
            hours=double,
        ),
        "trial": _table(
            [
                ("a.csv", row, any_of(CUSTOMERS), any_of(["mail", "none", None]), any_of(_AMOUNTS))
                for row in range(40)
            ],
            _file=text,
            _row=whole,
            customer=whole,
            arm=text,
            spend=double,
        ),
    }


def at_training(tables):
    """Without one item and the oldest sales, and with a case that has since been dropped."""
    sales, cases = tables["sales"], tables["cases"]
    is_known = pc.not_equal(sales["select"], "unseen").fill_null(True)
    is_recent = pc.greater_equal(sales["at"], pa.scalar(local(2024, 2, 1), _INSTANT))
    old = pa.Table.from_pylist([{"case_id": -1, "opened": date(2023, 6, 1)}], cases.schema)
    return tables | {
        "sales": sales.filter(pc.and_(is_known, is_recent)),
        "cases": pa.concat_tables([cases, old]),
    }


_START = r"""
name: shop
timezone: America/Havana
as_of: 2024-11-10
tables:
  sales: {source: sales.csv, time: at}
  offers: {source: offers.csv, key: key}
  tiers: {source: tiers.csv, key: customer, time: since}
  regions: {source: regions.csv, key: region_id}
  cases: {source: cases.csv, key: case_id, time: opened}
  notes: {source: notes.csv}
  trial: {source: trial.csv}
"""
PROJECTS = {
    "offers": _START
    + r"""
baskets: {table: sales, basket: order, item: select}
target: {table: offers, column: bought, entity: customer, cutoff: sent, until: 7d}
features:
  own: {columns: [table, amount]}
  tier: {lookup: tiers, columns: [tier, is_club]}
  region: {lookup: regions, via: tiers, columns: [region, area]}
  age: {ages: regions, via: tiers}
  when: {season: [quarter, month, weekday]}
  sales: {rollup: sales, values: [price, amount, 1st], distinct: select, windows: [7d, 1mo, all]}
  pace: {rhythm: sales, values: amount, windows: [7d, 1mo]}
  unit: {ratios: sales, values: [amount, price], per: 1st, windows: [7d, all]}
  last: {latest: sales, values: amount, shared: price, levels: [select, größe]}
  items:
    {transpose: sales, by: select, values: amount, measures: [count, sum, share, recency],
     windows: [7d, all]}
  pairs: {rules: [[tea, it's], [Zebra], ["é\n茶", 'back\slash']], windows: [7d, 1mo]}
  past: {outcomes: offers, values: amount, windows: [1mo, all]}
  cases: {rollup: cases, time: closed, windows: 7d, statistics: [count, recency]}
  made:
    sql:
      each: sales_amount_sum_7d / sales_count_7d
      twice: 2 * each + datediff(current_date(), '2024-01-01')
      sort: CASE WHEN tier < 'a' THEN concat(tier, '!') END
""",
    "events": _START
    + r"""
baskets: {table: sales, basket: order, item: select, hierarchy: group}
target:
  events: sales
  entity: customer
  active: 1mo
  horizon: 7d
  had: amount > 0.5
  had_not: "`select` = 'it\\'s' AND price > 8"
  any: "`select` LIKE '%a%' AND at >= '2024-03-10 01:00'"
features:
  past: {outcomes: sales, windows: [1mo]}
  recent: {rhythm: sales, where: "`group` = 'a'", values: amount, windows: [7d, 1mo]}
  pairs: {rules: [[group=a, select=tea]], where: price > 1, windows: 1mo}
  notes: {rollup: notes, via: cases, values: hours, windows: [7d, all]}
  topics: {transpose: cases, by: [cost, closed], measures: share, max_levels: 6}
  so_far: {rollup: sales, values: amount, distinct: select, statistics: [count, sum], scaled: false}
  kinds: {transpose: sales, by: group, measures: count, scaled: false}
""",
    "trial": _START
    + r"""
target: {table: trial, column: spend, entity: customer, uplift: {column: arm, control: none}}
features:
  tier: {lookup: tiers, columns: tier}
  sales: {rollup: sales, values: amount, distinct: order}
  crossed: {transpose: sales, by: [group, price], cross: true, measures: count, max_levels: 9}
""",
    "format_1": _START
    + r"""
target: {table: cases, column: cost, entity: customer, cutoff: opened, until: closed}
features:
  tier: {lookup: tiers, columns: tier}
  sales: {rollup: sales, distinct: order, statistics: count}
  past: {outcomes: cases}
""",
}
