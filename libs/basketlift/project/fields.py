"""The kinds of value that several sections of the project file share."""

import os
import re
import unicodedata
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationInfo
from pydantic import model_validator as validator
from pydantic_core import InitErrorDetails, PydanticCustomError, ValidationError

from basketlift.errors import ProjectError, suggest
from basketlift.project.periods import Day, Duration

__all__ = [
    "ColumnName",
    "ColumnNames",
    "Day",
    "Duration",
    "Location",
    "Name",
    "OneOrMore",
    "Section",
    "Switch",
    "Text",
    "Texts",
    "as_text",
    "snake_case",
]


class Section(BaseModel):
    """A block of settings. An unknown key is a mistake, reported beside all the others."""

    model_config = ConfigDict(frozen=True, serialize_by_alias=True)

    @classmethod
    def from_arguments(cls, given: dict[str, Any]) -> Self:
        """The keyword arguments of a function that takes these settings."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            mistakes = (": ".join([*map(str, e["loc"]), e["msg"]]) for e in error.errors())
            raise ProjectError(" ".join(mistakes).replace("Value error, ", "")) from None

    @validator(mode="wrap")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any, validate: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        unknown = [key for key in given if key not in known] if isinstance(given, dict) else []
        if not unknown:
            return validate(given)
        mistakes = [
            _mistake((str(key),), f"Unknown key. {suggest(str(key), known)}") for key in unknown
        ]
        try:
            validate(given)
        except ValidationError as others:
            mistakes += [_mistake(e["loc"], e["msg"], e["type"]) for e in others.errors()]
        raise ValidationError.from_exception_data(cls.__name__, mistakes)


def _mistake(place: tuple[int | str, ...], text: str, kind: Any = "unknown") -> InitErrorDetails:
    return InitErrorDetails(
        type=PydanticCustomError(kind, "{text}", {"text": text}), loc=place, input=None
    )


def snake_case(name: str) -> str:
    """The name that the mart stores: `Customer ID` and `customerID` become `customer_id`."""
    if name in ("_file", "_row"):
        return name
    name = unicodedata.normalize("NFKC", name)
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", "_", name)
    return "_".join(re.findall(r"[^\W_]+", name.lower()))


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def as_text(value: Any) -> str:
    """A value of the file as it would stand in a table: YAML reads `1` and `true` as no text."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _switch(value: Any) -> Any:
    return {} if value is True else None if value is False else value


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        better = snake_case(name)
        example = better if re.fullmatch(r"[a-z][a-z0-9_]*", better) else "sales_2024"
        raise ValueError(
            f"A name is a lower-case letter, then letters, digits or _, such as '{example}'."
        )
    return name


def _against_project_folder(location: str, info: ValidationInfo) -> str:
    if "://" in location or location.startswith("jdbc:"):
        return location.rstrip("/")
    folder = (info.context or {}).get("folder", Path.cwd())
    return os.path.normpath(folder / Path(location).expanduser())


OneOrMore = BeforeValidator(_as_list)
Switch = BeforeValidator(_switch)
"""Lets `true` stand for a section with its defaults, and `false` for none."""
Text = Annotated[str, BeforeValidator(as_text)]
Texts = Annotated[tuple[Text, ...], OneOrMore]
Name = Annotated[str, AfterValidator(_check_name)]
ColumnName = Annotated[str, AfterValidator(snake_case)]
ColumnNames = Annotated[tuple[ColumnName, ...], OneOrMore]
Location = Annotated[str, AfterValidator(_against_project_folder)]
