//! Plans for each generation of GPU, on the emulator.

use fft_check::{Case, Kind, in_parallel, random_case, random_conv_case, random_nufft_case};
use fft_tests::generation;
use ptxfft::{Complex32, Device, Fft, Profile};

fn typical(sm: u32) -> Profile {
    Profile::for_sm(sm).unwrap()
}

#[test]
fn every_product_is_right() {
    in_parallel(&Vec::from_iter(0..28), |&seed| {
        let device = Device::emulator_like(typical(generation(seed)).with_multiprocessors(2).with_l2_bytes(1 << 20));
        random_case(seed, 1 << 15).check(&device).unwrap();
        random_conv_case(seed, 1 << 14).check(&device).unwrap();
        random_nufft_case(seed, 1 << 11).check(&device).unwrap();
        if seed < 7 {
            Case::new(Kind::Fft, 2, &[1 << 15]).check(&device).unwrap();
        }
    });
}

#[test]
fn hopper_and_later_have_clusters() {
    for sm in (0..7).map(generation) {
        let plan =
            |shape: [usize; 2]| Fft::<Complex32, _>::forward(&shape).blueprint(&typical(sm)).unwrap().to_string();
        let plans = [4096, 64].map(|batch| [1 << 14, 20_000, 1 << 15].map(|len| plan([batch, len])).concat());
        assert_eq!(plans.concat().contains("clusters"), sm >= 90, "sm_{sm}");
    }
}

#[test]
fn turing_gives_out_shared_memory_in_units_of_256() {
    assert_eq!([75, 86].map(|sm| typical(sm).active_blocks(32, 0, 4352 + 1)), [14, 16]);
    assert_eq!(typical(75).active_blocks(32, 0, 4352), 15);
}
