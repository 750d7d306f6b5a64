//! Number theory for the planner: radices, parts and padded lengths.

use super::primes::is_prime;
use fft_common::MAX_RADIX;
use smallvec::SmallVec;
use std::sync::LazyLock;

/// The radices of one transform, in the order of their steps.
pub type Radices = SmallVec<[u32; 6]>;

/// The largest prime that is done as one butterfly; longer ones do not fit a thread's registers.
pub fn largest_prime(real_bytes: u32) -> u64 {
    if real_bytes == 8 { 31 } else { 61 }
}

/// The prime factors of `n` up to `largest`, and what is left.
pub fn small_factors(mut n: u64, largest: u64) -> (SmallVec<[u64; 16]>, u64) {
    let mut factors = SmallVec::new();
    for prime in 2..=largest {
        while n.is_multiple_of(prime) {
            factors.push(prime);
            n /= prime;
        }
    }
    (factors, n)
}

/// Whether butterflies alone can transform this length.
pub fn is_smooth(n: u64, real_bytes: u32) -> bool {
    small_factors(n, largest_prime(real_bytes)).1 == 1
}

/// The divisors of a length with no prime factor above 61, up to `most`, in ascending order.
pub fn divisors(n: u64, most: u64) -> Vec<u64> {
    let mut divisors = vec![1];
    for prime in small_factors(n, 61).0 {
        let multiples: Vec<_> = divisors.iter().map(|divisor| divisor * prime).filter(|&d| d <= most).collect();
        divisors.extend(multiples);
        divisors.sort_unstable();
        divisors.dedup();
    }
    divisors
}

/// Every way to write `n` as `count` of `factors`, each way in descending order.
fn products(n: u64, count: u32, factors: &[u64], chosen: &mut Vec<u64>, found: &mut Vec<Vec<u64>>) {
    if count == 0 {
        return found.extend((n == 1).then(|| chosen.clone()));
    }
    for (index, &factor) in factors.iter().enumerate().rev() {
        if factor.saturating_pow(count) < n {
            break;
        }
        if factor > 1 && n.is_multiple_of(factor) {
            chosen.push(factor);
            products(n / factor, count - 1, &factors[..=index], chosen, found);
            chosen.pop();
        }
    }
}

/// Floating-point instructions in a butterfly, as `fft_kernels` builds it.
pub fn butterfly_flops(radix: u32) -> f64 {
    static COUNTED: LazyLock<Vec<f64>> = LazyLock::new(|| (0..=MAX_RADIX as u32).map(count_flops).collect());
    COUNTED.get(radix as usize).copied().unwrap_or_else(|| count_flops(radix))
}

fn count_flops(radix: u32) -> f64 {
    if radix <= 1 {
        return 0.0;
    }
    let prime = (2..=radix).find(|&prime| radix.is_multiple_of(prime)).unwrap_or(radix);
    let mut power = prime;
    while radix.is_multiple_of(power * prime) {
        power *= prime;
    }
    let p = f64::from(prime);
    let count = f64::from(radix / prime);
    let turns = f64::from(power / prime);
    let each = match prime {
        2 => 4.0 + 2.0 * (turns - 2.0).max(0.0) / turns,
        _ => (p - 1.0) * (p + 4.0) + 4.0 * (p - 1.0) * (turns - 1.0) / turns,
    };
    count * each + p * count_flops(radix / prime)
}

/// The instructions for each point that a thread loses, roughly, by holding this many.
pub fn crowding(values: u64, real_bytes: u32) -> f64 {
    let excess = (values as f64 / if real_bytes == 8 { 12.0 } else { 20.0 } - 1.0).max(0.0);
    7.0 * excess * excess.max(1.0)
}

/// A rough count of instructions for each point, to shortlist radices with.
fn effort(radices: &[u64], real_bytes: u32) -> f64 {
    let step = |&radix: &u64| {
        butterfly_flops(radix as u32) / radix as f64 + 10.0 + 16.0 / radix as f64 + crowding(radix, real_bytes)
    };
    radices.iter().map(step).sum()
}

/// The ways to write `n` as the fewest of `factors`, and as one more, if that is at most `most`.
fn shortest_products(n: u64, factors: &[u64], most: u32) -> Vec<Vec<u64>> {
    let mut found = Vec::new();
    let mut spare_counts = 2;
    for count in 1..=most {
        products(n, count, factors, &mut Vec::new(), &mut found);
        spare_counts -= i32::from(!found.is_empty());
        if spare_counts == 0 {
            break;
        }
    }
    found
}

