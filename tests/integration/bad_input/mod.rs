//! Bad input gives no panic, no hang and no damaged output, and a refusal names place and remedy.

#[cfg(target_os = "linux")]
mod limits;

use std::fmt::Write;

use krm_mend::{Settings, mend};
use serde_json::{Value, json};

use crate::support::{Run, documents, krm_mend, read, repo};

fn operator() -> String {
    read(repo("examples/stream/operator.yaml"))
}

#[track_caller]
fn assert_refusal(run: Run, place: &str, remedy: &str) -> Run {
    let run = run.exits(2);
    assert_eq!(run.text(), "");
    assert!(
        run.stderr.contains(place) && run.stderr.contains(remedy),
        "expected `{place}` and `{remedy}` in: {}",
        run.stderr
    );
    run
}

#[track_caller]
fn assert_refused(input: impl AsRef<[u8]>, place: &str, remedy: &str) -> Run {
    assert_refusal(krm_mend(&[], input), place, remedy)
}

#[test]
fn an_unrendered_template() {
    for (input, place) in [
        ("kind: Role\nname: {{ .Values.name }}\n", "line 2, column 7"),
        (
            "{{- if .Values.rbac }}\nkind: Role\n{{- end }}\n",
            "line 1, column 1",
        ),
        (
            "kind: Role\n{{ if .Values.rbac }}\n\nrules: []\n",
            "line 2, column 1",
        ),
        (
            "labels:\n  a: b\n    {{- include \"labels\" . }}\n  \n    c: d\n",
            "line 3, column 5",
        ),
        (
            "labels:\n  a: b\n  {{- toYaml .Values.labels | nindent 2 }}\nrules: []\n",
            "line 3, column 3",
        ),
        (
            "a: 1\n---\n{{/*\nA comment: with, punctuation\n*/}}\nkind: Role\n",
            "line 3, column 1",
        ),
        (
            "kind: Role\n{% if rbac %}\nrules: []\n{% endif %}\n",
            "line 2, column 1",
        ),
    ] {
        assert_refused(input, place, "render it first");
    }
}

#[test]
fn braces_in_a_string_do_not_make_a_fault_a_template() {
    assert_refused(
        "a: |\n  {{ $labels.pod }}\nb: [\n",
        "line 3",
        "close the quote or bracket",
    );
    assert_refused(
        "{\n  \"a\": \"{{ $labels.pod }}",
        "line 2",
        "close the quote or bracket",
    );
}

#[test]
fn invalid_yaml() {
    for (input, place, remedy) in [
        ("a: 1\n---\nb:\n\tc: 1\n", "line 4", "indent with spaces"),
        ("a:\n    b: 1\n  c: 2\n", "line 3", "check the indentation"),
        (
            "a: 1\rb: 2\rc: 'x\r",
            "line 3",
            "close the quote or bracket",
        ),
        ("```yaml\na: 1\n```\n", "line 1", "Markdown code fence"),
        (
            "a: 1\nb:\u{a0}2\nc: 3\n",
            "line 2, column 2",
            "no-break space",
        ),
        ("a: 1\n: 2\n", "line 2", "a key is missing"),
        ("verbs: [*]\n", "line 1, column 9", "quote"),
        (
            "a: &x 1\n---\nb: *x\n",
            "line 3, column 4",
            "define the anchor earlier",
        ),
        ("a: &x [*x]\n", "line 1, column 8", "write the value out"),
        (
            "a: 1\n? - b\n  - c\n: d\n",
            "line 2, column 3",
            "a key must be a scalar",
        ),
        (
            "a:\n  <<:\n  - b\n  - c\nd: 1\n",
            "line 2, column 3",
            "`<<` takes a mapping",
        ),
        (
            "a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> topic\n",
            "line 2",
            "merge conflict",
        ),
    ] {
        assert_refused(input, place, remedy);
    }
}

#[test]
fn what_only_kubectl_accepts_is_refused_with_a_remedy() {
    assert_refused(
        "a: \"x\"#c\n",
        "line 1, column 7",
        "put a space before the `#`",
    );
    assert_refused(
        "a: \"it\\'s\"\n",
        "line 1",
        "double the backslash, or remove it",
    );
    assert_refused("a: {\n\t\"b\": 1\n}\n", "line 2", "indent with spaces");
    assert_refused("a: [-, x]\n", "line 1, column 5", "quote the `-`");
    assert_refused("{\"a\": \"\u{7f}\"}", "line 1, column 8", "`\\u` escape");
    assert_refused("a: 1\n\u{feff}b: 2\n", "line 2", "put a `---` line between");
}

