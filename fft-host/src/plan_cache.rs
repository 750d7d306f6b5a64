//! The plans behind the calls on host slices.

use crate::error::Result;
use crate::planner::{conv, nufft};
use crate::request::Request;
use lru::LruCache;
use std::any::Any;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A device caches at most this many plans, with at most this many bytes of tables.
const MOST_PLANS: usize = 64;
const MOST_BYTES: usize = 256 << 20;

#[derive(PartialEq, Eq, Hash)]
pub enum Key {
    Fft(Request),
    Conv(conv::Problem),
    Nufft(nufft::Problem),
}

/// Each plan, and the bytes that it retains.
type Plans = LruCache<Key, (Box<dyn Any + Send>, usize)>;

pub struct PlanCache(Mutex<Plans>);

impl Default for PlanCache {
    fn default() -> Self {
        Self(Mutex::new(LruCache::unbounded()))
    }
}

fn total_bytes(plans: &Plans) -> usize {
    plans.iter().map(|(_, plan)| plan.1).sum()
}

impl PlanCache {
    fn lock(&self) -> MutexGuard<'_, Plans> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn bytes(&self) -> usize {
        total_bytes(&self.lock())
    }

    pub fn clear(&self) {
        self.lock().clear();
    }

    /// The cached plan, or else the one that `make` gives. Planning happens outside the lock.
    pub fn get<P: Clone + Send + 'static>(
        &self,
        key: Key,
        make: impl FnOnce() -> Result<P>,
        bytes: fn(&P) -> usize,
    ) -> Result<P> {
        if let Some(plan) = self.lock().get(&key).and_then(|plan| plan.0.downcast_ref::<P>()) {
            return Ok(plan.clone());
        }
        let plan = make()?;
        if bytes(&plan) <= MOST_BYTES {
            let mut plans = self.lock();
            plans.put(key, (Box::new(plan.clone()), bytes(&plan)));
            while plans.len() > MOST_PLANS || total_bytes(&plans) > MOST_BYTES {
                plans.pop_lru();
            }
        }
        Ok(plan)
    }
}
