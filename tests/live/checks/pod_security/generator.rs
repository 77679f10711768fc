//! Generates a pod and a policy from a seed. The values lie on both sides of every check.

use fastrand::Rng;
use serde_json::{Value, json};

use super::verdicts::Policy;

/// The policy versions on either side of each change, and one that no server knows yet.
const VERSIONS: [u8; 17] = [
    0, 7, 8, 18, 19, 21, 22, 23, 24, 25, 26, 27, 29, 31, 32, 33, 99,
];

pub fn case(seed: u64) -> (Policy, Value) {
    let mut rng = Rng::with_seed(seed);
    let policy = Policy {
        level: if rng.u8(..3) == 0 {
            "baseline"
        } else {
            "restricted"
        },
        version: rng.choice(VERSIONS).filter(|_| rng.bool()),
    };
    let mut generator = Generator {
        rarity: rng.choice([4, 12, 60]).unwrap(),
        is_hardened: rng.bool(),
        rng,
    };
    (policy, generator.pod())
}

struct Generator {
    rng: Rng,
    /// An unusual field is set once in this many times.
    rarity: u8,
    /// Whether the pod mostly has the fields that `restricted` requires.
    is_hardened: bool,
}

impl Generator {
    fn pod(&mut self) -> Value {
        let is_windows = self.rng.u8(..12) == 0;
        let mut names = ["web", "agent", "setup"];
        self.rng.shuffle(&mut names);
        let names = &names[..self.rng.usize(1..=3)];
        let mut containers: Vec<_> = names
            .iter()
            .map(|it| self.container(it, is_windows))
            .collect();
        let mut spec = json!({"securityContext": self.shared_context(is_windows)});
        if containers.len() > 1 && self.rng.bool() {
            let mut first = containers.remove(0);
            // An init container may have no probe and no hook.
            first
                .as_object_mut()
                .unwrap()
                .retain(|key, _| !key.ends_with("Probe") && key != "lifecycle");
            spec["initContainers"] = json!([first]);
        }
        spec["containers"] = json!(containers);
        spec["volumes"] = self.volumes();
        self.rarely(&mut spec, "hostNetwork", &json!([true, false]));

        let mut annotations = json!({});
        if is_windows {
            spec["os"] = json!({"name": "windows"});
            if self.rng.u8(..3) == 0 {
                spec["hostNetwork"] = json!(true);
                spec["securityContext"]["windowsOptions"] = json!({"hostProcess": true});
            }
        } else {
            self.linux_pod(&mut spec);
            annotations = self.annotations(names);
        }
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": annotations}, "spec": spec})
    }

    fn linux_pod(&mut self, spec: &mut Value) {
        self.rarely(spec, "hostPID", &json!([true, false]));
        self.rarely(spec, "hostIPC", &json!([true, false]));
        // A pod may unmask /proc only in a user namespace, which rules out the host's namespaces.
        let is_isolated = ["hostNetwork", "hostPID", "hostIPC"]
            .iter()
            .all(|it| spec[it] != true);
        if is_isolated && self.rng.u8(..6) == 0 {
            spec["hostUsers"] = json!(false);
            let context = &mut spec["containers"][0]["securityContext"];
            context["procMount"] = self.pick(&json!(["Unmasked", "Default", null]));
        }
        let sysctls = [
            "kernel.shm_rmid_forced",
            "kernel.msgmax",
            "kernel/shm_rmid_forced",
            "net.core.somaxconn",
            "net.ipv4.ip_local_port_range",
            "net.ipv4.ip_local_reserved_ports",
            "net.ipv4.ip_unprivileged_port_start",
            "net.ipv4.ping_group_range",
            "net.ipv4.tcp_fin_timeout",
            "net.ipv4.tcp_keepalive_intvl",
            "net.ipv4.tcp_keepalive_probes",
            "net.ipv4.tcp_keepalive_time",
            "net.ipv4.tcp_notsent_lowat",
            "net.ipv4.tcp_rmem",
            "net.ipv4.tcp_syncookies",
            "net.ipv4.tcp_wmem",
        ];
        if is_isolated && self.is_rare() {
            let names = self.rng.choose_multiple(sysctls, 4).into_iter();
            spec["securityContext"]["sysctls"] =
                names.map(|it| json!({"name": it, "value": "1"})).collect();
        }
    }

    fn annotations(&mut self, containers: &[&str]) -> Value {
        let mut annotations = json!({});
        let seccomp = json!([
            "runtime/default",
            "docker/default",
            "localhost/own",
            "unconfined"
        ]);
        let app_armor = json!(["runtime/default", "localhost/own", "unconfined", ""]);
        for (prefix, values) in [
            ("seccomp.security.alpha", &seccomp),
            ("apparmor.security.beta", &app_armor),
        ] {
            for name in containers {
                if self.rng.bool() {
                    self.rarely(
                        &mut annotations,
                        &format!("container.{prefix}.kubernetes.io/{name}"),
                        values,
                    );
                }
            }
        }
        self.rarely(
            &mut annotations,
            "seccomp.security.alpha.kubernetes.io/pod",
            &seccomp,
        );
        annotations
    }

