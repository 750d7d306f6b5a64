"""A non-uniform FFT's plan with its points, on any library's arrays."""

from collections.abc import Sequence
from typing import NamedTuple

from . import _native, _plans
from ._devices import Place, warn
from ._frameworks import Array, framework_of

_CALLS = {True: "forward", False: "adjoint"}


class Settings(NamedTuple):
    is_double: bool
    modes: tuple[int, ...]
    batch: int
    tolerance: float
    flips_sign: bool
    is_fft_order: bool
    oversampling: float | None
    out_of_reach: str


class _Ready(NamedTuple):
    plan: _native.Plan
    tolerance: float


class SortedPoints:
    """The points are the rows of a contiguous array of singles or doubles. `directions` are the calls to come."""

    def __init__(self, settings: Settings, points: Array, place: Place, directions: Sequence[bool]) -> None:
        self.settings, self.count, self.place = settings, len(points), place
        sort = "sort f64" if place.framework.type_name(points) == "float64" else "sort f32"
        calls = (sort, *[_CALLS[is_forward] for is_forward in directions])

        def make() -> _Ready:
            plan, tolerance = _native.nufft_plan(place.device, place.current_stream(), settings, self.count)
            plan.prepare(calls)
            return _Ready(plan, tolerance)

        self.plan, tolerance = _plans.get((settings, self.count, place.device, calls), make)
        if tolerance != settings.tolerance and settings.out_of_reach == "warn":
            warn(f"eps={settings.tolerance:g} is out of reach here, so {tolerance:g} is used", RuntimeWarning)
        self.memory, self._owner = place.allocate(points, self.plan.kept_bytes)
        place.run(self.plan, sort, points, (self.memory, place.framework.export(points)), (points,), self)

    def execute(self, is_forward: bool, data: Array) -> Array:
        """`data` is one image or row of samples, or has the batch as its first axis."""
        settings, place, framework = self.settings, self.place, self.place.framework
        if framework_of(data) is not framework or framework.ordinal(data) != place.home:
            raise TypeError("the data must be of the same array library as the points, and on the same device")
        source, target = (settings.modes, (self.count,)) if is_forward else ((self.count,), settings.modes)
        shape, name = tuple(data.shape), "complex128" if settings.is_double else "complex64"
        if shape != (settings.batch, *source) and (shape != source or settings.batch != 1):
            raise ValueError(f"the data has shape {shape}, and must have {(settings.batch, *source)}")
        data = framework.convert(data, name)
        result = framework.empty(data, (*shape[: -len(source)], *target), framework.dtype(name))
        memories = (self.memory, framework.export(data), framework.export(result))
        place.run(self.plan, _CALLS[is_forward], data, memories, (data, result), self)
        return result
