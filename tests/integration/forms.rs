//! Ordinary files get the same repair as clean ones, in their own form.
//!
//! One text holds both input and output: the repair adds what is in `«»` and removes what is in
//! `‹›`, and every other byte must stay.

use serde_json::json;

use crate::support::{Run, documents, krm_mend};

const HEAD: &str = "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager
";

const RULES: &str = "\
rules:
- apiGroups:
  - example.com
  resources:
  - widgets
  verbs:
  - update«
- apiGroups:
  - example.com
  resources:
  - widgets/finalizers
  verbs:
  - update»
";

const RULE: &str = "{apiGroups: [example.com], resources: [widgets], verbs: [update]}";
const GRANT: &str = "{apiGroups: [example.com], resources: [widgets/finalizers], verbs: [update]}";

const JSON_ROLE: &str = concat!(
    r#"{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRole","#,
    r#""metadata":{"name":"manager"},"rules":["#,
    r#"{"apiGroups":["example.com"],"resources":["widgets"],"verbs":["update"]}«,"#,
    r#"{"apiGroups":["example.com"],"resources":["widgets/finalizers"],"verbs":["update"]}»]}"#,
);

const NAMESPACE: &str = "apiVersion: v1\nkind: Namespace\nmetadata: {name: system}\n";

fn role() -> String {
    [HEAD, RULES].concat()
}

/// A CRD that needs no repair but to `client`, which is what follows `clientConfig:`.
fn crd(prelude: &str, client: &str) -> String {
    format!(
        "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
{prelude}spec:
  preserveUnknownFields: false
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:{client}
"
    )
}

fn without(marked: &str, brackets: [char; 2]) -> String {
    let kept: String = marked.split(brackets).step_by(2).collect();
    kept.replace(['«', '»', '‹', '›'], "")
}

fn before(marked: &str) -> String {
    without(marked, ['«', '»'])
}

fn after(marked: &str) -> String {
    without(marked, ['‹', '›'])
}

#[track_caller]
fn assert_repair_with(args: &[&str], marked: &str) -> Run {
    let (input, expected) = (before(marked), after(marked));
    let run = krm_mend(args, &input).exits(0);
    assert_eq!(
        run.text(),
        expected,
        "from:\n{input}\ncame:\n{}",
        run.text()
    );
    assert_eq!(
        krm_mend(args, &expected).exits(0).text(),
        expected,
        "a second run"
    );
    run
}

#[track_caller]
fn assert_repair(marked: &str) -> Run {
    assert_repair_with(&[], marked)
}

#[test]
fn line_ends() {
    for line_end in ["\n", "\r\n", "\r"] {
        assert_repair(&format!("{NAMESPACE}---\n{}", role()).replace('\n', line_end));
        let client = "\n‹        caBundle: Cg==\n›        url: https://example.com";
        assert_repair(&crd("", client).replace('\n', line_end));
    }
}

#[test]
fn with_mixed_line_ends_new_lines_end_like_their_neighbour() {
    assert_repair(&(HEAD.to_owned() + &RULES.replace('\n', "\r\n")));
    assert_repair(&(HEAD.replace('\n', "\r\n") + RULES));
}

#[test]
fn byte_order_marks() {
    let role = role();
    assert_repair(&format!("\u{feff}{role}"));
    assert_repair(&format!("\u{feff}{JSON_ROLE}"));
    assert_repair(&format!("\u{feff}---\n{NAMESPACE}\u{feff}---\n{role}"));
    assert_repair(&format!("{NAMESPACE}---\n\u{feff}{role}"));
    assert_repair(&format!("{NAMESPACE}---\n\u{feff}# role.yaml\n{role}"));
    assert_repair(&format!("{NAMESPACE}\u{feff}# role.yaml\n---\n{role}"));
}

#[test]
fn utf16_as_powershell_redirects_it() {
    let marked = format!("\u{feff}# größe 🦀\n{}", role()).replace('\n', "\r\n");
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let encode = |text: String| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
        let run = krm_mend(&[], encode(before(&marked))).exits(0);
        assert_eq!(run.stdout, encode(after(&marked)));
    }
}

