"""A transform that is planned once, and the warming of the cache on disk."""

import contextlib
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy

from . import _native, _plans
from ._arguments import Layout, Transform, describe
from ._devices import Place, place_on
from ._frameworks import Array, framework_of
from ._nufft_options import stream_handle
from ._placed import Job, Options
from ._repeated import again, key_of
from ._strided import Strided, contiguous

_KINDS = ("fft", "ifft", "rfft", "irfft")


class FftPlan:
    """A transform of arrays of one shape and type, whose calls find their kernels ready.

    `kind` is "fft", "ifft", "rfft" or "irfft", and `shape` and `dtype` are the input's. `s`, `axes`, `norm` and the
    options are those of `fftn`, but the default is the last axis alone. With a real `dtype` and `split_input`, calls
    take `imag`. With `in_place`, the call that is readied is `plan(a, out=a)`. `kernels` is "specialised" or "general".
    A call on arrays with other strides than a contiguous array's plans for them first.
    """

    def __init__(
        self,
        kind: str,
        shape: int | Sequence[int],
        dtype: Any,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = None,
        norm: str | None = None,
        *,
        device: object = None,
        kernels: str = "specialised",
        in_place: bool = False,
        split_input: bool = False,
        **options: Any,
    ) -> None:
        if kind not in _KINDS:
            raise ValueError(f"the kind must be one of {_KINDS}, not {kind!r}")
        if "imag" in options:
            raise TypeError("`imag` goes with each call, and the plan takes `split_input=True`")
        self.shape = tuple(numpy.broadcast_shapes(shape))
        name = str(dtype).removeprefix("torch.") if str(dtype).startswith("torch.") else numpy.dtype(dtype).name
        transform = describe(kind, self.shape, s, (-1,) if s is None and axes is None else axes, norm)
        chosen = Options(imag=() if split_input else None, **options)
        self._taken, given = chosen.type_names(kind, name)
        self.output_shape, self.output_dtype = chosen.output_shape(transform, self.shape), numpy.dtype(given)
        self._type_name, self._kernels = name, kernels
        self._plans: dict[tuple[Layout, _native.Device], _native.Plan] = {}
        self._repeats: dict[Hashable, object] = {}
        self._job = Job(transform, chosen, device, self._plan)
        source = Strided(self._taken, self.shape, contiguous(self.shape), 0, True, None)
        layout = chosen.layout(transform, source, contiguous(self.output_shape), bool(in_place))
        self._words = self._plan(place_on(framework_of(None), None, device), transform, layout).words

    def _plan(self, place: Place, transform: Transform, layout: Layout) -> _native.Plan:
        def tidy(shape: Sequence[int], strides: Any) -> tuple[int, ...]:
            return tuple(stride * (n > 1) for n, stride in zip(shape, strides, strict=True))

        strides = {
            "strides": tidy(self.shape, layout.strides),
            "output_strides": tidy(self.output_shape, layout.output_strides),
        }
        key = (layout._replace(**strides), place.device)  # type: ignore[arg-type]
        if key not in self._plans:
            request, stream = (transform, layout), place.current_stream()
            self._plans[key] = _plans.with_room(lambda: _native.fft_plan(place.device, stream, request, self._kernels))
        return self._plans[key]

    def __call__(self, a: Any, out: Any = None, *, imag: Any = None, stream: Any = None) -> Array:
        """The transform of `a`. `stream` is PyTorch's or CuPy's, or a handle; by default it is the current one."""
        framework, handle = framework_of(a), stream_handle(stream)
        home = framework.ordinal(a)
        with contextlib.nullcontext() if handle is None or home is None else framework.on_stream(handle, home):
            key = key_of(a, out) if imag is None else None
            result = again(self._repeats.get(key), a, out)
            return self._checked(a, imag, handle, key).run(a, out) if result is None else result

    def _checked(self, a: Any, imag: Any, stream: int | None, key: Hashable | None) -> Job:
        framework, job = framework_of(a), self._job
        a = a if hasattr(a, "shape") else numpy.asarray(a)
        name = framework.type_name(a) if hasattr(a.dtype, "name") or not framework.is_foreign else self._type_name
        if tuple(a.shape) != self.shape or name != self._type_name:
            raise ValueError(f"the plan is for {self._type_name} of {self.shape}, not {name} of {tuple(a.shape)}")
        if (imag is None) != (job.options.imag is None):
            raise TypeError("a call takes `imag` if its plan has `split_input`, and only then")
        remember = None if key is None else partial(self._repeats.__setitem__, key)
        return job._replace(options=job.options._replace(imag=imag), stream=stream, remember=remember)

    def __repr__(self) -> str:
        return self._words


def warm(
    shapes: Iterable[int | Sequence[int]] = (),
    kind: str = "fft",
    dtype: Any = "complex64",
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    *,
    device: object = None,
) -> None:
    """Compiles the general kernels, and a transform of each of `shapes`, into the cache on disk.

    The arguments are `FftPlan`'s. Calls of later processes find those transforms specialised, and compile nothing.
    """
    place_on(framework_of(None), None, device).device.warm()
    for shape in shapes:
        FftPlan(kind, shape, dtype, s, axes, device=device, kernels="warm")