/// The sets of few radices, none above `widest`, for a transform of length `n`.
pub fn radix_sets_within(n: u64, widest: u64) -> Vec<Vec<u32>> {
    let narrow = |set: Vec<u64>| set.into_iter().map(|radix| radix as u32).collect();
    shortest_products(n, &divisors(n, widest), 16).into_iter().map(narrow).collect()
}

/// Up to `keep` promising sets of radices for a transform of length `n`, best first, and a rough cost of the best.
pub fn radix_sets(n: u64, real_bytes: u32, keep: usize) -> (Vec<Radices>, f64) {
    let widest = if real_bytes == 8 { 32 } else { 40 };
    let mut factors = divisors(n, largest_prime(real_bytes).max(widest));
    factors.retain(|&factor| factor <= widest || is_prime(factor));
    let found = shortest_products(n, &factors, 5);
    let mut ranked: Vec<_> = found.into_iter().map(|set| (effort(&set, real_bytes), set)).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    let best = ranked.first().map_or(f64::INFINITY, |best| best.0);
    (ranked.iter().take(keep).map(|(_, set)| set.iter().map(|&radix| radix as u32).collect()).collect(), best)
}

/// Up to `keep` promising ways to cut `n` into `count` parts of at most `most`, each in descending order.
pub fn splits(n: u64, count: u32, most: u64, real_bytes: u32, keep: usize) -> Vec<Vec<u64>> {
    let even = (n as f64).powf(1.0 / f64::from(count));
    let mut found = Vec::new();
    for spread in [2.1, 8.0, 64.0] {
        if found.is_empty() {
            products(n, count, &divisors(n, most.min((even * spread) as u64)), &mut Vec::new(), &mut found);
        }
    }
    let unevenness = |parts: &[u64]| parts.iter().map(|&part| (part as f64 / even).ln().abs()).sum::<f64>();
    found.sort_by(|a, b| unevenness(a).total_cmp(&unevenness(b)));
    found.truncate(2 + 3 * keep);
    // Rows that are whole cache lines coalesce better.
    let misalignment = |part: u64| f64::from(4 - part.trailing_zeros().min(4));
    let score = |parts: &[u64]| {
        let each = parts.iter().map(|&part| radix_sets(part, real_bytes, 1).1 + misalignment(part));
        each.sum::<f64>() + 3.0 * unevenness(parts)
    };
    let mut ranked: Vec<_> = found.into_iter().map(|parts| (score(&parts), parts)).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    ranked.into_iter().take(keep).map(|(_, parts)| parts).collect()
}

/// Up to `keep` promising smooth lengths of at least `least`, for a cyclic convolution.
pub fn padded_lengths(least: u64, real_bytes: u32, keep: usize) -> Vec<u64> {
    const ODD_PARTS: [u64; 16] = [1, 3, 5, 7, 9, 15, 21, 25, 27, 35, 45, 63, 75, 81, 125, 135];
    let lengths = ODD_PARTS.map(|odd| odd * least.div_ceil(odd).next_power_of_two().max(2));
    let score = |len: u64| {
        // Long transforms are cut into parts, and differ mostly by their odd factors.
        let sample = len >> len.ilog2().saturating_sub(13);
        let flops = if sample == len {
            radix_sets(len, real_bytes, 1).1
        } else {
            60.0 + 0.5 * ((len >> len.trailing_zeros()) as f64).log2()
        };
        len as f64 * flops * if len.is_power_of_two() { 0.85 } else { 1.0 }
    };
    let mut ranked: Vec<_> = lengths.iter().filter(|&&len| len <= lengths[0]).map(|&len| (score(len), len)).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    ranked.into_iter().take(keep).map(|(_, len)| len).collect()
}

/// The shortest length of at least `least` that transforms quickly.
pub fn fast_length(least: u64) -> u64 {
    let lengths = [1, 3, 5, 7, 9, 15, 25, 27, 45].map(|odd| odd * least.div_ceil(odd).next_power_of_two().max(2));
    // A power of two is worth a few more cells.
    lengths.into_iter().min_by_key(|&len| len * if len.is_power_of_two() { 19 } else { 20 }).unwrap_or(least)
}
