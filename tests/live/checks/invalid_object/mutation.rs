//! The mistakes that people make in a manifest, made at random. Nothing here knows which of them a
//! server minds.

use std::collections::HashMap;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::objects::{self, escaped, unescaped};

/// The address of an object, which a client would use to find the API.
const ADDRESS: [&str; 4] = ["/apiVersion", "/kind", "/metadata", "/metadata/namespace"];

const NUMBERS: [i64; 10] = [-1, 0, 1, 2, 31, 101, 644, 3601, 70000, 3_000_000_000];
const WORDS: [&str; 12] = [
    "",
    "*",
    "None",
    "Always",
    "true",
    "0",
    "8080",
    "150%",
    "1GB",
    "0.5",
    "a b",
    "10.0.0.256",
];

pub struct Mutant {
    pub object: Value,
    /// The name of the mistake.
    pub mistake: &'static str,
    pub pointer: String,
}

/// Changes the value at a pointer. `None` if the mistake cannot be made there.
type Mistake = fn(&mut Mutator, &mut Value, &str) -> Option<()>;

const MISTAKES: [(&str, Mistake); 14] = [
    ("left out", |_, object, at| {
        objects::remove(object, at).map(drop)
    }),
    ("null", |_, object, at| {
        replace(object, at, |_| Some(Value::Null))
    }),
    ("emptied", |_, object, at| replace(object, at, emptied)),
    ("quotes", |_, object, at| replace(object, at, requoted)),
    ("wrong type", |it, object, at| {
        replace(object, at, |old| it.retyped(old))
    }),
    ("number or boolean", |it, object, at| {
        replace(object, at, |old| it.other_number(old))
    }),
    ("misspelt value", |it, object, at| {
        replace(object, at, |old| Some(it.misspelt(old.as_str()?).into()))
    }),
    ("odd value", |it, object, at| {
        replace(object, at, |old| {
            old.is_string().then(|| it.pick(&WORDS).into())
        })
    }),
    ("repeated item", |_, object, at| {
        replace(object, at, repeated)
    }),
    ("misspelt key", Mutator::misspell_key),
    ("indented too little", |_, object, at| {
        Mutator::outdent(object, at)
    }),
    ("indented too much", Mutator::indent),
    ("another object's value", Mutator::borrow_value),
    ("another object's field", Mutator::borrow_field),
];

pub struct Mutator {
    rng: Rng,
    /// Every value of the objects, by the last key on the way to it.
    values: HashMap<String, Vec<Value>>,
}

