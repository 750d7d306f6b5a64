//! `ptxas` must accept a spread of planned kernels for each generation, with no arrays left in local memory.

use fft_check::{
    Case, ConvCase, ConvVisitor, Kind, Precision, Sample, Visitor, in_parallel, random_case, random_conv_case,
    random_nufft_case,
};
use fft_tests::skip;
use ptxfft::{Conv, ConvPath, Fft, Profile, Scalar};
use std::{fmt::Display, process::Command};

struct Assemble<'a>(&'a str, u32);

impl Assemble<'_> {
    fn all(self, kernels: Vec<String>, blueprint: impl Display) {
        let (Self(ptxas, sm), folder) = (self, tempfile::tempdir().unwrap());
        for ptx in kernels {
            assert!(!ptx.contains(".local") && !ptx.contains("call"), "{blueprint}");
            std::fs::write(folder.path().join("kernel.ptx"), ptx).unwrap();
            let run = Command::new(ptxas)
                .current_dir(&folder)
                .args([&format!("-arch=sm_{sm}"), "kernel.ptx"])
                .output()
                .unwrap();
            let log = String::from_utf8_lossy(&run.stderr);
            assert!(run.status.success() && log.is_empty(), "sm_{sm}: {log}\n{blueprint}");
        }
    }
}

impl Visitor for Assemble<'_> {
    type Output = ();

    fn visit<I: Sample, O: Sample>(self, fft: Fft<I, O>) {
        let blueprint = fft.blueprint(&Profile::for_sm(self.1).unwrap()).unwrap();
        self.all(blueprint.ptx().unwrap(), blueprint);
    }
}

impl ConvVisitor for Assemble<'_> {
    type Output = ();

    fn visit<T: Sample + Scalar>(self, conv: Conv<T>) {
        let blueprint = conv.blueprint(&Profile::for_sm(self.1).unwrap()).unwrap();
        self.all(blueprint.ptx().unwrap(), blueprint);
    }
}

#[test]
fn planned_kernels_assemble() {
    let ptxas = std::env::var("PTXAS").unwrap_or("ptxas".into());
    if Command::new(&ptxas).arg("--version").output().is_err() {
        assert!(std::env::var_os("CI").is_none(), "CI must have ptxas");
        return skip("planned_kernels_assemble", "there is no ptxas on the path or in PTXAS");
    }
    let shapes: [&[usize]; 9] = [&[8], &[61], &[1000], &[1009], &[8191], &[16384], &[65536], &[65537], &[64, 64]];
    let batched =
        |kind: Kind, lengths: &[usize]| Case::new(kind, (1 << 26) / lengths.iter().product::<usize>(), lengths);
    let mut cases: Vec<_> = shapes
        .iter()
        .flat_map(|lengths| [Kind::Fft, Kind::Rfft, Kind::Irfft].map(|kind| batched(kind, lengths)))
        .collect();
    cases.extend(
        [Precision::F64, Precision::F16, Precision::Bf16]
            .map(|precision| batched(Kind::Fft, &[4096]).with_precision(precision)),
    );
    cases.extend((0..20).map(|seed| random_case(seed, 1 << 22)));
    in_parallel(&cases, |case| [75, 80, 90].map(|sm| case.visit(Assemble(&ptxas, sm))));

    let cases: Vec<_> = (0..16).map(|seed| random_conv_case(seed, 1 << 27)).collect();
    in_parallel(&cases, |case| [75, 80, 90].map(|sm| case.visit(Assemble(&ptxas, sm))));
    for (sm, precision) in [(80, Precision::F16), (90, Precision::Bf16)] {
        ConvCase { precision, path: Some(ConvPath::Tensor), ..ConvCase::new([4, 8, 5000, 200]) }
            .visit(Assemble(&ptxas, sm));
    }

    in_parallel(&(0..12).collect::<Vec<_>>(), |&seed| {
        let (case, sm) = (random_nufft_case(seed, 1 << 24), [75, 80, 90][seed as usize % 3]);
        let blueprint = match (case.precision, &Profile::for_sm(sm).unwrap()) {
            (Precision::F64, profile) => case.nufft::<f64>().blueprint(profile).unwrap(),
            (_, profile) => case.nufft::<f32>().blueprint(profile).unwrap(),
        };
        Assemble(&ptxas, sm).all(blueprint.ptx().unwrap(), blueprint);
    });
}
