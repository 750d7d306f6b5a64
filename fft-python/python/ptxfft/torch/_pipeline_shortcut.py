"""The short way through a pipeline that has been done before, on ordinary tensors on a GPU in eager mode."""

from collections.abc import Hashable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .. import _graphs, _plans
from .._pipelines.described import Pipeline
from .._pipelines.run import Ready, find
from .._transform import CALL
from ._operator import is_eager
from ._pipeline import adjoint, apply, pull_input


class Launcher:
    """Makes a plan's call, into a result with the shape and the strides of an earlier one."""

    def __init__(self, ready: Ready, result: Tensor) -> None:
        self.ready, self.plan = ready, ready.plan
        self.gpu, self.stream = result.get_device(), ready.place.framework.stream
        self.needs_scratch = ready.plan.workspace_bytes(CALL) > 0
        self.result = result.shape, result.stride(), result.dtype

    def launch(self, x: Tensor, *operands: Tensor | None) -> Any:
        shape, strides, dtype = self.result
        result = x.new_empty_strided(shape, strides, dtype=dtype)
        if self.needs_scratch:
            return self.ready.fill(result, x, *operands)
        memories = [None if own is None else own.data_ptr() for own in (x, result, *operands)]
        if graph := self.plan.run(CALL, (self.stream(self.gpu), None), memories):
            _graphs.keep(graph, self.plan)
        return result


def layouts(x: Tensor, operand: Tensor | None) -> Hashable:
    other = None if operand is None else (operand.dtype, operand.shape, operand.stride())
    return x.dtype, x.shape, x.stride(), x.get_device(), other


class _Shortcut(Launcher):
    def __init__(self, ready: Ready, result: Tensor, pipeline: Pipeline, x: Tensor, operand: Tensor | None) -> None:
        super().__init__(ready, result)
        self.pipeline, self.shape = pipeline, x.shape
        self.adjoint = adjoint(pipeline, x.shape)
        self.keeps_shape = self.adjoint.output_shape(ready.shape, None if operand is None else operand.shape) == x.shape


class _Gradient(torch.autograd.function._SingleLevelFunction):
    """That of the input alone."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, operand: Tensor | None, shortcut: _Shortcut) -> Any:
        ctx.shortcut = shortcut
        ctx.save_for_backward(operand)
        return shortcut.launch(x, operand)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        shortcut, (operand,) = ctx.shortcut, ctx.saved_tensors
        if shortcut.keeps_shape and is_eager(gradients):
            return shortly(shortcut.adjoint, gradients[0], operand), None, None
        return pull_input(shortcut.pipeline, gradients[0], shortcut.shape, operand, None), None, None


_with_gradient = _Gradient.apply  # type: ignore[attr-defined]


def shortly(pipeline: Pipeline, x: Tensor, operand: Tensor | None) -> Any:
    key = pipeline, layouts(x, operand)
    shortcut, trains = _plans.find(key), torch.is_grad_enabled()
    is_plain = forward_ad._current_level < 0 and not (trains and operand is not None and operand.requires_grad)
    if shortcut and is_plain and not (pipeline.kind == "add" and torch.are_deterministic_algorithms_enabled()):
        return _with_gradient(x, operand, shortcut) if trains and x.requires_grad else shortcut.launch(x, operand)
    result = apply(pipeline, x, operand, None)
    if not shortcut and (ready := find(pipeline, x, operand)):
        _plans.alias(key, _Shortcut(ready, result, pipeline, x, operand))
    return result
