//! Rader's algorithm, for a length s p with one large prime p that follows a smooth number.
//!
//! Good and Thomas's order makes it a transform of s x p points with no twiddles. Rader's makes that of p a cyclic
//! convolution of p - 1, half of what Bluestein's needs. Both orders come from tables, in a pass's first and last step.

use super::route::{Algorithm, Method, axes_in_turn};
use crate::Profile;
use crate::math::factorise::{is_smooth, largest_prime, small_factors};
use crate::math::primes::{is_prime, powers_of_root};
use crate::problem::{IN, OUT, Problem};
use crate::schedule::pass::PassWriter;
use crate::tables::Tables;
use crate::tile::{Action, PartTransform, Variable};
use bytemuck::Zeroable;
use fft_common::{Factor, Slot};

/// Smaller primes are better as butterflies.
const LEAST_PRIME: u64 = 37;

/// An axis that it suits, and the method. Its points are in no order within the tile, so it must be the only one that is
/// transformed and have no table along it.
pub fn method(problem: &Problem, profile: &Profile) -> Option<(usize, Method)> {
    let [index] = axes_in_turn(problem)[..] else { return None };
    let axis = &problem.axes[index];
    let (factors, rest) = small_factors(axis.len, largest_prime(problem.real_bytes()));
    let prime = if rest > 1 { rest } else { *factors.last()? };
    let smooth = axis.len / prime;
    let is_plain = |side: usize| problem.arrays[side].operations.iter().all(|own| own.along(axis, side).is_none());
    let suits = [IN, OUT].into_iter().all(is_plain)
        && axis.len <= profile.tile_capacity(problem.value_bytes())
        && prime >= LEAST_PRIME
        && is_prime(prime)
        && !smooth.is_multiple_of(prime)
        && is_smooth(prime - 1, problem.real_bytes());
    let parts = [smooth, prime].into_iter().filter(|&part| part > 1).collect();
    suits.then_some((index, Method { algorithm: Algorithm::Rader, parts }))
}

/// The transforms of its one pass, the prime's first.
pub fn transforms(axis: usize, method: &Method) -> Vec<PartTransform> {
    let transform = |((part, len), action): ((usize, &u64), Action)| PartTransform {
        variable: Variable { axis, part },
        action,
        len: len - u64::from(action == Action::Rader),
    };
    method.parts.iter().enumerate().rev().zip([Action::Rader, Action::Transform]).map(transform).collect()
}

/// Gives the first and the last step of a written pass their tables of places.
///
/// Sample `p a + s b` is at (a, b), and bin `k` at (k mod s, k mod p). Along the prime, g^j is at place j, where g is its
/// primitive root, and 0 is one past them.
pub fn permute(writer: &mut PassWriter, method: &Method, tables: &mut Tables) {
    let len: u64 = method.parts.iter().product();
    let prime = method.parts[method.parts.len() - 1];
    let smooth = len / prime;
    let dims = writer.shape.dims.iter().zip(writer.pass.dims.iter().map(|dim| u64::from(dim.shared_stride)));
    let digits = Vec::from_iter(dims.filter_map(|(dim, stride)| Some((dim.digit?, u64::from(dim.slots), stride))));
    let value_bytes = tables.value_bytes();
    let byte = |side: usize, indices: [u64; 2]| {
        let each =
            digits.iter().map(|&((part, weights), slots, stride)| indices[part] / weights[side] % slots * stride);
        (each.sum::<u64>() * value_bytes) as u32
    };
    let mut places = [vec![0; len as usize], vec![0; len as usize]];
    for (b, place) in powers_of_root(prime).into_iter().chain([0]).zip(0..) {
        for a in 0..smooth {
            let [sample, bin] = [(prime * a + smooth * b) % len, prime * a + b];
            places[IN][sample as usize] = byte(IN, [place, a]);
            places[OUT][bin as usize] = byte(OUT, [place, bin % smooth]);
        }
    }
    let ends = [0, writer.pass.steps.len() - 1];
    for ((places, step), slot) in places.into_iter().zip(ends).zip(Slot::TABLES) {
        let mut factor = Factor { slot, offset: tables.add_integers(places), ..Factor::zeroed() };
        factor.strides[writer.shape.counting_digit()] = 1;
        writer.pass.factors.push(factor);
        writer.pass.steps[step].places = writer.pass.factors.len() as u64;
    }
}
