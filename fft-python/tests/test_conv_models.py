"""The convolution on what models have: any layout, a bias and SiLU, packed documents, a lookahead, and decoding."""

import itertools

import pytest

torch = pytest.importorskip("torch")
ops = pytest.importorskip("ptxfft.torch")
close, functional = torch.testing.assert_close, torch.nn.functional


@pytest.fixture
def random(device):
    generator = torch.Generator().manual_seed(0)
    return lambda *shape, dtype=torch.float64: torch.randn(shape, generator=generator).to(device, dtype)


def conv1d(x, weight, lookahead=0, bias=None):
    if x.shape[-1] == 0:
        return x
    full = functional.conv1d(x, weight.flip(1)[:, None], bias, padding=weight.shape[1] - 1, groups=len(weight))
    return full[..., lookahead : lookahead + x.shape[-1]]


def agree(ours, reference, *inputs):
    """In the result and the gradients, for gradients of the result in two layouts."""
    leaves = [tensor.detach().requires_grad_() for tensor in inputs]
    wanted = reference(*leaves)
    # A call that has been made before takes a shorter way.
    for _ in range(2):
        found = ours(*leaves)
        close(found, wanted)
        for dy in (wanted.detach().contiguous(), wanted.detach().mT.contiguous().mT):
            close(*[torch.autograd.grad(y, leaves, dy, retain_graph=True) for y in (found, wanted)])
    return found


def error(found, wanted):
    return ((found.double() - wanted).norm() / wanted.norm()).item()


@pytest.mark.parametrize("taps", [4, 90])
@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_any_order_of_dimensions_is_taken_and_can_be_kept(random, order, taps):
    x = torch.empty_permuted((2, 6, 100), order, dtype=torch.float64, device=random(1).device).copy_(random(2, 6, 100))
    weight = random(6, taps)
    y = agree(lambda *both: ops.fft_causal_conv1d(*both, memory_format=torch.preserve_format), conv1d, x, weight)
    assert y.stride() == x.stride() and ops.fft_causal_conv1d(x, weight).is_contiguous()
    assert ops.fft_causal_conv1d(x, weight, memory_format=torch.channels_last).mT.is_contiguous()


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("gate", [(2, 4, 1), (4, 101), (2, 1, 101), ()])
def test_slices_of_a_projection_and_broadcast_gates(random, channels_last, gate):
    def ours(h, weight, post):
        return ops.fft_causal_conv1d(h[:, 1:5], weight, pre_gate=h[:, 5:], post_gate=post)

    h = random(2, 101, 9).mT if channels_last else random(2, 9, 101)
    agree(ours, lambda h, weight, post: post * conv1d(h[:, 1:5] * h[:, 5:], weight), h, random(4, 70), random(*gate))


def test_no_signal_is_copied_by_pytorch(random):
    h, weight, gate = random(2, 100, 12).mT, random(4, 70), random(4, 1)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        ops.fft_causal_conv1d(h[:, :4], weight, pre_gate=h[:, 4:8], post_gate=gate, memory_format=torch.preserve_format)
    names = {event.name for event in profile.events()}
    assert "aten::new_empty_strided" in names and "aten::copy_" not in names


@pytest.mark.parametrize("taps", [1, 4, 33, 150])
@pytest.mark.parametrize("activation", [None, "silu"])
def test_bias_and_activation(random, taps, activation):
    def reference(x, weight, bias):
        z = conv1d(x, weight[:, 0], bias=bias)
        return functional.silu(z) if activation else z

    def ours(x, weight, bias):
        return ops.fft_causal_conv1d(x, weight, bias=bias, activation=activation)

    agree(ours, reference, random(2, 3, 120), random(3, 1, taps), random(3))


