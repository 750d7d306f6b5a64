"""Where the elements of any library's array are."""

import math
from typing import NamedTuple

import numpy

from ._frameworks import Array, framework_of


class Strided(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    # In elements.
    strides: tuple[int, ...]
    # That of index zero.
    address: int
    is_on_host: bool
    # What keeps the memory alive.
    owner: object

    def bounds(self) -> tuple[int, int]:
        """Its lowest address, and the one after its last byte."""
        size = numpy.dtype(self.dtype).itemsize
        reaches = [(n - 1) * stride * size for n, stride in zip(self.shape, self.strides, strict=True)]
        return self.address + sum(min(r, 0) for r in reaches), self.address + sum(max(r, 0) for r in reaches) + size

    def overlaps(self, other: "Strided") -> bool:
        (start, end), (other_start, other_end) = self.bounds(), other.bounds()
        return self.is_on_host == other.is_on_host and start < other_end and other_start < end

    def export(self) -> object:
        start, end = self.bounds()
        return (start, end - start) if self.is_on_host else start


def contiguous(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def strided(array: Array) -> Strided:
    """For an adopted array of NumPy, CuPy or PyTorch."""
    framework = framework_of(array)
    layout = (tuple(array.shape), tuple(framework.strides(array)), framework.address(array))
    return Strided(framework.type_name(array), *layout, framework.ordinal(array) is None, array)
