"""One token of a long convolution after a prefill. ptxfft has no state for this, so it convolves the whole history."""

import ptxfft.torch
from harness import compare, noise, size
from torch import Tensor

width, prefill, taps = size((2048, 4000, 4096), (4, 90, 100))
history, weight = noise(1, width, prefill + 1), noise(width, taps)
reversed_weight = weight.flip(-1)[:, -history.shape[-1] :]


def ours() -> Tensor:
    return ptxfft.torch.fft_causal_conv1d(history, weight)[..., -1]


def peer() -> Tensor:
    return (history * reversed_weight).sum(-1)


compare(ours, peer, tolerance=1e-5)
