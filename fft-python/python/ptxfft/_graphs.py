"""Keeps what a CUDA graph points to for as long as the graph can run."""

import threading

from . import _native

_kept: list[tuple[_native.Graph, tuple[object, ...]]] = []
_lock = threading.Lock()


def keep(graph: _native.Graph, *things: object) -> None:
    # A new capture begins where the last one's graph may just have been dropped.
    if len(_kept).bit_count() == 1 or (_kept and not _kept[-1][0].is_alive()):
        release_unused()
    with _lock:
        _kept.append((graph, things))


def release_unused() -> None:
    with _lock:
        _kept[:] = [entry for entry in _kept if entry[0].is_alive()]
