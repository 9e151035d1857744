"""What a model predicts, in a form that can be compared and stored."""

import hashlib
import json
from dataclasses import dataclass
from typing import Self

from pydantic_core import to_jsonable_python


@dataclass(frozen=True, eq=False)
class Question:
    """Equal for models that predict the same thing. Store `str(question)`."""

    target: str
    label: str | None
    """How the label is worked out. Format 1 did not record that, so there it is not compared."""

    @classmethod
    def of(cls, target: object, label: str | None) -> Self:
        spelled = json.dumps(to_jsonable_python(target))
        return cls(hashlib.sha256(spelled.encode()).hexdigest(), label)

    @classmethod
    def parse(cls, stored: str | None) -> Self:
        target, _, label = (stored or "").partition(":")
        return cls(target, label or None)

    def __str__(self) -> str:
        return f"{self.target}:{self.label}" if self.label else self.target

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Question) or self.target != other.target:
            return False
        return self.label == other.label or None in (self.label, other.label)

    def __hash__(self) -> int:
        return hash(self.target)
