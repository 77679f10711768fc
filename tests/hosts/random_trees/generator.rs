//! Makes a random kustomize tree from a seed. Its objects need repairs, and its overlays patch the
//! very fields that those repairs touch.

use std::collections::BTreeMap;

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};

/// Every name and label that only an overlay has contains this word.
pub const OVERLAY_MARK: &str = "ovl";

#[derive(Default)]
pub struct Tree {
    /// By their paths in the repository.
    pub files: BTreeMap<String, String>,
    /// Each symbolic link, and where it points.
    pub links: Vec<(String, String)>,
    pub roots: Vec<Root>,
    /// The files that a generator reads.
    pub data: Vec<String>,
    pub flags: Vec<&'static str>,
}

pub struct Root {
    /// As krm-mend reports it.
    pub name: String,
    pub folder: String,
    /// The patches and the namespace that Flux or Argo CD adds, as fields of a kustomization.
    pub options: Option<Value>,
}

/// An object as its base has it, and some ways to change it.
#[derive(Clone)]
struct Object {
    value: Value,
    /// The bodies of strategic-merge patches.
    merges: Vec<Value>,
    /// The operations of JSON patches.
    operations: Vec<Value>,
    /// Fields with a string, for a replacement or a variable.
    fields: Vec<&'static str>,
}

/// A folder with a kustomization, and the objects that it builds.
#[derive(Clone)]
struct Folder {
    path: String,
    objects: Vec<Object>,
}

struct Generator {
    rng: Rng,
    tree: Tree,
    last_number: usize,
}

pub fn tree(rng: &mut Rng) -> Tree {
    let mut generator = Generator {
        rng: rng.fork(),
        tree: Tree::default(),
        last_number: 0,
    };
    generator.fill();
    generator.tree
}

fn yaml(value: &Value) -> String {
    serde_yaml::to_string(value).unwrap()
}

fn push(kustomization: &mut Value, key: &str, item: Value) {
    match &mut kustomization[key] {
        Value::Array(items) => items.push(item),
        unset => *unset = json!([item]),
    }
}

fn object(api_version: &str, kind: &str, name: &str, body: Value) -> Object {
    let mut value = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "labels": {"part": name}}});
    let Value::Object(body) = body else {
        unreachable!()
    };
    value.as_object_mut().unwrap().extend(body);
    Object {
        value,
        merges: vec![json!({"metadata": {"annotations": {"note": "ovl"}}})],
        operations: vec![json!({"op": "add", "path": "/metadata/labels/extra", "value": "ovl"})],
        fields: vec!["metadata.labels.part"],
    }
}

fn add(path: &str, value: impl Into<Value>) -> Value {
    json!({"op": "add", "path": path, "value": value.into()})
}

fn remove(path: &str) -> Value {
    json!({"op": "remove", "path": path})
}

impl Object {
    fn text(&self, pointer: &str) -> &str {
        self.value.pointer(pointer).unwrap().as_str().unwrap()
    }
}

