"""A layer of a Fourier neural operator on small images, forward and backward, where the host sets the pace."""

from functools import partial

import ptxfft.torch
import torch
from harness import compare, noise, size
from models import fourier_layer, with_gradients

batch, width, side, modes = size((20, 32, 64, 12), (2, 2, 8, 3))
x = noise(batch, width, side, side, trains=True)
weights = noise(2, width, width, modes, modes, dtype=torch.complex64, trains=True)
ours, peer = (partial(with_gradients, partial(fourier_layer, fft), x, weights) for fft in (ptxfft.torch, torch.fft))
compare(ours, peer, tolerance=1e-5)
