//! `ValidatingAdmissionPolicies` and their bindings. Their CEL is not compiled.

use super::constraint::unique;
use super::field::Field;
use super::format::{self, Verdict};
use super::selector;
use super::webhook::{self, FAILURE_POLICIES, MATCH_POLICIES};

pub fn policy(policy: Field) {
    let spec = policy.get("spec");
    spec.get("failurePolicy")
        .not_blank()
        .one_of(FAILURE_POLICIES);
    if let Some(kind) = spec.get("paramKind").if_set() {
        kind.get("apiVersion").require().format(api_version);
        kind.get("kind")
            .require()
            .format(|it| format::dns_1035_label(&it.to_lowercase()));
    }
    spec.get("matchConstraints.resourceRules").require();
    match_resources(spec.get("matchConstraints"));
    webhook::match_conditions(spec.get("matchConditions"));

    let (validations, annotations) = (spec.get("validations"), spec.get("auditAnnotations"));
    if validations.is_empty() && annotations.is_empty() {
        validations.required("`validations` or `auditAnnotations` must contain at least one item");
    }
    for validation in validations.items() {
        validation.get("expression").require();
        validation.get("reason").not_blank().one_of(&[
            "Forbidden",
            "Invalid",
            "RequestEntityTooLarge",
        ]);
        validation
            .get("message")
            .format(|it| format::ensure(!it.trim().contains('\n'), "must not contain line breaks"));
    }
    unique(annotations.items().map(|it| it.get("key")));
    for annotation in annotations.items() {
        annotation.get("key").require().format(format::label_value);
        annotation.get("valueExpression").require();
    }
    for variable in spec.get("variables").items() {
        variable.get("name").require().format(format::c_identifier);
        variable.get("expression").require();
    }
}

fn api_version(text: &str) -> Verdict {
    let (group, version) = text.split_once('/').unwrap_or(("", text));
    if !group.is_empty() {
        format::dns_subdomain(group)?;
    }
    format::dns_1035_label(version)
}

pub fn binding(binding: Field) {
    let spec = binding.get("spec");
    spec.get("policyName")
        .require()
        .format(format::dns_subdomain);
    match_resources(spec.get("matchResources"));

    let actions = spec.get("validationActions").require();
    unique(actions.items());
    let meant: Vec<_> = actions
        .items()
        .filter_map(|it| it.require().one_of(&["Deny", "Warn", "Audit"]))
        .collect();
    if meant.contains(&"Deny") && meant.contains(&"Warn") {
        actions.invalid("must not contain both Deny and Warn");
    }

    if let Some(parameters) = spec.get("paramRef").if_set() {
        let (name, selector) = (parameters.get("name"), parameters.get("selector"));
        if selector.is_set() {
            name.forbid_content("name and selector are mutually exclusive");
            selector::compiled(selector);
        } else {
            name.require().format(format::path_segment);
        }
        parameters
            .get("parameterNotFoundAction")
            .require()
            .one_of(&["Allow", "Deny"]);
    }
}

fn match_resources(resources: Field) {
    resources
        .get("matchPolicy")
        .not_blank()
        .one_of(MATCH_POLICIES);
    selector::compiled(resources.get("namespaceSelector"));
    selector::compiled(resources.get("objectSelector"));
    for key in ["resourceRules", "excludeResourceRules"] {
        for rule in resources.get(key).items() {
            webhook::rule(rule);
            unique(
                rule.get("resourceNames")
                    .items()
                    .map(|it| it.format(format::path_segment)),
            );
        }
    }
}
