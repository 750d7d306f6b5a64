"""The convolutions, and what their arguments may be."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _plans
from ._conv_plans import FILTERS, NAMES, TYPES, Options, check
from ._conv_rules import ALL, forward
from ._conv_shortcut import key_of, remember
from ._operator import is_eager

_LAYOUTS = {
    torch.contiguous_format: "contiguous",
    torch.preserve_format: "preserve",
    torch.channels_last: "channels_last",
}


def as_filters(weight: Tensor) -> Tensor:
    """Drops the middle dimension of a `Conv1d`'s weight."""
    return weight.squeeze(1) if weight.ndim == 3 and weight.shape[1] == 1 else weight


def _cast(inputs: list[Any]) -> None:
    """Autocast's type for the signals, if it is on; and one type for the filters that rounds none."""
    device = inputs[0].device.type
    if device != "meta" and torch.is_autocast_enabled(device):
        dtype = torch.get_autocast_dtype(device)
        for place, tensor in enumerate(inputs):
            if tensor is not None and tensor.dtype in TYPES[:3] and tensor.dtype != dtype:
                inputs[place] = tensor.to(torch.float32 if place in FILTERS else dtype)
    dtype, places = inputs[0].dtype, [place for place in FILTERS if inputs[place] is not None]
    if dtype in TYPES[:2] and {inputs[place].dtype for place in places} == {dtype, torch.float32}:
        for place in places:
            inputs[place] = inputs[place].float()


def _broadcast(name: str, gate: Tensor, shape: Sequence[int]) -> Tensor:
    if gate.ndim > len(shape) or any(
        own != 1 and own != size for own, size in zip(gate.shape[::-1], shape[::-1], strict=False)
    ):
        raise ValueError(f"{name} is {tuple(gate.shape)}, which does not broadcast to x's {tuple(shape)}")
    return gate.expand(shape)


def prepare(
    inputs: list[Any], groups: int | None, lookahead: int, activation: str | None, memory_format: torch.memory_format
) -> Options:
    """Changes a call's inputs into those of the operator, and gives its options."""
    if activation not in (None, "silu", "swish"):
        raise ValueError(f"the activation must be None, 'silu' or 'swish', not {activation!r}")
    if memory_format not in _LAYOUTS:
        raise ValueError(f"the memory format must be one of {list(_LAYOUTS)}, not {memory_format}")
    _cast(inputs)
    x, weight = inputs[:2]
    for place in (2, 3):
        if inputs[place] is not None and inputs[place].shape != x.shape:
            inputs[place] = _broadcast(NAMES[place], inputs[place], x.shape)
    if not is_eager(inputs) or x.ndim != 3 or weight.ndim != 2:
        check(inputs)
    if weight.shape[0] != (x.shape[1] if groups is None else groups):
        wanted = f"{x.shape[1]}: one for each channel" if groups is None else f"{groups}: one for each group"
        raise ValueError(f"the weight has {weight.shape[0]} filters, and needs {wanted}")
    if lookahead != 0 and not 0 < lookahead < weight.shape[1]:
        raise ValueError(f"the lookahead is {lookahead}, and must be from 0 to {weight.shape[1] - 1}: the last tap")
    return Options(lookahead, activation is not None, _LAYOUTS[memory_format])


def _convolve(
    given: list[Any], groups: int | None, lookahead: int, activation: str | None, memory_format: torch.memory_format
) -> Tensor:
    given[1] = as_filters(given[1])
    key = key_of(given, groups, lookahead, activation, memory_format)
    known = None if key is None else _plans.find(key)
    if known is not None:
        return known.run(given)  # type: ignore[no-any-return]
    inputs, kept = list(given), 0
    options = prepare(inputs, groups, lookahead, activation, memory_format)
    if torch.is_grad_enabled() and any([tensor is not None and tensor.requires_grad for tensor in inputs]):
        kept = ALL
        if torch.compiler.is_compiling():
            from ._conv_graphs import reserve_size_in_graph

            kept = reserve_size_in_graph(inputs, options)
    y: Tensor = forward(*inputs, *options, kept)[0]
    if key is not None:
        remember(key, given, inputs, options)
    return y


def fft_causal_conv1d(
    x: Tensor,
    weight: Tensor,
    *,
    pre_gate: Tensor | None = None,
    post_gate: Tensor | None = None,
    skip: Tensor | None = None,
    groups: int | None = None,
    bias: Tensor | None = None,
    activation: str | None = None,
    cu_seqlens: Tensor | None = None,
    memory_format: torch.memory_format = torch.contiguous_format,
) -> Tensor:
    """`y[b, c, t] = sum over j of x[b, c, t - j] * weight[c, j]`, for x of (batch, dim, seq_len) with any strides.

    The weight is (dim, kernel_size) or (dim, 1, kernel_size). Its first tap multiplies the current sample, so one that
    was trained in a `Conv1d` or the causal-conv1d package needs `.flip(-1)`. With `groups` it has that many filters,
    and channel c uses filter `c // (dim // groups)`.

    With every option, `y = post_gate * silu(conv(u) + skip[c] * u + bias[c])`, where `u = pre_gate * x`. The gates
    broadcast to x's shape, and the `activation` is None, or "silu" or "swish", which are the same.

    `cu_seqlens` has the int32 offsets of documents that are packed into a batch of 1, each of which is convolved by
    itself. The `memory_format` of the result may be `torch.preserve_format` for x's, or `torch.channels_last`.

    Tensors share one type, except that the weight, the skip term and the bias of a 16-bit x may be float32, and are
    then not rounded. Autocast gives its own type to x and the gates, unless they are float64.
    """
    inputs = [x, weight, pre_gate, post_gate, skip, bias, cu_seqlens]
    return _convolve(inputs, groups, 0, activation, memory_format)


def fft_conv1d(
    x: Tensor,
    weight: Tensor,
    lookahead: int = 0,
    *,
    pre_gate: Tensor | None = None,
    post_gate: Tensor | None = None,
    groups: int | None = None,
    bias: Tensor | None = None,
    activation: str | None = None,
    cu_seqlens: Tensor | None = None,
    memory_format: torch.memory_format = torch.contiguous_format,
) -> Tensor:
    """Samples `lookahead` to `lookahead + seq_len` of the full convolution. `(kernel_size - 1) // 2` centres a filter.

    The other arguments are those of `fft_causal_conv1d`.
    """
    inputs = [x, weight, pre_gate, post_gate, None, bias, cu_seqlens]
    lookahead = lookahead if isinstance(lookahead, int | torch.SymInt) else operator.index(lookahead)
    return _convolve(inputs, groups, lookahead, activation, memory_format)
