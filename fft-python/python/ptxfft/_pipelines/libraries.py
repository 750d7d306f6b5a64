"""What the pipelines' functions need of an array library. Tensors go through an operator, which has derivatives."""

import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from .._frameworks import Array, framework_of, is_double
from .described import Pipeline
from .run import run

# From a signal, its window and a device, a short-time transform's result.
Way = Callable[[Array, Any, object], Array]


class Arrays:
    """NumPy's and CuPy's."""

    def adopt(self, array: Any, like: Array | None = None) -> Array:
        """An array, which is where `like` is."""
        framework = framework_of(array if like is None else like)
        if like is not None and framework.ordinal(like) is not None:
            array = framework.adopt_beside(array, like)
        return framework.adopt(array)

    def is_complex(self, array: Array) -> bool:
        return bool(array.dtype.kind == "c")

    def is_double(self, array: Array) -> bool:
        return is_double(array.dtype.name)

    def is_integer(self, array: Array) -> bool:
        return array.dtype.kind in "biu"

    def cast(self, array: Array, is_double: bool, is_complex: bool) -> Array:
        return array.astype("fdFD"[is_double + 2 * is_complex], copy=False)

    def rounded(self, array: Array, first: Array, second: Array) -> Array:
        """In the type that two arrays of integers give."""
        return array.round().astype(framework_of(array).library.result_type(first, second))

    def in_parts(self, array: Array) -> Array:
        return framework_of(array).library.stack([array.real, array.imag], -1)

    def zeros(self, like: Array, shape: Sequence[int]) -> Array:
        zeros = framework_of(like).empty(like, shape, like.dtype)
        zeros[...] = 0
        return zeros

    def pad(self, array: Array, before: int, after: int) -> Array:
        """With zeros, along the last axis."""
        return framework_of(array).library.pad(array, [(0, 0)] * (array.ndim - 1) + [(before, after)])

    def require(self, condition: Array, message: str) -> None:
        if not condition:
            raise ValueError(message)

    def signature(self, array: Any, other: Any) -> Hashable | None:
        """All that checks, conversions and derivatives depend on, if it is quickly found."""
        return None

    def can_fuse_powers(self, signal: Array, window: Array | None) -> bool:
        """Whether no derivative needs the spectra."""
        return True

    def fused_powers(self, pipeline: Pipeline, signal: Array, window: Array | None) -> Way:
        """For arrays like these. Its result's last two axes are bins and frames."""
        return lambda signal, window, device: self.apply(pipeline, signal, window, device).swapaxes(-1, -2)

    def apply(self, pipeline: Pipeline, array: Array, operand: Array | None, device: object) -> Array:
        return run(pipeline, array, operand, None if device is None else str(device))

    def floats(self, *arrays: Array) -> list[Array]:
        """In the precision of the most precise."""
        is_double = any([self.is_double(array) for array in arrays])
        return [self.cast(array, is_double, self.is_complex(array)) for array in arrays]


_ARRAYS = Arrays()
# Those that are loaded, for the types that need no closer look.
BY_TYPE: dict[type, Arrays] = {}


def library_of(array: object) -> Arrays:
    if library := BY_TYPE.get(type(array)):
        return library
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(array, torch.Tensor):
        return _ARRAYS
    from ..torch._pipeline_library import TENSORS

    return TENSORS
