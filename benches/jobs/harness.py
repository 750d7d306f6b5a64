"""Times a job with ptxfft and with its peer, and compares their results and their memory."""

import contextlib
import dataclasses
import gc
import importlib
import os
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy
import ptxfft
import torch
from torch.utils.dlpack import from_dlpack

Array = Any
Step = Callable[..., Any]

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
IS_TOY = os.environ.get("PTXFFT_TOY_JOBS") == "1" or DEVICE == "cpu"
# Without a GPU, each library on the left is played by the one on the right.
STAND_INS = {"cupy": "numpy", "cupyx.scipy.fft": "scipy.fft", "cufinufft": "finufft"}
TURNS, CALLS_IN_TURN, MOST_SECONDS = (1, 1, 0.0) if IS_TOY else (12, 5, 1.0)


class Missing(Exception):
    """A library or a file that a job needs is not there."""


@dataclasses.dataclass
class Outcome:
    ours_ms: float | None = None
    peer_ms: float | None = None
    ours_mb: float | None = None
    peer_mb: float | None = None
    difference: float | None = None
    missing: str | None = None
    failure: str | None = None


outcome = Outcome()


def size(full: Any, toy: Any) -> Any:
    return toy if IS_TOY else full


def library(name: str) -> Any:
    name = STAND_INS.get(name, name) if DEVICE == "cpu" else name
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise Missing(f"{name} cannot be imported: {error}") from error


def noise(*shape: int, dtype: torch.dtype = torch.float32, trains: bool = False) -> torch.Tensor:
    return torch.randn(shape, dtype=dtype, device=DEVICE, requires_grad=trains)


def cupy_noise(*shape: int, dtype: torch.dtype = torch.float32) -> Array:
    return library("cupy").from_dlpack(noise(*shape, dtype=dtype)).copy()


def _wait() -> None:
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def _timed(step: Step, inputs: Sequence[object]) -> tuple[float, Any]:
    _wait()
    start = time.perf_counter()
    result = step(*inputs)
    _wait()
    return 1e3 * (time.perf_counter() - start), result


def _tensors(result: Any) -> list[torch.Tensor]:
    """A copy of every array in a result."""
    if isinstance(result, tuple | list):
        return [tensor for part in result for tensor in _tensors(part)]
    if isinstance(result, numpy.ndarray):
        return [torch.tensor(result.copy(), device=DEVICE)]
    return [(result.detach() if isinstance(result, torch.Tensor) else from_dlpack(result)).to(DEVICE, copy=True)]


def _difference(found: torch.Tensor, wanted: torch.Tensor) -> float:
    if found.shape != wanted.shape:
        raise AssertionError(f"our result is {tuple(found.shape)}, and the peer's {tuple(wanted.shape)}")
    dtype = torch.promote_types(wanted.dtype, torch.float32)
    return float((found.to(dtype) - wanted).norm() / wanted.to(dtype).norm())


@contextlib.contextmanager
def _peak_memory(side: str) -> Iterator[None]:
    """The most that the GPU holds beyond the inputs, from empty caches of plans and of memory."""
    if DEVICE == "cpu":
        yield
        return
    ptxfft.clear_cache()
    torch.backends.cuda.cufft_plan_cache.clear()
    gc.collect()
    if cupy := sys.modules.get("cupy"):
        cupy.fft.config.get_plan_cache().clear()
        cupy.get_default_memory_pool().free_all_blocks()
    torch.cuda.empty_cache()
    _wait()
    free, done = [torch.cuda.mem_get_info()[0]], threading.Event()

    def watch() -> None:
        while not done.wait(1e-3):
            free.append(torch.cuda.mem_get_info()[0])

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
    setattr(outcome, f"{side}_mb", (free[0] - min(*free, torch.cuda.mem_get_info()[0])) / 1e6)


def _compare(measure: Callable[[str, Step], Any], ours: Step, peer: Step, tolerance: float) -> None:
    found = measure("ours", ours)
    try:
        wanted = measure("peer", peer)
    except Missing as missing:
        outcome.missing = str(missing)
    else:
        differences = [_difference(*pair) for pair in zip(found, wanted, strict=True)]
        outcome.difference = float(numpy.max(differences))
        if not outcome.difference <= tolerance:
            outcome.failure = f"the results differ by {outcome.difference:.1e}, and may by {tolerance:.0e}"


def compare(
    ours: Step, peer: Step, tolerance: float, prepare: Callable[[Step], Step] = lambda step: step, units: int = 1
) -> None:
    """The median time of a step that is repeated, as `prepare` makes it, for each of its `units` of work. The first
    step's results are compared."""
    prepared: dict[str, Step] = {}

    def measure(side: str, step: Step) -> Any:
        first = _tensors(step())
        with _peak_memory(side):
            prepared[side] = prepare(step)
            _timed(prepared[side], ())
        return first

    _compare(measure, ours, peer, tolerance)
    # The sides take turns, since the host's speed drifts. The first call of a turn is not counted.
    times: dict[str, list[float]] = {side: [] for side in prepared}
    for _ in range(TURNS):
        for side, step in prepared.items():
            if sum(times[side]) <= 1e3 * MOST_SECONDS:
                times[side] += [_timed(step, ())[0] for _ in range(1 + CALLS_IN_TURN)][1:]
    for side, taken in times.items():
        setattr(outcome, f"{side}_ms", statistics.median(taken) / units)
    print(outcome)


def compare_cold(
    ours: Step, peer: Step, tolerance: float, calls: Sequence[Sequence[object]], summary: Callable[[list[float]], float]
) -> None:
    """Makes each call once. The first is not timed, and the rest are of sizes not seen before."""

    def measure(side: str, step: Step) -> Any:
        _timed(step, calls[0])
        times, results = zip(*[_timed(step, inputs) for inputs in calls[1:]], strict=True)
        setattr(outcome, f"{side}_ms", summary(list(times)))
        with _peak_memory(side):
            _timed(step, calls[-1])
        return _tensors(results)

    _compare(measure, ours, peer, tolerance)
    print(outcome)


torch.manual_seed(0)
