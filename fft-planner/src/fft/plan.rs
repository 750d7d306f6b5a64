//! A transform's kernels with their arrays, and in words.

use super::route::Algorithm;
use super::views::IMAGINARY;
use super::{Recipe, choose, general, lower::lower};
use crate::problem::{Array, IN, OUT, Operand, Problem};
use crate::schedule::{Access, Binding, Call, Parameter, Piece, Sequence, describe_launch, describe_pass, joined};
use crate::tile::{Action, PartTransform};
use crate::{Profile, Result};
use fft_common::{COUNTER_BYTES, Form, Slot};
use std::fmt;

/// The name of a transform's one call. It takes the input and the output, then the imaginary parts of each, and then
/// the operands of the loads and of the stores.
pub const CALL: &str = "transform";

pub struct Plan {
    pub problem: Problem,
    method: Method,
    pub call: Call,
}

enum Method {
    Specialised(Recipe, Sequence),
    /// With its passes in words.
    General(String, Sequence),
    Cpu,
}

/// The input or the output, which need be aligned only to a real.
pub fn side_parameter(array: &Array, side: usize) -> Parameter {
    let real_bytes = u64::from(array.storage.bytes());
    let (name, access) = [("input", Access::Read), ("output", Access::Write)][side];
    Parameter { alignment: real_bytes, ..Parameter::new(name, array.len, array.element_reals() * real_bytes, access) }
}

/// The call for an empty batch; and each side's array and imaginary parts.
pub fn call_without_work(arrays: &[Array; 2]) -> (Call, [[Piece; 2]; 2]) {
    let mut call = Call::new(CALL);
    let parameter = |side: usize| side_parameter(&arrays[side], side);
    let own = [IN, OUT].map(|side| call.take(parameter(side)));
    let imaginary = [IN, OUT].map(|side| {
        let option = ["planar_input", "planar_output"][side];
        call.take(parameter(side).with_option(arrays[side].form == Form::Planar, option))
    });
    (call, [IN, OUT].map(|side| [own[side], imaginary[side]]))
}

fn operand_parameter(problem: &Problem, array: &Array, operand: Operand) -> Parameter {
    let len = array.len * if array.is_shared() { problem.count() } else { 1 };
    Parameter::new(operand.name, len, 2 * u64::from(array.storage.bytes()), Access::Read)
}

fn launching(problem: &Problem, sequence: &Sequence) -> Call {
    let (mut call, pieces) = call_without_work(&problem.arrays);
    let scratch = call.set_aside(sequence.scratch_bytes.next_multiple_of(COUNTER_BYTES));
    let counters = call.set_aside(sequence.counter_bytes);
    let mut bindings = sequence.working_memory(scratch, counters).to_vec();
    for (side, array) in problem.arrays.iter().enumerate() {
        let real_bytes = u64::from(array.storage.bytes());
        let stride = problem.axes[problem.run_time_axis()].sides[side].stride;
        let item_bytes = stride * real_bytes as i64;
        let slots = [[Slot::INPUT, IMAGINARY[IN]], [Slot::OUTPUT, IMAGINARY[OUT]]][side];
        let access = call.parameters[side].access;
        let own_bytes = if array.is_shared() { 0 } else { item_bytes };
        let binding = |(slot, piece)| Binding { slot, piece, access, item_bytes: own_bytes };
        bindings.extend(slots.into_iter().zip(pieces[side]).map(binding));
        for (slot, operand) in array.operands(side) {
            let piece = call.take(operand_parameter(problem, array, operand));
            bindings.push(Binding { item_bytes, ..Binding::read(slot, piece) });
        }
    }
    if problem.arrays[OUT].is_added_to() {
        call.zero(pieces[OUT][0]);
    }
    call.launch(sequence, bindings);
    call.note_wide_accesses();
    call
}

impl Plan {
    /// With the recipe that should be fastest.
    pub fn fastest(problem: Problem, profile: &Profile) -> Result<Self> {
        if profile.is_cpu {
            return Ok(Self::on_cpu(problem));
        }
        let recipe = choose(&problem, profile)?;
        Self::new(problem, profile, recipe)
    }

