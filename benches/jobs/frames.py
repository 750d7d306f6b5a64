"""Cold: the frames of a dynamic MRI scan, each gridded from its own number of points."""

import random

import ptxfft
import torch
from harness import Array, compare_cold, cupy_noise, library, size

side, coils, frames, span = size((256, 8, 100, range(2000, 200_001)), (12, 2, 3, range(20, 200)))
counts = random.Random(0).sample(span, 1 + frames)
calls = [(*cupy_noise(2, count).clip(-3, 3), cupy_noise(coils, count, dtype=torch.complex64)) for count in counts]


def ours(x: Array, y: Array, samples: Array) -> Array:
    return ptxfft.nufft2d1(x, y, samples, (side, side), eps=1e-4)


def peer(x: Array, y: Array, samples: Array) -> Array:
    return library("cufinufft").nufft2d1(x, y, samples, (side, side), eps=1e-4)


compare_cold(ours, peer, 1e-3, calls, sum)
