//! A convolution's calls on arrays that suit its kernels, each made of some of its phases.

use super::layout::Signal;
use super::lower::Phases;
use super::problem::Problem;
use super::recipe::Phase;
use super::slots;
use crate::schedule::{Access, Binding, Call, Parameter, Piece};
use fft_common::{LINE_BYTES, Slot};

/// It takes the weight and the reserve.
pub const FILTER: &str = "filter";
/// These take the six inputs (`x`, the weight, the two gates, the skip term and the bias), the offsets, the reserve,
/// `y` and the history.
pub const FORWARD: &str = "forward";
pub const FORWARD_FROM_RESERVE: &str = "forward from reserve";
pub const FORWARD_INTO_RESERVE: &str = "forward into reserve";
/// These take the six inputs, the offsets, the reserve, `dy` and the six gradients.
pub const BACKWARD: &str = "backward";
pub const BACKWARD_FROM_RESERVE: &str = "backward from reserve";

const INPUTS: [&str; 6] = ["input", "weight", "pre-gate", "post-gate", "skip term", "bias"];
const GRADIENTS: [&str; 6] = [
    "input's gradient",
    "weight's gradient",
    "pre-gate's gradient",
    "post-gate's gradient",
    "skip term's gradient",
    "bias's gradient",
];

/// How a parameter's elements belong to the channels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Signal(Signal),
    /// The gradient of the output's gate. Each element is the last use of that of `dy`, and so may take its place.
    GateGradient,
    /// Each channel or group has the next stretch of it.
    InTurn,
    /// All channels use all of it.
    Shared,
}

/// A call, with the role of each parameter.
pub type Written = (Call, Vec<Role>);

/// One call while it is written.
struct Writer<'a> {
    problem: &'a Problem,
    phases: &'a Phases,
    call: Call,
    roles: Vec<Role>,
    /// The workspace that phases leave for later ones. Each has the rest to itself.
    held_bytes: u64,
}

pub fn calls(problem: &Problem, phases: &Phases) -> Vec<Written> {
    let writer = |name| Writer { problem, phases, call: Call::new(name), roles: Vec::new(), held_bytes: 0 };
    let mut writers = vec![
        writer(FILTER).filter(),
        writer(FORWARD).forward(None),
        writer(FORWARD_FROM_RESERVE).forward(Some(Access::Read)),
        writer(FORWARD_INTO_RESERVE).forward(Some(Access::Write)),
    ];
    if problem.has_backward {
        writers.push(writer(BACKWARD).backward(None));
        writers.push(writer(BACKWARD_FROM_RESERVE).backward(Some(Access::Read)));
    }
    writers.into_iter().map(|writer| (writer.call, writer.roles)).collect()
}

