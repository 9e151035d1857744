"""Arrays inside stored forms. The JSON names each, and one NumPy archive holds them all."""

from typing import Annotated

from pydantic import PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo

from basketlift.models.rows import Array


def _set_aside(array: Array, info: SerializationInfo) -> str:
    assert info.context is not None
    name = f"array_{len(info.context)}"
    info.context[name] = array
    return name


def _looked_up(name: str, info: ValidationInfo) -> Array:
    assert info.context is not None
    return info.context[name]


Stored = Annotated[Array, PlainValidator(_looked_up), PlainSerializer(_set_aside)]
"""The context in which a form is written or read is the mapping from names to arrays."""
