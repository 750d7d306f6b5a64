"""A non-uniform FFT's plan with its points, on any library's arrays."""

from typing import NamedTuple

from . import _native, _plans
from ._devices import Place, warn
from ._frameworks import Array, framework_of


class Settings(NamedTuple):
    is_double: bool
    modes: tuple[int, ...]
    batch: int
    tolerance: float
    flips_sign: bool
    is_fft_order: bool
    oversampling: float | None
    out_of_reach: str


class SortedPoints:
    """The points are the rows of a contiguous array of singles or doubles."""

    def __init__(self, settings: Settings, points: Array, place: Place) -> None:
        self.settings, self.count, self.place = settings, len(points), place
        key = (settings, self.count, place.ordinal)
        self.plan = plan = _plans.get(key, place, lambda: _native.NufftPlan(place.device, settings, self.count))
        if plan.tolerance != settings.tolerance and settings.out_of_reach == "warn":
            warn(f"eps={settings.tolerance:g} is out of reach here, so {plan.tolerance:g} is used", RuntimeWarning)
        self.memory = place.allocate(points, plan.points_bytes)
        queue, is_double = place.queue(points, plan.workspace_bytes), place.framework.type_name(points) == "float64"
        if graph := plan.set_points(queue, self.memory, place.framework.export(points), is_double):
            place.keep_for(graph, self, queue, points)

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
        queue = place.queue(data, self.plan.workspace_bytes)
        if graph := self.plan.execute(queue, self.memory, is_forward, framework.export(data), framework.export(result)):
            place.keep_for(graph, self, queue, data, result)
        return result