impl Writer<'_> {
    fn take(&mut self, (parameter, role): (Parameter, Role)) -> Piece {
        self.roles.push(role);
        self.call.take(parameter)
    }

    /// Workspace that later phases leave alone.
    fn hold(&mut self, bytes: u64) -> Piece {
        let piece = Piece::workspace(self.held_bytes, bytes);
        self.held_bytes += bytes.next_multiple_of(LINE_BYTES);
        self.call.workspace_bytes = self.call.workspace_bytes.max(self.held_bytes);
        piece
    }

    fn run(&mut self, phase: Phase, bindings: &[&[Binding]]) {
        let held_bytes = self.held_bytes;
        for (_, sequence) in self.phases.sequences.iter().filter(|own| own.0 == phase) {
            let [scratch, counters] = [sequence.scratch_bytes, sequence.counter_bytes].map(|bytes| self.hold(bytes));
            self.call.launch(sequence, bindings.concat().into_iter().chain(sequence.working_memory(scratch, counters)));
            self.held_bytes = held_bytes;
        }
    }

    fn samples(&self, name: &'static str, signal: Signal, access: Access) -> (Parameter, Role) {
        let problem = self.problem;
        let len = problem.layout(signal).reach(problem.shape());
        (Parameter::new(name, len, problem.storage.bytes().into(), access), Role::Signal(signal))
    }

    /// Parameters with the shapes of the six inputs.
    fn like_inputs(&self, names: [&'static str; 6], access: Access) -> [(Parameter, Role); 6] {
        let problem = self.problem;
        let samples =
            |name, signal| self.samples(name, if access == Access::Write { Signal::Gradients } else { signal }, access);
        let filters =
            |name, len| (Parameter::new(name, len, problem.filter_storage.bytes().into(), access), Role::InTurn);
        let only_if = |has, option, (parameter, role): (Parameter, Role)| (parameter.with_option(has, option), role);
        [
            samples(names[0], Signal::Input),
            filters(names[1], problem.groups * problem.kernel_size),
            only_if(problem.has_pre_gate, "pre_gate", samples(names[2], Signal::PreGate)),
            only_if(problem.has_post_gate, "post_gate", samples(names[3], Signal::PostGate)),
            only_if(problem.has_skip, "skip", filters(names[4], problem.dim)),
            only_if(problem.has_bias, "bias", filters(names[5], problem.dim)),
        ]
    }

    fn reserve(&mut self, access: Option<Access>) -> Piece {
        let parameter = Parameter::new("reserve", self.phases.spectra_bytes / 4, 4, access.unwrap_or(Access::Read));
        self.take((Parameter { alignment: 16, ..parameter }.with_option(access.is_some(), "reserve"), Role::InTurn))
    }

    fn transform_filters(&mut self, weight: Piece, spectra: Piece) {
        self.run(Phase::Filter, &[&[Binding::read(slots::WEIGHT, weight), Binding::write(slots::SPECTRA, spectra)]]);
    }

    /// Takes the six inputs, the offsets and the reserve. If it `needs_spectra`, they are in the reserve if the call has
    /// one, and computed unless it only reads that.
    fn inputs(&mut self, reserve: Option<Access>, needs_spectra: bool) -> Vec<Binding> {
        let inputs = self.like_inputs(INPUTS, Access::Read).map(|parameter| self.take(parameter));
        let offsets = Parameter::new("offsets", self.problem.offsets.unwrap_or(0), 4, Access::Read);
        let offsets = self.take((offsets.with_option(self.problem.offsets.is_some(), "documents"), Role::Shared));
        let mut spectra = self.reserve(reserve);
        if needs_spectra && reserve != Some(Access::Read) {
            spectra = if reserve.is_some() { spectra } else { self.hold(self.phases.spectra_bytes) };
            self.transform_filters(inputs[1], spectra);
        }
        let windows = self.hold(self.phases.window_bytes);
        self.run(Phase::Documents, &[&[Binding::read(Slot::INPUT, offsets), Binding::write(Slot::OUTPUT, windows)]]);
        let slots = [Slot::INPUT, slots::WEIGHT, slots::PRE_GATE, slots::POST_GATE, slots::SKIP, slots::BIAS];
        let pieces = slots.into_iter().zip(inputs).chain([(slots::SPECTRA, spectra), (slots::WINDOWS, windows)]);
        pieces.map(|(slot, piece)| Binding::read(slot, piece)).collect()
    }

    fn filter(mut self) -> Self {
        let weight = self.take(self.like_inputs(INPUTS, Access::Read)[1]);
        let spectra = self.reserve(Some(Access::Write));
        self.transform_filters(weight, spectra);
        self
    }

    fn forward(mut self, reserve: Option<Access>) -> Self {
        let problem = self.problem;
        let is_one_phase = reserve.is_none() && self.phases.has(Phase::WithFilter);
        let inputs = &self.inputs(reserve, !is_one_phase);
        let y = self.take(self.samples("output", Signal::Output, Access::Write));
        let kept = problem.batch * problem.dim * problem.history();
        let history = Parameter::new("history", kept, problem.real_bytes().into(), Access::Write);
        let history = self.take((history.with_option(problem.is_streaming, "streaming"), Role::Shared));
        let own = [Binding::write(Slot::OUTPUT, y), Binding::read(slots::HISTORY, history)];
        self.run(if is_one_phase { Phase::WithFilter } else { Phase::Forward }, &[inputs, &own]);
        if problem.is_streaming {
            let draft = self.hold(self.phases.partial_bytes);
            let own = [Binding::write(slots::PARTIALS, draft), Binding::write(slots::HISTORY, history)];
            self.run(Phase::History, &[inputs, &own]);
        }
        self
    }

    fn backward(mut self, reserve: Option<Access>) -> Self {
        let problem = self.problem;
        let inputs = &self.inputs(reserve, true);
        let dy = self.take(self.samples("output's gradient", Signal::OutputGradient, Access::Read));
        let mut gradients = self.like_inputs(GRADIENTS, Access::Write);
        gradients[3].1 = Role::GateGradient;
        let [dx, dweight, dpre, dpost, dskip, dbias] = gradients.map(|parameter| self.take(parameter));
        // No kernel writes the gradient of a tap that reaches no output.
        if problem.taps() < problem.kernel_size || problem.samples() == 0 {
            self.call.zero(dweight);
        }
        if problem.samples() == 0 {
            self.call.zero(dskip);
            self.call.zero(dbias);
        }
        let mut gradient = dy;
        if problem.has_silu {
            gradient = self.hold(problem.samples() * u64::from(problem.real_bytes()));
            let own = [Binding::read(slots::GRADIENT, dy), Binding::write(Slot::OUTPUT, gradient)];
            self.run(Phase::Slope, &[inputs, &own]);
        }
        let partials = self.hold(self.phases.partial_bytes);
        let sums = [Binding::read(slots::GRADIENT, gradient), Binding::write(slots::PARTIALS, partials)];
        let own = [
            Binding::write(Slot::OUTPUT, dx),
            Binding::write(slots::WEIGHT_GRADIENT, dweight),
            Binding::write(slots::PRE_GRADIENT, dpre),
            Binding::write(slots::SKIP_GRADIENT, dskip),
        ];
        self.run(Phase::Backward, &[inputs, &sums, &own]);
        self.run(Phase::BiasGradient, &[inputs, &sums, &[Binding::write(Slot::OUTPUT, dbias)]]);
        if problem.has_post_gate {
            let phase = if self.phases.has(Phase::GateGradient) { Phase::GateGradient } else { Phase::Forward };
            self.run(phase, &[inputs, &[Binding::read(slots::POST_GATE, dy), Binding::write(Slot::OUTPUT, dpost)]]);
        }
        self
    }
}
