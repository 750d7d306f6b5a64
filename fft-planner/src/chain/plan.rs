//! A chain's kernels with their arrays, and in words.

use super::fused;
use crate::fft::lower::lower;
use crate::fft::route::Algorithm;
use crate::fft::{self, CALL, Recipe};
use crate::problem::{Array, AxisKind, Chain, ChainOperand, IN, Link, OUT, Problem, broadcast_slot};
use crate::schedule::{Access, Binding, Call, Parameter, Sequence, describe_launch, describe_pass, joined};
use crate::{Error, Profile, Result};
use fft_common::{LINE_BYTES, Slot};
use std::fmt;

/// A link takes one pass unless several would be this many times as fast, since only then can it be fused.
const WORTH_FUSING: f64 = 1.6;

pub struct Plan {
    chain: Chain,
    /// It takes the input, the output and any operands.
    pub call: Call,
    /// The estimated time.
    pub cycles: f64,
}

/// A link of a chain alone, with its recipe.
fn alone(chain: &Chain, link: usize, profile: &Profile) -> Result<(Problem, Recipe)> {
    let part = chain.part(link..link + 1);
    let in_place = link > 0 && (link + 1 < chain.links.len() || chain.is_through_output());
    let problem = part.problem(&part.links[0], 0, [IN, OUT].map(|side| part.side(side)));
    let problem = Problem { scale: Some(part.scale), in_place, ..problem };
    let mut recipes = fft::recipes(&problem, profile, 1);
    // Rader's needs steps of its own at both ends, where links meet.
    recipes.retain(|recipe| recipe.route.methods.iter().all(|method| method.algorithm != Algorithm::Rader));
    let most = WORTH_FUSING * recipes.first().ok_or(Error::Internal("a link has no plan".into()))?.cycles();
    let is_short = |recipe: &Recipe| recipe.route.passes.len() == 1 && recipe.cycles() <= most;
    Ok((problem, recipes.swap_remove(recipes.iter().position(is_short).unwrap_or(0))))
}

/// The chain with a batch that stands for all similar ones. Signals whose sizes are left open are taken to be many.
fn typical(chain: &Chain) -> Chain {
    let is_open = chain.arrays.iter().flat_map(Array::frames).any(|frames| frames.signals.is_some());
    let first = chain.problem(&chain.links[0], 0, [chain.home(0), chain.home(1)]);
    let mut typical = chain.clone();
    typical.axes[chain.run_time_axis()].len =
        Problem { fitted_count: is_open.then_some(1 << 26), ..first }.typical().count();
    typical
}

impl Plan {
    pub fn new(chain: Chain, profile: &Profile) -> Result<Self> {
        let mut call = Call::new(CALL);
        let real_bytes = u64::from(chain.arrays[IN].storage.bytes());
        let [input, output] = [IN, OUT].map(|side| call.take(fft::side_parameter(&chain.arrays[side], side)));
        let moving = |binding: Binding, stride: i64| Binding { item_bytes: stride * real_bytes as i64, ..binding };
        let bound = |(number, ChainOperand { name, array, strides }): (usize, &ChainOperand)| {
            let piece = call.take(Parameter::new(name, array.len, array.element_reals() * real_bytes, Access::Read));
            moving(Binding::read(broadcast_slot(number), piece), strides[chain.run_time_axis()])
        };
        let operands: Vec<_> = chain.operands.iter().enumerate().map(bound).collect();
        if chain.arrays[OUT].is_added_to() {
            call.zero(output);
        }
        if profile.is_cpu {
            call.compute("a chain", chain.clone(), call.pieces());
            let points = |(number, link): (usize, &Link)| {
                let lines = chain.extents(number).iter().product::<u64>() / link.extent(IN).max(1);
                lines as f64 * link.transform.len as f64 * (4.0 + (link.transform.len as f64).log2())
            };
            return Ok(Self { cycles: chain.links.iter().enumerate().map(points).sum(), chain, call });
        }
        let (runs, cycles) = runs(&chain, profile)?;
        let between = match chain.intermediate().array {
            _ if runs.len() == 1 || chain.is_through_output() => output,
            array => call.set_aside((array.len * array.element_reals() * real_bytes).next_multiple_of(LINE_BYTES)),
        };
        let mut largest = |bytes: fn(&Sequence) -> u64| {
            call.set_aside(runs.iter().map(|run| bytes(&run.1)).fold(0, u64::max).next_multiple_of(LINE_BYTES))
        };
        let scratch = largest(|sequence| sequence.scratch_bytes);
        let counters = largest(|sequence| sequence.counter_bytes);
        for (number, (part, sequence)) in runs.iter().enumerate() {
            let strides = part.axes[part.run_time_axis()].strides;
            let ends = [
                moving(Binding::read(Slot::INPUT, if number == 0 { input } else { between }), strides[IN]),
                moving(
                    Binding::write(Slot::OUTPUT, if number + 1 == runs.len() { output } else { between }),
                    strides[OUT],
                ),
            ];
            let own = sequence.working_memory(scratch, counters).into_iter().chain(ends);
            call.launch(sequence, own.chain(operands.iter().copied()));
        }
        call.note_wide_accesses();
        Ok(Self { chain, call, cycles })
    }
}

/// The chain in parts, each a long link or a run of short ones, with its kernels; and the cycles of all.
fn runs(chain: &Chain, profile: &Profile) -> Result<(Vec<(Chain, Sequence)>, f64)> {
    let links = (0..chain.links.len()).map(|link| alone(chain, link, profile)).collect::<Result<Vec<_>>>()?;
    let is_short = |(_, recipe): &(Problem, Recipe)| recipe.route.passes.len() == 1;
    let mut runs = Vec::new();
    let mut start = 0;
    let mut total = 0.0;
    for run in links.chunk_by(|a, b| is_short(a) && is_short(b)) {
        let part = chain.part(start..start + run.len());
        let (sequence, cycles) = match run {
            [(problem, recipe)] if !is_short(&run[0]) => (
                lower(problem, profile, recipe)?,
                recipe.cycles() * problem.count() as f64 / problem.typical().count() as f64,
            ),
            _ => {
                let routes = Vec::from_iter(run.iter().map(|link| link.1.route.clone()));
                fused::lower(&typical(&part), &routes, profile, part.count())?
            }
        };
        start += run.len();
        total += cycles;
        runs.push((part, sequence));
    }
    Ok((runs, total))
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let links = self.chain.links.iter().map(|link| {
            let name = match link.transform.kind {
                AxisKind::Batch => "copy",
                AxisKind::Forward => "fft",
                AxisKind::Inverse => "ifft",
                AxisKind::RealForward => "rfft",
                AxisKind::RealInverse => "irfft",
            };
            format!("{name} {}", link.transform.len)
        });
        write!(f, "  links: {}", joined(links, ", "))?;
        for sequence in self.call.sequences() {
            for kernel in sequence.kernels.iter() {
                write!(f, "\n  kernel: {}", describe_launch(kernel, sequence.chunk))?;
                for pass in kernel.program.passes.iter() {
                    write!(
                        f,
                        "\n    {}: {}",
                        if pass.follows() { "then, on chip" } else { "pass" },
                        describe_pass(pass)
                    )?;
                }
            }
        }
        Ok(())
    }
}
