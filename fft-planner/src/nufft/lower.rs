//! The programs that work on a NUFFT's points.

use super::layout::{Layout, TALLIED_POINTS, TALLYING_THREADS, interpolating, spreading_bytes};
use super::problem::Problem;
use super::search::Recipe;
use crate::Profile;
use crate::schedule::Sequence;
use crate::schedule::kernel::{Kernel, MOST, blank_program, settle};
use crate::tile::Occupancy;
use crate::{Error, Result};
use fft_common::{Gridding, MAX_CROWD, Routine, TASK_BYTES, WARP};

/// The block of the kernels that sort, and the points that each of its threads takes.
const SORTING_THREADS: u32 = 256;
const SORTED_EACH: u32 = 4;

/// One over two pi, as the sum of two doubles.
const TURNS_PER_RADIAN: [f64; 2] = [0.15915494309189535, -9.839338337591243e-18];

/// The kernels that work on the points, which are their items.
pub struct PointKernels {
    pub gridding: Gridding,
    /// For coordinates in `f32` and in `f64`, a list that finds any bad point, and then one that overwrites the points.
    pub sorts: [[Sequence; 2]; 2],
    pub spread: Sequence,
    pub interpolate: Sequence,
    /// The same two for one turn of density compensation.
    pub density: [Sequence; 2],
}

struct Writer<'a> {
    problem: &'a Problem,
    profile: &'a Profile,
    layout: &'a Layout,
    polynomials: Vec<[f64; 2]>,
}

impl PointKernels {
    pub fn new(problem: &Problem, profile: &Profile, recipe: &Recipe) -> Result<Self> {
        let Recipe { cells, kernel, fit, longest_sum, layout } = recipe;
        let mut gridding = layout.gridding(problem, cells, kernel.width);
        let (terms, polynomials) = kernel.polynomials(*fit);
        bound_sums(&mut gridding, *longest_sum);
        let interpolations = gridding.tasks().saturating_mul(interpolating(gridding, problem, profile).sweeps());
        if interpolations.max(gridding.side_tiles * problem.batch) > MOST {
            return Err(Error::TooLarge { what: "the number of bins", limit: MOST });
        }
        gridding.terms = terms;
        for (number, axis) in gridding.axes.iter_mut().enumerate() {
            let cells = f64::from(axis.cells);
            axis.periods_per_cell = cells.recip();
            axis.scale = match problem.periods.as_ref().map(|periods| periods[number] as f64) {
                Some(period) => [cells / period, (-cells / period).mul_add(period, cells) / period],
                None => {
                    let high = cells * TURNS_PER_RADIAN[0];
                    [high, cells.mul_add(TURNS_PER_RADIAN[0], -high) + cells * TURNS_PER_RADIAN[1]]
                }
            };
        }
        // Where the weights are right, spreading and interpolating give each point this: its share of the period is
        // then 1.
        let density_scale = kernel.spectrum(0.0).powi(2 * cells.len() as i32) / gridding.cells() as f64;
        let single =
            Gridding { batch: 1, stack: 1, sweep: 1, density_scale, slots: gridding.slots.min(128), ..gridding };
        let writer = Writer { problem, profile, layout, polynomials };
        let sequence = |kernels: Vec<Kernel>| Sequence::new(kernels, problem.points);
        let sort = |coordinate_bytes: u64| {
            let kernel = |routine: Routine| match routine {
                Routine::Count | Routine::Scatter => writer.kernel(routine, Gridding { coordinate_bytes, ..gridding }),
                _ => writer.kernel(routine, gridding),
            };
            let placing = [Routine::Allot, Routine::Scatter].into_iter().chain(layout.deals.then_some(Routine::Deal));
            Ok([sequence(vec![kernel(Routine::Count)])?, sequence(placing.map(kernel).collect())?])
        };
        let spread = |gridding: Gridding| {
            let routines = [Routine::Spread].into_iter().chain((gridding.side_tiles > 0).then_some(Routine::Merge));
            routines.map(|routine| writer.kernel(routine, gridding)).collect::<Vec<_>>()
        };
        Ok(Self {
            gridding,
            sorts: [sort(4)?, sort(8)?],
            spread: sequence(spread(gridding))?,
            interpolate: sequence(vec![
                writer.kernel(Routine::Interpolate, interpolating(gridding, problem, profile)),
            ])?,
            density: [sequence(spread(single))?, sequence(vec![writer.kernel(Routine::Interpolate, single)])?],
        })
    }

