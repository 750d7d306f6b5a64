"""A convolution of documents that are packed into one sequence, forward and backward. Both sides pad them."""

import functools
import random

import ptxfft.torch
import torch
from harness import Step, compare, noise, size
from models import torch_conv, with_gradients
from torch import Tensor

documents, tokens, width, taps = size((12, 16384, 768, 4096), (3, 200, 4, 64))
ends = [0, *sorted(random.Random(0).sample(range(1, tokens), documents - 1)), tokens]
lengths = [end - start for start, end in zip(ends, ends[1:], strict=False)]
inputs = noise(1, width, tokens, dtype=torch.bfloat16, trains=True), noise(width, taps, trains=True)


def by_padding(convolve: Step, x: Tensor, weight: Tensor) -> Tensor:
    padded = [torch.nn.functional.pad(part, (0, max(lengths) - part.shape[-1])) for part in x.split(lengths, -1)]
    rows = convolve(torch.cat(padded), weight[:, : max(lengths)]).split(1)
    return torch.cat([row[..., :length] for row, length in zip(rows, lengths, strict=True)], -1)


ours, peer = (functools.partial(by_padding, convolve) for convolve in (ptxfft.torch.fft_causal_conv1d, torch_conv))
compare(lambda: with_gradients(ours, *inputs), lambda: with_gradients(peer, *inputs), tolerance=2e-2)
