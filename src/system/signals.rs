//! Kills child processes and removes temporary files when krm-mend gets SIGHUP, SIGINT or SIGTERM.
//!
//! A signal ends a process without running destructors. When Argo CD stops a slow render, for
//! example, Helm would keep running and its temporary folder would stay. So [`spawn`] and
//! [`temporary`] record what they create in a global list, which a handler thread cleans up.

// Windows has no such signals, so the list is never read there.
#![cfg_attr(not(unix), allow(dead_code))]

use std::collections::BTreeMap;
use std::io;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Debug)]
enum Cleanup {
    Kill(u32),
    Remove(PathBuf),
}

#[derive(Debug)]
struct Watchlist {
    /// Keyed by a rising number, so the oldest is first.
    cleanups: BTreeMap<usize, Cleanup>,
    next_number: usize,
    /// A message for each file that has been replaced. The handler prints these, so that the user
    /// knows what changed before the interruption.
    written_files: Vec<String>,
}

/// The handler never releases this lock, so no file or process is created after its cleanup.
static WATCHLIST: Mutex<Watchlist> = Mutex::new(Watchlist {
    cleanups: BTreeMap::new(),
    next_number: 0,
    written_files: Vec::new(),
});

/// A temporary file or a child process that is cleaned up if a signal arrives before this is
/// dropped.
#[derive(Debug)]
pub struct Watched<T> {
    // Fields are dropped in order, so a file is removed before its entry leaves the list.
    value: T,
    entry: WatchEntry,
}

/// A key of `Watchlist::cleanups`. Dropping it removes that entry.
#[derive(Debug)]
struct WatchEntry(usize);

/// Creates a temporary file or folder, such as a `TempDir`, that is removed on a signal.
pub fn temporary<T: AsRef<Path>>(create: impl FnOnce() -> io::Result<T>) -> io::Result<Watched<T>> {
    watch(create, |it| Cleanup::Remove(it.as_ref().to_owned()))
}

/// Starts a child that is killed on a signal. The child stays in our process group, so a SIGKILL to
/// the group, which no handler can catch, ends the child too.
pub fn spawn(command: &mut Command) -> io::Result<Watched<Child>> {
    watch(|| command.spawn(), |it| Cleanup::Kill(it.id()))
}

/// Kills a child and its descendants, and waits for the child to end.
pub fn kill(child: &mut Child) {
    #[cfg(unix)]
    handler::kill_tree(child.id());
    child.kill().ok();
    child.wait().ok();
}

fn watch<T>(
    create: impl FnOnce() -> io::Result<T>,
    cleanup: impl FnOnce(&T) -> Cleanup,
) -> io::Result<Watched<T>> {
    let mut list = lock();
    let number = list.next_number;
    #[cfg(unix)]
    if number == 0 {
        handler::install()?;
    }
    list.next_number += 1;
    let value = create()?;
    list.cleanups.insert(number, cleanup(&value));
    let entry = WatchEntry(number);
    Ok(Watched { value, entry })
}

fn lock() -> MutexGuard<'static, Watchlist> {
    WATCHLIST.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<T> Watched<T> {
    /// `convert` must return another handle to the same file or process.
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Watched<U> {
        Watched {
            value: convert(self.value),
            entry: self.entry,
        }
    }

    /// Makes a temporary file permanent with `persist`, which a signal cannot interrupt. A later
    /// signal prints `notice`.
    pub fn keep(self, persist: impl FnOnce(T) -> io::Result<()>, notice: String) -> io::Result<()> {
        let mut list = lock();
        persist(self.value)?;
        list.written_files.push(notice);
        Ok(())
    }
}

impl Drop for WatchEntry {
    fn drop(&mut self) {
        lock().cleanups.remove(&self.0);
    }
}

impl<T> Deref for Watched<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Watched<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

#[cfg(unix)]
mod handler {
    use std::path::Path;
    use std::time::Duration;
    use std::{fs, io, process, thread};

    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;
    use signal_hook::low_level::emulate_default_handler;

    use crate::system::io::print_errors;
    use crate::system::signals::{Cleanup, lock};

    pub fn install() -> io::Result<()> {
        let mut signals = Signals::new([SIGINT, SIGTERM])?;
        if hangup_is_fatal() {
            signals.add_signal(SIGHUP)?;
        }
        let handle = move || {
            let Some(signal) = signals.forever().next() else {
                return;
            };
            let list = lock();
            // Newest first, so that a child is killed before the folder that it writes to is
            // removed.
            for cleanup in list.cleanups.values().rev() {
                match cleanup {
                    Cleanup::Kill(id) => kill_tree(*id),
                    Cleanup::Remove(path) => remove(path),
                }
            }
            print_errors(list.written_files.iter().map(String::as_str));
            emulate_default_handler(signal).ok();
            process::abort();
        };
        thread::Builder::new().spawn(handle).map(drop)
    }

    /// Under `nohup`, SIGHUP is ignored, and a handler would undo that. Only `/proc` tells.
    fn hangup_is_fatal() -> bool {
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let ignored = status.lines().find_map(|it| it.strip_prefix("SigIgn:"));
        let ignored = ignored.and_then(|it| u64::from_str_radix(it.trim(), 16).ok());
        ignored.is_some_and(|mask| mask & (1 << (SIGHUP - 1)) == 0)
    }

    /// Kills a process and its descendants, such as a `git` that kustomize started.
    pub fn kill_tree(id: u32) {
        let Some(pid) = i32::try_from(id).ok().and_then(Pid::from_raw) else {
            return;
        };
        // Stopped first: the process can then start no more children, and is still the parent of
        // those that it has.
        kill_process(pid, Signal::STOP).ok();
        children(id).into_iter().for_each(kill_tree);
        kill_process(pid, Signal::KILL).ok();
    }

    /// The IDs of a process's children. Empty on a system without `/proc`.
    fn children(parent: u32) -> Vec<u32> {
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
        let children = processes.filter_map(|process| {
            let id = process.file_name().to_str()?.parse().ok()?;
            let stat = fs::read_to_string(process.path().join("stat")).ok()?;
            let (_, after_name) = stat.rsplit_once(") ")?;
            (after_name.split(' ').nth(1)?.parse() == Ok(parent)).then_some(id)
        });
        children.collect()
    }

    /// Retries for a second, because the main thread or a dying child may still be writing in
    /// `path`.
    fn remove(path: &Path) {
        for _ in 0..100 {
            let removed = fs::remove_dir_all(path).or_else(|_| fs::remove_file(path));
            if removed.is_ok() || !path.exists() {
                return;
            }
            thread::sleep(Duration::from_millis(10));
        }
    }
}
