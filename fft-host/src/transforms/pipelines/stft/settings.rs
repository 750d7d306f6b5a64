//! Checks a short-time transform or its overlap-add, and states it for the planner.

use crate::error::{Error, Result};
use crate::profile::Profile;
use crate::transforms::fft::Norm;
use crate::transforms::fft::request::product;
use crate::transforms::pipelines::request::{Arrays, NamedNorm, Resolved, checked_length};
use fft_common::{Edge, Form};
use fft_planner::chain;
use fft_planner::pipelines::{Stft, Strided};
use fft_planner::problem::{Chain, OPERAND, OUT, Signals};
use fft_planner::schedule::Piece;

/// What a frame has where it overhangs the signal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Padding {
    /// The signal, mirrored about its end sample.
    #[default]
    Reflect,
    /// Zeros.
    Constant,
    /// The end sample.
    Replicate,
    /// The other end of the signal.
    Circular,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
pub struct Settings {
    pub frame: usize,
    pub hop: usize,
    /// The samples that are added before the signal and after it.
    pub margin: usize,
    pub padding: Padding,
    pub is_onesided: bool,
    pub has_window: bool,
    pub is_adjoint: bool,
    #[serde(with = "NamedNorm")]
    pub norm: Norm,
    pub result: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
pub enum Outcome {
    /// As many frames as fit, unless it says otherwise.
    Spectra(Option<usize>),
    Magnitudes,
    Powers,
    /// That of the signals. The request's operand is that of their magnitudes, or else of their powers.
    Gradient {
        is_rooted: bool,
    },
    /// The overlap-add. With a gain, the call takes one for each sample.
    Signals {
        len: usize,
        is_complex: bool,
        has_gain: bool,
    },
}

/// An array with one axis for all but its `last` ones, unless their strides forbid that.
fn flattened(array: &Strided, last: usize) -> Result<Strided> {
    let split = array.shape.len().checked_sub(last).ok_or(Error::Unsupported {
        what: "the rank of an array of spectra",
        given: array.shape.len() as u64,
        least: last as u64,
    })?;
    let pitch = array.pitch(split).filter(|&pitch| pitch <= Signals::MOST);
    let range = "evenly spaced forward, by less than 2^31 reals";
    let pitch = pitch.ok_or_else(|| Error::BadSetting {
        what: "batch's strides",
        given: format!("{:?}", &array.strides[..split]),
        range,
    })?;
    Ok(Strided {
        shape: [&[array.shape[..split].iter().product()], &array.shape[split..]].concat(),
        strides: [&[pitch as i64], &array.strides[split..]].concat(),
        array: array.array.clone(),
    })
}

fn check_gradient(gradient: Option<Strided>, spectrogram: &Strided) -> Result<()> {
    let Strided { shape, strides, array } = gradient.ok_or(Error::Missing { what: "spectrogram's gradient" })?;
    if array.form == Form::Real && shape == spectrogram.shape && (array.len == 0 || strides == spectrogram.strides) {
        return Ok(());
    }
    Err(Error::BadSetting {
        what: "layout of the gradient",
        given: format!("{shape:?} with strides {strides:?}"),
        range: "dense and real, with the spectrogram's shape",
    })
}

impl Settings {
    /// Refuses frames that reach further than the padding or the kernels can.
    fn check_reach(&self, signals: u64, frames: u64, len: u64) -> Result<()> {
        let [frame, hop, margin] = [self.frame, self.hop, self.margin].map(|own| own as u64);
        let reach = (frames - 1).saturating_mul(hop).saturating_add(frame);
        for (what, size) in [
            ("the span of a signal's frames", reach.max(len.saturating_add(margin))),
            ("the number of frames", signals.saturating_mul(frames)),
        ] {
            if size > Signals::MOST / 2 {
                return Err(Error::TooLarge { what, limit: Signals::MOST / 2 });
            }
        }
        product([signals.max(1), frames, frame].into_iter())?;
        let overhang = margin.max(reach.saturating_sub(len + margin));
        match self.padding {
            Padding::Reflect if overhang >= len => Err(Error::Unsupported {
                what: "the length of a signal that is reflected",
                given: len,
                least: overhang + 1,
            }),
            Padding::Circular if overhang > len => {
                Err(Error::Unsupported { what: "the length of a signal that wraps round", given: len, least: overhang })
            }
            _ => Ok(()),
        }
    }

    fn stft(&self) -> Stft {
        let edge = match self.padding {
            Padding::Reflect if self.margin > 0 => Edge::Reflect,
            Padding::Replicate if self.margin > 0 => Edge::Repeat,
            Padding::Circular if self.margin > 0 => Edge::Wrap,
            _ => Edge::Zero,
        };
        let Self { is_onesided, has_window, is_adjoint, .. } = *self;
        Stft {
            frame: self.frame as u64,
            hop: self.hop as u64,
            lead: self.margin as u64,
            edge,
            is_onesided,
            has_window,
            is_adjoint,
        }
    }