impl Generator {
    fn one_in(&mut self, count: usize) -> bool {
        self.rng.usize(..count) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    /// No name is a part of another.
    fn name(&mut self, stem: &str) -> String {
        self.last_number += 1;
        format!("{stem}{:03}", self.last_number)
    }

    /// Returns the file's name.
    fn write(&mut self, folder: &str, stem: &str, text: String) -> String {
        let name = self.name(stem) + ".yaml";
        self.tree.files.insert(format!("{folder}/{name}"), text);
        name
    }

    fn finish(&mut self, folder: &str, kustomization: &Value) {
        self.tree
            .files
            .insert(format!("{folder}/kustomization.yaml"), yaml(kustomization));
    }

    fn fill(&mut self) {
        self.tree.flags = vec!["--kubernetes-version", "1.34"];
        if self.rng.bool() {
            self.tree
                .flags
                .extend(["--platform", "openshift", "--fixed-ids", "remove-stateless"]);
        }
        let mut folders = (0..self.rng.usize(1..=2))
            .map(|_| self.base())
            .collect_vec();
        let mut listed = Vec::new();
        for _ in 0..self.rng.usize(1..=3) {
            let below = self.pick(&folders);
            listed.push(below.path.clone());
            if self.one_in(5) {
                self.deployer(&below);
            } else {
                folders.push(self.overlay(&below));
            }
        }
        for Folder { path, .. } in folders.into_iter().filter(|it| !listed.contains(&it.path)) {
            self.tree.roots.push(Root {
                name: path.clone(),
                folder: path,
                options: None,
            });
        }
    }

    fn base(&mut self) -> Folder {
        let path = self.name("bases/base");
        let (mut kustomization, mut objects) = (json!({}), Vec::new());
        for _ in 0..self.rng.usize(1..=3) {
            let new = self.objects();
            let text = new.iter().map(|it| yaml(&it.value)).join("---\n");
            push(
                &mut kustomization,
                "resources",
                self.write(&path, "objects", text).into(),
            );
            objects.extend(new);
        }
        if self.one_in(5) {
            self.generator(&path, &mut kustomization);
        }
        self.finish(&path, &kustomization);
        Folder { path, objects }
    }

    fn overlay(&mut self, below: &Folder) -> Folder {
        let path = self.name("overlays/ovl");
        let (mut kustomization, mut objects) = (json!({}), below.objects.clone());
        let relative = format!("../../{}", below.path);
        match self.rng.usize(..8) {
            0 => {
                self.tree.links.push((format!("{path}/linked"), relative));
                kustomization["resources"] = json!(["linked"]);
            }
            // kustomize renames no CRD, so it refuses two copies of one.
            1 if objects
                .iter()
                .all(|it| it.value["kind"] != "CustomResourceDefinition") =>
            {
                for _ in 0..2 {
                    let copy = self.name("copies/ovl");
                    let mut inner =
                        json!({"resources": [relative], "namePrefix": self.name("ovl") + "-"});
                    self.change(&copy, &mut inner, &objects);
                    self.finish(&copy, &inner);
                    push(
                        &mut kustomization,
                        "resources",
                        format!("../../{copy}").into(),
                    );
                }
                objects.clear();
            }
            _ => kustomization["resources"] = json!([relative]),
        }
        if self.one_in(4) {
            let new = self.objects();
            let text = new.iter().map(|it| yaml(&it.value)).join("---\n");
            push(
                &mut kustomization,
                "resources",
                self.write(&path, "objects", text).into(),
            );
            objects.extend(new);
        }
        if self.one_in(4) {
            let folder = self.name("components/ovl");
            let mut component = json!({"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "commonAnnotations": {"component": "ovl"}});
            self.change(&folder, &mut component, &objects);
            self.finish(&folder, &component);
            kustomization["components"] = json!([format!("../../{folder}")]);
        }
        for _ in 0..self.rng.usize(..4) {
            self.change(&path, &mut kustomization, &objects);
        }
        for _ in 0..self.rng.usize(..3) {
            self.common_field(&path, &mut kustomization, &objects);
        }
        self.finish(&path, &kustomization);
        Folder { path, objects }
    }

    /// The deployed folder only lists `below`, so to add to its kustomization is the same as to wrap it.
    fn deployer(&mut self, below: &Folder) {
        let name = self.name("ovl");
        let folder = format!("deployed/{name}");
        self.finish(
            &folder,
            &json!({"resources": [format!("../../{}", below.path)]}),
        );
        let mut options = json!({});
        for _ in 0..self.rng.usize(1..=2).min(below.objects.len()) {
            let object = self.pick(&below.objects);
            let patch = if self.rng.bool() {
                self.merge_patch(&object)
            } else {
                self.json_patch(&object)
            };
            push(
                &mut options,
                "patches",
                json!({"patch": patch, "target": self.target(&object)}),
            );
        }
        let (api_version, kind, spec) = if self.rng.bool() {
            let mut spec = options.clone();
            spec["path"] = format!("./{folder}").into();
            spec["sourceRef"] = json!({"kind": "GitRepository", "name": "repository"});
            if self.one_in(3) {
                (spec["targetNamespace"], options["namespace"]) = (json!(name), json!(name));
            }
            ("kustomize.toolkit.fluxcd.io/v1", "Kustomization", spec)
        } else {
            (
                "argoproj.io/v1alpha1",
                "Application",
                json!({"source": {"path": folder, "kustomize": options}}),
            )
        };
        let deployer = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "gitops"}, "spec": spec});
        self.write("cluster", "deployer", yaml(&deployer));
        self.tree.roots.push(Root {
            name: format!("{kind}/gitops/{name}"),
            folder,
            options: Some(options),
        });
    }

