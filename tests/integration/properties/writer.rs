//! Writes a value as YAML or JSON, in a style drawn afresh for every node.

use fastrand::Rng;
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::edits::pick;

/// One document, ending in a line break. With `shares`, it may have aliases and merge keys.
pub fn document(rng: &mut Rng, value: &Value, shares: bool) -> String {
    let mut writer = Writer {
        oddness: pick(rng, &[3, 6, 30]),
        rng,
        anchors: Vec::new(),
        shares,
    };
    let text = match writer.rng.u8(..10) {
        0 => value.to_string(),
        1 => pretty_json(value, pick(writer.rng, &["  ", "    ", "\t"])),
        2 => writer.flow(value, 0),
        _ => {
            let column = pick(writer.rng, &[0, 0, 0, 2]);
            " ".repeat(column) + &writer.block(value, column)
        }
    };
    // Unescaped, this is a line break to the independent reader.
    text.replace('\u{85}', "\\u0085") + "\n"
}

/// Tells the comments of [`document`] apart.
pub fn numbered(text: &str) -> String {
    let parts = text.split_inclusive('§').enumerate();
    let numbered = parts.map(|(number, part)| part.replace('§', &format!("§{number}§")));
    numbered.collect()
}

/// The number of a comment that `input` has and `output` has not.
pub fn lost_comment<'t>(input: &'t str, output: &str) -> Option<&'t str> {
    let mut numbers = input.split('§').skip(1).step_by(2);
    numbers.find(|number| !output.contains(&format!("# §{number}§")))
}

/// The text as another system or editor would save it.
pub fn saved(rng: &mut Rng, text: &str) -> String {
    let breaks = pick::<&[&str]>(rng, &[&["\n"], &["\n"], &["\r\n"], &["\n", "\r\n"]]);
    let mut text: String = text
        .lines()
        .flat_map(|line| [line, pick(rng, breaks)])
        .collect();
    // The last line break of a block scalar is part of its value.
    if rng.u8(..4) == 0 && !text.contains('|') {
        text.truncate(text.trim_end().len());
    }
    text
}

fn pretty_json(value: &Value, indent: &str) -> String {
    let mut bytes = Vec::new();
    let formatter = PrettyFormatter::with_indent(indent.as_bytes());
    value
        .serialize(&mut Serializer::with_formatter(&mut bytes, formatter))
        .unwrap();
    String::from_utf8(bytes).unwrap()
}

fn newline(column: usize) -> String {
    format!("\n{:column$}", "")
}

fn is_filled(value: &Value) -> bool {
    value.as_array().is_some_and(|items| !items.is_empty())
        || value.as_object().is_some_and(|entries| !entries.is_empty())
}

struct Writer<'r> {
    rng: &'r mut Rng,
    /// One choice in this many is the unusual one.
    oddness: u8,
    /// The value of `&aN`, once it has been written to its end.
    anchors: Vec<Option<Value>>,
    shares: bool,
}

