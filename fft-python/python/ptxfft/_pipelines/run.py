"""Runs a pipeline on arrays of one library, device and precision."""

import json
import math
from collections.abc import Hashable
from typing import NamedTuple

from .. import _native, _plans
from .._arguments import MOST_ELEMENTS
from .._devices import Place, place_of, size_of
from .._frameworks import Array, Framework, framework_of
from .._strided import contiguous
from .._transform import CALL
from .described import Pipeline


class Ready(NamedTuple):
    plan: _native.Plan
    place: Place
    shape: tuple[int, ...]
    dtype: object

    def run(self, array: Array, *operands: Array | None) -> Array:
        return self.fill(self.place.framework.empty(array, self.shape, self.dtype), array, *operands)

    def fill(self, result: Array, array: Array, *operands: Array | None) -> Array:
        arrays = (array, result, *operands)
        memories = [None if own is None else self.place.framework.export(own) for own in arrays]
        self.place.run(self.plan, CALL, array, memories, arrays)
        return result


def _layout(framework: Framework, array: Array) -> dict[str, object]:
    is_complex = framework.type_name(array).startswith("complex")
    return {"shape": list(array.shape), "strides": list(framework.strides(array)), "is_complex": is_complex}


def plan(pipeline: Pipeline, array: Array, operand: Array | None, device: object, calls: list[str]) -> Ready:
    shape = pipeline.output_shape(array.shape, None if operand is None else operand.shape)
    size = size_of(array.shape, shape, () if operand is None else operand.shape)
    place = place_of(array, device, size if calls == [CALL] else None)
    framework = place.framework
    type_name = framework.type_name(array)
    if max(math.prod(shape), *pipeline.sizes, 0) > MOST_ELEMENTS:
        raise ValueError(f"a result of shape {shape}, or a length, is above the limit of {MOST_ELEMENTS} elements")
    is_double = type_name in ("float64", "complex128")
    request = {
        "is_double": is_double,
        "input": _layout(framework, array),
        "operand": None if operand is None or pipeline.kind in ("stft", "add") else _layout(framework, operand),
        "axes": pipeline.axes,
        "work": pipeline.work(operand is not None),
    }
    native = _native.pipeline_plan(place.device, place.current_stream(), json.dumps(request))
    native.prepare(calls if math.prod(shape) else [])
    names = [["float32", "float64"], ["complex64", "complex128"]][pipeline.gives_complex(type_name.startswith("c"))]
    return Ready(native, place, shape, framework.dtype(names[is_double]))


def _suits_frames(framework: Framework, pipeline: Pipeline, array: Array) -> bool:
    """Signals must be evenly spaced, and spectra dense. So that one kernel serves all, so must samples be."""
    strides = framework.strides(array)
    if pipeline.kind == "stft" and array.ndim == 2 and strides[1] == 1 and 0 <= strides[0] < 1 << 29:
        return True
    return all(n == 1 or a == b for n, a, b in zip(array.shape, strides, contiguous(array.shape), strict=True))


def _key(framework: Framework, pipeline: Pipeline, array: Array, operand: Array | None, device: str | None) -> Hashable:
    return pipeline, framework.layout(array), None if operand is None else framework.layout(operand), device


def find(pipeline: Pipeline, array: Array, operand: Array | None) -> Ready | None:
    """The plan that `run` has on the default device, if that takes the arrays as they are."""
    ready: Ready | None = _plans.find(_key(framework_of(array), pipeline, array, operand, None))
    return ready


def run(pipeline: Pipeline, array: Array, operand: Array | None, device: str | None, *dense: Array | None) -> Array:
    """Any `dense` arrays follow the operand in the call, as they are."""
    framework = framework_of(array)
    array, operand = framework.adopt(array), None if operand is None else framework.adopt(operand)
    key = _key(framework, pipeline, array, operand, device)
    if ready := _plans.find(key):
        return ready.run(array, operand, *dense)
    if pipeline.kind in ("stft", "add"):
        if operand is not None and len(operand) > 1 and framework.strides(operand)[0] != 1:
            return run(pipeline, array, framework.convert(operand, framework.type_name(operand)), device)
        if 0 not in array.shape and not _suits_frames(framework, pipeline, array):
            dense = framework.empty(array, array.shape, array.dtype)
            dense[...] = array
            return run(pipeline, dense, operand, device)
    new = _plans.get(key, lambda: plan(pipeline, array, operand, device, [CALL]))
    return _plans.with_room(lambda: new.run(array, operand, *dense))