/// The parser accepts this tab after a comma, but not after the brace.
#[test]
fn an_edit_that_would_not_read_back_gives_no_output() {
    let input = "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec: {preserveUnknownFields: false,
\tgroup: example.com}
";
    let run = krm_mend(&["--deployer", "argocd"], input);
    assert_refusal(run, "line 1", "rewrite the document in plain block style");
}

#[test]
fn a_refusal_never_quotes_a_secret() {
    for value in [
        "@hunter2",
        "\"hunter2",
        "*hunter2",
        "\"\\hunter2\"",
        "hunter2: x: y",
        "!hunter2!x y",
        "{{hunter2}}",
    ] {
        let input = format!("apiVersion: v1\nkind: Secret\nstringData:\n  password: {value}\n");
        for args in [&[][..], &["check"]] {
            let run = assert_refusal(krm_mend(args, &input), "line 4", "; ");
            assert!(
                !run.stderr.contains("hunter") && !run.stderr.contains('@'),
                "{}",
                run.stderr
            );
        }
    }
}

#[test]
fn a_malformed_resource_list() {
    let head = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\n";
    for (input, place, remedy) in [
        (
            head.to_owned(),
            "line 1",
            "check that the input is complete",
        ),
        (format!("{head}items: {{}}\n"), "line 3", "must be a list"),
        (
            format!("{head}items:\n- {{}}\n- text\n"),
            "line 5",
            "not an object",
        ),
        (
            format!("{head}items: []\nresults: 7\n"),
            "line 4",
            "must be a list",
        ),
        (
            format!("{head}items: []\n---\na: 1\n"),
            "line 1",
            "only document",
        ),
        (
            head.replace("/v1", "/v2") + "items: []\n",
            "line 1",
            "write `apiVersion",
        ),
        (
            head.replace("kind: ResourceList", "items: []"),
            "line 1",
            "write `kind",
        ),
    ] {
        assert_refused(input, place, remedy);
    }
}

#[test]
fn bytes_that_are_not_text() {
    for (input, place) in [
        (&b"\x1f\x8b\x08\x00"[..], "line 1, column 2"),
        (b"a: 1\nb: caf\xe9\n", "line 2, column 7"),
        (b"a: 1\n\0\0\0\0", "line 2, column 1"),
        (b"a\0:\0 \x001\0", "line 1, column 2"),
        (b"\xff\xfea\0:", "line 1, column 2"),
        (b"\xff\xfea\0\x00\xd8a\0", "line 1, column 2"),
    ] {
        assert_refused(input, place, "save it as UTF-8");
    }
}

/// YAML that is cut short is often still YAML, and is then repaired like any other.
#[test]
fn yaml_cut_short_at_every_byte() {
    let operator = operator();
    let operator = &operator[..operator.find("kind: ClusterRoleBinding").unwrap()];
    let settings = Settings::default();
    for length in 0..operator.len() {
        let input = &operator[..length];
        match mend(input.as_bytes(), &settings) {
            Err(error) => {
                let message = error.to_string();
                assert!(
                    message.contains(": invalid YAML: "),
                    "{message} in:\n{input}"
                );
            }
            Ok(mended) => {
                let output = String::from_utf8(mended.output.unwrap()).unwrap();
                assert_eq!(documents(&output).len(), documents(input).len(), "{input}");
                assert_eq!(
                    output != input,
                    mended.findings.iter().any(krm_mend::Finding::is_repaired)
                );
            }
        }
    }
}

#[test]
fn json_cut_short_at_every_byte() {
    let json = documents(&operator())[0]
        .to_string()
        .replace("widgets", "größen");
    for length in 1..json.len() {
        let error = mend(&json.as_bytes()[..length], &Settings::default()).unwrap_err();
        assert!(error.to_string().contains("line 1, column"), "{error}");
    }
}

fn pointers(value: &Value, here: &str, into: &mut Vec<String>) {
    let entries = value.as_object().into_iter().flatten();
    let entries = entries.map(|(key, child)| (key.replace('/', "~1"), child));
    let items = value.as_array().into_iter().flatten().enumerate();
    for (step, child) in entries.chain(items.map(|(index, child)| (index.to_string(), child))) {
        let pointer = format!("{here}/{step}");
        pointers(child, &pointer, into);
        into.push(pointer);
    }
}

