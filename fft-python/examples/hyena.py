"""Trains a small Hyena model on packed documents, with ptxfft's convolutions and with torch.fft's, and then generates.

Usage: python hyena.py [STEPS [TOKENS [WIDTH]]]. Both runs have the same weights and data. Each document repeats a motif
of its own, so a model that has learnt continues any motif that it is given.
"""

import itertools
import statistics
import sys
import time
from collections.abc import Callable

import ptxfft.torch
import torch
from torch import Tensor, nn

# From activations of (1, channels, tokens) and their filters.
Convolution = Callable[[Tensor, Tensor], Tensor]
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SYMBOLS, MOTIF, TAPS, DOCUMENTS = 16, 24, 256, 16


def ours(lengths: list[int]) -> Convolution:
    offsets = torch.tensor([0, *itertools.accumulate(lengths)], dtype=torch.int32, device=DEVICE)
    return lambda x, weight: ptxfft.torch.fft_causal_conv1d(
        x, weight, cu_seqlens=offsets, memory_format=torch.preserve_format
    )


def twin(lengths: list[int]) -> Convolution:
    def convolve(x: Tensor, weight: Tensor) -> Tensor:
        padded = nn.utils.rnn.pad_sequence(list(x[0].T.split(lengths)), batch_first=True).mT
        n = 1 << (max(lengths) + weight.shape[1]).bit_length()
        rows = torch.fft.irfft(torch.fft.rfft(padded, n) * torch.fft.rfft(weight, n))
        return torch.cat([row[:, :length] for row, length in zip(rows, lengths, strict=True)], -1)[None]

    return convolve


def decoding() -> Convolution:
    """Each call continues the rows of the last one with the same filters."""
    decoders: dict[Tensor, ptxfft.torch.ConvDecoder] = {}

    def convolve(x: Tensor, weight: Tensor) -> Tensor:
        if weight in decoders:
            return decoders[weight].step(x[..., 0])[..., None]
        decoders[weight] = ptxfft.torch.ConvDecoder(weight, batch=1)
        return decoders[weight].prefill(x)

    return convolve


class Mixer(nn.Module):
    """A projection, a short convolution, a long one between two gates, and a projection."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.expand, self.project = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.short = nn.Parameter(torch.randn(3 * width, 3) / 3**0.5)
        self.long = nn.Parameter(torch.randn(width, TAPS) / TAPS)

    def forward(self, h: Tensor, convolve: Convolution) -> Tensor:
        x, pre, post = convolve(self.expand(self.norm(h)).mT, self.short).chunk(3, 1)
        mixed: Tensor = self.project((post.sigmoid() * convolve(pre.sigmoid() * x, self.long)).mT)
        return h + mixed


class Model(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed, self.score = nn.Embedding(SYMBOLS, width), nn.Linear(width, SYMBOLS)
        self.mixers = nn.ModuleList(Mixer(width) for _ in range(2))

    def forward(self, text: Tensor, convolve: Convolution) -> Tensor:
        h = self.embed(text)[None]
        for mixer in self.mixers:
            h = mixer(h, convolve)
        scores: Tensor = self.score(h[0])
        return scores


def documents(tokens: int) -> tuple[list[int], Tensor, Tensor]:
    """Their lengths, their symbols, and the symbol that follows each."""
    ends = [0, *torch.randint(tokens, (DOCUMENTS - 1,)).sort().values.tolist(), tokens]
    lengths = [end - start for start, end in itertools.pairwise(ends)]
    texts = [torch.randint(SYMBOLS, (MOTIF,))[torch.arange(length + 1) % MOTIF] for length in lengths]
    return lengths, torch.cat([t[:-1] for t in texts]).to(DEVICE), torch.cat([t[1:] for t in texts]).to(DEVICE)


def train(way: Callable[[list[int]], Convolution], steps: int = 200, tokens: int = 16384, width: int = 128) -> Model:
    torch.manual_seed(0)
    model = Model(width).to(DEVICE)
    optimiser = torch.optim.Adam(model.parameters(), 3e-3)
    losses, times = [], []
    for _ in range(steps):
        lengths, text, following = documents(tokens)
        start = time.perf_counter()
        loss = nn.functional.cross_entropy(model(text, way(lengths)), following)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
        times.append(time.perf_counter() - start)
    shown = ", ".join(f"{losses[index]:.5f}" for index in (0, steps // 10, steps // 4, steps // 2, -1))
    print(f"{way.__name__}: losses {shown}; {1e3 * statistics.median(times):.2f} ms a step")
    return model


@torch.no_grad()
def generate(model: Model, count: int) -> None:
    prompt = torch.randint(SYMBOLS, (MOTIF,), device=DEVICE).repeat(2)
    convolve, latest, text = decoding(), prompt, []
    for _ in range(count):
        latest = model(latest, convolve)[-1:].argmax(-1)
        text.append(latest)
    for name, symbols in (("prompt", prompt), ("continued", torch.cat(text))):
        print(f"{name:>9}: " + " ".join("".join(f"{own:x}" for own in part.tolist()) for part in symbols.split(MOTIF)))


if __name__ == "__main__":
    settings = [int(argument) for argument in sys.argv[1:]]
    trained = train(ours, *settings)
    train(twin, *settings)
    generate(trained, 4 * MOTIF)