impl Mutator {
    pub fn new(seed: u64, all: &[&Value]) -> Self {
        let mut values = HashMap::<_, Vec<_>>::new();
        for object in all {
            for pointer in objects::pointers(object) {
                let value = object.pointer(&pointer).unwrap().clone();
                values.entry(place(&pointer)).or_default().push(value);
            }
        }
        let rng = Rng::with_seed(seed);
        Self { rng, values }
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    /// `original` with one mistake.
    pub fn mutate(&mut self, original: &Value) -> Mutant {
        let mut pointers = objects::pointers(original);
        pointers.retain(|it| !ADDRESS.contains(&&**it));
        loop {
            let ((mistake, make), pointer) = (self.pick(&MISTAKES), self.pick(&pointers));
            let mut object = original.clone();
            if make(self, &mut object, &pointer).is_some()
                && object != *original
                && object["metadata"]["namespace"] == original["metadata"]["namespace"]
                && (&object["apiVersion"], &object["kind"])
                    == (&original["apiVersion"], &original["kind"])
            {
                return Mutant {
                    object,
                    mistake,
                    pointer,
                };
            }
        }
    }

    fn retyped(&mut self, old: &Value) -> Option<Value> {
        let first = old.get(0).cloned().unwrap_or(json!("text"));
        let others = [
            json!([old]),
            json!({"name": old}),
            first,
            json!(true),
            json!(7),
            json!(1.5),
        ];
        Some(self.pick(&others)).filter(|new| new != old)
    }

    fn other_number(&mut self, old: &Value) -> Option<Value> {
        match old {
            Value::Bool(value) => Some(json!(!value)),
            Value::Number(_) => Some(self.pick(&NUMBERS).into()),
            _ => None,
        }
    }

    fn misspelt(&mut self, text: &str) -> String {
        let mut letters: Vec<_> = text.chars().collect();
        let at = self.rng.usize(..=letters.len());
        match self.rng.u8(..6) {
            0 => return text.to_lowercase(),
            1 => return text.to_uppercase(),
            2 => return format!("{text}{}", "x".repeat(self.pick(&[1, 16, 64, 254]))),
            3 if at < letters.len() => {
                letters.remove(at);
            }
            _ => letters.insert(
                at,
                self.pick(&['_', '.', '-', '/', ' ', ':', '+', '1', 'A']),
            ),
        }
        letters.into_iter().collect()
    }

    fn misspell_key(&mut self, object: &mut Value, at: &str) -> Option<()> {
        let (parent, key) = entry(object, at)?;
        let value = objects::remove(object, at)?;
        let key = escaped(&self.misspelt(&unescaped(key)));
        objects::set(object, &format!("{parent}/{key}"), value);
        Some(())
    }

    fn outdent(object: &mut Value, at: &str) -> Option<()> {
        let (mut parent, _) = entry(object, at)?;
        loop {
            parent = parent.rsplit_once('/')?.0;
            if object.pointer(parent)?.is_object() {
                return relocate(object, at, parent);
            }
        }
    }

    fn indent(&mut self, object: &mut Value, at: &str) -> Option<()> {
        let (parent, _) = entry(object, at)?;
        let siblings: Vec<_> = object
            .pointer(parent)?
            .as_object()?
            .keys()
            .map(String::as_str)
            .collect();
        let sibling = format!("{parent}/{}", escaped(self.pick(&siblings)));
        if sibling == at || !object.pointer(&sibling)?.is_object() {
            return None;
        }
        relocate(object, at, &sibling)
    }

    /// A value that is right somewhere else, which tests the checks that compare fields.
    fn borrow_value(&mut self, object: &mut Value, at: &str) -> Option<()> {
        let value = self.rng.choice(&self.values[&place(at)])?.clone();
        replace(object, at, |_| Some(value))
    }

    fn borrow_field(&mut self, object: &mut Value, at: &str) -> Option<()> {
        let other = self.rng.choice(&self.values[&place(at)])?.as_object()?;
        let (key, value) = self.rng.choice(other)?;
        let mapping = object.pointer_mut(at)?.as_object_mut()?;
        mapping.entry(key).or_insert_with(|| value.clone());
        Some(())
    }
}

/// The last key of a pointer, and `[]` if the value is an item of that key's list.
fn place(pointer: &str) -> String {
    let (parent, last) = pointer.rsplit_once('/').unwrap();
    match last.parse::<usize>() {
        Ok(_) if !parent.is_empty() => place(parent) + "[]",
        _ => last.to_owned(),
    }
}

/// The pointer of the mapping that holds a value, and the value's key. `None` for a list's item.
fn entry<'a>(object: &Value, at: &'a str) -> Option<(&'a str, &'a str)> {
    at.rsplit_once('/')
        .filter(|(parent, _)| object.pointer(parent).is_some_and(Value::is_object))
}

fn relocate(object: &mut Value, at: &str, mapping: &str) -> Option<()> {
    let (_, key) = at.rsplit_once('/')?;
    let value = objects::remove(object, at)?;
    objects::set(object, &format!("{mapping}/{key}"), value);
    Some(())
}

fn replace(object: &mut Value, at: &str, new: impl FnOnce(&Value) -> Option<Value>) -> Option<()> {
    let value = object.pointer_mut(at)?;
    *value = new(value)?;
    Some(())
}

fn emptied(old: &Value) -> Option<Value> {
    match old {
        Value::String(_) => Some(json!("")),
        Value::Array(_) => Some(json!([])),
        Value::Object(_) => Some(json!({})),
        _ => None,
    }
}

/// `80` for `"80"`, and the other way round.
fn requoted(old: &Value) -> Option<Value> {
    let is_typed = |it: &Value| it.is_number() || it.is_boolean();
    match old {
        Value::String(text) => serde_json::from_str(text).ok().filter(is_typed),
        _ => is_typed(old).then(|| old.to_string().into()),
    }
}

fn repeated(old: &Value) -> Option<Value> {
    let items = old.as_array()?;
    Some(items.iter().chain([items.first()?]).cloned().collect())
}
