//! The DFT of any short length, within one thread.

use super::complex::{Complex, Real};

/// Transforms `values` in place. `roots[k]` is exp(-2 pi i k / n), and `scratch` holds at least `2 n` values.
pub fn dft<T: Real>(values: &mut [Complex<T>], inverse: bool, roots: &[[f64; 2]], scratch: &mut [Complex<T>]) {
    let n = values.len();
    let (spectrum, scratch) = scratch.split_at_mut(n);
    decimate(values, 0, 1, spectrum, roots, scratch);
    for (k, value) in values.iter_mut().enumerate() {
        *value = spectrum[if inverse && k > 0 { n - k } else { k }];
    }
}

/// Writes to `out` the DFT of the `out.len()` inputs at `start + i * stride`, counted round the end of `input`.
///
/// Each level takes out one prime p. With q the largest power of p in the length, starting the p sub-transforms
/// `length / q` apart leaves only twiddles of order q, so coprime factors need none (Good and Thomas).
fn decimate<T: Real>(
    input: &[Complex<T>],
    start: usize,
    stride: usize,
    out: &mut [Complex<T>],
    roots: &[[f64; 2]],
    scratch: &mut [Complex<T>],
) {
    let total = input.len();
    let n = out.len();
    let mut prime = 2;
    while !n.is_multiple_of(prime) {
        prime += 1;
    }
    let mut power = prime;
    while n.is_multiple_of(power * prime) {
        power *= prime;
    }
    let part = n / prime;
    let coprime = n / power;
    for r in 0..prime {
        let start = wrap(start + r * coprime * stride, total);
        if part == 1 {
            out[r] = input[start];
        } else {
            decimate(input, start, stride * prime, &mut out[r * part..][..part], roots, scratch);
        }
    }
    for block in 0..coprime {
        for turn in 0..power / prime {
            let k = block * power + turn;
            let first = k % part;
            let root = turn * (total / power);
            if prime == 2 {
                let (sum, difference) = radix_2(out[first], out[first + part], root, roots);
                out[k] = sum;
                out[wrap(k + part, n)] = difference;
                continue;
            }
            let inputs = &mut scratch[..prime];
            for (r, point) in inputs.iter_mut().enumerate() {
                let value = out[first + r * part];
                *point = if r * root == 0 { value } else { value * narrowed(roots[r * root]) };
            }
            odd_prime(inputs, roots, coprime * (total / prime) % total, out, k);
        }
    }
}

#[inline(always)]
fn wrap(index: usize, period: usize) -> usize {
    if index >= period { index - period } else { index }
}

#[inline(always)]
fn narrowed<T: Real>(root: [f64; 2]) -> Complex<T> {
    Complex { re: T::of(root[0]), im: T::of(root[1]) }
}

/// `a + w b` and `a - w b` for w = `roots[root]`, in six FMAs: the larger part of w is factored out of the product
/// and rides on the sums (Linzer and Feig).
#[inline(always)]
fn radix_2<T: Real>(a: Complex<T>, b: Complex<T>, root: usize, roots: &[[f64; 2]]) -> (Complex<T>, Complex<T>) {
    if root == 0 {
        return (a + b, a - b);
    }
    let turned = b.times_minus_i();
    if 4 * root == roots.len() {
        return (a + turned, a - turned);
    }
    let cos = roots[root][0];
    let sin = -roots[root][1];
    let (product, scale) = if cos * cos >= sin * sin {
        (b.add_scaled(turned, T::of(sin / cos)), cos)
    } else {
        (turned.add_scaled(b, T::of(cos / sin)), sin)
    };
    (a.add_scaled(product, T::of(scale)), a.add_scaled(product, T::of(-scale)))
}

/// The DFT of `inputs` with the root `roots[unit]`. Result t goes to `out[first + t * out.len() / p]`, round the end.
#[inline(always)]
fn odd_prime<T: Real>(
    inputs: &mut [Complex<T>],
    roots: &[[f64; 2]],
    unit: usize,
    out: &mut [Complex<T>],
    first: usize,
) {
    let p = inputs.len();
    let n = out.len();
    let mut total = inputs[0];
    for j in 1..p / 2 + 1 {
        (inputs[j], inputs[p - j]) = (inputs[j] + inputs[p - j], inputs[j] - inputs[p - j]);
        total = total + inputs[j];
    }
    out[first] = total;
    let mut turn = 0;
    for t in 1..p / 2 + 1 {
        turn = wrap(turn + unit, roots.len());
        let mut even = inputs[0];
        let mut odd = Complex::ZERO;
        let mut root = 0;
        for j in 1..p / 2 + 1 {
            root = wrap(root + turn, roots.len());
            even = even.add_scaled(inputs[j], T::of(roots[root][0]));
            odd = odd.add_scaled(inputs[p - j], T::of(-roots[root][1]));
        }
        out[wrap(first + t * (n / p), n)] = even + odd.times_minus_i();
        out[wrap(first + (p - t) * (n / p), n)] = even - odd.times_minus_i();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fft_common::MAX_RADIX;

    #[test]
    fn every_radix_takes_each_impulse_to_its_roots() {
        for n in 2..=MAX_RADIX {
            let angle = |k: usize| -std::f64::consts::TAU * k as f64 / n as f64;
            let roots: Vec<_> = (0..n).map(|k| [angle(k).cos(), angle(k).sin()]).collect();
            for (j, inverse) in (0..n).flat_map(|j| [(j, false), (j, true)]) {
                let mut values = vec![Complex::<f64>::ZERO; n];
                values[j] = Complex { re: 0.6, im: 0.8 };
                dft(&mut values, inverse, &roots, &mut vec![Complex::ZERO; 2 * n]);
                for (k, &value) in values.iter().enumerate() {
                    let root = narrowed::<f64>(roots[j * k % n]);
                    let error = value - Complex { re: 0.6, im: 0.8 } * if inverse { root.conj() } else { root };
                    assert!(error.re.hypot(error.im) < 1e-14, "radix {n}, impulse {j}, bin {k}");
                }
            }
        }
    }
}
