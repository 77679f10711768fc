//! The syntax of a CronJob's `schedule` and `timeZone`.

use std::ops::RangeInclusive;

use super::format::{Verdict, ensure};

struct CronField {
    range: RangeInclusive<u64>,
    /// The names for the first values of the range.
    names: &'static str,
    detail: &'static str,
}

#[rustfmt::skip]
const FIELDS: [CronField; 5] = [
    CronField { range: 0..=59, names: "", detail: "the minute must be 0-59, or a range, list or step of those" },
    CronField { range: 0..=23, names: "", detail: "the hour must be 0-23, or a range, list or step of those" },
    CronField { range: 1..=31, names: "", detail: "the day of the month must be 1-31, or a range, list or step of those" },
    CronField { range: 1..=12, names: "jan feb mar apr may jun jul aug sep oct nov dec", detail: "the month must be 1-12 or jan-dec, or a range, list or step of those" },
    CronField { range: 0..=6, names: "sun mon tue wed thu fri sat", detail: "the day of the week must be 0-6 or sun-sat, or a range, list or step of those" },
];

const MACROS: &str = "yearly annually monthly weekly daily midnight hourly";

/// What the tz database has at its top: the areas, and the zones that are in none.
const TOP_LEVEL_ZONES: &str = "Africa America Antarctica Arctic Asia Atlantic Australia Brazil \
    Canada Chile Etc Europe Indian Mexico Pacific SystemV US CET CST6CDT Cuba EET EST EST5EDT \
    Egypt Eire Factory GB GB-Eire GMT GMT+0 GMT-0 GMT0 Greenwich HST Hongkong Iceland Iran Israel \
    Jamaica Japan Kwajalein Libya MET MST MST7MDT NZ NZ-CHAT Navajo PRC PST8PDT Poland Portugal \
    ROC ROK Singapore Turkey UCT UTC Universal W-SU WET Zulu localtime posix posixrules right";

pub fn has_time_zone(schedule: &str) -> bool {
    schedule.starts_with("TZ=") || schedule.starts_with("CRON_TZ=")
}

pub fn schedule(text: &str) -> Verdict {
    let zoned = text.split_once(' ').filter(|_| has_time_zone(text));
    let text = zoned.map_or(text, |(_, rest)| rest.trim());
    if let Some(interval) = text.strip_prefix("@every ") {
        return ensure(
            is_duration(interval),
            "@every takes a duration such as 1h30m",
        );
    }
    if let Some(name) = text.strip_prefix('@') {
        return ensure(
            MACROS.split(' ').any(|it| it == name),
            "must be @hourly, @daily, @weekly, @monthly, @yearly or five fields",
        );
    }
    let lists: Vec<_> = text.split_whitespace().collect();
    ensure(
        lists.len() == FIELDS.len(),
        "expected exactly 5 fields: minute, hour, day of the month, month and day of the week",
    )?;
    FIELDS.iter().zip(lists).try_for_each(|(field, list)| {
        let mut items = list.split(',').filter(|it| !it.is_empty());
        ensure(items.all(|item| field.accepts(item)), field.detail)
    })
}

impl CronField {
    /// Whether `item` is like `5`, `1-5`, `*` or `*/15`.
    fn accepts(&self, item: &str) -> bool {
        let (range, step) = item.split_once('/').unwrap_or((item, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let bounds = self.value(first).zip(self.value(last));
        step.parse().is_ok_and(|step: u64| step > 0)
            && (matches!(first, "*" | "?") || bounds.is_some_and(|(first, last)| first <= last))
    }

    fn value(&self, text: &str) -> Option<u64> {
        let mut names = self.names.split_whitespace().zip(self.range.clone());
        match names.find(|(name, _)| name.eq_ignore_ascii_case(text)) {
            Some((_, value)) => Some(value),
            None => text.parse().ok().filter(|it| self.range.contains(it)),
        }
    }
}

/// Whether Go's `time.ParseDuration` knows the units in `text`.
fn is_duration(text: &str) -> bool {
    let is_number = |it: char| it.is_ascii_digit() || it == '.';
    let is_unit = |it| matches!(it, "" | "ns" | "us" | "µs" | "μs" | "ms" | "s" | "m" | "h");
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let has_units = !text.ends_with(is_number) && text.split(is_number).all(is_unit);
    text == "0" || (text.starts_with(is_number) && has_units)
}

/// A misspelt city passes, because the zones are those of the server's own tz database.
pub fn time_zone(text: &str) -> Verdict {
    let (top, _) = text.split_once('/').unwrap_or((text, ""));
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "/.-_+".contains(it);
    ensure(
        TOP_LEVEL_ZONES.split(' ').any(|it| it == top) && text.chars().all(is_allowed),
        "must be a name from the tz database, such as Europe/Berlin or Etc/UTC",
    )
}
