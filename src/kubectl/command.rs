//! Runs one kubectl command, and tells a server that refuses from one that cannot be reached.

use std::io::Write;
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result, anyhow, bail};
use itertools::Itertools;
use serde::de::DeserializeOwned;

use crate::error::{Cause, Error};
use crate::system::{io, signals};
use crate::text::printable;
use crate::yaml::{Node, Stream};

/// How kubectl starts each line that gives an API server's answer.
const SERVER_ERROR: &str = "Error from server";
const FORBIDDEN: &str = "Error from server (Forbidden)";
/// Without it, kubectl waits for ever on a server that has stopped answering.
const REQUEST_TIMEOUT: &str = "--request-timeout=60s";

/// kubectl, for one context of the user's kubeconfig.
#[derive(Clone, Copy)]
pub(super) struct Kubectl<'a> {
    pub context: &'a str,
}

/// What a command printed. kubectl goes on after a refusal, so there may be both.
pub(super) struct Answer {
    pub text: String,
    /// The server's message for each request that it refused.
    pub refusals: Vec<String>,
}

/// The standard output of a command that succeeded, or that and its standard error.
struct Output {
    stdout: String,
    stderr_if_failed: Option<String>,
}

impl Kubectl<'_> {
    /// Fails unless the server answers. So that no name is read as a flag, join it to its own flag,
    /// as in `--namespace=NAME`, put it after `--`, or send it in `input`.
    pub fn ask(self, arguments: &[&str], input: &str) -> Result<Answer> {
        self.run_expecting(SERVER_ERROR, arguments, input)
    }

    /// As [`Self::ask`], for what every working cluster has. A load balancer that has lost its API
    /// server answers too, so any error but Forbidden is a failure.
    pub fn ask_for_basics(self, arguments: &[&str]) -> Result<Answer> {
        self.run_expecting(FORBIDDEN, arguments, "")
    }

    /// `refusal` is the start of the lines on standard error that are no reason to fail.
    fn run_expecting(self, refusal: &str, arguments: &[&str], input: &str) -> Result<Answer> {
        let context = format!("--context={}", self.context);
        let output = run(&[&[&*context, REQUEST_TIMEOUT], arguments].concat(), input)?;
        let mut refusals = Vec::new();
        if let Some(stderr) = &output.stderr_if_failed {
            let answers = stderr.lines().filter(|it| it.starts_with(refusal));
            let messages = answers.map(|it| it.split_once(": ").map_or(it, |(_, rest)| rest));
            refusals.extend(messages.unique().map(str::to_owned));
            if refusals.is_empty() {
                let (context, reason) = (printable(self.context), reason(stderr));
                bail!("cannot read the cluster of the context {context}. kubectl says: {reason}");
            }
        }
        Ok(Answer {
            text: output.stdout,
            refusals,
        })
    }

    /// Runs `kubectl get`, and reads what the Go template `item` prints for each object: nothing,
    /// or a line that is one item of a YAML list. Returns those items, and the server's refusals.
    ///
    /// If a template fails, kubectl prints the whole object. So it must test each optional field.
    pub fn get<T: DeserializeOwned>(
        self,
        item: &str,
        arguments: &[&str],
        input: &str,
    ) -> Result<(Vec<T>, Vec<String>)> {
        let template = format!("--output=go-template={{{{range .items}}}}{item}{{{{end}}}}");
        let get = ["get", &template, "--allow-missing-template-keys=true"];
        let answer = self.ask(&[&get, arguments].concat(), input)?;
        // A parser's own error could quote the text.
        let unreadable = || anyhow!("cannot read the output of `kubectl get`");
        let stream = Stream::parse(&answer.text).map_err(|_| unreadable())?;
        let items = stream.roots().flat_map(Node::items);
        let items = items.map(|it| serde_json::from_value(it.to_value()).map_err(|_| unreadable()));
        Ok((items.try_collect()?, answer.refusals))
    }
}

/// The name and the default namespace of a context, or of the current one. No server is asked.
///
/// With no current context, any other command would try `localhost:8080`.
pub(super) fn read_context(name: Option<&str>) -> Result<(String, String)> {
    let fields = r#"--output=jsonpath={.contexts[0].context.namespace}{"\n"}{.current-context}"#;
    let context = name.map(|it| format!("--context={it}"));
    let mut arguments = vec!["config", "view", "--minify", fields];
    arguments.extend(context.as_deref());
    let output = run(&arguments, "")?;
    if let Some(stderr) = output.stderr_if_failed {
        let what = name.map_or("a current context".to_owned(), |it| {
            format!("the context {}", printable(it))
        });
        bail!(
            "kubectl cannot find {what}, and says: {}\nChoose one from `kubectl config get-contexts`, \
             and give it as `--context NAME`.",
            reason(&stderr)
        );
    }
    let (namespace, current) = output.stdout.split_once('\n').unwrap_or_default();
    let namespace = Some(namespace).filter(|it| !it.is_empty());
    Ok((
        name.unwrap_or(current).to_owned(),
        namespace.unwrap_or("default").to_owned(),
    ))
}

/// A failure to read the cluster as the library's error, which a ResourceList gets among its results.
#[expect(clippy::needless_pass_by_value, reason = "it is for `map_err`")]
pub fn error(error: anyhow::Error) -> Error {
    Cause::Cluster(format!("{error:#}")).into()
}

/// kubectl's own message, which comes after any lines of its log.
fn reason(stderr: &str) -> String {
    let last = stderr.lines().map(str::trim).rfind(|it| !it.is_empty());
    printable(last.unwrap_or("nothing"))
}

fn run(arguments: &[&str], input: &str) -> Result<Output> {
    let mut command = Command::new("kubectl");
    command
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = signals::spawn(&mut command)
        .map_err(|error| anyhow!("cannot run kubectl: {error}. Put kubectl on krm-mend's PATH."))?;
    let pipes = child.stdin.take().zip(child.stdout.take());
    let ((mut stdin, stdout), stderr) = pipes.zip(child.stderr.take()).expect("all are piped");
    let (stdout, stderr) = thread::scope(|scope| {
        // kubectl may fail before it has read everything, and then says why.
        scope.spawn(move || stdin.write_all(input.as_bytes()).ok());
        let stderr = scope.spawn(|| io::read(stderr, 0));
        let stdout = io::read(stdout, 0);
        (stdout, stderr.join().expect("reading does not panic"))
    });
    let has_failed = !child.wait()?.success();
    let text = |bytes: Result<Vec<u8>>| {
        let bytes = bytes.context("cannot read the output of kubectl")?;
        anyhow::Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok(Output {
        stdout: text(stdout)?,
        stderr_if_failed: has_failed.then_some(text(stderr)?),
    })
}
