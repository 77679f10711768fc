//! Admission webhooks, and the client configuration that conversion webhooks share with them.

use std::collections::HashSet;

use super::constraint::unique;
use super::field::Field;
use super::format::{self, Verdict, ensure};
use super::selector;

pub const FAILURE_POLICIES: &[&str] = &["Fail", "Ignore"];
pub const MATCH_POLICIES: &[&str] = &["Equivalent", "Exact"];

pub fn configuration(configuration: Field) {
    // v1 asks more than v1beta1, but lets an update keep what was stored through v1beta1.
    let is_v1 = configuration.get("apiVersion").text().ends_with("/v1");
    let is_mutating = configuration.get("kind").text().starts_with("Mutating");
    let webhooks = configuration.get("webhooks");
    unique(
        webhooks
            .when(is_v1)
            .on_create()
            .items()
            .map(|it| it.get("name")),
    );
    for webhook in webhooks.items() {
        webhook
            .get("name")
            .require()
            .format(format::fully_qualified_name);
        client_config(webhook.get("clientConfig"));
        webhook.get("rules").items().for_each(rule);
        webhook
            .get("failurePolicy")
            .not_blank()
            .one_of(FAILURE_POLICIES);
        webhook
            .get("matchPolicy")
            .not_blank()
            .one_of(MATCH_POLICIES);
        webhook
            .get("reinvocationPolicy")
            .when(is_mutating)
            .not_blank()
            .one_of(&["Never", "IfNeeded"]);
        webhook.get("timeoutSeconds").in_range(1..=30);
        selector::label_selector(webhook.get("namespaceSelector"));
        selector::label_selector(webhook.get("objectSelector"));
        match_conditions(webhook.get("matchConditions").since(28));

        let versions = webhook.get("admissionReviewVersions");
        versions.when(is_v1).require();
        review_versions(versions);

        let effects = webhook.get("sideEffects");
        let all = ["None", "NoneOnDryRun", "Some", "Unknown"];
        if is_v1 {
            let was_allowed = all.contains(&effects.require().text());
            effects.on_create_if(was_allowed).one_of(&all[..2]);
        } else {
            effects.not_blank().one_of(&all);
        }
    }
}

/// The versions of the request that an admission or conversion webhook understands.
pub fn review_versions(versions: Field) {
    unique(
        versions
            .items()
            .map(|it| it.require().format(format::dns_1035_label)),
    );
    if !versions.is_empty() && !versions.texts().any(|it| matches!(it, "v1" | "v1beta1")) {
        let error = versions
            .on_create()
            .extensible()
            .invalid("must include at least one of v1, v1beta1");
        error.resting_on(versions.texts());
    }
}

pub fn client_config(config: Field) {
    let members @ [(_, url), (_, service)] = config.members(["url", "service"]);
    config.exactly_one(&members);
    if let Err(detail) = url.if_set().map_or(Ok(()), |it| webhook_url(it.text())) {
        url.invalid(detail).redacted();
    }
    if service.is_set() {
        service.get("name").require();
        service.get("namespace").require();
        service.get("port").port_number();
        service.get("path").format(service_path);
    }
}

fn webhook_url(text: &str) -> Verdict {
    let (scheme, rest) = text.split_once("://").unwrap_or_default();
    ensure(
        scheme.eq_ignore_ascii_case("https"),
        "must be a URL that starts with https://",
    )?;
    let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (host, _) = rest.split_once('/').unwrap_or((rest, ""));
    ensure(
        !host.is_empty() && !host.contains([' ', '{', '}']),
        "must be a URL with a valid host",
    )?;
    ensure(
        !host.contains('@'),
        "user information is not permitted in the URL",
    )?;
    ensure(
        query.is_empty() && fragment.is_empty(),
        "a query or a fragment is not permitted in the URL",
    )
}

fn service_path(text: &str) -> Verdict {
    let path = text.strip_prefix('/').ok_or("must start with a '/'")?;
    let mut segments = path.strip_suffix('/').unwrap_or(path).split('/');
    ensure(
        path.is_empty() || segments.all(|it| format::dns_subdomain(it).is_ok()),
        "each segment must have only a-z, 0-9, '-' and '.', with a letter or digit at each end",
    )
}

/// The requests that a webhook or a policy is asked about.
pub fn rule(rule: Field) {
    for list in ["operations", "apiGroups", "apiVersions"].map(|it| rule.get(it).require()) {
        if list.count() > 1 && list.texts().any(|it| it == "*") {
            list.invalid("if '*' is present, must not specify anything else");
        }
    }
    for operation in rule.get("operations").items() {
        operation
            .require()
            .one_of(&["CREATE", "UPDATE", "DELETE", "CONNECT", "*"]);
    }
    for version in rule.get("apiVersions").items() {
        version.require();
    }
    rule.get("scope")
        .not_blank()
        .one_of(&["Cluster", "Namespaced", "*"]);
    resources(rule.get("resources").require());
}

fn resources(resources: Field) {
    let mut earlier = HashSet::new();
    for item in resources.items().map(Field::require) {
        if let Some((resource, subresource)) = item.text().split_once('/') {
            if earlier.contains(&(resource, "*")) || earlier.contains(&("*", subresource)) {
                item.invalid("is already covered by a wildcard in this list");
            }
            earlier.insert((resource, subresource));
        }
    }
    let has = |wildcard| resources.texts().any(|it| it == wildcard);
    // The server looks only at the last resource, so it lets `[pods, "*"]` through.
    let last = resources
        .texts()
        .filter(|it| !it.is_empty() && !it.contains('/'))
        .last();
    if has("*/*") && resources.count() > 1 {
        resources.invalid("if '*/*' is present, must not specify other resources");
    } else if has("*") && last != Some("*") {
        let detail = "if '*' is present, must not specify other resources without subresources";
        resources.invalid(detail).resting_on(last);
    }
}

/// The CEL in each `expression` is not compiled.
pub fn match_conditions(conditions: Field) {
    unique(conditions.max_items(64).items().map(|it| it.get("name")));
    for condition in conditions.items() {
        condition
            .get("name")
            .require()
            .format(format::qualified_name);
        condition.get("expression").require();
    }
}
