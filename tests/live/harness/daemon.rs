//! A background program that cannot outlive the suite.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::outcome::{Outcome, ensure, eventually};

/// Becomes the program, and leaves a watcher that ends their process group when standard input
/// closes. That happens even when the suite is killed and no destructor runs.
const TETHER: &str = r#"exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@""#;

/// A running program, stopped when dropped.
pub struct Daemon {
    child: Child,
    log: PathBuf,
}

impl Daemon {
    /// Starts `program` in `folder`, where it also logs.
    ///
    /// It inherits no environment, so no proxy or kubeconfig can lead it off this machine, and
    /// the folder's `ca.crt` takes the place of the system's trust store.
    pub fn start(program: &Path, flags: &[&str], folder: &Path) -> Self {
        let (output, log) = tempfile::NamedTempFile::new_in(folder)
            .unwrap()
            .keep()
            .unwrap();
        let child = Command::new("/bin/sh")
            .args(["-c", TETHER, "tether"])
            .arg(program)
            .args(flags)
            .current_dir(folder)
            .env_clear()
            .env("SSL_CERT_FILE", folder.join("ca.crt"))
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(output.try_clone().unwrap())
            .stderr(output)
            .spawn()
            .unwrap();
        Self { child, log }
    }

    /// Waits until `probe`, which is shown the log, succeeds. Fails if the program exits first.
    pub fn ready(mut self, probe: impl Fn(&str) -> Outcome) -> Outcome<Self> {
        eventually(|| {
            let exit = self.child.try_wait().unwrap();
            let log = self.log();
            match exit {
                Some(status) => Ok(Err(format!("{status}:\n{log}"))),
                None => probe(&log).map(Ok),
            }
        })?;
        Ok(self)
    }

    /// What the program has printed so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into_owned()
    }

    /// Waits until the program logs `text`.
    pub fn logs(self, text: &str) -> Outcome<Self> {
        self.ready(|log| ensure(log.contains(text), format!("no `{text}` in:\n{log}")))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // A graceful stop can take a minute, and nothing here is worth saving.
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
