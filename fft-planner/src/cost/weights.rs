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
    ISSUE_ARITHMETIC: Issue = 1.842e-01;
    ACCESSES: Issue = 2.718e-01;
    LINES_FROM_THE_CLUSTER: Issue = 2.350e+00;
    ISSUE_RUNS_READ: Issue = 2.006e+00;
    SECTORS_FROM_THE_CLUSTER: Pipe = 1.015e+00;
    SHARED_ACCESSES: Pipe = 8.222e-01;
    BANK_CONFLICTS: Pipe = 2.356e-01;
    SCATTERED_ACCESSES: Pipe = 1.700e+00;
    TABLE_READS: Pipe = 8.394e-01;
    IDLE_WARPS: Pipe = 4.654e-02;
    SECTORS_WRITTEN: L2 = 1.920e+00;
    LINES_READ: L2 = 5.728e-02;
    LINES_WRITTEN: L2 = 5.284e-01;
    TABLES_THAT_MISS_L1: L2 = 7.572e-03;
    TABLES_AFTER_A_WAIT: L2 = 5.795e-03;
    MEMORY_BYTES: Memory = 6.573e-02;
    MEMORY_RUNS_READ: Memory = 7.220e-01;
    RUNS_WRITTEN: Memory = 6.430e-01;
    PAGES: Memory = 3.341e+00;
    SCRATCH_WRITTEN_BACK: Memory = 2.123e-03;
    L2_FILLING: Memory = 3.670e-02;
    L2_OVERFLOWING: Memory = 6.374e-02;
    LATENCY_BLOCK: Latency = 1.097e+03;
    WAIT_FOR_MEMORY: Latency = 4.986e+03;
    FURTHER_TRIPS_TO_MEMORY: Latency = 5.692e+03;
    TICKET_AND_WAIT: Latency = 2.338e+03;
    LATENCY_BARRIERS: Latency = 1.902e+02;
    LONGEST_THREAD: Latency = 1.803e+00;
    LATENCY_ARITHMETIC: Latency = 4.867e-02;
    CROWDED_REGISTERS: Latency = 2.354e-01;
    LAUNCH: Serial = 3.908e+03;
    LAUNCH_IN_GROUPS: Serial = 1.727e+04;
    SERIAL_BARRIERS: Serial = 2.187e+00;
    BARRIERS_BETWEEN_LINKS: Serial = 6.000e+00;
    VACANT_PLACES: Serial = 3.519e-02;
    LARGE_CLUSTERS: Serial = 4.960e-01;
    LARGE_CLUSTERS_THAT_PACK_BADLY: Serial = 9.946e-02;
    SAFE_CLUSTER_BARRIERS: Serial = 8.000e-03;
    BYTES_RESIDENT: Serial = 2.958e-01;
    TILES_THAT_LEAVE_LITTLE_L1: Serial = 6.218e-03;
    STRAGGLERS: Serial = 5.121e-02;
    TABLE_READS_UNHIDDEN: Serial = 8.451e-01;
    TABLE_READS_IN_A_ROW: Serial = 2.453e+01;
    LONG_TABLES: Serial = 2.322e-02;
    TABLES_BESIDE_SCRATCH: Serial = 3.021e+01;
    STUBBORN_CONFLICTS: Serial = 1.994e-01;
    BLOCKS_IN_GROUPS: Serial = 1.089e+02;
    BYTES_UNHIDDEN_IN_GROUPS: Serial = 1.144e-03;
    INSTRUCTIONS_UNHIDDEN_IN_GROUPS: Serial = 1.517e-02;
    PAIRED_STEPS_IN_CLUSTERS: Serial = 7.583e-03;
    UNALIGNED_BYTES_FOR_THE_CLUSTER: Serial = 1.094e-02;
    PART_LINES_READ: Serial = 1.705e-01;
    PART_LINES_READ_WITH_LITTLE_L1: Serial = 2.151e+00;
    PART_SECTORS_WRITTEN_IN_CLUSTERS: Serial = 2.813e+00;
    UNALIGNED_RUNS_READ: Serial = 1.936e-01;
    UNALIGNED_RUNS_WRITTEN: Serial = 2.652e-01;
    UNALIGNED_RUNS_WRITTEN_PAST_L1: Serial = 1.629e+00;
    LINES_WRITTEN_WITH_LITTLE_L1: Serial = 7.603e-01;
    CODE_FETCHED: Serial = 3.136e-02;
    BLOCKS_WITH_CODE_THAT_OVERFLOWS: Serial = 8.521e+02;
    TABLE_READS_IN_A_ROW_IN_LONG_CODE: Serial = 5.899e+00;
    CODE_THAT_NO_CACHE_HOLDS: Serial = 3.041e+00;
    FIRST_TABLE_READS_IN_A_ROW: Serial = 1.775e+02;
    DIRECT_PRODUCTS: Issue = 2.704e-01;
    DIRECT_SAMPLES: Issue = 3.713e+00;
    DIRECT_SAMPLES_BACKWARD: Issue = 1.378e+01;
    TENSOR_PRODUCTS: Issue = 9.507e-01;
    TENSOR_SAMPLES: Issue = 7.980e+00;
    TENSOR_SAMPLES_BACKWARD: Issue = 1.999e+01;
}
