"""What the pipelines' functions need of PyTorch."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.nn.functional import pad

from .._pipelines.described import Pipeline
from .._pipelines.libraries import BY_TYPE, Arrays, Way
from ._operator import is_eager, may_need_derivatives
from ._pipeline import apply
from ._pipeline_shortcut import shortly
from ._spectrogram import spectrogram
from ._transform import is_double


class _Tensors(Arrays):
    def adopt(self, array: Any, like: Tensor | None = None) -> Any:
        if like is None or isinstance(array, Tensor) and array.device == like.device:
            return array
        if isinstance(array, Tensor):
            raise ValueError(f"one tensor is on {like.device} and another on {array.device}")
        return torch.as_tensor(array, device=like.device)

    def is_complex(self, array: Tensor) -> bool:
        return array.is_complex()

    def is_double(self, array: Tensor) -> bool:
        return is_double(array)

    def is_integer(self, array: Tensor) -> bool:
        return not (array.is_floating_point() or array.is_complex())

    def cast(self, array: Tensor, is_double: bool, is_complex: bool) -> Tensor:
        dtype = (torch.float32, torch.float64, torch.complex64, torch.complex128)[is_double + 2 * is_complex]
        return array if array.dtype == dtype else array.to(dtype)

    def rounded(self, array: Tensor, first: Tensor, second: Tensor) -> Tensor:
        return array.round().to(torch.promote_types(first.dtype, second.dtype))

    def in_parts(self, array: Tensor) -> Tensor:
        return torch.view_as_real(array)

    def zeros(self, like: Tensor, shape: Sequence[int]) -> Tensor:
        return like.new_zeros(shape)

    def pad(self, array: Tensor, before: int, after: int) -> Tensor:
        return pad(array, (before, after))

    def require(self, condition: Tensor, message: str) -> None:
        if (
            torch.compiler.is_compiling()
            or condition.is_meta
            or (condition.is_cuda and torch.cuda.is_current_stream_capturing())
        ):
            torch._assert_async(condition, message)
        else:
            super().require(condition._is_all_true(), message)

    def signature(self, array: Tensor, other: Any) -> Hashable | None:
        if not (other is None or isinstance(other, Tensor)) or not is_eager((array, other)):
            return None
        own = None if other is None else (other.dtype, other.shape, other.get_device(), other.requires_grad)
        modes = torch.is_grad_enabled(), forward_ad._current_level
        return array.dtype, array.shape, array.get_device(), own, modes

    def can_fuse_powers(self, signal: Tensor, window: Tensor | None) -> bool:
        if may_need_derivatives((window,)) or torch._C._are_functorch_transforms_active():
            return False
        return is_eager((signal, window)) or not may_need_derivatives((signal,))

    def fused_powers(self, pipeline: Pipeline, signal: Tensor, window: Tensor | None) -> Way:
        if is_eager((signal, window)):
            return partial(spectrogram, pipeline)
        return super().fused_powers(pipeline, signal, window)

    def apply(self, pipeline: Pipeline, array: Tensor, operand: Tensor | None, device: object) -> Tensor:
        if device is None and array.is_cuda and is_eager((array, operand)):
            result: Tensor = shortly(pipeline, array, operand)
            return result
        return apply(pipeline, array, operand, None if device is None else str(device))


TENSORS = BY_TYPE[Tensor] = _Tensors()
