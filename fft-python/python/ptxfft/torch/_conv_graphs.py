"""What `torch.compile` must know of a convolution while it traces. Importing this loads the compiler."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import has_static_value

from ._conv_plans import Options, reserve_size_for

_Kind = tuple[torch.dtype, tuple[int, ...], tuple[int, ...]]


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _size(device: torch.device, lookahead: int, silu: bool, layout: str, *kinds: _Kind | None) -> int:
    with torch._subclasses.FakeTensorMode():
        inputs = [kind and torch.empty_strided(*kind[1:], dtype=kind[0], device=device) for kind in kinds]
    return reserve_size_for(inputs, Options(lookahead, silu, layout))


def reserve_size_in_graph(inputs: Sequence[Any], options: Options) -> int:
    """It depends on the shapes and the GPU, so a graph for many of either keeps none. Any other states the size, since
    it is cached on disk and a later process may choose other kernels."""
    numbers = [options.lookahead, *[number for t in inputs if t is not None for number in (*t.shape, *t.stride())]]
    is_exporting = hasattr(torch.compiler, "is_exporting") and torch.compiler.is_exporting()
    if is_exporting or not all(has_static_value(number) for number in numbers):
        return 0
    kinds = [t if t is None else (t.dtype, tuple(map(int, t.shape)), tuple(map(int, t.stride()))) for t in inputs]
    size: int = _size(inputs[0].device, int(options.lookahead), options.silu, options.layout, *kinds)
    return size
