"""The operator behind every FFT."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _transform
from .._arguments import OPPOSITE, Transform
from .._frameworks import framework_of
from ._operator import Rules, Tensors, define, is_eager

_ADJOINT = {"fft": "ifft", "ifft": "fft", "rfft": "irfft", "irfft": "rfft"}


def _weights(length: int, later_axes: int, is_inverted: bool, dtype: torch.dtype, device: torch.device) -> Tensor:
    """How many bins each of a half spectrum's stands for, or one over that. Most have a mirror image."""
    bins = torch.arange(length // 2 + 1, device=device)
    counts = (1 + ((bins > 0) & (2 * bins < length))).to(dtype).view(-1, *[1] * later_axes)
    return counts.reciprocal() if is_inverted else counts


@functools.lru_cache(maxsize=8)
def _kept_weights(stream: int, *settings: Any) -> Tensor:
    """They are kept for the stream that made them, and never go into a graph."""
    with torch.inference_mode(False):
        return _weights(*settings)


def adjoint(kind: str, axes: Sequence[int], lengths: Sequence[int], norm: str) -> Transform:
    """A real transform's also needs `weights_for` on its complex side."""
    return Transform(_ADJOINT[kind], tuple(axes), tuple(lengths), OPPOSITE[norm])


def weights_for(gradient: Tensor, kind: str, axes: Sequence[int], lengths: Sequence[int], is_plain: bool) -> Tensor:
    """The weights in the adjoint of a real transform. A gradient `is_plain` if it is eager and on a GPU."""
    settings = lengths[-1], gradient.ndim - 1 - axes[-1], kind == "rfft", gradient.dtype.to_real(), gradient.device
    if is_plain and not torch.cuda.is_current_stream_capturing():
        return _kept_weights(framework_of(gradient).stream(gradient.get_device()), *settings)
    return _weights(*settings)


class TransformRules(Rules):
    """A real transform that `conjugates` its complex side is a Hermitian one."""

    schema = (
        "transform(Tensor x, str kind, SymInt[] axes, SymInt[] lengths, str norm, str? device=None,"
        " bool conjugates=False) -> Tensor"
    )
    tensor_count = 1
    is_linear = True

    @staticmethod
    def compute(
        x: Tensor,
        kind: str,
        axes: Sequence[int],
        lengths: Sequence[int],
        norm: str,
        device: str | None = None,
        conjugates: bool = False,
    ) -> Any:
        transform = Transform(kind, tuple(axes), tuple(lengths), norm)
        result = _transform.described(x.conj() if conjugates else x, transform, device)
        return result.conj_physical_() if conjugates and kind == "rfft" else result

    @staticmethod
    def describe(x: Tensor, kind: str, axes: Sequence[int], lengths: Sequence[int], norm: str, *_: object) -> Tensor:
        dtype = x.dtype.to_real() if kind == "irfft" else x.dtype.to_complex()
        return x.new_empty(Transform(kind, tuple(axes), tuple(lengths), norm).output_shape(x.shape), dtype=dtype)

    @staticmethod
    def push(tangents: Tensors, shape: Sequence[int], *settings: Any) -> Any:
        return _operator(tangents[0], *settings)

    @staticmethod
    def pull(
        gradients: Sequence[Tensor],
        wanted: object,
        shape: Sequence[int],
        kind: str,
        axes: Sequence[int],
        lengths: Sequence[int],
        norm: str,
        *rest: Any,
    ) -> Tensors:
        gradient = gradients[0]
        if kind in ("rfft", "irfft"):
            weights = weights_for(gradient, kind, axes, lengths, gradient.is_cuda and is_eager(gradients))
            gradient = gradient * weights if kind == "rfft" else gradient
        result = _operator(gradient, _ADJOINT[kind], axes, lengths, OPPOSITE[norm], *rest)
        result = result * weights if kind == "irfft" else result
        if is_eager((result,)) and result.shape == shape:
            return (result,)
        changes = [change for axis in reversed(range(result.ndim)) for change in (0, shape[axis] - result.shape[axis])]
        return (torch.nn.functional.pad(result, changes) if any(changes) else result,)

    @staticmethod
    def batch(info: object, dims: Sequence[int], x: Tensor, kind: str, axes: Sequence[int], *rest: Any) -> Any:
        return _operator(x.movedim(dims[0], 0), kind, [axis + 1 for axis in axes], *rest), 0


_operator = define(TransformRules)


def is_double(x: Tensor) -> bool:
    """Whether PyTorch computes with this tensor in double precision."""
    dtype = x.dtype if x.is_floating_point() or x.is_complex() else torch.get_default_dtype()
    return dtype in (torch.float64, torch.complex128)


def differentiable(x: Tensor, transform: Transform, device: str | None = None, conjugates: bool = False) -> Tensor:
    if transform.kind == "rfft" and x.is_complex():
        raise TypeError(f"a real transform cannot take a tensor of {x.dtype}")
    if len(set(transform.axes)) < len(transform.axes):
        x = x.conj() if conjugates else x
        for step in transform.steps():
            x = differentiable(x, step, device)
        return x.conj().resolve_conj() if conjugates else x
    real, complex_ = (torch.float64, torch.complex128) if is_double(x) else (torch.float32, torch.complex64)
    dtype = real if transform.kind == "rfft" else complex_
    x = x if x.dtype == dtype else x.to(dtype)
    if not transform.axes:
        return x.clone()
    result: Tensor = _operator(x, *transform, device, conjugates)
    return result
