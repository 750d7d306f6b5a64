"""Defines an operator with all that PyTorch may ask of it.

`torch.library.custom_op` has no forward mode, and gives zeros for it. So the derivatives here sit where those of
PyTorch's own operators do, at the dispatcher's autograd key, and serve `torch.func`, compiled graphs and exported
programs alike. A call on ordinary tensors that nothing is tracing passes the dispatcher by, which saves most of the
host's time.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

LIBRARY = torch.library.Library("ptxfft", "DEF")

Tensors = Sequence[Tensor | None]


class Rules:
    """An operator's behaviour. Its tensors come first among its arguments, and the rest are its settings."""

    schema: str
    tensor_count: int
    # Whether the derivatives need only the shapes of the tensors, which they are then given in their place.
    is_linear = False
    # The results that the reverse rule is given after the tensors.
    kept_results: tuple[int, ...] = ()

    compute: Callable[..., Any]
    """The results, from real tensors."""
    describe: Callable[..., Any]
    """Empty results, from tensors that have only a shape."""
    push: Callable[..., Any]
    """From the tensors' tangents and the arguments, the results' tangents. Any tangent may be None."""
    pull: Callable[..., Tensors]
    """From the results' gradients, whether each tensor wants one, and the arguments, the tensors' gradients."""
    batch: Callable[..., Any]
    """As `torch.library.register_vmap` has it."""


class _Derivatives(torch.autograd.function._SingleLevelFunction):
    @staticmethod
    def forward(ctx: Any, rules: type[Rules], call: Callable[[], Any], *arguments: Any) -> Any:
        results, tensors = call(), arguments[: rules.tensor_count]
        ctx.rules, ctx.settings = rules, arguments[rules.tensor_count :]
        ctx.set_materialize_grads(False)
        if rules.is_linear:
            ctx.settings = (*[tensor.shape for tensor in tensors], *ctx.settings)
        else:
            ctx.save_for_backward(*tensors, *[results[index] for index in rules.kept_results])
            ctx.save_for_forward(*tensors)
        return results

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        wanted, found = ctx.needs_input_grad[2:], ()
        if any(gradient is not None for gradient in gradients):
            found = ctx.rules.pull(gradients, wanted, *ctx.saved_tensors, *ctx.settings)
        return None, None, *found, *[None] * (len(wanted) - len(found))

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor | None) -> Any:
        # An outer forward mode must see this work, and this one must not.
        with forward_ad._set_fwd_grad_enabled(True):
            primals = [t if t is None else forward_ad.unpack_dual(t, level=0).primal for t in ctx.saved_tensors]
            return ctx.rules.push(tangents[2 : 2 + ctx.rules.tensor_count], *primals, *ctx.settings)


with_derivatives = _Derivatives.apply  # type: ignore[attr-defined]


def _ordinary_keys() -> frozenset[int]:
    """The dispatch keys of a dense tensor on the CPU or a GPU, made in inference mode or not."""
    key, found = torch._C.DispatchKey, set()
    for device in ("CPU", "CUDA"):
        bare = torch._C.DispatchKeySet(getattr(key, device)).add(getattr(key, f"Autocast{device}"))
        found |= {bare.raw_repr(), bare.add(key.ADInplaceOrView).add(getattr(key, f"Autograd{device}")).raw_repr()}
    return frozenset(found)


_ORDINARY = _ordinary_keys()
# The keys that a thread adds to every call when no mode, tracer or transform is at work.
_UNTRACED = torch._C.DispatchKeySet(torch._C.DispatchKey.BackendSelect).add(torch._C.DispatchKey.ADInplaceOrView)
_IN_INFERENCE = _UNTRACED.remove(torch._C.DispatchKey.ADInplaceOrView)
_QUIET = frozenset((_UNTRACED.raw_repr(), _IN_INFERENCE.raw_repr()))


def is_eager(tensors: Tensors) -> bool:
    """Whether the dispatcher would do nothing with these tensors but differentiate and compute."""
    if torch.compiler.is_compiling() or torch._C._dispatch_tls_local_include_set().raw_repr() not in _QUIET:
        return False
    for tensor in tensors:
        if tensor is not None and torch._C._dispatch_keys(tensor).raw_repr() not in _ORDINARY:
            return False
    return True


def may_need_derivatives(tensors: Tensors) -> bool:
    if forward_ad._current_level >= 0:
        return True
    return torch.is_grad_enabled() and any([tensor is not None and tensor.requires_grad for tensor in tensors])


def define(rules: type[Rules]) -> Any:
    name = LIBRARY.define(rules.schema, tags=(torch.Tag.pt2_compliant_tag,))
    operator = getattr(torch.ops.ptxfft, name).default

    def differentiate(keys: Any, *arguments: Any) -> Any:
        reverse, forward = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()

        def call() -> Any:
            # A function turns both modes off, and the outer levels of `torch.func` need them as they were.
            with (
                torch.set_grad_enabled(reverse),
                forward_ad._set_fwd_grad_enabled(forward),
                torch._C._AutoDispatchBelowAutograd(),
            ):
                return operator.redispatch(keys & torch._C._after_autograd_keyset, *arguments)

        with enable_single_level_autograd_function():
            return with_derivatives(rules, call, *arguments)

    LIBRARY.impl(name, rules.compute, "CompositeExplicitAutograd")
    LIBRARY.impl(name, differentiate, "Autograd", with_keyset=True)
    torch.library.register_fake(operator, rules.describe, lib=LIBRARY)
    torch.library.register_vmap(operator, rules.batch, lib=LIBRARY)

    def run(*arguments: Any) -> Any:
        tensors = arguments[: rules.tensor_count]
        if not is_eager(tensors):
            return operator(*arguments)
        if not may_need_derivatives(tensors):
            return rules.compute(*arguments)
        return with_derivatives(rules, lambda: rules.compute(*arguments), *arguments)

    return run


def total(terms: Sequence[Tensor | None]) -> Tensor | None:
    """The sum of the terms that there are."""
    present = [term for term in terms if term is not None]
    return sum(present[1:], present[0]) if present else None


def in_front(tensor: Tensor, dim: int | None, size: int) -> Tensor:
    """The tensor with `vmap`'s dimension first, which it is given if it has none."""
    return tensor.expand(size, *tensor.shape) if dim is None else tensor.movedim(dim, 0)
