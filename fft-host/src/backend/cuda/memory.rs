//! Takes memory, and gives memory and modules back, without waiting for the context or ending anyone's capture.
//!
//! Memory comes from a pool, and is freed in a stream of its own that follows all [pending work](super::pending). The
//! context must be current, and the thread relaxed.

use super::driver::{self, Handle, NOT_READY, OUT_OF_MEMORY, SUCCESS};
use super::pending::PendingWork;
use super::streams;
use crate::error::Result;
use cust::stream::StreamFlags;
use cust::sys;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The free memory that the pool keeps, so that small calls on host arrays need not map any.
pub const KEPT_BYTES: usize = 32 << 20;
/// How long any other block's owner waits to see it freed, so as to hand it straight back to the system. Otherwise the
/// driver does so at the next wait for a stream, or when another allocation needs it.
const PATIENCE: Duration = Duration::from_micros(200);

pub enum Dropped {
    Memory(u64),
    Module(Handle),
}

pub struct Memory {
    /// `None` on a GPU without pools, where the driver's own free waits for the context.
    pool: Option<Handle>,
    /// Neither stream waits for the default one, or for any other of the user's.
    pub own_stream: Handle,
    freeing_stream: Handle,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub work: PendingWork,
    /// What was dropped while a stream was capturing.
    deferred: Vec<Dropped>,
    /// Modules that are unused once the freeing stream is idle.
    modules: Vec<Handle>,
}

impl Memory {
    pub fn new(device: i32, has_pools: bool) -> Result<Self> {
        Ok(Self {
            pool: has_pools.then(|| create_pool(device)).transpose()?,
            own_stream: streams::create(StreamFlags::NON_BLOCKING)?,
            freeing_stream: streams::create(StreamFlags::NON_BLOCKING)?,
            state: Mutex::default(),
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Memory that any stream can use at once, or `None` if there is not enough even after the pending frees.
    pub fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        let mut address = 0;
        // SAFETY: the pool and the streams are ours, and the pointer is to a local.
        unsafe {
            let mut attempt = || match self.pool {
                Some(pool) => driver::cuMemAllocFromPoolAsync(&mut address, bytes, pool, self.own_stream),
                None => driver::cuMemAlloc_v2(&mut address, bytes),
            };
            let mut code = attempt();
            if code == OUT_OF_MEMORY {
                self.finish_freeing();
                code = attempt();
            }
            if code == OUT_OF_MEMORY {
                return Ok(None);
            }
            code.or_failed_to("allocate memory")?;
            driver::cuStreamSynchronize(self.own_stream).or_failed_to("allocate memory")?;
        }
        Ok(Some(address))
    }

    /// Frees something once the work so far is done. If it `hands_back`, the pool then keeps no free memory.
    ///
    /// # Safety
    ///
    /// It must be this GPU's, and nothing may use it in later work.
    pub unsafe fn release(&self, dropped: Dropped, hands_back: bool) {
        self.state().deferred.push(dropped);
        self.queue_frees();
        if hands_back {
            let start = Instant::now();
            // SAFETY: the stream is ours.
            while unsafe { driver::cuStreamQuery(self.freeing_stream) } == NOT_READY {
                if start.elapsed() > PATIENCE {
                    return;
                }
            }
            self.finish_freeing();
        }
    }

    /// If a call fails here the context is lost, and what it held with it.
    fn queue_frees(&self) {
        let mut state = self.state();
        // SAFETY: the stream is ours, and `release`'s caller gave up what is freed.
        unsafe {
            if state.deferred.is_empty() || !state.work.precede(self.freeing_stream) {
                return;
            }
            for dropped in std::mem::take(&mut state.deferred) {
                match dropped {
                    Dropped::Memory(address) if self.pool.is_some() => {
                        let _ = driver::cuMemFreeAsync(address, self.freeing_stream);
                    }
                    Dropped::Memory(address) => {
                        let _ = driver::cuStreamSynchronize(self.freeing_stream);
                        let _ = driver::cuMemFree_v2(address);
                    }
                    Dropped::Module(module) => state.modules.push(module),
                }
            }
        }
    }

    /// Waits for what has been dropped to be free, and hands the pool's spare memory back.
    fn finish_freeing(&self) {
        self.queue_frees();
        // SAFETY: the stream and the pool are ours.
        unsafe {
            let _ = driver::cuStreamSynchronize(self.freeing_stream);
            let _ = self.pool.map(|pool| driver::cuMemPoolTrimTo(pool, 0));
        }
    }

    /// Unloads the dropped modules if their work is done. The driver may wait for the whole GPU to do that, as it may
    /// to load one, so this goes with loading.
    pub fn unload_modules(&self) {
        self.queue_frees();
        let mut state = self.state();
        // SAFETY: the stream is ours.
        if state.modules.is_empty() || unsafe { driver::cuStreamQuery(self.freeing_stream) } != SUCCESS {
            return;
        }
        let modules = std::mem::take(&mut state.modules);
        drop(state);
        for module in modules {
            // SAFETY: its owner gave the module up, and its kernels have finished.
            let _ = unsafe { driver::cuModuleUnload(module) };
        }
    }

    /// # Safety
    ///
    /// Nothing may use `self` afterwards.
    pub unsafe fn destroy(&self) {
        // SAFETY: the streams and the pool are ours.
        unsafe {
            self.state().work.precede(self.freeing_stream);
            self.finish_freeing();
            self.unload_modules();
            let _ = [self.own_stream, self.freeing_stream].map(|stream| driver::cuStreamDestroy_v2(stream));
            let _ = self.pool.map(|pool| driver::cuMemPoolDestroy(pool));
        }
    }
}

fn create_pool(device: i32) -> Result<Handle> {
    let properties = sys::CUmemPoolProps {
        allocType: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
        handleTypes: sys::CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
        location: sys::CUmemLocation { type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE, id: device },
        win32SecurityAttributes: std::ptr::null_mut(),
        reserved: [0; 64],
    };
    let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD as u32;
    let mut pool = 0;
    // SAFETY: the pointers are to locals of the types that cuda.h gives.
    unsafe {
        driver::cuMemPoolCreate(&mut pool, (&raw const properties).cast()).or_failed_to("create a memory pool")?;
        driver::cuMemPoolSetAttribute(pool, threshold, &mut (KEPT_BYTES as u64))
            .or_failed_to("set up a memory pool")?;
    }
    Ok(pool)
}
