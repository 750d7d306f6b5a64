//! A pipeline as plain data.

use crate::case::is_smooth;
use ptxfft::bindings::Pipeline;
use ptxfft::{ConvolutionMode, Norm, Padding, Wave};
use serde_json::{Value, json};

/// A pipeline, with its arrays.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct PipelineCase {
    pub work: Work,
    pub is_double: bool,
    pub is_complex: bool,
    pub shape: Vec<usize>,
    pub strides: Option<Vec<isize>>,
    /// For a short-time transform, the last alone.
    pub axes: Vec<usize>,
    /// Whether the input and the output are aligned only to a real.
    pub unaligned: bool,
    pub seed: u64,
}

/// What a [`PipelineCase`] computes. Lists have an entry for each of its axes, and operands have its rank.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Work {
    Trigonometric {
        waves: Vec<Wave>,
        lengths: Vec<usize>,
        is_inverse: bool,
        norm: Norm,
        orthogonalize: bool,
    },
    Filter {
        response: Vec<usize>,
        is_complex: bool,
        waves: Option<Vec<Wave>>,
    },
    Convolution {
        kernel: Vec<usize>,
        is_correlation: bool,
        mode: ConvolutionMode,
    },
    /// From a real array to these modes, or from a complex one to these lengths.
    LowModes {
        extents: Vec<usize>,
        norm: Norm,
    },
    Stft {
        frame: usize,
        hop: usize,
        margin: usize,
        padding: Padding,
        result: Spectra,
    },
}

/// The result of a short-time transform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Spectra {
    Complex,
    Magnitudes,
    Powers,
    /// Real signals of this length, from spectra.
    Added(usize),
    /// That of the signals, from that of their magnitudes or else of their powers.
    Gradient {
        is_rooted: bool,
    },
}

