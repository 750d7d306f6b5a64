//! A plan as plain data.

use crate::error::Result;
use crate::planner::problem::{IN, OUT};
use crate::planner::route::{Action, Algorithm};
use crate::planner::{self, Problem, Recipe, Schedule};
use crate::profile::Profile;
use crate::request::{Kind, Resolved};
use fft_common::{Form, Pass, Program};
use std::fmt;

/// How a transform would run on a GPU with some [`Profile`]. Print it to see its kernels.
pub struct Blueprint {
    pub(crate) resolved: Resolved,
    /// `None` for an empty batch.
    pub(crate) work: Option<Work>,
}

pub(crate) struct Work {
    pub problem: Problem,
    pub recipe: Recipe,
    pub schedule: Schedule,
}

impl Blueprint {
    pub(crate) fn new(resolved: Resolved, profile: &Profile) -> Result<Self> {
        Self::with(resolved, profile, |problem| planner::choose(problem, profile))
    }

    /// With the recipe that `choose` picks.
    pub(crate) fn with(
        resolved: Resolved,
        profile: &Profile,
        choose: impl FnOnce(&Problem) -> Result<Recipe>,
    ) -> Result<Self> {
        let work = resolved.problem.clone().map(|problem| {
            let recipe = choose(&problem)?;
            Ok(Work { schedule: planner::lower(&problem, profile, &recipe)?, problem, recipe })
        });
        Ok(Self { resolved, work: work.transpose()? })
    }

    pub(crate) fn kernels(&self) -> &[planner::Kernel] {
        self.work.as_ref().map_or(&[], |work| &work.schedule.kernels)
    }

    /// The shape of the result.
    pub fn output_shape(&self) -> &[usize] {
        &self.resolved.output_shape
    }

    /// The elements that the input buffer needs.
    pub fn input_len(&self) -> usize {
        self.resolved.spans[IN] as usize
    }

    /// The elements that the output buffer needs.
    pub fn output_len(&self) -> usize {
        self.resolved.spans[OUT] as usize
    }

    /// The scratch memory that one call needs.
    pub fn workspace_bytes(&self) -> usize {
        self.work.as_ref().map_or(0, |work| work.schedule.scratch_bytes + work.schedule.counter_bytes) as usize
    }

    /// The device memory that the plan's tables take.
    pub fn retained_bytes(&self) -> usize {
        self.work.as_ref().map_or(0, |work| work.schedule.tables.len * work.problem.value_bytes()) as usize
    }

    /// How many different kernels a call runs.
    pub fn kernel_count(&self) -> usize {
        self.kernels().len()
    }

    /// How many times a call reads and writes the data, through device memory or L2.
    pub fn pass_count(&self) -> usize {
        self.kernels().iter().map(|kernel| kernel.program.passes.len()).sum()
    }

    /// The PTX of each kernel.
    pub fn ptx(&self) -> Result<Vec<String>> {
        self.kernels().iter().map(|kernel| crate::link::link(&kernel.program)).collect()
    }
}

pub(crate) fn joined<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

pub(crate) fn describe_launch(program: &Program, blocks: u64) -> String {
    let clusters = if program.cluster == 0 { String::new() } else { format!(", in clusters of {}", program.cluster) };
    format!("{blocks} blocks of {} threads, {} bytes shared{clusters}", program.threads, program.shared_bytes)
}

pub(crate) fn describe_pass(pass: &Pass) -> String {
    let step = |step: &fft_common::Step| if step.radix == 1 { "move".into() } else { step.radix.to_string() };
    let points: u32 = pass.dims.iter().map(|dim| dim.tile).product();
    format!("steps {}, {points} points a block", joined(pass.steps.iter().map(step), " "))
}

impl fmt::Display for Blueprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let request = &self.resolved.request;
        let name = match request.kind {
            Kind::Forward => "fft",
            Kind::Inverse => "ifft",
            Kind::RealForward => "rfft",
            Kind::RealInverse => "irfft",
            Kind::Roll(_) => "roll",
        };
        let storage = format!("{:?}", request.storage).to_lowercase();
        let planar = if request.forms.contains(&Form::Planar) { ", planar" } else { "" };
        let place = if request.in_place { ", in place" } else { "" };
        writeln!(
            f,
            "{name} {:?} -> {:?} on axes {:?}, {storage}{planar}{place}",
            request.shape,
            self.output_shape(),
            request.axes
        )?;
        let Some(Work { problem, recipe, schedule }) = &self.work else { return write!(f, "  nothing to launch") };
        for (axis, method) in problem.axes.iter().zip(&recipe.route.methods) {
            let how = match method.algorithm {
                Algorithm::Batch => continue,
                Algorithm::Direct => "direct",
                Algorithm::Folded => "real, at half length",
                Algorithm::Bluestein => "Bluestein",
            };
            writeln!(f, "  length {}: {how}, {}", axis.len, joined(&method.parts, " x "))?;
        }
        let mut jobs = recipe.route.passes.iter();
        for (number, kernel) in schedule.kernels.iter().enumerate() {
            let program = &kernel.program;
            let blocks = program.blocks(kernel.groups(schedule.chunk));
            writeln!(f, "  kernel {}: {}", number + 1, describe_launch(program, blocks))?;
            for (pass, jobs) in program.passes.iter().zip(&mut jobs) {
                let job = |job: &planner::route::Job| match job.action {
                    Action::Fold | Action::Unfold => format!("real {}", 2 * job.len),
                    Action::Convolve | Action::Chirp => format!("convolution {}", job.len),
                    _ => job.len.to_string(),
                };
                let what = if jobs.is_empty() { "copy".into() } else { joined(jobs.iter().map(job), " x ") };
                writeln!(f, "    pass {what}: {}", describe_pass(pass))?;
            }
        }
        if schedule.chunk < problem.count() {
            writeln!(f, "  the batch of {} goes {} at a time", problem.count(), schedule.chunk)?;
        }
        write!(f, "  tables {} bytes, workspace {} bytes", self.retained_bytes(), self.workspace_bytes())
    }
}

impl fmt::Debug for Blueprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
