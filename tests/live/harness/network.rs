//! Runs one trial again in a Linux network namespace that has nothing but loopback.

use std::env;
use std::process::Command;

use crate::support;

const IS_INSIDE: &str = "KRM_MEND_OWN_NETWORK";

/// Inside such a namespace, calls `run`. Outside, starts this suite in one, for the trial `name` alone.
pub fn in_own_network(name: &str, run: impl FnOnce()) {
    if env::var_os(IS_INSIDE).is_some() {
        return run();
    }
    let script = r#"PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@""#;
    let mut unshare = Command::new("unshare");
    unshare.args(["--map-root-user", "--net", "sh", "-c", script, "sh"]);
    unshare
        .arg(env::current_exe().unwrap())
        .args(["--exact", name]);
    let inner = support::run(unshare.env(IS_INSIDE, "1"), "").exits(0);
    assert!(inner.text().contains(" 1 passed"), "{}", inner.text());
}
