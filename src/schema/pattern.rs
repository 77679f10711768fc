//! Finds syntax in a schema's `pattern` that Go's `regexp` cannot compile, such as the lookahead
//! `(?=a)`. The API server refuses a CRD with such a pattern.
//!
//! Rust's `regex` parser cannot be used for this: unlike Go, it refuses `{` and `[[]`, and accepts
//! `\u0041` and `(?x)`. The syntax is described at <https://pkg.go.dev/regexp/syntax>.

use super::unicode_classes;

/// A construct that Go refuses, as it would follow "the pattern has".
type Unsupported = &'static str;

const UNMATCHED: Unsupported = "an unmatched bracket";
const BAD_ESCAPE: Unsupported = "an unknown escape";
const BAD_RANGE: Unsupported = "a character range that is backward or ends in a class";

/// The limit of a count such as `{1000}`, and of the product of nested ones.
const MAX_REPEATS: u32 = 1000;

const POSIX_CLASSES: &str =
    "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";

/// Describes the first construct in `pattern` that Go is certain to refuse.
pub fn unsupported_construct(pattern: &str) -> Option<Unsupported> {
    Parser { rest: pattern }.expression().err()
}

/// How often the most repeated part of a group is repeated: 6 for `(a{2}b){3}`.
#[derive(Default)]
struct Repeats {
    /// The most of any item before the last.
    earlier: u32,
    /// That of the last item, to which a following `*` or `{2}` applies. `None` after `(` and `|`.
    last: Option<u32>,
}

impl Repeats {
    fn most(&self) -> u32 {
        self.earlier.max(self.last.unwrap_or(1))
    }

    fn push(&mut self, item: Option<u32>) {
        (self.earlier, self.last) = (self.most(), item);
    }
}

struct Parser<'p> {
    rest: &'p str,
}

impl<'p> Parser<'p> {
    fn expression(&mut self) -> Result<(), Unsupported> {
        let (mut group, mut outer_groups) = (Repeats::default(), Vec::new());
        let mut follows_repeat = false;
        loop {
            if let Some(count) = self.repeat()? {
                if std::mem::replace(&mut follows_repeat, true) {
                    return Err("a possessive or doubled repeat");
                }
                let total = count * group.last.ok_or("a repeat without an operand")?;
                if total > MAX_REPEATS {
                    return Err("nested repeats that multiply to more than 1000");
                }
                group.last = Some(total.max(1));
                continue;
            }
            follows_repeat = false;
            if self.eat(r"\Q") {
                let literal = self.until(r"\E");
                if !literal
                    .unwrap_or_else(|| std::mem::take(&mut self.rest))
                    .is_empty()
                {
                    group.push(Some(1));
                }
            } else if self.eat("(") {
                if self.opens_group()? {
                    outer_groups.push(std::mem::take(&mut group));
                }
            } else if self.eat(")") {
                let inner = group.most();
                group = outer_groups.pop().ok_or(UNMATCHED)?;
                group.push(Some(inner));
            } else if self.eat("|") {
                group.push(None);
            } else if !self.rest.is_empty() {
                self.single_item()?;
                group.push(Some(1));
            } else if outer_groups.is_empty() {
                return Ok(());
            } else {
                return Err(UNMATCHED);
            }
        }
    }

    /// Reads a repeat such as `*` or `{2,5}?`, if one is next, and returns its largest count.
    fn repeat(&mut self) -> Result<Option<u32>, Unsupported> {
        let (least, most) = if self.eat_any(&["*", "+", "?"]) {
            (1, 1)
        } else if let Some(counts) = self.counts() {
            counts
        } else {
            return Ok(None);
        };
        self.eat("?");
        match (least, most) {
            _ if least.max(most) > MAX_REPEATS => Err("more than 1000 repeats"),
            _ if least > most => Err("a repeat whose minimum is above its maximum"),
            _ => Ok(Some(most)),
        }
    }

    /// Reads `{2}`, `{2,}` or `{2,5}`. Any other `{`, as in `{,5}` or `{02}`, is a plain character.
    fn counts(&mut self) -> Option<(u32, u32)> {
        let number = |digits: &str| {
            let is_digits = !digits.is_empty() && !digits.contains(',');
            let is_number = is_digits && (digits == "0" || !digits.starts_with('0'));
            is_number.then(|| digits.parse().unwrap_or(u32::MAX))
        };
        let inside = self.rest.strip_prefix('{')?;
        let (counts, rest) = inside.split_at(inside.find(|it| !matches!(it, '0'..='9' | ','))?);
        let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
        let most = if most.is_empty() { least } else { most };
        let counts = number(least).zip(number(most))?;
        self.rest = rest.strip_prefix('}')?;
        Some(counts)
    }