    fn generator(&mut self, folder: &str, kustomization: &mut Value) {
        let text = yaml(&self.ingress().value);
        let file = self.write(folder, "data", text);
        self.tree.data.push(format!("{folder}/{file}"));
        let key = self.pick(&["configMapGenerator", "secretGenerator"]);
        let entry = if self.rng.bool() {
            file
        } else {
            format!("key={file}")
        };
        if self.one_in(3) {
            let plugin = self.plugin(folder, "SecretGenerator", json!({"files": [entry]}));
            push(kustomization, "generators", plugin);
        } else {
            push(
                kustomization,
                key,
                json!({"name": self.name("generated"), "files": [entry]}),
            );
        }
    }

    fn common_field(&mut self, folder: &str, kustomization: &mut Value, objects: &[Object]) {
        let word = self.name("ovl");
        match self.rng.usize(..8) {
            0 => kustomization["namePrefix"] = (word + "-").into(),
            1 => kustomization["nameSuffix"] = format!("-{word}").into(),
            2 => kustomization["namespace"] = word.into(),
            3 => kustomization["commonLabels"] = json!({self.pick(&["env", "app"]): word}),
            4 => {
                let key = self.pick(&["includeSelectors", "includeTemplates"]);
                push(
                    kustomization,
                    "labels",
                    json!({"pairs": {"tier": word}, key: self.rng.bool()}),
                );
            }
            5 => push(
                kustomization,
                "images",
                json!({"name": "example.com/app", "newTag": word}),
            ),
            6 => self.generator(folder, kustomization),
            _ => {
                if let Some(it) = objects.iter().find(|it| it.value["kind"] == "Deployment") {
                    push(
                        kustomization,
                        "replicas",
                        json!({"name": it.text("/metadata/name"), "count": 7}),
                    );
                }
            }
        }
    }

    /// Adds a patch, a replacement or a variable.
    fn change(&mut self, folder: &str, kustomization: &mut Value, objects: &[Object]) {
        if objects.is_empty() {
            return;
        }
        let object = self.pick(objects);
        let (merge, operations) = (self.merge_patch(&object), self.json_patch(&object));
        let (key, entry) = match self.rng.usize(..12) {
            0..=2 => ("patches", self.patch_entry(folder, merge, None)),
            3 | 4 => ("patches", self.patch_entry(folder, merge, Some(&object))),
            5 | 6 => (
                "patches",
                self.patch_entry(folder, operations, Some(&object)),
            ),
            7 if self.one_in(3) => ("patchesStrategicMerge", merge.into()),
            7 => (
                "patchesStrategicMerge",
                self.write(folder, "patch", merge).into(),
            ),
            8 => {
                let mut entry = self.patch_entry(folder, operations, None);
                entry["target"] = self.reference(&object);
                ("patchesJson6902", entry)
            }
            9 => {
                let patch = self.pick(&[merge, operations]);
                let entry = self.patch_entry(folder, patch, Some(&object));
                (
                    "transformers",
                    self.plugin(folder, "PatchTransformer", entry),
                )
            }
            10 => self.replacement(folder, &object, objects),
            _ if self.rng.bool() => self.replacement(folder, &object, objects),
            _ => {
                let variable = self.name("VAR");
                let mut user = self.workload("apps/v1", "Deployment").value;
                user["spec"]["template"]["spec"]["containers"][0]["args"] =
                    json!([format!("$({variable})")]);
                push(
                    kustomization,
                    "resources",
                    self.write(folder, "objects", yaml(&user)).into(),
                );
                let reference = json!({"apiVersion": object.value["apiVersion"], "kind": object.value["kind"], "name": object.text("/metadata/name")});
                (
                    "vars",
                    json!({"name": variable, "objref": reference, "fieldref": {"fieldPath": self.pick(&object.fields)}}),
                )
            }
        };
        push(kustomization, key, entry);
    }

