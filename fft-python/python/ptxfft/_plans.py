"""The cache of plans."""

import itertools
import threading
from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar

from . import _graphs
from ._devices import Place

MOST_PLANS = 128
MOST_BYTES = 256 << 20


class _Plan(Protocol):
    @property
    def retained_bytes(self) -> int: ...


_P = TypeVar("_P", bound=_Plan)

# Each plan, and when it was last used.
_plans: dict[Hashable, list[Any]] = {}
_clock = itertools.count()
_lock = threading.Lock()


def find(key: Hashable) -> Any:
    """The plan, or None. Keys hold only checked arguments, since True, 1 and 1.0 are all equal."""
    entry = _plans.get(key)
    if entry is None:
        return None
    entry[1] = next(_clock)
    return entry[0]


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
    _graphs.release_unused()
    with _lock:
        _plans[key] = [plan, next(_clock)]
        while len(_plans) > MOST_PLANS or sum(entry[0].retained_bytes for entry in _plans.values()) > MOST_BYTES:
            if len(_plans) == 1:
                break
            del _plans[min(_plans.items(), key=lambda item: item[1][1])[0]]


def clear_cache() -> None:
    """Drops the cached plans, except those that a live CUDA graph has captured."""
    _graphs.release_unused()
    with _lock:
        _plans.clear()
