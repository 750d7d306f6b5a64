"""`torch.stft` and `torch.istft`, and a spectrogram. A result's last two axes are bins and frames."""

from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

from .._arguments import integer
from .._frameworks import Array
from .._plans import MOST_PLANS
from .described import PADDINGS, Pipeline
from .libraries import Arrays, Way, library_of

# Where the squared windows add up to less than this, the signal cannot be recovered.
LEAST_ENVELOPE = 1e-11


class _Framing(NamedTuple):
    frame: int
    hop: int
    # Samples of the frame that the window covers.
    width: int


def _framing(n_fft: int, hop_length: int | None, win_length: int | None) -> _Framing:
    frame = integer(n_fft)
    hop = frame // 4 if hop_length is None else integer(hop_length)
    width = frame if win_length is None else integer(win_length)
    if frame < 1 or hop < 1 or not 0 < width <= frame:
        raise ValueError(f"n_fft={frame} and hop_length={hop} must be positive, and win_length={width} up to n_fft")
    return _Framing(frame, hop, width)


def _with_window(library: Arrays, x: Array, window: Any, framing: _Framing) -> tuple[Array, Array | None]:
    """Both in one precision, with the window in the middle of a frame."""
    frame, _, width = framing
    if window is None:
        (x,) = library.floats(x)
        if width == frame:
            return x, None
        window = library.zeros(x.real, (width,)) + 1
    x, window = library.floats(x, library.adopt(window, x))
    if tuple(window.shape) != (width,):
        raise ValueError(f"the window must have the shape ({width},) of win_length, and has {tuple(window.shape)}")
    return x, window if width == frame else library.pad(window, (frame - width) // 2, (frame - width + 1) // 2)


def _windowed(library: Arrays, pipeline: Pipeline, x: Array, window: Array | None, device: object) -> Array:
    if window is None or not library.is_complex(window):
        return library.apply(pipeline, x, window, device)
    return library.apply(pipeline, x, window.real, device) + 1j * library.apply(pipeline, x, window.imag, device)


class _Settings(NamedTuple):
    n_fft: int
    hop_length: int | None
    win_length: int | None
    center: bool
    pad_mode: str
    normalized: bool
    onesided: bool | None
    align_to_window: bool | None
    power: float | None


def _describe(
    library: Arrays, x: Array, window: Array | None, framing: _Framing, own: _Settings, fuses: bool
) -> Pipeline:
    frame, hop, width = framing
    if own.pad_mode not in PADDINGS:
        raise ValueError(f"pad_mode must be one of {PADDINGS}, not {own.pad_mode!r}")
    if own.center and own.align_to_window is not None:
        raise ValueError("align_to_window can be set only with center=False")
    is_complex = library.is_complex(x) or (window is not None and library.is_complex(window))
    if is_complex and own.onesided:
        raise ValueError("a result cannot be onesided if the signal or the window is complex")
    if x.ndim == 0 or x.shape[-1] == 0:
        raise ValueError("the signal needs a last axis with at least one sample")
    margin = frame // 2 if own.center else (frame - width) // 2 if own.align_to_window else 0
    spare = x.shape[-1] - width if own.align_to_window else x.shape[-1] + 2 * margin - frame
    if spare < 0:
        raise ValueError(f"n_fft is {frame}, and the signal with its padding only {x.shape[-1] + 2 * margin} long")
    words = own.pad_mode + " onesided" * (not is_complex if own.onesided is None else bool(own.onesided))
    words += " complex" * library.is_complex(x) + (" powers" if own.power == 2 else " magnitudes") * fuses
    norm = "ortho" if own.normalized else "backward"
    return Pipeline("stft", (x.ndim - 1,), (frame, hop, margin, spare // hop + 1), words, norm)


# The ways of recent calls whose arrays needed no conversion.
_known: dict[Hashable, Way] = {}


def _unfused(library: Arrays, pipeline: Pipeline, power: float | None, x: Array, window: Any, device: object) -> Array:
    spectra = _windowed(library, pipeline, x, window, device)
    if power is not None:
        spectra = abs(spectra) if power == 1 else abs(spectra) ** power
    return spectra.swapaxes(-1, -2)


def _spectra(x: Any, window: Any, settings: _Settings, device: object) -> Array:
    library = library_of(x)
    arrays = library.signature(x, window)
    if arrays is not None and (way := _known.get((arrays, settings))):
        return way(x, window, device)
    framing = _framing(*settings[:3])
    signal, weights = _with_window(library, library.adopt(x), window, framing)
    is_real = weights is None or not library.is_complex(weights)
    fuses = settings.power in (1, 2) and is_real and library.can_fuse_powers(signal, weights)
    pipeline = _describe(library, signal, weights, framing, settings, fuses)
    way = (
        library.fused_powers(pipeline, signal, weights)
        if fuses
        else partial(_unfused, library, pipeline, settings.power)
    )
    if arrays is not None and signal is x and weights is window:
        if len(_known) >= MOST_PLANS:
            _known.clear()
        _known[arrays, settings] = way
    return way(signal, weights, device)


def stft(
    input: Any,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Any = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
    *,
    device: object = None,
) -> Array:
    """The spectra of a signal's windowed frames. With `return_complex=False` a last axis holds their two parts."""
    settings = _Settings(n_fft, hop_length, win_length, center, pad_mode, normalized, onesided, align_to_window, None)
    spectra = _spectra(input, window, settings, device)
    return library_of(spectra).in_parts(spectra) if return_complex is not None and not return_complex else spectra


def spectrogram(
    input: Any,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Any = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    *,
    power: float = 2.0,
    device: object = None,
) -> Array:
    """`abs(stft(...)) ** power`. A power of 1 or 2 is fused, and so is the signal's gradient in eager mode."""
    if not power > 0:
        raise ValueError(f"the power must be positive, not {power}")
    settings = _Settings(n_fft, hop_length, win_length, center, pad_mode, normalized, onesided, None, power)
    return _spectra(input, window, settings, device)


def istft(
    input: Any,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Any = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
    *,
    device: object = None,
) -> Array:
    """The signal whose `stft` is nearest to `input`. A `length` past the last frame is made up with zeros."""
    library = library_of(input)
    x = library.adopt(input)
    frame, hop, width = framing = _framing(n_fft, hop_length, win_length)
    if not library.is_complex(x) or x.ndim < 2 or x.shape[-1] == 0:
        raise ValueError(f"the spectra must be complex, with bins and frames, not {x.dtype} of {tuple(x.shape)}")
    x, window = _with_window(library, x, window, framing)
    onesided = x.shape[-2] != frame if onesided is None else onesided
    if x.shape[-2] != (frame // 2 + 1 if onesided else frame):
        raise ValueError(f"there are {x.shape[-2]} bins, which does not suit n_fft={frame} and onesided={onesided}")
    if hop > width:
        raise ValueError(f"hop_length ({hop}) must be at most win_length ({width}), or samples are lost")
    if onesided if return_complex else window is not None and library.is_complex(window):
        raise ValueError("a complex result needs onesided=False, and a complex window needs return_complex=True")
    margin, frames = frame // 2 * bool(center), x.shape[-1]
    reach = frame + hop * (frames - 1) - margin
    wanted = reach - margin if length is None else integer(length)
    if wanted < 1:
        raise ValueError(f"the signal would have {wanted} samples")
    spectra = x.swapaxes(-1, -2) if return_complex else x.swapaxes(-1, -2)[..., : frame // 2 + 1]
    words = "constant complex" if return_complex else "constant onesided"
    pipeline = Pipeline("add", (x.ndim - 1,), (frame, hop, margin, min(wanted, reach)), words)

    # Frames of ones, with the squared window.
    ones = library.pad(library.zeros(x, (frames, 1)) + frame, 0, spectra.shape[-1] - 1)
    envelope = _windowed(library, pipeline._replace(axes=(1,)), ones, None if window is None else window**2, device)
    message = f"the squared windows add up to less than {LEAST_ENVELOPE} at some sample, so it cannot be recovered"
    library.require(abs(envelope).min() >= LEAST_ENVELOPE, message)
    signal = (
        _windowed(library, pipeline._replace(norm="ortho" if normalized else "backward"), spectra, window, device)
        / envelope
    )
    return signal if wanted <= reach else library.pad(signal, 0, wanted - reach)
