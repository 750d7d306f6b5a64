//! A convolution's calls, each made of some of its phases; and the plan in words.

use super::lower::{Phases, lower};
use super::recipe::Phase;
use super::slots;
use super::{ConvPath, Problem, Recipe, recipes};
use crate::schedule::{
    Access, Binding, Call, Kernel, Parameter, Piece, Schedule, Sequence, describe_launch, describe_pass, joined,
};
use crate::{Error, Profile, Result};
use fft_common::{LINE_BYTES, Number, Routine, Slot};
use std::fmt;

/// It takes the weight and the reserve.
pub const FILTER: &str = "filter";
/// These take the five inputs (`x`, the weight, the two gates and the skip term), the reserve, `y` and the history.
pub const FORWARD: &str = "forward";
pub const FORWARD_FROM_RESERVE: &str = "forward from reserve";
pub const FORWARD_INTO_RESERVE: &str = "forward into reserve";
/// These take the five inputs, the reserve, `dy` and the five gradients.
pub const BACKWARD: &str = "backward";
pub const BACKWARD_FROM_RESERVE: &str = "backward from reserve";

const INPUTS: [&str; 5] = ["input", "weight", "pre-gate", "post-gate", "skip term"];
const GRADIENTS: [&str; 5] =
    ["input's gradient", "weight's gradient", "pre-gate's gradient", "post-gate's gradient", "skip term's gradient"];

pub struct Plan {
    pub problem: Problem,
    pub recipe: Recipe,
    /// The class whose kernels it has, if they are general.
    class: Option<Problem>,
    phases: Phases,
}

/// One call while it is written.
struct Writer<'a> {
    plan: &'a Plan,
    call: Call,
    scratch: Piece,
    counters: Piece,
    partials: Piece,
}

fn best(problem: &Problem, profile: &Profile) -> Result<Recipe> {
    let best = recipes(problem, profile, 1)?.into_iter().next();
    best.ok_or_else(|| Error::Internal(format!("no plan fits {problem:?}")))
}

impl Plan {
    pub fn fastest(problem: Problem, profile: &Profile) -> Result<Self> {
        if problem.samples() == 0 {
            return Ok(Self { problem, recipe: Recipe::Direct, class: None, phases: Phases::default() });
        }
        Self::new(problem, profile, best(&problem, profile)?)
    }

    pub fn new(problem: Problem, profile: &Profile, recipe: Recipe) -> Result<Self> {
        Ok(Self { phases: lower(&problem, None, profile, &recipe)?, problem, recipe, class: None })
    }

    /// With kernels that take the batch and both lengths at launch.
    pub fn general(problem: Problem, profile: &Profile) -> Result<Self> {
        if problem.samples() == 0 {
            return Self::fastest(problem, profile);
        }
        let class = problem.class()?;
        let mut recipe = best(&class, profile)?;
        recipe.open_turns();
        Ok(Self { phases: lower(&class, Some(&problem), profile, &recipe)?, problem, recipe, class: Some(class) })
    }

    /// The size of the filters' spectra.
    pub fn reserve_bytes(&self) -> u64 {
        self.phases.spectra_bytes
    }

    pub fn schedule(&self) -> Schedule {
        let mut calls = vec![
            self.writer(FILTER).filter(),
            self.writer(FORWARD).forward(None),
            self.writer(FORWARD_FROM_RESERVE).forward(Some(Access::Read)),
            self.writer(FORWARD_INTO_RESERVE).forward(Some(Access::Write)),
        ];
        if self.problem.has_backward {
            calls.push(self.writer(BACKWARD).backward(None));
            calls.push(self.writer(BACKWARD_FROM_RESERVE).backward(Some(Access::Read)));
        }
        Schedule { calls }
    }

