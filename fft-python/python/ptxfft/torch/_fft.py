"""`torch.fft`'s functions. Half-precision input is transformed in single precision."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _transform
from .._arguments import OPPOSITE, Transform, describe
from .._frameworks import framework_of


@torch.library.custom_op("ptxfft::transform", mutates_args=())
def _operator(x: Tensor, kind: str, axes: Sequence[int], lengths: Sequence[int], norm: str) -> Tensor:
    result: Tensor = _transform.run(framework_of(x).adopt(x), Transform(kind, tuple(axes), tuple(lengths), norm))
    return result


@_operator.register_fake
def _describe(x: Tensor, kind: str, axes: Sequence[int], lengths: Sequence[int], norm: str) -> Tensor:
    dtype = x.dtype.to_real() if kind == "irfft" else x.dtype.to_complex()
    return x.new_empty(Transform(kind, tuple(axes), tuple(lengths), norm).output_shape(x.shape), dtype=dtype)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.shape, ctx.settings = inputs[0].shape, inputs[1:]


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None, None]:
    kind, axes, lengths, norm = ctx.settings
    adjoint = {"fft": "ifft", "ifft": "fft", "rfft": "irfft", "irfft": "rfft"}[kind]
    if kind in ("rfft", "irfft"):
        # Each bin but the first and an even length's last also stands for its mirror image.
        bins = torch.arange(lengths[-1] // 2 + 1, device=gradient.device)
        counts = (1 + ((bins > 0) & (2 * bins < lengths[-1]))).view(-1, *[1] * (gradient.ndim - 1 - axes[-1]))
        gradient = gradient / counts if kind == "rfft" else gradient
    result = _operator(gradient, adjoint, axes, lengths, OPPOSITE[norm])
    result = result * counts if kind == "irfft" else result
    changes = [change for axis in reversed(range(result.ndim)) for change in (0, ctx.shape[axis] - result.shape[axis])]
    if any(changes):
        result = torch.nn.functional.pad(result, changes)
    return result, None, None, None, None


_operator.register_autograd(_backward, setup_context=_remember)


def differentiable(x: Tensor, transform: Transform) -> Tensor:
    if transform.kind == "rfft" and x.is_complex():
        raise TypeError(f"a real transform cannot take a tensor of {x.dtype}")
    if len(set(transform.axes)) < len(transform.axes):
        for step in transform.steps():
            x = differentiable(x, step)
        return x
    is_wide = x.dtype in (torch.float64, torch.complex128)
    real, complex_ = (torch.float64, torch.complex128) if is_wide else (torch.float32, torch.complex64)
    x = x.to(real if transform.kind == "rfft" else complex_)
    return (
        _operator(x, transform.kind, transform.axes, transform.lengths, transform.norm) if transform.axes else x.clone()
    )


def _along_several(
    kind: str, x: Tensor, s: Sequence[int] | None, dim: int | Sequence[int] | None, norm: str | None
) -> Tensor:
    return differentiable(x, describe(kind, x.shape, s, (dim,) if isinstance(dim, int) else dim, norm))


def fft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """The discrete Fourier transform, along one dimension."""
    return differentiable(input, describe("fft", input.shape, (n,), (dim,), norm, None))


def fft2(
    input: Tensor, s: Sequence[int] | None = None, dim: int | Sequence[int] | None = (-2, -1), norm: str | None = None
) -> Tensor:
    """The discrete Fourier transform, along two dimensions."""
    return _along_several("fft", input, s, dim, norm)


def fftn(
    input: Tensor, s: Sequence[int] | None = None, dim: int | Sequence[int] | None = None, norm: str | None = None
) -> Tensor:
    """The discrete Fourier transform, along any dimensions."""
    return _along_several("fft", input, s, dim, norm)


def ifft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """The inverse transform, along one dimension."""
    return differentiable(input, describe("ifft", input.shape, (n,), (dim,), norm, None))


def ifft2(
    input: Tensor, s: Sequence[int] | None = None, dim: int | Sequence[int] | None = (-2, -1), norm: str | None = None
) -> Tensor:
    """The inverse transform, along two dimensions."""
    return _along_several("ifft", input, s, dim, norm)


def ifftn(
    input: Tensor, s: Sequence[int] | None = None, dim: int | Sequence[int] | None = None, norm: str | None = None
) -> Tensor:
    """The inverse transform, along any dimensions."""
    return _along_several("ifft", input, s, dim, norm)


def rfft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """The transform of real data, along one dimension."""
    return differentiable(input, describe("rfft", input.shape, (n,), (dim,), norm, None))


def rfft2(
    input: Tensor, s: Sequence[int] | None = None, dim: int | Sequence[int] | None = (-2, -1), norm: str | None = None
) -> Tensor:
    """The transform of real data, along two dimensions."""
    return _along_several("rfft", input, s, dim, norm)


def rfftn(
    input: Tensor, s: Sequence[int] | None = None, dim: int | Sequence[int] | None = None, norm: str | None = None
) -> Tensor:
    """The transform of real data, along any dimensions."""
    return _along_several("rfft", input, s, dim, norm)


def irfft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """The real signal that has this half spectrum, along one dimension."""
    return differentiable(input, describe("irfft", input.shape, (n,), (dim,), norm, None))


def irfft2(
    input: Tensor, s: Sequence[int] | None = None, dim: int | Sequence[int] | None = (-2, -1), norm: str | None = None
) -> Tensor:
    """The real signal that has this half spectrum, along two dimensions."""
    return _along_several("irfft", input, s, dim, norm)


def irfftn(
    input: Tensor, s: Sequence[int] | None = None, dim: int | Sequence[int] | None = None, norm: str | None = None
) -> Tensor:
    """The real signal that has this half spectrum, along any dimensions."""
    return _along_several("irfft", input, s, dim, norm)


def hfft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """The real spectrum of a Hermitian signal, from its first half."""
    return irfft(input.conj_physical(), n, dim, OPPOSITE.get(norm or "backward", norm))


def ihfft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """The first half of the Hermitian signal that has this real spectrum."""
    return rfft(input, n, dim, OPPOSITE.get(norm or "backward", norm)).conj_physical()
