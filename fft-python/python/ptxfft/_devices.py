"""Where a call computes."""

import functools
import inspect
import itertools
import os
import re
import warnings
from typing import NamedTuple

from . import _graphs, _native
from ._frameworks import Array, Framework, framework_of


class CpuDeviceWarning(RuntimeWarning):
    """There is no GPU, so host arrays go to the slow CPU device. It is given once, and `device="cpu"` avoids it."""


_devices: dict[int | None, _native.Device] = {}


def _open(ordinal: int | None) -> _native.Device:
    return _devices.get(ordinal) or _devices.setdefault(ordinal, _native.Device(ordinal))


@functools.cache
def _usable_gpu(preferred: int | None) -> int | str:
    """That GPU if it can be used, else the first that can, else why there is none."""
    try:
        if preferred is not None:
            _open(preferred)
            return preferred
        device, ordinal = _native.Device.first_gpu()
        _devices.setdefault(ordinal, device)
        return ordinal
    except RuntimeError as error:
        if not str(error).startswith("no usable GPU") or os.environ.get("PTXFFT_REQUIRE_GPU") == "1":
            raise
        return str(error) if preferred is None else _usable_gpu(None)


def has_gpu() -> bool:
    return isinstance(_usable_gpu(_native.current_gpu()), int)


def warn(message: str, category: type[Warning]) -> None:
    """Warns at the line that called into the package."""
    own = itertools.takewhile(lambda frame: frame.filename.startswith(os.path.dirname(__file__)), inspect.stack(0))
    warnings.warn(message, category, stacklevel=1 + len(list(own)))


@functools.cache
def _warn_once(cause: str) -> None:
    warn(f"ptxfft is using its slow CPU device ({cause})", CpuDeviceWarning)


class Place(NamedTuple):
    """A call's array library, the GPU that its arrays are on, if any, and the GPU that computes, if any."""

    framework: Framework
    home: int | None
    ordinal: int | None
    # For host arrays, a stream to use in place of our own.
    stream: int | None = None

    @property
    def device(self) -> _native.Device:
        return _open(self.ordinal)

    def queue(self, like: Array, workspace_bytes: int) -> tuple[int | None, object]:
        """The library's current stream, and scratch from its allocator, which orders any reuse on that stream."""
        framework, home, _, stream = self
        if home is None:
            return stream, None
        return framework.stream(home), self.allocate(like, workspace_bytes + 128) if workspace_bytes else None

    def allocate(self, like: Array, size: int) -> object:
        """Memory on the device that computes, for as long as the result is kept."""
        if self.home is None:
            return self.device.allocate(size)
        return self.framework.export(self.framework.empty(like, (size,), self.framework.dtype("uint8")))

    def keep_for(self, graph: _native.Graph, plan: object, *temporaries: object) -> None:
        """Keeps a plan while a graph points to it, and the call's arrays unless their allocator does."""
        _graphs.keep(graph, plan, *(() if self.framework.has_graph_pools else temporaries))

    def is_capturing(self) -> bool:
        return self.home is not None and self.device.is_capturing(self.framework.stream(self.home))


def place_of(array: Array, device: object = None) -> Place:
    framework = framework_of(array)
    home = framework.ordinal(array)
    if home is not None and (device is None or device == "auto"):
        return Place(framework, home, home)
    if device is None or device == "auto":
        gpu = _usable_gpu(_native.current_gpu())
        if isinstance(gpu, str):
            _warn_once(gpu)
        return Place(framework, None, None if isinstance(gpu, str) else gpu)
    match = re.fullmatch(r"cpu|cuda(?::(\d{1,4}))?", str(device))
    if not match:
        raise ValueError(f"the device must be 'auto', 'cpu', 'cuda' or 'cuda:K', not {device!r}")
    ordinal = int(match[1]) if match[1] else None if match[0] == "cpu" else home
    if ordinal is None and match[0] == "cuda":
        gpu = _usable_gpu(_native.current_gpu())
        if isinstance(gpu, str):
            raise RuntimeError(gpu)
        ordinal = gpu
    if home not in (None, ordinal):
        raise ValueError(f"the array is on cuda:{home}, and cannot be used on {device}; move it first")
    return Place(framework, home, ordinal)
