//! What every suite shares: running programs, and reading YAML with a parser that is not ours.

// Each test binary, and the benchmark, uses only a part of this module.
#![allow(dead_code)]

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use serde::Deserialize;
use serde_json::Value;

/// The binary under test.
pub const BINARY: &str = env!("CARGO_BIN_EXE_krm-mend");

/// How a program ended.
#[derive(Debug)]
pub struct Run {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Run {
    /// Standard output as text.
    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).expect("standard output is UTF-8")
    }

    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "standard error:\n{}", self.stderr);
        self
    }
}

/// Runs a command to its end with `input` on standard input.
pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Run {
    // A kustomize or kubectl that happens to be installed must not change a result.
    if command.get_program() == BINARY && command.get_envs().all(|(name, _)| name != "PATH") {
        command.env("PATH", "");
    }
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let mut stdin = child.stdin.take().unwrap();
    let input = input.as_ref();
    let output = thread::scope(|scope| {
        // A program may exit before it has read everything; its exit code tells why.
        scope.spawn(move || stdin.write_all(input).ok());
        child.wait_with_output().unwrap()
    });
    Run {
        code: output.status.code(),
        stdout: output.stdout,
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

/// Runs `krm-mend` with `input` on standard input.
pub fn krm_mend(args: &[&str], input: impl AsRef<[u8]>) -> Run {
    run(Command::new(BINARY).args(args), input)
}

/// The findings of a JSON report. A test that reads these does not depend on a message's wording.
#[derive(Debug, Deserialize)]
pub struct Findings {
    #[serde(rename = "findings")]
    all: Vec<Value>,
}

impl Findings {
    /// Each finding as the values of `keys`, joined by spaces. A null value is left out.
    pub fn list(&self, keys: &[&str]) -> Vec<String> {
        let line = |finding: &Value| {
            let values = keys.iter().map(|key| finding.get(key).expect(key));
            let words = values.filter(|it| !it.is_null()).map(|it| match it {
                Value::String(text) => text.clone(),
                other => other.to_string(),
            });
            words.collect::<Vec<_>>().join(" ")
        };
        self.all.iter().map(line).collect()
    }

    /// Asserts that one message of a finding with this code has all of `names`, such as files,
    /// fields and flags.
    #[track_caller]
    pub fn assert_names(&self, code: &str, names: &[&str]) {
        let with_code = self.all.iter().filter(|it| it["code"] == code);
        let mut messages = with_code.map(|it| it["message"].as_str().unwrap());
        assert!(
            messages.any(|message| names.iter().all(|name| message.contains(name))),
            "no {code} finding names {names:?}: {self:#?}"
        );
    }
}

/// Runs a `krm-mend` command with `--report-file`, and reads the report.
#[track_caller]
pub fn run_with_findings(command: &mut Command, input: impl AsRef<[u8]>) -> (Run, Findings) {
    let folder = tempfile::tempdir().unwrap();
    let report = folder.path().join("report.json");
    let run = run(command.arg("--report-file").arg(&report), input);
    assert!(report.exists(), "no report was written:\n{}", run.stderr);
    (run, serde_json::from_str(&read(report)).unwrap())
}

/// Runs `krm-mend` with `input` on standard input, and reads its report.
#[track_caller]
pub fn krm_mend_with_findings(args: &[&str], input: impl AsRef<[u8]>) -> (Run, Findings) {
    run_with_findings(Command::new(BINARY).args(args), input)
}

/// The documents of a YAML stream that are not empty, with merge keys applied.
pub fn documents(text: &str) -> Vec<Value> {
    serde_yaml::Deserializer::from_str(text)
        .map(|document| {
            let mut value = serde_yaml::Value::deserialize(document)
                .unwrap_or_else(|error| panic!("{error} in:\n{text}"));
            value.apply_merge().unwrap();
            serde_json::to_value(value).unwrap()
        })
        .filter(|value| !value.is_null())
        .collect()
}

/// The same for a real install. As in kubectl, the last of two keys wins, and `0755` is octal.
pub fn loose_documents(text: &str) -> Vec<Value> {
    let text = regex::Regex::new("([Mm]ode: 0)([0-7]+)")
        .unwrap()
        .replace_all(text, "${1}o$2");
    let all = serde_yaml::Deserializer::from_str(&text).map(|it| Value::deserialize(it).unwrap());
    all.flat_map(|it| documents(&serde_yaml::to_string(&it).unwrap()))
        .collect()
}

/// The documents whose text differs between two streams, before and after.
pub fn changed_documents(before: &str, after: &str) -> Vec<[Value; 2]> {
    let [before, after] = [before, after].map(|it| it.split("\n---").collect::<Vec<_>>());
    assert_eq!(before.len(), after.len());
    let changed = before
        .into_iter()
        .zip(after)
        .filter(|(old, new)| old != new);
    changed
        .map(|(old, new)| [old, new].map(|it| loose_documents(it).remove(0)))
        .collect()
}

/// A path below the repository's root.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The text of a file.
pub fn read(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// Writes a file, and the folders above it.
pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    let path = path.as_ref();
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// A program from the row `name` of `scripts/tools.txt`.
pub fn tool(name: &str, program: &str) -> PathBuf {
    let tools = env::var_os("KRM_MEND_TOOLS").expect("run this suite with scripts/test-real");
    let path = Path::new(&tools).join(name).join("bin").join(program);
    assert!(path.exists(), "{} is not installed", path.display());
    path
}

/// What a variable such as `KRM_MEND_CORPUS` names.
pub fn folder(variable: &str) -> PathBuf {
    let folder = env::var_os(variable);
    folder
        .unwrap_or_else(|| panic!("{variable} is not set"))
        .into()
}

/// The folder of real installs that `KRM_MEND_CORPUS` names.
pub fn corpus() -> PathBuf {
    folder("KRM_MEND_CORPUS")
}

pub fn corpus_files() -> Vec<PathBuf> {
    installs(&corpus())
}

/// A folder's YAML files in order of name.
pub fn installs(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "yaml")
        })
        .collect();
    assert!(!files.is_empty(), "{} has no .yaml file", folder.display());
    files.sort();
    files
}