#[test]
fn no_last_newline() {
    assert_repair(role().trim_end());
    let client = "\n        url: https://example.com‹\n        caBundle: Cg==›";
    assert_repair(crd("", client).trim_end());
}

#[test]
fn a_last_block_scalar_without_a_newline_keeps_its_header() {
    for header in ["|", "|-", "|+", ">2"] {
        let note = format!("update\n  note: {header}\n    text«");
        assert_repair(role().replace("update«", &note).trim_end());
    }
}

#[test]
fn input_without_objects_comes_back_as_it_is() {
    for input in [
        "",
        "\n",
        "\u{feff}",
        "# only a comment",
        "---\n",
        "---\n...\n",
        "null\n",
        "[]",
        "{}",
    ] {
        assert_eq!(assert_repair(input).stderr, "");
    }
}

#[test]
fn empty_and_comment_only_documents() {
    let empty = "---\n---\n# Source: chart/templates/off.yaml\n\n--- # note\n--- ~\n---\n";
    assert_repair(&format!("{empty}{}{empty}", role()));
}

#[test]
fn document_ends_and_directives() {
    let role = role();
    assert_repair(&format!("{role}...\n{NAMESPACE}... # end\n"));
    assert_repair(&format!(
        "%YAML 1.1\n---\n{NAMESPACE}...\n%YAML 1.2\n---\n{role}...\n"
    ));
    assert_repair(&format!(
        "%TAG !k! tag:example.com,2020:\n--- !k!role\n{role}"
    ));
}

#[test]
fn removals_in_a_row_add_nothing_to_the_block_scalar_above() {
    let client = "
        url: |+
          u
‹        caBundle: ''
        caBundle: Cg==

›  group: example.com";
    assert_repair(&crd("", client));
}

#[test]
fn any_indentation() {
    assert_repair(&format!(
        "{HEAD}rules:
    -   apiGroups:
            -   example.com
        resources:
            -   widgets
        verbs:
            -   update«
    -   apiGroups:
            -   example.com
        resources:
            -   widgets/finalizers
        verbs:
            -   update»
"
    ));
    assert_repair(&format!("   {}", role().replace('\n', "\n   ")));
}

#[test]
fn comments_stay_with_what_they_are_about() {
    assert_repair(&role().replace("update«", "update\n  # - delete«"));
    assert_repair(&format!(
        "{HEAD}rules: # all\n# first\n- {RULE} # widgets«\n- {GRANT}»\n\n# the end\n"
    ));
    let client = "\n        # above\n        ‹caBundle: Cg== ›# beside\n        # below\n        url: https://example.com";
    assert_repair(&crd("", client));
}

#[test]
fn a_comment_between_a_key_and_its_value_stays() {
    let crd = crd("", " {url: u}").replace(": false", ": # why\n    ‹true›«false»");
    assert_repair(&crd);
}

#[test]
fn a_wildcard_operation_gives_way_and_the_rest_of_its_list_stays() {
    for operations in [
        "\n    # audited\n    - UPDATE # often\n    - ‹'*'›«CREATE» # all«\n    - CONNECT»",
        " [CONNECT, ‹'*', ›CREATE, ‹DELETE, ›UPDATE]",
        " [‹'*'›«CREATE», ‹'*'›«UPDATE, CONNECT»]",
    ] {
        let webhook = format!(
            "\
apiVersion: admissionregistration.k8s.io/v1beta1
kind: ValidatingWebhookConfiguration
metadata: {{name: gadgets}}
webhooks:
- name: gadgets.example.com
  clientConfig: {{url: 'https://example.com/validate-gadget'}}
  rules:
  - operations:{operations}
"
        );
        assert_repair_with(&["--kubernetes-version", "1.14"], &webhook);
    }
}

#[test]
fn quotes_follow_the_neighbour() {
    for quote in ["'", "\""] {
        let quoted = |rule: &str| {
            rule.replace('[', &format!("[{quote}"))
                .replace(']', &format!("{quote}]"))
        };
        assert_repair(&format!(
            "{HEAD}rules:\n- {}«\n- {}»\n",
            quoted(RULE),
            quoted(GRANT)
        ));
    }
}

