"""`torch.fft`'s transforms. Half-precision input is transformed in single precision."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _plans
from .._arguments import HERMITIAN, OPPOSITE, Transform, describe
from .._placed import Job, Options, fits_one_plan
from ._operator import is_eager, may_need_derivatives
from ._shortcut import remember
from ._transform import differentiable

_INTEGERS = frozenset((int, type(None)))
_COMPUTED = (torch.float32, torch.float64, torch.complex64, torch.complex128)
Numbers = int | Sequence[int] | None


def _into(out: Tensor, result: Tensor) -> Tensor:
    if not (out.is_complex() if result.is_complex() else out.is_floating_point()) or out.device != result.device:
        raise RuntimeError(f"out holds {out.dtype} on {out.device}, and the result {result.dtype} on {result.device}")
    if out.shape != result.shape:
        if out.numel():
            warnings.warn(f"out was resized from {tuple(out.shape)} to {tuple(result.shape)}", stacklevel=4)
        out.resize_(result.shape)
    return out.copy_(result)


def _listed(numbers: Any) -> Any:
    is_one = isinstance(numbers, int | torch.SymInt) or getattr(numbers, "ndim", None) == 0
    return (numbers,) if is_one else numbers


def _key(name: str, x: Tensor, s: Any, dim: Any, norm: Any, is_1d: bool) -> Hashable | None:
    """All that a call depends on, if its arguments are of the usual types. Others could be equal to those."""
    if s is None and norm is None and type(dim) is int:
        return name, is_1d, x.dtype, x.shape, x.stride(), x.get_device(), dim
    key = [name, is_1d, x.dtype, x.shape, x.stride(), x.get_device(), norm]
    for numbers in (s, dim):
        if type(numbers) in (tuple, list, torch.Size):
            numbers = tuple(numbers)
            if not _INTEGERS.issuperset(map(type, numbers)):
                return None
        elif type(numbers) not in _INTEGERS:
            return None
        key.append(numbers)
    return tuple(key) if norm is None or type(norm) is str else None


def _is_direct(x: Tensor, transform: Transform, out: Tensor) -> bool:
    """Whether the plan can write `out` itself."""
    is_plain = is_eager((out,)) and not may_need_derivatives((x, out)) and fits_one_plan(transform, x.ndim)
    is_alike = x.dtype in _COMPUTED and out.dtype in _COMPUTED and out.device == x.device
    return (
        is_plain
        and is_alike
        and out.shape == transform.output_shape(x.shape)
        and out.is_complex() != (transform.kind == "irfft")
    )


def _run(name: str, x: Tensor, s: Any, dim: Any, norm: str | None, out: Tensor | None, is_1d: bool = False) -> Tensor:
    key = _key(name, x, s, dim, norm, is_1d) if is_eager((x,)) else None
    known = None if key is None else _plans.find(key)
    if known is not None and out is None:
        return known.run(x)  # type: ignore[no-any-return]
    if name in HERMITIAN:
        norm = OPPOSITE.get("backward" if norm is None else norm, norm)
    if is_1d:
        transform = describe(HERMITIAN.get(name, name), x.shape, (s,), (dim,), norm, None)
    else:
        lengths = None if s is None else [None if length == -1 else length for length in _listed(s)]
        transform = describe(HERMITIAN.get(name, name), x.shape, lengths, _listed(dim), norm, None)
    if key is not None and out is not None and name not in HERMITIAN and _is_direct(x, transform, out):
        return Job(transform, Options()).run_cached(x, out)  # type: ignore[no-any-return]
    result = differentiable(x, transform, None, name in HERMITIAN)
    if key is not None and known is None:
        remember(key, x, transform, name in HERMITIAN)
    return result if out is None else _into(out, result)


def fft(
    input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The discrete Fourier transform, along one dimension."""
    return _run("fft", input, n, dim, norm, out, is_1d=True)


def fft2(
    input: Tensor, s: Numbers = None, dim: Numbers = (-2, -1), norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The discrete Fourier transform, along two dimensions."""
    return _run("fft", input, s, dim, norm, out)


def fftn(
    input: Tensor, s: Numbers = None, dim: Numbers = None, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The discrete Fourier transform, along any dimensions."""
    return _run("fft", input, s, dim, norm, out)


def ifft(
    input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The inverse transform, along one dimension."""
    return _run("ifft", input, n, dim, norm, out, is_1d=True)


def ifft2(
    input: Tensor, s: Numbers = None, dim: Numbers = (-2, -1), norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The inverse transform, along two dimensions."""
    return _run("ifft", input, s, dim, norm, out)


def ifftn(
    input: Tensor, s: Numbers = None, dim: Numbers = None, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The inverse transform, along any dimensions."""
    return _run("ifft", input, s, dim, norm, out)


def rfft(
    input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The transform of real data, along one dimension."""
    return _run("rfft", input, n, dim, norm, out, is_1d=True)


def rfft2(
    input: Tensor, s: Numbers = None, dim: Numbers = (-2, -1), norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The transform of real data, along two dimensions."""
    return _run("rfft", input, s, dim, norm, out)


def rfftn(
    input: Tensor, s: Numbers = None, dim: Numbers = None, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The transform of real data, along any dimensions."""
    return _run("rfft", input, s, dim, norm, out)


def irfft(
    input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The real signal that has this half spectrum, along one dimension."""
    return _run("irfft", input, n, dim, norm, out, is_1d=True)


def irfft2(
    input: Tensor, s: Numbers = None, dim: Numbers = (-2, -1), norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The real signal that has this half spectrum, along two dimensions."""
    return _run("irfft", input, s, dim, norm, out)


def irfftn(
    input: Tensor, s: Numbers = None, dim: Numbers = None, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The real signal that has this half spectrum, along any dimensions."""
    return _run("irfft", input, s, dim, norm, out)


def hfft(
    input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The real spectrum of the Hermitian signal that has this first half, along one dimension."""
    return _run("hfft", input, n, dim, norm, out, is_1d=True)


def hfft2(
    input: Tensor, s: Numbers = None, dim: Numbers = (-2, -1), norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The real spectrum of the Hermitian signal that has this first half, along two dimensions."""
    return _run("hfft", input, s, dim, norm, out)


def hfftn(
    input: Tensor, s: Numbers = None, dim: Numbers = None, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The real spectrum of the Hermitian signal that has this first half, along any dimensions."""
    return _run("hfft", input, s, dim, norm, out)


def ihfft(
    input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The first half of the Hermitian signal that has this real spectrum, along one dimension."""
    return _run("ihfft", input, n, dim, norm, out, is_1d=True)


def ihfft2(
    input: Tensor, s: Numbers = None, dim: Numbers = (-2, -1), norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The first half of the Hermitian signal that has this real spectrum, along two dimensions."""
    return _run("ihfft", input, s, dim, norm, out)


def ihfftn(
    input: Tensor, s: Numbers = None, dim: Numbers = None, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The first half of the Hermitian signal that has this real spectrum, along any dimensions."""
    return _run("ihfft", input, s, dim, norm, out)
