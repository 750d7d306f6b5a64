//! Non-uniform FFTs that are ready to run.

use super::call::{Bounds, Checker};
use super::{NufftBlueprint, Points, Sampling};
use crate::backend::{Allocation, Backend};
use crate::executable::{Call, Executable};
use crate::loaded::{Loaded, Regions};
use crate::planner::Kernel;
use crate::planner::problem::{IN, OUT};
use crate::stream::check_place;
use crate::{Buffer, Complex, Device, Error, Float, Input, Output, Result, Stream};
use bytemuck::bytes_of;
use fft_common::{Arguments, Region};
use std::sync::{Arc, OnceLock};
use std::{fmt, marker::PhantomData};

/// A non-uniform FFT that is ready to run. It never changes, so threads and streams can share it; clones are cheap.
///
/// ```
/// use ptxfft::{Complex32, Device, Nufft};
///
/// let device = Device::auto()?;
/// let plan = Nufft::<f32>::new(&[8, 6], 3).tolerance(1e-4).plan(&device)?;
/// let (mut stream, mut points) = (plan.stream()?, plan.points()?);
/// plan.set_points(&mut stream, &device.upload(&[0.0, 0.0, 0.3, -2.0, 3.1, 1.0])?, &mut points)?;
///
/// let (image, mut samples) = (device.upload(&[Complex32::ONE; 48])?, device.zeros(3)?);
/// plan.forward(&mut stream, &points, &image, &mut samples)?;
/// assert!((samples.to_vec()?[0] - 48.0).norm() < 1e-2);
/// # Ok::<(), ptxfft::Error>(())
/// ```
#[derive(Clone)]
pub struct NufftPlan<T> {
    pub(crate) ready: Arc<Ready>,
    scalar: PhantomData<fn(T) -> T>,
}

pub(crate) struct Ready {
    pub blueprint: NufftBlueprint,
    backend: Arc<dyn Backend>,
    pub transforms: [Executable; 2],
    pub spread: Loaded,
    pub interpolate: Loaded,
    /// The rest are loaded when first needed.
    pub sorts: [[OnceLock<Loaded>; 2]; 2],
    pub density: OnceLock<Loaded>,
}

/// Kernels, and the same on the device.
type Stage<'a> = (&'a [Kernel], &'a Loaded);

impl Ready {
    fn lazily<'a>(&self, kernels: &'a [Kernel], loaded: &'a OnceLock<Loaded>) -> Result<Stage<'a>> {
        let load = || Loaded::new(&self.backend, kernels).map(|new| loaded.get_or_init(|| new));
        Ok((kernels, loaded.get().map_or_else(load, Ok)?))
    }

    /// What counts and what places coordinates of type `P`.
    fn sort<P>(&self) -> Result<[Stage<'_>; 2]> {
        let (kernels, loaded) = (&self.blueprint.schedule.sorts[size_of::<P>() / 8], &self.sorts[size_of::<P>() / 8]);
        Ok([self.lazily(&kernels[0], &loaded[0])?, self.lazily(&kernels[1], &loaded[1])?])
    }
}

impl<T: Float> NufftPlan<T> {
    pub(crate) fn new(device: &Device, blueprint: NufftBlueprint) -> Result<Self> {
        let (backend, schedule) = (Arc::clone(&device.backend), &blueprint.schedule);
        let load = |kernels: &[Kernel]| Loaded::new(&backend, kernels);
        let transform = |side: usize| Executable::new(&backend, Arc::clone(&blueprint.transforms[side]));
        let ready = Ready {
            transforms: [transform(IN)?, transform(OUT)?],
            spread: load(&schedule.spread)?,
            interpolate: load(&schedule.interpolate)?,
            sorts: Default::default(),
            density: OnceLock::new(),
            blueprint,
            backend,
        };
        ready.sort::<T>()?;
        Ok(Self { ready: Arc::new(ready), scalar: PhantomData })
    }

    /// What the plan does, as data.
    pub fn blueprint(&self) -> &NufftBlueprint {
        &self.ready.blueprint
    }

    /// The workspace that a call needs. It holds the fine grids.
    pub fn workspace_bytes(&self) -> usize {
        self.blueprint().workspace_bytes()
    }

    /// The device memory that the plan holds for its tables.
    pub fn retained_bytes(&self) -> usize {
        self.blueprint().retained_bytes()
    }

    /// A new stream with the workspace that this plan needs.
    pub fn stream(&self) -> Result<Stream> {
        Stream::with_workspace(&self.ready.backend, self.workspace_bytes())
    }

