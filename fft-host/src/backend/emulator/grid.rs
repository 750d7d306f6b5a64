//! Runs a grid of blocks on one CPU thread, each GPU thread as a coroutine.
//!
//! The order is as unkind as a GPU's may be: blocks start in a shuffled order, several are resident at once, and one
//! warp runs all the way to its block's barrier before another starts. A missing barrier or wait then reads poison.

use super::POISON;
use super::thread::{Block, EmulatedThread, Memory, Pause};
use crate::backend::{Bounds, Grid};
use crate::error::{Error, Result};
use corosensei::{Coroutine, CoroutineResult, stack::DefaultStack};
use fastrand::Rng;
use fft_common::{Program, WARP};
use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Mutex;

/// Enough for the kernel's frames without optimisation.
const STACK_BYTES: usize = 128 << 10;
/// Blocks that are resident together where they wait for each other.
const RESIDENT_BLOCKS: u32 = 4;
/// Fewer are resident where they would have more threads than this, since each thread needs a stack mapped.
/// Larger clusters take turns, in all the process.
const RESIDENT_THREADS: u32 = 2048;
/// Turns in a row spent only on polling that count as a deadlock.
const PATIENCE: u32 = 10_000;

thread_local! {
    /// Stacks are slow to map, so they are kept from launch to launch.
    static STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

type Kernel<'a> = &'a dyn Fn(&EmulatedThread);

/// A place for one block: its threads run the kernel once for each block that it is given.
struct Resident<'a> {
    block: &'a Block<'a>,
    threads: Vec<(Coroutine<(), Pause, ()>, Pause)>,
}

/// A fault is reported as [`Error::Internal`].
///
/// # Safety
///
/// `bounds` must be live memory, and its writable regions the launch's to write.
pub unsafe fn run_grid(program: &Program, grid: Grid, bounds: &Bounds, kernel: Kernel) -> Result<()> {
    static CROWD: Mutex<()> = Mutex::new(());
    let Grid { blocks, threads, shared_bytes } = grid;
    let places = match program.has_tickets() {
        true => RESIDENT_BLOCKS.min(RESIDENT_THREADS / threads).min(blocks),
        false => program.cluster.max(1),
    };
    let _alone = (places * threads > RESIDENT_THREADS).then(|| CROWD.lock());
    // Wide words align the memory for users' kernels.
    let mut words = vec![vec![0u128; (shared_bytes as usize).div_ceil(16)]; places as usize];
    let bytes = words.iter_mut().map(|words| &mut bytemuck::cast_slice_mut::<_, u8>(words)[..shared_bytes as usize]);
    let shared: Vec<_> = bytes.map(|bytes| Cell::from_mut(bytes).as_slice_of_cells()).collect();
    let fault = OnceCell::new();
    let arrivals = Cell::new(0);
    let memory = Memory::new(bounds);
    let block = |place: usize| Block {
        index: Cell::new(0),
        shared: shared[place],
        peers: &shared[..program.cluster as usize],
        arrivals: &arrivals,
        phases: vec![Cell::new(0); threads as usize],
        matrices: vec![Cell::default(); threads as usize],
        memory: &memory,
        fault: &fault,
    };
    let places: Vec<_> = (0..shared.len()).map(block).collect();
    let residents = places.iter().map(|block| Resident::new(block, threads, kernel)).collect::<Result<Vec<_>>>()?;
    let random = &mut Rng::with_seed(blocks.into());
    let is_finished = match program.cluster {
        0 => run_blocks(residents, shuffled(blocks, random), random),
        size => run_clusters(residents, shuffled(blocks / size, random), random),
    };
    match fault.get() {
        None if is_finished => Ok(()),
        fault => Err(Error::Internal(fault.map_or("the blocks are deadlocked", String::as_str).into())),
    }
}

/// The numbers below `count`, a random stride apart.
fn shuffled(count: u32, random: &mut Rng) -> impl Iterator<Item = u32> + use<> {
    let count = u64::from(count);
    let stride = std::iter::repeat_with(|| random.u64(1..=count)).find(|&stride| num_integer::gcd(stride, count) == 1);
    (1..=count).map(move |turn| (turn * stride.unwrap_or(1) % count) as u32)
}