    pub fn new(problem: Problem, profile: &Profile, recipe: Recipe) -> Result<Self> {
        let sequence = lower(&problem, profile, &recipe)?;
        Ok(Self { call: launching(&problem, &sequence), problem, method: Method::Specialised(recipe, sequence) })
    }

    /// With the kernel that takes its sizes at launch.
    pub fn general(problem: Problem, profile: &Profile) -> Result<Self> {
        let (sequence, words) = general::lower(&problem, profile)?;
        Ok(Self { call: launching(&problem, &sequence), problem, method: Method::General(words, sequence) })
    }

    fn on_cpu(problem: Problem) -> Self {
        let (mut call, pieces) = call_without_work(&problem.arrays);
        for (side, array) in problem.arrays.iter().enumerate() {
            call.parameters
                .extend(array.operands(side).map(|(_, operand)| operand_parameter(&problem, array, operand)));
        }
        if problem.arrays[OUT].is_added_to() {
            call.zero(pieces[OUT][0]);
        }
        call.compute(CALL, problem.clone(), call.pieces());
        Self { problem, method: Method::Cpu, call }
    }

    /// A line that names a complex transform whose axes are those of its dense arrays.
    pub(crate) fn heading(&self) -> String {
        let axes = || self.problem.axes.iter().rev();
        let [from, to] = [IN, OUT].map(|side| Vec::from_iter(axes().map(|axis| axis.sides[side].len)));
        let transformed: Vec<_> =
            (0..).zip(axes()).filter(|(_, axis)| axis.is_transformed()).map(|pair| pair.0).collect();
        let name = if axes().any(|axis| axis.kind.is_inverse()) { "ifft" } else { "fft" };
        format!("{name} {from:?} -> {to:?} on axes {transformed:?}, f{}", 8 * self.problem.real_bytes())
    }
}

impl Plan {
    fn describe(&self, f: &mut fmt::Formatter<'_>, recipe: &Recipe, sequence: &Sequence) -> fmt::Result {
        let problem = &self.problem;
        for (axis, method) in problem.axes.iter().zip(&recipe.route.methods) {
            let how = match method.algorithm {
                Algorithm::Batch => continue,
                Algorithm::CooleyTukey => "direct",
                Algorithm::Folded => "real, at half length",
                Algorithm::Bluestein => "Bluestein",
                Algorithm::Rader => "Rader",
            };
            writeln!(f, "  length {}: {how}, {}", axis.len, joined(&method.parts, " x "))?;
        }
        let mut transforms = recipe.route.passes.iter();
        for (number, kernel) in sequence.kernels.iter().enumerate() {
            let program = &kernel.program;
            writeln!(f, "  kernel {}: {}", number + 1, describe_launch(kernel, sequence.chunk))?;
            for (pass, transforms) in program.passes.iter().zip(&mut transforms) {
                let transform = |transform: &PartTransform| match transform.action {
                    Action::Fold | Action::Unfold => format!("real {}", 2 * transform.len),
                    action if action.turns() => format!("convolution {}", transform.len),
                    _ => transform.len.to_string(),
                };
                let what =
                    if transforms.is_empty() { "copy".into() } else { joined(transforms.iter().map(transform), " x ") };
                writeln!(f, "    pass {what}: {}", describe_pass(pass))?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { method, call, .. } = self;
        let sequence = match method {
            Method::Specialised(recipe, sequence) => self.describe(f, recipe, sequence).map(|()| sequence)?,
            Method::General(words, sequence) => f.write_str(words).map(|()| sequence)?,
            Method::Cpu => return f.write_str("  on the CPU, an axis at a time"),
        };
        if sequence.chunk < sequence.count {
            writeln!(f, "  the batch of {} goes {} at a time", sequence.count, sequence.chunk)?;
        }
        write!(f, "  tables {} bytes, workspace {} bytes", sequence.tables.bytes(), call.workspace_bytes)
    }
}