    /// Room for one set of points.
    pub fn points(&self) -> Result<Points<T>> {
        let memory = Buffer::new(Allocation::new(&self.ready.backend, self.blueprint().points_bytes())?);
        // SAFETY: nothing is claimed of the contents.
        unsafe { self.points_in(memory, false) }
    }

    /// A set of points in the caller's memory, of [`points_bytes`](NufftBlueprint::points_bytes) and aligned to 16.
    ///
    /// # Safety
    ///
    /// With `is_set`, the memory must hold what [`set_points`](Self::set_points) of an equal plan left there.
    pub unsafe fn points_in(&self, memory: Buffer<f32>, is_set: bool) -> Result<Points<T>> {
        let blueprint = self.blueprint();
        memory.allocation.check("set of points", self.ready.backend.place(), blueprint.points_bytes(), 16)?;
        Ok(Points {
            allocation: memory.allocation,
            gridding: blueprint.schedule.gridding,
            count: blueprint.problem.points,
            made_for: blueprint.summary(),
            is_set,
            scalar: PhantomData,
        })
    }

    /// Folds and sorts `coordinates` into `points`, on the device. It waits for the stream once, to learn whether they
    /// are all finite; if not, `points` stays as it was. In a CUDA graph it cannot wait, and a bad coordinate counts as
    /// 0.
    ///
    /// Coordinates may be `f32` or `f64` in either precision. The first call with the other type compiles its kernels.
    pub fn set_points<P: Float>(
        &self,
        stream: &mut Stream,
        coordinates: impl Input<P>,
        points: &mut Points<T>,
    ) -> Result<()> {
        let (Ready { blueprint, backend, .. }, mut regions) = (&*self.ready, self.regions(stream, points)?);
        regions[Region::Input] = self.checker().coordinates::<P>(coordinates.spans()[0])?;
        let [count, place] = self.ready.sort::<P>()?;
        regions[Region::Counters] = (std::mem::take(&mut regions[Region::Grid]).0, blueprint.schedule.counter_bytes());
        self.zero(regions[Region::Counters], stream)?;
        self.queue(count, &regions, stream)?;
        if !stream.is_capturing()? {
            let mut first_bad = [0; 4];
            // SAFETY: the counters are in the stream's workspace.
            unsafe { backend.download(regions[Region::Counters].0, &mut first_bad, stream.raw)? };
            if let complement @ 1.. = u32::from_le_bytes(first_bad) {
                return Err(Error::BadPoint { index: !complement as usize });
            }
        }
        points.is_set = false;
        self.zero(regions[Region::Tasks], stream)?;
        self.queue(place, &regions, stream)?;
        points.is_set = true;
        Ok(())
    }

