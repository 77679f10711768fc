//! `fix` while files change under it, and on files that it may not be expected to write.
//!
//! A named pipe holds the program still: as an input after the others are read, and as the report
//! after all are staged.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::thread;

use super::{Folder, ROLE, assert_has, repaired};
use crate::support::{BINARY, run};

fn two_roles_and_a_pipe() -> Folder {
    let folder = Folder::with(&[("app/a.yaml", ROLE), ("app/b.yaml", ROLE)]);
    run(&mut folder.command("mkfifo", &["pipe"]), "").exits(0);
    folder
}

fn start(folder: &Folder, args: &[&str]) -> Child {
    let mut command = folder.command(BINARY, args);
    command.stderr(Stdio::piped()).spawn().unwrap()
}

fn entries(folder: &Folder) -> usize {
    fs::read_dir(folder.path("app")).unwrap().count()
}

fn wait_for(fix: &mut Child, holds: impl Fn() -> bool) {
    while !holds() && fix.try_wait().unwrap().is_none() {
        thread::yield_now();
    }
}

fn start_and_stage(folder: &Folder) -> Child {
    let mut fix = start(folder, &["fix", "app", "--report-file=pipe"]);
    wait_for(&mut fix, || entries(folder) == 4);
    fix
}

fn signal(folder: &Folder, fix: &Child, name: &str) {
    let script = format!("kill -s {name} {}", fix.id());
    run(&mut folder.command("sh", &["-c", &script]), "").exits(0);
}

