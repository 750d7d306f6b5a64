"""The short way through a call with `out` or options that is like an earlier one, on PyTorch's or CuPy's GPU arrays."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from . import _native
from ._devices import Place
from ._frameworks import Array, framework_of
from ._strided import Strided
from ._transform import CALL


class Into(NamedTuple):
    """A plan that writes `out` itself."""

    plan: _native.Plan
    place: Place
    # The distances from the input's lowest address to the output's at which they overlap.
    clashes: range

    @classmethod
    def between(cls, plan: _native.Plan, place: Place, source: Strided, target: Strided) -> "Into":
        sizes = [end - start for start, end in (source.bounds(), target.bounds())]
        return cls(plan, place, range(0) if source.address == target.address else range(1 - sizes[1], sizes[0]))

    def run(self, array: Array, out: Array) -> Array | None:
        """Gives `out`, unless it is too near."""
        plan, place, clashes = self
        framework = place.framework
        memories: Any = framework.export(array), framework.export(out)
        if memories[1] - memories[0] in clashes:
            return None
        place.run(plan, CALL, array, memories, (array, out))
        framework.note_stores(out)
        return out


def key_of(array: Any, out: Any) -> Hashable | None:
    """All that a plan depends on in the arrays, if they are on a GPU and it can take them as they are."""
    framework = framework_of(array)
    if framework.ordinal(array) is None or framework.is_traced(array) or framework.adopt(array) is not array:
        return None
    if out is None:
        return framework.layout(array)
    if framework_of(out) is not framework or not framework.takes_stores(out):
        return None
    return framework.layout(array), framework.layout(out), framework.address(array) == framework.address(out)


def again(known: Any, array: Array, out: Array | None) -> Array | None:
    """The result by what was remembered for these arrays' key, if there is any and it serves."""
    try:
        return known and (known.run(array) if out is None else known.run(array, out))
    except MemoryError:
        # The long way makes room.
        return None