def test_a_repeated_call_has_second_derivatives_and_follows_autocast(device, random):
    def ours(x, weight, bias):
        return ops.fft_causal_conv1d(x, weight, bias=bias, activation="silu")

    inputs = [tensor.requires_grad_() for tensor in (random(2, 3, 50), random(3, 40), random(3))]
    ours(*inputs)
    assert torch.autograd.gradgradcheck(ours, inputs, fast_mode=True)
    narrow = [tensor.float() for tensor in inputs]
    assert ours(*narrow).dtype == ours(*narrow).dtype == torch.float32
    with torch.autocast(device, torch.bfloat16):
        assert ours(*narrow).dtype == torch.bfloat16


def test_a_float32_bias_is_not_rounded(random):
    x, weight = random(2, 3, 50, dtype=torch.bfloat16), random(3, 4, dtype=torch.bfloat16)
    bias = random(3, dtype=torch.float32).requires_grad_()
    y = ops.fft_causal_conv1d(x, weight, bias=bias, activation="swish")
    wanted = functional.silu(conv1d(x.double(), weight.double(), bias=bias.double()))
    assert y.dtype == torch.bfloat16 and error(y, wanted) < 2**-8
    assert error(*[torch.autograd.grad(result.sum(), bias)[0] for result in (y, wanted)]) < 1e-6


@pytest.mark.parametrize(("taps", "lookahead"), [(5, 2), (5, 4), (99, 49), (239, 119), (239, 238)])
def test_lookahead(random, taps, lookahead):
    inputs = random(2, 3, 120), random(3, taps)
    agree(lambda *both: ops.fft_conv1d(*both, lookahead=lookahead), lambda *both: conv1d(*both, lookahead), *inputs)
    for bad in (-1, taps):
        with pytest.raises(ValueError, match=f"from 0 to {taps - 1}"):
            ops.fft_conv1d(*inputs, lookahead=bad)


@pytest.mark.parametrize(("taps", "lookahead"), [(4, 0), (100, 0), (100, 30)])
def test_documents(device, random, taps, lookahead):
    lengths = [0, 1, 170, 0, 29, 100]
    offsets = torch.tensor([0, *itertools.accumulate(lengths)], dtype=torch.int32, device=device)

    def ours(x, weight):
        return ops.fft_conv1d(x, weight, lookahead, cu_seqlens=offsets)

    def reference(x, weight):
        return torch.cat([conv1d(part, weight, lookahead) for part in x.split(lengths, -1)], -1)

    x, weight = random(1, 300, 3).mT, random(3, taps)
    y = agree(ours, reference, x, weight)
    x[..., 170] = torch.nan
    spoilt = ours(x, weight)
    assert spoilt[..., 170].isnan().all()
    close([spoilt[..., :1], spoilt[..., 171:]], [y[..., :1], y[..., 171:]])


def test_each_item_of_a_vmap_may_have_its_own_documents(device, random):
    def loss(x, weight, offsets):
        return ops.fft_causal_conv1d(x, weight, cu_seqlens=offsets).square().sum()

    x, weight = random(2, 1, 3, 20), random(3, 5)
    offsets = torch.tensor([[0, 7, 20], [0, 12, 20]], dtype=torch.int32, device=device)
    gradient = torch.func.grad(loss, (0, 1))
    wanted = [torch.stack(own) for own in zip(*map(gradient, x, [weight] * 2, offsets), strict=True)]
    close(torch.func.vmap(gradient, (0, None, 0))(x, weight, offsets), wanted)


@pytest.mark.parametrize("taps", [3, 100])
def test_a_filter_keeps_its_spectra_and_streams(random, taps):
    x, weight, gate, bias = random(2, 3, 260), random(3, taps), random(2, 3, 260), random(3)
    kept, wanted = ops.ConvFilter(weight), conv1d(x * gate, weight, bias=bias)
    weight.zero_()
    for length in (260, 40, 50, 60, 70, 260):
        close(kept(x[..., :length], pre_gate=gate[..., :length], bias=bias), wanted[..., :length])
    for _ in range(2):
        chunks = zip(*[tensor.split([100, 1, 59, 100], -1) for tensor in (x, gate)], strict=True)
        close(torch.cat([kept.stream(chunk, pre_gate=own, bias=bias) for chunk, own in chunks], -1), wanted)
        with pytest.raises(ValueError, match="reset"):
            kept.stream(x[:1])
        kept.reset()


