"""A long convolution between two gates, on activations with channels last, forward and backward."""

import ptxfft.torch
import torch
from harness import compare, noise, size
from models import torch_conv, with_gradients
from torch import Tensor

batch, length, width = size((8, 8192, 768), (2, 100, 4))
inputs = [noise(batch, length, width, dtype=torch.bfloat16, trains=True) for _ in range(3)]
inputs.append(noise(width, length, trains=True))


def ours(x: Tensor, pre: Tensor, post: Tensor, weight: Tensor) -> Tensor:
    return ptxfft.torch.fft_causal_conv1d(
        x.mT, weight, pre_gate=pre.mT, post_gate=post.mT, memory_format=torch.preserve_format
    ).mT


def peer(x: Tensor, pre: Tensor, post: Tensor, weight: Tensor) -> Tensor:
    return post * torch_conv((pre * x).mT, weight).mT


compare(lambda: with_gradients(ours, *inputs), lambda: with_gradients(peer, *inputs), tolerance=2e-2)
