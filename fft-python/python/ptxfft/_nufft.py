"""Non-uniform FFTs of types 1 and 2, with `finufft`'s names and arguments."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy

from . import _native, _plans
from ._devices import Place, place_of
from ._fft import into
from ._frameworks import Array, framework_of, is_double

# Options of finufft and cufinufft that only steer their own algorithms.
_IGNORED = ("nthreads", "debug", "fftw", "maxbatchsize", "showwarn", "chkbnds")
_IGNORED_PREFIXES = ("spread_", "gpu_")


class Settings(NamedTuple):
    is_double: bool
    modes: tuple[int, ...]
    batch: int
    tolerance: float
    flips_sign: bool
    is_fft_order: bool
    oversampling: float | None


class Sorted:
    """A plan with its points, which are the rows of a contiguous array of singles or doubles."""

    def __init__(self, settings: Settings, points: Array, device: object = None) -> None:
        self.settings, self.count = settings, len(points)
        self.place: Place = place_of(points, device)
        place, framework = self.place, self.place.framework
        key = (settings, self.count, place.ordinal)
        self.plan = plan = _plans.get(key, place, lambda: _native.NufftPlan(place.device, settings, self.count))
        self.memory = place.allocate(points, plan.points_bytes)
        queue, is_wide = place.queue(points, plan.workspace_bytes), framework.type_name(points) == "float64"
        if plan.set_points(queue, self.memory, framework.export(points), is_wide):
            _plans.pin(plan)

    def execute(self, is_forward: bool, data: Array) -> Array:
        """`data` is one image or row of samples, or has the batch as its first axis."""
        settings, (framework, home, _) = self.settings, self.place
        if framework_of(data) is not framework or framework.ordinal(data) != home:
            raise TypeError("the data must be of the same array library as the points, and on the same device")
        source, target = (settings.modes, (self.count,)) if is_forward else ((self.count,), settings.modes)
        shape, name = tuple(data.shape), "complex128" if settings.is_double else "complex64"
        if shape != (settings.batch, *source) and (shape != source or settings.batch != 1):
            raise ValueError(f"the data has shape {shape}, and must have {(settings.batch, *source)}")
        data = framework.convert(data, name)
        result = framework.empty(data, (*shape[: -len(source)], *target), framework.dtype(name))
        queue = self.place.queue(data, self.plan.workspace_bytes)
        if self.plan.execute(queue, self.memory, is_forward, framework.export(data), framework.export(result)):
            _plans.pin(self.plan)
        return result


def _adopt(array: Any) -> Array:
    framework = framework_of(array)
    array = framework.adopt(array)
    is_double(framework.type_name(array))
    return array


def _stack(coordinates: Sequence[Any]) -> Array:
    columns = [_adopt(column) for column in coordinates]
    framework = framework_of(columns[0])
    if any(column.ndim != 1 or column.shape != columns[0].shape for column in columns):
        raise ValueError(f"the coordinates must be equally long vectors, not {[tuple(x.shape) for x in columns]}")
    names = [framework_of(column).type_name(column) for column in columns]
    if any(name.startswith("complex") for name in names):
        raise TypeError("the coordinates must be real")
    name = "float64" if any(map(is_double, names)) else "float32"
    return framework.convert(framework.library.stack(columns, 1), name)


class Plan:
    """A non-uniform FFT whose points are sorted once, by `setpts`, for any number of calls of `execute`.

    Type 1 gives `f[k] = sum over j of c[j] exp(isign i k . x[j])`, and type 2 the same sum over k. `isign` is +1 for
    type 1 and -1 for type 2 unless given. `modeord=1` puts mode 0 first, and `upsampfac` fixes the oversampling.
    """

    def __init__(
        self,
        nufft_type: int,
        n_modes_or_dim: int | Sequence[int],
        n_trans: int = 1,
        eps: float = 1e-6,
        isign: int | None = None,
        dtype: Any = "complex128",
        *,
        modeord: int = 0,
        upsampfac: float | None = None,
        device: object = None,
        **ignored: object,
    ) -> None:
        if nufft_type not in (1, 2):
            raise ValueError(f"the type must be 1 or 2, not {nufft_type}")
        if unknown := [name for name in ignored if name not in _IGNORED and not name.startswith(_IGNORED_PREFIXES)]:
            raise TypeError(f"there is no option {unknown[0]!r}")
        modes = tuple(map(operator.index, numpy.atleast_1d(n_modes_or_dim)))
        if not 1 <= len(modes) <= 3 or min(*modes, n_trans + 1) < 1 or max(*modes, n_trans) >= 1 << 32:
            raise ValueError(
                f"1 to 3 axes of at least one mode and a batch of 0 or more are needed, not {modes} and {n_trans}"
            )
        name = str(dtype).removeprefix("torch.") if str(dtype).startswith("torch.") else numpy.dtype(dtype).name
        flips_sign = isign is not None and (isign >= 0) == (nufft_type == 2)
        self._settings = Settings(is_double(name), modes, n_trans, eps, flips_sign, bool(modeord), upsampfac or None)
        self._is_forward, self._device = nufft_type == 2, device
        self._sorted: Sorted | None = None
        self.type, self.dim, self.n_modes, self.n_trans = nufft_type, len(modes), modes, n_trans
        self.dtype = numpy.dtype("complex128" if self._settings.is_double else "complex64")

    def setpts(self, x: Any, y: Any = None, z: Any = None) -> None:
        """Sets the points, in radians. `x` pairs with the first axis of the modes."""
        given = [column for column in (x, y, z) if column is not None]
        if len(given) != len(self._settings.modes):
            raise ValueError(f"the modes have {len(self._settings.modes)} axes, and the points {len(given)}")
        self._sorted = Sorted(self._settings, _constant(_stack(given)), self._device)

    def execute(self, data: Any, out: Array | None = None) -> Array:
        """The transform of `data`, which has `n_trans` as its first axis unless that is 1."""
        return self._run(self._is_forward, data, out)

    def execute_adjoint(self, data: Any, out: Array | None = None) -> Array:
        """The adjoint of `execute`."""
        return self._run(not self._is_forward, data, out)

    def _run(self, is_forward: bool, data: Any, out: Array | None) -> Array:
        if self._sorted is None:
            raise RuntimeError("the plan has no points yet: `setpts` gives them")
        return into(out, self._sorted.execute(is_forward, _constant(_adopt(data))))


def _constant(array: Array) -> Array:
    if framework_of(array).needs_gradient(array):
        raise TypeError("a Plan has no gradients; detach the tensor, or use ptxfft.torch")
    return array


def _once(
    nufft_type: int,
    coordinates: Sequence[Any],
    data: Any,
    n_modes: Any,
    out: Array | None,
    eps: float,
    isign: int,
    options: dict[str, Any],
) -> Array:
    data, points, rank = _adopt(data), _stack(coordinates), len(coordinates)
    framework, own_axes = framework_of(data), 1 if nufft_type == 1 else rank
    if data.ndim - own_axes not in (0, 1):
        raise ValueError(f"the data has shape {tuple(data.shape)}, and needs {own_axes} axes, or one more for a batch")
    if n_modes is None:
        if nufft_type == 1 and out is None:
            raise ValueError("type 1 needs `n_modes` or `out`")
        n_modes = tuple((data if nufft_type == 2 or out is None else out).shape[-rank:])
    modes = (n_modes,) * rank if numpy.ndim(n_modes) == 0 else tuple(n_modes)
    if len(modes) != rank:
        raise ValueError(f"the modes have {len(modes)} axes, and the points {rank}")
    batch = len(data) if data.ndim > own_axes else 1
    plan = Plan(
        nufft_type,
        modes,
        batch,
        eps,
        isign,
        "complex128" if is_double(framework.type_name(data)) else "complex64",
        **options,
    )
    if framework.needs_gradient(data) or framework_of(points).needs_gradient(points):
        from .torch._nufft import differentiable

        return into(out, differentiable(points, data, nufft_type == 2, modes, eps, isign, options.get("modeord", 0)))
    return into(out, Sorted(plan._settings, points, plan._device).execute(nufft_type == 2, data))


def nufft1d1(
    x: Any,
    c: Any,
    n_modes: int | Sequence[int] | None = None,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = 1,
    **options: Any,
) -> Array:
    """From samples at points to modes, in 1D. The options are those of `Plan`."""
    return _once(1, [x], c, n_modes, out, eps, isign, options)


def nufft1d2(x: Any, f: Any, out: Array | None = None, eps: float = 1e-6, isign: int = -1, **options: Any) -> Array:
    """From modes to samples at points, in 1D. The options are those of `Plan`."""
    return _once(2, [x], f, None, out, eps, isign, options)


def nufft2d1(
    x: Any,
    y: Any,
    c: Any,
    n_modes: int | Sequence[int] | None = None,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = 1,
    **options: Any,
) -> Array:
    """From samples at points to modes, in 2D. The options are those of `Plan`."""
    return _once(1, [x, y], c, n_modes, out, eps, isign, options)


def nufft2d2(
    x: Any, y: Any, f: Any, out: Array | None = None, eps: float = 1e-6, isign: int = -1, **options: Any
) -> Array:
    """From modes to samples at points, in 2D. The options are those of `Plan`."""
    return _once(2, [x, y], f, None, out, eps, isign, options)


def nufft3d1(
    x: Any,
    y: Any,
    z: Any,
    c: Any,
    n_modes: int | Sequence[int] | None = None,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = 1,
    **options: Any,
) -> Array:
    """From samples at points to modes, in 3D. The options are those of `Plan`."""
    return _once(1, [x, y, z], c, n_modes, out, eps, isign, options)


def nufft3d2(
    x: Any, y: Any, z: Any, f: Any, out: Array | None = None, eps: float = 1e-6, isign: int = -1, **options: Any
) -> Array:
    """From modes to samples at points, in 3D. The options are those of `Plan`."""
    return _once(2, [x, y, z], f, None, out, eps, isign, options)
