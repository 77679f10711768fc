//! Test logs for `diagnose`: one error in the formats of ten loggers, and wrapped or coloured.

use fastrand::Rng;

pub const ERROR: &str = "secrets \"child\" is forbidden: cannot set blockOwnerDeletion if an \
                         ownerReference refers to a resource you can't set finalizers on: , <nil>";

/// `RAW` stands for the error, and `QUOTED` for the same in a string.
pub const FORMATS: [&str; 10] = [
    r#"{"level":"error","controllerGroup":"example.com","controllerKind":"Widget","error":QUOTED}"#,
    r#"{"log":"{\"reconcilerGroup\":\"example.com\",\"reconcilerKind\":\"Widget\",\"error\":\"secrets \\\"child\\\" is forbidden: cannot set blockOwnerDeletion\"}\n"}"#,
    r#"E0102 03:04:05.000006 1 controller.go:7] "error"=QUOTED "reconciler group"="example.com" "reconciler kind"="Widget""#,
    r#"2025-01-02T03:04:05Z ERROR Release failed {"apiVersion": "example.com/v1", "kind": "Widget", "error": QUOTED}"#,
    r#"I0102 03:04:05.000006 1 event.go:7] Event(v1.ObjectReference{Kind:"Widget", Name:"a", APIVersion:"example.com/v1"}): RAW"#,
    r#"{"level":"error","logger":"controllers.Widget","msg":QUOTED}"#,
    r#"time="03:04:05" level=error controller=widget-controller msg=QUOTED"#,
    "time=\"03:04:05\" msg=start widget=ops/a\nE0102 03:04:05.000006 1 queue.go:7] syncing 'ops/a': RAW",
    "1m   Warning   Failed   widget/a   RAW",
    "- apiVersion: v1\n  involvedObject:\n    apiVersion: example.com/v1\n    kind: Widget\n  kind: Event\n  message: QUOTED",
];

pub type Export = (&'static str, fn(&str) -> String);

/// What log viewers, web pages and mail programs make of a log.
pub const EXPORTS: [Export; 5] = [
    ("CSV", |log| {
        format!("time,line\n03:04:05,\"{}\"\n", log.replace('"', "\"\""))
    }),
    ("HTML", |log| {
        log.replace('"', "&quot;").replace('\'', "&#39;")
    }),
    ("curly quotes", |log| {
        log.replace('"', "”").replace('\'', "’")
    }),
    ("escapes", |log| {
        log.replace("\\\"", "\\u0022").replace('\'', "\\u0027")
    }),
    ("wrapped at words", |log| {
        let lines: Vec<_> = log.lines().map(|it| at_spaces(it, 60, "\n")).collect();
        lines.join("\n")
    }),
];

pub fn entry(format: &str) -> String {
    format
        .replace("RAW", ERROR)
        .replace("QUOTED", &format!("{ERROR:?}"))
}

/// A few copies of one entry, among entries about other kinds and bytes that are no text.
pub fn messy(rng: &mut Rng) -> Vec<u8> {
    let mut entry = entry(FORMATS[rng.usize(..FORMATS.len())]);
    if rng.bool() {
        entry = entry
            .replace("set block", "set \u{1b}[1;31mblock")
            .replace("Deletion", "Deletion\u{1b}[0m");
    }
    let width = rng.usize(40..120);
    let fold = [as_it_is, wrapped, indented][rng.usize(..3)];
    let lines: Vec<_> = entry.lines().map(|line| fold(line, width)).collect();
    let entry = lines
        .join("\n")
        .replace('\n', ["\n", "\r\n"][rng.usize(..2)]);

    let mut log = Vec::new();
    for _ in 0..rng.usize(1..4) {
        log.extend((0..rng.usize(..300)).map(|_| rng.u8(..)));
        log.extend(b"\n{\"level\":\"info\",\"controllerGroup\":\"\",\"controllerKind\":\"Pod\"}\n");
        log.extend(entry.bytes());
        log.extend(b"\n2025-01-02 INFO controllerKind=Node\n");
    }
    log
}

fn as_it_is(line: &str, _: usize) -> String {
    line.to_owned()
}

/// Wraps a line as a terminal does, even inside a word.
fn wrapped(line: &str, width: usize) -> String {
    let (mut text, mut column, mut is_in_code) = (String::new(), 0, false);
    for character in line.chars() {
        is_in_code |= character == '\u{1b}';
        if column >= width && !is_in_code {
            text.push('\n');
            column = 0;
        }
        text.push(character);
        column += usize::from(!is_in_code);
        is_in_code &= character != 'm';
    }
    text
}

/// Folds a line at spaces and indents the rest, as YAML does.
fn indented(line: &str, width: usize) -> String {
    at_spaces(line, width, "\n    ")
}

fn at_spaces(line: &str, width: usize, line_break: &str) -> String {
    let mut lines = vec![String::new()];
    for word in line.split_inclusive(' ') {
        if lines.last().unwrap().len() + word.len() > width {
            lines.push(String::new());
        }
        lines.last_mut().unwrap().push_str(word);
    }
    let lines = lines
        .iter()
        .map(|it| it.trim_end())
        .filter(|it| !it.is_empty());
    lines.collect::<Vec<_>>().join(line_break)
}
