"""Arrays on a GPU that belong to a library that ptxfft knows only by DLPack or by the CUDA array interface."""

import math
import sys
from typing import Any, NamedTuple

import numpy

from . import _native
from ._frameworks import Array
from ._strided import Strided, contiguous

# The default stream, as both protocols and the driver number it.
LEGACY_STREAM = 1
_CUDA, _CUDA_MANAGED = 2, 13
# DLPack's code, bits and lanes.
_TYPES = {"float32": (2, 32, 1), "float64": (2, 64, 1), "complex64": (5, 64, 1), "complex128": (5, 128, 1)}


class Found(NamedTuple):
    """An array on a GPU, whose contents are ready for work on a stream. Its type is "" if no plan takes that."""

    array: Strided
    ordinal: int
    stream: int
    is_writable: bool


def find(array: Any) -> Found | None:
    try:
        kind, ordinal = array.__dlpack_device__()
    except (AttributeError, BufferError):
        return _by_interface(array)
    if kind not in (_CUDA, _CUDA_MANAGED):
        return None
    capsule = array.__dlpack__(stream=LEGACY_STREAM)
    address, dtype, shape, strides = _native.read_capsule(capsule)
    name = next((name for name, known in _TYPES.items() if known == dtype), "")
    steps = contiguous(tuple(shape)) if strides is None else tuple(strides)
    found = Strided(name, tuple(shape), steps, address, False, capsule)
    # This kind of capsule cannot say that an array is immutable, as JAX's are; their interface does.
    return Found(found, ordinal, LEGACY_STREAM, not _interface(array).get("data", (0, True))[1])


def _interface(array: Any) -> dict[str, Any]:
    return dict(getattr(array, "__cuda_array_interface__", {}))


def _by_interface(array: Any) -> Found | None:
    interface = _interface(array)
    if not interface or interface.get("mask") is not None:
        return None
    dtype, shape = numpy.dtype(interface["typestr"]), tuple(interface["shape"])
    strides = interface.get("strides") or [stride * dtype.itemsize for stride in contiguous(shape)]
    is_plain = dtype.name in _TYPES and dtype.isnative and not any(stride % dtype.itemsize for stride in strides)
    address, is_read_only = interface["data"]
    steps = tuple(stride // dtype.itemsize for stride in strides)
    found = Strided(dtype.name if is_plain else "", shape, steps, address, False, array)
    # The interface leaves it to the user to have the array's GPU current.
    return Found(found, _native.current_gpu() or 0, interface.get("stream") or LEGACY_STREAM, not is_read_only)


def converted(array: Any, dtype: str) -> Array:
    """The array in another type: where it is if its library follows the array API standard, and else NumPy's."""
    if hasattr(array, "__array_namespace__"):
        library = array.__array_namespace__()
        result = library.astype(array, getattr(library, dtype))
        if (found := find(result)) and found.array.dtype == dtype:
            return result
    return numpy.asarray(array).astype(dtype, order="C")


class DeviceArray:
    """A contiguous result on a GPU, which any library can take through DLPack or the CUDA array interface."""

    def __init__(self, device: _native.Device, shape: tuple[int, ...], dtype: str) -> None:
        self.shape, self.dtype, self._ordinal = shape, numpy.dtype(dtype), device.ordinal or 0
        self._memory = device.borrow(math.prod(shape) * self.dtype.itemsize)

    def _strided(self) -> Strided:
        return Strided(self.dtype.name, self.shape, contiguous(self.shape), self._memory.address, False, self)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {"shape": self.shape, "typestr": self.dtype.str, "data": (self._memory.address, False), "version": 3}

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CUDA, self._ordinal

    def __dlpack__(
        self, *, stream: object = None, max_version: object = None, dl_device: Any = None, copy: bool | None = None
    ) -> object:
        """Its work has ended, so any stream can use it."""
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a result of ptxfft can be shared where it is, but not copied or moved")
        return _native.write_capsule(self._memory, self._ordinal, _TYPES[self.dtype.name], self.shape)


def as_kind_of(model: Any, result: DeviceArray) -> Array:
    """The result as an array of the model's library, if that has a known way to take one."""
    name = type(model).__module__.partition(".")[0]
    if name in ("numba", "numba_cuda"):
        return sys.modules["numba.cuda"].as_cuda_array(result)
    library = model.__array_namespace__() if hasattr(model, "__array_namespace__") else sys.modules.get(name)
    take = getattr(library, "from_dlpack", None)
    return take(result) if take else result
