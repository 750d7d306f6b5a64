"""Non-uniform FFTs, with derivatives for the data and the points."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._arguments import integer
from .._devices import place_of
from .._frameworks import framework_of
from .._sorted_points import Settings, SortedPoints
from ._operator import Rules, Tensors, define, in_front, total
from ._transform import is_double


def _mode_numbers(modes: Sequence[int], is_fft_order: bool, like: Tensor) -> list[Tensor]:
    """For each axis, its k at each place of an image. Moving a point along it multiplies a mode's term by i k."""
    numbers = []
    for axis, size in enumerate(modes):
        index = torch.arange(size, device=like.device)
        k = ((index + size // 2) % size if is_fft_order else index) - size // 2
        numbers.append(k.view(size, *[1] * (len(modes) - 1 - axis)))
    return numbers


def _slopes(points: Tensor, image: Tensor, modes: Sequence[int], eps: float, sign: int, *rest: Any) -> Any:
    """How each sample of an image changes along each axis, over i sign: (rank, batch, count), from one transform."""
    images = torch.cat([image * k for k in _mode_numbers(modes, rest[0], image)])
    return _operator(points, images, True, modes, eps, sign, *rest).view(len(modes), image.shape[0], points.shape[0])


class _Nufft(Rules):
    """`data` has the batch as its first axis."""

    schema = (
        "nufft(Tensor points, Tensor data, bool is_forward, SymInt[] modes, float eps, SymInt sign, bool is_fft_order,"
        " float? oversampling=None, str out_of_reach='raise', str? device=None) -> Tensor"
    )
    tensor_count = 2

    @staticmethod
    def compute(
        points: Tensor,
        data: Tensor,
        is_forward: bool,
        modes: Sequence[int],
        eps: float,
        sign: int,
        is_fft_order: bool,
        oversampling: float | None = None,
        out_of_reach: str = "raise",
        device: str | None = None,
    ) -> Any:
        is_wide, flips_sign = data.dtype == torch.complex128, (sign > 0) == is_forward
        settings = Settings(is_wide, tuple(modes), len(data), eps, flips_sign, is_fft_order, oversampling, out_of_reach)
        adopt = framework_of(data).adopt
        sorted_points = SortedPoints(settings, adopt(points).contiguous(), place_of(points, device), [is_forward])
        return sorted_points.execute(is_forward, adopt(data))

    @staticmethod
    def describe(points: Tensor, data: Tensor, is_forward: bool, modes: Sequence[int], *_: object) -> Tensor:
        return data.new_empty((data.shape[0], points.shape[0]) if is_forward else (data.shape[0], *modes))

    @staticmethod
    def push(tangents: Tensors, points: Tensor, data: Tensor, is_forward: bool, *settings: Any) -> Any:
        (of_points, of_data), (modes, _, sign, is_fft_order) = tangents, settings[:4]
        terms = [None if of_data is None else _operator(points, of_data, is_forward, *settings)]
        if of_points is not None:
            moves = (1j * sign * of_points.T[:, None]).to(data.dtype)
            if is_forward:
                terms.append((moves * _slopes(points, data, *settings)).sum(0))
            else:
                images = _operator(points, torch.cat((moves * data).unbind()), False, *settings)
                images = images.view(len(modes), data.shape[0], *modes)
                terms += [images[axis] * k for axis, k in enumerate(_mode_numbers(modes, is_fft_order, data))]
        return total(terms)

    @staticmethod
    def pull(
        gradients: Sequence[Tensor],
        wanted: Sequence[bool],
        points: Tensor,
        data: Tensor,
        is_forward: bool,
        modes: Sequence[int],
        eps: float,
        sign: int,
        *rest: Any,
    ) -> Tensors:
        of_points = of_data = None
        if wanted[1]:
            of_data = _operator(points, gradients[0], not is_forward, modes, eps, -sign, *rest)
        if wanted[0]:
            image, samples, turn = (data, gradients[0], sign) if is_forward else (gradients[0], data, -sign)
            slopes = _slopes(points, image, modes, eps, turn, *rest)
            products = torch.view_as_real(slopes.conj() * samples).select(-1, 1)
            of_points = (turn * products).sum(1).T.to(points.dtype)
        return of_points, of_data

    @staticmethod
    def batch(info: Any, dims: Sequence[int | None], points: Tensor, data: Tensor, *settings: Any) -> Any:
        data = in_front(data, dims[1], info.batch_size)
        if dims[0] is None:
            return _operator(points, data.flatten(0, 1), *settings).unflatten(0, data.shape[:2]), 0
        # Each set of points has its own sort.
        pairs = zip(points.unbind(dims[0]), data.unbind(), strict=True)
        return torch.stack([_operator(*pair, *settings) for pair in pairs]), 0


_operator = define(_Nufft)


def differentiable(points: Tensor, data: Tensor, is_forward: bool, settings: Settings, device: str | None) -> Tensor:
    """The data's own precision and batch count, not those of the settings."""
    modes = settings.modes
    if points.ndim != 2 or not 1 <= points.shape[1] <= 3 or points.shape[1] != len(modes) or any(n < 1 for n in modes):
        raise ValueError(
            f"the points must be (count, rank), with 1 to 3 axes of modes, not {tuple(points.shape)} and {modes}"
        )
    if points.is_complex():
        raise TypeError("the points must be real")
    own = modes if is_forward else (points.shape[0],)
    batch = data.shape[: -len(own)]
    if data.shape[len(batch) :] != own:
        raise ValueError(f"the data has shape {tuple(data.shape)}, which must end in {own}")
    data = data.to(torch.complex128 if is_double(data) else torch.complex64)
    data = data.flatten(0, len(batch) - 1) if batch else data.unsqueeze(0)
    points = points if points.dtype == torch.float64 else points.float()
    sign = 1 if settings.flips_sign == is_forward else -1
    options = (settings.is_fft_order, settings.oversampling, settings.out_of_reach, device)
    result: Tensor = _operator(points, data, is_forward, modes, settings.tolerance, sign, *options)
    return result.view((*batch, *result.shape[1:]))


def _run(points: Tensor, data: Tensor, is_forward: bool, modes: Any, eps: float, isign: int, modeord: int) -> Tensor:
    lengths, flips_sign = tuple([integer(length) for length in modes]), (isign >= 0) == is_forward
    settings = Settings(False, lengths, 1, eps, flips_sign, bool(modeord), None, "raise")
    return differentiable(points, data, is_forward, settings, None)


def nufft_type1(
    points: Tensor, c: Tensor, n_modes: int | Sequence[int], eps: float = 1e-6, isign: int = 1, modeord: int = 0
) -> Tensor:
    """`f[..., k] = sum over j of c[..., j] exp(isign i k . points[j])`, for points of (count, rank) in radians."""
    modes = (n_modes,) * points.shape[-1] if isinstance(n_modes, int | torch.SymInt) else n_modes
    return _run(points, c, False, modes, eps, isign, modeord)


def nufft_type2(points: Tensor, f: Tensor, eps: float = 1e-6, isign: int = -1, modeord: int = 0) -> Tensor:
    """`c[..., j] = sum over k of f[..., k] exp(isign i k . points[j])`, for points of (count, rank) in radians."""
    return _run(points, f, True, f.shape[-points.shape[-1] :], eps, isign, modeord)