    fn bins(&self) -> u64 {
        (if self.is_onesided { self.frame / 2 + 1 } else { self.frame }) as u64
    }

    pub(in super::super) fn resolve(&self, Arrays { input, operand, .. }: Arrays) -> Result<Resolved> {
        for (what, given) in [("a frame's length", self.frame), ("the hop", self.hop)] {
            if given == 0 {
                return Err(Error::Unsupported { what, given: 0, least: 1 });
            }
        }
        let is_complex = match self.result {
            Outcome::Signals { is_complex, .. } => is_complex,
            _ => !input.is_real(),
        };
        if is_complex && self.is_onesided {
            return Err(Error::Incompatible { first: "a complex signal", second: "onesided" });
        }
        match self.result {
            Outcome::Signals { len, has_gain, .. } => self.overlap_add(&input, len as u64, is_complex, has_gain),
            _ => self.of_signals(&input, operand),
        }
    }

    fn of_signals(&self, input: &Strided, gradient: Option<Strided>) -> Result<Resolved> {
        let signals = flattened(input, 1)?;
        let padded = signals.shape[1].saturating_add((self.margin as u64).saturating_mul(2));
        let too_short = Error::Unsupported {
            what: "the length of the signal with its padding",
            given: padded,
            least: self.frame as u64,
        };
        let frames = match self.result {
            Outcome::Spectra(Some(frames)) => checked_length(frames as u64, input.shape.len() - 1)?,
            _ => padded.checked_sub(self.frame as u64).ok_or(too_short)? / self.hop as u64 + 1,
        };
        self.check_reach(signals.shape[0], frames, signals.shape[1])?;
        let form = if matches!(self.result, Outcome::Spectra(_)) { Form::Interleaved } else { Form::Real };
        let dense = |batch: &[u64]| Strided::dense([batch, &[frames, self.bins()]].concat(), input.array.storage, form);
        let [spectra, output] = [&signals.shape[..1], &input.shape[..input.shape.len() - 1]].map(dense);
        let stft = self.stft();
        let scale = self.norm.scale(self.frame as f64, false);
        let Outcome::Gradient { is_rooted } = self.result else {
            let is_rooted = self.result == Outcome::Magnitudes;
            return Ok(Resolved::chain("stft", output, scale, move || stft.forward(&signals, &spectra, is_rooted)));
        };
        check_gradient(gradient, &output)?;
        let [result, output] = [&signals, input].map(|own| own.resized([], input.array.form));
        let scale = if is_rooted { scale } else { 2.0 * scale * scale };
        let make = move || stft.backward(&signals, &spectra, &result, is_rooted);
        Ok(Resolved::chain("spectrogram backward", output, scale, make))
    }

    fn overlap_add(&self, input: &Strided, len: u64, is_complex: bool, has_gain: bool) -> Result<Resolved> {
        let spectra = flattened(input, 2)?;
        let rank = input.shape.len();
        if spectra.shape[2] != self.bins() {
            return Err(Error::WrongLength {
                what: "spectrum of a frame",
                given: spectra.shape[2],
                needed: self.bins(),
            });
        }
        if input.is_real() || (input.array.len > 0 && input.strides != input.resized([], Form::Interleaved).strides) {
            return Err(Error::BadSetting {
                what: "layout of the spectra",
                given: format!("{:?}", input.strides),
                range: "dense and complex",
            });
        }
        self.check_reach(
            spectra.shape[0],
            checked_length(spectra.shape[1], rank - 2)?,
            checked_length(len, rank - 2)?,
        )?;
        product([spectra.shape[0].max(1), len].into_iter())?;
        let form = if is_complex { Form::Interleaved } else { Form::Real };
        let dense = |batch: &[u64]| Strided::dense([batch, &[len]].concat(), input.array.storage, form);
        let [signals, output] = [&spectra.shape[..1], &input.shape[..rank - 2]].map(dense);
        let stft = self.stft();
        let scale = self.norm.scale(self.frame as f64, true);
        let planning = move |Profile(profile): &Profile| {
            let mut plan = chain::Plan::new(Chain { scale, ..stft.overlap_add(&spectra, &signals)? }, profile)?;
            if has_gain {
                let gain = chain::Plan::new(Stft::gain(&signals)?, profile)?.call;
                let output = Piece::array(OUT, plan.call.parameters[OUT].bytes());
                let arrays = [output, output, plan.call.take(gain.parameters[OPERAND])];
                plan.call.include(&gain, &arrays, 0);
                plan.call.note_wide_accesses();
            }
            let words = plan.to_string();
            Ok((plan.call.into(), words))
        };
        Ok(Resolved { name: "istft", output, planning: Box::new(planning) })
    }
}
