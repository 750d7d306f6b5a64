"""The short way through a transform that has been done before, on an ordinary tensor on a GPU in eager mode."""

from collections.abc import Hashable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .. import _graphs, _plans
from .._arguments import Transform
from .._frameworks import framework_of
from .._transform import CALL, Ready, find_described
from ._operator import is_eager, may_need_derivatives, with_derivatives
from ._transform import TransformRules, adjoint, weights_for


class _Shortcut:
    def __init__(self, ready: Ready, x: Tensor, transform: Transform, conjugates: bool) -> None:
        self.ready, self.plan, self.transform, self.conjugates = ready, ready.plan, transform, conjugates
        self.shape, self.gpu, self.stream = x.shape, x.get_device(), ready.place.framework.stream
        self.needs_scratch = ready.plan.workspace_bytes(CALL) > 0
        self.result: Any = ready.shape, ready.dtype
        self.adjoint = adjoint(*transform)
        self.keeps_shape = self.adjoint.output_shape(ready.shape) == self.shape

    def launch(self, x: Tensor) -> Any:
        if self.needs_scratch:
            return self.ready.run(x)
        result = x.new_empty(self.result[0], dtype=self.result[1])
        if graph := self.plan.run(CALL, (self.stream(self.gpu), None), (x.data_ptr(), result.data_ptr())):
            _graphs.keep(graph, self.plan)
        return result

    def compute(self, x: Tensor) -> Any:
        if not self.conjugates:
            return self.launch(x)
        return self.launch(x).conj_physical_() if self.transform.kind == "rfft" else self.launch(x.conj_physical())

    def run(self, x: Tensor) -> Any:
        if forward_ad._current_level >= 0:
            return with_derivatives(TransformRules, lambda: self.compute(x), x, *self.transform, None, self.conjugates)
        return _with_gradient(x, self) if x.requires_grad and torch.is_grad_enabled() else self.compute(x)

    def pull(self, gradient: Tensor) -> Tensor | None:
        if not (self.keeps_shape and is_eager((gradient,))) or may_need_derivatives((gradient,)):
            return TransformRules.pull((gradient,), None, self.shape, *self.transform, None, self.conjugates)[0]
        kind, axes, lengths, _ = self.transform
        weights = weights_for(gradient, kind, axes, lengths, True) if kind in ("rfft", "irfft") else None
        gradient = gradient * weights if kind == "rfft" else gradient  # type: ignore[operator]
        key = (self.adjoint, self.conjugates, gradient.dtype, gradient.shape, gradient.stride(), self.gpu)
        if known := _plans.find(key):
            result: Tensor = known.compute(gradient)
        else:
            result = TransformRules.compute(gradient, *self.adjoint, None, self.conjugates)
            remember(key, gradient, self.adjoint, self.conjugates)
        return result.mul_(weights) if kind == "irfft" else result  # type: ignore[arg-type]


class _Gradient(torch.autograd.function._SingleLevelFunction):
    @staticmethod
    def forward(ctx: Any, x: Tensor, shortcut: _Shortcut) -> Any:
        ctx.shortcut = shortcut
        return shortcut.compute(x)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, None]:
        return ctx.shortcut.pull(gradients[0]), None


_with_gradient = _Gradient.apply  # type: ignore[attr-defined]


def remember(key: Hashable, x: Tensor, transform: Transform, conjugates: bool) -> None:
    """Keeps the plan that a call has just used, if it took the tensor as it is."""
    ready = find_described(framework_of(x).layout(x), transform, None)
    if ready is not None and x.is_cuda and (x.is_contiguous() or not conjugates):
        _plans.alias(key, _Shortcut(ready, x, transform, conjugates))
