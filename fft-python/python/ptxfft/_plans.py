"""The cache of plans."""

import contextlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar

from ._devices import Place

MOST_PLANS = 128
MOST_BYTES = 256 << 20


class _Plan(Protocol):
    @property
    def retained_bytes(self) -> int: ...


_P = TypeVar("_P", bound=_Plan)

_plans: OrderedDict[Hashable, Any] = OrderedDict()
_in_graphs: dict[int, object] = {}
_lock = threading.Lock()


def find(key: Hashable) -> Any:
    """The plan, or None."""
    try:
        _plans.move_to_end(key)
        return _plans[key]
    except (KeyError, TypeError):
        return None


def get(key: Hashable, place: Place, make: Callable[[], _P]) -> _P:
    """The cached plan, or else a new one. The newest is kept however large it is."""
    plan: _P | None = find(key)
    if plan is None:
        if place.is_capturing():
            raise RuntimeError("ptxfft cannot plan during a CUDA graph's capture; make the same call once before it")
        plan = make()
        remember(key, plan)
    return plan


def remember(key: Hashable, plan: _Plan) -> None:
    """A key that cannot be hashed is passed over."""
    with _lock, contextlib.suppress(TypeError):
        _plans[key] = plan
        sizes = [plan.retained_bytes for plan in list(_plans.values())]
        while len(sizes) > 1 and (len(sizes) > MOST_PLANS or sum(sizes) > MOST_BYTES):
            del sizes[0]
            _plans.popitem(last=False)


def pin(plan: object) -> None:
    """Keeps a plan for good, since a CUDA graph points to its kernels and tables."""
    _in_graphs[id(plan)] = plan


def clear_cache() -> None:
    """Drops the cached plans, except any that a CUDA graph has captured."""
    with _lock:
        _plans.clear()
