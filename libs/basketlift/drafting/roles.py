"""The parts that the columns of a table of facts play: basket, item, entity and money."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from basketlift.drafting import names
from basketlift.drafting.columns import (
    Column,
    Numbers,
    combined,
    count_distinct,
    share_varying,
)
from basketlift.drafting.layout import DraftTable, Layout
from basketlift.drafting.names import Kind
from basketlift.features.guard.personal import personal_evidence
from basketlift.project.quoting import sql_name

FEWEST_ENTITIES = 20
_CONSTANT = 0.02
"""The share of groups in which a column may vary, and still belong to the group as a whole."""
_MOST_ITEMS = 10_000
_PANEL = 0.5
_MOST_ALONE = 0.8
"""Where more of the moments hold just one unpaid event, the others hold several by chance."""
_STANDING = {Kind.PERSON: 4, Kind.ACCOUNT: 3, None: 2, Kind.STAFF: 1, Kind.PLACE: 0}
"""How likely each kind of id is to be the one that questions are about."""


@dataclass(frozen=True)
class Baskets:
    table: DraftTable
    basket: tuple[Column, ...]
    item: Column


@dataclass(frozen=True)
class Money:
    sql: str
    values: Numbers


def find_entity(layout: Layout) -> Column | None:
    """The column of a table of events that tells whose they are."""
    ranked = []
    for table in layout.tables.values():
        if not table.is_events or table.time is None:
            continue
        basket, days = _basket_id(layout, table), table.time.days
        for column in table.columns.values():
            kind = layout.kind_of(column)
            if kind not in _STANDING or not _could_be_entity(layout, table, column):
                continue
            codes = column.codes
            comes_back = count_distinct(codes, days) >= 1.02 * column.distinct
            is_buyer = not basket or share_varying(codes, basket.codes) <= _CONSTANT
            is_unseen = kind is Kind.PERSON and not table.sketch.is_whole
            if (comes_back or is_unseen) and (is_buyer or kind is Kind.PERSON):
                is_id = bool(layout.link_of(column)) or names.is_id(column.name)
                merit = _STANDING[kind], is_id, table.sketch.rows, column.distinct
                ranked.append((merit, column))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _could_be_entity(layout: Layout, table: DraftTable, column: Column) -> bool:
    if column.is_date or column.distinct < FEWEST_ENTITIES or names.is_measure(column.name):
        return False
    if layout.kind_of(column) or layout.link_of(column) or names.is_id(column.name):
        return True
    is_own = table.owns(column) or layout.tables[column.table].is_events
    return is_own and _looks_like_ids(column, table)


def _looks_like_ids(column: Column, table: DraftTable) -> bool:
    """By values alone: many, each seen several times, none common, and several of them a day."""
    assert table.time is not None
    is_spread = (
        100 <= column.distinct <= column.filled / 2 and column.counts.max() < column.filled / 10
    )
    is_series = table.sketch.rows < 2 * count_distinct(table.time.days)
    if (
        not is_spread
        or is_series
        or names.rank(column.name, names.LABEL + names.CATEGORY) is not None
    ):
        return False
    return column.is_text or (column.is_integer and not _is_bunched(column))


def _is_bunched(column: Column) -> bool:
    """Whether neighbouring numbers are about equally common, as measurements are, and ids not."""
    counts = column.counts[np.argsort(column.level_numbers)]
    return bool(counts.std()) and np.corrcoef(counts[:-1], counts[1:])[0, 1] > 0.6


def find_baskets(layout: Layout, entity: Column | None) -> Baskets | None:
    """Those of the largest table that has any. Without an id, a basket is one entity's visit."""
    for table in sorted(layout.tables.values(), key=lambda table: -table.sketch.rows):
        if table.sketch.is_baskets and table.sketch.rows:
            return Baskets(table, (table.columns["basket"],), table.columns["item"])
        owner = table.columns.get(entity.name) if entity else None
        basket = numbered = _numbered_basket(layout, table, owner)
        if not numbered and owner and table.is_events and table.time:
            basket = owner, table.time
        item = _item(layout, table, basket) if basket else None
        is_chosen = item and (numbered or _is_chosen(layout, table, basket, item))
        if item and is_chosen and not _is_a_panel(basket, item):
            return Baskets(table, basket, item)
    return None


