//! The GPU's side of [`Thread`], and the library's entry points.

use crate::{Access, Thread};
use core::arch::asm;
use fft_common::{Arguments, Cache, Program, Storage};

#[unsafe(no_mangle)]
extern "C" fn ptxfft_f32(program: &Program, arguments: &Arguments) {
    crate::run::<f32>(&Gpu, program, arguments);
}

#[unsafe(no_mangle)]
extern "C" fn ptxfft_f64(program: &Program, arguments: &Arguments) {
    crate::run::<f64>(&Gpu, program, arguments);
}

/// An instruction that runs only where the operand `on` is not zero.
macro_rules! guarded {
    ($on:expr, [$($text:tt)*], $($operands:tt)*) => {
        effect!(
            concat!("{{ .reg .pred %on; setp.ne.u32 %on, {on}, 0; @%on ", $($text)*, "; }}"),
            $($operands)*,
            on = in(reg32) $on as u32
        )
    };
}

macro_rules! load_words {
    ($opcode:literal, $suffix:literal, $word:ty, $class:ident, $space:ident, $on:expr, $at:expr, $access:expr) => {{
        let (mut first, mut second): ($word, $word) = (0, 0);
        if $access.words == 1 {
            guarded!($on, [$opcode, $suffix, " {}, [{}]"], inout($class) first, in($space) $at);
        } else {
            guarded!(
                $on, [$opcode, ".v2", $suffix, " {{{}, {}}}, [{}]"],
                inout($class) first, inout($class) second, in($space) $at
            );
        }
        [first as u64, second as u64]
    }};
}

macro_rules! store_words {
    ($opcode:literal, $suffix:literal, $word:ty, $class:ident, $space:ident, $on:expr, $at:expr, $access:expr,
     $words:expr) => {
        if $access.words == 1 {
            guarded!($on, [$opcode, $suffix, " [{}], {}"], in($space) $at, in($class) $words[0] as $word)
        } else {
            guarded!(
                $on, [$opcode, ".v2", $suffix, " [{}], {{{}, {}}}"],
                in($space) $at, in($class) $words[0] as $word, in($class) $words[1] as $word
            )
        }
    };
}

/// Expands `load_words` or `store_words` for each size of word.
macro_rules! by_size {
    ($form:ident, $opcode:literal, $space:ident, $on:expr, $at:expr, $access:expr $(, $words:expr)?) => {
        match $access.word_bytes {
            2 => $form!($opcode, ".b16", u16, reg16, $space, $on, $at, $access $(, $words)?),
            4 => $form!($opcode, ".b32", u32, reg32, $space, $on, $at, $access $(, $words)?),
            _ => $form!($opcode, ".b64", u64, reg64, $space, $on, $at, $access $(, $words)?),
        }
    };
}

struct Gpu;

impl Thread for Gpu {
    fn thread_idx_x(&self) -> u32 {
        pure!("mov.u32 {}, %tid.x;", reg32)
    }

    fn block_idx_x(&self) -> u32 {
        pure!("mov.u32 {}, %ctaid.x;", reg32)
    }

    fn sync_threads(&self) {
        effect!("bar.sync 0;");
    }

    fn sync_warp(&self) {
        effect!("bar.warp.sync -1;");
    }

    /// A fence for the block's own shared memory spares the trip to L2 that a full release makes.
    fn arrive_at_cluster(&self, is_fast: bool) {
        if is_fast {
            effect!("fence.release.sync_restrict::shared::cta.cluster;");
            effect!("barrier.cluster.arrive.relaxed.aligned;");
        } else {
            effect!("barrier.cluster.arrive.aligned;");
        }
    }

    fn wait_for_cluster(&self) {
        effect!("barrier.cluster.wait.aligned;");
    }

    fn load_from_cluster(&self, on: bool, block: u32, offset: u32, access: Access) -> [u64; 2] {
        let base: u32 =
            pure!("mapa.shared::cluster.u32 {}, {}, {};", reg32, in(reg32) shared_address(0), in(reg32) block);
        by_size!(load_words, "ld.shared::cluster", reg32, on, base.wrapping_add(offset), access)
    }

    #[inline(always)]
    fn keep_loop(&self) {
        effect!(".pragma \"nounroll\";");
    }

    fn load(&self, on: bool, address: u64, access: Access, cache: Cache) -> [u64; 2] {
        match cache {
            Cache::Default => by_size!(load_words, "ld.global", reg64, on, address, access),
            Cache::Streaming => by_size!(load_words, "ld.global.cs", reg64, on, address, access),
            Cache::Coherent => by_size!(load_words, "ld.global.cg", reg64, on, address, access),
            Cache::Table => by_size!(load_words, "ld.global.nc", reg64, on, address, access),
        }
    }

    fn store(&self, on: bool, address: u64, access: Access, cache: Cache, words: [u64; 2]) {
        match cache {
            Cache::Streaming => by_size!(store_words, "st.global.cs", reg64, on, address, access, words),
            _ => by_size!(store_words, "st.global", reg64, on, address, access, words),
        }
    }