    fn writer(&self, name: &'static str) -> Writer<'_> {
        let most =
            |bytes: fn(&Sequence) -> u64| self.phases.sequences.iter().map(|own| bytes(&own.1)).fold(0, u64::max);
        let sizes = [most(|own| own.scratch_bytes), most(|own| own.counter_bytes), self.phases.partial_bytes];
        let mut call = Call::new(name);
        let [scratch, counters, partials] = sizes.map(|bytes| call.set_aside(bytes.next_multiple_of(LINE_BYTES)));
        Writer { plan: self, call, scratch, counters, partials }
    }

    /// The shapes and the way in which they are computed, which settle what a reserve holds.
    pub fn summary(&self) -> String {
        let Problem { batch, dim, len, groups, kernel_size, storage, filter_storage, .. } = self.problem;
        let filters = if filter_storage == storage { "" } else { " with f32 filters" };
        let path: ConvPath = self.recipe.path();
        let how = format!("{storage:?}{filters}, {path:?} path").to_lowercase();
        let parts = self.recipe.transform().map(|transform| transform.parts.iter().map(|radices| joined(radices, " ")));
        let radices = parts.map_or_else(String::new, |parts| format!(" with radices {}", joined(parts, " | ")));
        format!("[{batch}, {dim}, {len}] by [{groups}, {kernel_size}] in {how}{radices}")
    }
}

impl Writer<'_> {
    /// Parameters with the shapes of the five inputs.
    fn like_inputs(&self, names: [&'static str; 5], access: Access) -> [Parameter; 5] {
        let problem = &self.plan.problem;
        let filters = |name, len: u64| Parameter::new(name, len, problem.filter_storage.bytes().into(), access);
        [
            self.samples(names[0], access),
            filters(names[1], problem.groups * problem.kernel_size),
            self.samples(names[2], access).with_option(problem.has_pre_gate, "pre_gate"),
            self.samples(names[3], access).with_option(problem.has_post_gate, "post_gate"),
            filters(names[4], problem.dim).with_option(problem.has_skip, "skip"),
        ]
    }

    fn samples(&self, name: &'static str, access: Access) -> Parameter {
        Parameter::new(name, self.plan.problem.samples(), self.plan.problem.storage.bytes().into(), access)
    }

    /// The filters' spectra: in the reserve if the call has one, and computed unless it only reads that.
    fn spectra(&mut self, weight: Piece, reserve: Option<Access>) -> Binding {
        let bytes = self.plan.reserve_bytes();
        let parameter = Parameter::new("reserve", bytes / 4, 4, reserve.unwrap_or(Access::Read));
        let kept = self.call.take(Parameter { alignment: 16, ..parameter }.with_option(reserve.is_some(), "reserve"));
        let spectra = if reserve.is_some() { kept } else { self.call.set_aside(bytes.next_multiple_of(LINE_BYTES)) };
        if reserve != Some(Access::Read) {
            self.run(Phase::Filter, &[Binding::read(slots::WEIGHT, weight), Binding::write(slots::SPECTRA, spectra)]);
        }
        Binding::read(slots::SPECTRA, spectra)
    }

    /// Takes the five inputs and the reserve.
    fn inputs(&mut self, reserve: Option<Access>) -> Vec<Binding> {
        let inputs = self.like_inputs(INPUTS, Access::Read).map(|parameter| self.call.take(parameter));
        let slots = [Slot::INPUT, slots::WEIGHT, slots::PRE_GATE, slots::POST_GATE, slots::SKIP];
        let spectra = self.spectra(inputs[1], reserve);
        slots.into_iter().zip(inputs).map(|(slot, piece)| Binding::read(slot, piece)).chain([spectra]).collect()
    }

    fn run(&mut self, phase: Phase, bindings: &[Binding]) {
        for (_, sequence) in self.plan.phases.sequences.iter().filter(|own| own.0 == phase) {
            let working = sequence.working_memory(self.scratch, self.counters);
            self.call.launch(sequence, bindings.iter().copied().chain(working));
        }
    }

    fn filter(mut self) -> Call {
        let weight = self.call.take(self.like_inputs(INPUTS, Access::Read)[1]);
        self.spectra(weight, Some(Access::Write));
        self.call
    }

    fn forward(mut self, reserve: Option<Access>) -> Call {
        let problem = &self.plan.problem;
        let inputs = self.inputs(reserve);
        let y = self.call.take(self.samples("output", Access::Write));
        let kept = problem.batch * problem.dim * problem.history();
        let history = Parameter::new("history", kept, problem.real_bytes().into(), Access::Write);
        let history = self.call.take(history.with_option(problem.is_streaming, "streaming"));
        let own = [Binding::write(Slot::OUTPUT, y), Binding::read(slots::HISTORY, history)];
        self.run(Phase::Forward, &[&inputs[..], &own].concat());
        let own = [Binding::write(slots::PARTIALS, self.partials), Binding::write(slots::HISTORY, history)];
        self.run(Phase::History, &[&inputs[..], &own].concat());
        self.call
    }

    fn backward(mut self, reserve: Option<Access>) -> Call {
        let problem = &self.plan.problem;
        let mut inputs = self.inputs(reserve);
        let dy = self.call.take(self.samples("output's gradient", Access::Read));
        let [dx, dweight, dpre, dpost, dskip] =
            self.like_inputs(GRADIENTS, Access::Write).map(|parameter| self.call.take(parameter));
        // No kernel writes the gradient of a tap that reaches no output.
        if problem.taps() < problem.kernel_size || problem.samples() == 0 {
            self.call.zero(dweight);
        }
        if problem.samples() == 0 {
            self.call.zero(dskip);
        }
        let own = [
            Binding::read(slots::GRADIENT, dy),
            Binding::write(Slot::OUTPUT, dx),
            Binding::write(slots::WEIGHT_GRADIENT, dweight),
            Binding::write(slots::PRE_GRADIENT, dpre),
            Binding::write(slots::SKIP_GRADIENT, dskip),
            Binding::write(slots::PARTIALS, self.partials),
        ];
        self.run(Phase::Backward, &[&inputs[..], &own].concat());
        if problem.has_post_gate {
            // The gate's gradient is the output with `dy` for a gate.
            inputs.retain(|binding| binding.slot != slots::POST_GATE);
            inputs.extend([Binding::read(slots::POST_GATE, dy), Binding::write(Slot::OUTPUT, dpost)]);
            self.run(Phase::Forward, &inputs);
        }
        self.call
    }
}

fn describe_kernel(f: &mut fmt::Formatter<'_>, name: &str, kernel: &Kernel, jobs: u64) -> fmt::Result {
    let program = &kernel.program;
    let what = match program.routine {
        Routine::Direct => ", direct sums",
        Routine::Tensor => ", tensor cores",
        Routine::Sum => ", sums of rows",
        _ => "",
    };
    writeln!(f, "  {name}: {}{what}", describe_launch(kernel, jobs))?;
    program.passes.iter().try_for_each(|pass| match pass.repeat.turns {
        Number { spread: 1.., .. } => writeln!(f, "    pass: {}, turns as needed", describe_pass(pass)),
        Number { least: turns @ 2.., .. } => writeln!(f, "    pass: {}, {turns} turns", describe_pass(pass)),
        _ => writeln!(f, "    pass: {}", describe_pass(pass)),
    })
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "conv {}", self.summary())?;
        if let Some(Problem { len, kernel_size, .. }) = self.class {
            writeln!(f, "  general kernels, fitted to rows of {len} and filters of {kernel_size}")?;
        }
        let planned = self.class.unwrap_or(self.problem);
        if let Some(windows) = self.recipe.transform().and_then(|transform| planned.windows(transform.points())) {
            writeln!(
                f,
                "  windows of {} samples, {} to a row, for {} outputs each",
                windows.span,
                self.problem.len.div_ceil(windows.hop),
                windows.hop
            )?;
        }
        for (phase, sequence) in &self.phases.sequences {
            let name = &format!("{phase:?}").to_lowercase();
            sequence.kernels.iter().try_for_each(|kernel| describe_kernel(f, name, kernel, sequence.chunk))?;
            if sequence.chunk < sequence.count {
                writeln!(f, "  the {} jobs go {} at a time", sequence.count, sequence.chunk)?;
            }
        }
        let schedule = self.schedule();
        let [tables, workspace, reserve] = [schedule.table_bytes(), schedule.workspace_bytes(), self.reserve_bytes()];
        write!(f, "  tables {tables} bytes, workspace {workspace} bytes, reserve {reserve} bytes")
    }
}
