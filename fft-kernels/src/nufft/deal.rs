//! Deals a task's records out by the bank of their first cell, one from each bank in turn. Threads that take
//! neighbouring records then read the tile without conflicts, for as long as every bank has some left.

use super::record::Record;
use super::task::Task;
use crate::math::complex::{Complex, Real};
use crate::memory::storage::one;
use crate::thread::{Invocation, Thread, div_rem};
use fft_common::MAX_POINTS_EACH;

pub fn run<T: Real, G: Thread>(launch: Invocation<G>) {
    let task = Task::new(launch);
    if task.count > 1 {
        run_task::<T, G>(&task);
    }
}

#[inline(never)]
fn run_task<T: Real, G: Thread>(task: &Task<G>) {
    let launch = task.launch;
    let thread = task.launch.thread;
    let threads = task.launch.program.threads;
    let banks = 128 / Complex::<T>::BYTES;
    let own = thread.thread_idx_x();
    let each = task.gridding.task_points.div_ceil(threads) as usize;
    let bytes = task.gridding.record_bytes(size_of::<T>() as u32);
    let number = |turn: usize| u64::from(turn as u32 * threads + own);
    let mut records = [Record::ZERO; MAX_POINTS_EACH];
    let mut ranks = [0; MAX_POINTS_EACH];
    (0..each).for_each(|turn| task.read::<T>(number(turn), &mut records[turn]));
    thread.store_shared(own < banks, 4 * own, one::<u32>(), [0; 2]);
    launch.sync();
    let bank = |record: &Record| div_rem(record.offset::<T, G>(launch).into(), banks.into()).1 as u32;
    for turn in 0..each {
        ranks[turn] = thread.fetch_add_shared(number(turn) < task.count, 4 * bank(&records[turn]), 1);
    }
    launch.sync();
    for turn in 0..each {
        if number(turn) < task.count {
            let before = |other: u32| {
                let count = thread.load_shared(true, 4 * other, one::<u32>())[0] as u32;
                count.min(ranks[turn] + u32::from(other < bank(&records[turn])))
            };
            let at = 64 + (0..banks).map(before).sum::<u32>() * bytes;
            records[turn]
                .write::<T, G>(launch, |access, offset, words| thread.store_shared(true, at + offset, access, words));
        }
    }
    launch.sync();
    for (turn, record) in records[..each].iter_mut().enumerate() {
        let on = number(turn) < task.count;
        let at = 64 + number(turn) as u32 * bytes;
        record.read::<T, G>(launch, |access, offset| thread.load_shared(on, at + offset, access));
        record.store::<T, G>(launch, on, task.start + number(turn));
    }
}
