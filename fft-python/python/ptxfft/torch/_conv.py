"""The causal convolution.

The sum of `dy * y` is linear in each of five things: dy, x, each gate, and the weight with the skip term. The forward
operator is its derivative by dy, and the backward one those by the rest. So any further derivative is a sum of the same
two operators, each with one of the five replaced by its tangent.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import _native, _plans
from .._devices import Place, place_of
from ._operator import Rules, Tensors, define, in_front, is_eager, total

_NAMES = ("x", "weight", "pre_gate", "post_gate", "skip")
_TYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
# The places among the inputs of each thing that the result is linear in.
_FILTERS = (1, 4)
_FACTORS = ((0,), _FILTERS, (2,), (3,))
# As the size of a reserve: whatever the plan keeps.
_ALL = -1


class _Settings(NamedTuple):
    dtype: str
    has_f32_filters: bool
    x: tuple[int, ...]
    weight: tuple[int, ...]
    extras: tuple[bool, ...]
    trains: bool


class _Ready(NamedTuple):
    plan: _native.Plan
    place: Place
    # The size of a reserve, or 0 if it has none.
    kept_bytes: int


def _check(inputs: Sequence[Tensor | None]) -> None:
    x, weight = inputs[0], inputs[1]
    if x is None or weight is None or x.ndim != 3 or weight.ndim != 2:
        raise ValueError("x must be (batch, dim, seq_len), and the weight (dim, kernel_size)")
    if x.dtype not in _TYPES:
        raise TypeError(f"x must hold float16, bfloat16, float32 or float64, not {x.dtype}")
    if weight.dtype != x.dtype and not (weight.dtype == torch.float32 and x.dtype in _TYPES[:2]):
        raise TypeError(f"weight holds {weight.dtype}, and must hold {x.dtype} as x does, or float32 for a 16-bit x")
    models = (x, weight, x, x, weight)
    shapes = (x.shape, weight.shape, x.shape, x.shape, x.shape[1:2])
    for name, tensor, model, shape in zip(_NAMES, inputs, models, shapes, strict=True):
        if tensor is not None and tensor.dtype != model.dtype:
            raise TypeError(f"{name} holds {tensor.dtype}, and must hold {model.dtype}")
        if tensor is not None and (tensor.shape != shape or tensor.device != x.device):
            raise ValueError(
                f"{name} is {tuple(tensor.shape)} on {tensor.device}, and must be {tuple(shape)} on {x.device}"
            )


def _plan(inputs: Sequence[Any], trains: bool) -> _Ready:
    x, weight = inputs[:2]
    place = place_of(x)
    shapes = [tuple(map(int, tensor.shape)) for tensor in (x, weight)]
    has = tuple(extra is not None for extra in inputs[2:])
    settings = _Settings(place.framework.type_name(x), weight.dtype != x.dtype, shapes[0], shapes[1], has, trains)

    def make() -> _Ready:
        plan = _native.conv_plan(place.device, place.current_stream(), settings)
        plan.prepare(["forward", "backward"] if trains else ["forward"])
        # A host tensor cannot hold what a GPU keeps. The size says which kernels filled it.
        is_kept = plan.kept_bytes and place.home == place.ordinal
        return _Ready(plan, place, plan.kept_bytes + _plans.epoch % 64 if is_kept else 0)

    return _plans.get((settings, place), make)


def _checked_plan(inputs: Tensors, trains: bool) -> _Ready:
    """Tensors on a GPU that are like those of an earlier call need no checks."""
    key = (trains, *[tensor if tensor is None else (tensor.dtype, tensor.shape, tensor.device) for tensor in inputs])
    ready: _Ready | None = _plans.find(key)
    if ready is None:
        _check(inputs)
        ready = _plan(inputs, trains)
        if ready.place.home is not None:
            _plans.alias(key, ready)
    return ready


def _asked_size(keeps: bool, size: int = _ALL) -> int:
    return size if keeps else 0


def _kept_bytes(inputs: Sequence[Any]) -> int:
    return 0 if inputs[0].device.type == "meta" else _plan(inputs, True).kept_bytes


def _run(ready: _Ready, call: str, tensors: Tensors) -> None:
    plan, place, _ = ready
    framework = place.framework
    held = [t if t is None else (t.resolve_neg() if t.is_neg() else t).contiguous() for t in tensors]
    place.run(plan, call, held[0], [t if t is None else framework.export(t) for t in held])


def _no_reserve(like: Tensor) -> Tensor:
    return torch.empty(0, dtype=torch.uint8, device=like.device)


def _variations(inputs: Tensors, tangents: Tensors) -> Iterator[tuple[tuple[int, ...], Tensors]]:
    """Each factor that has a tangent, and the inputs with that in its place."""
    for factor in _FACTORS:
        given = {place: tangents[place] for place in factor if inputs[place] is not None}
        if any(tangent is not None for tangent in given.values()):
            varied: list[Any] = list(inputs)
            for place, tangent in given.items():
                varied[place] = torch.zeros_like(varied[place]) if tangent is None else tangent.to(varied[place].dtype)
            yield factor, varied


def _as_channels(size: int, dims: Sequence[int | None], tensors: Tensors) -> Tensors:
    """Makes `vmap`'s items into further channels, each with filters of its own."""

    def merge(tensor: Tensor) -> Tensor:
        return tensor.transpose(0, 1).flatten(1, 2) if tensor.ndim == 4 else tensor.flatten(0, 1)

    return [t if t is None else merge(in_front(t, dim, size)) for t, dim in zip(tensors, dims, strict=True)]


