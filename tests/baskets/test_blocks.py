"""Lines to blocks of baskets, against sets in plain Python."""

from collections import Counter, defaultdict

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from basketlift.baskets import blocks

SCHEMA = pa.schema({"key": "int64", "segment": "string", "item": "string", "later": "bool"})
any_lines = st.lists(
    st.tuples(st.integers(0, 6), st.sampled_from("NS"), st.sampled_from("abcd"), st.booleans()),
    max_size=40,
).map(lambda lines: sorted(lines, key=lambda line: line[:2]))


@given(any_lines, st.integers(1, 9), st.integers(1, 12), st.integers(1, 4))
def test_baskets_and_counts_do_not_depend_on_where_batches_end(lines, batch, block, largest):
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
