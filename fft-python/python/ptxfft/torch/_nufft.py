"""Non-uniform FFTs, with gradients for the data and the points."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._frameworks import framework_of
from .._nufft import Settings, Sorted


@torch.library.custom_op("ptxfft::nufft", mutates_args=())
def _operator(
    points: Tensor, data: Tensor, is_forward: bool, modes: Sequence[int], eps: float, sign: int, is_fft_order: bool
) -> Tensor:
    """`data` has the batch as its first axis."""
    settings = Settings(
        data.dtype == torch.complex128, tuple(modes), len(data), eps, (sign > 0) == is_forward, is_fft_order, None
    )
    adopt = framework_of(data).adopt
    result: Tensor = Sorted(settings, adopt(points).contiguous()).execute(is_forward, adopt(data))
    return result


@_operator.register_fake
def _describe(points: Tensor, data: Tensor, is_forward: bool, modes: Sequence[int], *_: object) -> Tensor:
    return data.new_empty((data.shape[0], points.shape[0]) if is_forward else (data.shape[0], *modes))


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.settings = inputs[2:]


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    (points, data), (is_forward, modes, eps, sign, is_fft_order) = ctx.saved_tensors, ctx.settings
    of_points = of_data = None
    if ctx.needs_input_grad[1]:
        of_data = _operator(points, gradient, not is_forward, modes, eps, -sign, is_fft_order)
    if ctx.needs_input_grad[0]:
        # Moving a point along an axis multiplies each mode's term by i k. All the axes go in one batch.
        image, samples, turn = (data, gradient, sign) if is_forward else (gradient, data, -sign)
        slopes = []
        for axis, size in enumerate(modes):
            index = torch.arange(size, device=image.device)
            k = ((index + size // 2) % size if is_fft_order else index) - size // 2
            slopes.append(image * k.view(size, *[1] * (len(modes) - 1 - axis)))
        moved = _operator(points, torch.cat(slopes), True, modes, eps, turn, is_fft_order).view(
            len(modes), *samples.shape
        )
        of_points = (turn * (moved.real * samples.imag - moved.imag * samples.real)).sum(1).T.to(points.dtype)
    return of_points, of_data, None, None, None, None, None


_operator.register_autograd(_backward, setup_context=_remember)


def differentiable(
    points: Tensor, data: Tensor, is_forward: bool, modes: Sequence[int], eps: float, isign: int, modeord: int
) -> Tensor:
    if points.ndim != 2 or not 1 <= points.shape[1] <= 3 or points.shape[1] != len(modes) or min(modes) < 1:
        raise ValueError(
            f"the points must be (count, rank), with 1 to 3 axes of modes, not {tuple(points.shape)} and {tuple(modes)}"
        )
    if points.is_complex():
        raise TypeError("the points must be real")
    own = tuple(modes) if is_forward else (points.shape[0],)
    batch = data.shape[: -len(own)]
    if data.shape[len(batch) :] != own:
        raise ValueError(f"the data has shape {tuple(data.shape)}, which must end in {own}")
    data = data.to(torch.complex128 if data.dtype in (torch.float64, torch.complex128) else torch.complex64)
    data = data.flatten(0, len(batch) - 1) if batch else data.unsqueeze(0)
    points = points if points.dtype == torch.float64 else points.float()
    result: Tensor = _operator(points, data, is_forward, modes, eps, 1 if isign >= 0 else -1, bool(modeord))
    return result.view((*batch, *result.shape[1:]))


def nufft_type1(
    points: Tensor, c: Tensor, n_modes: int | Sequence[int], eps: float = 1e-6, isign: int = 1, modeord: int = 0
) -> Tensor:
    """`f[..., k] = sum over j of c[..., j] exp(isign i k . points[j])`, for points of (count, rank) in radians."""
    return differentiable(
        points, c, False, (n_modes,) * points.shape[-1] if isinstance(n_modes, int) else n_modes, eps, isign, modeord
    )


def nufft_type2(points: Tensor, f: Tensor, eps: float = 1e-6, isign: int = -1, modeord: int = 0) -> Tensor:
    """`c[..., j] = sum over k of f[..., k] exp(isign i k . points[j])`, for points of (count, rank) in radians."""
    return differentiable(points, f, True, tuple(f.shape[-points.shape[-1] :]), eps, isign, modeord)
