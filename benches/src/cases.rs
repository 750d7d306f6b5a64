//! Reads `cases.json`.

use anyhow::{Context, Result, bail, ensure};
use fft_check::{Case, ConvCase, Kind, Precision};
use ptxfft::{ConvPath, Norm};
use serde::Deserialize;

const OWN_CASES: &str = include_str!("../cases.json");

#[derive(Deserialize)]
struct File {
    points: usize,
    fft: serde_json::Map<String, serde_json::Value>,
    #[serde(default)]
    conv: Convolutions,
}

#[derive(Default, Deserialize)]
struct Convolutions {
    shapes: Vec<[usize; 4]>,
}

const CONV_GROUPS: [&str; 3] = ["conv_forward", "conv_both", "conv_tensor"];

#[derive(Deserialize)]
struct Group {
    kind: String,
    dtype: String,
    shapes: Vec<Vec<usize>>,
    batch: Option<usize>,
    #[serde(default)]
    middle: bool,
}

/// One line of the benchmark.
#[derive(Clone)]
pub struct Benchmark {
    /// The group's name.
    pub group: String,
    /// The shape as the file gives it.
    pub shape: Vec<usize>,
    /// The type as the file gives it.
    pub dtype: String,
    /// What is timed.
    pub subject: Subject,
}

/// What a line of the benchmark times.
#[derive(Clone)]
pub enum Subject {
    /// A transform, with the batch as its first axis.
    Fft(Case),
    /// A convolution.
    Conv(ConvCase),
}

/// The cases of a file's `text`, or of the project's own file: all of them, or those of the `groups` named.
pub fn load_cases(text: Option<&str>, groups: &[String]) -> Result<Vec<Benchmark>> {
    let file: File =
        serde_json::from_str(text.unwrap_or(OWN_CASES)).context("the cases are not in the form of cases.json")?;
    let names: Vec<_> = file.fft.keys().map(String::as_str).chain(CONV_GROUPS).collect();
    if let Some(unknown) = groups.iter().find(|name| !names.contains(&name.as_str())) {
        bail!("there is no group `{unknown}`; the groups are {}", names.join(", "));
    }
    let is_wanted = |name: &str| groups.is_empty() || groups.iter().any(|group| group == name);
    let mut benchmarks = Vec::new();
    for (name, group) in file.fft.into_iter().filter(|(name, _)| is_wanted(name)) {
        let group: Group = serde_json::from_value(group).with_context(|| format!("group `{name}`"))?;
        for shape in &group.shapes {
            let case = group.case(shape, file.points).with_context(|| format!("group `{name}`, shape {shape:?}"))?;
            benchmarks.push(Benchmark {
                group: name.clone(),
                shape: shape.clone(),
                dtype: group.dtype.clone(),
                subject: Subject::Fft(case),
            });
        }
    }
    for name in CONV_GROUPS.into_iter().filter(|name| is_wanted(name)) {
        for &shape in &file.conv.shapes {
            let size = shape.iter().try_fold(1u128, |size, &len| size.checked_mul(len as u128));
            ensure!(size.is_some_and(|size| size > 0), "the convolution {shape:?} is empty or too large");
            benchmarks.extend(convolutions(name, shape));
        }
    }
    Ok(benchmarks)
}

/// One shape's lines in one of the [`CONV_GROUPS`].
fn convolutions(group: &str, shape: [usize; 4]) -> impl Iterator<Item = Benchmark> {
    let (backward, path) = (group == "conv_both", (group == "conv_tensor").then_some(ConvPath::Tensor));
    let types = [("f32", Precision::F32), ("bf16", Precision::Bf16)].into_iter();
    types.filter(move |&(_, precision)| path.is_none() || (precision == Precision::Bf16 && shape[3] <= 1024)).map(
        move |(dtype, precision)| {
            let case = ConvCase { precision, backward, reserves: backward, path, ..ConvCase::new(shape) };
            Benchmark { group: group.into(), shape: shape.into(), dtype: dtype.into(), subject: Subject::Conv(case) }
        },
    )
}

impl Group {
    fn case(&self, shape: &[usize], points: usize) -> Result<Case> {
        let kind = match self.kind.as_str() {
            "c2c" => Kind::Fft,
            "r2c" => Kind::Rfft,
            "c2r" => Kind::Irfft,
            other => bail!("the kind is `{other}`, not c2c, r2c or c2r"),
        };
        let precision = match self.dtype.as_str() {
            "f32" => Precision::F32,
            "f64" => Precision::F64,
            other => bail!("the dtype is `{other}`, not f32 or f64"),
        };
        let size = shape.iter().try_fold(1usize, |size, &len| size.checked_mul(len)).filter(|&size| size > 0);
        let batch = self.batch.unwrap_or((points / size.context("the shape is empty or too large")?).max(1));
        let (lengths, inner) = shape.split_at(shape.len().saturating_sub(self.middle.into()));
        ensure!(!lengths.is_empty() && batch > 0, "there is nothing to transform");
        // cuFFT does not scale its inverse.
        let mut case = Case {
            norm: if kind == Kind::Irfft { Norm::Forward } else { Norm::Backward },
            ..Case::new(kind, batch, lengths)
        };
        case.shape.extend(inner);
        Ok(case.with_precision(precision))
    }
}
