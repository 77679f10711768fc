//! Catches a misspelled custom resource, in a setting or in a role.
//!
//! RBAC knows only the plural, so a rule for `widget.example.com`, `widgets.v1.example.com` or
//! `widgtes.example.com` would be accepted and do nothing.

use std::collections::{HashMap, HashSet};

use super::code;
use super::required_grant::EnvironmentRbac;
use crate::finding::Severity;
use crate::k8s::names::without_version;
use crate::k8s::{Crd, Environment, GroupResource, plural};
use crate::rules::defect::Defect;
use crate::settings::{Owner, Settings};
use crate::suggest::edit_distance;

/// Real resources often differ in their first letters, as `vmagents` and `vlagents` do.
const SAME_START: usize = 3;

/// Short words are often one letter apart by chance.
const MIN_TYPO_LENGTH: usize = 6;

/// How many plurals a name is compared with. All of them would be too slow in a very large input.
const MAX_COMPARED: usize = 64;

/// Tells the resources in a role that the CRDs of their own group show to be misspelled.
#[derive(Default)]
pub(super) struct Typos<'a> {
    /// Each group, with its CRDs' singulars, short names and wrong plurals.
    other_forms: HashSet<(&'a str, String)>,
    /// The plurals, by their group and their first letters.
    plurals: HashMap<(&'a str, &'a str), Vec<&'a str>>,
    defined: HashSet<GroupResource<'a>>,
}

impl<'a> Typos<'a> {
    pub fn new(environment: &Environment<'a>) -> Self {
        let mut typos = Self::default();
        for crd in environment.objects().filter_map(Crd::new) {
            let Some(defined @ GroupResource { group, resource }) = crd.resource() else {
                continue;
            };
            if !typos.defined.insert(defined) {
                continue;
            }
            for name in crd.names().map(str::to_lowercase) {
                let forms = [plural(&name), format!("{name}s"), name];
                typos.other_forms.extend(forms.map(|it| (group, it)));
            }
            if let Some(start) = resource.get(..SAME_START) {
                let similar = typos.plurals.entry((group, start));
                similar.or_default().push(resource);
            }
        }
        typos
    }

    pub fn contains(&self, written: GroupResource<'a>) -> bool {
        let GroupResource { group, resource } = written;
        // A digit tells real resources apart, such as `ipv4pools` and `ipv6pools`.
        let digits = |name: &'a str| name.matches(char::is_numeric);
        let is_one_letter_off = |plural: &&'a str| {
            plural.len() >= MIN_TYPO_LENGTH
                && digits(plural).eq(digits(resource))
                && edit_distance(resource, plural) == 1
        };
        let start = resource.get(..SAME_START).unwrap_or_default();
        let similar = self.plurals.get(&(group, start)).into_iter().flatten();
        !self.defined.contains(&written)
            && (self.other_forms.contains(&(group, resource.to_lowercase()))
                || similar.take(MAX_COMPARED).any(is_one_letter_off))
    }
}

/// The error for an entry of `owners` or `notOwners` that is misspelled.
pub(super) fn check_entry<'a>(
    settings: &Settings,
    envs: &[EnvironmentRbac<'_, 'a>],
    setting: &str,
    entry: &'a Owner,
) -> Option<Defect<'a>> {
    let correct = correction(envs, entry.resource())?;
    let setting = settings.name(setting);
    let problem = format!("The {setting} entry `{entry}` names no resource, and so has no effect.");
    let defect = Defect::new(code::OWNER_MISSPELLED, problem).severity(Severity::Error);
    Some(defect.help(format!("Did you mean `{correct}`?")))
}

/// The resource that the user meant, if `written` is a misspelling.
fn correction<'a>(envs: &[EnvironmentRbac<'_, 'a>], written: GroupResource<'a>) -> Option<String> {
    let environments = || envs.iter().map(|it| it.environment);
    if environments().any(|it| it.is_known(written)) {
        return None;
    }
    let group = without_version(written.group);
    let objects = environments().flat_map(Environment::objects);
    let mut crds = objects
        .filter_map(Crd::new)
        .filter(|it| it.is_called(written.resource));
    if let Some(defined) = crds.find_map(|crd| crd.resource().filter(|it| it.group == group)) {
        return Some(defined.to_string());
    }

    // Without a CRD of that name, the roles show the spelling.
    let is_in_a_role = |resource: &GroupResource| {
        let roles = envs.iter().flat_map(|it| &it.rbac.graph.roles);
        roles.flat_map(|role| &role.rules).any(|rule| {
            rule.groups.contains(&resource.group)
                && rule.matching(None).any(|it| it == resource.resource)
        })
    };
    let plural = plural(written.resource);
    let spellings = [written.resource, &plural].map(|it| GroupResource::new(group, it));
    let in_a_role = spellings.into_iter().find(is_in_a_role);
    if let Some(spelling) = in_a_role.filter(|it| *it != written) {
        return Some(spelling.to_string());
    }

    let mut in_group = environments().flat_map(|it| it.defined(GroupResource::new(group, "*")));
    let similar = in_group.find(|it| edit_distance(written.resource, it.resource) == 1)?;
    (!is_in_a_role(&written)).then(|| similar.to_string())
}
