//! The cycles for one of each count, and the resource that they are charged to.
//!
//! To add a count, give it a line here with a guess, and charge it in `model.rs`. `scripts/fit_cost_model.py` then
//! rewrites the numbers, by name, from the times in `benches/measurements`.

use super::{Resource, Weight};

macro_rules! weights {
    ($($name:ident: $resource:ident = $cycles:literal;)*) => {$(
        pub const $name: Weight = Weight { name: stringify!($name), resource: Resource::$resource, cycles: $cycles };
    )*};
}

weights! {
    ISSUE_ARITHMETIC: Issue = 1.793e-01;
    ACCESSES: Issue = 2.756e-01;
    LINES_FROM_THE_CLUSTER: Issue = 4.107e+00;
    ISSUE_RUNS_READ: Issue = 2.175e+00;
    SECTORS_FROM_THE_CLUSTER: Pipe = 5.397e-01;
    SHARED_ACCESSES: Pipe = 1.028e+00;
    BANK_CONFLICTS: Pipe = 1.297e-01;
    SCATTERED_ACCESSES: Pipe = 1.457e+00;
    TABLE_READS: Pipe = 8.914e-01;
    IDLE_WARPS: Pipe = 4.891e-02;
    SECTORS_WRITTEN: L2 = 1.940e+00;
    LINES_READ: L2 = 5.425e-02;
    LINES_WRITTEN: L2 = 5.200e-01;
    TABLES_THAT_MISS_L1: L2 = 7.469e-03;
    TABLES_AFTER_A_WAIT: L2 = 7.082e-03;
    MEMORY_BYTES: Memory = 6.752e-02;
    MEMORY_RUNS_READ: Memory = 5.573e-01;
    RUNS_WRITTEN: Memory = 6.000e-01;
    PAGES: Memory = 2.195e+00;
    SCRATCH_WRITTEN_BACK: Memory = 2.300e-03;
    L2_FILLING: Memory = 3.463e-02;
    L2_OVERFLOWING: Memory = 3.192e-02;
    LATENCY_BLOCK: Latency = 1.566e+03;
    WAIT_FOR_MEMORY: Latency = 4.182e+03;
    FURTHER_TRIPS_TO_MEMORY: Latency = 5.900e+03;
    TICKET_AND_WAIT: Latency = 1.242e+03;
    LATENCY_BARRIERS: Latency = 2.101e+02;
    LONGEST_THREAD: Latency = 1.528e+00;
    LATENCY_ARITHMETIC: Latency = 3.626e-02;
    CROWDED_REGISTERS: Latency = 4.222e-01;
    LAUNCH: Serial = 3.921e+03;
    LAUNCH_IN_GROUPS: Serial = 1.091e+04;
    SERIAL_BARRIERS: Serial = 2.202e+00;
    BARRIERS_BETWEEN_LINKS: Serial = 6.000e+00;
    VACANT_PLACES: Serial = 3.779e-02;
    LARGE_CLUSTERS: Serial = 4.542e-01;
    LARGE_CLUSTERS_THAT_PACK_BADLY: Serial = 1.480e-01;
    SAFE_CLUSTER_BARRIERS: Serial = 1.123e-02;
    BYTES_RESIDENT: Serial = 2.383e-01;
    TILES_THAT_LEAVE_LITTLE_L1: Serial = 8.702e-03;
    STRAGGLERS: Serial = 4.107e-02;
    TABLE_READS_UNHIDDEN: Serial = 1.985e+00;
    TABLE_READS_IN_A_ROW: Serial = 3.500e+01;
    LONG_TABLES: Serial = 1.931e-02;
    TABLES_BESIDE_SCRATCH: Serial = 2.072e+01;
    LARGE_PRIMES_IN_RADER: Serial = 1.098e-01;
    STUBBORN_CONFLICTS: Serial = 8.524e-02;
    BLOCKS_IN_GROUPS: Serial = 7.478e+01;
    BYTES_UNHIDDEN_IN_GROUPS: Serial = 1.277e-03;
    INSTRUCTIONS_UNHIDDEN_IN_GROUPS: Serial = 1.502e-02;
    PAIRED_STEPS_IN_CLUSTERS: Serial = 6.954e-03;
    UNALIGNED_BYTES_FOR_THE_CLUSTER: Serial = 1.046e-02;
    PART_LINES_READ: Serial = 1.971e-01;
    PART_LINES_READ_WITH_LITTLE_L1: Serial = 4.815e+00;
    PART_SECTORS_WRITTEN_IN_CLUSTERS: Serial = 1.333e+01;
    UNALIGNED_RUNS_READ: Serial = 1.439e-01;
    UNALIGNED_RUNS_WRITTEN: Serial = 2.695e-01;
    UNALIGNED_RUNS_WRITTEN_PAST_L1: Serial = 8.158e-01;
    LINES_WRITTEN_WITH_LITTLE_L1: Serial = 1.014e+00;
    CODE_FETCHED: Serial = 7.720e-02;
    BLOCKS_WITH_CODE_THAT_OVERFLOWS: Serial = 5.715e+02;
    TABLE_READS_IN_A_ROW_IN_LONG_CODE: Serial = 6.386e+00;
    CODE_THAT_NO_CACHE_HOLDS: Serial = 2.756e+00;
    FIRST_TABLE_READS_IN_A_ROW: Serial = 1.486e+02;
    DIRECT_PRODUCTS: Issue = 2.751e-01;
    DIRECT_SAMPLES: Issue = 3.817e+00;
    DIRECT_SAMPLES_BACKWARD: Issue = 1.423e+01;
    TENSOR_PRODUCTS: Issue = 9.513e-01;
    TENSOR_SAMPLES: Issue = 8.161e+00;
    TENSOR_SAMPLES_BACKWARD: Issue = 2.085e+01;
}
