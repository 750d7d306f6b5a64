//! Type 1 keeps its tolerance however the points crowd. Equal weights on equal points are the worst case, since every
//! term of a sum then rounds the same way.

use fft_check::Sample;
use fft_tests::{device, tiny_gpu};
use ptxfft::{Complex, Complex64, Device, Float, Nufft};

/// Each of some `places` holds this many points.
struct Crowd {
    modes: &'static [usize],
    places: Vec<Vec<f64>>,
    each: usize,
    batch: usize,
}

impl Crowd {
    /// Places within `radius` of a point that is not special.
    fn new(modes: &'static [usize], places: usize, radius: f64, each: usize) -> Self {
        let mut random = fastrand::Rng::with_seed((places + each) as u64);
        let mut place = |_| modes.iter().map(|_| 0.3 + radius * (2.0 * random.f64() - 1.0)).collect();
        Self { modes, places: (0..places).map(&mut place).collect(), each, batch: 1 }
    }

    /// The image of samples that are all 1.
    fn exact(&self) -> Vec<Complex64> {
        let pixel = |index: usize| {
            let phase = |place: &Vec<f64>| {
                let step = |(rest, phase): (usize, f64), (&len, x): (&usize, &f64)| {
                    (rest / len, phase + ((rest % len) as f64 - (len / 2) as f64) * x)
                };
                self.modes.iter().zip(place).rev().fold((index, 0.0), step).1
            };
            self.places.iter().map(|place| Complex64::cis(phase(place))).sum::<Complex64>() * self.each as f64
        };
        (0..self.modes.iter().product()).map(pixel).collect()
    }

    fn check<T: Float + Sample>(&self, device: &Device, tolerance: f64) {
        let count = self.places.len() * self.each;
        let points: Vec<f64> = self.places.iter().cycle().take(count).flatten().copied().collect();
        let weight = |item: usize| Complex::new(T::from(1.0 + item as f32), T::from(-0.7));
        let samples: Vec<_> = (0..self.batch * count).map(|index| weight(index / count)).collect();
        let nufft = Nufft::<T>::new(self.modes, count).batch(self.batch).tolerance(tolerance);
        let (images, exact) = (nufft.adjoint(device, &points, &samples).unwrap(), self.exact());
        for (item, image) in images.chunks(exact.len()).enumerate() {
            let wanted = exact.iter().map(|value| value * weight(item).widen());
            let gap: f64 = image.iter().zip(wanted.clone()).map(|(a, b)| (a.widen() - b).norm_sqr()).sum();
            let error = (gap / wanted.map(|value| value.norm_sqr()).sum::<f64>()).sqrt();
            let case = format!("{} places of {} points in {:?}", self.places.len(), self.each, self.modes);
            println!("{case}: {:.2} times {tolerance:e}", error / tolerance);
            assert!(error <= 2.0 * tolerance, "{case}: {error:.2e}\n{}", nufft.blueprint(device.profile()).unwrap());
        }
    }
}

const SHAPES: [&[usize]; 3] = [&[64], &[32, 40], &[12, 16, 14]];

#[test]
fn a_thousand_points_at_zero_give_a_thousand() {
    let ones = [Complex::new(1.0f32, 0.0); 1000];
    let image = Nufft::new(&[64], 1000).adjoint(&device(), &[0.0f32; 1000], &ones).unwrap();
    let error = (image.iter().map(|value| (value / 1000.0 - 1.0).norm_sqr()).sum::<f32>() / 64.0).sqrt();
    assert!(error < 2e-6, "{error}");
}

#[test]
fn many_points_in_one_place() {
    let device = device();
    let counts = if device.is_gpu() { [4_000_000; 3] } else { [300_000, 60_000, 20_000] };
    for (modes, count) in SHAPES.into_iter().zip(counts) {
        for tolerance in [1e-6, 1e-5] {
            Crowd::new(modes, 1, 0.0, count).check::<f32>(&device, tolerance);
        }
    }
    Crowd::new(SHAPES[0], 1, 0.0, counts[0]).check::<f64>(&device, 1e-14);
}

#[test]
fn neighbouring_places_on_either_side_of_the_threshold() {
    let device = device();
    for (modes, radius) in SHAPES.into_iter().zip([0.2, 0.15, 0.2]) {
        for (places, each) in [(2, 15), (8, 16), (60, 16), (30, 33), (5, 200), (1000, 1)] {
            Crowd::new(modes, places, radius, each).check::<f32>(&device, 1e-6);
        }
    }
}

#[test]
fn batches_in_several_stacks_and_points_in_several_chunks() {
    Crowd { batch: 7, ..Crowd::new(SHAPES[1], 2, 1.0, 6000) }.check::<f32>(&device(), 1e-6);
    let small = Device::emulator_like(tiny_gpu().with_l2_bytes(64 << 10));
    let plan = Nufft::<f32>::new(SHAPES[0], 100_000).blueprint(small.profile()).unwrap().to_string();
    assert!(!plan.contains("in 1 chunks"), "{plan}");
    Crowd::new(SHAPES[0], 1, 0.0, 100_000).check::<f32>(&small, 1e-6);
}
