"""Carries the lists and optionals that a gradient needs from one program to another.

A program holds such a value as several arrays, its leaves. TensorFlow expects one variant tensor,
which it may add to another or replace by zeros, so the leaves travel in an optional. Both of those
operations must leave the abstract value, the lengths and the flags as they are. These are
therefore kept as the shapes of empty arrays.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tenfold.tensorflow import _private
from tenfold.tensorflow._private import Tensor

# TensorFlow allows 254 axes.
_NUMBERS_PER_SHAPE = 250


class AbstractValue(NamedTuple):
    """As AbstractValue in formats/tensorflow/import/tensor.h, by its number."""

    number: int
    # For each leaf, whether it holds lengths or flags.
    is_structure: Sequence[bool]


class _Contents(NamedTuple):
    types: list[int]
    # The shape and type of each leaf that is structure, by position.
    structure: dict[int, tuple[tuple[int, ...], np.dtype[np.generic]]]


_contents: dict[int, _Contents] = {}
_ENVELOPE = [tf.int64.as_datatype_enum, tf.variant.as_datatype_enum]


def _wrap(values: list[Tensor]) -> Tensor:
    types = [x._datatype_enum() for x in values]
    return _private.execute("OptionalFromValue", values, ("Toutput_types", types), 1)[0]


def _unwrap(optional: Tensor, types: list[int]) -> list[Tensor]:
    attrs = ("output_types", types, "output_shapes", [None] * len(types))
    return list(_private.execute("OptionalGetValue", [optional], attrs, len(types)))


def _as_shape(numbers: Sequence[int]) -> Tensor:
    shape = _private.eager_constant([0, *numbers], tf.int64)
    attrs = ("T", tf.int64.as_datatype_enum, "Tshape", tf.int64.as_datatype_enum)
    return _private.execute("Reshape", [_private.eager_constant([], tf.int64), shape], attrs, 1)[0]


def pack(abstract: AbstractValue, leaves: list[Tensor]) -> Tensor:
    structure = {i: np.asarray(x) for i, x in enumerate(leaves) if abstract.is_structure[i]}
    numbers = [int(n) for array in structure.values() for n in array.flat]
    starts = range(0, len(numbers) + 1, _NUMBERS_PER_SHAPE)
    parts = [x for i, x in enumerate(leaves) if i not in structure]
    parts += [_as_shape(numbers[start : start + _NUMBERS_PER_SHAPE]) for start in starts]
    if abstract.number not in _contents:
        kinds = {i: (array.shape, array.dtype) for i, array in structure.items()}
        _contents[abstract.number] = _Contents([x._datatype_enum() for x in parts], kinds)
    return _wrap([_as_shape([abstract.number]), _wrap(parts)])


def unpack(packed: Tensor) -> tuple[int, list[Tensor]] | None:
    """The abstract value's number and the leaves, or None for a variant that TensorFlow made."""
    try:
        header, body = _unwrap(packed, _ENVELOPE)
    except tf.errors.InvalidArgumentError:
        return None
    if header.shape.rank != 2 or header.shape[0] != 0:
        return None
    number = header.shape[1]
    types, structure = _contents[number]
    total = sum(math.prod(shape) for shape, _ in structure.values())
    parts = _unwrap(body, types)
    first_shape = len(parts) - 1 - total // _NUMBERS_PER_SHAPE
    leaves = parts[:first_shape]
    numbers = (n for x in parts[first_shape:] for n in x._shape_tuple()[1:])
    for position, (shape, dtype) in structure.items():
        array = np.fromiter(numbers, dtype, math.prod(shape)).reshape(shape)
        leaves.insert(position, _private.eager_constant(array, tf.as_dtype(dtype)))
    return number, leaves