#[test]
fn flow_style() {
    assert_repair(&format!("{HEAD}rules: [{RULE}«, {GRANT}»]\n"));
    assert_repair(&format!("{HEAD}rules: [ {RULE}«, {GRANT}», ]\n"));
    assert_repair(&format!(
        "{HEAD}rules: [\n  {RULE}«,» # widgets«\n  {GRANT}»\n]\n"
    ));
    assert_repair(&format!("{HEAD}rules: [\n  {RULE},«\n  {GRANT},»\n]\n"));
    assert_repair(&crd("", " {‹caBundle: Cg==, ›url: https://example.com}"));
    assert_repair(&crd("", " {url: https://example.com‹, caBundle: Cg==›}"));
}

#[test]
fn minified_json_and_one_object_a_line() {
    let namespace = r#"{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"system"}}"#;
    assert_repair(JSON_ROLE);
    for separator in ["\n", "\r\n", "", "\n---\n"] {
        assert_repair(&[namespace, JSON_ROLE, namespace].join(separator));
    }
}

#[test]
fn indented_json() {
    for indent in ["  ", "    ", "\t"] {
        let pretty = |text: String| format!("{:#}\n", documents(&text)[0]).replace("  ", indent);
        let run = krm_mend(&[], pretty(before(JSON_ROLE))).exits(0);
        assert_eq!(run.text(), pretty(after(JSON_ROLE)));
    }
}

