//! Ends child processes and removes temporary files when the process is told to end.
//!
//! A signal ends a process without running a destructor, so what must not outlive it is listed here.

// Windows has no such signals, so nothing reads the list there.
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
    /// By their numbers, and so the oldest first.
    cleanups: BTreeMap<usize, Cleanup>,
    next_number: usize,
    /// What was done for good, of which a signal would leave the user unaware.
    written_files: Vec<String>,
}

/// The handler keeps the lock, so nothing new is made after it.
static WATCHLIST: Mutex<Watchlist> = Mutex::new(Watchlist {
    cleanups: BTreeMap::new(),
    next_number: 0,
    written_files: Vec::new(),
});

/// A value that a signal does away with, for as long as this lives.
#[derive(Debug)]
pub struct Watched<T> {
    // Fields are dropped in order, so a file is gone before it is forgotten.
    value: T,
    entry: WatchEntry,
}

#[derive(Debug)]
struct WatchEntry(usize);

/// Makes a temporary file or folder, such as a `TempDir`.
pub fn temporary<T: AsRef<Path>>(create: impl FnOnce() -> io::Result<T>) -> io::Result<Watched<T>> {
    watch(create, |it| Cleanup::Remove(it.as_ref().to_owned()))
}

/// The child stays in our process group, where it also gets a kill that cannot be caught.
pub fn spawn(command: &mut Command) -> io::Result<Watched<Child>> {
    watch(|| command.spawn(), |it| Cleanup::Kill(it.id()))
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
    /// `convert` must give another handle to the same file or process.
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Watched<U> {
        Watched {
            value: convert(self.value),
            entry: self.entry,
        }
    }

    /// Makes the value permanent. A signal comes either before that, or after it and prints `notice`.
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
    use signal_hook::consts::{SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;
    use signal_hook::low_level::emulate_default_handler;

    use crate::system::io::print_errors;
    use crate::system::signals::{Cleanup, lock};

    pub fn install() -> io::Result<()> {
        let mut signals = Signals::new([SIGINT, SIGTERM])?;
        let handle = move || {
            let Some(signal) = signals.forever().next() else {
                return;
            };
            let list = lock();
            // The latest first: a child ends before the folder that it writes to goes.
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

    /// Ends a process and its descendants, such as the `git` that kustomize waits for.
    fn kill_tree(id: u32) {
        let Some(pid) = i32::try_from(id).ok().and_then(Pid::from_raw) else {
            return;
        };
        // Once stopped it starts no other, and its children are still known as its own.
        kill_process(pid, Signal::STOP).ok();
        children(id).into_iter().for_each(kill_tree);
        kill_process(pid, Signal::KILL).ok();
    }

    /// None are found where there is no `/proc`.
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

    /// The main thread, or a child in its last call, may still be writing there.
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