#[track_caller]
fn refusal(fix: Child) -> String {
    let output = fix.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_file_that_changed_or_vanished_stops_every_write() {
    let edited = ROLE.replace("manager", "steward");
    for (now, cause) in [
        (Some(edited), "the file changed"),
        (None, "the file vanished"),
    ] {
        let folder = two_roles_and_a_pipe();
        let fix = start(&folder, &["fix", "app", "pipe"]);
        let pipe = File::create(folder.path("pipe")).unwrap();
        let b = folder.path("app/b.yaml");
        match &now {
            Some(content) => fs::write(&b, content).unwrap(),
            None => fs::remove_file(&b).unwrap(),
        }
        drop(pipe);

        let said = refusal(fix);
        assert_has(&said, &format!("cannot write app/b.yaml: {cause}"));
        assert_has(&said, "no file was changed");
        assert_eq!(folder.read("app/a.yaml"), ROLE);
        assert_eq!(fs::read_to_string(&b).ok(), now);
        assert_eq!(entries(&folder), 1 + now.iter().count());
    }
}

#[test]
fn a_late_change_is_kept_and_the_files_already_written_are_named() {
    let folder = two_roles_and_a_pipe();
    let fix = start_and_stage(&folder);
    fs::write(folder.path("app/b.yaml"), "# Mine.\n").unwrap();
    folder.read("pipe");

    let said = refusal(fix);
    assert_has(&said, "cannot write app/b.yaml: the file changed");
    assert_has(&said, "stopped after writing app/a.yaml");
    assert_eq!(folder.read("app/a.yaml"), repaired());
    assert_eq!(folder.read("app/b.yaml"), "# Mine.\n");
    assert_eq!(entries(&folder), 2);
}

#[test]
fn a_signal_leaves_no_staged_file() {
    for (name, number) in [("HUP", 1), ("INT", 2), ("TERM", 15)] {
        let folder = two_roles_and_a_pipe();
        let mut fix = start_and_stage(&folder);
        signal(&folder, &fix, name);
        assert_eq!(fix.wait().unwrap().signal(), Some(number));
        assert_eq!(entries(&folder), 2);
        assert_eq!(folder.read("app/a.yaml"), ROLE);
    }
}

#[test]
fn under_nohup_a_hangup_changes_nothing() {
    let folder = two_roles_and_a_pipe();
    let mut nohup = folder.command("nohup", &[BINARY, "fix", "app", "--report-file=pipe"]);
    let mut fix = nohup
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_for(&mut fix, || entries(&folder) == 4);
    signal(&folder, &fix, "HUP");
    folder.read("pipe");
    assert!(fix.wait().unwrap().success());
    assert_eq!(folder.read("app/a.yaml"), repaired());
}

#[test]
fn a_signal_between_renames_names_exactly_the_files_written() {
    let names: Vec<_> = (0..400).map(|it| format!("app/{it:03}.yaml")).collect();
    let files: Vec<_> = names.iter().map(|name| (name.as_str(), ROLE)).collect();
    let folder = Folder::with(&files);
    let mut fix = start(&folder, &["fix", "--quiet", "app"]);
    wait_for(&mut fix, || folder.read(&names[0]) != ROLE);
    if fix.try_wait().unwrap().is_none() {
        signal(&folder, &fix, "TERM");
    }

    let output = fix.wait_with_output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(folder.read(&names[0]), repaired());
    for name in &names {
        let is_reported = output.status.success() || said.contains(name);
        assert_eq!(folder.read(name) == repaired(), is_reported, "{name}");
    }
    assert_eq!(entries(&folder), names.len());
}

#[test]
fn a_read_only_file_is_replaced_with_a_warning_and_stays_read_only() {
    let folder = Folder::with(&[("role.yaml", ROLE)]);
    let path = folder.path("role.yaml");
    fs::set_permissions(&path, Permissions::from_mode(0o444)).unwrap();
    let (run, findings) = folder.run_with_findings(&["fix", "--skip=input", "."]);
    assert_has(&run.exits(0).stderr, "read-only");
    let found = findings.list(&["severity", "code", "file"]);
    assert!(
        found.contains(&"warning read-only-file role.yaml".into()),
        "{found:?}"
    );
    assert_eq!(folder.read("role.yaml"), repaired());
    assert!(fs::metadata(&path).unwrap().permissions().readonly());
}

#[test]
fn a_link_out_of_the_named_folder_is_followed_with_a_warning() {
    for (args, warns, repairs) in [
        (&["app"][..], true, true),
        (&["app", "common"], false, true),
        (&["app/link.yaml"], false, true),
        (&["app", "--exclude=link.yaml"], false, false),
        (&["app", "--exclude=common"], false, false),
    ] {
        let folder = Folder::with(&[("common/role.yaml", ROLE), ("app/notes.txt", "")]);
        symlink("../common/role.yaml", folder.path("app/link.yaml")).unwrap();
        let (run, findings) = folder.run_with_findings(&[&["fix"], args].concat());
        let run = run.exits(0);
        let found = findings.list(&["severity", "code", "file"]);
        let warning = "warning link-out-of-folder common/role.yaml".into();
        assert_eq!(found.contains(&warning), warns, "{found:?}");
        if warns {
            findings.assert_names("link-out-of-folder", &["app/link.yaml"]);
            assert_has(&run.stderr, "app/link.yaml");
        }
        assert_eq!(folder.read("common/role.yaml") == repaired(), repairs);
    }
}

#[test]
fn a_hard_link_is_split_with_a_warning() {
    let folder = Folder::with(&[("app/role.yaml", ROLE)]);
    fs::hard_link(folder.path("app/role.yaml"), folder.path("role.old")).unwrap();
    let (run, findings) = folder.run_with_findings(&["fix", "app"]);
    run.exits(0);
    let found = findings.list(&["severity", "code", "file"]);
    assert!(
        found.contains(&"warning hard-link-split app/role.yaml".into()),
        "{found:?}"
    );
    assert_eq!(folder.read("app/role.yaml"), repaired());
    assert_eq!(folder.read("role.old"), ROLE);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_keeps_its_acl_and_gains_none_from_its_folder() {
    const ACL: &str = "system.posix_acl_access";
    // The kernel's form of `user::rw-,user:1234:rw-,group::---,mask::rw-,other::---`.
    let entries = [
        (1, 6, u32::MAX),
        (2, 6, 1234),
        (4, 0, u32::MAX),
        (16, 6, u32::MAX),
        (32, 0, u32::MAX),
    ];
    let mut acl = 2_u32.to_le_bytes().to_vec();
    for (tag, permissions, id) in entries {
        acl.extend([tag, 0, permissions, 0].into_iter().chain(id.to_le_bytes()));
    }
    let folder = Folder::with(&[("app/shared.yaml", ROLE), ("app/plain.yaml", ROLE)]);
    let [shared, plain] = ["app/shared.yaml", "app/plain.yaml"].map(|it| folder.path(it));
    xattr::set(&shared, ACL, &acl).unwrap();
    xattr::set(&shared, "user.team", b"shop").unwrap();
    xattr::set(folder.path("app"), "system.posix_acl_default", &acl).unwrap();

    folder.run(&["fix", "app"]).exits(0);
    assert_eq!(folder.read("app/shared.yaml"), repaired());
    assert_eq!(xattr::get(&shared, ACL).unwrap(), Some(acl));
    assert_eq!(xattr::get(&shared, "user.team").unwrap().unwrap(), b"shop");
    assert_eq!(folder.read("app/plain.yaml"), repaired());
    assert_eq!(xattr::get(&plain, ACL).unwrap(), None);
}