def _numbered_basket(layout: Layout, table: DraftTable, owner: Column | None) -> tuple[Column, ...]:
    if (found := _basket_id(layout, table)) is None:
        return ()
    basket = (found, *_needed_beside(layout, table, found))
    if owner and table.time and table.time in basket:
        # Visits that are numbered for each patient leave several in one basket, even on one day.
        groups = combined([*(column.codes for column in basket[:-1]), table.time.days])
        return basket if share_varying(owner.codes, groups) <= _CONSTANT else ()
    return basket


def _is_chosen(layout: Layout, table: DraftTable, basket: tuple[Column, ...], item: Column) -> bool:
    """Whether anything but their falling on one day makes a basket of some rows."""
    if find_money(table):
        return True
    is_goods = layout.kind_of(item) is Kind.THING or names.GOODS.search(f"{item.table}_{item.name}")
    is_a_kind = names.rank(item.name, names.CATEGORY) is not None
    sizes = np.unique(combined([column.codes for column in basket]), return_counts=True)[1]
    return bool((is_goods or is_a_kind) and np.mean(sizes == 1) <= _MOST_ALONE)


def _is_a_panel(basket: tuple[Column, ...], item: Column) -> bool:
    """Whether the usual basket has most of the items, as with the tests of a check-up."""
    groups = combined([column.codes for column in basket])
    return count_distinct(groups, item.codes) > _PANEL * count_distinct(groups) * item.distinct


def _basket_id(layout: Layout, table: DraftTable) -> Column | None:
    """A column whose repeats are named as baskets, or all fall on one day."""
    repeating = [
        column
        for column in table.sketch.columns.values()
        if (column.is_text or column.is_integer) and 1 < column.distinct < 0.95 * column.filled
    ]
    named = [c for c in repeating if layout.kind_of(c) is Kind.BASKET and c.distinct >= 5]
    if named or not table.time:
        return max(named, key=lambda column: column.distinct, default=None)
    days = table.time.days
    of_one_day = [
        column
        for column in repeating
        if layout.kind_of(column) is None
        and not names.is_measure(column.name)
        and column.distinct > count_distinct(days)
        and share_varying(days, column.codes) <= _CONSTANT
    ]
    return max(of_one_day, key=lambda column: column.distinct, default=None)


def _needed_beside(layout: Layout, table: DraftTable, basket: Column) -> Iterator[Column]:
    """Receipts may be numbered anew in each store, and on each day."""
    groups = basket.codes
    for column in table.sketch.columns.values():
        is_outlet = names.OUTLET.search(column.name) and layout.kind_of(column) is Kind.PLACE
        if is_outlet and share_varying(column.codes, groups) > 0.5:
            groups = combined([groups, column.codes])
            yield column
    if table.time and share_varying(table.time.days, groups) > 0.5:
        yield table.time


def _item(layout: Layout, table: DraftTable, basket: tuple[Column, ...]) -> Column | None:
    """The finest column that varies within baskets, under the most readable name that it has."""
    groups = combined([column.codes for column in basket])
    if count_distinct(groups) > 0.9 * table.sketch.rows:
        return None
    varying = [
        column
        for column in table.columns.values()
        if _could_name_items(layout, column) and share_varying(column.codes, groups) > 0.3
    ]
    own = [column for column in varying if table.owns(column)]
    if not own:
        return None
    finest = max(own, key=lambda c: (layout.kind_of(c) is Kind.THING, c.distinct))
    labels = [
        column
        for column in varying
        if column.is_text
        and column.distinct <= _MOST_ITEMS
        and column.filled >= 0.9 * finest.filled
        and not names.is_id(column.name)
        and share_varying(column.codes, finest.codes) <= 0.3
        and not is_personal(column)
    ]
    one_each = [column for column in labels if column.distinct >= 0.5 * finest.distinct]
    if one_each:
        return min(one_each, key=lambda c: _place(names.rank(c.name, names.LABEL)))
    if finest.distinct <= _MOST_ITEMS // 5 or not labels:
        return finest
    return min(labels, key=lambda c: (_place(names.rank(c.name, names.CATEGORY)), -c.distinct))


