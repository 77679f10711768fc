//! Inputs in which two things grow together, so that any product of the two shows.

use std::fmt::Write;

/// The name of a file that is a log for `diagnose`.
pub const LOG: &str = "operator.log";

/// Files, by their paths. One without a path is a stream.
pub type Files = Vec<(String, String)>;

/// A title, the smaller size, and the input of a size.
pub type Scenario = (&'static str, usize, fn(usize) -> Files);

pub const SCENARIOS: &[Scenario] = &[
    ("Bound roles", 2_000, |n| {
        stream(each(n, |i| operator(i, i % 2 * i)))
    }),
    ("Copies of an install in one stream", 500, |n| {
        stream(install().repeat(n))
    }),
    ("Environments in a folder", 500, |n| {
        let copies = (0..n).map(|i| (format!("env{i}/install.yaml"), install()));
        copies.collect()
    }),
    ("Overlays on one base", 500, overlays),
    ("Patches and objects in one kustomization", 1_000, patches),
    (
        "Patches that select by label, and objects",
        1_000,
        patches_by_label,
    ),
    ("Findings in one object", 4_000, |n| {
        let fields = each(n, |i| format!("f{i}: {{$ref: x}}, "));
        stream(crd(0, &format!("type: object, properties: {{{fields}}}")))
    }),
    ("Webhooks in one object", 2_000, webhooks),
    (
        "Deployments in one ClusterServiceVersion",
        2_000,
        deployments,
    ),
    ("Accounts with a `*` role, and CRDs", 1_000, |n| {
        wildcard(n, |i| {
            binding("ClusterRole", i, "all", &format!("operator{i}"))
        })
    }),
    ("Namespaces with a `*` role, and CRDs", 1_000, |n| {
        wildcard(n, |i| binding("Role", i, "all", "operator"))
    }),
    (
        "Parts of an aggregated role, and its bindings",
        1_000,
        |n| aggregated(n, |_| 0),
    ),
    (
        "Aggregated roles, their parts and their bindings",
        1_000,
        |n| aggregated(n, |i| i),
    ),
    ("Kinds in a log, with their CRDs", 200, kinds_in_log),
];

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

fn stream(text: String) -> Files {
    vec![(String::new(), text)]
}

fn object(api_version: &str, kind: &str, metadata: &str, rest: &str) -> String {
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{{metadata}}}\n{rest}\n")
}

fn crd(index: usize, schema: &str) -> String {
    let spec = format!(
        "spec:\n  group: g{index}.example.com\n  names: {{kind: Widget, plural: widgets}}\n  \
         versions: [{{name: v1, schema: {{openAPIV3Schema: {{{schema}}}}}}}]"
    );
    let name = format!("name: widgets.g{index}.example.com");
    object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        &name,
        &spec,
    )
}

fn cluster_role(metadata: &str, rest: &str) -> String {
    object(
        "rbac.authorization.k8s.io/v1",
        "ClusterRole",
        metadata,
        rest,
    )
}

fn writes(group: &str, resource: &str) -> String {
    format!("rules:\n- {{apiGroups: ['{group}'], resources: ['{resource}'], verbs: [patch]}}")
}

fn binding(scope: &str, index: usize, role: &str, account: &str) -> String {
    let rest = format!(
        "roleRef: {{kind: ClusterRole, name: {role}}}\n\
         subjects: [{{kind: ServiceAccount, name: {account}, namespace: ops}}]"
    );
    let metadata = format!("name: b{index}, namespace: n{index}");
    object(
        "rbac.authorization.k8s.io/v1",
        &format!("{scope}Binding"),
        &metadata,
        &rest,
    )
}

fn operator(index: usize, account: usize) -> String {
    let (name, rules) = (
        format!("r{index}"),
        writes(&format!("g{index}.example.com"), "widgets"),
    );
    cluster_role(&format!("name: {name}"), &rules)
        + &binding("ClusterRole", index, &name, &format!("operator{account}"))
}

const POD: &str =
    "{template: {spec: {serviceAccountName: operator0, securityContext: {runAsUser: 1}}}}";

fn deployment(name: &str, spec: &str) -> String {
    let metadata = format!("name: {name}, namespace: ops");
    object("apps/v1", "Deployment", &metadata, &format!("spec: {spec}"))
}

fn install() -> String {
    let account = object(
        "v1",
        "ServiceAccount",
        "name: operator0, namespace: ops",
        "",
    );
    [
        crd(0, "type: object"),
        account,
        operator(0, 0),
        deployment("operator", POD),
    ]
    .concat()
}

