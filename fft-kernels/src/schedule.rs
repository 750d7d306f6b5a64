//! Which tile a block takes, and how the passes of one launch wait for each other.
//!
//! With several passes, blocks draw tickets from a counter. Tickets come in beats, each of which has a share of tiles
//! from every pass, and each pass trails the one before it by enough beats that its input is written but still in
//! L2. A block waits only for lower tickets, whose blocks are already running, so the launch cannot deadlock in
//! whatever order the GPU starts its blocks.

use crate::complex::Real;
use crate::step::{Registers, for_source_pieces, run_tile};
use crate::thread::{Access, Thread, div_rem};
use crate::tile::Tile;
use fft_common::{Arguments, COUNTER_BYTES, Program, Region, SECTOR_BYTES};

/// The kernel: what one thread does for a program.
pub fn run<T: Real>(thread: &impl Thread, program: &Program, arguments: &Arguments) {
    let block = Block { thread, program, arguments };
    let mut registers = Registers::<T>::new();
    if program.passes.len() == 1 {
        let number = u64::from(thread.block_idx_x());
        let tiles = program.passes[0].tiles_per_group.into();
        let ((group, index), ahead) = (div_rem(number, tiles), div_rem(number + u64::from(program.prefetch), tiles));
        return block.work(0, group, index, ahead, &mut registers);
    }
    let ticket = block.draw_ticket();
    let (beat, seat) = div_rem(ticket.into(), program.tickets_per_beat().into());
    let mut first_seat = 0;
    for (number, pass) in program.passes.iter().enumerate() {
        let (seat, delay) = (seat.wrapping_sub(first_seat), number as u64 * u64::from(program.lag));
        let seats = u64::from(pass.tiles_per_beat);
        first_seat += seats;
        // Adding whole groups keeps the beat from going negative before this pass has begun.
        let beats_per_group = u64::from(program.beats_per_group);
        let lead = delay.div_ceil(beats_per_group);
        let tile_at = |beat: u64| {
            let (group, beat) = div_rem(beat + (lead * beats_per_group - delay), beats_per_group);
            (u64::from(group.wrapping_sub(lead) as u32), beat * seats + div_rem(seat, seats).1)
        };
        let (group, index) = tile_at(beat);
        if (seat < seats) & block.exists(number, group, index) {
            block.run_in_turn(number, group, index, tile_at(beat + u64::from(program.prefetch)), &mut registers);
        }
    }
}

struct Block<'a, G> {
    thread: &'a G,
    program: &'a Program,
    arguments: &'a Arguments,
}

impl<G: Thread> Block<'_, G> {
    fn exists(&self, pass: usize, group: u64, index: u64) -> bool {
        (group < self.arguments.groups.into()) & (index < self.program.passes[pass].tiles_per_group.into())
    }

    #[inline(always)]
    fn first_tile(&self, pass: usize) -> Tile<'_, G> {
        Tile::new(self.thread, self.program, self.arguments, &self.program.passes[pass])
    }

    /// Transforms a tile. In the first pass, also prefetches the tile whose group and index are `ahead`.
    #[inline(never)]
    fn work<T: Real>(&self, pass: usize, group: u64, index: u64, ahead: (u64, u64), registers: &mut Registers<T>) {
        let mut tile = self.first_tile(pass);
        tile.seek(group, index);
        let discards = self.program.discard == 1 && pass + 1 == self.program.passes.len();
        run_tile(&tile, registers, discards, || {
            if pass == 0 && self.program.prefetch != 0 {
                let mut later = self.first_tile(pass);
                later.seek(ahead.0, ahead.1);
                let exists = self.exists(pass, ahead.0, ahead.1);
                for_source_pieces(&later, SECTOR_BYTES, |on, address| self.thread.prefetch(on & exists, address));
            }
        });
    }

    /// Does the [`work`](Self::work) once the tiles that it depends on are finished, and counts it as finished.
    #[inline(never)]
    fn run_in_turn<T: Real>(
        &self,
        pass: usize,
        group: u64,
        index: u64,
        ahead: (u64, u64),
        registers: &mut Registers<T>,
    ) {
        let (slots, last) = (u64::from(self.program.ring_slots), self.program.passes.len() - 1);
        if pass > 0 {
            self.wait_for(true, pass - 1, group);
        } else if slots != 0 {
            self.wait_for(group >= slots, last, group.wrapping_sub(slots));
        }
        self.work(pass, group, index, ahead, registers);
        if pass < last || slots != 0 {
            self.thread.sync_threads();
            if self.thread.thread_idx_x() == 0 {
                self.thread.release(self.counter(pass, group));
            }
        }
    }

    #[inline(never)]
    fn wait_for(&self, needed: bool, pass: usize, group: u64) {
        if needed & (self.thread.thread_idx_x() == 0) {
            self.spin(self.counter(pass, group), self.program.passes[pass].tiles_per_group);
        }
        self.thread.sync_threads();
    }

    #[inline(never)]
    fn spin(&self, counter: u64, tiles: u32) {
        loop {
            self.thread.keep_loop();
            if self.thread.acquire(counter) >= tiles {
                break;
            }
        }
    }

    fn counter(&self, pass: usize, group: u64) -> u64 {
        let number = group.wrapping_mul(self.program.passes.len() as u64).wrapping_add(1 + pass as u64);
        self.arguments.addresses[Region::Counters as usize].wrapping_add(number.wrapping_mul(COUNTER_BYTES))
    }

    /// One thread draws, and tells the others through the last word of shared memory.
    #[inline(never)]
    fn draw_ticket(&self) -> u32 {
        let (offset, word) = (self.program.shared_bytes - 4, Access { word_bytes: 4, words: 1 });
        if self.thread.thread_idx_x() == 0 {
            let ticket = self.thread.take_ticket(self.arguments.addresses[Region::Counters as usize]);
            self.thread.store_shared(true, offset, word, [ticket.into(), 0]);
        }
        self.thread.sync_threads();
        self.thread.load_shared(true, offset, word)[0] as u32 & (u32::MAX >> 1)
    }
}
