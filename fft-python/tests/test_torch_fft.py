"""`ptxfft.torch` in place of `torch.fft`."""

import collections
import warnings

import pytest

torch = pytest.importorskip("torch")
ops = pytest.importorskip("ptxfft.torch")
close = torch.testing.assert_close


def test_it_has_every_name():
    assert set(torch.fft.__all__) - {"Tensor"} <= set(ops.__all__)


def test_pytorchs_own_samples(device, capsys):
    """The reference is PyTorch's on the CPU, since its GPU results differ for a spectrum that is not Hermitian."""
    pytest.importorskip("expecttest")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from torch.testing._internal.opinfo.definitions.fft import op_db
    counts = collections.Counter()
    for info in op_db:
        ours = getattr(ops, info.name.removeprefix("fft."))
        for dtype in info.supported_dtypes("cpu") - {torch.float16, torch.bfloat16, torch.complex32}:
            for sample in info.sample_inputs(device, dtype):
                found = ours(sample.input, *sample.args, **sample.kwargs)
                wanted = info.op(sample.input.cpu(), *sample.args, **sample.kwargs)
                tolerance = 1e-11 if wanted.dtype in (torch.float64, torch.complex128) else 2e-6
                scale = float(wanted.to(torch.complex128).abs().max())
                close(found.cpu(), wanted, rtol=0, atol=tolerance * scale, msg=f"{info.name}: {sample}")
                counts[str(dtype)] += 1
    with capsys.disabled():
        print(f"\n{counts.total()} OpInfo samples of {len(op_db)} operators agree: {dict(counts)}")
    assert counts.total() > 1000


@pytest.mark.parametrize("name", [kind + suffix for kind in ("fft", "irfft", "hfft", "ihfft") for suffix in "2n"])
def test_lengths_and_dimensions(name):
    x = torch.arange(20.0).view(4, 5).cos()
    for options in [{"s": (-1, -1)}, {"s": (-1, 3)}, {"s": 6, "dim": 0}, {"s": [-1], "dim": [0]}, {"dim": 1}]:
        close(getattr(ops, name)(x, **options), getattr(torch.fft, name)(x, **options))
    close(ops.fftn(x, 7), torch.fft.fftn(x, 7))


def test_integers_take_the_default_type():
    x = torch.arange(6)
    assert ops.fft(x).dtype == torch.complex64
    torch.set_default_dtype(torch.float64)
    try:
        assert (ops.rfft(x).dtype, ops.hfft(x > 2).dtype, ops.fft(x.float()).dtype) == (
            torch.complex128,
            torch.float64,
            torch.complex64,
        )
    finally:
        torch.set_default_dtype(torch.float32)


def test_out(device):
    x = torch.arange(12.0, device=device).view(3, 4)
    for out in [x.new_empty(0, dtype=torch.complex64), x.new_empty(3, 6, dtype=torch.complex128)[:, ::2]]:
        assert ops.ihfft2(x, out=out) is out
        close(out, torch.fft.ihfft2(x), check_dtype=False, atol=1e-6, rtol=0)
    with pytest.warns(UserWarning, match="resized"):
        assert ops.irfft(x, out=x.new_empty(2)).shape == (3, 6)
    for out in (x.clone(), x.long()):
        with pytest.raises(RuntimeError, match="out holds"):
            ops.fft(x, out=out)
