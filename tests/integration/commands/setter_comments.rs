//! A comment such as `# kpt-set: ${uid}` tells a tool to write the field beside it. It must stay
//! with its value, and never come to stand beside another.

use super::assert_has;
use crate::support::krm_mend;

#[test]
fn a_comment_on_a_removed_user_id_stays_on_its_own_line() {
    for (context, expected) in [
        (
            "\n    runAsUser: 1000 # kpt-set: ${uid}\n",
            "\n    # kpt-set: ${uid}\n    runAsNonRoot: true\n",
        ),
        (
            "\n    runAsUser: &uid 1000 # kpt-set: ${uid}\n",
            "\n    # kpt-set: ${uid}\n    runAsNonRoot: true\n",
        ),
        (
            " {\n    runAsUser: 1000, # kpt-set: ${uid}\n    fsGroup: 1000 # kpt-set: ${gid}\n  }\n",
            " {\n    # kpt-set: ${uid}\n    runAsNonRoot: true\n    # kpt-set: ${gid}\n  }\n",
        ),
        ("\n    runAsUser: 1000\n", "\n    runAsNonRoot: true\n"),
    ] {
        let pod = |context| {
            format!(
                "apiVersion: v1\nkind: Pod\nmetadata: {{name: web}}\nspec:\n  \
                 securityContext:{context}  containers: [{{name: web, image: web}}]\n"
            )
        };
        let run = krm_mend(
            &["--platform=openshift", "--fixed-ids=remove"],
            pod(context),
        );
        assert_eq!(run.exits(0).text(), pod(expected));
    }
}

/// The setter has to change the selector along with the labels, or the two would no longer match.
#[test]
fn a_migration_keeps_a_comment_beside_its_value() {
    let input = "\
apiVersion: extensions/v1beta1
kind: Deployment
metadata:
  name: web
spec:
  template:
    metadata:
      labels:
        app: web # kpt-set: ${name}
---
apiVersion: autoscaling/v2beta1
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  metrics:
  - type: Object
    object:
      target: # the Service
        name: web # kpt-set: ${service}
      metricName: hits # kpt-set: ${metric}
      targetValue: 10 # kpt-set: ${hits}
";
    let run = krm_mend(
        &["--kubernetes-version=1.34", "--skip=invalid-object"],
        input,
    )
    .exits(0);
    assert_has(
        run.text(),
        "matchLabels:\n      app: web # kpt-set: ${name}\n",
    );
    let commented = run.text().lines().filter(|it| it.contains('#'));
    let mut commented: Vec<_> = commented.map(str::trim).collect();
    commented.sort_unstable();
    commented.dedup();
    let expected = [
        "app: web # kpt-set: ${name}",
        "describedObject: # the Service",
        "name: hits # kpt-set: ${metric}",
        "name: web # kpt-set: ${service}",
        "value: 10 # kpt-set: ${hits}",
    ];
    assert_eq!(commented, expected);
}
