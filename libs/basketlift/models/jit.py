"""How hot loops are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, **options: bool) -> Function:
    """Compile on first call, and keep the machine code on disk for later workers."""
    jit = partial(numba.njit, function, nogil=True, error_model="numpy", **options)
    try:
        return cast(Function, jit(cache=True))
    except RuntimeError:  # A read-only executor has nowhere to keep it.
        return cast(Function, jit())


def in_place(function: Function) -> Function:
    """Compile a function that makes no array, and so need not count references at every call."""
    return compiled(function, _nrt=False)


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the cache. Any index is harmless."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])

    return numba.void(array, index), code


@intrinsic
def popcount(typing: Any, word: Any) -> Any:
    """How many bits of an integer are set."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return word(word), code
