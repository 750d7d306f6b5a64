"""Tests of device arrays run on the GPU where there is one. PTXFFT_REQUIRE_GPU=1 makes a missing one a failure."""

import os

import pytest


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore::ptxfft.CpuDeviceWarning")


def _skip(reason):
    (pytest.fail if os.environ.get("PTXFFT_REQUIRE_GPU") == "1" else pytest.skip)(reason)


@pytest.fixture
def cuda():
    if not pytest.importorskip("torch").cuda.is_available():
        _skip("PyTorch has no GPU")
    return "cuda"


@pytest.fixture
def device():
    return "cuda" if pytest.importorskip("torch").cuda.is_available() else "cpu"


@pytest.fixture
def cupy():
    try:
        import cupy

        cupy.zeros(1)
    except Exception as error:
        _skip(f"CuPy has no GPU: {error}")
    return cupy