def _as_items(size: int, tensor: Tensor) -> tuple[Tensor, int]:
    """The reverse for one tensor, with the dimension that the items are on."""
    dim = int(tensor.ndim == 3)
    return tensor.unflatten(dim, (size, tensor.shape[dim] // max(size, 1))), dim


class _Forward(Rules):
    """Gives the result, and the reserve, which is empty unless it `keeps`. A reserve of a given `size` is of use only
    if the plan keeps just that much."""

    schema = (
        "causal_conv(Tensor x, Tensor weight, Tensor? pre, Tensor? post, Tensor? skip, bool keeps, int size=-1)"
        " -> (Tensor, Tensor)"
    )
    tensor_count = 5
    kept_results = (1,)

    @staticmethod
    def compute(x: Tensor, weight: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
        inputs, size = (x, weight, *rest[:3]), _asked_size(*rest[3:])
        ready = _checked_plan(inputs, size != 0)
        size = ready.kept_bytes if size == _ALL else size
        y, reserve = x.new_empty(x.shape), x.new_empty(size, dtype=torch.uint8)
        fills = 0 < size == ready.kept_bytes
        _run(ready, "forward into reserve" if fills else "forward", (*inputs, reserve if fills else None, y))
        if (unwritten := ready.plan.kept_bytes if fills else 0) < size:
            reserve[unwritten:].zero_()
        return y, reserve

    @staticmethod
    def describe(x: Tensor, weight: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
        size = _asked_size(*rest[3:])
        size = _kept_bytes((x, weight, *rest[:3])) if size == _ALL else size
        return x.new_empty(x.shape), x.new_empty(size, dtype=torch.uint8)

    @staticmethod
    def push(tangents: Tensors, *arguments: Any) -> tuple[Tensor | None, None]:
        return total([_forward(*varied, False)[0] for _, varied in _variations(arguments[:5], tangents)]), None

    @staticmethod
    def pull(gradients: Tensors, wanted: object, *arguments: Any) -> Tensors:
        inputs, reserve = arguments[:5], arguments[5]
        found = _backward(gradients[0], reserve, *inputs)
        return [None if tensor is None else gradient for tensor, gradient in zip(inputs, found, strict=True)]

    @staticmethod
    def batch(info: Any, dims: Sequence[int | None], *arguments: Any) -> Any:
        inputs, size = list(arguments[:5]), info.batch_size
        if any(dims[place] is not None for place in _FILTERS):
            y, dim = _as_items(size, _forward(*_as_channels(size, dims[:5], inputs), False)[0])
            return (y, _no_reserve(y)), (dim, None)
        shape = in_front(inputs[0], dims[0], size).shape
        for place in (0, 2, 3):
            inputs[place] = None if inputs[place] is None else in_front(inputs[place], dims[place], size).flatten(0, 1)
        y = _forward(*inputs, False)[0].view(shape)
        return (y, _no_reserve(y)), (0, None)


class _Backward(Rules):
    """Gives the gradient of each input, which is empty if there is no such input."""

    schema = (
        "causal_conv_backward(Tensor dy, Tensor reserve, Tensor x, Tensor weight, Tensor? pre, Tensor? post,"
        " Tensor? skip) -> (Tensor, Tensor, Tensor, Tensor, Tensor)"
    )
    tensor_count = 7

    @staticmethod
    def compute(dy: Tensor, reserve: Tensor, x: Tensor, weight: Tensor, *extras: Tensor | None) -> Tensors:
        inputs = (x, weight, *extras)
        ready = _checked_plan(inputs, True)
        if (dy.dtype, dy.shape, dy.device) != (x.dtype, x.shape, x.device):
            _check((x, weight, dy, None, None))
        gradients = _Backward.describe(dy, reserve, *inputs)
        written = [None if tensor is None else gradient for tensor, gradient in zip(inputs, gradients, strict=True)]
        kept = reserve if 0 < reserve.numel() == ready.kept_bytes else None
        _run(ready, "backward" if kept is None else "backward from reserve", (*inputs, kept, dy, *written))
        return gradients

    @staticmethod
    def describe(dy: Tensor, reserve: Tensor, *inputs: Tensor | None) -> Tensors:
        return tuple(dy.new_empty(0) if tensor is None else tensor.new_empty(tensor.shape) for tensor in inputs)

    @staticmethod
    def push(tangents: Tensors, dy: Tensor, reserve: Tensor, *inputs: Tensor | None) -> Tensors:
        terms = _Backward.second_derivatives(tangents[0], tangents[2:], dy, reserve, inputs)
        models = [dy.new_empty(0) if tensor is None else tensor for tensor in inputs]
        return tuple(torch.zeros_like(like) if term is None else term for term, like in zip(terms, models, strict=True))

    @staticmethod
    def pull(
        gradients: Tensors, wanted: Sequence[bool], dy: Tensor, reserve: Tensor, *inputs: Tensor | None
    ) -> Tensors:
        of_dy = _Forward.push(gradients, *inputs)[0] if wanted[0] else None
        return of_dy, None, *_Backward.second_derivatives(None, gradients, dy, reserve, inputs)

    @staticmethod
    def second_derivatives(
        of_dy: Tensor | None, tangents: Tensors, dy: Tensor, reserve: Tensor, inputs: Tensors
    ) -> Tensors:
        """The change of each gradient. These are symmetric, so they serve both modes."""
        changes = [] if of_dy is None else [_backward(of_dy, reserve, *inputs)]
        for factor, varied in _variations(inputs, tangents):
            found = _backward(dy, _no_reserve(dy) if factor == _FILTERS else reserve, *varied)
            changes.append([None if place in factor else change for place, change in enumerate(found)])
        return [None if inputs[place] is None else total([terms[place] for terms in changes]) for place in range(5)]

    @staticmethod
    def batch(info: Any, dims: Sequence[int | None], dy: Tensor, reserve: Tensor, *inputs: Tensor | None) -> Any:
        merged_dy, *merged = _as_channels(info.batch_size, (dims[0], *dims[2:]), (dy, *inputs))
        found = _backward(merged_dy, _no_reserve(dy), *merged)
        return tuple(zip(*[_as_items(info.batch_size, gradient) for gradient in found], strict=True))


_forward, _backward = define(_Forward), define(_Backward)


def _cast(inputs: Tensors) -> Tensors:
    """Autocast's type for the signals, if it is on; and one type for the filters that rounds neither."""
    typed: list[Any] = list(inputs)
    device = typed[0].device.type
    if device != "meta" and torch.is_autocast_enabled(device):
        dtype = torch.get_autocast_dtype(device)
        for place, tensor in enumerate(inputs):
            if tensor is not None and tensor.dtype in _TYPES[:3] and tensor.dtype != dtype:
                typed[place] = tensor.to(torch.float32 if place in _FILTERS else dtype)
    x, weight, skip = typed[0], typed[1], typed[4]
    if skip is not None and x.dtype in _TYPES[:2] and {weight.dtype, skip.dtype} == {x.dtype, torch.float32}:
        typed[1], typed[4] = weight.float(), skip.float()
    return typed


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _kept_by_graph(device: torch.device, *kinds: tuple[torch.dtype, tuple[int, ...]] | None) -> int:
    return _kept_bytes([kind and torch.empty((), dtype=kind[0], device=device).expand(kind[1]) for kind in kinds])


def _reserve_size(inputs: Sequence[Any]) -> int:
    """The bytes in which to keep the filters' spectra for the backward pass."""
    if not (torch.is_grad_enabled() and any(tensor is not None and tensor.requires_grad for tensor in inputs)):
        return 0
    if not torch.compiler.is_compiling():
        return _ALL
    from torch.fx.experimental.symbolic_shapes import has_static_value

    # Their size depends on the shapes and the GPU, so a graph for many of either transforms the filters again.
    is_exporting = hasattr(torch.compiler, "is_exporting") and torch.compiler.is_exporting()
    if is_exporting or not all(has_static_value(size) for t in inputs if t is not None for size in t.shape):
        return 0
    # The graph states the size, since it is cached on disk and a later process may choose other kernels.
    kinds = [t if t is None else (t.dtype, tuple(int(size) for size in t.shape)) for t in inputs]
    size: int = _kept_by_graph(inputs[0].device, *kinds)
    return size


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
    one type, except that the weight and the skip term of a 16-bit x may be float32, and are then not rounded. Autocast
    gives its own type to x and the gates, unless they are float64.
    """
    inputs = _cast([x, weight, pre_gate, post_gate, skip])
    if not is_eager(inputs) or x.ndim != 3 or weight.ndim != 2:
        _check(inputs)
    if weight.shape[0] != (x.shape[1] if groups is None else groups):
        wanted = f"{x.shape[1]}: one for each channel" if groups is None else f"{groups}: one for each group"
        raise ValueError(f"the weight has {weight.shape[0]} filters, and needs {wanted}")
    size = _reserve_size(inputs)
    y: Tensor = _forward(*inputs, size != 0, size)[0]
    return y