    fn replacement(
        &mut self,
        folder: &str,
        object: &Object,
        objects: &[Object],
    ) -> (&'static str, Value) {
        let other = self.pick(objects);
        let (mut source, field) = (self.reference(&other), self.pick(&object.fields));
        // The value must suit the field, so a copy of any other field goes into an annotation.
        let target = if self.rng.bool() {
            source["fieldPath"] = self.pick(&other.fields).into();
            json!({"select": self.reference(object), "fieldPaths": ["metadata.annotations.copied"], "options": {"create": true}})
        } else {
            source["fieldPath"] = "metadata.name".into();
            json!({"select": self.reference(object), "fieldPaths": [field], "options": {"create": self.rng.bool()}})
        };
        let replacement = json!({"source": source, "targets": [target]});
        match self.rng.usize(..3) {
            0 => ("replacements", replacement),
            1 => (
                "replacements",
                json!({"path": self.write(folder, "replacement", yaml(&replacement))}),
            ),
            _ => (
                "transformers",
                self.plugin(
                    folder,
                    "ReplacementTransformer",
                    json!({"replacements": [replacement]}),
                ),
            ),
        }
    }

    fn plugin(&mut self, folder: &str, kind: &str, body: Value) -> Value {
        let mut config = object("builtin", kind, &self.name("plugin"), body).value;
        config["metadata"].as_object_mut().unwrap().remove("labels");
        if self.one_in(4) {
            yaml(&config).into()
        } else {
            self.write(folder, "plugin", yaml(&config)).into()
        }
    }

    fn patch_entry(&mut self, folder: &str, patch: String, target: Option<&Object>) -> Value {
        let mut entry = if self.one_in(3) {
            json!({"patch": patch})
        } else {
            json!({"path": self.write(folder, "patch", patch)})
        };
        if let Some(object) = target {
            entry["target"] = self.target(object);
        }
        entry
    }

    fn reference(&mut self, object: &Object) -> Value {
        let mut reference =
            json!({"kind": object.value["kind"], "name": object.text("/metadata/name")});
        if let Some((group, version)) = object.text("/apiVersion").split_once('/')
            && self.one_in(3)
        {
            (reference["group"], reference["version"]) = (group.into(), version.into());
        }
        reference
    }

    fn target(&mut self, object: &Object) -> Value {
        let name = object.text("/metadata/name");
        match self.rng.usize(..6) {
            0 => json!({"labelSelector": format!("part={name}")}),
            1 => json!({"kind": object.value["kind"], "name": format!(".*{name}.*")}),
            2 => {
                json!({"kind": object.value["kind"], "labelSelector": self.pick(&["part", "env", "!env"])})
            }
            _ => self.reference(object),
        }
    }

