//! Reads an object as the API server's Go types hold it, and collects the errors.
//!
//! In Go an unset string is `""`, so most checks cannot tell the two apart. A few fields are
//! pointers, where `""` or `0` is a value like any other. [`Field::is_empty`] asks the first
//! question, and [`Field::is_set`] the second.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::iter;
use std::ops::Range;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde_json::Value;

use super::error::{ErrorType, FieldError, Refusal};
use super::quantity::Quantity;
use crate::k8s::KubernetesVersion;
use crate::yaml::{Node, Path, Step};

/// The newest Kubernetes version whose server these checks were compared with.
const NEWEST_COMPARED: KubernetesVersion = KubernetesVersion::v1(34);

/// How many characters of a refused value an error shows.
const LONGEST_VALUE: usize = 70;

/// How many strings an error may rest on. It keeps a huge object from costing quadratic memory.
const MOST_INPUTS: usize = 64;

pub type Entries<'a> = IndexMap<Cow<'a, str>, Field<'a>, RandomState>;

/// The state of validating one object.
pub struct Validation {
    version: KubernetesVersion,
    /// Each field that was read, as its parent's index here and its own last step. Few fields have
    /// an error, so only those get a whole [`Path`].
    steps: RefCell<Vec<(Option<usize>, Step)>>,
    errors: RefCell<Vec<FieldError>>,
    has_wrong_type: Cell<bool>,
}

impl Validation {
    /// What `check` reports about the object, unless that cannot be decoded.
    pub fn run(node: Node, version: KubernetesVersion, check: impl Fn(Field)) -> Vec<FieldError> {
        let validation = Self {
            version,
            steps: RefCell::new(Vec::with_capacity(256)),
            errors: RefCell::default(),
            has_wrong_type: Cell::new(false),
        };
        check(Field {
            node,
            step: None,
            refusal: Some(Refusal::Always),
            validation: &validation,
        });
        if validation.has_wrong_type.get() {
            return Vec::new();
        }
        validation.errors.into_inner()
    }
}

/// A field of the object, which may be absent.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    node: Node<'a>,
    step: Option<usize>,
    /// What an error here, or in a field below, amounts to. `None` if the server does not check.
    refusal: Option<Refusal>,
    validation: &'a Validation,
}

/// Finding a field.
impl<'a> Field<'a> {
    /// The field below keys that are separated by dots, such as `spec.template`.
    pub fn get(self, keys: &'static str) -> Self {
        if !keys.as_bytes().contains(&b'.') {
            return self.key(keys);
        }
        keys.split('.').fold(self, Self::key)
    }

    /// The field at one key, which may have dots, as that of an annotation does.
    pub fn key(self, key: impl Into<Cow<'static, str>>) -> Self {
        let key = key.into();
        // Most fields that the checks ask for are below one that is absent.
        if !self.node.exists() {
            return self.child(self.node, Step::Key(key));
        }
        self.expect_type(self.node.is_mapping());
        self.child(self.node.get(&key), Step::Key(key))
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        self.expect_type(self.node.is_list());
        let items = self.node.items().enumerate();
        items.map(move |(index, node)| self.child(node, Step::Index(index)))
    }

    pub fn entries(self) -> Entries<'a> {
        self.expect_type(self.node.is_mapping());
        let mut entries = IndexMap::default();
        self.node.each_pair(&mut |key, node| {
            let step = Step::Key(key.to_string().into());
            entries.insert(key, self.child(node, step));
        });
        entries
    }

    pub fn if_set(self) -> Option<Self> {
        self.is_set().then_some(self)
    }

    /// This field, or `other` if this one is empty.
    pub fn or(self, other: Self) -> Self {
        if self.is_empty() { other } else { self }
    }

    fn child(self, node: Node<'a>, step: Step) -> Self {
        let mut steps = self.validation.steps.borrow_mut();
        steps.push((self.step, step));
        let step = Some(steps.len() - 1);
        Self { node, step, ..self }
    }

    fn path(self) -> Path {
        let steps = self.validation.steps.borrow();
        let upwards = iter::successors(self.step, |&step| steps[step].0);
        let mut path: Vec<_> = upwards.map(|step| steps[step].1.clone()).collect();
        path.reverse();
        Path::default().join(&path)
    }

    fn expect_type(self, has_type: bool) {
        if !has_type && self.is_set() {
            self.validation.has_wrong_type.set(true);
        }
    }
}

