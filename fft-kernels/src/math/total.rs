//! Sums with compensation.

use super::complex::Real;

/// A sum, and what rounding has taken from it.
pub struct Total<T> {
    pub sum: T,
    pub lost: T,
}

impl<T: Real> Total<T> {
    /// Knuth's error-free addition.
    #[inline(always)]
    pub fn add(&mut self, term: T) {
        let sum = self.sum + term;
        let taken = sum - self.sum;
        (self.sum, self.lost) = (sum, self.lost + ((self.sum - (sum - taken)) + (term - taken)));
    }
}
