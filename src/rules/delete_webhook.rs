//! The rule `delete-webhook`: keeps a validating webhook from refusing every delete on Kubernetes
//! 1.14 and older.
//!
//! Those servers send no `oldObject` with a DELETE request, and a validator that is built with
//! controller-runtime refuses a request that it cannot decode. The repair turns
//! `operations: [CREATE, UPDATE, DELETE]` into `operations: [CREATE, UPDATE]`.

use super::defect::{Defect, Repair};
use super::error_pattern::{ErrorPattern, KnownError};
use super::rule::{Check, Context, Rule, Stage};
use crate::finding::{Verb, codes};
use crate::k8s::{Kind, Object, Webhook};
use crate::yaml::{Edit, Field};

pub const RULE: Rule = Rule {
    name: "delete-webhook",
    summary: "Before Kubernetes 1.15, removes DELETE from webhooks that would refuse every delete",
    page: include_str!("../../docs/rules/delete-webhook.md"),
    codes: code::ALL,
    checks: &[(Stage::Repair, Check::Object(check))],
    error_patterns: &[ErrorPattern {
        phrase: "there is no content to decode",
        read: |_| {
            let error = KnownError::new(NO_OLD_OBJECT, &[code::DELETES_REFUSED]);
            error.needs_setting("kubernetesVersion", "1.14").into()
        },
    }],
};

codes!("delete-webhook":
    DELETES_MAY_BE_REFUSED = "deletes-may-be-refused",
    DELETES_REFUSED = "deletes-refused",
);

const NO_OLD_OBJECT: &str = "Before Kubernetes 1.15, a webhook gets no `oldObject` on DELETE.";

fn check<'a>(cx: &Context, object: &'a Object<'a>) -> Vec<Defect<'a>> {
    if !cx.cluster.is_before(15) {
        return Vec::new();
    }
    let webhooks = Webhook::all_in(object);
    webhooks.filter_map(|it| check_webhook(&it)).collect()
}

fn check_webhook<'a>(webhook: &Webhook<'a>) -> Option<Defect<'a>> {
    let rules = webhook.field.get("rules");
    let edits: Vec<_> = rules.items().flat_map(remove_delete).collect();
    if edits.is_empty() {
        return None;
    }
    let defect = |code| Defect::new(code, NO_OLD_OBJECT).at(webhook.object, rules.path);

    // controller-runtime serves each validator at `/validate-<group>-<version>-<kind>`.
    let path = webhook.client_config().request_path().unwrap_or_default();
    let is_validating = webhook.object.is(Kind::ValidatingWebhookConfiguration);
    Some(if is_validating && path.starts_with("/validate-") {
        defect(code::DELETES_REFUSED)
            .consequence("The webhook refuses every delete: \"there is no content to decode\".")
            .repair(Repair::new(Verb::Remove, "DELETE from the rules", edits))
            .caveat(Some("The webhook then no longer checks deletes."))
    } else {
        defect(code::DELETES_MAY_BE_REFUSED)
            .consequence("A webhook that needs the old object will refuse every delete.")
            .help("If this webhook needs `oldObject`, remove DELETE from the rules.")
    })
}

/// The edits after which one entry of a webhook's `rules` no longer matches DELETE.
fn remove_delete(Field { path, node: rule }: Field) -> Vec<Edit> {
    let operations = rule.get("operations").as_strings().unwrap_or_default();
    if !operations.is_empty() && operations.iter().all(|it| *it == "DELETE") {
        return vec![Edit::remove(path)];
    }
    // `*` is replaced by those of the other three operations that the rule does not list yet.
    let mut missing = ["CREATE", "UPDATE", "CONNECT"]
        .into_iter()
        .filter(|it| operations.contains(&"*") && !operations.contains(it));
    let list = path.key("operations");
    let mut edits = Vec::new();
    for (index, operation) in operations.iter().enumerate() {
        let item = list.index(index);
        match *operation {
            "*" => edits.push(match missing.next() {
                Some(other) => Edit::set(item, other),
                None => Edit::remove(item),
            }),
            "DELETE" => edits.push(Edit::remove(item)),
            _ => {}
        }
    }
    edits.extend(missing.map(|other| Edit::append(list.clone(), other)));
    edits
}