/// Says whether every block finished. It stops at a fault or a deadlock.
fn run_blocks(mut residents: Vec<Resident>, mut waiting: impl Iterator<Item = u32>, random: &mut Rng) -> bool {
    let mut idle_turns = 0;
    while !residents.is_empty() {
        // The last resident is seldom picked, so that its block falls far behind the others.
        let pick = [(); 3].map(|()| random.usize(..residents.len())).into_iter().fold(usize::MAX, usize::min);
        let resident = &mut residents[pick];
        if resident.block.fault.get().is_some() || idle_turns == PATIENCE {
            return false;
        } else if resident.is_finished() {
            match waiting.next() {
                Some(index) => resident.start(index),
                None => drop(residents.remove(pick)),
            }
        } else {
            idle_turns = if resident.advance(random) { 0 } else { idle_turns + 1 };
        }
    }
    true
}

/// Likewise for clusters, one at a time. Each block in turn runs as far as it can, and loses its shared memory as it
/// ends.
fn run_clusters(mut residents: Vec<Resident>, mut waiting: impl Iterator<Item = u32>, random: &mut Rng) -> bool {
    let size = residents.len() as u32;
    waiting.all(|cluster| {
        residents.iter_mut().zip(cluster * size..).for_each(|(resident, index)| resident.start(index));
        let mut running: Vec<_> = residents.iter_mut().collect();
        let is_finished = (0..PATIENCE).any(|_| {
            random.shuffle(&mut running);
            running.retain_mut(|resident| {
                while resident.advance(random) {
                    if resident.is_finished() {
                        resident.poison();
                        return false;
                    }
                }
                true
            });
            running.is_empty()
        });
        is_finished && residents[0].block.fault.get().is_none()
    })
}

impl<'a> Resident<'a> {
    fn new(block: &'a Block<'a>, threads: u32, kernel: Kernel<'a>) -> Result<Self> {
        let thread = |index: u32| {
            let stack = STACKS.with_borrow_mut(Vec::pop).map_or_else(|| DefaultStack::new(STACK_BYTES), Ok);
            let stack = stack.map_err(|_| Error::OutOfMemory { device: "cpu".into(), needed: STACK_BYTES as u64 })?;
            let body = move |yielder: &corosensei::Yielder<(), Pause>, ()| loop {
                kernel(&EmulatedThread {
                    block,
                    index,
                    shared: block.shared,
                    memory: block.memory,
                    hooks: &|_, _, _| [0; 3],
                    yielder,
                });
                yielder.suspend(Pause::Finished);
            };
            // SAFETY: the coroutine borrows only for `'a`, and is dropped with this `Resident<'a>`.
            Ok((unsafe { Coroutine::with_stack_unchecked(stack, body) }, Pause::Finished))
        };
        Ok(Self { block, threads: (0..threads).map(thread).collect::<Result<_>>()? })
    }

    fn is_finished(&self) -> bool {
        self.threads.iter().all(|thread| thread.1 == Pause::Finished)
    }

    fn poison(&self) {
        self.block.shared.iter().for_each(|byte| byte.set(POISON));
    }

    fn start(&mut self, index: u32) {
        self.block.index.set(index);
        self.poison();
        self.threads.iter_mut().for_each(|thread| thread.1 = Pause::Ready);
    }

    /// Runs every warp as far as it can go, and opens the barrier if all have reached it. Says whether they had.
    fn advance(&mut self, random: &mut Rng) -> bool {
        let mut warps: Vec<_> = self.threads.chunks_mut(WARP as usize).collect();
        random.shuffle(&mut warps);
        for warp in warps {
            loop {
                let scramble = random.usize(..WARP as usize);
                for lane in 0..WARP as usize {
                    let Some((coroutine, pause)) = warp.get_mut(lane ^ scramble) else { continue };
                    if matches!(pause, Pause::Ready | Pause::Polling) {
                        *pause = match coroutine.resume(()) {
                            CoroutineResult::Yield(pause) => pause,
                            CoroutineResult::Return(()) => Pause::Finished,
                        };
                    }
                }
                if !open(warp, Pause::AtWarpBarrier) {
                    break;
                }
            }
        }
        open(&mut self.threads, Pause::AtBlockBarrier) || self.is_finished()
    }
}

/// Lets `threads` go on if every one of them is at `barrier`.
fn open<T>(threads: &mut [(T, Pause)], barrier: Pause) -> bool {
    let is_full = threads.iter().all(|thread| thread.1 == barrier);
    if is_full {
        threads.iter_mut().for_each(|thread| thread.1 = Pause::Ready);
    }
    is_full
}

impl Drop for Resident<'_> {
    fn drop(&mut self) {
        for (mut coroutine, _) in self.threads.drain(..) {
            // SAFETY: a suspended kernel holds nothing that needs dropping.
            unsafe { coroutine.force_reset() };
            let stack = coroutine.into_stack();
            STACKS.with_borrow_mut(|stacks| stacks.extend((stacks.len() < RESIDENT_THREADS as usize).then_some(stack)));
        }
    }
}