pub fn overlays(count: usize) -> Files {
    let base = [
        ("kustomization", "resources: [install.yaml]".to_owned()),
        ("install", install()),
    ];
    let mut files = Vec::from(base.map(|(name, text)| (format!("base/{name}.yaml"), text)));
    for index in 0..count {
        let kustomization = "resources: [../../base, own.yaml]\npatches: [{path: patch.yaml}]";
        let own = [
            ("kustomization", kustomization.to_owned()),
            ("own", operator(index + 1, 0)),
            ("patch", deployment("operator", "{replicas: 2}")),
        ];
        files.extend(own.map(|(name, text)| (format!("overlays/o{index}/{name}.yaml"), text)));
    }
    files
}

fn patches(count: usize) -> Files {
    let objects = |spec| {
        each(count, |i| {
            crd(i, "type: object") + &deployment(&format!("d{i}"), spec)
        })
    };
    let files = [
        (
            "kustomization",
            "resources: [all.yaml]\npatches: [{path: patches.yaml}]".to_owned(),
        ),
        ("all", objects(POD)),
        ("patches", objects("{replicas: 2}")),
    ];
    files
        .map(|(name, text)| (format!("{name}.yaml"), text))
        .into()
}

fn patches_by_label(count: usize) -> Files {
    let patches = each(count, |i| {
        format!(
            "- target: {{kind: Deployment, labelSelector: app=d{i}}}\n  \
             patch: '[{{op: add, path: /spec/replicas, value: {i}}}]'\n"
        )
    });
    vec![
        (
            "kustomization.yaml".into(),
            format!("resources: [all.yaml]\npatches:\n{patches}"),
        ),
        (
            "all.yaml".into(),
            each(count, |i| deployment(&format!("d{i}"), POD)),
        ),
    ]
}

fn webhooks(count: usize) -> Files {
    let (mut list, mut services) = ("webhooks:".to_owned(), String::new());
    for index in 0..count {
        let service = format!("{{name: service{index}, namespace: ops}}");
        write!(
            list,
            "\n- name: w{index}\n  clientConfig: {{caBundle: Cg==, service: {service}}}"
        )
        .unwrap();
        services += &object(
            "v1",
            "Service",
            &format!("name: other{index}, namespace: ops"),
            "",
        );
    }
    let (api_version, kind) = (
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
    );
    stream(object(api_version, kind, "name: all", &list) + &services)
}

fn deployments(count: usize) -> Files {
    let list = each(count, |i| format!("\n      - {{name: d{i}, spec: {POD}}}"));
    let spec = format!("spec:\n  install:\n    spec:\n      deployments:{list}");
    stream(object(
        "operators.coreos.com/v1alpha1",
        "ClusterServiceVersion",
        "name: all",
        &spec,
    ))
}

/// One controller writes every kind, and its log has a refused owner reference for each.
fn kinds_in_log(count: usize) -> Files {
    let crds = each(count, |i| {
        let names = format!("{{kind: Kind{i}, plural: kind{i}s}}");
        let spec = format!("spec: {{group: example.com, names: {names}}}");
        let name = format!("name: kind{i}s.example.com");
        object(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            &name,
            &spec,
        )
    });
    let resources = each(count, |i| format!("kind{i}s, "));
    let rules =
        format!("rules: [{{apiGroups: [example.com], resources: [{resources}], verbs: [patch]}}]");
    let rbac = cluster_role("name: all", &rules) + &binding("ClusterRole", 0, "all", "operator");
    let log = each(count, |i| {
        format!(
            "time=0 controllerGroup=example.com controllerKind=Kind{i} error=secrets \"s{i}\" is \
             forbidden: cannot set blockOwnerDeletion\n"
        )
    });
    vec![
        ("install.yaml".to_owned(), crds + &rbac),
        (LOG.to_owned(), log),
    ]
}

fn wildcard(count: usize, binding: impl Fn(usize) -> String) -> Files {
    let role = cluster_role("name: all", &writes("*", "*"));
    stream(role + &each(count, |i| crd(i, "type: object") + &binding(i)))
}

/// `whole` gives the aggregated role for each binding.
fn aggregated(count: usize, whole: fn(usize) -> usize) -> Files {
    stream(each(count, |index| {
        let rule = "aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: it}}]}";
        let name = format!("whole{}", whole(index));
        let own = (whole(index) == index).then(|| cluster_role(&format!("name: {name}"), rule));
        let rules = writes(&format!("g{index}.example.com"), "widgets");
        own.unwrap_or_default()
            + &cluster_role(&format!("name: part{index}, labels: {{part: it}}"), &rules)
            + &binding("ClusterRole", index, &name, &format!("operator{index}"))
    }))
}
