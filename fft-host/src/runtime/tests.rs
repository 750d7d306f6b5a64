//! Problems that no builder states yet, run through the one executor.

use super::device::Device;
use super::executable::Executable;
use super::staging::Operand;
use fft_common::{Form, Storage};
use fft_planner::problem::{self, Array, Axis, AxisKind, Pointwise, Problem, RoundTrip, Side};
use fft_planner::schedule::Call;
use fft_planner::{Profile, fft};
use num_complex::Complex64;
use std::{f64::consts::TAU, sync::Arc};

/// One dense image of `rows` by `columns`.
fn image([columns, rows]: [u64; 2], kinds: [AxisKind; 2]) -> Problem {
    let axis = |len, kind, stride| Axis { len, kind, sides: [Side { len, stride, shift: 0, rotation: 0 }; 2] };
    let array = Array {
        storage: Storage::F64,
        form: Form::Interleaved,
        offset: 0,
        len: rows * columns,
        operations: Vec::new(),
    };
    let axes = vec![axis(columns, kinds[0], 2), axis(rows, kinds[1], 2 * columns as i64), Axis::batch(1, [0; 2])];
    Problem { axes, arrays: [array.clone(), array], scale: 1.0, in_place: false }
}

/// Makes a call whose last array is its output.
fn run(call: Call, inputs: &[&[Complex64]]) -> Vec<Complex64> {
    let plan = Executable::new(&Device::emulator(), Arc::new(call.into()), None);
    let mut output = vec![Complex64::ZERO; inputs[0].len()];
    let arrays: Vec<_> =
        inputs.iter().map(|input| Operand::reading(input)).chain([Operand::writing(&mut output)]).collect();
    // SAFETY: the arrays are borrowed, and the call waits for its output.
    unsafe { plan.run(&mut plan.stream().unwrap(), fft::CALL, &arrays) }.unwrap();
    output
}

/// The spectrum of an impulse at row 1 and column 2, with each axis's sign.
fn wave([columns, rows]: [u64; 2], signs: [f64; 2]) -> Vec<Complex64> {
    let turns =
        |k: u64| signs[0] * (2 * k % columns) as f64 / columns as f64 + signs[1] * (k / columns) as f64 / rows as f64;
    (0..rows * columns).map(|k| Complex64::cis(TAU * turns(k))).collect()
}

fn impulse([columns, rows]: [u64; 2], at: u64) -> Vec<Complex64> {
    (0..rows * columns).map(|index| f64::from(index == at).into()).collect()
}

fn assert_close(found: &[Complex64], wanted: &[Complex64]) {
    assert!(found.iter().zip(wanted).all(|(found, wanted)| (found - wanted).norm() < 1e-13));
}

#[test]
fn each_axis_has_its_own_direction() {
    for shape in [[12, 10], [67, 6]] {
        let plan = fft::Plan::fastest(image(shape, [AxisKind::Inverse, AxisKind::Forward]), &Profile::DEFAULT).unwrap();
        assert_close(&run(plan.call, &[&impulse(shape, shape[0] + 2)]), &wave(shape, [1.0, -1.0]));
    }
}

#[test]
fn a_round_trip_applies_its_operations_in_order() {
    let shape = [67, 6];
    let product =
        |conjugates| Pointwise::Multiply { operand: problem::Operand { name: "wave", is_shared: true }, conjugates };
    let transform = Problem { scale: 1.0 / 402.0, ..image(shape, [AxisKind::Forward; 2]) };
    let problem = RoundTrip { transform, between: vec![product(false), product(true)] };
    let call = fft::RoundTripPlan::new(&problem, &Profile::DEFAULT).unwrap().call;
    // Each product moves the impulse on by a row and two columns.
    let found = run(call, &[&impulse(shape, 0), &wave(shape, [-1.0; 2]), &wave(shape, [1.0; 2])]);
    assert_close(&found, &impulse(shape, 2 * 67 + 4));
}
