"""Non-uniform FFTs of types 1 and 2, with the names and arguments of `finufft` and `cufinufft`."""

import contextlib
import operator
from collections.abc import Sequence
from typing import Any

import numpy

from . import _nufft_options
from ._devices import Place, place_of
from ._frameworks import Array, framework_of, is_double
from ._placed import into
from ._sorted_points import Settings, SortedPoints


def _adopt(array: Any) -> Array:
    framework = framework_of(array)
    array = framework.adopt(array)
    is_double(framework.type_name(array))
    return array


def _is_traced(array: Array) -> bool:
    return framework_of(array).is_traced(array)


def _either(value: Any, name: str, other: str, options: dict[str, Any]) -> Any:
    """An argument that `finufft` and `cufinufft` have different names for."""
    alternative = options.pop(other, None)
    if (value is None) == (alternative is None):
        raise TypeError(f"exactly one of {name!r} and {other!r} is needed")
    return alternative if value is None else value


def _stack(coordinates: Sequence[Any]) -> Array:
    columns = [_adopt(column) for column in coordinates]
    framework = framework_of(columns[0])
    if any(column.ndim != 1 or column.shape != columns[0].shape for column in columns):
        raise ValueError(f"the coordinates must be equally long vectors, not {[tuple(x.shape) for x in columns]}")
    if any(framework_of(column) is not framework and _is_traced(column) for column in columns):
        raise TypeError("a coordinate that carries a derivative needs the others to be tensors too")
    names = [framework_of(column).type_name(column) for column in columns]
    if any(name.startswith("complex") for name in names):
        raise TypeError("the coordinates must be real")
    name = "float64" if any(map(is_double, names)) else "float32"
    return framework.convert(framework.library.stack(columns, 1), name)


class Plan:
    """A non-uniform FFT whose points are sorted once, by `setpts`, for any number of calls of `execute`.

    Type 1 gives `f[k] = sum over j of c[j] exp(isign i k . x[j])`, and type 2 the same sum over k. `isign` is +1 for
    type 1 and -1 for type 2 unless given. `modeord=1` puts mode 0 first, and `upsampfac` fixes the oversampling.
    The manual's Python page says what becomes of the peers' other options.
    """

    def __init__(
        self,
        nufft_type: int,
        n_modes_or_dim: int | Sequence[int] | None = None,
        n_trans: int = 1,
        eps: float = 1e-6,
        isign: int | None = None,
        dtype: Any = "complex128",
        *,
        modeord: int = 0,
        upsampfac: float | None = None,
        device: object = None,
        **options: Any,
    ) -> None:
        if nufft_type not in (1, 2):
            raise ValueError(f"the type must be 1 or 2, not {nufft_type}")
        n_modes = _either(n_modes_or_dim, "n_modes_or_dim", "n_modes", options)
        self._options = _nufft_options.parse({"modeord": modeord, "upsampfac": upsampfac, "device": device, **options})
        modes, n_trans = tuple(map(operator.index, numpy.atleast_1d(n_modes))), operator.index(n_trans)
        if not 1 <= len(modes) <= 3 or min(*modes, n_trans + 1) < 1 or max(*modes, n_trans) >= 1 << 32:
            raise ValueError(
                f"1 to 3 axes of at least one mode and a batch of 0 or more are needed, not {modes} and {n_trans}"
            )
        name = str(dtype).removeprefix("torch.") if str(dtype).startswith("torch.") else numpy.dtype(dtype).name
        self._settings = Settings(
            is_double(name),
            modes,
            n_trans,
            float(eps),
            isign is not None and bool(isign >= 0) == (nufft_type == 2),
            self._options.is_fft_order,
            self._options.oversampling,
            self._options.out_of_reach,
        )
        self._is_forward = bool(nufft_type == 2)
        self._sorted: SortedPoints | None = None
        self.type, self.dim, self.n_modes, self.n_trans = nufft_type, len(modes), modes, n_trans
        self.dtype = numpy.dtype("complex128" if self._settings.is_double else "complex64")

    def setpts(self, x: Any, y: Any = None, z: Any = None) -> None:
        """Sets the points, in radians. `x` pairs with the first axis of the modes."""
        given = [column for column in (x, y, z) if column is not None]
        if len(given) != len(self._settings.modes):
            raise ValueError(f"the modes have {len(self._settings.modes)} axes, and the points {len(given)}")
        with self._on_stream(given[0]):
            self._sort(_constant(_stack(given)))

    def execute(self, data: Any, out: Array | None = None) -> Array:
        """The transform of `data`, which has `n_trans` as its first axis unless that is 1."""
        return self._run(self._is_forward, data, out)

    def execute_adjoint(self, data: Any, out: Array | None = None) -> Array:
        """The adjoint of `execute`."""
        return self._run(not self._is_forward, data, out)

    def _run(self, is_forward: bool, data: Any, out: Array | None) -> Array:
        if self._sorted is None:
            raise RuntimeError("the plan has no points yet: `setpts` gives them")
        with self._on_stream(data):
            return into(out, self._sorted.execute(is_forward, _constant(_adopt(data))))

    def _on_stream(self, array: Any) -> contextlib.AbstractContextManager[object]:
        """Puts the array library's own part of a call on `gpu_stream` too."""
        framework, stream = framework_of(array), self._options.stream
        home = None if stream is None else framework.ordinal(array)
        return contextlib.nullcontext() if stream is None or home is None else framework.on_stream(stream, home)

    def _place(self, points: Array) -> Place:
        place = place_of(points, self._options.device)
        if self._options.stream and place.ordinal is None:
            raise ValueError("gpu_stream cannot be honoured on the CPU device")
        return place._replace(stream=self._options.stream)

    def _sort(self, points: Array, directions: Sequence[bool] = (True, False)) -> SortedPoints:
        self._sorted = SortedPoints(self._settings, points, self._place(points), directions)
        return self._sorted

    def _run_once(self, coordinates: Sequence[Any], data: Any, out: Array | None) -> Array:
        with self._on_stream(data):
            points, data = _stack(coordinates), _adopt(data)
            if not (_is_traced(points) or _is_traced(data)):
                return into(out, self._sort(points, [self._is_forward]).execute(self._is_forward, data))
            if framework_of(points) is not framework_of(data):
                raise TypeError("the points and the data must both be tensors if either carries a derivative")
            if self._options.stream and not data.is_cuda:
                raise ValueError("gpu_stream cannot be honoured for host tensors that carry a derivative")
            from .torch._nufft import differentiable

            data = data.to(framework_of(data).dtype(self.dtype.name))
            return into(out, differentiable(points, data, self._is_forward, self._settings, self._options.device))


