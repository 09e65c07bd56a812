"""Sets as rows of 64-bit words: member v is bit v % 64 of word v // 64."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from causalweave.arrays import Bools, Ints
from causalweave.parallel import inlined


def pack(members: Bools) -> Ints:
    """Bitsets from the last axis of a boolean array."""
    padded = np.zeros((*members.shape[:-1], -(-members.shape[-1] // 64) * 64), np.bool_)
    padded[..., : members.shape[-1]] = members
    return np.packbits(padded, axis=-1, bitorder="little").view(np.int64)


def unpack(bitsets: Ints, count: int) -> Bools:
    """The inverse of `pack`, for sets drawn from `count` members."""
    octets = np.ascontiguousarray(bitsets).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=count, bitorder="little").view(np.bool_)


@intrinsic
def lowest_bit(_typing: Any, word: Any) -> Any:
    """The position of a non-zero word's lowest set bit."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return word(word), generate


@intrinsic
def bit_count(_typing: Any, word: Any) -> Any:
    """The number of set bits in a word."""
    return word(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@inlined
def holds(bitsets: Ints, row: int, variable: int) -> bool:
    return (bitsets[row, variable >> 6] >> (variable & 63)) & 1 != 0


@inlined
def toggle(bitsets: Ints, row: int, variable: int) -> None:
    bitsets[row, variable >> 6] ^= 1 << (variable & 63)


@inlined
def overlap(left: Ints, left_row: int, right: Ints, right_row: int) -> bool:
    shared = left[left_row, 0] & right[right_row, 0]
    for word in range(1, left.shape[1]):
        shared |= left[left_row, word] & right[right_row, word]
    return shared != 0
