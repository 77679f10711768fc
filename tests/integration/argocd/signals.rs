//! A signal to the Argo CD plugin must leave no process or temporary file behind. A script stands
//! in for a Helm that hangs.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use super::App;
use crate::support::run;

const HANGING_HELM: &str = "#!/bin/sh
touch \"$TMPDIR/clone\"
sleep 60 &
echo $$ $! > ../starting && mv ../starting ../started
wait
";

#[track_caller]
fn wait_until(holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(20);
    while !holds() {
        assert!(
            Instant::now() < deadline,
            "the condition was still false after 20 s"
        );
        thread::sleep(Duration::from_millis(10));
    }
}

fn is_running(id: &str) -> bool {
    fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

fn sh(app: &App, script: &str) {
    let mut shell = Command::new("sh");
    run(shell.args(["-ec", script]).current_dir(app.path("..")), "").exits(0);
}

#[test]
fn the_renderer_and_its_children_end_with_us_and_temporary_files_go() {
    // Argo CD signals the process group, and a person usually signals only the process.
    for (signal, number, group) in [("TERM", 15, "-"), ("TERM", 15, ""), ("INT", 2, "")] {
        let app = App::with(&[("Chart.yaml", ""), ("../helm", HANGING_HELM)]);
        // A file written in this process could still be open in a child that another test forks.
        sh(&app, "mkdir bin tmp; install helm bin");
        let path = format!(
            "{}:{}",
            app.path("../bin").display(),
            env::var("PATH").unwrap()
        );
        let parameters = r#"[{"name": "helm", "string": "values: 'password: a'"}]"#;
        let plugin = app
            .command(&[("ARGOCD_APP_NAME", "a"), ("PATH", &path)])
            .env("ARGOCD_APP_PARAMETERS", parameters)
            .env("TMPDIR", app.path("../tmp"))
            .process_group(0)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let temporary = || fs::read_dir(app.path("../tmp")).unwrap().count();
        wait_until(|| app.path("../started").exists());
        let started = fs::read_to_string(app.path("../started")).unwrap();
        assert!(started.split_whitespace().all(is_running));
        assert_eq!(temporary(), 1);

        sh(&app, &format!("kill -s {signal} -- {group}{}", plugin.id()));
        let output = plugin.wait_with_output().unwrap();
        // When the group is signalled, the plugin may first see that its renderer failed.
        let saw_failure = group == "-" && output.status.code() == Some(2);
        assert!(output.status.signal() == Some(number) || saw_failure);
        assert_eq!((output.stdout.len(), temporary()), (0, 0));
        wait_until(|| !started.split_whitespace().any(is_running));
    }
}
