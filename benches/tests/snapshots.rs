//! The printed plans of the benchmark's cases and the hashes of their PTX, so that a change to either is seen without a
//! GPU. `PTXFFT_UPDATE_SNAPSHOTS=1` writes them anew, and `PTXFFT_PTX_DIR` keeps the PTX itself for comparing.

use fft_benches::{Subject, load_cases};
use fft_check::{ConvVisitor, NufftCase, Precision, Sample, Visitor, in_parallel};
use ptxfft::{Conv, Fft, Float, Profile, Scalar};
use std::{env, fmt::Write, fs, path::Path};
use xxhash_rust::xxh3::xxh3_64;

/// A printed plan, and its kernels.
type Planned = (String, Vec<String>);

struct Planner<'a>(&'a Profile);

impl Visitor for Planner<'_> {
    type Output = Planned;

    fn visit<I: Sample, O: Sample>(self, fft: Fft<I, O>) -> Planned {
        let blueprint = fft.blueprint(self.0).unwrap();
        (blueprint.to_string(), blueprint.ptx().unwrap())
    }
}

impl ConvVisitor for Planner<'_> {
    type Output = Planned;

    fn visit<T: Sample + Scalar>(self, conv: Conv<T>) -> Planned {
        let blueprint = conv.blueprint(self.0).unwrap();
        (blueprint.to_string(), blueprint.ptx().unwrap())
    }
}

fn plan_nufft<T: Float>(case: &NufftCase, profile: &Profile) -> Planned {
    let blueprint = case.nufft::<T>().blueprint(profile).unwrap();
    (blueprint.to_string(), blueprint.ptx().unwrap())
}

/// The benchmark's cases, and a few with the options that it lacks.
fn subjects() -> Vec<Subject> {
    let mut subjects: Vec<_> = load_cases(None, &[]).unwrap().into_iter().map(|benchmark| benchmark.subject).collect();
    // One plan serves both directions and any layout of the points.
    subjects.retain(|subject| match subject {
        Subject::Nufft { case, is_forward } => *is_forward && case.scatter == fft_check::Scatter::Uniform,
        _ => true,
    });
    let shapes = [[8, 64, 1000, 3], [8, 768, 8192, 8192], [2, 48, 30_000, 40_000]];
    subjects.extend(shapes.map(|shape| Subject::Conv(fft_check::ConvCase::new(shape).with_everything())));
    let case = NufftCase { batch: 8, has_coils: true, ..NufftCase::new(&[256, 256], 200_000, 1e-4) };
    subjects.push(Subject::Nufft { case, is_forward: true });
    subjects
}

fn check(sm: u32) {
    let profile = Profile::for_sm(sm).unwrap();
    let plans = in_parallel(&subjects(), |subject| match subject {
        Subject::Fft(case) => case.visit(Planner(&profile)),
        Subject::Conv(case) => case.visit(Planner(&profile)),
        Subject::Nufft { case, .. } if case.precision == Precision::F64 => plan_nufft::<f64>(case, &profile),
        Subject::Nufft { case, .. } => plan_nufft::<f32>(case, &profile),
    });
    let mut text = String::new();
    for (number, (plan, kernels)) in plans.iter().enumerate() {
        let mut hashes: Vec<_> = kernels.iter().map(|ptx| format!("{:08x}", xxh3_64(ptx.as_bytes()) as u32)).collect();
        hashes.sort();
        hashes.dedup();
        writeln!(text, "{plan}\n  ptx {}\n", hashes.join(" ")).unwrap();
        for (folder, (index, ptx)) in env::var_os("PTXFFT_PTX_DIR").iter().cycle().zip(kernels.iter().enumerate()) {
            fs::write(Path::new(folder).join(format!("sm_{sm}-{number}-{index}.ptx")), ptx).unwrap();
        }
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/snapshots/sm_{sm}.txt"));
    if env::var_os("PTXFFT_UPDATE_SNAPSHOTS").is_some() {
        fs::write(&path, &text).unwrap();
    }
    let kept = fs::read_to_string(&path).unwrap();
    for (kept, found) in kept.split("\n\n").zip(text.split("\n\n")) {
        assert!(kept == found, "a plan has changed from\n{kept}\nto\n{found}");
    }
    assert_eq!(kept.len(), text.len(), "the cases have changed");
}

#[test]
fn sm_80() {
    check(80);
}

#[test]
fn sm_90() {
    check(90);
}
