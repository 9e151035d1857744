"""Lines to blocks of baskets, against sets in plain Python."""

from collections import Counter, defaultdict

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from basketlift.baskets import blocks

SCHEMA = pa.schema({"key": "int64", "segment": "string", "item": "string", "later": "bool"})
any_lines = st.lists(
    st.tuples(st.integers(0, 6), st.sampled_from("NS"), st.sampled_from("abcd"), st.booleans()),
    min_size=1,
    max_size=40,
)


@given(any_lines, st.integers(1, 9), st.integers(1, 4))
def test_lines_in_any_order_and_any_batches_give_their_baskets_and_counts(lines, batch, largest):
    items, is_later = defaultdict(set), defaultdict(lambda: True)
    for key, segment, item, later in lines:
        items[key, segment].add(item)
        is_later[key, segment] &= later
    kept = {basket: held for basket, held in items.items() if len(held) <= largest}
    table = pa.Table.from_pylist(
        [dict(zip(SCHEMA.names, row, strict=True)) for row in lines], SCHEMA
    )
    whole = pa.Table.from_batches(table.to_batches(batch))
    block = blocks.block_of(whole).up_to(largest)

    found = [
        sorted(block.names.take(block.baskets.between(at, at + 1).items).to_pylist())
        for at in range(block.baskets.size)
    ]
    assert sorted(found) == sorted(map(sorted, kept.values()))
    counted, expected = Counter(), Counter()
    for row in block.item_counts().to_pylist():
        counted.update({(row["segment"], row["item"], n): row[n] for n in ("count", "later")})
    for (key, segment), held in kept.items():
        for item in (*held, None):
            expected[segment, item, "count"] += 1
            expected[segment, item, "later"] += is_later[key, segment]
    assert counted == expected
