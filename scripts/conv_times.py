"""Times a decoder's token at several lengths of context, and short convolutions beside PyTorch's `conv1d`."""

import functools
import statistics
import time
from collections.abc import Callable

import ptxfft.torch
import torch
from torch import Tensor
from torch.nn import functional


def seconds(work: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def median_ms(work: Callable[[], object]) -> float:
    return 1e3 * statistics.median([seconds(work) for _ in range(12)][2:])


def token_times(width: int, context: int) -> str:
    """The mean over an eighth of the context, which is once round every level's work."""
    weight, history = torch.randn(width, context, device="cuda"), torch.randn(1, width, context, device="cuda")
    decoder, token, count = ptxfft.torch.ConvDecoder(weight, 1), history[..., 0].contiguous(), context // 8
    decoder.prefill(history[..., count:])

    def decode() -> None:
        for _ in range(count):
            decoder.step(token)

    ours, peer = (
        1e6 * seconds(decode) / count,
        1e3 * median_ms(lambda: [(history * weight).sum(-1) for _ in range(8)]) / 8,
    )
    return f"{width} channels, context {context:6}: {ours:6.1f} us a token; a dot product {peer:7.1f} us"


def ours(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return ptxfft.torch.fft_causal_conv1d(x, weight, bias=bias, activation="silu", memory_format=torch.preserve_format)


def peer(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    full = functional.conv1d(x, weight, bias, padding=weight.shape[-1] - 1, groups=len(weight))
    return functional.silu(full[..., : x.shape[-1]])


def short_times(shape: tuple[int, int, int], taps: int, channels_last: bool) -> str:
    noise = functools.partial(torch.randn, device="cuda", dtype=torch.bfloat16)
    x = noise(shape[0], shape[2], shape[1]).mT if channels_last else noise(shape)
    inputs = [tensor.requires_grad_() for tensor in (x, noise(shape[1], 1, taps), noise(shape[1]))]

    def forward(function: Callable[..., Tensor]) -> Tensor:
        with torch.no_grad():
            return function(*inputs)

    def both(function: Callable[..., Tensor]) -> object:
        y = function(*inputs)
        return torch.autograd.grad(y, inputs, y.detach())

    times = [median_ms(functools.partial(way, function)) for way in (forward, both) for function in (ours, peer)]
    name = f"{shape} channels {'last ' if channels_last else 'first'} {taps:3} taps"
    return "{}: forward {:.3f} ms, conv1d {:.3f}; with backward {:.3f}, conv1d {:.3f}".format(name, *times)


if __name__ == "__main__":
    print(torch.cuda.get_device_name())
    for context in (1 << 12, 1 << 15, 1 << 18):
        print(token_times(2048, context))
    for channels_last in (False, True):
        for taps in (1, 2, 4, 16, 32, 128):
            print(short_times((8, 2048, 4096), taps, channels_last))
        print(short_times((1, 256, 1024), 4, channels_last))
