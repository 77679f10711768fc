//! Keeps validating webhooks from blocking every delete on clusters older than 1.15.

use super::defect::{Defect, Repair};
use super::error_pattern::{ErrorPattern, KnownError};
use super::rule::{Check, Context, Rule, Stage};
use crate::finding::{Verb, codes};
use crate::k8s::{Kind, Object, Webhook};
use crate::yaml::{Edit, Field};

pub const RULE: Rule = Rule {
    name: "delete-webhook",
    summary: "Below 1.15, takes DELETE from webhooks that would refuse every delete",
    page: include_str!("../../docs/rules/delete-webhook.md"),
    codes: code::ALL,
    checks: &[(Stage::Repair, Check::Object(check))],
    error_patterns: &[ErrorPattern {
        phrase: "there is no content to decode",
        read: |_| {
            let cause =
                "Below Kubernetes 1.15 a webhook gets no old object on DELETE, and refuses it.";
            KnownError::new(cause, &[code::DELETES_REFUSED])
                .needs_setting("kubernetesVersion", "1.14")
                .into()
        },
    }],
};

codes!("delete-webhook":
    DELETES_MAY_BE_REFUSED = "deletes-may-be-refused",
    DELETES_REFUSED = "deletes-refused",
);

fn check<'a>(cx: &Context, object: &'a Object<'a>) -> Vec<Defect<'a>> {
    if !cx.cluster.is_before(15) {
        return Vec::new();
    }
    Webhook::all_in(object)
        .filter_map(|it| check_webhook(&it))
        .collect()
}

fn check_webhook<'a>(webhook: &Webhook<'a>) -> Option<Defect<'a>> {
    let rules = webhook.field.get("rules");
    let edits: Vec<_> = rules.items().flat_map(without_delete).collect();
    if edits.is_empty() {
        return None;
    }
    let defect = |code, problem| Defect::new(code, problem).at(webhook.object, rules.path);

    // controller-runtime serves each validator at `/validate-<group>-<version>-<kind>`.
    let is_controller_runtime = webhook.object.is(Kind::ValidatingWebhookConfiguration)
        && webhook
            .client_config()
            .request_path()
            .is_some_and(|it| it.starts_with("/validate-"));
    Some(if is_controller_runtime {
        defect(
            code::DELETES_REFUSED,
            "Below 1.15 the server sends no old object on DELETE, so this webhook refuses every \
             delete with \"there is no content to decode\".",
        )
        .repair(Repair::new(
            Verb::Remove,
            "DELETE from the webhook's rules",
            edits,
        ))
        .caveat(Some("Deletes then go unchecked."))
    } else {
        defect(
            code::DELETES_MAY_BE_REFUSED,
            "Below 1.15 the server sends no old object on DELETE.",
        )
        .help("Check that this webhook does not need one, or it will block every delete.")
    })
}

fn without_delete(Field { path, node: rule }: Field) -> Vec<Edit> {
    let operations = rule.get("operations").as_strings().unwrap_or_default();
    if !operations.is_empty() && operations.iter().all(|it| *it == "DELETE") {
        return vec![Edit::remove(path)];
    }
    // `*` gives way to the other operations that it stood for, unless they are listed too.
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