/// Reading its value.
impl<'a> Field<'a> {
    /// Whether the field is written, even as null. Only a map tells that from being unset.
    pub fn exists(self) -> bool {
        self.node.exists()
    }

    pub fn is_set(self) -> bool {
        !self.node.is_unset()
    }

    /// Whether the field is unset, `""`, `[]` or `{}`.
    pub fn is_empty(self) -> bool {
        if self.node.is_list() {
            self.node.items().next().is_none()
        } else if self.node.is_mapping() {
            self.node.entries().is_empty()
        } else {
            !self.is_set() || self.node.as_str() == Some("")
        }
    }

    pub fn count(self) -> usize {
        self.expect_type(self.node.is_list());
        self.node.items().count()
    }

    /// A string, or `""` if it is unset. A number or a boolean reads as it is written.
    pub fn text(self) -> &'a str {
        let text = self.node.as_written().filter(|_| self.is_set());
        self.expect_type(text.is_some());
        text.unwrap_or_default()
    }

    pub fn texts(self) -> impl Iterator<Item = &'a str> {
        self.items().map(Self::text)
    }

    /// Whether an int-or-string holds a string.
    pub fn is_string(self) -> bool {
        self.node.as_str().is_some()
    }

    /// An integer, with or without quotes. `None` if it is unset, or something like `${PORT}`.
    pub fn int(self) -> Option<i64> {
        match self.node.as_str() {
            Some(text) => text.parse().ok().filter(|it: &i64| it.to_string() == text),
            None if self.node.is_number() => self.node.to_value().as_i64(),
            None => None,
        }
    }

    /// Whether an integer that is not a pointer has no value.
    pub fn is_zero(self) -> bool {
        !self.is_set() || self.int() == Some(0)
    }

    pub fn bool(self) -> Option<bool> {
        let value = self.node.as_bool();
        let value = value.or_else(|| self.node.as_str()?.parse().ok());
        self.expect_type(value.is_some());
        value
    }

    pub fn is_true(self) -> bool {
        self.bool() == Some(true)
    }

    pub fn quantity(self) -> Option<Quantity> {
        match self.node.as_str() {
            Some(text) => Quantity::parse(text),
            None if self.node.is_number() => Quantity::parse(&self.node.to_value().to_string()),
            None => None,
        }
    }
}

/// Saying which servers make the checks that follow. A field below this one inherits that.
impl Field<'_> {
    pub fn is_since(self, minor: u16) -> bool {
        self.validation.version >= KubernetesVersion::v1(minor)
    }

    /// Checked only if `condition` holds.
    pub fn when(self, condition: bool) -> Self {
        let refusal = self.refusal.filter(|_| condition);
        Self { refusal, ..self }
    }

    /// Checked from Kubernetes 1.`minor` on.
    pub fn since(self, minor: u16) -> Self {
        self.when(self.is_since(minor))
    }

    /// Checked by the versions before Kubernetes 1.`minor`.
    pub fn before(self, minor: u16) -> Self {
        self.when(!self.is_since(minor))
    }

    /// A field that is behind a closed feature gate in these versions. An older server drops it, so
    /// there it reads as absent. In these it is not checked, but may satisfy another check.
    pub fn alpha_in(self, minors: Range<u16>) -> Self {
        let is_known = self.is_since(minors.start);
        let node = if is_known {
            self.node
        } else {
            self.node.absent()
        };
        Self { node, ..self }.since(minors.end)
    }

    pub fn is_checked(self) -> bool {
        self.refusal.is_some()
    }

    /// A check that a feature gate lifts: on request in these versions, and by default after them.
    pub fn relaxed_in(self, minors: Range<u16>) -> Self {
        let field = self.before(minors.end);
        field.by_default_if(self.is_since(minors.start))
    }

    pub fn on_create(self) -> Self {
        self.on_create_if(true)
    }

    pub fn on_create_if(self, condition: bool) -> Self {
        self.at_most(Refusal::OnCreate, condition)
    }

    pub fn by_default(self) -> Self {
        self.by_default_if(true)
    }

    pub fn by_default_if(self, condition: bool) -> Self {
        self.at_most(Refusal::ByDefault, condition)
    }

    /// A check of an enum or a union, to which a newer Kubernetes may have added a member.
    pub fn extensible(self) -> Self {
        self.by_default_if(self.validation.version > NEWEST_COMPARED)
    }

    fn at_most(self, weaker: Refusal, condition: bool) -> Self {
        let refusal = self
            .refusal
            .map(|it| if condition { it.max(weaker) } else { it });
        Self { refusal, ..self }
    }
}