    fn merge_patch(&mut self, object: &Object) -> String {
        let mut patch = json!({"apiVersion": object.value["apiVersion"], "kind": object.value["kind"], "metadata": {}});
        let body = if self.one_in(12) {
            json!({"$patch": "delete"})
        } else {
            self.pick(&object.merges)
        };
        patch
            .as_object_mut()
            .unwrap()
            .extend(body.as_object().unwrap().clone());
        patch["metadata"]["name"] = object.text("/metadata/name").into();
        if let Some(namespace) = object.value["metadata"].get("namespace") {
            patch["metadata"]["namespace"] = namespace.clone();
        }
        yaml(&patch)
    }

    fn json_patch(&mut self, object: &Object) -> String {
        yaml(&json!([self.pick(&object.operations)]))
    }

    fn objects(&mut self) -> Vec<Object> {
        let old = self.pick(&["extensions/v1beta1", "apps/v1beta2", "apps/v1"]);
        vec![match self.rng.usize(..12) {
            0 | 1 => self.workload(old, "Deployment"),
            2 => self.workload(old, "DaemonSet"),
            3 => self.workload("apps/v1", "StatefulSet"),
            4 | 5 => self.ingress(),
            6 => self.autoscaler(),
            7 => self.cron_job_or_budget(),
            8 => self.crd(),
            9 => self.webhook(),
            _ => return self.operator(),
        }]
    }

    fn workload(&mut self, api_version: &str, kind: &str) -> Object {
        let name = self.name("app");
        let mut pod = json!({"containers": [{"name": "main", "image": "example.com/app:1"}]});
        let in_pod = |pod: Value| json!({"spec": {"template": {"spec": pod}}});
        let mut operations = vec![
            add("/spec/template/metadata/labels/track", "ovl"),
            add(
                "/spec/template/spec/securityContext",
                json!({"runAsUser": 2000}),
            ),
            add(
                "/spec/template/spec/containers/0",
                json!({"name": "ovl", "image": "example.com/side:1"}),
            ),
            add(
                "/spec/template/spec/volumes",
                json!([{"name": "ovl", "persistentVolumeClaim": {"claimName": "ovl"}}]),
            ),
        ];
        let has_pod_ids = self.rng.bool();
        if has_pod_ids {
            pod["securityContext"] = json!({"runAsUser": 1000, "fsGroup": 1000});
            operations.push(remove("/spec/template/spec/securityContext/runAsUser"));
        } else if self.rng.bool() {
            pod["containers"][0]["securityContext"] =
                json!({"runAsUser": 1000, "runAsNonRoot": true});
        }
        let mut spec = json!({"template": {"metadata": {"labels": {"app": name}}, "spec": pod}});
        if api_version != "extensions/v1beta1" || self.one_in(3) {
            spec["selector"] = json!({"matchLabels": {"app": name}});
        }
        let mut it = object(api_version, kind, &name, json!({"spec": spec}));
        it.merges.extend([
            json!({"spec": {"revisionHistoryLimit": 4}}),
            json!({"spec": {"template": {"metadata": {"labels": {"track": "ovl"}}}}}),
            in_pod(json!({"securityContext": {"runAsUser": 3000}})),
            in_pod(json!({"securityContext": null})),
            in_pod(json!({"containers": [{"name": "main", "image": "example.com/app:ovl"}]})),
            in_pod(json!({"containers": [{"name": "ovl", "image": "example.com/side:1", "securityContext": {"runAsUser": 4000}}]})),
            in_pod(json!({"volumes": [{"name": "ovl", "persistentVolumeClaim": {"claimName": "ovl"}}]})),
        ]);
        it.merges.push(match kind {
            "Deployment" => json!({"spec": {"strategy": {"type": "Recreate"}}}),
            "DaemonSet" => json!({"spec": {"updateStrategy": {"type": "RollingUpdate"}}}),
            _ => json!({"spec": {"volumeClaimTemplates": [{"metadata": {"name": "ovl"}}]}}),
        });
        it.operations.extend(operations);
        it.fields.push("spec.template.metadata.labels.app");
        it
    }

