"""The mining kernel alone, on one thread, against other miners. Each runs in a fork.

The kernel counts itemsets from Arrow arrays of names, and PyFIM from lists. mlxtend and rusket are
handed their one-hot table of frequent items ready made, and list what they find.
"""

import multiprocessing
import os
import resource
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import fim
import mlxtend.frequent_patterns
import pandas as pd
import pyarrow as pa
import rusket
from scipy import sparse
from timing import Timing, print_table, timed
from workloads import Workload, basket_workloads

from basketlift.baskets.blocks import HeldBlocks, block_of
from basketlift.baskets.search import Search
from basketlift.baskets.vocabulary import vocabulary_of
from basketlift.project.baskets import Controls

LIMIT_SECONDS = 20
Miner = Callable[[], int]


def ours(lines: pa.RecordBatch, min_count: int) -> int:
    controls, block = Controls(min_count=min_count), block_of(pa.table(lines))
    search = Search(vocabulary_of(pa.table(block.item_counts()), controls), controls, shards=1)
    mined, _ = search.in_threads(HeldBlocks([block], 1))
    return int(mined.families.sizes(1, search.longest)[0].sum())


def miners(workload: Workload) -> dict[str, tuple[Miner, int]]:
    """Each with the number of times that it is run."""
    lines, least = workload.lines.drop_duplicates().sort_values("basket"), workload.min_count
    baskets = list(lines.groupby("basket")["item"].agg(list))
    row, (column, names) = pd.factorize(lines["basket"])[0], pd.factorize(lines["item"])
    flags = sparse.csc_matrix(([True] * len(lines), (row, column)))
    frequent = flags.getnnz(0) >= least
    with warnings.catch_warnings(action="ignore"):  # pandas warns of its own fill value.
        one_hot = pd.DataFrame.sparse.from_spmatrix(flags[:, frequent], columns=names[frequent])
    batch = pa.record_batch({"key": row, "item": pa.array(lines["item"].tolist())})

    def counted(miner: Any) -> int:
        return int(sum(miner(baskets, supp=-least, report="#").values()))

    def listed(miner: Any) -> int:
        return len(miner(one_hot, (least - 0.5) / len(baskets)))

    return {
        "basketlift": (partial(ours, batch, least), 5),
        "PyFIM FP-growth": (partial(counted, fim.fpgrowth), 5),
        "PyFIM Eclat": (partial(counted, fim.eclat), 5),
        "rusket": (partial(listed, rusket.fpgrowth), 1),
        "mlxtend": (partial(listed, mlxtend.frequent_patterns.fpgrowth), 1),
    }


def in_a_fork(miner: Miner, repeats: int) -> Timing[int] | None:
    """With the memory that it adds; None if it passes the limit."""

    def measure() -> None:
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        found = timed(miner, repeats)
        added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
        sender.send(Timing(found.seconds, found.answer, added // 1000))

    receiver, sender = multiprocessing.Pipe()
    fork = multiprocessing.get_context("fork").Process(target=measure)
    fork.start()
    result = receiver.recv() if receiver.poll(LIMIT_SECONDS) else None
    fork.kill()
    return result


def compare(workload: Workload) -> list[object]:
    contenders = miners(workload)
    itemsets = contenders["basketlift"][0]()
    found = [in_a_fork(*contender) for contender in contenders.values()]
    own, growth, eclat, *_ = found
    assert own and growth and eclat  # noqa: PT018
    # PyFIM leaves out an itemset that every basket holds.
    assert all(itemsets - each.answer in (0, 1) for each in found if each), workload.name
    cells = [f"{t.seconds:.2f} ({t.megabytes:,})" if t else f"over {LIMIT_SECONDS}" for t in found]
    return [workload.name, *cells, own.seconds / min(growth.seconds, eclat.seconds)]


if __name__ == "__main__":
    os.environ["RAYON_NUM_THREADS"] = "1"
    headings = ["Seconds (MB)", "basketlift", "PyFIM FP-growth", "PyFIM Eclat", "rusket", "mlxtend"]
    print_table([*headings, "Ours over PyFIM's faster"], map(compare, basket_workloads()))