    /// Queues the forward transform (type 2), without allocating or waiting.
    pub fn forward<'a>(
        &self,
        stream: &mut Stream,
        sampling: impl Into<Sampling<'a, T>>,
        image: impl Input<Complex<T>>,
        samples: impl Output<Complex<T>>,
    ) -> Result<()> {
        let (mut regions, coils) = self.bind(stream, sampling.into())?;
        let image = self.checker().image(image.spans()[0])?;
        regions[Region::Output] = self.checker().samples(samples.spans()[0])?;
        if regions[Region::Output].1 == 0 {
            return Ok(());
        }
        self.transform(IN, image, coils, &regions, stream)?;
        self.queue((&self.blueprint().schedule.interpolate, &self.ready.interpolate), &regions, stream)
    }

    /// Queues the adjoint (type 1), without allocating or waiting. It adds in an order that varies, so its last bits
    /// do.
    pub fn adjoint<'a>(
        &self,
        stream: &mut Stream,
        sampling: impl Into<Sampling<'a, T>>,
        samples: impl Input<Complex<T>>,
        image: impl Output<Complex<T>>,
    ) -> Result<()> {
        let (mut regions, coils) = self.bind(stream, sampling.into())?;
        let image = self.checker().image(image.spans()[0])?;
        regions[Region::Input] = self.checker().samples(samples.spans()[0])?;
        if regions[Region::Input].1 == 0 {
            return self.zero(image, stream);
        }
        self.zero(regions[Region::Grid], stream)?;
        self.queue((&self.blueprint().schedule.spread, &self.ready.spread), &regions, stream)?;
        self.transform(OUT, image, coils, &regions, stream)
    }

    /// Queues `iterations` turns, at least one, of Pipe and Menon's density compensation. Each point's weight tends to
    /// its share of one period, so that the adjoint with these weights about undoes the forward transform. The first
    /// call compiles two kernels.
    pub fn density(
        &self,
        stream: &mut Stream,
        points: &Points<T>,
        iterations: usize,
        weights: impl Output<T>,
    ) -> Result<()> {
        let (Ready { blueprint, density, .. }, mut regions) = (&*self.ready, self.regions(stream, points)?);
        regions[Region::Output] = self.checker().weights(weights.spans()[0])?;
        regions[Region::Grid].1 = blueprint.schedule.density[0].program.gridding.spread_bytes(size_of::<T>() as u32);
        if iterations == 0 {
            return Err(Error::Unsupported { what: "the number of iterations", given: 0, least: 1 });
        }
        if !points.is_set {
            return Err(Error::UnsetPoints);
        }
        let turn = self.ready.lazily(&blueprint.schedule.density, density)?;
        for _ in 0..iterations {
            self.zero(regions[Region::Grid], stream)?;
            self.queue(turn, &regions, stream)?;
            regions[Region::Weight] = regions[Region::Output];
        }
        Ok(())
    }

    fn checker(&self) -> Checker<'_> {
        Checker { problem: &self.blueprint().problem, place: self.ready.backend.place() }
    }

    /// The regions of the grid and of `points`.
    fn regions(&self, stream: &Stream, points: &Points<T>) -> Result<Regions> {
        let (blueprint, mut regions) = (self.blueprint(), Regions::default());
        let workspace = stream.workspace_for(self.ready.backend.place(), self.workspace_bytes())?;
        regions[Region::Grid] = (workspace, blueprint.schedule.gridding.spread_bytes(size_of::<T>() as u32));
        check_place("set of points", points.allocation.backend.place(), self.ready.backend.place())?;
        if bytes_of(&points.gridding) != bytes_of(&blueprint.schedule.gridding)
            || points.count != blueprint.problem.points
        {
            return Err(Error::WrongShape {
                what: "set of points",
                made_for: points.made_for.clone(),
                used_for: blueprint.summary(),
            });
        }
        // The records come first, for their alignment.
        let (start, tasks) = (points.allocation.address, blueprint.schedule.task_bytes());
        regions[Region::Records] = (start, blueprint.record_bytes());
        regions[Region::Tasks] = (start + blueprint.record_bytes(), tasks);
        Ok(regions)
    }

    /// The same with the weights, and the address of the coils.
    fn bind(&self, stream: &Stream, sampling: Sampling<T>) -> Result<(Regions, u64)> {
        let (mut regions, checker) = (self.regions(stream, sampling.points)?, self.checker());
        if let Some(weights) = sampling.weights {
            regions[Region::Weight] = checker.weights(weights)?;
        }
        if sampling.points.is_set { Ok((regions, checker.coils(sampling.coils)?)) } else { Err(Error::UnsetPoints) }
    }

    /// `bounds` must be a checked array that the call may write.
    fn zero(&self, (address, bytes): Bounds, stream: &mut Stream) -> Result<()> {
        // SAFETY: the array is of this device, as is the stream.
        if bytes == 0 { Ok(()) } else { unsafe { self.ready.backend.zero(address, bytes as usize, stream.raw) } }
    }

    /// Queues the FFT whose `side` is the checked `image`.
    fn transform(&self, side: usize, image: Bounds, coils: u64, regions: &Regions, stream: &mut Stream) -> Result<()> {
        let grid = regions[Region::Grid].0;
        let mut call = Call {
            arrays: [[grid; 2]; 2],
            gates: [coils; 2],
            workspace: grid + self.blueprint().grid_bytes(),
            stream: stream.raw,
            ..Call::default()
        };
        call.arrays[side] = [image.0; 2];
        // SAFETY: the image and the coils are checked and borrowed, and the grid and the rest are the stream's
        // workspace.
        unsafe { self.ready.transforms[side].run(&call) }
    }

    /// `regions` must have every array that the kernels use, checked.
    fn queue(&self, (kernels, loaded): Stage, regions: &Regions, stream: &mut Stream) -> Result<()> {
        let count @ 1.. = self.blueprint().problem.points as u32 else { return Ok(()) };
        let arguments = Arguments { addresses: regions.addresses(), count, ..bytemuck::Zeroable::zeroed() };
        // SAFETY: the arrays are borrowed, of this device and long enough, and the points were sorted for this very
        // layout. The workspace is the stream's own. None is freed before its work is done.
        unsafe { loaded.launch(&*self.ready.backend, kernels, regions, arguments, stream.raw) }
    }
}

impl<T> fmt::Display for NufftPlan<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.ready.blueprint, f)
    }
}

impl<T> fmt::Debug for NufftPlan<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