#[test]
fn a_wrong_type_in_any_field() {
    for bundle in documents(&read(repo("tests/integration/bad_input/bundles.yaml"))) {
        let is_old = bundle.to_string().contains("v1beta1");
        let version = ("kubernetesVersion", if is_old { "1.14" } else { "1.34" });
        let settings = Settings::from_pairs([version, ("skip", "invalid-object")]).unwrap();
        try_each_type_in_each_field(&bundle, &settings);
    }
}

#[test]
fn a_wrong_type_in_any_field_of_a_valid_object() {
    let settings = [("kubernetesVersion", "1.34"), ("strayFields", "remove")];
    let settings = Settings::from_pairs(settings).unwrap();
    for name in ["quotes", "custom-resource", "missing-selector"] {
        let path = repo(&format!("tests/fixtures/invalid-object/{name}/input.yaml"));
        let list = json!({"apiVersion": "v1", "kind": "List", "items": documents(&read(path))});
        try_each_type_in_each_field(&list, &settings);
    }
}

/// `bundle` must need a repair. Each change to it is refused, or is repaired in one run.
fn try_each_type_in_each_field(bundle: &Value, settings: &Settings) {
    let run = |input: &[u8], case: &str| {
        let mended = mend(input, settings).unwrap_or_else(|error| panic!("{case}: {error}"));
        mended.output
    };
    let sound = bundle.to_string().into_bytes();
    assert!(
        run(&sound, "as it is").is_some_and(|output| output != sound),
        "{bundle}"
    );

    let mut fields = Vec::new();
    pointers(bundle, "", &mut fields);
    for field in &fields {
        for wrong in [
            json!(null),
            json!(7),
            json!(true),
            json!("x"),
            json!([[]]),
            json!({"x": {}}),
        ] {
            let case = format!("{field} = {wrong}");
            let mut bundle = bundle.clone();
            *bundle.pointer_mut(field).unwrap() = wrong;
            if let Some(output) = run(bundle.to_string().as_bytes(), &case) {
                assert!(serde_json::from_slice::<Value>(&output).is_ok(), "{case}");
                assert!(
                    run(&output, &case) == Some(output),
                    "{case}: a second run differs"
                );
            }
        }
    }
}

#[test]
fn a_wrong_type_where_a_large_crd_gets_its_annotation() {
    let description = "x".repeat(300_000);
    for metadata in [
        "7",
        "{annotations: []}",
        "{annotations: {argocd.argoproj.io/sync-options: 7}}",
    ] {
        let input = format!(
            "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
             metadata: {metadata}\nspec: {{description: {description}}}\n"
        );
        let run = krm_mend(&["--deployer", "argocd"], &input).exits(0);
        assert!(run.text() == input, "{metadata}");
        assert!(
            run.stderr.contains("crd-size"),
            "{metadata}: {}",
            run.stderr
        );
    }
}

#[test]
fn the_deepest_schema_within_the_limit_is_repaired() {
    let crd = |levels| {
        let (open, close) = (
            "{type: object, properties: {a: ".repeat(levels),
            "}}".repeat(levels),
        );
        format!(
            "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
             spec:\n  preserveUnknownFields: true\n  versions:\n  - schema:\n      \
             openAPIV3Schema: {open}{{type: string}}{close}\n---\n"
        )
    };
    // Two documents, as worker threads have smaller stacks.
    let run = krm_mend(&[], crd(124).repeat(2)).exits(0);
    assert_eq!(
        run.text().matches("preserve-unknown-fields: true").count(),
        2 * 124
    );
    assert_refused(crd(125), "line 7", "limit of 255 levels");
}

/// Each level has nine aliases of the one before.
fn alias_bomb(levels: usize, open: &str, close: &str) -> String {
    let mut text = "a0: &a0 {a: b}\n".to_owned();
    for level in 1..=levels {
        let aliases = format!("*a{}, ", level - 1).repeat(9);
        writeln!(text, "a{level}: &a{level} {open}{aliases}{close}").unwrap();
    }
    text
}

#[test]
fn aliases_within_the_budget_do_not_stand_in_the_way_of_a_repair() {
    let bomb = alias_bomb(5, "[", "]");
    let input = operator().replace("rules:\n", &format!("{bomb}rules:\n"));
    let run = krm_mend(&[], input).exits(0);
    assert!(run.text().contains(&bomb) && run.text().contains("widgets/finalizers"));
}
