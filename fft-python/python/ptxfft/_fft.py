"""`numpy.fft`'s functions, with one more argument: `device` is "auto", "cpu", "emulator", "cuda" or "cuda:K"."""

from collections.abc import Sequence
from typing import Any

import numpy

from ._arguments import OPPOSITE
from ._frameworks import Array, framework_of
from ._transform import call, traced


def into(out: Array | None, result: Array) -> Array:
    if out is None:
        return result
    if tuple(out.shape) != tuple(result.shape):
        raise ValueError(f"out has shape {tuple(out.shape)}, and the result {tuple(result.shape)}")
    library = framework_of(result).library
    if hasattr(library, "copyto"):
        library.copyto(out, result, casting="same_kind")
    elif library.can_cast(result.dtype, out.dtype):
        out.copy_(result)
    else:
        raise TypeError(f"out holds {out.dtype}, and the result {result.dtype}")
    return out


def _narrowed(a: Any, signal: Array) -> Array:
    """NumPy keeps float16 from a real spectrum to its signal."""
    return signal.astype("float16") if isinstance(a, numpy.ndarray) and a.dtype.char == "e" else signal


def hermitian(is_inverse: bool, a: Any, s: Any, axes: Any, norm: Any, device: object, whole: int | None = -1) -> Array:
    """The transform of a signal with a real spectrum, or its inverse."""
    framework, norm = framework_of(a), OPPOSITE.get("backward" if norm is None else norm, norm)
    if framework.is_traced(a):
        return traced("rfft" if is_inverse else "irfft", a, s, axes, norm, device, whole, conjugates=True)
    if is_inverse:
        return framework.adopt(call("rfft", a, s, axes, norm, device, whole).conj())
    a = framework.adopt(a)
    return call("irfft", a.conj() if framework.type_name(a).startswith("complex") else a, s, axes, norm, device, whole)


def fft(
    a: Any,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
    *,
    device: object = None,
) -> Array:
    """The discrete Fourier transform, along one axis."""
    return into(out, call("fft", a, (n,), (axis,), norm, device, None))


def fft2(
    a: Any,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
    *,
    device: object = None,
) -> Array:
    """The discrete Fourier transform, along two axes."""
    return into(out, call("fft", a, s, axes, norm, device))


def fftn(
    a: Any,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str | None = None,
    out: Array | None = None,
    *,
    device: object = None,
) -> Array:
    """The discrete Fourier transform, along any axes."""
    return into(out, call("fft", a, s, axes, norm, device))


def ifft(
    a: Any,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
    *,
    device: object = None,
) -> Array:
    """The inverse transform, along one axis."""
    return into(out, call("ifft", a, (n,), (axis,), norm, device, None))


def ifft2(
    a: Any,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
    *,
    device: object = None,
) -> Array:
    """The inverse transform, along two axes."""
    return into(out, call("ifft", a, s, axes, norm, device))


def ifftn(
    a: Any,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str | None = None,
    out: Array | None = None,
    *,
    device: object = None,
) -> Array:
    """The inverse transform, along any axes."""
    return into(out, call("ifft", a, s, axes, norm, device))


def rfft(
    a: Any,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
    *,
    device: object = None,
) -> Array:
    """The transform of real data, along one axis."""
    return into(out, call("rfft", a, (n,), (axis,), norm, device, None))


def rfft2(
    a: Any,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
    *,
    device: object = None,
) -> Array:
    """The transform of real data, along two axes."""
    return into(out, call("rfft", a, s, axes, norm, device))


def rfftn(
    a: Any,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str | None = None,
    out: Array | None = None,
    *,
    device: object = None,
) -> Array:
    """The transform of real data, along any axes."""
    return into(out, call("rfft", a, s, axes, norm, device))


def irfft(
    a: Any,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
    *,
    device: object = None,
) -> Array:
    """The real signal that has this half spectrum, along one axis."""
    return into(out, _narrowed(a, call("irfft", a, (n,), (axis,), norm, device, None)))


def irfft2(
    a: Any,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
    *,
    device: object = None,
) -> Array:
    """The real signal that has this half spectrum, along two axes."""
    return into(out, call("irfft", a, s, axes, norm, device))


def irfftn(
    a: Any,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str | None = None,
    out: Array | None = None,
    *,
    device: object = None,
) -> Array:
    """The real signal that has this half spectrum, along any axes."""
    return into(out, call("irfft", a, s, axes, norm, device))


def hfft(
    a: Any,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
    *,
    device: object = None,
) -> Array:
    """The real spectrum of a Hermitian signal, from its first half."""
    return into(out, _narrowed(a, hermitian(False, a, (n,), (axis,), norm, device, None)))


def ihfft(
    a: Any,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
    *,
    device: object = None,
) -> Array:
    """The first half of the Hermitian signal that has this real spectrum."""
    return into(out, hermitian(True, a, (n,), (axis,), norm, device, None))
