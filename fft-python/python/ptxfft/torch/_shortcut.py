"""The short way through a transform that has been done before, on an ordinary tensor on a GPU in eager mode."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from torch import Tensor

from .. import _native, _plans
from .._arguments import Transform
from .._frameworks import framework_of
from .._transform import Ready, find_described
from ._operator import may_need_derivatives, with_derivatives
from ._transform import TransformRules


class _Shortcut(NamedTuple):
    plan: _native.Plan
    ready: Ready
    # The operator's arguments after the tensor.
    settings: tuple[Any, ...]

    def compute(self, x: Tensor) -> Any:
        if not self.settings[-1]:
            return self.ready.run(x)
        return self.ready.run(x).conj_physical_() if self.settings[0] == "rfft" else self.ready.run(x.conj_physical())

    def run(self, x: Tensor) -> Any:
        if may_need_derivatives((x,)):
            return with_derivatives(TransformRules, lambda: self.compute(x), x, *self.settings)
        return self.compute(x)


def remember(key: Hashable, x: Tensor, transform: Transform, conjugates: bool) -> None:
    """Keeps the plan that a call has just used, if it took the tensor as it is."""
    ready = find_described(framework_of(x).layout(x), transform, None)
    if ready is not None and x.is_cuda and (x.is_contiguous() or not conjugates):
        _plans.alias(key, _Shortcut(ready.plan, ready, (*transform, None, conjugates)))
