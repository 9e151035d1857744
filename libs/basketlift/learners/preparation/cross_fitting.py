"""Steps that learn from the outcome. A training row gets what other entities' rows say of it."""

from typing import Protocol, runtime_checkable

from basketlift.learners.labelled import Labelled
from basketlift.models.rows import Array, uniform_hash

PARTS = 5


@runtime_checkable
class CrossFitted(Protocol):
    def training_columns(self, data: Labelled) -> Array:
        """Each row's, as fitted without its entity's part. Its own label would give it away."""


def part_of(units: Array) -> Array:
    return (uniform_hash(units, 1) * PARTS).astype(int) % PARTS
