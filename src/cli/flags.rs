//! Gives clap a flag for each row of the table of settings.
//!
//! clap does not check the values. They go as text to the same parser that reads a config, so a
//! mistake gets the same message wherever it is written.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command, Error, FromArgMatches};

use crate::settings::{Layer, SETTINGS, ValueType, flag};

/// The values given for each setting, in order.
#[derive(Clone, Debug)]
pub struct SettingFlags(BTreeMap<&'static str, Vec<String>>);

impl SettingFlags {
    pub fn with(mut self, later: &Self) -> Self {
        for (name, values) in &later.0 {
            self.0.entry(name).or_default().extend_from_slice(values);
        }
        self
    }

    /// A list flag adds up when it is repeated; of any other, the last counts.
    pub fn layer(&self) -> Layer {
        let mut layer = Layer::default();
        layer.is_flags = true;
        for setting in SETTINGS {
            let place = format!("--{}", flag(setting.name));
            let values = self.0.get(setting.name).map_or(&[][..], Vec::as_slice);
            for value in values.iter().filter(|it| !it.is_empty()) {
                layer.arguments.extend([place.clone(), value.clone()]);
            }
            match setting.value_type {
                ValueType::List(_) if !values.is_empty() => layer.set(&place, setting.name, values),
                _ => values
                    .iter()
                    .for_each(|value| layer.set(&place, setting.name, &**value)),
            }
        }
        layer
    }
}

/// Turns `--assume-non-root true` into `--assume-non-root=true`, so that every setting's flag can be
/// followed by its value.
pub fn join_booleans(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let booleans = SETTINGS
        .iter()
        .filter(|it| matches!(it.value_type, ValueType::Boolean));
    let flags: Vec<OsString> = booleans
        .map(|it| format!("--{}", flag(it.name)).into())
        .collect();
    let mut joined = Vec::<OsString>::new();
    for argument in arguments {
        let is_value = ["true", "false", ""]
            .iter()
            .any(|it| argument.eq_ignore_ascii_case(it));
        match joined.last_mut() {
            Some(last) if is_value && flags.contains(last) => {
                last.push("=");
                last.push(argument);
            }
            _ => joined.push(argument),
        }
    }
    joined
}

impl clap::Args for SettingFlags {
    fn augment_args(command: Command) -> Command {
        command.args(SETTINGS.iter().map(|setting| {
            let arg = Arg::new(setting.name)
                .long(flag(setting.name))
                .help(setting.help)
                .help_heading("Settings")
                .action(ArgAction::Append);
            match setting.value_type {
                // PEM starts with dashes.
                ValueType::Text(form) => arg.value_name(form).allow_hyphen_values(true),
                // Without `require_equals`, the bare flag would take a path for its value.
                ValueType::Boolean => arg
                    .value_name("true|false")
                    .num_args(0..=1)
                    .require_equals(true)
                    .default_missing_value("true"),
                ValueType::List(form) => arg.value_name(form),
                ValueType::Choice(words) => arg.value_name("VALUE").value_parser(Suggested(words)),
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SettingFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let given = SETTINGS.iter().filter_map(|setting| {
            let values = matches.get_many::<String>(setting.name)?;
            Some((setting.name, values.cloned().collect()))
        });
        Ok(Self(given.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}

/// Shows values in help and completions, but accepts any.
#[derive(Clone)]
struct Suggested(&'static [&'static str]);

impl TypedValueParser for Suggested {
    type Value = String;

    fn parse_ref(&self, cmd: &Command, arg: Option<&Arg>, value: &OsStr) -> Result<String, Error> {
        StringValueParser::new().parse_ref(cmd, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.0.iter().map(PossibleValue::new)))
    }
}
