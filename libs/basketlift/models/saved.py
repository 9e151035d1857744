"""A model as it is stored: a card and the forms as JSON, and the forms' arrays."""

import json
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np
from pydantic import BaseModel, TypeAdapter

import basketlift
from basketlift.errors import ProjectError
from basketlift.models.card import Card
from basketlift.models.inputs import Input
from basketlift.models.migration.format_1 import read_format_1
from basketlift.models.model import Model
from basketlift.models.rows import Array

FORMAT = 2


class _Group(BaseModel):
    inputs: list[Input] = []


class _Plan(BaseModel):
    """As much of a feature plan, of any format, as scoring needs."""

    groups: dict[str, _Group]
    classes: tuple[str, ...] = ()
    arms: tuple[str, ...] = ()


@dataclass(frozen=True)
class SavedModel:
    model: Model
    card: Card

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        heading = {"format": FORMAT, "basketlift": basketlift.__version__}
        card = heading | self.card.model_dump(mode="json")
        arrays: dict[str, Array] = {}
        forms = _forms().dump_python(self.model, context=arrays)
        (folder / "card.json").write_text(json.dumps(card), encoding="utf-8")
        (folder / "model.json").write_text(json.dumps(forms), encoding="utf-8")
        np.savez(folder / "arrays.npz", allow_pickle=False, **arrays)

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            stored = json.loads((folder / "card.json").read_text(encoding="utf-8"))
            number = _known_format(stored.pop("format", None), stored.pop("basketlift", None))
            card = Card.model_validate(stored)
            return cls(read_format_1(folder, card) if number == 1 else _read_forms(folder), card)
        except (OSError, EOFError, ValueError, KeyError, BadZipFile) as error:
            cause = " ".join(str(error).split())[:200]
            raise ProjectError(
                f"The files of this model are damaged: {cause}.",
                "Restore them from a backup, or train again.",
            ) from error

    @property
    def inputs(self) -> list[Input]:
        return [each for group in self._plan.groups.values() for each in group.inputs]

    @property
    def classes(self) -> tuple[str, ...]:
        return self._plan.classes

    @property
    def arms(self) -> tuple[str, ...]:
        return self._plan.arms

    @cached_property
    def _plan(self) -> _Plan:
        return _Plan.model_validate(self.card.plan)

    def knows_later_than(self, day: date) -> bool:
        return self.card.as_of is not None and self.card.as_of > day


@cache
def _forms() -> TypeAdapter[Model]:
    return TypeAdapter(Model)


def _known_format(number: object, release: str | None) -> int:
    if type(number) is int and 1 <= number <= FORMAT:
        return number
    if type(number) is int and number > FORMAT:
        raise ProjectError(
            f"This model has format {number}, from basketlift {release}, and this release reads "
            f"up to {FORMAT}.",
            "Upgrade basketlift.",
        )
    stated = "states no format" if number is None else f"has the unknown format {number!r}"
    raise ProjectError(f"This model's card {stated}.", "Restore it from a backup, or train again.")


def _read_forms(folder: Path) -> Model:
    forms = json.loads((folder / "model.json").read_text(encoding="utf-8"))
    with np.load(folder / "arrays.npz", allow_pickle=False) as arrays:
        return _forms().validate_python(forms, context=arrays)