impl Writer<'_> {
    fn odd(&mut self) -> bool {
        self.rng.u8(..self.oddness) == 0
    }

    fn rare(&mut self) -> bool {
        self.odd() && self.odd()
    }

    /// The end of a line, perhaps more lines without content, and the next line's indentation.
    fn line_break(&mut self, column: usize) -> String {
        let mut text = String::new();
        if self.odd() {
            text += pick(self.rng, &[" # § a: [note, ", "   # § - é", "  "]);
        }
        while self.odd() {
            text += pick(self.rng, &["\n", "\n# § {margin}", "\n        # § deep"]);
        }
        text + &newline(column)
    }

    /// An alias of an equal value, or else what `write` makes of an anchor or none.
    fn shared(&mut self, value: &Value, write: impl FnOnce(&mut Self, &str) -> String) -> String {
        let known = self
            .anchors
            .iter()
            .position(|it| it.as_ref() == Some(value));
        if let Some(number) = known.filter(|_| self.shares && self.rng.bool()) {
            return format!(" *a{number}");
        }
        if !self.odd() {
            return write(self, "");
        }
        let number = self.anchors.len();
        self.anchors.push(None);
        let text = write(self, &format!(" &a{number}"));
        self.anchors[number] = Some(value.clone());
        text
    }

    /// A mapping's entries, of which the first few may come through a merge key.
    fn entries(&mut self, value: &Value) -> Vec<(String, Value)> {
        let entries = value.as_object().into_iter().flatten();
        let mut entries: Vec<_> = entries.map(|(k, v)| (k.clone(), v.clone())).collect();
        let may_merge = self.shares && !entries.is_empty();
        let merged: Option<Value> = (may_merge && self.rare())
            .then(|| entries.drain(..self.rng.usize(1..=entries.len())).collect());
        let written = entries
            .into_iter()
            .map(|(key, value)| (self.string(&key), value));
        let merge = merged.map(|merged| ("<<".to_owned(), merged));
        merge.into_iter().chain(written).collect()
    }

    /// A collection whose first line is already indented to `column`.
    fn block(&mut self, value: &Value, column: usize) -> String {
        if !is_filled(value) {
            return self.flow(value, column);
        }
        let items = value.as_array().into_iter().flatten();
        let mut children: Vec<_> = items.map(|item| ("-".to_owned(), item.clone())).collect();
        for (key, value) in self.entries(value) {
            let lead = match self.rare() {
                true if self.rng.bool() => format!("? {key}{}:", newline(column)),
                true => format!("{key} :"),
                false => format!("{key}:"),
            };
            children.push((lead, value));
        }

        let mut text = String::new();
        let mut is_in_scalar = false;
        for (lead, child) in children {
            if is_in_scalar {
                text += &newline(column);
            } else if !text.is_empty() {
                text += &self.line_break(column);
            }
            let child = self.shared(&child, |writer, anchor| {
                anchor.to_owned() + &writer.block_child(&child, column, &lead, anchor.is_empty())
            });
            is_in_scalar = child.contains('|');
            text = text + &lead + &child;
        }
        text
    }

    /// What follows `lead`, which is a dash or a key at `column`.
    fn block_child(&mut self, value: &Value, column: usize, lead: &str, is_bare: bool) -> String {
        let indent = if self.odd() { self.rng.usize(1..7) } else { 2 };
        let inner = column + indent;
        match value {
            Value::Null if self.rng.bool() => String::new(),
            Value::String(text) if text.contains('\n') && self.rng.bool() => {
                let chomping = match text.len() - text.trim_end_matches('\n').len() {
                    0 => "-",
                    1 => "",
                    _ => "+",
                };
                let lines = text.lines().map(|line| match line {
                    "" => "\n".to_owned(),
                    _ => newline(inner) + line,
                });
                let is_evident = !text.starts_with(' ') && self.rng.bool();
                let indent = if is_evident {
                    String::new()
                } else {
                    indent.to_string()
                };
                let comment = if self.odd() { " # § header" } else { "" };
                format!(" |{indent}{chomping}{comment}{}", lines.collect::<String>())
            }
            _ if self.rare() => self.line_break(inner) + &self.flow(value, inner),
            _ if !is_filled(value) || self.odd() => format!(" {}", self.flow(value, inner)),
            _ if lead == "-" && is_bare && !self.odd() => {
                " ".repeat(indent) + &self.block(value, inner + 1)
            }
            Value::Array(_) if lead != "-" && self.rng.bool() => {
                self.line_break(column) + &self.block(value, column)
            }
            _ => self.line_break(inner) + &self.block(value, inner),
        }
    }

    /// A value in flow style, whose lines start at `column` or beyond.
    fn flow(&mut self, value: &Value, column: usize) -> String {
        let (brackets, children) = match value {
            Value::String(text) if self.rare() => {
                return format!("!!str {}", self.string(text));
            }
            Value::String(text) if text == "two words" && self.odd() => {
                return self.string(text).replace(' ', &newline(column + 1));
            }
            Value::String(text) => return self.string(text),
            Value::Null => return pick(self.rng, &["null", "~"]).to_owned(),
            Value::Array(items) => {
                let items = items.iter().map(|item| (String::new(), item.clone()));
                (["[", "]"], items.collect::<Vec<_>>())
            }
            Value::Object(_) => {
                let entries = self.entries(value).into_iter();
                (
                    ["{", "}"],
                    entries.map(|(key, it)| (key + ": ", it)).collect(),
                )
            }
            _ => return value.to_string(),
        };
        let is_tall = self.odd();
        let gap = |writer: &mut Self, column, usual: &str| {
            if is_tall == writer.rare() {
                usual.to_owned()
            } else {
                writer.line_break(column)
            }
        };
        let mut text = brackets[0].to_owned();
        let count = children.len();
        for (index, (lead, child)) in children.into_iter().enumerate() {
            text += &gap(self, column + 2, if index == 0 { "" } else { " " });
            let child = self.shared(&child, |writer, anchor| {
                format!("{anchor} {}", writer.flow(&child, column + 2))
            });
            text = text + &lead + child.trim_start();
            if self.rare() {
                text += &gap(self, column + 2, " ");
            }
            if index + 1 < count || self.odd() {
                text += ",";
            }
        }
        text + &gap(self, column, "") + brackets[1]
    }

    fn string(&mut self, text: &str) -> String {
        let is_word = text.starts_with(char::is_alphabetic)
            && text
                .chars()
                .all(|it| it.is_alphanumeric() || " -./=".contains(it))
            && !matches!(text, "on" | "no" | "true" | "false");
        if is_word && !self.odd() {
            text.to_owned()
        } else if !text.contains(char::is_control) && self.rng.bool() {
            format!("'{}'", text.replace('\'', "''"))
        } else {
            Value::from(text).to_string()
        }
    }
}
