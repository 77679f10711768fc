//! Says why kustomize or Helm failed, without repeating Secret data.
//!
//! Their errors quote whole objects, patches, `literals` and lines of env files, as in `invalid
//! literal source hunter2, expected key=value`. No list of such errors could be complete. So only
//! phrases that are known to hold nothing but names, paths and line numbers are kept.

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use anyhow::{Error, anyhow};
use itertools::Itertools;
use regex::{Captures, Regex};

use crate::text::printable;

/// Regular expressions for the phrases to keep. `NAME` stands for a file, a field or an object's
/// ID, and `URL` for an address.
const SAFE_PHRASES: &[&str] = &[
    // Files and YAML
    r"(open|read|lstat|stat) NAME: (no such file or directory|permission denied)",
    r"no such file or directory|permission denied|no space left on device",
    r"yaml: line \d+|in File: NAME",
    r"(did not find|could not find) expected (key|node content|'.'( indicator| or '.')?)",
    r"mapping (values|keys) are not allowed in this context|unknown anchor",
    r"found (character that cannot start any token|unexpected end of stream|a tab character)",
    r#"(line \d+: )?mapping key "NAME" already defined at line \d+"#,
    r"cannot unmarshal \w+ into Go (struct field NAME|value) of type NAME",
    r#"unknown field "NAME"|unknown flag: --[\w-]+"#,
    // kustomize: loading
    r"from 'NAME': (missing (metadata.name|kind|Resource metadata))",
    r"invalid Kustomization|kustomization.yaml is empty|Found multiple kustomization files",
    r"missing (metadata.name|kind|Resource metadata)",
    r"unable to find one of 'kustomization.yaml', .{40,50} directory 'NAME'",
    r"cycle detected: candidate root 'NAME' contains visited root 'NAME'",
    r"expected kind (!= )?'Component' for path 'NAME'|new root 'NAME' cannot be absolute",
    r"may not add resource with an already registered id: NAME",
    r"external plugins disabled|must specify --enable-helm|unable to load builtin NAME",
    // kustomize: generators
    r"(secret|configmap) NAME illegally repeats the key|invalid literal source|expected key=value",
    r"has invalid utf8 bytes|is not a valid key name",
    r#"Kind:"\w+"|Name:"NAME"|does not exist; cannot merge or replace"#,
    r"behavior must be merge or replace",
    // kustomize: patches and transformers
    r"trouble configuring builtin \w+|unable to parse SM or JSON patch",
    r"(no|multiple) matches for Id NAME|must specify a target for JSON patch",
    r#"\w+ operation does not apply: doc is missing (path|key): "?NAME"?"#,
    r"error in \w+ for path: 'NAME'|Unable to remove nonexistent key|invalid index referenced",
    r"testing value NAME failed|namespace transformation produces ID conflict",
    r"fieldPath `NAME` is missing for replacement source NAME",
    r#"unable to find( or create)? field "?NAME"? in replacement target"#,
    r"(nothing selected by|multiple matches for selector) NAME|options.index \d+ is out of bounds",
    r"considering field 'NAME' of object NAME|wrong node kind: expected \w+ but got \w+",
    r"(field specified in )?var '\{\w+ NAME \{NAME\}\}' (not found|cannot be mapped to a field)",
    r"resource with name NAME does not match a config|already in kustomization file",
    // Git and HTTP
    r"URL|failed to run '(NAME)?git \w+|hit \w+ timeout|transport '\w+' not allowed",
    r"(?i:could not resolve host|no such host|connection (refused|reset)|couldn't connect)",
    r"(?i:authentication failed|unauthorized|forbidden|repository not found|i/o timeout)",
    r"could not read Username|couldn't find remote ref NAME|certificate signed by unknown authority",
    r#"status code:? \d{3}|404 Not Found|"NAME": executable file not found"#,
    // Helm
    r"(parse|execution) error at \(NAME:\d+(:\d+)?\)|YAML parse error on NAME",
    r"NAME/templates/NAME(:\d+){0,2}|at <\.[\w.]+>",
    r#"nil pointer evaluating interface \{\}\.\w+|function "\w+" not defined|no template "NAME""#,
    r"can't evaluate field \w+|wrong type for value|error calling \w+",
    r#"chart "NAME"( version "[^"]{1,40}")? not found|no chart (name|version) found"#,
    r"is not a valid chart repository or cannot be reached|Chart.yaml file is missing",
    r"chart requires kubeVersion: [\w .,<>=^~|*-]{1,60} which is incompatible with Kubernetes NAME",
    r"found in Chart.yaml, but missing in charts/ directory: NAME(, NAME)*",
    r"values don't meet the specifications of the schema|at '/NAME'",
    r"library charts are not installable|no cached repo found|no repository definition",
    r"no repo specified for pull, no chart found at 'NAME'|invalid release name",
];

