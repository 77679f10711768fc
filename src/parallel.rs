//! Works on several documents at once, where the system has threads to give.

use std::num::NonZero;
use std::sync::LazyLock;
use std::thread;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// glibc reserves 64 MiB of address space for each thread, which counts against a memory cap.
const MAX_THREADS: usize = 8;

/// Not rayon's global pool, which panics in a container that has reached its limit on processes.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let pool = ThreadPoolBuilder::new().num_threads(cores.min(MAX_THREADS));
    pool.build().ok()
});

/// The results are in the order of the items.
pub fn map<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    if items.len() > 1
        && let Some(pool) = &*POOL
    {
        // One at a time, since one CRD may outweigh a thousand other documents.
        return pool.install(|| items.par_iter().with_max_len(1).map(&work).collect());
    }
    items.iter().map(work).collect()
}
