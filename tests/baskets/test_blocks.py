"""Lines to blocks of baskets, against sets in plain Python."""

from collections import Counter, defaultdict

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from basketlift.baskets import blocks
from basketlift.engine import payloads

SCHEMA = pa.schema({"key": "int64", "segment": "string", "item": "string", "later": "bool"})
any_lines = st.lists(
    st.tuples(st.integers(0, 6), st.sampled_from("NS"), st.sampled_from("abcd"), st.booleans()),
    max_size=40,
).map(lambda lines: sorted(lines, key=lambda line: line[:2]))


@given(any_lines, st.integers(1, 9), st.integers(1, 12), st.integers(1, 4), st.integers(1, 300))
def test_baskets_and_counts_do_not_depend_on_where_batches_end(lines, batch, block, largest, size):
    items, is_later = defaultdict(set), defaultdict(lambda: True)
    for key, segment, item, later in lines:
        items[key, segment].add(item)
        is_later[key, segment] &= later
    kept = {basket: held for basket, held in items.items() if len(held) <= largest}
    table = pa.Table.from_pylist(
        [dict(zip(SCHEMA.names, row, strict=True)) for row in lines], SCHEMA
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "LINES_PER_BLOCK", block)
        patch.setattr(payloads, "_BATCH_BYTES", size)
        found = [b.up_to(largest) for b in blocks.blocks_of(filter(len, table.to_batches(batch)))]

    assert [
        set(each.names.take(each.baskets.between(at, at + 1).items).to_pylist())
        for each in found
        for at in range(each.baskets.size)
    ] == list(kept.values())
    counted, expected = Counter(), Counter()
    for row in (row for each in found for row in each.item_counts().to_pylist()):
        counted.update({(row["segment"], row["item"], n): row[n] for n in ("count", "later")})
    for (key, segment), held in kept.items():
        for item in (*held, None):
            expected[segment, item, "count"] += 1
            expected[segment, item, "later"] += is_later[key, segment]
    assert counted == expected


@given(any_lines.flatmap(st.permutations))
def test_lines_in_any_order_are_gathered_into_their_baskets(lines):
    items = defaultdict(set)
    for key, segment, item, _ in lines:
        items[key, segment].add(item)
    rows = [dict(zip(SCHEMA.names, row, strict=True)) for row in lines]
    found = [
        sorted(each.names.take(each.baskets.between(at, at + 1).items).to_pylist())
        for each in blocks.blocks_of(blocks.by_basket(pa.Table.from_pylist(rows, SCHEMA)))
        for at in range(each.baskets.size)
    ]
    assert sorted(found) == sorted(map(sorted, items.values()))
