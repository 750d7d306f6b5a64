"""Convolutions that keep something from call to call, for filters that no longer change. They have no derivatives."""

import operator
from typing import Any

import torch
from torch import Tensor

from .. import _native, _plans
from .._devices import place_of
from .._frameworks import framework_of
from ._conv import as_filters, prepare
from ._conv_plans import TYPES, Ready, adopted, plan_for

MOST_SPECTRA = 4


class _Fixed:
    def __init__(self, weight: Tensor) -> None:
        with torch.no_grad():
            self._is_traced = framework_of(weight).is_traced
            if self._is_traced(weight):
                raise TypeError(f"a {type(self).__name__} needs a weight with values, and no tangent or batch")
        if as_filters(weight).ndim != 2:
            raise ValueError(f"the weight is {tuple(weight.shape)}, not (dim, kernel_size) or (dim, 1, kernel_size)")
        if weight.dtype not in TYPES:
            raise TypeError(f"the weight must hold float16, bfloat16, float32 or float64, not {weight.dtype}")
        self._learns, self._place, self._device = weight.requires_grad, place_of(weight), weight.device

    def _refuse_derivatives(self, tensor: Tensor) -> None:
        if self._is_traced(tensor) or (self._learns and torch.is_grad_enabled()):
            raise TypeError(
                f"a {type(self).__name__} has no derivatives or batches: call it under torch.no_grad(), or use"
                " fft_causal_conv1d"
            )

    def _is_capturing(self) -> bool:
        return self._place.home is not None and torch.cuda.is_current_stream_capturing()


class ConvFilter(_Fixed):
    """A copy of a weight, as `fft_causal_conv1d` takes it, that keeps its spectra for the last few lengths of x."""

    def __init__(self, weight: Tensor, *, groups: int | None = None) -> None:
        super().__init__(weight)
        self._weight, self._groups = as_filters(weight.detach()).clone(memory_format=torch.contiguous_format), groups
        # Each is memory with its owner.
        self._spectra: dict[object, tuple[object, object]] = {}
        self._history: tuple[object, object] | None = None
        self._rows: object = None

    def __call__(self, x: Tensor, **options: Any) -> Tensor:
        """`fft_causal_conv1d`, with any of its keywords but `groups`."""
        return self._convolve("inference", x, **options)

    def stream(self, x: Tensor, **options: Any) -> Tensor:
        """The same for the next chunk of longer rows. Chunks may differ in length, and hold no documents."""
        return self._convolve("streaming", x, **options)

    def reset(self) -> None:
        """Has the next chunk start new rows, of any number."""
        self._history = self._rows = None

    def _convolve(
        self,
        use: str,
        x: Tensor,
        *,
        pre_gate: Tensor | None = None,
        post_gate: Tensor | None = None,
        skip: Tensor | None = None,
        bias: Tensor | None = None,
        activation: str | None = None,
        cu_seqlens: Tensor | None = None,
        memory_format: torch.memory_format = torch.contiguous_format,
    ) -> Tensor:
        inputs: list[Any] = [x, self._weight, pre_gate, post_gate, skip, bias, cu_seqlens]
        for tensor in inputs:
            if tensor is not None:
                self._refuse_derivatives(tensor)
        options = prepare(inputs, self._groups, 0, activation, memory_format)
        inputs = adopted(inputs)
        ready = plan_for(inputs, options, use)
        spectra, history = (
            self._spectra_for(ready, use, x, inputs[1]),
            self._history_for(ready, x) if use == "streaming" else None,
        )
        y, export = x.new_empty_strided(x.shape, ready.output_strides), ready.place.framework.export
        memories = [
            *[t if t is None else export(t) for t in inputs],
            spectra and spectra[0],
            export(y),
            history and history[0],
        ]
        call = "forward from reserve" if spectra else "forward"
        ready.place.run(ready.plan, call, x, memories, kept=(self._weight, spectra, history))
        return y

    def _spectra_for(self, ready: Ready, use: str, x: Tensor, weight: Tensor) -> tuple[object, object] | None:
        key = (ready.kept_bytes, x.shape[2], use)
        spectra = self._spectra.pop(key, None)
        if spectra is None:
            if not ready.kept_bytes or self._is_capturing():
                return None
            spectra = ready.place.allocate(x, ready.plan.kept_bytes)
            ready.place.run(ready.plan, "filter", x, [ready.place.framework.export(weight), spectra[0]])
        self._spectra[key] = spectra
        if len(self._spectra) > MOST_SPECTRA:
            del self._spectra[next(iter(self._spectra))]
        return spectra

    def _history_for(self, ready: Ready, x: Tensor) -> tuple[object, object]:
        real_bytes = max(x.element_size(), 4)
        rows = f"{tuple(x.shape[:2])} rows in float{8 * real_bytes}"
        if self._history is None:
            if self._is_capturing():
                raise RuntimeError("a CUDA graph cannot capture the first chunk of a stream")
            self._history = ready.place.allocate(x, x.shape[:2].numel() * (self._weight.shape[-1] - 1) * real_bytes)
            if isinstance(self._history[1], Tensor):
                self._history[1].zero_()
            self._rows = rows
        if rows != self._rows:
            raise ValueError(f"the chunk has {rows}, and the stream {self._rows}; reset() starts another")
        return self._history


