//! The short-time transform, the overlap-add of its inverse, and a spectrogram's gradient. Their kernels hold no
//! signal's length.

use super::filter::Trip;
use super::low_modes::bin_weights;
use super::strided::Strided;
use crate::Result;
use crate::problem::{Chain, ChainAxis, ChainOperand, Frames, IN, Link, OUT, Pointwise, Side, Signals};
use fft_common::{Edge, Form};

pub struct Stft {
    pub frame: u64,
    pub hop: u64,
    /// How far the first frame starts before its signal.
    pub lead: u64,
    pub edge: Edge,
    /// Whether a frame has half a spectrum.
    pub is_onesided: bool,
    pub has_window: bool,
    /// Whether a one-sided transform is the exact adjoint of the plain one in the other direction.
    pub is_adjoint: bool,
}

impl Stft {
    /// From `signals` of (signals, samples) to dense `spectra` of (signals, frames, bins). Real spectra hold the power,
    /// or its root.
    pub fn forward(&self, signals: &Strided, spectra: &Strided, is_rooted: bool) -> Result<Chain> {
        let mut chain = self.unlinked([signals, spectra], spectra);
        chain.arrays[OUT].operations.extend(spectra.is_real().then_some(Pointwise::Power { is_rooted }));
        self.frame(&mut chain, &[(IN, signals)], spectra);
        chain.push(self.trip().there().with(OUT, self.is_adjoint.then(|| self.bin_weights(false)).flatten()));
        Ok(chain)
    }

    /// The sum of the frames that have these spectra, each times the window.
    pub fn overlap_add(&self, spectra: &Strided, signals: &Strided) -> Result<Chain> {
        let mut chain = self.unlinked([spectra, signals], spectra);
        self.frame(&mut chain, &[(OUT, signals)], spectra);
        chain.push(self.trip().back().with(IN, self.is_adjoint.then(|| self.bin_weights(true)).flatten()));
        Ok(chain)
    }

    /// From `signals` to the gradient of their magnitudes, or to half that of their powers, in `result`. The first
    /// operand is the dense `gradient` of those. Each frame's spectrum is made again, weighted and taken back.
    pub fn backward(&self, signals: &Strided, gradient: &Strided, result: &Strided, is_rooted: bool) -> Result<Chain> {
        let mut chain = self.unlinked([signals, result], gradient);
        let strides = std::array::from_fn(|axis| [1, gradient.shape[2] as i64].get(axis).copied().unwrap_or(0));
        chain.operands.push(ChainOperand { name: "gradient", array: gradient.array.clone(), strides });
        self.frame(&mut chain, &[(IN, signals), (OUT, result)], gradient);
        chain.push(self.trip().there().with(OUT, is_rooted.then_some(Pointwise::Phase)));
        chain.push(self.trip().back().with(IN, [chain.times(0, false)]).with(IN, self.bin_weights(true)));
        Ok(chain)
    }

    fn trip(&self) -> Trip {
        Trip { axis: 0, len: self.frame, is_real: self.is_onesided, sides: [Side::first(self.frame); 2] }
    }

    fn bin_weights(&self, is_inverse: bool) -> Option<Pointwise> {
        self.is_onesided.then(|| bin_weights(0, self.frame, is_inverse))
    }

    /// A chain along each of the frames that `spectra` has, between arrays of signals or of spectra.
    fn unlinked(&self, arrays: [&Strided; 2], spectra: &Strided) -> Chain {
        let strides = |array: &Strided| match array.shape[..] {
            [_, _, bins] => [1, bins].map(|elements| (elements * array.array.element_reals()) as i64),
            _ => [array.strides[1], 0],
        };
        let [input, output] = arrays.map(strides);
        let axes = vec![
            ChainAxis { len: self.frame, strides: [input[0], output[0], 1], is_named: true },
            ChainAxis { len: spectra.shape[0] * spectra.shape[1], strides: [input[1], output[1], 0], is_named: false },
        ];
        Chain::of(axes, arrays.map(|own| own.array.clone()), Form::Interleaved)
    }

    /// Has each of these sides see its signals as windowed frames, which the output adds up.
    fn frame(&self, chain: &mut Chain, sides: &[(usize, &Strided)], spectra: &Strided) {
        let Self { frame, hop, lead, edge, .. } = *self;
        let window = Strided::dense(vec![frame], spectra.array.storage, Form::Real).array;
        let product = self.has_window.then(|| chain.product("window", window, false));
        for &(side, signals) in sides {
            let each = Some(Signals { frames: spectra.shape[1], pitch: signals.strides[0] as u64 });
            let frames = Frames { axis: 0, counter: 1, edge, hop, lead, len: signals.shape[1], signals: each };
            let operations = [Some(Pointwise::Frame(frames)), product, (side == OUT).then_some(Pointwise::Add)];
            chain.arrays[side].operations.extend(operations.into_iter().flatten());
        }
    }

    /// Multiplies dense `signals` in place by a gain for each sample.
    pub fn gain(signals: &Strided) -> Result<Chain> {
        let gain = signals.resized([(0, 1)], Form::Real);
        let (mut chain, numbers) = signals.chain(signals, Some(&gain), &[1], signals.array.form)?;
        let product = chain.product("gain", gain.array, false);
        chain.push(Link::copy(numbers[1], signals.shape[1]).with(IN, [product]));
        Ok(chain)
    }
}
