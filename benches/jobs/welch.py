"""SciPy's estimate of a recording's power spectrum, which makes many small transforms of host arrays."""

import pathlib

import ptxfft
import scipy.fft
import scipy.io.wavfile
import scipy.signal
from harness import Array, Missing, compare, size

path = pathlib.Path(__file__).resolve().parents[3] / "shared/data/speech.wav"
if not path.exists():
    raise Missing("../shared/data/speech.wav is absent")
rate, speech = scipy.io.wavfile.read(path)
speech = speech[: size(None, 4000)] / 32768


def peer() -> Array:
    return scipy.signal.welch(speech, rate, nperseg=512)[1]


def ours() -> Array:
    with scipy.fft.set_backend(ptxfft):
        return peer()


compare(ours, peer, tolerance=1e-12)
