"""A convolution of documents that are packed into one sequence, forward and backward. The peer pads them."""

import random

import ptxfft.torch
import torch
from harness import DEVICE, compare, noise, size
from models import torch_conv, with_gradients
from torch import Tensor

documents, tokens, width, taps = size((12, 16384, 768, 4096), (3, 200, 4, 64))
ends = [0, *sorted(random.Random(0).sample(range(1, tokens), documents - 1)), tokens]
lengths = [end - start for start, end in zip(ends, ends[1:], strict=False)]
inputs = noise(1, width, tokens, dtype=torch.bfloat16, trains=True), noise(width, taps, trains=True)
offsets = torch.tensor(ends, dtype=torch.int32, device=DEVICE)


def ours(x: Tensor, weight: Tensor) -> Tensor:
    return ptxfft.torch.fft_causal_conv1d(x, weight, cu_seqlens=offsets)


def peer(x: Tensor, weight: Tensor) -> Tensor:
    padded = [torch.nn.functional.pad(part, (0, max(lengths) - part.shape[-1])) for part in x.split(lengths, -1)]
    rows = torch_conv(torch.cat(padded), weight[:, : max(lengths)]).split(1)
    return torch.cat([row[..., :length] for row, length in zip(rows, lengths, strict=True)], -1)


compare(lambda: with_gradients(ours, *inputs), lambda: with_gradients(peer, *inputs), tolerance=2e-2)
