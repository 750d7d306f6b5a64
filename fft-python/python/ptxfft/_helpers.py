"""What goes with a transform: the order of its bins, their frequencies, and lengths that are fast."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy

from ._arguments import MOST_ELEMENTS, place_of_axis
from ._frameworks import Array, framework_of


def _shift(x: Any, axes: int | Sequence[int] | None, sign: int) -> Array:
    library = framework_of(x).library
    x = numpy.asarray(x) if library is numpy else x
    listed: Any = range(x.ndim) if axes is None else axes if numpy.iterable(axes) else (axes,)
    places = tuple(place_of_axis(axis, x.ndim) for axis in listed)
    return library.roll(x, tuple(sign * (x.shape[axis] // 2) for axis in places), places) if places else x


def fftshift(x: Any, axes: int | Sequence[int] | None = None) -> Array:
    """Moves the zero frequency to the centre of some axes, by default all. The result is where `x` is."""
    return _shift(x, axes, 1)


def ifftshift(x: Any, axes: int | Sequence[int] | None = None) -> Array:
    """The inverse of `fftshift`."""
    return _shift(x, axes, -1)


def _check_device(device: object) -> None:
    if device not in (None, "cpu"):
        raise ValueError(f"frequencies are NumPy arrays, so the device must be 'cpu', not {device!r}; see ptxfft.torch")


def fftfreq(n: int, d: float = 1.0, device: object = None) -> Array:
    """The frequency of each bin of `fft`, for n samples that are `d` apart."""
    _check_device(device)
    return numpy.fft.fftfreq(n, d)


def rfftfreq(n: int, d: float = 1.0, device: object = None) -> Array:
    """The frequency of each bin of `rfft`, for n samples that are `d` apart."""
    _check_device(device)
    return numpy.fft.rfftfreq(n, d)


def next_fast_len(target: int, real: bool = False) -> int:
    """The least length from `target` on with no prime factor above 7.

    For a `real` transform it is also even, unless it is 1, since an odd length costs as much as a complex transform.
    """
    target = operator.index(target)
    if not 0 <= target <= MOST_ELEMENTS:
        raise ValueError(f"the target must be from 0 to {MOST_ELEMENTS}, not {target}")
    if target <= 1:
        return target
    odd_parts = [1]
    for prime in (3, 5, 7):
        for part in odd_parts:
            if part < target:
                odd_parts.append(part * prime)
    return min(part << max(((target - 1) // part).bit_length(), bool(real)) for part in odd_parts)