    fn ingress(&mut self) -> Object {
        let name = self.name("ingress");
        let backend =
            json!({"serviceName": "web", "servicePort": self.pick(&[json!(80), json!("http")])});
        let rule = |host, backend| json!({"host": host, "http": {"paths": [{"path": "/", "backend": backend}]}});
        let other = json!({"serviceName": "ovl", "servicePort": 81});
        let api_version = self.pick(&["extensions/v1beta1", "networking.k8s.io/v1beta1"]);
        let mut spec = json!({"rules": [rule("example.com", &backend)]});
        if self.rng.bool() {
            spec["backend"] = backend.clone();
        }
        let mut it = object(api_version, "Ingress", &name, json!({"spec": spec}));
        it.merges.extend([
            json!({"spec": {"rules": [rule("ovl.example.com", &other)]}}),
            json!({"spec": {"backend": other}}),
            json!({"spec": {"backend": {"serviceName": "ovl", "servicePort": "ovl"}}}),
            json!({"spec": {"tls": [{"secretName": "ovl"}]}}),
        ]);
        it.operations.extend([
            add("/spec/rules/0/host", "ovl.example.com"),
            add("/spec/rules/0/http/paths/0/backend/servicePort", "ovl"),
            add("/spec/rules/0/http/paths/0/backend/serviceName", "ovl"),
            add("/spec/rules/-", rule("ovl.example.com", &other)),
            add("/spec/rules/0", rule("ovl.example.com", &other)),
        ]);
        it.fields.extend([
            "spec.rules.0.host",
            "spec.rules.0.http.paths.0.backend.serviceName",
        ]);
        it
    }

