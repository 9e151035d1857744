"""Generated shops, mined without Spark."""

from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa

from basketlift.baskets.blocks import HeldBlocks, block_of
from basketlift.baskets.findings import strongest_first
from basketlift.baskets.mining import Found
from basketlift.baskets.search import Search
from basketlift.baskets.sequences.kernel.steps import Order
from basketlift.baskets.sequences.mining import mine_held
from basketlift.baskets.vocabulary import count_items
from basketlift.project.baskets import Controls
from basketlift.project.sequences import Sequences
from basketlift.reports.explorer.rule_sets import basket_rules, sequence_rules

STAPLES = [f"staple {number:02}" for number in range(16)]


def lines_of(baskets):
    lines = [(key, item) for key, items in enumerate(baskets) for item in items]
    return pd.DataFrame(lines, columns=["key", "item"])


def grocer(size=3000):
    """Pasta goes with sauce, and more so with cheese. Beer goes with nothing in particular."""
    random, baskets = np.random.default_rng(0), []
    for _ in range(size):
        items = [*random.choice(STAPLES, random.integers(1, 8), replace=False)]
        items += ["BEERS/ALES"] * (random.random() < 0.08)
        items += ["CHEESE"] * (has_cheese := random.random() < 0.3)
        items += ["PASTA"] * (has_pasta := random.random() < 0.15)
        items += ["PASTA SAUCE"] * (random.random() < 0.02 + has_pasta * (0.4 + 0.5 * has_cheese))
        baskets.append(items)
    lines = lines_of([*baskets, *[["ICE"]] * 40, ["TRUFFLE"]])
    return lines.assign(later=lines["key"] % 4 == 0)


def mined(lines, levels=("item",), **settings):
    """`lines` have `key` and the levels, and perhaps `segment` and `later`."""
    controls, by = Controls(**settings), "store" if "segment" in lines else None
    lines, parents = lines.copy(), None
    if len(levels) > 1:
        named = pd.DataFrame({level: f"{level}=" + lines.pop(level) for level in levels})
        pairs = [
            named[list(pair)].set_axis(["item", "other"], axis=1)
            for pair in combinations(levels, 2)
        ]
        parents = pd.concat(pairs).assign(segment=lines.get("segment", "")).drop_duplicates()
        lines = pd.concat(lines.assign(item=named[level]) for level in levels)
    blocks = HeldBlocks([block_of(pa.Table.from_pandas(lines, preserve_index=False))], 1)
    vocabulary = count_items(blocks, controls)
    search = Search(
        vocabulary,
        controls,
        None if parents is None else vocabulary.related(pa.table(parents)),
        levels=levels,
    )
    return Found(None, search, search.run(blocks), levels, by, "later" in lines)


def for_explorer(found):
    return basket_rules(found, *strongest_first(found.rules, found.search.vocabulary), None)


def table_of(found):
    """The rows of results/rules."""
    return pa.table(found.rules.to_arrow(found.search.vocabulary, found.dated)).to_pylist()


def followed(histories, kind="time", item="item", **settings):
    """The explorer's sequence rules. A history has the items of each of its days."""
    events = pd.DataFrame(
        (key, day, name)
        for key, history in enumerate(histories)
        for day, names in history.items()
        for name in names
    ).set_axis(["key", "order", "item"], axis=1)
    if kind == "time":
        events["order"] = pd.to_datetime(events["order"], unit="D")
    settings = Sequences(table="sales", entity="shopper", item=item, **settings)
    return sequence_rules(mine_held(pa.table(events), settings, Order(kind)), settings)
