"""The convolution's two operators, and their derivatives.

Without a bias or an activation, the sum of `dy * y` is linear in each of five things: dy, x, each gate, and the weight
with the skip term. The forward operator is its derivative by dy, and the backward one those by the rest. So any further
derivative is a sum of the same two operators, each with one of the five replaced by its tangent. With either, only the
first gradient is fused, and the other derivatives are PyTorch's own operations round a convolution that has neither.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from ._conv_plans import (
    FILTERS,
    Options,
    adopted,
    check,
    dense_strides,
    empty_gradients,
    plan_for,
    reserve_size,
    reserve_size_for,
)
from ._operator import LIBRARY, Rules, Tensors, define, in_front, may_need_derivatives, total

_INPUTS = "Tensor x, Tensor weight, Tensor? pre, Tensor? post, Tensor? skip, Tensor? bias, Tensor? offsets"
_OPTIONS = "SymInt lookahead, bool silu, str layout"
# The places among the inputs of each thing that the result is linear in.
_FACTORS = ((0,), FILTERS, (2,), (3,))
# As the size of a reserve: whatever the plan keeps.
ALL = -1


def _no_reserve(like: Tensor) -> Tensor:
    return torch.empty(0, dtype=torch.uint8, device=like.device)


def _filled(like: Tensor, tensors: Tensors) -> Tensors:
    return tuple(like.new_empty(0) if tensor is None else tensor for tensor in tensors)


def _convolve(inputs: Tensors, options: Options) -> Tensor:
    y: Tensor = forward(*inputs, *options, 0)[0]
    return y


def _variations(inputs: Tensors, tangents: Tensors) -> Iterator[tuple[tuple[int, ...], Tensors]]:
    """Each factor that has a tangent, and the inputs with that in its place."""
    for factor in _FACTORS:
        given = {place: tangents[place] for place in factor if inputs[place] is not None}
        if any(tangent is not None for tangent in given.values()):
            varied: list[Any] = list(inputs)
            for place, tangent in given.items():
                varied[place] = torch.zeros_like(varied[place]) if tangent is None else tangent.to(varied[place].dtype)
            yield factor, varied


def _change(inputs: Tensors, tangents: Tensors, options: Options) -> Tensor | None:
    return total([_convolve(varied, options) for _, varied in _variations(inputs, tangents)])


class _Unfused:
    """`y = post * activation(core + bias)`, where the core is a convolution with none of the three."""

    def __init__(self, inputs: Sequence[Any], options: Options) -> None:
        x, weight, pre, self.post, skip, self.bias, offsets = inputs
        self.core, self.options = (x, weight, pre, None, skip, None, offsets), options._replace(silu=False)
        self.dtype, wide = x.dtype, torch.promote_types(x.dtype, torch.float32)
        z = _convolve(self.core, self.options).to(wide)
        z = z if self.bias is None else z + self.bias[:, None]
        self.value, self.slope = z, torch.ones_like(z) if self.post is None else self.post.to(wide)
        if options.silu:
            logistic = z.sigmoid()
            self.value, self.slope = z * logistic, self.slope * logistic * (1 + z * (1 - logistic))

    def push(self, tangents: Tensors) -> Tensor | None:
        of_post, of_bias = tangents[3], tangents[5]
        of_z = total([_change(self.core, tangents, self.options), None if of_bias is None else of_bias[:, None]])
        change = total([None if of_z is None else self.slope * of_z, None if of_post is None else self.value * of_post])
        return None if change is None else change.to(self.dtype)

    def pull(self, dy: Tensor) -> Tensors:
        dz = dy * self.slope
        found = list(_backward(dz.to(self.dtype), _no_reserve(dy), *self.core, *self.options))
        found[3] = None if self.post is None else (dy * self.value).to(self.dtype)
        found[5] = None if self.bias is None else dz.sum((0, 2)).to(self.bias.dtype)
        return found


def _is_linear(inputs: Tensors, options: Options) -> bool:
    return inputs[5] is None and not options.silu


def _as_channels(size: int, dims: Sequence[int | None], tensors: Tensors) -> Tensors:
    """Makes `vmap`'s items into further channels, each with filters of its own."""

    def merge(tensor: Tensor) -> Tensor:
        return tensor.transpose(0, 1).flatten(1, 2) if tensor.ndim == 4 else tensor.flatten(0, 1)

    return [t if t is None else merge(in_front(t, dim, size)) for t, dim in zip(tensors, dims, strict=True)]


