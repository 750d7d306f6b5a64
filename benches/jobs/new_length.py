"""Cold: a convolution whose sequence has a new length at every step, forward and backward."""

import functools
import random
import statistics

import ptxfft.torch
import torch
from harness import compare_cold, noise, size
from models import with_gradients
from torch import Tensor

batch, width, steps, span = size((8, 256, 12, range(500, 4001)), (2, 3, 2, range(50, 100)))
lengths = random.Random(0).sample(span, 1 + steps)
calls = [(noise(batch, width, length, trains=True), noise(width, length, trains=True)) for length in lengths]


def peer(x: Tensor, weight: Tensor) -> Tensor:
    length = x.shape[-1]
    y: Tensor = torch.fft.irfft(torch.fft.rfft(x, 2 * length) * torch.fft.rfft(weight, 2 * length))
    return y[..., :length]


steps = [functools.partial(with_gradients, convolve) for convolve in (ptxfft.torch.fft_causal_conv1d, peer)]
compare_cold(steps[0], steps[1], 1e-5, calls, statistics.median)