/// Reporting an error.
impl<'a> Field<'a> {
    pub fn required(self, detail: impl Into<String>) -> Reported<'a> {
        self.report(ErrorType::Required, detail).incomplete()
    }

    pub fn invalid(self, detail: impl Into<String>) -> Reported<'a> {
        self.report(ErrorType::Invalid, detail)
    }

    pub fn forbidden(self, detail: impl Into<String>) -> Reported<'a> {
        self.report(ErrorType::Forbidden, detail)
    }

    pub fn report(self, error_type: ErrorType, detail: impl Into<String>) -> Reported<'a> {
        use ErrorType::{Duplicate, Invalid, NotFound, NotSupported};

        let Some(refusal) = self.refusal else {
            return Reported(None);
        };
        let shows_value = matches!(error_type, Duplicate | Invalid | NotFound | NotSupported);
        let text = self
            .node
            .as_written()
            .filter(|_| shows_value && self.is_set());
        let show = |text: &str| {
            if self.is_string() {
                quoted(text)
            } else {
                text.to_owned()
            }
        };
        let mut errors = self.validation.errors.borrow_mut();
        errors.push(FieldError {
            field: self.path(),
            error_type,
            value: text.map(show),
            detail: detail.into(),
            refusal,
            is_incomplete: false,
            intended: None,
            inputs: self.node.as_str().map(str::to_owned).into_iter().collect(),
        });
        Reported(Some((self.validation, errors.len() - 1)))
    }
}

/// An error that was just reported, to which a check may add. Empty if the server does not check.
pub struct Reported<'a>(Option<(&'a Validation, usize)>);

impl Reported<'_> {
    pub fn incomplete(self) -> Self {
        self.incomplete_if(true)
    }

    pub fn incomplete_if(self, condition: bool) -> Self {
        self.change(|error| error.is_incomplete = condition)
    }

    pub fn intended(self, value: Option<impl Into<Value>>) -> Self {
        self.change(|error| error.intended = value.map(Into::into))
    }

    /// Names the strings of other fields that led to the error.
    pub fn resting_on(self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let texts = texts.into_iter().take(MOST_INPUTS);
        let texts: Vec<_> = texts.map(|it| it.as_ref().to_owned()).collect();
        self.change(|error| error.inputs.extend(texts))
    }

    /// The error is about the field's key in a map, whatever its value is.
    pub fn about_key(self, key: &str) -> Self {
        self.change(|error| {
            error.value = Some(quoted(key));
            error.inputs = vec![key.to_owned()];
        })
    }

    /// The value may hold a password.
    pub fn redacted(self) -> Self {
        self.change(|error| error.value = None)
    }

    fn change(self, change: impl FnOnce(&mut FieldError)) -> Self {
        if let Some((validation, index)) = self.0 {
            change(&mut validation.errors.borrow_mut()[index]);
        }
        self
    }
}

/// `text` as a JSON string, shortened if it is long.
pub fn quoted(text: &str) -> String {
    let shown = match text.char_indices().nth(LONGEST_VALUE) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    };
    Value::from(shown).to_string()
}
