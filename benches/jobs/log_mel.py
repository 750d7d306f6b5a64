"""Whisper's features: the log power of 25 ms frames in 80 triangular bands."""

import torch
from harness import DEVICE, Step, compare, noise, size
from models import our_stft, torch_stft

sound, window = noise(*size((32, 480_000), (2, 2000))), torch.hann_window(400, device=DEVICE)
mels = torch.log1p(torch.linspace(0, 8000, 201, device=DEVICE) / 700)
bands = (1 - (mels[:, None] * 81 / mels[-1] - torch.arange(1, 81, device=DEVICE)).abs()).clamp(min=0)


def features(stft: Step) -> object:
    return (stft(sound, window, 160).abs().square() @ bands).clamp(min=1e-10).log10()


compare(lambda: features(our_stft), lambda: features(torch_stft), tolerance=1e-5)
