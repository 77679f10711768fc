//! Recognises in a log that RBAC refused a request, and reads the user and the missing permission.
//!
//! The regexes here are matched against text without spaces, so that it does not matter how a line
//! was wrapped. Each allows only the characters of a valid name, since what they read is printed.

use std::sync::LazyLock;

use itertools::{Itertools, iproduct};
use regex::Regex;

use crate::k8s::GroupResource;
use crate::log::LogEntry;
use crate::rules::error_pattern::{
    ErrorPattern, KnownError, LogMatch, forbidden_object, without_spaces,
};
use crate::rules::forbidden::{Attempt, ForbiddenError, Permission, RequestScope, Target};

pub(super) const ALL: &[ErrorPattern] = &[
    ErrorPattern {
        phrase: "User \"*\" cannot",
        read: refused_request,
    },
    ErrorPattern {
        phrase: "is attempting to grant RBAC permissions not currently held",
        read: refused_grant,
    },
];

/// The most permissions that are read from one error. Each of its rules may stand for many.
const MAX_PERMISSIONS: usize = 1024;

static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
    let resource = r#"(?<verb>[a-z:-]+?)resource"(?<resource>[A-Za-z0-9./-]+)"inAPIgroup"(?<group>[a-z0-9.-]*)""#;
    let url = r#"(?<url_verb>[a-z]+?)path"(?<url>/[A-Za-z0-9/._~-]*)""#;
    // Before 1.12: `cannot list deployments.apps at the cluster scope`.
    let verbs = "get|list|watch|create|update|patch|deletecollection|delete";
    let old = format!("(?<old_verb>{verbs})(?<old_resource>[a-z0-9./-]+?)");
    let scope = r#"(?:inthenamespace|inproject)"[a-z0-9-]+"|attheclusterscope"#;
    let forms = format!("{resource}(?<scope>{scope})?|{url}|{old}(?<old_scope>{scope})");
    compile(&format!(r#"User"(?<user>[^"]+)"cannot(?:{forms})"#))
});

/// Matches what the server adds for each binding of the user whose role does not exist.
static MISSING_ROLE: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"role\.rbac\.authorization\.k8s\.io"([A-Za-z0-9:._-]+)"notfound"#));

/// Matches a list in a rule that is not held: `Verbs:["get""list"]`.
static RULE_FIELD: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"([A-Za-z]+):\[((?:"[A-Za-z0-9*:/._-]*",?)*)\]"#));

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("it is valid")
}

/// Whether this rule reads the text before the entry's phrase as a refusal.
pub fn has_refusal(entry: &LogEntry) -> bool {
    REQUEST.is_match(&without_spaces(entry.before()))
}

fn refused_request(entry: &LogEntry) -> Option<LogMatch> {
    // An old server gives this as the reason for "cannot set blockOwnerDeletion".
    let before = without_spaces(entry.before());
    if ["setfinalizerson:", "youcan'tdelete:"]
        .iter()
        .any(|it| before.ends_with(it))
    {
        return None;
    }
    let text = without_spaces(entry.after());
    let found = REQUEST
        .captures(&text)
        .filter(|it| it.get_match().start() == 0)?;
    let group = |names: &[&str]| names.iter().find_map(|it| Some(found.name(it)?.as_str()));
    if &found["user"] == "system:anonymous" {
        let cause = "A request had no credentials, so the server took it for system:anonymous.";
        let advice =
            "Make the client send its token or certificate. Grant nothing to system:anonymous.";
        return KnownError::new(cause, &[]).by_hand(advice).into();
    }

    let name = forbidden_object(entry)
        .map(|(_, name)| name.to_owned())
        .filter(|it| !it.is_empty());
    let target = match (group(&["url"]), group(&["old_resource"])) {
        (Some(url), _) => Target::Url(url.to_owned()),
        (_, Some(written)) => old_target(written, name),
        _ => Target::Resource {
            group: found["group"].to_owned(),
            resource: found["resource"].to_owned(),
            name,
        },
    };
    let scope = match group(&["scope", "old_scope"]).map(|it| it.split('"').nth(1)) {
        Some(Some(namespace)) => RequestScope::Namespace(namespace.to_owned()),
        None if !matches!(target, Target::Url(_)) => RequestScope::Unknown,
        _ => RequestScope::Cluster,
    };
    let verb = group(&["verb", "url_verb", "old_verb"])?.to_owned();
    let reasons = text[found.get_match().end()..].strip_prefix(":RBAC:");
    let missing_roles = MISSING_ROLE.captures_iter(reasons.unwrap_or_default());
    Some(LogMatch::Forbidden(ForbiddenError {
        attempt: Attempt::Request,
        user: Some(found["user"].to_owned()),
        scope,
        permissions: vec![Permission { verb, target }],
        missing_roles: missing_roles
            .map(|it| it[1].to_owned())
            .sorted()
            .dedup()
            .collect(),
    }))
}

