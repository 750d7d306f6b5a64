"""Where a call computes."""

import functools
import inspect
import itertools
import os
import re
import warnings
from typing import NamedTuple

from . import _native
from ._frameworks import Array, Framework, framework_of


class CpuDeviceWarning(RuntimeWarning):
    """There is no GPU, so host arrays go to the slow CPU device. It is given once, and `device="cpu"` avoids it."""


@functools.cache
def _open(ordinal: int | None) -> _native.Device:
    return _native.Device(ordinal)


@functools.cache
def _first_gpu() -> str | None:
    """Why the first GPU cannot be used, if it cannot."""
    try:
        _open(0)
    except RuntimeError as error:
        if not str(error).startswith("no usable GPU") or os.environ.get("PTXFFT_REQUIRE_GPU") == "1":
            raise
        return str(error)
    return None


@functools.cache
def _warn_once(cause: str) -> None:
    own = itertools.takewhile(lambda frame: frame.filename.startswith(os.path.dirname(__file__)), inspect.stack(0))
    warnings.warn(f"ptxfft is using its slow CPU device ({cause})", CpuDeviceWarning, stacklevel=1 + len(list(own)))


class Place(NamedTuple):
    """A call's array library, the GPU that its arrays are on, if any, and the GPU that computes, if any."""

    framework: Framework
    home: int | None
    ordinal: int | None

    @property
    def device(self) -> _native.Device:
        return _open(self.ordinal)

    def queue(self, like: Array, workspace_bytes: int) -> tuple[int, object]:
        """The library's current stream, and scratch from its allocator, which orders any reuse on that stream."""
        framework, home, _ = self
        if home is None:
            return 0, None
        return framework.stream(home), self.allocate(like, workspace_bytes + 128) if workspace_bytes else None

    def allocate(self, like: Array, size: int) -> object:
        """Memory on the device that computes, for as long as the result is kept."""
        if self.home is None:
            return self.device.allocate(size)
        return self.framework.export(self.framework.empty(like, (size,), self.framework.dtype("uint8")))

    def is_capturing(self) -> bool:
        return self.home is not None and self.device.is_capturing(self.framework.stream(self.home))


def place_of(array: Array, device: object = None) -> Place:
    framework = framework_of(array)
    home = framework.ordinal(array)
    if device is None or device == "auto":
        if home is not None:
            return Place(framework, home, home)
        if cause := _first_gpu():
            _warn_once(cause)
        return Place(framework, None, None if cause else 0)
    match = re.fullmatch(r"cpu|cuda(?::(\d{1,4}))?", str(device))
    if not match:
        raise ValueError(f"the device must be 'auto', 'cpu', 'cuda' or 'cuda:K', not {device!r}")
    ordinal = None if match[0] == "cpu" else int(match[1] or home or 0)
    if home not in (None, ordinal):
        raise ValueError(f"the array is on cuda:{home}, and cannot be used on {device}; move it first")
    return Place(framework, home, ordinal)
