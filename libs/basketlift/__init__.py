"""From warehouse extracts to a ranked list of customers, with evidence that the ranking holds."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Imported on first use, so that a saved model loads where PySpark is not installed.
_HOMES = {
    "run": "basketlift.api",
    "campaign": "basketlift.api",
    "score": "basketlift.api",
    "score_file": "basketlift.api",
    "scoring_query": "basketlift.api",
    "frequent_itemsets": "basketlift.baskets.api",
    "association_rules": "basketlift.baskets.api",
    "frequent_sequences": "basketlift.baskets.sequences.api",
    "sequence_rules": "basketlift.baskets.sequences.api",
    "lift_table": "basketlift.training.evaluation",
    "write_demo": "basketlift.demo",
    "Alarm": "basketlift.errors",
    "ProjectError": "basketlift.errors",
    "DataRefused": "basketlift.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'basketlift' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
