"""Trains a small Hyena-style model to copy a delayed sequence, with ptxfft's convolution and with torch.fft's.

Usage: python hyena.py [STEPS [LENGTH [WIDTH [BATCH]]]]. Both runs have the same weights and data.
"""

import statistics
import sys
import time
from collections.abc import Callable

import ptxfft.torch
import torch
from torch import Tensor, nn

Convolution = Callable[[Tensor, Tensor, Tensor, Tensor, Tensor], Tensor]
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SYMBOLS = 16
DELAY = 37


def ours(x: Tensor, weight: Tensor, pre: Tensor, post: Tensor, skip: Tensor) -> Tensor:
    return ptxfft.torch.fft_causal_conv1d(x, weight, pre_gate=pre, post_gate=post, skip=skip)


def theirs(x: Tensor, weight: Tensor, pre: Tensor, post: Tensor, skip: Tensor) -> Tensor:
    x, length = pre * x, x.shape[-1]
    y: Tensor = torch.fft.irfft(torch.fft.rfft(x, 2 * length) * torch.fft.rfft(weight, 2 * length))[..., :length]
    return post * (y + skip[:, None] * x)


class Block(nn.Module):
    """Two gates around a long filter, on (batch, width, length)."""

    def __init__(self, width: int, length: int, convolve: Convolution) -> None:
        super().__init__()
        self.convolve = convolve
        self.mixes = nn.Parameter(torch.randn(4, width, width) / width**0.5)
        self.filter = nn.Parameter(torch.randn(width, length) / length)
        self.skip = nn.Parameter(torch.ones(width))
        self.decay = nn.Buffer(torch.exp(-torch.arange(length) / torch.logspace(1.5, 3, width)[:, None]))

    def forward(self, h: Tensor) -> Tensor:
        x, pre, post = (torch.bmm(mix.expand(len(h), -1, -1), h) for mix in self.mixes[:3])
        y = self.convolve(x, self.filter * self.decay, pre.sigmoid(), post.sigmoid(), self.skip)
        return h + torch.bmm(self.mixes[3].expand(len(h), -1, -1), y)


def train(convolve: Convolution, steps: int = 300, length: int = 4096, width: int = 128, batch: int = 16) -> None:
    torch.manual_seed(0)
    blocks = nn.Sequential(*(Block(width, length, convolve) for _ in range(2))).to(DEVICE)
    embedding = nn.Parameter(torch.randn(width, SYMBOLS, device=DEVICE))
    optimiser = torch.optim.Adam([embedding, *blocks.parameters()], 1e-3)
    losses, times = [], []
    if DEVICE == "cuda":
        torch.cuda.reset_peak_memory_stats()
    for _ in range(steps):
        start = time.perf_counter()
        text = (
            torch.randint(SYMBOLS, (batch, 1, length), device=DEVICE) == torch.arange(SYMBOLS, device=DEVICE)[:, None]
        ).float()
        scores = embedding.T.expand(batch, -1, -1).bmm(blocks(embedding.expand(batch, -1, -1).bmm(text))) / width**0.5
        loss = nn.functional.cross_entropy(scores[..., DELAY:], text[..., :-DELAY])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
        times.append(time.perf_counter() - start)
    shown = ", ".join(f"{losses[index]:.5f}" for index in (0, steps // 10, steps // 3, -1))
    memory = f", peak {torch.cuda.max_memory_allocated() / 1e6:.0f} MB" if DEVICE == "cuda" else ""
    print(f"{convolve.__name__}: losses {shown}; {1e3 * statistics.median(times):.2f} ms a step{memory}")


if __name__ == "__main__":
    for convolution in (ours, theirs):
        train(convolution, *map(int, sys.argv[1:]))