    pub fn counter_bytes(&self) -> u64 {
        4 * self.gridding.task_count(self.gridding.bins())
    }

    pub fn task_bytes(&self) -> u64 {
        (self.gridding.tasks() + self.gridding.side_tiles) * TASK_BYTES
    }
}

/// Keeps plain sums to about `longest` equal terms, in a tile and in the grid, however the points crowd.
fn bound_sums(gridding: &mut Gridding, longest: u32) {
    gridding.crowd = if longest < gridding.task_points { longest.min(MAX_CROWD) } else { 0 };
    gridding.busy_tasks = longest.min(MOST as u32);
    // A bin has one task in each chunk, and takes any more from the spare ones.
    let spare = u64::from(gridding.spare_tasks) * u64::from(gridding.chunks);
    let needed = (gridding.busy_tasks + 1).saturating_sub(gridding.chunks);
    gridding.side_tiles = spare.checked_div(needed.into()).unwrap_or(u64::MAX).min(gridding.bins());
    if gridding.side_tiles == 0 {
        // Plans that differ only in this then share their kernels.
        gridding.busy_tasks = 0;
    }
}

impl Writer<'_> {
    fn kernel(&self, routine: Routine, mut gridding: Gridding) -> Kernel {
        let problem = self.problem;
        let chunks = u64::from(gridding.chunks);
        let words = problem.real_bytes() / 4;
        let tasks = gridding.tasks();
        let weights = gridding.axes.len() as u32 * gridding.width * words;
        let tiles = gridding.stack * gridding.tile_values * problem.value_bytes();
        let records = 64 + gridding.task_points * gridding.record_bytes(problem.real_bytes());
        let dealers = gridding.task_points.div_ceil(SORTED_EACH).next_multiple_of(WARP);
        let (threads, registers, shared_bytes, blocks) = match routine {
            Routine::Spread => (
                WARP * gridding.stack * gridding.ways,
                48 + 2 * weights,
                spreading_bytes(&gridding, problem),
                tasks * gridding.sweeps(),
            ),
            Routine::Interpolate => (self.layout.threads, 40 + 2 * weights, tiles, tasks * gridding.sweeps()),
            Routine::Merge => (SORTING_THREADS, 64, 0, gridding.side_tiles * u64::from(gridding.batch)),
            Routine::Deal => (dealers, 16 + 24 * words, records, tasks),
            Routine::Allot => (SORTING_THREADS, 32, 0, (gridding.bins() * chunks).div_ceil(SORTING_THREADS.into())),
            Routine::Count if gridding.tallies == 1 => (TALLYING_THREADS, 80, 4 * gridding.bins() as u32, 1),
            _ if gridding.tallies == 1 => {
                (TALLYING_THREADS, if words == 1 { 80 } else { 160 }, 4 * gridding.bins() as u32, 1)
            }
            _ => (SORTING_THREADS, 12 * gridding.coordinate_bytes.max(problem.real_bytes().into()) as u32, 0, 1),
        };
        let scattering =
            u32::from(routine == Routine::Scatter) * threads * gridding.scattering_bytes(problem.real_bytes());
        let mut program = blank_program(
            Occupancy { threads, blocks: (65536 / (threads * registers)).max(1) },
            problem.real_bytes(),
            self.profile,
        );
        let visits_points = matches!(routine, Routine::Count | Routine::Scatter);
        if visits_points {
            gridding.slots = if gridding.tallies == 1 { TALLIED_POINTS } else { threads * SORTED_EACH };
        } else if routine == Routine::Interpolate {
            gridding.slots = threads;
        }
        program.routine = routine;
        program.gridding = gridding;
        program.shared_bytes = shared_bytes.max(scattering);
        self.polynomials.iter().for_each(|&pair| program.roots.push(pair));
        settle(&mut program, self.profile);
        Kernel { program, span: if visits_points { gridding.slots.into() } else { MOST }, groups_per_span: blocks }
    }
}