    /// Reads what follows a `(`. Returns false for flags such as `(?i)`, which open no group.
    fn opens_group(&mut self) -> Result<bool, Unsupported> {
        if !self.eat("?") {
            return Ok(true);
        }
        if self.eat_any(&["=", "!", "<=", "<!"]) {
            return Err("lookahead or lookbehind");
        }
        if self.eat_any(&["P<", "<"]) {
            let is_word = |it: char| it.is_ascii_alphanumeric() || it == '_';
            let name = self.until(">").unwrap_or_default();
            let is_valid = !name.is_empty() && name.chars().all(is_word);
            return is_valid.then_some(true).ok_or("an invalid group name");
        }
        let flags = |parser: &mut Self| {
            let before = parser.rest.len();
            parser.rest = parser.rest.trim_start_matches(['i', 'm', 's', 'U']);
            before - parser.rest.len()
        };
        flags(self);
        let clears_nothing = self.eat("-") && flags(self) == 0;
        match self.next() {
            Some(end @ (':' | ')')) if !clears_nothing => Ok(end == ':'),
            _ => Err("an unknown flag or a Perl-style group"),
        }
    }

    /// Reads one character, anchor or class.
    fn single_item(&mut self) -> Result<(), Unsupported> {
        if self.eat("[") {
            self.bracketed_class()?;
        } else if !self.eat_any(&[r"\A", r"\b", r"\B", r"\z"]) && !self.escaped_class()? {
            self.character()?;
        }
        Ok(())
    }

    /// Reads the rest of a class such as `[^a-z\d[:space:]]`. A `]` that comes first is a character.
    fn bracketed_class(&mut self) -> Result<(), Unsupported> {
        self.eat("^");
        loop {
            if !self.posix_class()? && !self.escaped_class()? {
                let low = self.character()?;
                if !self.rest.starts_with("-]") && self.eat("-") {
                    let is_backward = self.escaped_class()? || self.character()? < low;
                    if is_backward {
                        return Err(BAD_RANGE);
                    }
                }
            }
            if self.eat("]") {
                return Ok(());
            }
        }
    }

    /// Reads a class such as `[:alpha:]`, if one is next.
    fn posix_class(&mut self) -> Result<bool, Unsupported> {
        let inside = self.rest.strip_prefix("[:");
        let Some((name, rest)) = inside.and_then(|it| it.split_once(":]")) else {
            return Ok(false);
        };
        self.rest = rest;
        let name = name.strip_prefix('^').unwrap_or(name);
        let is_known = POSIX_CLASSES.split(' ').any(|it| it == name);
        is_known.then_some(true).ok_or("an unknown POSIX class")
    }

    /// Reads a class such as `\d`, `\pL` or `\p{Greek}`, if one is next.
    fn escaped_class(&mut self) -> Result<bool, Unsupported> {
        if !self.eat_any(&[r"\p", r"\P"]) {
            return Ok(self.eat_any(&[r"\d", r"\D", r"\s", r"\S", r"\w", r"\W"]));
        }
        let name = if self.eat("{") {
            self.until("}")
        } else {
            self.take(1)
        };
        let name = name.map(|it| it.strip_prefix('^').unwrap_or(it));
        let is_known = name.is_some_and(unicode_classes::exists);
        is_known.then_some(true).ok_or("an unknown Unicode class")
    }

    /// Reads one character, which may be escaped, and returns its code.
    fn character(&mut self) -> Result<u32, Unsupported> {
        if !self.eat(r"\") {
            return self.next().map(u32::from).ok_or(UNMATCHED);
        }
        let is_octal = |it: &u8| matches!(it, b'0'..=b'7');
        let octal_digits = self.rest.bytes().take(3).take_while(is_octal).count();
        if octal_digits > 1 || self.rest.starts_with('0') {
            return code(self.take(octal_digits), 8);
        }
        Ok(match self.next().ok_or("a backslash at the end")? {
            '1'..='9' => return Err("a back reference"),
            'x' if self.eat("{") => code(self.until("}"), 16)?,
            'x' => code(self.take(2), 16)?,
            'a' => 0x07,
            't' => 0x09,
            'n' => 0x0a,
            'v' => 0x0b,
            'f' => 0x0c,
            'r' => 0x0d,
            other if other.is_ascii() && !other.is_ascii_alphanumeric() => other.into(),
            _ => return Err(BAD_ESCAPE),
        })
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let rest = self.rest.strip_prefix(prefix);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn eat_any(&mut self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|it| self.eat(it))
    }

    fn next(&mut self) -> Option<char> {
        let first = self.rest.chars().next()?;
        self.rest = &self.rest[first.len_utf8()..];
        Some(first)
    }

    fn take(&mut self, bytes: usize) -> Option<&'p str> {
        let (taken, rest) = self.rest.split_at_checked(bytes)?;
        self.rest = rest;
        Some(taken)
    }

    /// Reads past the next `end`, and returns the text before it.
    fn until(&mut self, end: &str) -> Option<&'p str> {
        let (before, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(before)
    }
}

/// The character that an octal or hexadecimal escape stands for.
fn code(digits: Option<&str>, radix: u32) -> Result<u32, Unsupported> {
    let digits = digits.filter(|it| !it.starts_with('+'));
    let code = digits.and_then(|it| u32::from_str_radix(it, radix).ok());
    code.filter(|it| *it <= char::MAX.into()).ok_or(BAD_ESCAPE)
}
