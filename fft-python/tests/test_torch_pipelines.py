"""The pipelines' derivatives, and their place among PyTorch's transforms."""

import pytest

torch = pytest.importorskip("torch")
pt = pytest.importorskip("ptxfft.torch")

R, C = torch.float64, torch.complex128
CALLS = {
    "dct1": (lambda x: pt.dctn(x, 1, (5, 3)), [((4, 4), R)]),
    "dct2": (lambda x: pt.dct(x, norm="forward"), [((2, 6), C)]),
    "idst2": (lambda x: pt.idst(x, axis=0), [((5, 2), R)]),
    "dst4": (lambda x: pt.dstn(x, 4, norm="ortho"), [((3, 4), R)]),
    "real filter": (pt.spectral_filter, [((2, 3, 4), R), ((3, 3), C)]),
    "odd filter": (pt.spectral_filter, [((2, 5), R), ((3,), R)]),
    "complex filter": (pt.spectral_filter, [((2, 5), C), ((5,), C)]),
    "cosine filter": (lambda x, h: pt.spectral_filter(x, h, basis=("dct1", "dst3")), [((3, 4), C), ((3, 1), R)]),
    "convolution": (lambda x, h: pt.fftconvolve(x, h, "same"), [((5, 4), C), ((2, 3), C)]),
    "broadcast": (lambda x, h: pt.fftconvolve(x, h, "valid", 1), [((1, 6), R), ((2, 3), R)]),
    "correlation": (lambda x, h: pt.correlate(x, h), [((6,), C), ((3,), C)]),
    "modes": (lambda x: pt.rfftn_modes(x, (3, 3)), [((5, 4), R)]),
    "from modes": (lambda x: pt.irfftn_modes(x, (5, 4), norm="ortho"), [((2, 3), C)]),
    "stft": (lambda x, w: pt.stft(x, 6, 2, window=w), [((2, 7), R), ((6,), R)]),
    "complex stft": (lambda x, w: pt.stft(x, 5, 3, 3, w, pad_mode="circular"), [((8,), C), ((3,), R)]),
    "two sides": (lambda x: pt.stft(x, 4, 3, center=False, onesided=False), [((9,), R)]),
    "spectrogram": (lambda x, w: pt.spectrogram(x, 4, 2, window=w, power=1), [((7,), R), ((4,), R)]),
    "magnitudes": (lambda x: pt.spectrogram(x, 6, 2, window=ramp(x, 6), power=1), [((2, 7), R)]),
    "complex powers": (lambda x: pt.spectrogram(x, 5, 3, 3, ramp(x, 3), normalized=True), [((8,), C)]),
    "istft": (lambda x, w: pt.istft(x, 4, 2, window=w + 4, length=7), [((3, 3), C), ((4,), R)]),
}


def ramp(x, length):
    return torch.arange(1, 1 + length, dtype=R, device=x.device)


def inputs(name, device, *batch):
    torch.manual_seed(0)
    return [
        torch.randn(*batch, *shape, dtype=dtype, device=device, requires_grad=True) for shape, dtype in CALLS[name][1]
    ]


@pytest.mark.parametrize("name", CALLS)
def test_derivatives_in_both_modes_and_of_second_order(name, device):
    call, arguments = CALLS[name][0], inputs(name, device)
    options = {"fast_mode": True, "nondet_tol": 1e-12}
    assert torch.autograd.gradcheck(call, arguments, check_forward_ad=True, **options)
    assert torch.autograd.gradgradcheck(call, arguments, check_fwd_over_rev=True, **options)


@pytest.mark.parametrize("name", CALLS)
def test_vmap(name, device):
    call, arguments = CALLS[name][0], inputs(name, device, 2)
    torch.testing.assert_close(torch.vmap(call)(*arguments), torch.stack(list(map(call, *arguments))))
    rest = [argument[0] for argument in arguments[1:]]
    torch.testing.assert_close(torch.vmap(lambda x: call(x, *rest))(arguments[0])[1], call(arguments[0][1], *rest))


@pytest.mark.parametrize("name", ["dct1", "real filter", "broadcast", "modes", "spectrogram", "magnitudes", "istft"])
def test_compiled_in_one_graph(name, device):
    call, arguments = CALLS[name][0], inputs(name, device)
    results = [own(*arguments) for own in (call, torch.compile(call, fullgraph=True, backend="aot_eager"))]
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*[torch.autograd.grad(result.abs().sum(), arguments) for result in results])


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize(
    "options",
    [{}, {"onesided": False, "pad_mode": "constant"}, {"normalized": True, "center": False}, {"window": None}],
    ids=str,
)
def test_a_spectrograms_fused_gradient_is_torchs(power, options, device):
    torch.manual_seed(0)
    options = {"window": torch.rand(60, dtype=R, device=device)[::2]} | options
    x = torch.randn(400, 3, dtype=R, device=device)
    x[100:200] = 0
    x = x.T.requires_grad_()
    wanted = torch.stft(x, 30, 7, return_complex=True, **options).abs() ** power
    for gradient in [torch.randn_like(wanted), torch.randn_like(wanted).contiguous(), x.new_ones(()).expand_as(wanted)]:
        for _ in range(2):
            found = pt.spectrogram(x, 30, 7, power=power, **options)
            torch.testing.assert_close(found, wanted)
            both = [torch.autograd.grad(own, x, gradient, retain_graph=True) for own in (found, wanted)]
            torch.testing.assert_close(*both)


def test_a_spectrogram_and_its_signal_can_be_changed_in_place(device):
    torch.manual_seed(0)
    x, window = torch.randn(2, 300, dtype=R, device=device, requires_grad=True), torch.rand(32, dtype=R, device=device)

    wanted = torch.autograd.grad(torch.stft(2 * x, 32, window=window, return_complex=True).abs().log1p().sum(), x)
    for _ in range(2):
        signal = 2 * x
        found = pt.spectrogram(signal, 32, window=window, power=1)
        signal.zero_()
        torch.testing.assert_close(torch.autograd.grad(found.add_(1).log().sum(), x), wanted)


@pytest.mark.parametrize("batch", [(), (0,), (2, 3)])
def test_a_spectrograms_signal_may_be_saved_in_another_layout(batch, device):
    x = torch.randn(*batch, 100, dtype=R, device=device, requires_grad=True)

    def gradient():
        return torch.autograd.grad(pt.spectrogram(x, 16, window=ramp(x, 16), power=1).square().sum(), x)

    wanted = gradient()
    with torch.autograd.graph.saved_tensors_hooks(lambda own: torch.stack([own, own], -1), lambda own: own[..., 0]):
        torch.testing.assert_close(gradient(), wanted)


def test_deterministic_algorithms_add_frames_in_a_fixed_order(device):
    x, window = torch.randn(3, 4000, device=device, requires_grad=True), torch.hann_window(64, device=device)

    def gradient():
        return torch.autograd.grad(pt.spectrogram(x, 64, 4, window=window).sum(), x)[0]

    free = gradient()
    torch.use_deterministic_algorithms(True)
    try:
        first, second = gradient(), gradient()
    finally:
        torch.use_deterministic_algorithms(False)
    assert torch.equal(first, second)
    torch.testing.assert_close(first, free, atol=1e-2, rtol=1e-5)
