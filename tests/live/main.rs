//! Every repair against real API servers: the input fails, and the output works.
//!
//! Run it with `scripts/test-real live [FILTER]`. `docs/servers.md` lists what it shows.

mod checks;
mod harness;
#[path = "../objects/mod.rs"]
mod objects;
#[path = "../support/mod.rs"]
mod support;
mod table;

use std::env;
use std::process::ExitCode;
use std::sync::{Arc, LazyLock};

use libtest_mimic::{Arguments, Trial};

use checks::Needs;
use harness::network::in_own_network;
use harness::server::{Server, Version};

/// Enough to overlap one check's wait with another's work, without starting every server at once.
const THREADS: usize = 3;

fn main() -> ExitCode {
    let mut arguments = Arguments::from_args();
    arguments.test_threads.get_or_insert(THREADS);

    let mut trials = vec![trial("docs/servers.md".into(), table::is_documented)];
    trials.extend(checks::versions().into_iter().flat_map(trials_on));
    libtest_mimic::run(&arguments, trials).exit_code()
}

/// The trials own their shared server: the first to run starts it, and the last one stops it.
fn trials_on(version: Version) -> impl Iterator<Item = Trial> {
    let shared = Arc::new(LazyLock::new(move || Server::start(version)));
    checks::all()
        .filter(move |(_, check)| check.runs_on(version))
        .map(move |(rule, check)| {
            let name = format!("{version}/{rule}/{}", check.name);
            let shared = Arc::clone(&shared);
            match check.needs {
                Needs::AnyServer => trial(name, move || (check.run)(&shared)),
                Needs::OwnServer => trial(name, move || (check.run)(&Server::start(version))),
                Needs::OwnNetwork => trial(name.clone(), move || {
                    in_own_network(&name, || (check.run)(&Server::start(version)));
                }),
                Needs::EveryApi => trial(name, move || {
                    (check.run)(&Server::start_with_every_api(version));
                }),
                Needs::AuditLog => trial(name, move || {
                    (check.run)(&Server::start_with_audit_log(version));
                }),
                Needs::Pods => trial(name, move || (check.run)(&Server::start_for_pods(version))),
                Needs::PodSecurityPolicies => trial(name, move || {
                    (check.run)(&Server::start_with_policies(version));
                }),
                Needs::Folder(variable) => {
                    trial(name, move || (check.run)(&Server::start(version)))
                        .with_kind(format!("needs {variable}"))
                        .with_ignored_flag(env::var_os(variable).is_none())
                }
            }
        })
}

/// A trial that fails by panicking, as a `#[test]` does.
fn trial(name: String, run: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        run();
        Ok(())
    })
}
