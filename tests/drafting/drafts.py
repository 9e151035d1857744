"""A generated warehouse, and drafts as a user reads and edits them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from basketlift.project.loading import load_project

START = pd.Timestamp("2022-01-01")


@dataclass
class Draft:
    text: str
    folder: Path

    @property
    def settings(self):
        return YAML(typ="safe").load(self.text)

    def of_tables(self, setting):
        tables = self.settings["tables"].items()
        return {name: table[setting] for name, table in tables if setting in table}

    @property
    def baskets(self):
        return tuple(self.settings["baskets"][key] for key in ("table", "basket", "item"))

    @property
    def offered(self):
        return [line for line in self.text.split("\n") if line.startswith("# target:")]

    @property
    def targets(self):
        return [YAML(typ="safe").load(line[2:])["target"] for line in self.offered]

    def file(self, question=None):
        """The project file, with that question uncommented."""
        line = "" if question is None else self.offered[question]
        path = self.folder / "project.yaml"
        path.write_text(self.text.replace(line, line[2:]), encoding="utf-8")
        return path

    def project(self, question=None):
        return load_project(self.file(question))


def warehouse(
    customers=200, days=500, every=20, seed=0, groups=("Tea", "Soap", "Rice", "Jam", "Oil")
):
    """Orders come about `every` so many days. Lines have neither a date nor a customer."""
    random = np.random.default_rng(seed)
    chance = random.choice([0.3, 1, 2], customers) / every
    day, customer = np.nonzero(random.random((days, customers)) < chance)
    placed = START + pd.to_timedelta(day, "D")
    orders = {
        "order_id": np.arange(len(day)) + 1,
        "customer_id": customer + 1,
        "shipped_date": placed + pd.Timedelta(days=3),
        "order_date": placed,
    }
    sizes = random.integers(1, 5, len(day))
    lines = {
        "order_id": np.repeat(orders["order_id"], sizes),
        "product_id": np.concatenate([random.choice(60, n, replace=False) + 1 for n in sizes]),
        "quantity": random.geometric(0.3, sizes.sum()),
        "price": random.integers(100, 2000, sizes.sum()) / 100,
    }
    products = {
        "product_id": np.arange(60) + 1,
        "product_name": [f"Good {number}" for number in range(60)],
        "category": np.resize(groups, 60),
        "added": START - pd.to_timedelta(random.integers(1, 900, 60), "D"),
    }
    people = {
        "customer_id": np.arange(customers) + 1,
        "age": random.integers(18, 90, customers),
        "opened": START - pd.to_timedelta(random.integers(1, 900, customers), "D"),
    }
    tables = {"orders": orders, "lines": lines, "products": products, "customers": people}
    return {name: pd.DataFrame(columns) for name, columns in tables.items()}


def league(players=900, seasons=12):
    """A row for each player and season. Whoever misses one has nearly always retired."""
    random = np.random.default_rng(0)
    first = random.integers(-4, seasons, players)
    last = first + random.geometric(0.2, players)
    player, season = np.nonzero(
        (np.arange(seasons) >= first[:, None]) & (np.arange(seasons) < last[:, None])
    )
    games = pd.DataFrame({"player_id": player + 1000, "season": 2001 + season})
    games["goals"] = random.poisson(5, len(games))
    games["role"] = np.array(["back", "wing", "keeper"])[(player + (season > 9)) % 3]
    return games


def flat(tables):
    """One row a line, with its order's and its product's columns."""
    lines = tables["lines"].merge(tables["orders"]).merge(tables["products"])
    return lines.drop(columns=["added", "shipped_date"])