/// Reads `deployments.apps/scale`, or OpenShift's `deployments/scale.apps`.
fn old_target(written: &str, name: Option<String>) -> Target {
    let GroupResource { group, resource } = GroupResource::parse(written);
    let (group, subresource) = group.split_at(group.find('/').unwrap_or(group.len()));
    Target::Resource {
        group: group.to_owned(),
        resource: [resource, subresource].concat(),
        name,
    }
}

/// Reads `user "x" (groups=[...]) is attempting to grant ...:`, and the rule on each line after that.
fn refused_grant(entry: &LogEntry) -> Option<LogMatch> {
    let before = without_spaces(entry.before());
    let user = before
        .rsplit_once("\"(groups=")
        .and_then(|(start, _)| start.rsplit_once('"'));
    let scope = match forbidden_object(entry) {
        Some((resource, _)) if resource.starts_with("cluster") => RequestScope::Cluster,
        _ => RequestScope::Unknown,
    };
    let text = without_spaces(&(entry.after().to_owned() + &entry.following_text()));
    let (mut rest, mut permissions) = (text.split_once(':').unwrap_or_default().1, Vec::new());
    while let Some((rule, after)) = rest.strip_prefix('{').and_then(|it| it.split_once('}')) {
        let room = MAX_PERMISSIONS - permissions.len();
        permissions.extend(permissions_in(rule).take(room));
        rest = after;
    }
    if permissions.is_empty() {
        let cause = "Whoever creates or binds a role must have every permission in that role.";
        let advice =
            "Run `krm-mend diagnose` again with the whole error, which lists the missing ones.";
        let mut error = KnownError::new(cause, &[]).by_hand(advice);
        error.lacks_reason = true;
        return error.into();
    }
    Some(LogMatch::Forbidden(ForbiddenError {
        attempt: Attempt::Grant,
        user: user.map(|(_, name)| name.to_owned()),
        scope,
        permissions,
        missing_roles: Vec::new(),
    }))
}

/// Reads `APIGroups:[""],Resources:["pods"],Verbs:["get""list"]`.
fn permissions_in(rule: &str) -> impl Iterator<Item = Permission> {
    let list = |key: &str| {
        let field = RULE_FIELD.captures_iter(rule).find(|it| &it[1] == key);
        let items = field
            .iter()
            .flat_map(|it| it[2].split('"').skip(1).step_by(2));
        items.map(str::to_owned).collect_vec()
    };
    let names = list("ResourceNames")
        .into_iter()
        .map(Some)
        .pad_using(1, |_| None)
        .collect_vec();
    let resources = iproduct!(list("APIGroups"), list("Resources"), names);
    let resources = resources.map(|(group, resource, name)| Target::Resource {
        group,
        resource,
        name,
    });
    let urls = list("NonResourceURLs").into_iter().map(Target::Url);
    let pairs = resources.chain(urls).cartesian_product(list("Verbs"));
    pairs.map(|(target, verb)| Permission { verb, target })
}
