//! Label selectors and node selectors.

use super::field::{Entries, Field, quoted};
use super::{format, metadata};

const SET_OPERATORS: &[&str] = &["In", "NotIn", "Exists", "DoesNotExist"];

pub fn label_selector(selector: Field) {
    label_selector_with(selector, |value| value.since(27).on_create());
}

/// The selector of a workload. The server compiles it, and so has always checked its values.
pub fn compiled(selector: Field) {
    label_selector_with(selector, |value| value);
}

fn label_selector_with(selector: Field, checked: fn(Field) -> Field) {
    metadata::labels(selector.get("matchLabels"));
    for expression in selector.get("matchExpressions").items() {
        expression
            .get("key")
            .require()
            .format(format::qualified_name);
        operator_and_values(expression, SET_OPERATORS);
        for value in expression.get("values").items() {
            checked(value).format(format::label_value);
        }
    }
}

/// The `operator` of a selector's expression, and whether that takes `values`.
pub fn operator_and_values(expression: Field, operators: &[&'static str]) {
    let values = expression.get("values");
    match expression.get("operator").require().one_of(operators) {
        Some("In" | "NotIn") if values.is_empty() => {
            values.required("must be specified when `operator` is In or NotIn");
        }
        Some("Exists" | "DoesNotExist") => {
            values.forbid_content("may not be specified when `operator` is Exists or DoesNotExist");
        }
        Some("Gt" | "Lt") if values.count() != 1 => {
            values.required("must be a single value when `operator` is Gt or Lt");
        }
        _ => {}
    }
}

pub fn selects_everything(selector: Field) -> bool {
    selector.get("matchLabels").is_empty() && selector.get("matchExpressions").is_empty()
}

/// A workload's selector must select the pods of its own template.
pub fn must_match(selector: Field, labels: Field) {
    must_have(selector.get("matchLabels"), labels);
    let Some(expressions) = selector.get("matchExpressions").if_set() else {
        return;
    };
    let present = labels.entries();
    for expression in expressions.items() {
        let (key, values) = (expression.get("key").text(), expression.get("values"));
        let value = present.get(key).map(|it| it.text());
        let is_listed = values.texts().any(|it| Some(it) == value);
        let is_met = match expression.get("operator").text() {
            "In" => is_listed || values.is_empty(),
            "NotIn" => !is_listed,
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            _ => true,
        };
        if !is_met {
            let why = format!("its expression on {} is not met", quoted(key));
            mismatch(labels, &present, key, values.texts(), &why);
        }
    }
}

/// Like [`must_match`], for a selector that is a plain map.
pub fn must_have(wanted: Field, labels: Field) {
    let present = labels.entries();
    for (key, value) in wanted.entries() {
        let value = value.text();
        if present.get(&key).map(|it| it.text()) != Some(value) {
            let why = format!("the selector needs {}: {}", quoted(&key), quoted(value));
            mismatch(labels, &present, &key, [value], &why);
        }
    }
}

fn mismatch<'a>(
    labels: Field,
    present: &Entries,
    key: &str,
    wanted: impl IntoIterator<Item = &'a str>,
    why: &str,
) {
    // kustomize's `labels` can set both sides, so even two values that differ may yet agree.
    labels
        .invalid(format!(
            "`selector` does not match template `labels`: {why}"
        ))
        .incomplete()
        .resting_on([key])
        .resting_on(wanted)
        .resting_on(present.get(key).map(|it| it.text()))
        .resting_on(present.keys());
}

/// What a pod or a PersistentVolume requires of a node.
pub fn node_selector(selector: Field) {
    for term in selector.get("nodeSelectorTerms").require().items() {
        node_selector_term(term);
        let expressions = term.get("matchExpressions").items();
        for value in expressions.flat_map(|it| it.get("values").items()) {
            value.since(33).on_create().format(format::label_value);
        }
    }
}

pub fn node_selector_term(term: Field) {
    for expression in term.get("matchExpressions").items() {
        expression
            .get("key")
            .require()
            .format(format::qualified_name);
        operator_and_values(expression, &[SET_OPERATORS, &["Gt", "Lt"]].concat());
    }
    for expression in term.get("matchFields").items() {
        expression.get("key").require().one_of(&["metadata.name"]);
        expression
            .get("operator")
            .require()
            .one_of(&["In", "NotIn"]);
        for node in expression.get("values").require().max_items(1).items() {
            node.require().format(format::dns_subdomain);
        }
    }
}