#[test]
fn json_that_older_yaml_would_refuse() {
    for entry in [r#""a":"\ud83e\udd80 \/ \u0000""#, "\"a\"\n:\t\"\u{2028}\""] {
        let metadata = format!(r#""annotations":{{{entry}}},"name""#);
        assert_repair(&JSON_ROLE.replacen(r#""name""#, &metadata, 1));
    }
}

#[test]
fn lists_as_kubectl_get_prints_them() {
    let live = "  creationTimestamp: \"2024-01-01T00:00:00Z\"\n  annotations:\n    \
                kubectl.kubernetes.io/last-applied-configuration: |\n      {\"rules\":[]}\n";
    let item = [HEAD, live, RULES.trim_end()]
        .concat()
        .replace('\n', "\n  ");
    assert_repair(&format!(
        "apiVersion: v1\nitems:\n- {item}\nkind: List\nmetadata:\n  resourceVersion: \"\"\n"
    ));
    let list = |items| format!(r#"{{"apiVersion":"v1","kind":"List","items":[{items}]}}"#);
    assert_repair(&list(list(JSON_ROLE.to_owned())));
}

#[test]
fn rules_that_are_absent_null_or_empty() {
    let binding = "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: manager}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: manager}
subjects: [{kind: ServiceAccount, name: manager, namespace: system}]
";
    let grant =
        "\n- apiGroups:\n  - apps\n  resources:\n  - deployments/finalizers\n  verbs:\n  - update";
    for rules in [
        format!("«rules:{grant}\n»"),
        format!("rules:«{grant}»\n"),
        format!("rules:‹ null›«{grant}»\n"),
        format!("rules:‹ ~› # none«{grant}»\n"),
        format!("rules:‹ []›«{grant}»\n"),
        format!("rules:\n  # none‹\n  []›«{grant}»\n"),
        "rules: [«{apiGroups: [apps], resources: [deployments/finalizers], verbs: [update]}»\n  # none\n]\n".to_owned(),
    ] {
        let marked = format!("{HEAD}{rules}---\n{binding}");
        assert_repair_with(&["--owners", "deployments.apps"], &marked);
    }
}

#[test]
fn of_duplicate_keys_the_last_is_repaired() {
    assert_repair(&format!("{HEAD}  name: again\nrules:\n- {RULE}\n{RULES}"));
}

#[test]
fn a_removed_key_does_not_uncover_its_duplicate() {
    assert_repair(&crd(
        "",
        " {‹caBundle: XG4=, ›url: https://example.com‹, caBundle: Cg==›}",
    ));
}

#[test]
fn an_anchor_without_an_alias_is_edited_in_place() {
    assert_repair(&role().replace("rules:", "rules: &rules !!seq"));
}

#[test]
fn an_alias_is_written_out_and_its_anchor_stays() {
    let shared = "x-client: &client {url: u, caBundle: Cg==}\n";
    assert_repair(&crd(shared, " ‹*client›«{url: u}»"));
}

#[test]
fn an_alias_is_written_out_in_the_words_of_its_anchor() {
    let shared =
        "x-client: &client\n  # why\n  url: >-\n    u\n  x-ratio: 1.0 # so\n  caBundle: Cg==\n";
    let copy = "\n        # why\n        url: >-\n          u\n        x-ratio: 1.0 # so";
    assert_repair(&crd(shared, &format!("‹ *client› # again«{copy}»")));
}

#[test]
fn a_merge_key_is_written_out_only_if_it_supplies_the_field() {
    let shared = "x-client: &client {url: u, caBundle: Cg==}\n";
    assert_repair(&crd(shared, "\n        ‹<<: *client›«url: u»"));
    let shared = "x-client: &client {url: u}\n";
    assert_repair(&crd(
        shared,
        "\n        <<: *client\n‹        caBundle: Cg==\n›",
    ));
}

#[test]
fn a_shared_anchor_is_left_with_a_warning_that_names_it() {
    let rules = before(&role()).replace("rules:", "rules: &everything");
    for alias in ["x-copy: *everything\n", "x-copy: {deep: [*everything]}\n"] {
        let run = assert_repair(&(rules.clone() + alias));
        assert!(
            run.stderr.contains("warning") && run.stderr.contains("&everything"),
            "{run:?}"
        );
    }
}

#[test]
fn an_anchor_is_edited_if_every_alias_of_it_is_written_out() {
    let head = |name| HEAD.replace("manager", name).replace('\n', "\n  ");
    let input = format!(
        "apiVersion: v1\nkind: List\nitems:\n- {}rules: &rules [{RULE}]\n- {}rules: *rules\n",
        head("first"),
        head("second")
    );
    let run = krm_mend(&[], input).exits(0);
    let repaired = documents(&format!("[{RULE}, {GRANT}]")).remove(0);
    let items = &documents(run.text())[0]["items"];
    assert_eq!([&items[0]["rules"], &items[1]["rules"]], [&repaired; 2]);
}

#[test]
fn text_that_is_not_ascii() {
    let metadata = "  annotations: {größe: 日本語 🦀, \"é\": '\u{a0}'} # ñ\n";
    assert_repair(&[HEAD, metadata, RULES].concat());
    assert_repair(&crd("", " {url: https://例え.jp/🦀‹, caBundle: Cg==›} # ✓"));
}

#[test]
fn booleans_are_read_as_kubectl_reads_them() {
    for word in ["no", "Off", "N", "FALSE", "!!bool 'false'"] {
        let crd = crd("", " {url: u}").replace("false", word);
        assert_eq!(assert_repair(&crd).stderr, "");
    }
}

#[test]
fn templates_inside_strings_are_only_text() {
    let metadata =
        "  annotations:\n    a: '{{ .Name }}'\n    b: |\n      {{- if .On }}\n      ---\n";
    assert_repair(&[HEAD, metadata, RULES].concat());
}

#[test]
fn a_resource_list_gets_its_results_in_its_own_form() {
    let json = format!(
        r#"{{"apiVersion":"config.kubernetes.io/v1","kind":"ResourceList","items":[{JSON_ROLE}]}}"#
    );
    let run = krm_mend(&[], before(&json)).exits(0);
    let reply: serde_json::Value = serde_json::from_str(run.text()).unwrap();
    assert_eq!(
        reply["results"][0]["tags"],
        json!({"rule": "finalizers-rbac", "code": "missing-grant", "status": "repaired"})
    );
    assert_eq!(reply["items"], documents(&after(&json))[0]["items"]);

    // The items are other people's files, and no model for the results.
    let odd = role()
        .replace("  name", "        name")
        .replace('\n', "\n  ");
    let yaml =
        format!("apiVersion: config.kubernetes.io/v1\nitems:\n- {odd}\nkind: ResourceList\n");
    let run = krm_mend(&[], before(&yaml)).exits(0);
    let results = run.text().strip_prefix(&after(&yaml)).unwrap();
    assert!(results.starts_with("results:\n- message: "), "{results}");
    assert!(
        results.ends_with(
            "\n  tags:\n    rule: finalizers-rbac\n    code: missing-grant\n    status: repaired\n"
        ),
        "{results}"
    );
}
