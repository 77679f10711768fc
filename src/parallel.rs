//! Maps over documents on a thread pool, or on the calling thread if no threads can be started.

use std::cmp::Reverse;
use std::num::NonZero;
use std::sync::LazyLock;
use std::thread;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// glibc reserves 64 MiB of address space for each thread, which counts against a memory cap.
const MAX_THREADS: usize = 8;

/// Items of at least this many bytes are given to threads one at a time.
const LARGE: usize = 8 << 10;

/// rayon's global pool would panic in a container that has reached its limit on processes.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let pool = ThreadPoolBuilder::new().num_threads(cores.min(MAX_THREADS));
    pool.build().ok()
});

/// Applies `work` to each item, and returns the results in the order of `items`.
///
/// The largest items by `size` start first, so that no thread is left with one at the end: a CRD
/// may take as long as a thousand other documents.
pub fn map<'a, T: Sync, R: Send>(
    items: &'a [T],
    size: impl Fn(&T) -> usize,
    work: impl Fn(&'a T) -> R + Sync,
) -> Vec<R> {
    let Some(pool) = (items.len() > 1).then(|| POOL.as_ref()).flatten() else {
        return items.iter().map(work).collect();
    };
    let (mut large, small): (Vec<_>, Vec<_>) = items
        .iter()
        .enumerate()
        .partition(|(_, item)| size(item) >= LARGE);
    large.sort_by_cached_key(|(_, item)| Reverse(size(item)));
    let work = |(index, item)| (index, work(item));
    let mut done: Vec<_> = pool.install(|| {
        let large = || large.into_iter().par_bridge().map(work).collect::<Vec<_>>();
        let small = || small.into_par_iter().map(work).collect::<Vec<_>>();
        let (large, small) = rayon::join(large, small);
        small.into_iter().chain(large).collect()
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}
