"""The short way through a convolution that has been done before, on ordinary tensors that it took as they were."""

from collections.abc import Hashable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .. import _plans
from ._conv_plans import Options, adopted, plan_for, reserve_size
from ._conv_rules import ForwardRules
from ._operator import Tensors, is_eager, may_need_derivatives


class _Shortcut:
    def __init__(self, inputs: Sequence[Any], options: Options, trains: bool) -> None:
        self.ready = plan_for(inputs, options, "training" if trains else "inference")
        self.plan, self.options, self.trains, self.shape = self.ready.plan, options, trains, inputs[0].shape
        self.kept_bytes = reserve_size(self.ready) if trains else 0

    def run(self, inputs: Tensors) -> Any:
        return _with_gradients(self, *inputs) if self.trains else self.compute(inputs, None)

    def compute(self, inputs: Sequence[Any], reserve: Tensor | None) -> Any:
        y = inputs[0].new_empty_strided(self.shape, self.ready.output_strides)
        self.ready.run("forward" if reserve is None else "forward into reserve", (*inputs, reserve, y))
        return y

    def pull(self, dy: Tensor, inputs: Sequence[Any], reserve: Tensor | None) -> Tensors:
        # Hooks on saved tensors may have given them back in another form.
        if not is_eager((dy, *inputs)) or may_need_derivatives((dy, *inputs)):
            reserve = inputs[0].new_empty(0, dtype=torch.uint8) if reserve is None else reserve
            return ForwardRules.pull((dy,), None, *inputs, reserve, *self.options)
        inputs = adopted(inputs)
        return plan_for(inputs, self.options, "training", dy.stride()).gradients(dy, inputs, reserve)


class _Gradients(torch.autograd.function._SingleLevelFunction):
    @staticmethod
    def forward(ctx: Any, shortcut: _Shortcut, *inputs: Any) -> Any:
        reserve = inputs[0].new_empty(shortcut.kept_bytes, dtype=torch.uint8) if shortcut.kept_bytes else None
        y = shortcut.compute(inputs, reserve)
        ctx.shortcut = shortcut
        ctx.save_for_backward(*inputs, reserve)
        return y

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        *inputs, reserve = ctx.saved_tensors
        return None, *ctx.shortcut.pull(gradients[0], inputs, reserve), None


_with_gradients = _Gradients.apply  # type: ignore[attr-defined]


def key_of(inputs: Sequence[Any], *settings: Hashable) -> Hashable | None:
    """All that a call depends on, if it may take the short way."""
    if not is_eager(inputs) or forward_ad._current_level >= 0:
        return None
    device = "cuda" if inputs[0].is_cuda else "cpu"
    autocast = torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device)
    kinds = [t if t is None else (t.dtype, t.shape, t.stride(), t.device) for t in inputs]
    return may_need_derivatives(inputs), *settings, autocast, *kinds


def remember(key: Hashable, given: Tensors, inputs: Tensors, options: Options) -> None:
    """Keeps the plan that a call has just used, if its `inputs` were those that it was `given`."""
    if all(own is other for own, other in zip(given, adopted(inputs), strict=True)):
        shortcut = _Shortcut(inputs, options, may_need_derivatives(inputs))
        if shortcut.ready.place.home == shortcut.ready.place.ordinal:
            _plans.alias(key, shortcut)