class ConvDecoder(_Fixed):
    """The causal convolution of `batch` items whose rows grow a sample at a time, as when a model generates.

    The weight is as `fft_causal_conv1d` takes it, and is copied. A sample costs O(log^2 kernel_size), amortised.
    Samples are float64 if the weight is, and else of any narrower type, which their outputs have too.
    """

    def __init__(self, weight: Tensor, batch: int) -> None:
        super().__init__(weight)
        if operator.index(batch) < 0:
            raise ValueError(f"the batch is {batch}, and must be at least 0")
        place, weight = self._place, as_filters(weight.detach()).resolve_neg().contiguous()
        self._refuse_capture("a new decoder")
        name, stream = place.framework.type_name(weight), place.current_stream()
        self._native = _plans.with_room(lambda: _native.Decoder(place.device, stream, batch, weight.shape, name))
        self._plan, self._shape, self._position = self._native.plan(), (batch, weight.shape[0]), 0
        types = TYPES[3:] if weight.dtype == torch.float64 else TYPES[:3]
        self._steps = {dtype: self._native.step(str(dtype).removeprefix("torch.")) for dtype in types}
        self._state, self._owner = place.allocate(weight, self._plan.kept_bytes)
        self._like = weight.new_empty(0)
        self._run(self._plan, "start", place.framework.export(weight))

    @property
    def position(self) -> int:
        """The samples that each row has so far."""
        return self._position

    def prefill(self, x: Tensor) -> Tensor:
        """The outputs for the next samples, of (batch, dim, seq_len) with any strides.

        At the start of the rows this is one convolution. Later it takes a step for each sample.
        """
        self._check("x", x, (*self._shape, x.shape[-1] if x.ndim == 3 else "seq_len"))
        self._refuse_capture("a prefill")
        x, y, framework = x.resolve_neg(), x.new_empty(x.shape), self._place.framework
        if self._position > 0:
            for index in range(x.shape[2]):
                y[..., index] = self.step(x[..., index])
            return y
        conv, load = _plans.with_room(lambda: self._native.prefill(x.shape[2], framework.type_name(x), x.stride()))
        self._place.run(conv, "forward", x, [framework.export(x), self._state, *[None] * 6, framework.export(y)])
        self._run(load, "load", framework.export(x))
        self._position = x.shape[2]
        return y

    def step(self, x: Tensor, *, out: Tensor | None = None) -> Tensor:
        """The outputs for one more sample of each row, of (batch, dim). It compiles nothing, and with a contiguous x
        and an `out` it takes no memory.

        A CUDA graph may capture one step, which is then not counted. Call `advance` after each replay.
        """
        self._check("x", x, self._shape)
        x = (x.resolve_neg() if x.is_neg() else x).contiguous()
        if out is None:
            out = torch.empty_like(x)
        else:
            self._check("out", out, self._shape)
            if out.dtype != x.dtype or out.is_neg() or not out.is_contiguous():
                raise ValueError(f"out must be contiguous, and hold {x.dtype} as x does")
            x = x.clone() if 0 < abs(out.data_ptr() - x.data_ptr()) < x.nbytes else x
            self._place.framework.note_stores(out)
        export = self._place.framework.export
        if not self._run(self._plan, self._steps[x.dtype], export(x), export(out)):
            self.advance()
        return out

    def advance(self) -> None:
        """Counts a step that a graph has taken, and queues the work that is due only now and then. Without it, the
        outputs of a filter of more than 64 taps soon become NaNs."""
        if call := self._native.due(self._position + 1):
            self._refuse_capture("advance")
            self._run(self._plan, call)
        self._position += 1

    def reset(self) -> None:
        """Starts the rows again. A captured step stays valid."""
        self._refuse_capture("a reset")
        self._run(self._plan, "reset")
        self._position = 0

    def _check(self, name: str, tensor: Tensor, shape: tuple[object, ...]) -> None:
        if tensor.shape != shape or tensor.device != self._device:
            raise ValueError(
                f"{name} is {tuple(tensor.shape)} on {tensor.device}, and must be {shape} on {self._device}"
            )
        if tensor.dtype not in self._steps:
            raise TypeError(f"{name} holds {tensor.dtype}, and must hold one of {list(self._steps)}")
        self._refuse_derivatives(tensor)

    def _refuse_capture(self, what: str) -> None:
        if self._is_capturing():
            raise RuntimeError(f"a CUDA graph can capture a decoder's step, but not {what}")

    def _run(self, plan: _native.Plan, call: str, *memories: object) -> bool:
        return self._place.run(plan, call, self._like, (*memories, self._state), kept=self._owner)
