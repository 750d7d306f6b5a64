"""A token of a long convolution after a prefill: the mean of enough tokens to include the rare, larger work."""

import ptxfft.torch
import torch
from harness import compare, noise, size
from torch import Tensor

width, prefill, taps, count = size((2048, 4000, 4096, 512), (4, 90, 100, 64))
samples, weight = noise(1, width, prefill + count), noise(width, taps)
tokens = samples[..., prefill:].permute(2, 0, 1).contiguous().unbind()
decoder = ptxfft.torch.ConvDecoder(weight, 1)
decoder.prefill(samples[..., :prefill])
# The peer is spared the work of keeping its history.
windows = torch.nn.functional.pad(samples, (taps - 1, 0)).unfold(-1, taps, 1)[:, :, prefill:].unbind(2)
reversed_weight = weight.flip(-1)


def ours() -> Tensor:
    for token in tokens:
        y = decoder.step(token)
    return y


def peer() -> Tensor:
    for window in windows:
        y = (window * reversed_weight).sum(-1)
    return y


compare(ours, peer, tolerance=1e-5, units=count)
