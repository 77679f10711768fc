//! The text of the patches, which users review and keep in Git.

use expect_test::expect;

use super::{MIGRATE, codes};
use crate::support::krm_mend;

fn printed(flags: &[&str], input: &str) -> String {
    let run = krm_mend(&[&["patch"], &MIGRATE[..], flags].concat(), input).exits(0);
    run.text().split_once("patches:\n").unwrap().1.to_owned()
}

const CRD: &str = "
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - {name: v1, served: true, storage: true}
  - {name: v2, served: true, storage: false}
  additionalPrinterColumns:
  - {name: Size, type: integer, JSONPath: .spec.size}
  validation:
    openAPIV3Schema:
      type: object
      description: Text that no patch repeats.
  conversion:
    strategy: Webhook
    webhookClientConfig:
      caBundle: Cg==
      service: {namespace: widgets, name: webhook}
";

#[test]
fn a_migration_moves_the_schema_and_is_a_patch_of_its_own() {
    expect![[r#"
        - target:
            group: apiextensions.k8s.io
            version: v1beta1
            kind: CustomResourceDefinition
            name: "widgets\\.example\\.com"
          patch: |
            # krm-mend: api-migration
            - {op: replace, path: /apiVersion, value: "apiextensions.k8s.io/v1"}
            - {op: test, path: /spec/additionalPrinterColumns/0/name, value: "Size"}
            - {op: move, from: /spec/additionalPrinterColumns/0/JSONPath, path: /spec/additionalPrinterColumns/0/jsonPath}
            - {op: test, path: /spec/conversion/webhook, value: null}
            - {op: add, path: /spec/conversion/webhook, value: {}}
            - {op: move, from: /spec/conversion/webhookClientConfig, path: /spec/conversion/webhook/clientConfig}
            - {op: test, path: /spec/versions/0/name, value: "v1"}
            - {op: move, from: /spec/additionalPrinterColumns, path: /spec/versions/0/additionalPrinterColumns}
            - {op: move, from: /spec/validation, path: /spec/versions/0/schema}
            - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/x-kubernetes-preserve-unknown-fields, value: true}
            - {op: add, path: /spec/conversion/webhook/conversionReviewVersions, value: ["v1beta1"]}
            - {op: add, path: /spec/preserveUnknownFields, value: false}
            - {op: test, path: /spec/versions/1/name, value: "v2"}
            - {op: copy, from: /spec/versions/0/schema, path: /spec/versions/1/schema}
            - {op: copy, from: /spec/versions/0/additionalPrinterColumns, path: /spec/versions/1/additionalPrinterColumns}
        - target:
            group: apiextensions.k8s.io
            kind: CustomResourceDefinition
            name: "widgets\\.example\\.com"
          patch: |
            # krm-mend: ca-bundle
            - {op: test, path: /spec/conversion/webhook/clientConfig/caBundle, value: "Cg=="}
            - {op: remove, path: /spec/conversion/webhook/clientConfig/caBundle}
    "#]].assert_eq(&printed(&["--ca-bundle-policy", "omit"], CRD));
    assert_eq!(codes(&MIGRATE, CRD, 0), ["service-may-keep-old-name"]);
}

#[test]
fn an_item_with_no_name_is_tested_without_its_references() {
    let ingress = "
apiVersion: extensions/v1beta1
kind: Ingress
metadata: {name: web}
spec:
  rules:
  - host: example.com
    http: {paths: [{path: /, backend: {serviceName: web, servicePort: 80}}]}
  - http: {paths: [{backend: {serviceName: other, servicePort: http}}]}
";
    expect![[r#"
        - target:
            group: extensions
            version: v1beta1
            kind: Ingress
            name: web
          patch: |
            # krm-mend: api-migration
            - {op: replace, path: /apiVersion, value: "networking.k8s.io/v1"}
            - {op: test, path: /spec/rules/0/host, value: "example.com"}
            - {op: test, path: /spec/rules/0/http/paths/0/path, value: "/"}
            - {op: test, path: /spec/rules/0/http/paths/0/backend/service, value: null}
            - {op: add, path: /spec/rules/0/http/paths/0/backend/service, value: {}}
            - {op: move, from: /spec/rules/0/http/paths/0/backend/serviceName, path: /spec/rules/0/http/paths/0/backend/service/name}
            - {op: add, path: /spec/rules/0/http/paths/0/backend/service/port, value: {}}
            - {op: move, from: /spec/rules/0/http/paths/0/backend/servicePort, path: /spec/rules/0/http/paths/0/backend/service/port/number}
            - {op: test, path: /spec/rules/1/http/paths/0/backend/servicePort, value: "http"}
            - {op: test, path: /spec/rules/1/http/paths/0/backend/service, value: null}
            - {op: add, path: /spec/rules/1/http/paths/0/backend/service, value: {}}
            - {op: move, from: /spec/rules/1/http/paths/0/backend/serviceName, path: /spec/rules/1/http/paths/0/backend/service/name}
            - {op: add, path: /spec/rules/1/http/paths/0/backend/service/port, value: {}}
            - {op: move, from: /spec/rules/1/http/paths/0/backend/servicePort, path: /spec/rules/1/http/paths/0/backend/service/port/name}
            - {op: add, path: /spec/rules/0/http/paths/0/pathType, value: "ImplementationSpecific"}
            - {op: add, path: /spec/rules/1/http/paths/0/pathType, value: "ImplementationSpecific"}
    "#]].assert_eq(&printed(&[], ingress));
}

#[test]
fn users_text_is_quoted_and_escaped() {
    let deployment = r#"
apiVersion: extensions/v1beta1
kind: Deployment
metadata: {name: "${app}.(1)"}
spec:
  template:
    metadata: {labels: {"on": "010", a/b: "${tier} $$ <\u2028\n# krm-mend: x"}}
    spec: {containers: [{name: a, image: a}]}
"#;
    expect![[r#"
        - target:
            group: extensions
            version: v1beta1
            kind: Deployment
            name: "\\$\\{app\\}\\.\\(1\\)"
          patch: |
            # krm-mend: api-migration
            - {op: replace, path: /apiVersion, value: "apps/v1"}
            - {op: test, path: /metadata/labels, value: null}
            - {op: add, path: /metadata/labels, value: {"on": "010", "a/b": "\u0024{tier} \u0024\u0024 <\u2028\n# krm-mend: x"}}
            - {op: add, path: /spec/progressDeadlineSeconds, value: 2147483647}
            - {op: add, path: /spec/revisionHistoryLimit, value: 2147483647}
            - {op: test, path: /spec/selector, value: null}
            - {op: add, path: /spec/selector, value: {"matchLabels": {"on": "010", "a/b": "\u0024{tier} \u0024\u0024 <\u2028\n# krm-mend: x"}}}
            - {op: test, path: /spec/strategy, value: null}
            - {op: add, path: /spec/strategy, value: {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 1}}}
    "#]].assert_eq(&printed(&[], deployment));
}

#[test]
fn a_dropped_object_gets_a_delete_patch() {
    let policy = "apiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata: {name: open}\n";
    expect![[r#"
        - target:
            group: policy
            kind: PodSecurityPolicy
            name: open
          patch: |
            # krm-mend: removed-api
            $patch: delete
            apiVersion: "policy/v1beta1"
            kind: "PodSecurityPolicy"
            metadata: {name: "open"}
    "#]]
    .assert_eq(&printed(&["--pod-security-policies", "drop"], policy));
}
