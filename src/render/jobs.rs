//! Runs builds side by side, with a progress bar.

use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{iter, thread};

use indicatif::{ProgressBar, ProgressStyle};

/// Runs the jobs on as many threads as there are cores, and returns the results in order. With
/// `show_progress`, a progress bar is drawn if standard error is a terminal.
pub fn in_parallel<T: Sync, R: Send>(
    label: &str,
    show_progress: bool,
    jobs: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let bar = if show_progress && !jobs.is_empty() {
        progress_bar(label, jobs.len())
    } else {
        ProgressBar::hidden()
    };
    let next = AtomicUsize::new(0);
    let run_next = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        let result = work(jobs.get(index)?);
        bar.inc(1);
        Some((index, result))
    };
    let run_all = || iter::from_fn(run_next).collect::<Vec<_>>();
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let mut done = thread::scope(|scope| {
        // This thread works too, so the jobs finish even if no other can be started.
        let start = |_| thread::Builder::new().spawn_scoped(scope, run_all).ok();
        let others: Vec<_> = (1..cores.min(jobs.len())).filter_map(start).collect();
        let mut done = run_all();
        for other in others {
            done.extend(other.join().unwrap_or_else(|it| resume_unwind(it)));
        }
        done
    });
    bar.finish_and_clear();
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}

fn progress_bar(label: &str, jobs: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} [{bar:30}] {pos}/{len} {elapsed}");
    let style = style.expect("the template is valid").progress_chars("=> ");
    let bar = ProgressBar::new(jobs as u64).with_style(style);
    let bar = bar.with_message(label.to_owned());
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(250));
    }
    bar
}