def _constant(array: Array) -> Array:
    if _is_traced(array):
        raise TypeError("a Plan has no gradients, tangents or batching rule; detach the tensor, or use ptxfft.torch")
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
    data, rank = _either(data, "c" if nufft_type == 1 else "f", "data", options), len(coordinates)
    framework, own_axes = framework_of(data), 1 if nufft_type == 1 else rank
    data = numpy.asarray(data) if framework.library is numpy else data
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
    return plan._run_once(coordinates, data, out)


def nufft1d1(
    x: Any,
    c: Any = None,
    n_modes: int | Sequence[int] | None = None,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = 1,
    **options: Any,
) -> Array:
    """From samples at points to modes, in 1D. The options are those of `Plan`."""
    return _once(1, [x], c, n_modes, out, eps, isign, options)


def nufft1d2(
    x: Any, f: Any = None, out: Array | None = None, eps: float = 1e-6, isign: int = -1, **options: Any
) -> Array:
    """From modes to samples at points, in 1D. The options are those of `Plan`."""
    return _once(2, [x], f, None, out, eps, isign, options)


def nufft2d1(
    x: Any,
    y: Any,
    c: Any = None,
    n_modes: int | Sequence[int] | None = None,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = 1,
    **options: Any,
) -> Array:
    """From samples at points to modes, in 2D. The options are those of `Plan`."""
    return _once(1, [x, y], c, n_modes, out, eps, isign, options)


def nufft2d2(
    x: Any, y: Any, f: Any = None, out: Array | None = None, eps: float = 1e-6, isign: int = -1, **options: Any
) -> Array:
    """From modes to samples at points, in 2D. The options are those of `Plan`."""
    return _once(2, [x, y], f, None, out, eps, isign, options)


def nufft3d1(
    x: Any,
    y: Any,
    z: Any,
    c: Any = None,
    n_modes: int | Sequence[int] | None = None,
    out: Array | None = None,
    eps: float = 1e-6,
    isign: int = 1,
    **options: Any,
) -> Array:
    """From samples at points to modes, in 3D. The options are those of `Plan`."""
    return _once(1, [x, y, z], c, n_modes, out, eps, isign, options)


def nufft3d2(
    x: Any, y: Any, z: Any, f: Any = None, out: Array | None = None, eps: float = 1e-6, isign: int = -1, **options: Any
) -> Array:
    """From modes to samples at points, in 3D. The options are those of `Plan`."""
    return _once(2, [x, y, z], f, None, out, eps, isign, options)