static SAFE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = SAFE_PHRASES.join("|");
    let pattern = pattern.replace(
        "NAME",
        r"[A-Za-z0-9_./\\@+~=\[\]-]+(?::[A-Za-z\\][A-Za-z0-9_./\\\[\]-]*)*",
    );
    let pattern = pattern.replace(
        "URL",
        r#"(?:(?:access|Get|fetch|like) ['"]?)(?:https?|oci)://[^\s'"]+"#,
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Matches where a program starts to quote its input, through to the end of the quotation.
static QUOTATION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r#"(?s)node contents:.*|with config: `\n.*\n`|\[patch: .*|\[?\{".*|(?m:^# Warning[^\n]*)"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// The reason for a failure in one line, from a program's standard error.
pub fn without_secrets(stderr: &str) -> String {
    let stderr = QUOTATION.replace_all(stderr, " ");
    let phrases = SAFE
        .find_iter(&stderr)
        .map(|it| without_credentials(it.as_str()));
    let phrases = phrases.unique().collect_vec();
    // The innermost cause comes last.
    let reason = phrases[phrases.len().saturating_sub(5)..].join(": ");
    if reason.is_empty() {
        return "the message is not shown, because it may quote Secret data. Run the program \
                yourself to see the message"
            .to_owned();
    }
    printable(&reason)
}

/// The same for kustomize, with the folder that failed if that is not `root` itself.
pub fn of_kustomize(stderr: &str, root: &Path) -> String {
    let reason = without_secrets(stderr);
    // kustomize names each kustomization on the way to the one that failed.
    let stderr = QUOTATION.replace_all(stderr, " ");
    let innermost = stderr.rsplit_once("recursed accumulation of path '");
    match innermost.and_then(|(_, rest)| rest.split_once("': ")) {
        Some((folder, _)) if Path::new(folder) != root => {
            format!("{reason} (in {})", printable(folder))
        }
        _ => reason,
    }
}

/// The error with its paths given from the current folder, as findings give them.
pub fn with_relative_paths(error: &Error) -> Error {
    let here = env::current_dir()
        .and_then(fs::canonicalize)
        .unwrap_or_default();
    anyhow!(relative_to(&here, &format!("{error:#}")))
}

/// A path that has only `/` in common with `here` stays absolute.
fn relative_to(here: &Path, text: &str) -> String {
    let mut text = text.to_owned();
    let folders = here.ancestors().filter(|it| it.parent().is_some());
    for (depth, folder) in folders.enumerate() {
        let folder = regex::escape(&folder.to_string_lossy());
        let pattern = format!(r#"(^|[\s'"(]){folder}([/\\]|$|[\s'":)])"#);
        let pattern = Regex::new(&pattern).expect("the pattern is valid");
        let up = "../".repeat(depth);
        let shorten = |found: &Captures| match (&found[1], &found[2]) {
            (before, "/" | "\\") => format!("{before}{up}"),
            (before, after) if depth == 0 => format!("{before}.{after}"),
            (before, after) => format!("{before}{}{after}", up.trim_end_matches('/')),
        };
        text = pattern.replace_all(&text, shorten).into_owned();
    }
    text
}

/// `text` without a URL's user and password, and without any query but a Git `ref` or `version`.
pub fn without_credentials(text: &str) -> String {
    let (address, query) = text.split_once('?').unwrap_or((text, ""));
    let mut safe = match address.split_once("://") {
        // A password may have an unescaped `/`, so the user's part ends at the last `@`.
        Some((scheme, rest)) => format!("{scheme}://{}", rest.rsplit('@').next().unwrap_or(rest)),
        None => address.to_owned(),
    };
    let is_revision = |pair: &&str| pair.starts_with("ref=") || pair.starts_with("version=");
    if let Some(revision) = query.split('&').find(is_revision) {
        safe = format!("{safe}?{revision}");
    }
    safe
}
