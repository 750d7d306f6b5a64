//! The element types, seen as double-precision complex numbers.

use ptxfft::{Complex, Complex64, Element, Scalar, bf16, f16};

/// An element that converts to and from [`Complex64`].
pub trait Sample: Element {
    /// The nearest value; a real type drops the imaginary part.
    fn narrow(value: Complex64) -> Self;
    /// The same value.
    fn widen(self) -> Complex64;
}

macro_rules! samples {
    ($($type:ty: $narrow:expr),*) => {$(
        impl Sample for $type {
            fn narrow(value: Complex64) -> Self {
                $narrow(value.re)
            }

            fn widen(self) -> Complex64 {
                f64::from(self).into()
            }
        }
    )*};
}
samples!(f32: |value| value as f32, f64: std::convert::identity, f16: f16::from_f64, bf16: bf16::from_f64);

impl<T: Sample + Scalar> Sample for Complex<T> {
    fn narrow(value: Complex64) -> Self {
        Self::new(T::narrow(value.re.into()), T::narrow(value.im.into()))
    }

    fn widen(self) -> Complex64 {
        Complex64::new(self.re.widen().re, self.im.widen().re)
    }
}

/// Values whose parts are uniform between -1 and 1.
pub fn random_values<E: Sample>(len: usize, seed: u64) -> Vec<E> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| E::narrow(Complex64::new(2.0 * random.f64() - 1.0, 2.0 * random.f64() - 1.0))).collect()
}

/// A NaN.
pub fn poison<E: Sample>() -> E {
    E::narrow(Complex64::new(f64::NAN, f64::NAN))
}
