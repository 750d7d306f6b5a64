//! The programs that work on a NUFFT's points.

use super::layout::{Layout, TALLIED_POINTS, TALLYING_THREADS, interpolating, spreading_bytes};
use super::problem::Problem;
use super::search::Recipe;
use crate::error::{Error, Result};
use crate::planner::demand::Occupancy;
use crate::planner::kernel::{Kernel, MOST, blank_program, settle};
use crate::profile::Profile;
use fft_common::{Gridding, Routine, TASK_BYTES, WARP};

/// The block of the kernels that sort, and the points that each of its threads takes.
const SORTING_THREADS: u32 = 256;
const SORTED_EACH: u32 = 4;

/// One over two pi, as the sum of two doubles.
const TURNS_PER_RADIAN: [f64; 2] = [0.15915494309189535, -9.839338337591243e-18];

/// The kernels, each list of which runs in order with the points as its count.
pub struct Schedule {
    pub gridding: Gridding,
    /// For coordinates in `f32` and in `f64`, a list that finds any bad point, and then one that overwrites the points.
    pub sorts: [[Vec<Kernel>; 2]; 2],
    pub spread: Vec<Kernel>,
    pub interpolate: Vec<Kernel>,
    /// One turn of density compensation.
    pub density: Vec<Kernel>,
}

struct Writer<'a> {
    problem: &'a Problem,
    profile: &'a Profile,
    layout: &'a Layout,
    polynomials: Vec<[f64; 2]>,
}

impl Schedule {
    pub fn new(problem: &Problem, profile: &Profile, recipe: &Recipe) -> Result<Self> {
        let Recipe { cells, kernel, fit, layout } = recipe;
        let (mut gridding, (terms, polynomials)) =
            (layout.gridding(problem, cells, kernel.width), kernel.polynomials(*fit));
        if gridding.tasks().saturating_mul(interpolating(gridding, problem, profile).sweeps()) > MOST {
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
        let sort = |coordinate_bytes: u64| {
            let kernel = |routine: Routine| match routine {
                Routine::Count | Routine::Place => writer.kernel(routine, Gridding { coordinate_bytes, ..gridding }),
                _ => writer.kernel(routine, gridding),
            };
            let placing = [Routine::Share, Routine::Place].into_iter().chain(layout.deals.then_some(Routine::Deal));
            [vec![kernel(Routine::Count)], placing.map(kernel).collect()]
        };
        Ok(Self {
            gridding,
            sorts: [4, 8].map(sort),
            spread: vec![writer.kernel(Routine::Spread, gridding)],
            interpolate: vec![writer.kernel(Routine::Interpolate, interpolating(gridding, problem, profile))],
            density: [Routine::Spread, Routine::Interpolate].map(|routine| writer.kernel(routine, single)).into(),
        })
    }

    pub fn counter_bytes(&self) -> u64 {
        4 * self.gridding.counts(self.gridding.bins() * u64::from(self.gridding.chunks))
    }

    pub fn task_bytes(&self) -> u64 {
        self.gridding.tasks() * TASK_BYTES
    }
}

impl Writer<'_> {
    fn kernel(&self, routine: Routine, mut gridding: Gridding) -> Kernel {
        let (problem, chunks) = (self.problem, u64::from(gridding.chunks));
        let (words, tasks) = (problem.real_bytes() / 4, gridding.tasks());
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
            Routine::Deal => (dealers, 16 + 24 * words, records, tasks),
            Routine::Share => (SORTING_THREADS, 32, 0, (gridding.bins() * chunks).div_ceil(SORTING_THREADS.into())),
            Routine::Count if gridding.tallies == 1 => (TALLYING_THREADS, 80, 4 * gridding.bins() as u32, 1),
            _ if gridding.tallies == 1 => {
                (TALLYING_THREADS, if words == 1 { 80 } else { 160 }, 4 * gridding.bins() as u32, 1)
            }
            _ => (SORTING_THREADS, 12 * gridding.coordinate_bytes.max(problem.real_bytes().into()) as u32, 0, 1),
        };
        let scattering =
            u32::from(routine == Routine::Place) * threads * gridding.scattering_bytes(problem.real_bytes());
        let mut program = blank_program(
            Occupancy { threads, blocks: (65536 / (threads * registers)).max(1) },
            problem.real_bytes(),
            self.profile,
        );
        let visits_points = matches!(routine, Routine::Count | Routine::Place);
        if visits_points {
            gridding.slots = if gridding.tallies == 1 { TALLIED_POINTS } else { threads * SORTED_EACH };
        } else if routine == Routine::Interpolate {
            gridding.slots = threads;
        }
        (program.routine, program.gridding, program.shared_bytes) = (routine, gridding, shared_bytes.max(scattering));
        self.polynomials.iter().for_each(|&pair| program.roots.push(pair));
        settle(&mut program, self.profile);
        Kernel { program, span: if visits_points { gridding.slots.into() } else { MOST }, groups_per_span: blocks }
    }
}