def _as_items(size: int, tensor: Tensor) -> tuple[Tensor, int]:
    """The reverse for one tensor, with the dimension that the items are on."""
    dim = int(tensor.ndim == 3)
    return tensor.unflatten(dim, (size, tensor.shape[dim] // max(size, 1))), dim


def _item_by_item(operator: Callable[..., Tensors], size: int, dims: Sequence[int | None], *arguments: Any) -> Any:
    """For items that each have their own documents."""

    def item(index: int) -> list[Any]:
        return [own if dim is None else own.select(dim, index) for own, dim in zip(arguments, dims, strict=True)]

    results: list[Any] = [operator(*item(index)) for index in range(size)]
    return tuple(torch.stack(own) for own in zip(*results, strict=True)), (0,) * len(results[0])


class ForwardRules(Rules):
    """Gives the result, and a reserve of so many bytes, which is of use only if the plan keeps just that much."""

    schema = f"conv({_INPUTS}, {_OPTIONS}, int kept) -> (Tensor, Tensor)"
    tensor_count = 7
    kept_results = (1,)

    @staticmethod
    def compute(*arguments: Any) -> tuple[Tensor, Tensor]:
        inputs, size = adopted(arguments[:7]), arguments[10]
        ready, x = plan_for(inputs, Options(*arguments[7:10]), "training" if size else "inference"), inputs[0]
        size = reserve_size(ready) if size == ALL else size
        y, reserve = x.new_empty_strided(x.shape, ready.output_strides), x.new_empty(size, dtype=torch.uint8)
        fills = 0 < size == reserve_size(ready)
        ready.run("forward into reserve" if fills else "forward", (*inputs, reserve if fills else None, y))
        if (unwritten := ready.plan.kept_bytes if fills else 0) < size:
            reserve[unwritten:].zero_()
        return y, reserve

    @staticmethod
    def describe(*arguments: Any) -> tuple[Tensor, Tensor]:
        x, options, size = arguments[0], Options(*arguments[7:10]), arguments[10]
        size = reserve_size_for(arguments[:7], options) if size == ALL else size
        return x.new_empty_strided(x.shape, dense_strides(x, options.layout)), x.new_empty(size, dtype=torch.uint8)

    @staticmethod
    def push(tangents: Tensors, *arguments: Any) -> tuple[Tensor | None, None]:
        inputs, options = arguments[:7], Options(*arguments[7:10])
        if _is_linear(inputs, options):
            return _change(inputs, tangents, options), None
        return _Unfused(inputs, options).push(tangents), None

    @staticmethod
    def pull(gradients: Sequence[Any], wanted: object, *arguments: Any) -> Tensors:
        dy, inputs, reserve, options = gradients[0], arguments[:7], arguments[7], Options(*arguments[8:11])
        if _is_linear(inputs, options) or not may_need_derivatives((dy, *inputs)):
            found = _backward(dy, reserve, *inputs, *options)
        else:
            found = _Unfused(inputs, options).pull(dy)
        return [None if tensor is None else gradient for tensor, gradient in zip(inputs[:6], found, strict=True)]

    @staticmethod
    def batch(info: Any, dims: Sequence[int | None], *arguments: Any) -> Any:
        inputs, options, size = list(arguments[:7]), Options(*arguments[7:10]), info.batch_size
        if dims[6] is not None:
            return _item_by_item(forward, size, (*dims[:7], *[None] * 4), *inputs, *options, 0)
        if inputs[6] is not None or any(dims[place] is not None for place in FILTERS):
            y, dim = _as_items(size, _convolve((*_as_channels(size, dims[:6], inputs[:6]), inputs[6]), options))
            return (y, _no_reserve(y)), (dim, None)
        shape = in_front(inputs[0], dims[0], size).shape
        for place in (0, 2, 3):
            inputs[place] = None if inputs[place] is None else in_front(inputs[place], dims[place], size).flatten(0, 1)
        y = _convolve(inputs, options).unflatten(0, shape[:2])
        return (y, _no_reserve(y)), (0, None)


class _Backward(Rules):
    """Gives the gradient of each input but the offsets, which is empty if there is no such input. Those of the signals
    have x's layout."""

    schema = f"conv_backward(Tensor dy, Tensor reserve, {_INPUTS}, {_OPTIONS}) -> ({', '.join(['Tensor'] * 6)})"
    tensor_count = 9

    @staticmethod
    def compute(dy: Tensor, reserve: Tensor, *arguments: Any) -> Tensors:
        dy, *inputs = adopted((dy, *arguments[:7]))
        x = inputs[0]
        if (dy.dtype, dy.shape, dy.device) != (x.dtype, x.shape, x.device):
            check((*inputs[:2], dy, *inputs[3:]))
        ready = plan_for(inputs, Options(*arguments[7:]), "training", dy.stride())
        return _filled(x, ready.gradients(dy, inputs, reserve))

    @staticmethod
    def describe(dy: Tensor, reserve: Tensor, x: Tensor, *rest: Any) -> Tensors:
        return _filled(x, empty_gradients((x, *rest), dense_strides(x, "preserve")))

    @staticmethod
    def push(tangents: Tensors, dy: Tensor, reserve: Tensor, *arguments: Any) -> Tensors:
        terms = _Backward.second_derivatives(tangents[0], tangents[2:], dy, reserve, arguments)
        models: Any = _filled(dy, arguments[:6])
        return tuple(torch.zeros_like(like) if term is None else term for term, like in zip(terms, models, strict=True))

    @staticmethod
    def pull(gradients: Tensors, wanted: Sequence[bool], dy: Tensor, reserve: Tensor, *arguments: Any) -> Tensors:
        of_inputs = _Backward.second_derivatives(None, gradients, dy, reserve, arguments)
        return _change(arguments[:7], gradients, Options(*arguments[7:])) if wanted[0] else None, None, *of_inputs

    @staticmethod
    def second_derivatives(
        of_dy: Tensor | None, tangents: Tensors, dy: Tensor, reserve: Tensor, arguments: Sequence[Any]
    ) -> Tensors:
        """The change of each gradient. These are symmetric, so they serve both modes."""
        inputs, options = arguments[:7], Options(*arguments[7:])
        if not _is_linear(inputs, options):
            raise NotImplementedError("a fused gradient with a bias or an activation has no derivative of its own")
        changes = [] if of_dy is None else [_backward(of_dy, reserve, *arguments)]
        for factor, varied in _variations(inputs, tangents):
            found = _backward(dy, _no_reserve(dy) if factor == FILTERS else reserve, *varied, *options)
            changes.append([None if place in factor else change for place, change in enumerate(found)])
        return [None if inputs[place] is None else total([terms[place] for terms in changes]) for place in range(6)]

    @staticmethod
    def batch(info: Any, dims: Sequence[int | None], dy: Tensor, reserve: Tensor, *arguments: Any) -> Any:
        size, reserve = info.batch_size, _no_reserve(dy)
        if dims[8] is not None:
            return _item_by_item(_backward, size, (dims[0], None, *dims[2:9], *[None] * 3), dy, reserve, *arguments)
        merged_dy, *merged = _as_channels(size, (dims[0], *dims[2:8]), (dy, *arguments[:6]))
        found = _backward(merged_dy, reserve, *merged, *arguments[6:])
        return tuple(zip(*[_as_items(size, gradient) for gradient in found], strict=True))


forward, _backward = define(ForwardRules), define(_Backward)


def _causal_conv(x: Tensor, weight: Tensor, pre: Any, post: Any, skip: Any, keeps: bool) -> Any:
    return torch.ops.ptxfft.conv(x, weight, pre, post, skip, None, None, *Options(), ALL if keeps else 0)


# Programs that earlier releases exported name this operator.
LIBRARY.define(
    "causal_conv(Tensor x, Tensor weight, Tensor? pre, Tensor? post, Tensor? skip, bool keeps) -> (Tensor, Tensor)"
)
LIBRARY.impl("causal_conv", _causal_conv, "CompositeImplicitAutograd")
