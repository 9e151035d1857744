"""A generated shop, and the start of a project file about it."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2024-01-01")
ITEMS = ["bread", "milk", "eggs", "jam", "tea", "Fish & Chips", "soap", "rice"]
PROJECT = """
name: shop
tables:
  sales: {source: sales.csv, time: at}
baskets: {table: sales, basket: basket, item: item, min_count: 5, max_length: 2}
"""


def sales(customers=120, days=150, seed=0):
    """One row a line. Some customers come often, and those who buy tea tend to buy milk."""
    random = np.random.default_rng(seed)
    lines = []
    for customer in range(1, customers + 1):
        for day in np.flatnonzero(random.random(days) < random.choice([0.02, 0.05, 0.2])):
            at = START + pd.Timedelta(days=int(day), minutes=int(random.integers(1440)))
            items = set(random.choice(ITEMS, random.integers(1, 4)))
            items |= {"milk"} if "tea" in items and random.random() < 0.7 else set()
            lines += [
                (customer, f"b{customer}-{day}", at, item, random.integers(1, 40) / 4)
                for item in sorted(items)
            ]
    return pd.DataFrame(lines, columns=["customer", "basket", "at", "item", "amount"])


QUESTION = """
target:
  events: sales
  entity: customer
  cutoffs: {from: 2024-02-01, to: -14d, every: 14d}
  active: 56d
  horizon: 14d
  none: true
features:
  history: {rollup: sales, values: [amount], windows: [28d]}
  pairs: {rules: 5, windows: [28d]}
validation: {folds: 2}
models: {logistic: {penalty: 1}, forest: {trees: 30, min_leaf: 10}}
"""
