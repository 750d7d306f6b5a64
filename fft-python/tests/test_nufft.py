import numpy as np
import ptxfft
import pytest

RANDOM = np.random.default_rng(1)


def noise(*shape):
    return RANDOM.standard_normal(shape) + 1j * RANDOM.standard_normal(shape)


def waves(points, modes, sign):
    k = np.stack(np.meshgrid(*[np.arange(n) - n // 2 for n in modes], indexing="ij"), -1)
    return np.exp(sign * 1j * k @ points)


def error(found, wanted):
    assert found.shape == wanted.shape
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize("modes", [(41,), (12, 9), (5, 6, 7)])
def test_one_call_functions(modes):
    rank, points, c, f = len(modes), RANDOM.uniform(-9, 9, (len(modes), 150)), noise(150), noise(2, *modes)
    first, second = (getattr(ptxfft, f"nufft{rank}d{kind}") for kind in (1, 2))
    assert error(first(*points, c, modes, eps=1e-9), waves(points, modes, 1) @ c) < 2e-9
    assert error(second(*points, f), np.tensordot(f, waves(points, modes, -1), rank)) < 2e-6
    out = np.empty(modes, np.complex64)
    assert first(*points, c.astype(np.complex64), out=out, eps=1e-4, isign=-1, modeord=1, nthreads=4) is out
    assert error(np.fft.fftshift(out), waves(points, modes, -1) @ c) < 2e-4


def test_a_plan_keeps_its_points():
    plan, f = ptxfft.Plan(2, (8, 11), n_trans=3, eps=1e-4, isign=1, dtype="complex64"), noise(3, 8, 11)
    with pytest.raises(RuntimeError, match="setpts"):
        plan.execute(f)
    for count in (100, 70):
        points = RANDOM.uniform(-3, 3, (2, count)).astype(np.float32)
        plan.setpts(*points)
        with pytest.raises(ValueError, match="point 1 "):
            plan.setpts([0, np.nan], [0, 0])
        c = plan.execute(f)
        assert c.dtype == np.complex64 and error(c, np.tensordot(f, waves(points, (8, 11), 1), 2)) < 2e-4
        assert error(plan.execute_adjoint(c), np.tensordot(c, waves(points, (8, 11), -1), (1, 2))) < 2e-4


def test_no_points():
    assert not ptxfft.nufft1d1([], [], 4).any() and ptxfft.nufft1d2([], np.ones(4)).shape == (0,)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: ptxfft.Plan(3, 1), ValueError, "1 or 2"),
        (lambda: ptxfft.Plan(1, (4, 0)), ValueError, "at least one mode"),
        (lambda: ptxfft.Plan(1, 4, mode_order=1), TypeError, "no option"),
        (lambda: ptxfft.nufft1d1([0.0], [1j]), ValueError, "n_modes"),
        (lambda: ptxfft.nufft1d1([0.0, 1.0], [1j], 4), ValueError, "must have"),
        (lambda: ptxfft.nufft2d1([0.0], [0.0, 1.0], [1j], 4), ValueError, "equally long"),
        (lambda: ptxfft.nufft1d2([1j], [1j]), TypeError, "real"),
        (lambda: ptxfft.nufft1d2([0.0], np.ones(64, "c8"), eps=1e-10), ValueError, "the best is"),
    ],
)
def test_bad_arguments(call, kind, words):
    with pytest.raises(kind, match=words):
        call()
