"""The causal convolution."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import has_static_value

from .. import _native, _plans
from .._devices import Place, place_of

_NAMES = ("x", "weight", "pre_gate", "post_gate", "skip")
_TYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


class _Settings(NamedTuple):
    dtype: str
    x: tuple[int, ...]
    weight: tuple[int, ...]
    extras: tuple[bool, ...]
    trains: bool


def _check(inputs: Sequence[Tensor | None]) -> None:
    x, weight = inputs[0], inputs[1]
    if x is None or weight is None or x.ndim != 3 or weight.ndim != 2:
        raise ValueError("x must be (batch, dim, seq_len), and the weight (dim, kernel_size)")
    if x.dtype not in _TYPES:
        raise TypeError(f"x must hold float16, bfloat16, float32 or float64, not {x.dtype}")
    for name, tensor, shape in zip(
        _NAMES, inputs, (x.shape, weight.shape, x.shape, x.shape, x.shape[1:2]), strict=True
    ):
        if tensor is not None and tensor.dtype != x.dtype:
            raise TypeError(f"{name} holds {tensor.dtype}, and must hold {x.dtype} as x does")
        if tensor is not None and (tensor.shape != shape or tensor.device != x.device):
            raise ValueError(
                f"{name} is {tuple(tensor.shape)} on {tensor.device}, and must be {tuple(shape)} on {x.device}"
            )


def _plan(x: Tensor, weight: Tensor, extras: Sequence[Tensor | None], trains: bool) -> tuple[Place, _native.ConvPlan]:
    place, shapes = place_of(x), [tuple(map(int, tensor.shape)) for tensor in (x, weight)]
    has = tuple(extra is not None for extra in extras)
    settings = _Settings(place.framework.type_name(x), shapes[0], shapes[1], has, trains)
    return place, _plans.get((settings, place.ordinal), place, lambda: _native.ConvPlan(place.device, settings))


def _reserve_bytes(place: Place, plan: _native.ConvPlan, keeps: bool) -> int:
    """A host tensor cannot hold what a GPU keeps."""
    return plan.reserve_bytes if keeps and place.home == place.ordinal else 0


def _run(
    place: Place,
    plan: _native.ConvPlan,
    inputs: Sequence[Tensor | None],
    reserve: Tensor,
    y: Tensor,
    gradients: Sequence[Tensor | None] | None,
) -> None:
    def export(tensor: Tensor | None) -> object:
        return None if tensor is None else place.framework.export(place.framework.adopt(tensor).contiguous())

    has_reserve = reserve.numel() > 0
    queue = place.queue(y, plan.workspace_bytes_with_reserve if has_reserve else plan.workspace_bytes)
    written = None if gradients is None else [export(gradient) for gradient in gradients]
    if plan.run(
        queue, [export(tensor) for tensor in inputs], export(reserve) if has_reserve else None, export(y), written
    ):
        _plans.pin(plan)


@torch.library.custom_op("ptxfft::causal_conv", mutates_args=())
def _forward(
    x: Tensor, weight: Tensor, pre: Tensor | None, post: Tensor | None, skip: Tensor | None, keeps: bool
) -> tuple[Tensor, Tensor]:
    """Gives the result, and the reserve, which is empty unless it `keeps`."""
    _check((x, weight, pre, post, skip))
    place, plan = _plan(x, weight, (pre, post, skip), keeps)
    y, reserve = x.new_empty(x.shape), x.new_empty(_reserve_bytes(place, plan, keeps), dtype=torch.uint8)
    _run(place, plan, (x, weight, pre, post, skip), reserve, y, None)
    return y, reserve


@_forward.register_fake
def _describe_forward(
    x: Tensor, weight: Tensor, pre: Tensor | None, post: Tensor | None, skip: Tensor | None, keeps: bool
) -> tuple[Tensor, Tensor]:
    size = _reserve_bytes(*_plan(x, weight, (pre, post, skip), True), True) if keeps else 0
    return x.new_empty(x.shape), x.new_empty(size, dtype=torch.uint8)


@torch.library.custom_op("ptxfft::causal_conv_backward", mutates_args=())
def _backward(
    dy: Tensor, reserve: Tensor, x: Tensor, weight: Tensor, pre: Tensor | None, post: Tensor | None, skip: Tensor | None
) -> list[Tensor]:
    """Gives the gradient of each input that there is."""
    inputs = (x, weight, pre, post, skip)
    _check(inputs)
    _check((x, weight, dy, None, None))
    gradients = [None if tensor is None else tensor.new_empty(tensor.shape) for tensor in inputs]
    _run(*_plan(x, weight, inputs[2:], True), inputs, reserve, dy, gradients)
    return [gradient for gradient in gradients if gradient is not None]


@_backward.register_fake
def _describe_backward(dy: Tensor, reserve: Tensor, *inputs: Tensor | None) -> list[Tensor]:
    return [tensor.new_empty(tensor.shape) for tensor in inputs if tensor is not None]


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(output[1], *inputs[:5])


def _differentiate(ctx: Any, dy: Tensor | None, _: object) -> tuple[Tensor | None, ...]:
    if dy is None:
        return (None,) * 6
    reserve, *inputs = ctx.saved_tensors
    gradients = iter(_backward(dy, reserve, *inputs))
    return (*[None if tensor is None else next(gradients) for tensor in inputs], None)


_forward.register_autograd(_differentiate, setup_context=_remember)


def fft_causal_conv1d(
    x: Tensor,
    weight: Tensor,
    *,
    pre_gate: Tensor | None = None,
    post_gate: Tensor | None = None,
    skip: Tensor | None = None,
    groups: int | None = None,
) -> Tensor:
    """`y[b, c, t] = sum over j of x[b, c, t - j] * weight[c, j]`, for x of (batch, dim, seq_len).

    With gates of x's shape and a skip of (dim,), `y = post_gate * (conv(pre_gate * x) + skip[c] * pre_gate * x)`.
    With `groups`, the weight is (groups, kernel_size) and channel c uses filter `c // (dim // groups)`. Tensors share
    one type; autocast gives them its own, unless they are float64.
    """
    inputs = [x, weight, pre_gate, post_gate, skip]
    if torch.is_autocast_enabled(x.device.type):
        dtype = torch.get_autocast_dtype(x.device.type)
        inputs = [t.to(dtype) if t is not None and t.dtype in _TYPES[:3] else t for t in inputs]
    _check(inputs)
    if weight.shape[0] != (x.shape[1] if groups is None else groups):
        wanted = f"{x.shape[1]}: one for each channel" if groups is None else f"{groups}: one for each group"
        raise ValueError(f"the weight has {weight.shape[0]} filters, and needs {wanted}")
    keeps = torch.is_grad_enabled() and any(tensor is not None and tensor.requires_grad for tensor in inputs)
    # The reserve's size depends on the shapes, so a graph for many shapes transforms the filters again instead.
    if torch.compiler.is_compiling():
        keeps = keeps and all(has_static_value(size) for size in (*x.shape, *weight.shape))
    y: Tensor = _forward(*inputs, keeps)[0]
    return y