@pytest.mark.parametrize(("taps", "prefill"), [(4, 2), (64, 0), (100, 77), (600, 500)])
def test_a_decoder_gives_the_full_convolution(random, taps, prefill):
    x, weight = random(2, 650, 3).mT, random(3, taps)
    decoder = ops.ConvDecoder(weight[:, None], 2)
    for _ in range(2):
        outputs = [
            decoder.prefill(x[..., :prefill]),
            *[decoder.step(own)[..., None] for own in x[..., prefill:640].unbind(-1)],
        ]
        close(torch.cat([*outputs, decoder.prefill(x[..., 640:])], -1), conv1d(x, weight))
        assert decoder.position == 650
        decoder.reset()


def test_a_decoder_takes_narrow_samples_and_an_out(random):
    x, weight = random(1, 3, 140, dtype=torch.bfloat16), random(3, 100, dtype=torch.float32)
    decoder, y = ops.ConvDecoder(weight, 1), x.permute(2, 0, 1)[70:].contiguous()
    first = decoder.prefill(x[..., :70])
    assert all(decoder.step(own, out=own) is own for own in y)
    assert error(torch.cat([first, y.permute(1, 2, 0)], -1), conv1d(x.double(), weight.double())) < 2**-8


def test_bad_decoding(random):
    weight, x = random(3, 100).requires_grad_(), random(2, 3)
    decoder = ops.ConvDecoder(weight, 2)
    for call in (lambda: decoder.step(x), lambda: ops.ConvFilter(weight)(x[..., None])):
        with pytest.raises(TypeError, match="no_grad"):
            call()
    with torch.no_grad():
        for call, kind in [
            (lambda: decoder.step(x[:1]), ValueError),
            (lambda: decoder.step(x.float()), TypeError),
            (lambda: decoder.step(x, out=random(3, 2).T), ValueError),
            (lambda: decoder.prefill(x), ValueError),
            (lambda: torch.func.jvp(decoder.step, (x,), (x,)), TypeError),
            (lambda: ops.ConvDecoder(weight[:, :0], 2), ValueError),
            (lambda: ops.ConvDecoder(weight, -1), ValueError),
            (lambda: ops.ConvDecoder(weight.long(), 1), TypeError),
        ]:
            with pytest.raises(kind):
                call()
        close((decoder.position, decoder.step(x)), (0, x * weight[:, 0]))


def test_a_graph_replays_a_step(cuda, random):
    x, weight = random(2, 3, 1200), random(3, 700)
    decoder, token, graph = ops.ConvDecoder(weight, 2), random(2, 3), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = decoder.step(token)
    outputs = [decoder.prefill(x[..., :100])]
    for own in x[..., 100:].unbind(-1):
        token.copy_(own)
        graph.replay()
        decoder.advance()
        outputs.append(y[..., None].clone())
    close(torch.cat(outputs, -1), conv1d(x, weight))


def test_a_graph_takes_new_documents(cuda, random):
    x, weight, graph = random(1, 3, 900), random(3, 200), torch.cuda.CUDAGraph()
    offsets = torch.tensor([0, 300, 600, 900], dtype=torch.int32, device=cuda)
    ops.fft_causal_conv1d(x, weight, cu_seqlens=offsets)
    with torch.cuda.graph(graph):
        y = ops.fft_causal_conv1d(x, weight, cu_seqlens=offsets)
    offsets[1:3] = 5
    graph.replay()
    close(y, torch.cat([conv1d(part, weight) for part in x.split([5, 895], -1)], -1))


def test_host_tensors_decode_and_stream_on_a_gpu(cuda, random):
    x, weight = random(2, 3, 300).cpu(), random(3, 100).cpu()
    decoder, kept = ops.ConvDecoder(weight, 2), ops.ConvFilter(weight)
    for convolve in (decoder.prefill, kept.stream):
        close(torch.cat([convolve(chunk) for chunk in x.split(150, -1)], -1), conv1d(x, weight))
