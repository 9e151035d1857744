"""How hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first call, and keep the machine code on disk for later workers."""
    try:
        return cast(Function, numba.njit(cache=True, error_model="numpy")(function))
    except RuntimeError:  # A read-only executor has nowhere to keep it.
        return cast(Function, numba.njit(error_model="numpy")(function))
