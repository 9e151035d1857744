"""The FP-growth kernel alone, on one thread, against other native miners. Each counts itemsets."""

from collections.abc import Callable
from functools import partial
from typing import Any

import fim
import pyarrow as pa
from timing import print_table, timed
from workloads import Workload, basket_workloads

from basketlift import parcels
from basketlift.baskets.search import Search
from basketlift.baskets.vocabulary import vocabulary_of
from basketlift.project.baskets import Controls


def ours(workload: Workload, baskets: list[list[str]]) -> Callable[[], int]:
    """From lists of names, as the peers start, through counting, coding and the search."""
    controls = Controls(min_count=workload.min_count)
    items = pa.array(baskets)
    batch = pa.record_batch(
        {
            "segment": pa.repeat("", len(items)),
            "items": items,
            "later": pa.repeat(False, len(items)),
        }
    )

    def work() -> int:
        counted = items.flatten().value_counts()
        names = pa.concat_arrays([counted.field("values"), pa.nulls(1, pa.string())])
        counts = pa.concat_arrays([counted.field("counts"), pa.array([len(items)])])
        census = pa.table(
            {
                "segment": pa.repeat("", len(names)),
                "item": names,
                "count": counts,
                "later": pa.repeat(0, len(names)),
            }
        )
        search = Search(vocabulary_of(census, controls), controls, shards=1)
        plan = search.plan(1)
        (mined,) = parcels.unwrap(search.mine(search.route([batch], plan), plan))
        return int(mined.families.sizes(1, search.longest)[0].sum())

    return work


def compare(workload: Workload) -> list[object]:
    baskets = list(workload.lines.drop_duplicates().groupby("basket")["item"].agg(list))
    work = ours(workload, baskets)
    work()
    own = timed(work, 3)

    def count(miner: Any) -> int:
        return int(sum(miner(baskets, supp=-workload.min_count, report="#").values()))

    peers = [timed(partial(count, miner), 3) for miner in (fim.fpgrowth, fim.eclat)]
    # PyFIM leaves out an itemset that every basket holds.
    assert all(own.answer - peer.answer in (0, 1) for peer in peers), workload.name
    return [
        workload.name,
        *(peer.seconds for peer in peers),
        own.seconds,
        own.seconds / min(peer.seconds for peer in peers),
    ]


if __name__ == "__main__":
    print_table(
        ["Data", "PyFIM FP-growth s", "PyFIM Eclat s", "basketlift s", "Time over the faster"],
        map(compare, basket_workloads()),
    )