    fn prefetch(&self, on: bool, address: u64) {
        guarded!(on, ["prefetch.global.L2 [{}]"], in(reg64) address);
    }

    fn prefetch_run(&self, on: bool, address: u64, bytes: u32) {
        guarded!(on, ["cp.async.bulk.prefetch.L2.global [{}], {}"], in(reg64) address, in(reg32) bytes);
    }

    fn discard(&self, on: bool, address: u64) {
        guarded!(on, ["discard.global.L2 [{}], 128"], in(reg64) address);
    }

    fn load_shared(&self, on: bool, offset: u32, access: Access) -> [u64; 2] {
        by_size!(load_words, "ld.shared", reg32, on, shared_address(offset), access)
    }

    fn store_shared(&self, on: bool, offset: u32, access: Access, words: [u64; 2]) {
        by_size!(store_words, "st.shared", reg32, on, shared_address(offset), access, words)
    }

    fn fetch_add(&self, on: bool, address: u64, amount: u32) -> u32 {
        let mut count = 0;
        guarded!(on, ["atom.relaxed.gpu.global.add.u32 {}, [{}], {}"], inout(reg32) count, in(reg64) address, in(reg32) amount);
        count
    }

    fn fetch_add_shared(&self, on: bool, offset: u32, amount: u32) -> u32 {
        let (mut count, address) = (0, shared_address(offset));
        guarded!(on, ["atom.shared.add.u32 {}, [{}], {}"], inout(reg32) count, in(reg32) address, in(reg32) amount);
        count
    }

    fn raise(&self, on: bool, address: u64, value: u32) {
        guarded!(on, ["red.global.max.u32 [{}], {}"], in(reg64) address, in(reg32) value);
    }

    fn add_real(&self, on: bool, address: u64, word_bytes: u32, word: u64) {
        match word_bytes {
            4 => guarded!(on, ["red.global.add.f32 [{}], {}"], in(reg64) address, in(reg32) word as u32),
            _ => guarded!(on, ["red.global.add.f64 [{}], {}"], in(reg64) address, in(reg64) word),
        }
    }

    fn release(&self, address: u64) {
        effect!("red.release.gpu.global.add.u32 [{}], 1;", in(reg64) address);
    }

    fn acquire(&self, address: u64) -> u32 {
        let count;
        effect!("ld.acquire.gpu.global.u32 {}, [{}];", out(reg32) count, in(reg64) address);
        count
    }

    #[inline(always)]
    fn multiply_matrices(&self, storage: Storage, a: [u32; 4], b: [u32; 2], mut c: [f32; 4]) -> [f32; 4] {
        macro_rules! multiply {
            ($types:literal) => {
                effect!(
                    concat!(
                        "mma.sync.aligned.m16n8k16.row.col.f32.", $types, ".f32 ",
                        "{{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};"
                    ),
                    inout(reg32) c[0], inout(reg32) c[1], inout(reg32) c[2], inout(reg32) c[3],
                    in(reg32) a[0], in(reg32) a[1], in(reg32) a[2], in(reg32) a[3], in(reg32) b[0], in(reg32) b[1]
                )
            };
        }
        match storage {
            Storage::F16 => multiply!("f16.f16"),
            _ => multiply!("bf16.bf16"),
        }
        c
    }

    /// `hook` is no instruction of PTX: the host puts the user's function in its place.
    #[inline(always)]
    fn call_hook(&self, on: bool, side: u32, index: u64, words: [u64; 2]) -> [u64; 3] {
        let mut results = [0; 3];
        guarded!(
            on, ["hook.b64 {}, {}, {}, {}, {}, {}, {}"],
            inout(reg64) results[0], inout(reg64) results[1], inout(reg64) results[2],
            in(reg64) u64::from(side), in(reg64) index, in(reg64) words[0], in(reg64) words[1]
        );
        results
    }

    fn widen(&self, storage: Storage, bits: u16) -> f32 {
        match storage {
            Storage::F16 => pure!("cvt.f32.f16 {}, {};", reg32, in(reg16) bits),
            _ => f32::from_bits(u32::from(bits) << 16),
        }
    }

    fn narrow(&self, storage: Storage, sm: u32, value: f32) -> u16 {
        match storage {
            Storage::F16 => pure!("cvt.rn.f16.f32 {}, {};", reg16, in(reg32) value),
            _ if sm >= 80 => pure!("cvt.rn.bf16.f32 {}, {};", reg16, in(reg32) value),
            _ => crate::math::complex::round_to_bf16(value),
        }
    }
}

/// The specialiser declares `shared_memory` in each kernel.
fn shared_address(offset: u32) -> u32 {
    let base: u32 = pure!("mov.u32 {}, shared_memory;", reg32);
    base.wrapping_add(offset)
}