    /// The fields that both a pod and a container have.
    fn shared_context(&mut self, is_windows: bool) -> Value {
        let mut context = json!({});
        self.required(&mut context, "runAsNonRoot", json!(true));
        self.rarely(&mut context, "runAsNonRoot", &json!([false, null]));
        if is_windows {
            return context;
        }
        if self.rng.u8(..3) == 0 {
            context["runAsUser"] = json!(1000);
        }
        self.rarely(&mut context, "runAsUser", &json!([0]));
        self.rarely(&mut context, "runAsGroup", &json!([0]));
        self.required(
            &mut context,
            "seccompProfile",
            json!({"type": "RuntimeDefault"}),
        );
        let profiles = json!([
            {"type": "Unconfined"},
            {"type": "RuntimeDefault"},
            {"type": "Localhost", "localhostProfile": "own"},
        ]);
        self.rarely(&mut context, "seccompProfile", &profiles);
        self.rarely(&mut context, "appArmorProfile", &profiles);
        let options = json!([
            {},
            {"level": "s0:c1,c2", "type": "container_t"},
            {"type": "container_init_t"},
            {"type": "container_kvm_t"},
            {"type": "container_engine_t"},
            {"type": "spc_t", "role": "sysadm_r"},
            {"user": "system_u"},
        ]);
        self.rarely(&mut context, "seLinuxOptions", &options);
        context
    }

    fn container(&mut self, name: &str, is_windows: bool) -> Value {
        let mut context = self.shared_context(is_windows);
        if !is_windows {
            self.linux_container(&mut context);
        }
        let mut container =
            json!({"name": name, "image": "example.com/web:1", "securityContext": context});
        let port = self.rng.u16(1..20_000);
        let ports = json!([
            [{"containerPort": port}],
            [{"containerPort": port, "hostPort": 0}],
            [{"containerPort": port, "hostPort": port}, {"containerPort": port + 1}],
        ]);
        self.rarely(&mut container, "ports", &ports);
        let handlers = json!([
            {"httpGet": {"port": 80}},
            {"httpGet": {"port": 80, "host": ""}},
            {"httpGet": {"port": 80, "host": "a.example.com"}},
            {"tcpSocket": {"port": 80, "host": "b.example.com"}},
        ]);
        let probe = self
            .rng
            .choice(["livenessProbe", "readinessProbe", "startupProbe"])
            .unwrap();
        self.rarely(&mut container, probe, &handlers);
        let hook = self.rng.choice(["postStart", "preStop"]).unwrap();
        self.rarely(&mut container["lifecycle"], hook, &handlers);
        container
    }

    fn linux_container(&mut self, context: &mut Value) {
        self.required(context, "allowPrivilegeEscalation", json!(false));
        self.rarely(context, "allowPrivilegeEscalation", &json!([true]));
        if context["allowPrivilegeEscalation"] != false {
            self.rarely(context, "privileged", &json!([true, false]));
        }
        let capabilities = &mut context["capabilities"];
        self.required(capabilities, "drop", json!(["ALL"]));
        self.rarely(
            capabilities,
            "drop",
            &json!([[], ["all"], ["NET_RAW"], ["KILL", "ALL"]]),
        );
        let added = json!([
            ["NET_BIND_SERVICE"],
            ["CAP_NET_BIND_SERVICE"],
            ["SETUID", "CHOWN"],
            ["SYS_ADMIN", "NET_RAW", "KILL"],
        ]);
        self.rarely(capabilities, "add", &added);
    }

    fn volumes(&mut self) -> Value {
        let allowed = json!([
            {},
            {"emptyDir": {}},
            {"configMap": {"name": "a"}},
            {"secret": {"secretName": "a"}},
            {"csi": {"driver": "example.com"}},
            {"image": {"reference": "example.com/data:1"}},
            {"persistentVolumeClaim": {"claimName": "a"}},
        ]);
        let restricted = json!([
            {"hostPath": {"path": "/var/log"}},
            {"hostPath": {"path": "/"}},
            {"nfs": {"server": "example.com", "path": "/"}},
            {"flexVolume": {"driver": "example.com/flex"}},
            {"gitRepo": {"repository": "example.com/repository"}},
        ]);
        let volumes = ["logs", "data"].map(|name| {
            let choices = if self.is_rare() {
                &restricted
            } else {
                &allowed
            };
            let mut volume = self.pick(choices);
            volume["name"] = json!(name);
            volume
        });
        json!(volumes)
    }

    fn required(&mut self, parent: &mut Value, key: &str, value: Value) {
        if self.rng.u8(..8) < if self.is_hardened { 7 } else { 1 } {
            parent[key] = value;
        }
    }

    fn rarely(&mut self, parent: &mut Value, key: &str, choices: &Value) {
        if self.is_rare() {
            parent[key] = self.pick(choices);
        }
    }

    fn is_rare(&mut self) -> bool {
        self.rng.u8(..self.rarity) == 0
    }

    fn pick(&mut self, choices: &Value) -> Value {
        self.rng
            .choice(choices.as_array().unwrap())
            .unwrap()
            .clone()
    }
}
