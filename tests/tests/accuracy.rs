//! The error bounds, over unbroken ranges of lengths and samples of longer ones.

use fft_check::{Case, Kind, Precision, in_parallel, sweep_lengths};
use fft_tests::device;
use ptxfft::{Complex32, Device, Fft, Profile};

fn check_all(device: &Device, lengths: &[usize], kinds: &[Kind], precision: Precision) {
    in_parallel(lengths, |&len| {
        for &kind in kinds {
            Case::new(kind, (1024 / len).max(2), &[len]).with_precision(precision).check(device).unwrap();
        }
    });
}

#[test]
fn every_length_to_1024() {
    check_all(&device(), &Vec::from_iter(1..=1024), &Kind::ALL, Precision::F32);
}

#[test]
fn a_sample_of_longer_lengths() {
    let mut lengths = sweep_lengths(200, 16384, 1);
    lengths.retain(|&len| len > 1024);
    lengths.extend([2039, 3001, 4093, 4097, 6561, 8191, 8192, 10000, 14641, 15625, 16384, 3721, 2 * 61 * 59]);
    check_all(&device(), &lengths, &Kind::ALL, Precision::F32);
}

#[test]
fn lengths_that_need_several_passes() {
    check_all(&device(), &[32768, 44100, 59049, 65536, 65537, 2 * 20011, 131072], &Kind::ALL, Precision::F32);
}

#[test]
fn double_precision() {
    let mut lengths = sweep_lengths(130, 16384, 2);
    lengths.extend([8191, 32768, 45000]);
    check_all(&device(), &lengths, &Kind::ALL, Precision::F64);
}

#[test]
fn half_precision_storage() {
    for precision in [Precision::F16, Precision::Bf16] {
        check_all(&device(), &sweep_lengths(40, 4096, 3), &Kind::ALL, precision);
        check_all(&device(), &[40000, 20011], &[Kind::Fft, Kind::Rfft], precision);
    }
}

#[test]
fn every_size_of_shared_memory() {
    for (sm, kib) in [(75, 64), (86, 99), (80, 163), (90, 227)] {
        let profile = Profile::for_sm(sm).unwrap();
        assert_eq!(profile.shared_bytes(), kib << 10);
        check_all(
            &Device::emulator_like(profile),
            &[360, 4093, 6007, 8191, 8192, 12288, 15015, 16384],
            &Kind::ALL,
            Precision::F32,
        );
    }
}

#[test]
fn short_lengths_take_one_trip_through_memory_on_sm_80_and_sm_90() {
    let is_smooth = |len: usize| {
        [2, 3, 5, 7, 11, 13]
            .iter()
            .fold(len, |len, prime| (0..14).fold(len, |len, _| if len % prime == 0 { len / prime } else { len }))
            == 1
    };
    let lengths: Vec<_> = (1..=16384).filter(|&len| len <= 8192 || is_smooth(len)).collect();
    in_parallel(&lengths, |&len| {
        // A large prime takes long to plan, and sm_80 has the less room for its padding.
        let generations = if is_smooth(len) || len % 7 == 1 { &[80, 90][..] } else { &[80] };
        for profile in generations.iter().map(|&sm| Profile::for_sm(sm).unwrap()) {
            let blueprints = [
                Fft::<Complex32, _>::forward(&[10000, len]).blueprint(&profile),
                Fft::<f32, _>::real_forward(&[10000, len]).blueprint(&profile),
                Fft::<_, f32>::real_inverse(&[10000, len / 2 + 1]).n(len).blueprint(&profile),
            ];
            for blueprint in blueprints.map(Result::unwrap) {
                assert_eq!(
                    (blueprint.kernel_count(), blueprint.pass_count(), blueprint.workspace_bytes()),
                    (1, 1, 0),
                    "{blueprint}"
                );
            }
        }
    });
}
