//! The integers modulo a prime.

/// Whether `n` is prime. It takes time in the root of `n`.
pub fn is_prime(n: u64) -> bool {
    n > 1 && (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor))
}

/// The powers of a `prime`'s least primitive root, from the zeroth on: every integer from 1 to `prime - 1`.
pub fn powers_of_root(prime: u64) -> Vec<u64> {
    let cycle = |base: u64| {
        Vec::from_iter(std::iter::successors(Some(1), |power| Some(power * base % prime).filter(|&next| next > 1)))
    };
    (1..prime).map(cycle).find(|powers| powers.len() as u64 + 1 == prime).unwrap_or_default()
}
