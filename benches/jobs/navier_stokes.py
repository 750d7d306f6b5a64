"""A pseudo-spectral RK2 step of incompressible flow in a periodic box, in double precision."""

from typing import Any

import ptxfft
import torch
from harness import Array, compare, cupy_noise, library, size

xp, side, AXES = library("cupy"), size(256, 12), (1, 2, 3)
STEP, VISCOSITY = 1e-3, 1e-2
full, half = xp.fft.fftfreq(side, 1 / side), xp.fft.rfftfreq(side, 1 / side)
k = xp.stack(xp.meshgrid(full, full, half, indexing="ij"))
squares, kept = (k * k).sum(0), (abs(k) < side / 3).all(0)
ik, projector, damping = 1j * k, k / squares.clip(1), VISCOSITY * squares
velocity = kept * xp.fft.rfftn(cupy_noise(3, side, side, side, dtype=torch.float64), axes=AXES)


def cross(a: Array, b: Array) -> Array:
    return xp.stack([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)])


def slope(fft: Any, spectrum: Array) -> Array:
    flow, vorticity = (fft.irfftn(field, axes=AXES) for field in (spectrum, cross(ik, spectrum)))
    force = kept * fft.rfftn(cross(flow, vorticity), axes=AXES)
    return force - k * (projector * force).sum(0) - damping * spectrum


def step(fft: Any) -> Array:
    return velocity + STEP * slope(fft, velocity + STEP / 2 * slope(fft, velocity))


compare(lambda: step(ptxfft), lambda: step(xp.fft), tolerance=1e-13)
