//! Passes that meet in the shared memory of a cluster, and lengths of which only a part is padded.

use fft_check::{Case, ConvCase, Kind, Precision, in_parallel};
use fft_tests::{assert_mostly, device_for_clusters};
use ptxfft::ConvPath;

const GPU_BATCH: usize = 131;

#[test]
fn transforms_in_clusters() {
    let (device, batch) = device_for_clusters(GPU_BATCH);
    let case = |kind: Kind, lengths: &[usize]| Case::new(kind, batch, lengths);
    let shapes = [&[65536][..], &[66150], &[250, 270], &[44, 39, 40]];
    let mut cases: Vec<_> = Kind::ALL.into_iter().flat_map(|kind| shapes.map(|shape| case(kind, shape))).collect();
    cases.extend([
        Case { in_place: true, ..case(Kind::Fft, &[32768]) },
        Case { unaligned: true, ..case(Kind::Fft, &[44100]) },
        Case { planar: true, centred: [true; 2], ..case(Kind::Ifft, &[40000]) },
        case(Kind::Fft, &[16411]),
        case(Kind::Rfft, &[65536]).with_precision(Precision::Bf16),
        case(Kind::Fft, &[19683]).with_precision(Precision::F64),
        Case { lengths: vec![200, 256], ..case(Kind::Fft, &[150, 170]) },
        Case { axes: vec![1], lengths: vec![4096], ..case(Kind::Fft, &[4096, 27]) },
    ]);
    let plans = in_parallel(&cases, |case| case.check(&device).unwrap().plan);
    if device.profile().sm() == 90 {
        assert_mostly(&plans, "clusters", |plan| plan.contains("in clusters"));
    }
}

#[test]
fn long_columns_and_ragged_rows() {
    let (device, batch) = device_for_clusters(19);
    let case = |kind: Kind, lengths: &[usize]| Case::new(kind, batch, lengths);
    let columns =
        |len: usize, width: usize| Case { axes: vec![1], lengths: vec![len], ..case(Kind::Fft, &[len, width]) };
    let cases = [
        columns(2048, 64),
        Case { in_place: true, ..columns(1024, 70) },
        columns(1000, 33).with_precision(Precision::F64),
        case(Kind::Irfft, &[1024, 512]),
        case(Kind::Irfft, &[6, 90, 600]).with_precision(Precision::F64),
        case(Kind::Rfft, &[2048, 300]).with_precision(Precision::F16),
    ];
    in_parallel(&cases, |case| case.check(&device).unwrap());
}

#[test]
fn convolutions_in_clusters() {
    let (device, batch) = device_for_clusters(GPU_BATCH);
    let case = |shape: [usize; 4]| ConvCase { path: Some(ConvPath::Long), ..ConvCase::new(shape).with_everything() };
    let cases = [
        case([1, batch, 32768, 32768]),
        case([3, batch, 23000, 17000]),
        ConvCase { precision: Precision::Bf16, ..case([2, batch, 20001, 30000]) },
    ];
    let plans = in_parallel(&cases, |case| case.check(&device).unwrap().plan);
    if device.profile().sm() == 90 {
        assert_mostly(&plans, "clusters", |plan| plan.contains("in clusters"));
    }
}

#[test]
fn only_the_part_with_a_large_prime_is_padded() {
    let (device, batch) = device_for_clusters(GPU_BATCH);
    let lengths = [66 * 683, 2 * 89 * 257, 75 * 401];
    let mut cases: Vec<_> =
        Kind::ALL.into_iter().flat_map(|kind| lengths.map(|len| Case::new(kind, batch, &[len]))).collect();
    cases.extend([
        Case { in_place: true, centred: [true; 2], ..Case::new(Kind::Fft, batch, &[101 * 211]) },
        Case { lengths: vec![67 * 300], ..Case::new(Kind::Fft, batch, &[15000]) },
        Case::new(Kind::Fft, batch, &[37 * 512]).with_precision(Precision::F64),
        Case::new(Kind::Irfft, batch, &[67 * 90, 12]),
    ]);
    let plans = in_parallel(&cases, |case| case.check(&device).unwrap().plan);
    assert_mostly(&plans, "parts of their own", |plan| !plan.contains("Bluestein"));
}

#[test]
fn the_safe_barrier_gives_the_same_bits() {
    let (device, batch) = device_for_clusters(256);
    let fft = ptxfft::Fft::<ptxfft::Complex32, _>::forward(&[batch, 200, 200]).axes(&[1, 2]);
    let signal = fft_check::random_values(batch * 200 * 200, 1);
    let [safe, fast] = [ptxfft::ClusterBarrier::Safe, ptxfft::ClusterBarrier::Fast].map(|barrier| {
        let device = device.clone().with_cluster_barrier(barrier);
        let ptx = fft.blueprint_for(&device).unwrap().ptx().unwrap().concat();
        assert!(device.profile().sm() != 90 || ptx.contains("barrier.cluster"));
        fft_tests::assemble(&ptx, device.profile().sm(), "a cluster");
        fft.run(&device, &signal).unwrap()
    });
    assert!(safe == fast);
}
