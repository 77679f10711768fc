//! Random values and random edits to them. The splicer's fuzz target includes this file too.

use std::collections::BTreeMap;

use fastrand::Rng;
use krm_mend::internal::splice::{Edit, Path, Step};
use serde_json::{Value, json};

pub const KEYS: &[&str] = &[
    "a",
    "b",
    "kind",
    "rules",
    "zz",
    "x-k8s.io/y",
    "on",
    "a b",
    "über",
    "7",
];

/// Many of these need quotes, escapes or a block scalar.
const STRINGS: &[&str] = &[
    "word",
    "widgets/finalizers",
    "two words",
    "",
    "*",
    "no",
    "1.30",
    "a: b",
    "a #b",
    "it's",
    "\"",
    "[x]",
    "---",
    "日本語",
    "line\n",
    "one\ntwo",
    "gap\n\nend\n\n",
    " lead\nnext\n",
    "\u{85}",
];

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A value with up to `depth` levels of collections.
pub fn value(rng: &mut Rng, depth: usize) -> Value {
    match rng.u8(..if depth == 0 { 5 } else { 12 }) {
        0 => Value::Null,
        1 => pick(
            rng,
            &[&json!(true), &json!(false), &json!(443), &json!(-0.5)],
        )
        .clone(),
        2..5 => pick(rng, STRINGS).into(),
        5..8 => (0..rng.u8(..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => mapping(rng, depth),
    }
}

pub fn mapping(rng: &mut Rng, depth: usize) -> Value {
    (0..rng.u8(..5))
        .map(|_| (pick(rng, KEYS), value(rng, depth - 1)))
        .collect()
}

/// Edits that do not overlap, and what they should give, worked out without the splicer's model.
#[derive(Debug)]
pub struct Trial {
    pub edits: Vec<Edit>,
    pub intended: Value,
    /// For each value that comes from the document, where it is now and where it was.
    pub origins: Vec<(Path, Path)>,
}

impl Trial {
    pub fn new(rng: &mut Rng, document: &Value) -> Self {
        let mut chooser = Chooser {
            // One run in a few changes nearly everything, which is where neighbouring splices collide.
            rarity: pick(rng, &[1, 2, 4, 12]),
            copies: rng.bool(),
            rng,
            script: Script::default(),
            sources: Vec::new(),
            destinations: Vec::new(),
        };
        let root = Path::default();
        chooser.inside(&root, document);
        let mut script = chooser.finish();
        rng.shuffle(&mut script.edits);
        // Appended items keep the order of their edits.
        let appends = script.appended.iter();
        let appends = appends.map(|(list, item)| Edit::append(list.clone(), item.clone()));
        let edits = script.edits.iter().cloned().chain(appends).collect();

        let mut origins = Vec::new();
        let intended = script.inside(document, [&root, &root], &mut origins);
        Self {
            edits,
            intended,
            origins,
        }
    }
}

fn at<'v>(document: &'v Value, path: &Path) -> Option<&'v Value> {
    path.steps()
        .iter()
        .try_fold(document, |value, step| match step {
            Step::Key(key) => value.get(&**key),
            Step::Index(index) => value.get(index),
        })
}

enum Write {
    Set(Value),
    Copy(Path),
    Remove,
}

#[derive(Default)]
struct Script {
    edits: Vec<Edit>,
    writes: BTreeMap<Path, Write>,
    names: BTreeMap<Path, &'static str>,
    appended: Vec<(Path, Value)>,
    /// The places that are new, in the order in which they were chosen.
    created: Vec<Path>,
}

impl Script {
    fn set(&mut self, path: Path, value: Value) {
        self.edits.push(Edit::set(path.clone(), value.clone()));
        self.writes.insert(path, Write::Set(value));
    }

    fn remove(&mut self, path: Path) {
        self.edits.push(Edit::remove(path.clone()));
        self.writes.insert(path, Write::Remove);
    }

    /// What the edits beneath the path `old` make of its value, which ends up at `new`.
    fn inside(
        &self,
        document: &Value,
        [old, new]: [&Path; 2],
        origins: &mut Vec<(Path, Path)>,
    ) -> Value {
        let before = at(document, old);
        if before.is_some() {
            origins.push((new.clone(), old.clone()));
        }
        let (mut value, mut children) = match before {
            Some(Value::Object(entries)) => (
                json!({}),
                entries.keys().map(|key| old.key(key.clone())).collect(),
            ),
            Some(Value::Array(items)) => (
                json!([]),
                (0..items.len()).map(|it| old.index(it)).collect(),
            ),
            _ => (before.cloned().unwrap_or_default(), Vec::new()),
        };
        let is_child = |path: &&Path| {
            path.steps()
                .split_last()
                .is_some_and(|it| it.1 == old.steps())
        };
        children.extend(self.created.iter().filter(is_child).cloned());

        for child in &children {
            let name = match child.steps().last() {
                Some(Step::Key(key)) => Some(self.names.get(child).map_or(&**key, |name| name)),
                _ => None,
            };
            let length = value.as_array().map_or(0, Vec::len);
            let place = name.map_or_else(|| new.index(length), |name| new.key(name.to_owned()));
            let made = match self.writes.get(child) {
                Some(Write::Remove) => continue,
                Some(Write::Set(value)) => value.clone(),
                Some(Write::Copy(source)) => self.inside(document, [source, &place], origins),
                None => self.inside(document, [child, &place], origins),
            };
            match name {
                Some(name) => value[name] = made,
                None => push(&mut value, made),
            }
        }
        for (_, item) in self.appended.iter().filter(|(list, _)| list == old) {
            push(&mut value, item.clone());
        }
        value
    }
}

fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}

struct Chooser<'r> {
    rng: &'r mut Rng,
    rarity: u8,
    copies: bool,
    script: Script,
    /// Each with whether it may go.
    sources: Vec<(Path, bool)>,
    destinations: Vec<Path>,
}

impl Chooser<'_> {
    fn inside(&mut self, path: &Path, value: &Value) {
        match value {
            Value::Object(entries) => {
                let mut taken: Vec<&str> = entries.keys().map(String::as_str).collect();
                for (key, child) in entries {
                    let (child_path, name) = (path.key(key.clone()), pick(self.rng, KEYS));
                    let is_renamed = !taken.contains(&name) && self.rng.u8(..4 * self.rarity) == 0;
                    let stays = self.child(&child_path, child, !is_renamed);
                    if is_renamed || !stays {
                        taken.retain(|it| it != key);
                    }
                    if is_renamed {
                        taken.push(name);
                        self.script
                            .edits
                            .push(Edit::rename(child_path.clone(), name));
                        self.script.names.insert(child_path, name);
                    }
                }
                taken.extend(entries.keys().map(String::as_str));
                self.add_entries(path, taken);
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.child(&path.index(index), item, true);
                }
                self.add_items(path, items.len());
            }
            // Null becomes whichever collection is added to.
            Value::Null if path.steps().is_empty() => {}
            Value::Null if self.rng.bool() => self.add_entries(path, Vec::new()),
            Value::Null => self.add_items(path, 0),
            _ => {}
        }
    }

    /// False if it is removed.
    fn child(&mut self, path: &Path, value: &Value, may_go: bool) -> bool {
        match self.rng.u8(..4 * self.rarity) {
            0 if may_go => {
                self.script.remove(path.clone());
                return false;
            }
            1 => self.write(path.clone()),
            _ => {
                if self.copies && self.rng.u8(..3) == 0 {
                    self.sources.push((path.clone(), may_go));
                }
                self.inside(path, value);
            }
        }
        true
    }

    fn adds(&mut self) -> bool {
        self.rng.u8(..=2 * self.rarity) == 0
    }

    fn add_entries(&mut self, mapping: &Path, mut taken: Vec<&str>) {
        while self.adds() {
            let key = pick(self.rng, KEYS);
            if !taken.contains(&key) {
                taken.push(key);
                self.create(mapping.key(key));
            }
        }
    }

    fn add_items(&mut self, list: &Path, mut length: usize) {
        while self.adds() {
            if self.rng.bool() {
                self.script
                    .appended
                    .push((list.clone(), value(self.rng, 2)));
            } else {
                self.create(list.index(length));
                length += 1;
            }
        }
    }

    fn create(&mut self, path: Path) {
        self.script.created.push(path.clone());
        match self.rng.u8(..8) {
            0 => self.create(path.index(0)),
            1 => ["b", "a"]
                .into_iter()
                .for_each(|key| self.create(path.key(key))),
            _ => self.write(path),
        }
    }

    fn write(&mut self, path: Path) {
        if self.copies && self.rng.u8(..4) > 0 {
            self.destinations.push(path);
        } else {
            self.script.set(path, value(self.rng, 2));
        }
    }

    /// Finds a source for each destination.
    fn finish(mut self) -> Script {
        // Copies within copies multiply.
        let mut budget = 8;
        for to in self.destinations {
            // A source may only take in copies of later ones, so that none takes in itself.
            let holds = |(source, _): &(Path, bool)| to.steps().starts_with(source.steps());
            let first = self.sources.iter().rposition(holds).map_or(0, |it| it + 1);
            let Some((from, may_go)) = self
                .rng
                .choice(&self.sources[first..])
                .filter(|_| budget > 0)
            else {
                self.script.set(to, value(self.rng, 2));
                continue;
            };
            budget -= 1;
            let edit = match self.rng.u8(..6) {
                0..3 if *may_go => {
                    self.script.writes.insert(from.clone(), Write::Remove);
                    Edit::relocate
                }
                3 if *may_go => {
                    self.script.remove(from.clone());
                    Edit::copy
                }
                _ => Edit::copy,
            };
            self.script.edits.push(edit(from.clone(), to.clone()));
            self.script.writes.insert(to, Write::Copy(from.clone()));
        }
        self.script
    }
}