    fn autoscaler(&mut self) -> Object {
        let metric = |name, percent| json!({"type": "Resource", "resource": {"name": name, "targetAverageUtilization": percent}});
        let spec = json!({"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 3, "metrics": [metric("cpu", 80)]});
        let mut it = object(
            "autoscaling/v2beta1",
            "HorizontalPodAutoscaler",
            &self.name("scaler"),
            json!({"spec": spec}),
        );
        it.merges.extend([
            json!({"spec": {"maxReplicas": 50}}),
            json!({"spec": {"metrics": [metric("memory", 60)]}}),
        ]);
        it.operations.extend([
            add("/spec/maxReplicas", 50),
            add("/spec/metrics/0/resource/targetAverageUtilization", 50),
            add("/spec/metrics/-", metric("memory", 60)),
        ]);
        it.fields.push("spec.scaleTargetRef.name");
        it
    }

    fn cron_job_or_budget(&mut self) -> Object {
        if self.rng.bool() {
            let pod = json!({"restartPolicy": "Never", "securityContext": {"runAsUser": 1000}, "containers": [{"name": "main", "image": "example.com/app:1"}]});
            let spec = json!({"schedule": "0 * * * *", "jobTemplate": {"spec": {"template": {"spec": pod}}}});
            let mut it = object(
                "batch/v1beta1",
                "CronJob",
                &self.name("job"),
                json!({"spec": spec}),
            );
            it.merges.push(json!({"spec": {"schedule": "5 * * * *"}}));
            it.merges.push(json!({"spec": {"jobTemplate": {"spec": {"template": {"spec": {"containers": [{"name": "main", "image": "example.com/app:ovl"}]}}}}}}));
            it.operations.push(add("/spec/suspend", true));
            return it;
        }
        let spec = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}});
        let mut it = object(
            "policy/v1beta1",
            "PodDisruptionBudget",
            &self.name("budget"),
            json!({"spec": spec}),
        );
        it.merges.push(json!({"spec": {"minAvailable": 2}}));
        it.operations.push(add("/spec/selector", json!({})));
        it.fields.push("spec.selector.matchLabels.app");
        it
    }

    fn crd(&mut self) -> Object {
        let group = self.name("group") + ".example.com";
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let mut spec = json!({"group": group, "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}});
        let client = json!({"caBundle": "Cg==", "service": {"name": "webhook", "namespace": "system", "path": "/convert"}});
        let (version, merge, operation) = if self.one_in(3) {
            (spec["version"], spec["validation"]) = ("v1".into(), schema);
            (
                "v1beta1",
                json!({"spec": {"subresources": {"status": {}}}}),
                add("/spec/version", "v2"),
            )
        } else {
            spec["versions"] =
                json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
            let conversion = json!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client}});
            if self.rng.bool() {
                spec["conversion"] = conversion.clone();
            }
            (
                "v1",
                json!({"spec": {"conversion": conversion}}),
                add("/spec/conversion", conversion),
            )
        };
        let mut it = object(
            &format!("apiextensions.k8s.io/{version}"),
            "CustomResourceDefinition",
            &format!("widgets.{group}"),
            json!({"spec": spec}),
        );
        it.merges.extend([merge.clone(), merge]);
        it.merges.push(
            json!({"metadata": {"annotations": {"cert-manager.io/inject-ca-from": "ovl/ovl"}}}),
        );
        it.operations.push(operation);
        it
    }

    fn webhook(&mut self) -> Object {
        let version = self.pick(&["v1", "v1beta1"]);
        let hook = |name| json!({"name": name, "sideEffects": "None", "admissionReviewVersions": ["v1"], "clientConfig": {"caBundle": "Cg==", "service": {"name": "webhook", "namespace": "system"}}});
        let mut it = object(
            &format!("admissionregistration.k8s.io/{version}"),
            "ValidatingWebhookConfiguration",
            &self.name("hooks"),
            json!({"webhooks": [hook("a.example.com")]}),
        );
        it.merges.extend([
            json!({"webhooks": [hook("ovl.example.com")]}),
            json!({"webhooks": [{"name": "a.example.com", "failurePolicy": "Fail", "clientConfig": {"caBundle": "Cg==", "service": {"name": "ovl", "namespace": "system"}}}]}),
        ]);
        it.operations.extend([
            add("/webhooks/0/timeoutSeconds", 5),
            add("/webhooks/0", hook("ovl.example.com")),
            remove("/webhooks/0/clientConfig/caBundle"),
        ]);
        it.fields.push("webhooks.0.clientConfig.service.name");
        it
    }

    /// A controller whose role lacks `update` on its custom resource's finalizers.
    fn operator(&mut self) -> Vec<Object> {
        let (crd, name) = (self.crd(), self.name("operator"));
        let manages = |group: &str, resources: &[&str]| json!({"apiGroups": [group], "resources": resources, "verbs": ["get", "list", "watch", "create", "update", "patch", "delete"]});
        let own = manages(crd.text("/spec/group"), &["widgets", "widgets/status"]);
        let (children, more) = (
            manages("apps", &["deployments"]),
            manages("more.example.com", &["gadgets", "gadgets/status"]),
        );
        let rbac = self.pick(&[
            "rbac.authorization.k8s.io/v1",
            "rbac.authorization.k8s.io/v1beta1",
        ]);
        let mut role = object(
            rbac,
            "ClusterRole",
            &name,
            json!({"rules": [own, children]}),
        );
        role.merges.push(json!({"rules": [children, own, more]}));
        role.operations.extend([
            add("/rules/-", more.clone()),
            add("/rules/0", more),
            remove("/rules/1"),
        ]);
        let binding = json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "system"}],
        });
        let binding = object(rbac, "ClusterRoleBinding", &name, binding);
        let (mut account, mut controller) = (
            object("v1", "ServiceAccount", &name, json!({})),
            self.workload("apps/v1", "Deployment"),
        );
        controller.value["spec"]["template"]["spec"]["serviceAccountName"] = name.into();
        for it in [&mut account, &mut controller] {
            it.value["metadata"]["namespace"] = "system".into();
        }
        vec![crd, role, binding, account, controller]
    }
}