fn name(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

/// Whether it is a sine, and its type.
pub(super) fn parts(wave: Wave) -> (bool, u8) {
    match wave {
        Wave::Sine(kind) => (true, kind),
        Wave::Cosine(kind) => (false, kind),
        _ => unreachable!("there are no other waves"),
    }
}

fn listed(waves: &[Wave]) -> Value {
    waves
        .iter()
        .map(|&wave| parts(wave))
        .map(|(is_sine, kind)| json!({ if is_sine { "sine" } else { "cosine" }: kind }))
        .collect()
}

impl PipelineCase {
    /// One of real `f32` arrays, along all axes but the first.
    pub fn new(work: Work, shape: &[usize]) -> Self {
        let axes = (1..shape.len()).collect();
        Self {
            work,
            is_double: false,
            is_complex: false,
            shape: shape.to_vec(),
            strides: None,
            axes,
            unaligned: false,
            seed: 0,
        }
    }

    /// A plain cosine or sine transform.
    pub fn wave(wave: Wave, shape: &[usize]) -> Self {
        let waves = vec![wave; shape.len() - 1];
        let lengths = shape[1..].to_vec();
        Self::new(
            Work::Trigonometric { waves, lengths, is_inverse: false, norm: Norm::Backward, orthogonalize: false },
            shape,
        )
    }

    /// The operand's shape, and whether it is complex.
    pub(super) fn operand(&self) -> Option<(Vec<usize>, bool)> {
        match &self.work {
            Work::Filter { response, is_complex, .. } => Some((response.clone(), *is_complex)),
            Work::Convolution { kernel, .. } => Some((kernel.clone(), self.is_complex)),
            &Work::Stft { frame, hop, margin, result: Spectra::Gradient { .. }, .. } => {
                let (len, batch) = self.shape.split_last()?;
                let bins = if self.is_complex { frame } else { frame / 2 + 1 };
                Some(([batch, &[(len + 2 * margin - frame) / hop + 1, bins]].concat(), false))
            }
            _ => None,
        }
    }

    /// The length of its window, which a call takes after any operand.
    pub(super) fn window(&self) -> Option<usize> {
        if let Work::Stft { frame, .. } = self.work { Some(frame) } else { None }
    }

    /// Whether it adds up frames, in an order that may vary.
    pub fn adds(&self) -> bool {
        matches!(self.work, Work::Stft { result: Spectra::Added(_) | Spectra::Gradient { .. }, .. })
    }

    pub(super) fn has_complex_output(&self) -> bool {
        match self.work {
            Work::LowModes { .. } => !self.is_complex,
            Work::Stft { result: Spectra::Gradient { .. }, .. } => self.is_complex,
            Work::Stft { result, .. } => result == Spectra::Complex,
            _ => self.is_complex,
        }
    }

    /// The library's description of it.
    pub fn request(&self) -> Pipeline {
        let work = match &self.work {
            Work::Trigonometric { waves, lengths, is_inverse, norm, orthogonalize } => json!({ "Trigonometric": {
                "waves": listed(waves), "lengths": lengths, "is_inverse": is_inverse, "norm": name(norm),
                "orthogonalize": orthogonalize,
            }}),
            Work::Filter { waves, .. } => {
                json!({ "Filter": { "waves": waves.as_deref().map(listed), "is_adjoint": false } })
            }
            Work::Convolution { is_correlation, mode, .. } => {
                json!({ "Convolution": { "is_correlation": is_correlation, "outputs": name(mode) } })
            }
            Work::LowModes { extents, norm } => {
                json!({ "LowModes": { "extents": extents, "norm": name(norm), "is_adjoint": false } })
            }
            Work::Stft { frame, hop, margin, padding, result } => {
                let is_onesided = !self.is_complex || matches!(result, Spectra::Added(_));
                let result = match result {
                    Spectra::Complex => json!({ "Spectra": null }),
                    Spectra::Added(len) => json!({ "Signals": { "len": len, "is_complex": false, "has_gain": false } }),
                    Spectra::Gradient { is_rooted } => json!({ "Gradient": { "is_rooted": is_rooted } }),
                    real => json!(format!("{real:?}")),
                };
                json!({ "Stft": {
                    "frame": frame, "hop": hop, "margin": margin, "padding": name(padding), "is_onesided": is_onesided,
                    "has_window": true, "is_adjoint": false, "norm": "backward", "result": result,
                }})
            }
        };
        let request = json!({
            "is_double": self.is_double,
            "input": { "shape": self.shape, "strides": self.strides, "is_complex": self.is_complex },
            "operand": self.operand().map(|(shape, is_complex)| json!({ "shape": shape, "is_complex": is_complex })),
            "axes": self.axes,
            "work": work,
        });
        serde_json::from_value(request).expect("the checker states requests as the library reads them")
    }

    /// The length of each FFT that it takes in turn.
    fn lengths(&self) -> Vec<usize> {
        let own = || self.axes.iter().map(|&axis| self.shape[axis]);
        let period = |(n, &wave): (usize, &Wave)| match parts(wave) {
            (is_sine, 1) => 2 * (n + 2 * usize::from(is_sine) - 1),
            _ => 2 * n,
        };
        match &self.work {
            Work::Trigonometric { waves, lengths, .. } => lengths.iter().copied().zip(waves).map(period).collect(),
            Work::Filter { waves: Some(waves), .. } => Vec::from_iter(own().zip(waves).map(period)).repeat(2),
            Work::Filter { .. } => Vec::from_iter(own()).repeat(2),
            Work::Convolution { kernel, .. } => Vec::from_iter(
                self.axes.iter().map(|&axis| (self.shape[axis] + kernel[axis]).max(64).next_power_of_two()),
            )
            .repeat(3),
            Work::LowModes { extents, .. } => own().zip(extents).map(|(a, &b)| a.max(b)).collect(),
            Work::Stft { frame, result: Spectra::Powers, .. } => vec![*frame; 4],
            Work::Stft { frame, result: Spectra::Gradient { .. }, .. } => vec![*frame; 2],
            Work::Stft { frame, .. } => vec![*frame],
        }
    }

    /// The promised relative L2 error. It is that of one FFT through all its transforms in turn, each taken as 8 times
    /// as long for the products round it. An overlap-add also has that of a plain sum of its terms.
    pub fn bound(&self) -> f64 {
        let lengths = self.lengths();
        let factor = if lengths.iter().all(|&len| is_smooth(len)) { 1.2 } else { 2.5 };
        let units = factor * lengths.iter().map(|&len| (8.0 * len as f64).log2()).sum::<f64>().sqrt();
        let terms = match self.work {
            Work::Stft { frame, hop, margin, padding, .. } if self.adds() => {
                frame.div_ceil(hop) * if padding == Padding::Replicate { 1 + margin } else { 1 }
            }
            _ => 0,
        };
        units.hypot(0.5 * (terms as f64).sqrt()) * 0.5f64.powi(if self.is_double { 53 } else { 24 })
    }
}