def _place(rank: int | None) -> float:
    return float("inf") if rank is None else rank


def _could_name_items(layout: Layout, column: Column) -> bool:
    if not 2 < column.distinct < 0.7 * column.filled or names.LINE.search(column.name):
        return False
    kind = layout.kind_of(column)
    is_id = kind or layout.link_of(column) or names.is_id(column.name)
    is_words = column.is_text and not _is_mostly_numbers(column)
    is_a_code = is_id and (column.is_text or column.is_integer)
    return kind in (Kind.THING, None) and bool(is_words or is_a_code)


def _is_mostly_numbers(column: Column) -> bool:
    """As results are that a few such as `<0.2` keep from being typed."""
    are_numbers = np.asarray(pc.match_substring_regex(column.ids, r"^-?\d+([.,]\d+)?$"))
    has_fractions = pc.any(pc.match_substring_regex(column.ids, r"^-?\d+[.,]\d+$")).as_py()
    return bool(has_fractions and column.counts[are_numbers].sum() > column.filled / 2)


def is_personal(column: Column) -> bool:
    return (
        personal_evidence([column.name], [column.table], column.ids[:200].to_pylist()) is not None
    )


def find_money(table: DraftTable) -> Money | None:
    """What a row is worth. A header's total would count once for each of its lines."""
    own = [c for c in table.sketch.columns.values() if c.is_number and not names.is_id(c.name)]
    own = [column for column in own if column.distinct > 1]
    named = [
        (rank, column)
        for column in own
        if (rank := names.rank(column.name, names.MONEY)) is not None
        and not names.NOT_SPENT.search(column.name)
    ]
    rank, amount = min(named, key=lambda pair: pair[0], default=(len(names.MONEY), None))
    priced = _price_times_quantity(table)
    if priced and rank >= len(names.MONEY) - 1:
        return priced
    fractions = [column for column in own if not column.is_integer and _is_in_cents(column)]
    is_bare = "c1" in table.columns
    if amount is None and is_bare and len(fractions) == 1:
        amount = fractions[0]
    return Money(sql_name(amount.name), amount.numbers) if amount else None


def _is_in_cents(column: Column) -> bool:
    cents = 100 * column.level_numbers
    return bool(np.allclose(cents, cents.round(), rtol=0, atol=1e-4))


def _price_times_quantity(table: DraftTable) -> Money | None:
    numbers = [column for column in table.columns.values() if column.is_number]
    own = [column for column in numbers if table.owns(column)]
    quantity = next((column for column in own if names.QUANTITY.search(column.name)), None)
    prices = (c for c in (numbers if quantity else own) if names.PRICE.search(c.name))
    if (price := next((c for c in prices if not names.DISCOUNTED.search(c.name)), None)) is None:
        return None
    is_for_all = quantity is None or names.EXTENDED.search(price.name)
    factors = [price] if is_for_all or quantity is None else [price, quantity]
    sql = " * ".join(sql_name(factor.name) for factor in factors)
    values = np.prod([factor.numbers for factor in factors], axis=0)
    for discount in (column for column in own if names.DISCOUNT.search(column.name)):
        is_share = ((discount.level_numbers >= 0) & (discount.level_numbers < 1)).all()
        if is_share and discount.filled_share == 1:
            return Money(
                f"{sql} * (1 - {sql_name(discount.name)})", values * (1 - discount.numbers)
            )
    return Money(sql, values)
