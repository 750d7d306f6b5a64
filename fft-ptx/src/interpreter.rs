//! Runs a specialised kernel's PTX as one of the emulator's threads, so that tests without a GPU cover the specialiser.

use crate::evaluate::{evaluate, mask};
use crate::parse::{Function, Instruction, Module, Op, Operand};
use fft_common::{Arguments, Cache, Storage};
use fft_kernels::{Access, Thread};

/// An address in a cluster's shared memory has the block above this many bits.
const OFFSET_BITS: u32 = 24;

pub struct Interpreter<'a>(Module<'a>);

impl<'a> Interpreter<'a> {
    /// It panics on anything but a specialised kernel.
    pub fn new(ptx: &'a str) -> Self {
        Self(Module::new(ptx).unwrap())
    }

    pub fn run(&self, thread: &impl Thread, arguments: &Arguments) {
        let Function { code, register_bits, .. } = self.0.function(0).unwrap();
        let mut registers = vec![0xdead_beef_dead_beef; register_bits.len()];
        let mut at = 0;
        loop {
            let instruction = &code[at];
            at += 1;
            if instruction.guard.is_some_and(|(register, wanted)| (registers[register as usize] == 1) != wanted) {
                continue;
            }
            let mut operands = [0; 10];
            for (value, operand) in operands.iter_mut().zip(&instruction.operands) {
                *value = match *operand {
                    Operand::Register(register) => registers[register as usize],
                    Operand::Number(number) => number,
                    Operand::ThreadIndex => thread.thread_idx_x().into(),
                    Operand::BlockIndex => thread.block_idx_x().into(),
                    Operand::Frame(_) | Operand::SharedMemory => 0,
                };
            }
            let mut results = [0; 4];
            let [a, b, c, ..] = operands;
            match instruction.op {
                Op::Return => return,
                Op::Branch => at = instruction.target,
                Op::Barrier if instruction.text.contains("warp") => thread.sync_warp(),
                Op::Barrier if instruction.text.starts_with("fence") => {}
                Op::Barrier if instruction.text.contains("arrive") => {
                    thread.arrive_at_cluster(instruction.text.contains("relaxed"))
                }
                Op::Barrier if instruction.text.contains("wait") => thread.wait_for_cluster(),
                Op::MapToCluster => results[0] = a + (b << OFFSET_BITS),
                Op::Barrier => thread.sync_threads(),
                Op::Load => {
                    let bytes = &bytemuck::bytes_of(arguments)[instruction.displacement as usize..];
                    let bytes = bytes.iter().take(instruction.to.bits as usize / 8);
                    results[0] = bytes.rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
                }
                Op::DeviceLoad | Op::DeviceEffect => {
                    results[..2].copy_from_slice(&access(thread, instruction, [a, b, c]))
                }
                Op::Hook => results[..3].copy_from_slice(&thread.call_hook(true, a as u32, b, [c, operands[3]])),
                Op::Matrices => {
                    let storage = if instruction.text.contains("bf16") { Storage::Bf16 } else { Storage::F16 };
                    let [a0, a1, a2, a3, b0, b1, sums @ ..] = operands.map(|word| word as u32);
                    let sums = thread.multiply_matrices(storage, [a0, a1, a2, a3], [b0, b1], sums.map(f32::from_bits));
                    results = sums.map(|sum| sum.to_bits().into());
                }
                _ => results[0] = evaluate(instruction, [a, b, c]),
            }
            for (&register, result) in instruction.results.iter().zip(results) {
                registers[register as usize] = mask(result, instruction.to.bits);
            }
        }
    }
}

fn access(thread: &impl Thread, instruction: &Instruction, [base, first, second]: [u64; 3]) -> [u64; 2] {
    let text = instruction.text;
    let address = base.wrapping_add_signed(instruction.displacement);
    let shape = Access { word_bytes: instruction.to.bits / 8, words: 1 + u32::from(text.contains(".v2")) };
    match text.split('.').take(2).collect::<Vec<_>>()[..] {
        ["ld", "shared"] => return thread.load_shared(true, address as u32, shape),
        ["ld", "shared::cluster"] => {
            let block = u32::try_from(address).expect("an address in a cluster wraps round") >> OFFSET_BITS;
            return thread.load_from_cluster(true, block, mask(address, OFFSET_BITS) as u32, shape);
        }
        ["ld", "global"] => return thread.load(true, address, shape, Cache::Default),
        ["ld", _] => return [thread.acquire(address).into(), 0],
        ["atom", "shared"] => return [thread.fetch_add_shared(true, address as u32, first as u32).into(), 0],
        ["atom", _] => return [thread.fetch_add(true, address, first as u32).into(), 0],
        ["st", "shared"] => thread.store_shared(true, address as u32, shape, [first, second]),
        ["st", "global"] => thread.store(true, address, shape, Cache::Default, [first, second]),
        ["red", "release"] => thread.release(address),
        ["red", _] if text.contains("max") => thread.raise(true, address, first as u32),
        ["red", _] => thread.add_real(true, address, shape.word_bytes, first),
        ["prefetch", _] => thread.prefetch(true, address),
        ["cp", _] => thread.prefetch_run(true, address, first as u32),
        ["discard", _] => thread.discard(true, address),
        _ => panic!("cannot emulate {text}"),
    }
    [0; 2]
}
