"""A vocoder's spectral loss at three resolutions, forward and backward."""

import torch
from harness import DEVICE, Step, compare, noise, size
from models import our_stft, torch_stft

shape = size((16, 24000), (1, 1500))
made, real = noise(*shape, trains=True), noise(*shape)
windows = [torch.hann_window(frame, device=DEVICE) for frame in (512, 1024, 2048)]


def step(stft: Step) -> object:
    loss = made.new_zeros(())
    for window in windows:
        found, wanted = (stft(sound, window, len(window) // 4).abs() + 0.1 for sound in (made, real))
        loss = loss + (found - wanted).norm() / wanted.norm() + (found.log() - wanted.log()).abs().mean()
    return loss, torch.autograd.grad(loss, made)


compare(lambda: step(our_stft), lambda: step(torch_stft), tolerance=1e-2)
