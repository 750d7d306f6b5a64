//! Several passes in one launch: tickets, waits, the ring of scratch, and batches done a piece at a time.

use fft_check::{Case, Kind, Precision, in_parallel};
use fft_tests::{device, tiny_gpu};
use ptxfft::{Complex32, Device, Fft, Profile};

/// Whether some kernel of a printed plan has two passes.
fn is_fused(plan: &str) -> bool {
    plan.matches("\n    pass").count() > plan.matches("\n  kernel").count()
}

#[test]
fn passes_that_share_a_launch() {
    let gpu = Some(device()).filter(Device::is_gpu);
    // Large enough to overflow L2, or nothing is fused.
    let (points, long) = if gpu.is_some() { (1 << 23, 4) } else { (1 << 19, 1) };
    let device = gpu.unwrap_or_else(|| Device::emulator_like(tiny_gpu()));
    let case = |kind: Kind, lengths: &[usize]| {
        let lengths = [&[lengths[0] * long], &lengths[1..]].concat();
        Case::new(kind, points / lengths.iter().product::<usize>() + 3, &lengths)
    };
    let mut cases: Vec<_> = Kind::ALL
        .into_iter()
        .flat_map(|kind| [case(kind, &[32768]), case(kind, &[30000]), case(kind, &[100, 200])])
        .collect();
    cases.extend([
        Case { in_place: true, ..case(Kind::Fft, &[16384]) },
        Case { unaligned: true, ..case(Kind::Fft, &[16384]) },
        Case { planar: true, centred: [true; 2], ..case(Kind::Ifft, &[20000]) },
        case(Kind::Fft, &[5087]),
        case(Kind::Rfft, &[32768]).with_precision(Precision::Bf16),
        case(Kind::Fft, &[24, 30, 40]),
        Case { axes: vec![1], lengths: vec![4096 * long], ..case(Kind::Fft, &[4096, 48]) },
    ]);
    let outcomes = in_parallel(&cases, |case| case.check(&device).unwrap());
    let unfused: Vec<_> = outcomes.iter().map(|outcome| &outcome.plan).filter(|plan| !is_fused(plan)).collect();
    assert!(unfused.len() <= 2, "too few cases share a launch: {unfused:#?}");
}

#[test]
fn a_batch_too_large_for_its_workspace_goes_in_pieces() {
    let device = Device::emulator_like(tiny_gpu().with_l2_bytes(32 << 10));
    let reversed = Case { strides: [Some(vec![-5087, 1]), None], ..Case::new(Kind::Fft, 7, &[5087]) };
    for case in
        [reversed, Case::new(Kind::Irfft, 7, &[30000]), Case { in_place: true, ..Case::new(Kind::Fft, 7, &[16384]) }]
    {
        let plan = case.check(&device).unwrap().plan;
        assert!(plan.contains("at a time"), "{plan}");
    }
}

#[test]
fn rows_that_padding_makes_zero_are_skipped() {
    let workspace = |shape: &[usize]| {
        let fft = Fft::<Complex32, _>::forward(shape).axes(&[0, 1]).lengths(&[1024, 1024]).planar_output();
        fft.blueprint(&Profile::for_sm(90).unwrap()).unwrap().workspace_bytes()
    };
    assert_eq!(workspace(&[256, 256]), workspace(&[1024, 1024]) / 4);
}

#[test]
fn small_transforms_of_several_axes_are_one_pass() {
    let profile = Profile::for_sm(90).unwrap();
    for (shape, axes) in
        [(&[9000, 64, 64][..], &[1, 2][..]), (&[9000, 30, 50], &[1, 2]), (&[9000, 16, 16, 16], &[1, 2, 3])]
    {
        assert_eq!(Fft::<Complex32, _>::forward(shape).axes(axes).blueprint(&profile).unwrap().pass_count(), 1);
        assert_eq!(Fft::<f32, _>::real_forward(shape).axes(axes).blueprint(&profile).unwrap().pass_count(), 1);
        assert_eq!(Fft::<_, f32>::real_inverse(shape).axes(axes).blueprint(&profile).unwrap().pass_count(), 1);
    }
}

#[test]
fn workspace_is_at_most_one_copy_and_less_for_a_batch() {
    let profile = Profile::for_sm(90).unwrap();
    let workspace =
        |shape: &[usize]| Fft::<Complex32, _>::forward(shape).in_place().blueprint(&profile).unwrap().workspace_bytes();
    for len in [65536, 1_000_000, 1 << 24, 1 << 30] {
        let counters = len / 256;
        assert!(workspace(&[len]) <= 8 * len + counters, "{len}");
        assert!(workspace(&[1000, len]) <= 8 * len * 1000 / 10, "{len}");
    }
    assert!(workspace(&[1_000_003]) <= 8 * (1 << 21) + 8192);
}

#[test]
fn the_largest_problems_can_be_planned_for_every_gpu() {
    for profile in [75, 80, 86, 89, 90, 100, 120].map(|sm| Profile::for_sm(sm).unwrap()) {
        for shape in [
            &[1 << 30][..],
            &[1 << 34],
            &[67_108_859],
            &[3usize.pow(19)],
            &[61usize.pow(5)],
            &[1700, 1700, 1700],
            &[16; 8],
            &[10007, 10009],
        ] {
            let axes: Vec<_> = (0..shape.len() as isize).collect();
            let blueprints = [
                Fft::<Complex32, _>::forward(shape).axes(&axes).blueprint(&profile),
                Fft::<f64, _>::real_forward(shape).axes(&axes).blueprint(&profile),
            ];
            for blueprint in blueprints.map(|blueprint| blueprint.unwrap_or_else(|error| panic!("{shape:?}: {error}")))
            {
                assert_eq!(blueprint.ptx().unwrap().len(), blueprint.kernel_count());
            }
        }
    }
}
