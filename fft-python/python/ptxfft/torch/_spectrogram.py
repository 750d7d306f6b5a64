"""A fused spectrogram in eager mode. It keeps no spectra, since its backward kernel makes them again."""

from collections.abc import Hashable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .. import _plans
from .._pipelines.described import Pipeline
from .._pipelines.run import find, run
from ._operator import is_eager
from ._pipeline import apply, pull_input
from ._pipeline_shortcut import Launcher, layouts


def _remember(key: Hashable, result: Tensor, pipeline: Pipeline, x: Tensor, operand: Tensor | None) -> None:
    if x.is_cuda and (ready := find(pipeline, x, operand)):
        _plans.alias(key, Launcher(ready, result))


def _forward(pipeline: Pipeline, x: Tensor, window: Tensor | None, device: str | None) -> Any:
    key = pipeline, device, layouts(x, window)
    if launcher := _plans.find(key):
        return launcher.launch(x, window)
    # A function's result can be changed in place only if it is not a view.
    result = run(pipeline, x, window, device).swapaxes(-1, -2).detach()
    if device is None:
        _remember(key, result, pipeline, x, window)
    return result


def _backward(pipeline: Pipeline, x: Tensor, gradient: Tensor, window: Tensor | None, device: str | None) -> Any:
    # A hook may give saved tensors back in another layout.
    key = pipeline, device, layouts(x, window), gradient.shape, gradient.stride()
    if launcher := _plans.find(key):
        return launcher.launch(x, gradient, window)
    own = pipeline._replace(kind="gradient", words=pipeline.words + " windowed" * (window is not None))
    dense = gradient.swapaxes(-1, -2)
    is_as_given = all(tensor is None or tensor.is_contiguous() for tensor in (x, dense, window))
    x, dense = x.contiguous(), dense.contiguous()
    result = run(own, x, dense, device, None if window is None else window.contiguous())
    if device is None and is_as_given:
        _remember(key, result, own, x, dense)
    return result


def _in_steps(pipeline: Pipeline, x: Tensor, gradient: Tensor, window: Tensor | None, device: str | None) -> Tensor:
    """The same from operators, which have derivatives of their own and a fixed order of sums if that is asked for."""
    is_rooted = pipeline.has("magnitudes")
    plain = pipeline._replace(words=pipeline.toggled("magnitudes" if is_rooted else "powers"))
    spectra = apply(plain, x, window, device)
    slopes = gradient.swapaxes(-1, -2) * (spectra.sgn() if is_rooted else 2 * spectra)
    return pull_input(plain, slopes, x.shape, window, device)


class _Spectrogram(torch.autograd.function._SingleLevelFunction):
    @staticmethod
    def forward(ctx: Any, x: Tensor, window: Tensor | None, pipeline: Pipeline, device: str | None) -> Any:
        ctx.pipeline, ctx.device = pipeline, device
        ctx.save_for_backward(x, window)
        return _forward(pipeline, x, window, device)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None, None]:
        x, window = ctx.saved_tensors
        has_derivatives = torch.is_grad_enabled() or forward_ad._current_level >= 0
        is_plain = is_eager(gradients) and not has_derivatives and not torch.are_deterministic_algorithms_enabled()
        way = _backward if is_plain else _in_steps
        return way(ctx.pipeline, x, gradients[0], window, ctx.device), None, None, None


_with_gradient = _Spectrogram.apply  # type: ignore[attr-defined]


def spectrogram(pipeline: Pipeline, x: Tensor, window: Tensor | None, device: object) -> Any:
    """Its last two axes are bins and frames. Only the signal may need a gradient."""
    name = None if device is None else str(device)
    if not (x.requires_grad and torch.is_grad_enabled()):
        return _forward(pipeline, x, window, name)
    # The caller may change the signal before the backward call.
    return _with_gradient(x.clone() if x.is_contiguous() else x.contiguous(), window, pipeline, name)
