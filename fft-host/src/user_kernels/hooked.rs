//! Plans with a user's functions fused into their loads and stores.

use crate::backend::Hooks;
use crate::error::Explain;
use crate::{Blueprint, Device, Error, Fft, Float, Format, Input, Output, Plan, Result, Stream};
use bytemuck::Pod;
use fft_common::Parameters;
use fft_kernels::device::Hook;
use fft_ptx::{Source, splice::HookCode};
use std::{fmt, marker::PhantomData};

/// A [`Plan`] with hooks whose parameters are a `P`, made by [`Fft::plan_with_hooks`].
pub struct HookedPlan<I, O, P> {
    plan: Plan<I, O>,
    parameters: PhantomData<fn(P)>,
}

impl<I: Format, O: Format> Fft<I, O> {
    /// Plans the transform with `load` applied to each element that it reads, and `store` to each that it writes.
    ///
    /// `ptx` is that of the hooks' crate, as `fft-build` gives it. Hooks work in the type of the arithmetic, which is
    /// `f32` for the half types.
    pub fn plan_with_hooks<P: Pod, T: Float>(
        &self,
        device: &Device,
        ptx: &str,
        load: Option<&Hook<P, T>>,
        store: Option<&Hook<P, T>>,
    ) -> Result<HookedPlan<I, O, P>> {
        if T::STORAGE.bytes() != I::STORAGE.bytes().max(4) {
            let given = format!("f{}", 8 * size_of::<T>());
            return Err(Error::BadSetting {
                what: "hooks' precision",
                given,
                range: "that of the transform's arithmetic",
            });
        }
        let mut request = self.request.clone();
        let sides = [load, store];
        request.hooks = sides.map(|hook| hook.is_some());
        let code = HookCode::new(ptx, sides.map(|hook| hook.map(|hook| hook.name))).explained()?;
        let hooks = Hooks { code, native: sides.map(|hook| hook.map(|hook| hook.body)) };
        let choose = |problem: &_| fft_planner::fft::choose(problem, &device.profile().0).explained();
        let blueprint = Blueprint::new(request.resolve()?, device.profile(), choose)?;
        Ok(HookedPlan { plan: Plan::new(device, blueprint, Some(hooks)).prepared()?, parameters: PhantomData })
    }
}

impl<I: Format, O: Format, P: Pod> HookedPlan<I, O, P> {
    /// What the plan does, as data, and the sizes of its arrays and workspace.
    pub fn blueprint(&self) -> &Blueprint {
        self.plan.blueprint()
    }

    /// The PTX of each kernel, with the hooks in it.
    pub fn ptx(&self) -> Result<Vec<String>> {
        let hooks = self.plan.executable.hooks.as_ref().map(|hooks| &hooks.code);
        let kernels = self.blueprint().schedule.kernels();
        kernels.map(|kernel| Source { hooks, ..Source::new(&kernel.program) }.ptx().explained()).collect()
    }

    /// A new stream with the workspace that this plan needs.
    pub fn stream(&self) -> Result<Stream> {
        self.plan.stream()
    }

    /// Queues the transform, without allocating or waiting.
    ///
    /// # Safety
    ///
    /// The PTX must be that of the hooks' crate. The parameters' arrays must be of this device and stay alive until the
    /// work is done, and no call of a hook may use an element that another, or the transform, writes.
    pub unsafe fn execute(
        &self,
        stream: &mut Stream,
        parameters: &P,
        input: impl Input<I>,
        output: impl Output<O>,
    ) -> Result<()> {
        let mut words = Parameters::default();
        let limit = size_of::<Parameters>() as u64;
        let bytes = bytemuck::bytes_of_mut(&mut words).get_mut(..size_of::<P>());
        bytes
            .ok_or(Error::TooLarge { what: "the size of the parameters", limit })?
            .copy_from_slice(bytemuck::bytes_of(parameters));
        self.plan.queue(stream, [input.spans(), output.spans()], words)
    }
}

impl<I, O, P> fmt::Debug for HookedPlan<I, O, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.plan.fmt(f)
    }
}
