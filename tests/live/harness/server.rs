//! One kube-apiserver with its own etcd, on loopback.

use std::fmt;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::api::{self, Api};
use super::daemon::Daemon;
use super::outcome::{Outcome, ensure, eventually};
use super::pki::Identity;
use crate::support;

/// Records each request of a ServiceAccount before the server acts on it.
const AUDIT_POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules: [{level: Metadata, userGroups: ['system:serviceaccounts']}]
";

/// A Kubernetes release, by its minor number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u8);

impl Version {
    pub fn program(self, name: &str) -> PathBuf {
        support::tool(&format!("kubernetes-{self}"), name)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

/// Who works out what an apply changes.
#[derive(Clone, Copy, Debug)]
pub enum Side {
    Client,
    Server,
}

/// How one API server differs from the others.
#[derive(Clone, Copy, Default)]
struct Options<'a> {
    flags: &'a [&'a str],
    /// Whether the admission plugin `ServiceAccount` is on.
    checks_accounts: bool,
    /// Whether the admission plugin `OwnerReferencesPermissionEnforcement` is off.
    allows_any_owner: bool,
}

/// A running API server, stopped when dropped.
pub struct Server {
    pub version: Version,
    pub api: Api,
    /// What it serves with. Its authority is also the only one in the server's trust store.
    pub identity: Identity,
    // Fields drop in order, so the programs stop before their folder goes.
    apiserver: Daemon,
    _etcd: Daemon,
    etcd_url: String,
    port: u16,
    folder: TempDir,
}

impl Server {
    pub fn start(version: Version) -> Self {
        Self::start_with(version, Options::default())
    }

    /// Refuses a Pod whose ServiceAccount does not exist, as a real cluster does. Even `default` needs
    /// the controller `serviceaccount`.
    pub fn start_for_pods(version: Version) -> Self {
        let options = Options {
            checks_accounts: true,
            ..Options::default()
        };
        Self::start_with(version, options)
    }

    /// As most clusters are: any controller may set `blockOwnerDeletion`.
    pub fn start_without_owner_checks(version: Version) -> Self {
        let options = Options {
            allows_any_owner: true,
            ..Options::default()
        };
        Self::start_with(version, options)
    }

    /// For [`Self::audit_events`].
    pub fn start_with_audit_log(version: Version) -> Self {
        let options = Options {
            flags: &[
                "--audit-policy-file=audit.yaml",
                "--audit-log-path=audit.log",
            ],
            ..Options::default()
        };
        Self::start_with(version, options)
    }

    /// With the admission plugin that Kubernetes 1.25 removed.
    pub fn start_with_policies(version: Version) -> Self {
        let options = Options {
            flags: &["--enable-admission-plugins=PodSecurityPolicy"],
            ..Options::default()
        };
        Self::start_with(version, options)
    }

    /// With the alphas and betas that are off by default.
    pub fn start_with_every_api(version: Version) -> Self {
        let all = "--runtime-config=api/all=true";
        let flags: &[_] = match version.0 {
            // For two releases after their removal, these could still be turned on.
            16 => &["--runtime-config=api/all=true,apps/v1beta1=false,apps/v1beta2=false"],
            // These serve them whatever the gates, some of which would need more flags.
            ..20 => &[all],
            _ => &[all, "--feature-gates=AllAlpha=true,AllBeta=true"],
        };
        let options = Options {
            flags,
            ..Options::default()
        };
        Self::start_with(version, options)
    }

    fn start_with(version: Version, options: Options) -> Self {
        loop {
            match Self::try_start(version, options) {
                Ok(server) => return server,
                // A free port can be taken between finding it and binding it.
                Err(log) if log.contains("address already in use") => {}
                Err(log) => panic!("Kubernetes {version} did not start: {log}"),
            }
        }
    }

    fn try_start(version: Version, options: Options) -> Outcome<Self> {
        let folder = TempDir::with_prefix("krm-mend-live-").unwrap();
        let [etcd_port, peer_port, port] = free_ports();
        let etcd_url = format!("http://127.0.0.1:{etcd_port}");
        let url = format!("https://127.0.0.1:{port}");
        let identity = Identity::generate();
        let token: String = (0..32).map(|_| fastrand::alphanumeric()).collect();
        for (name, content) in [
            ("ca.crt", identity.authority.pem()),
            ("tls.crt", identity.certificate.pem()),
            ("tls.key", identity.key.serialize_pem()),
            ("audit.yaml", AUDIT_POLICY.to_owned()),
            ("tokens", format!("{token},admin,admin,system:masters")),
            ("kubeconfig", kubeconfig(&url, &token).to_string()),
        ] {
            support::write(folder.path().join(name), content);
        }

        let api = Api::new(&url, &token, &identity);
        let etcd = etcd(&etcd_url, peer_port, folder.path()).logs("serving insecure client")?;
        let apiserver = apiserver(version, port, &etcd_url, folder.path(), options)
            .ready(|_| api.get("/healthz").map(drop))?;
        Ok(Self {
            version,
            api,
            identity,
            apiserver,
            _etcd: etcd,
            etcd_url,
            port,
            folder,
        })
    }

    /// Stops the API server, and starts that of another release on the same etcd.
    pub fn upgrade(self, version: Version) -> Self {
        drop(self.apiserver);
        // kubectl would go on using what it has cached of the old server's APIs.
        std::fs::remove_dir_all(self.folder.path().join(".kube")).ok();
        let (folder, options) = (self.folder.path(), Options::default());
        let apiserver = apiserver(version, self.port, &self.etcd_url, folder, options)
            .ready(|_| self.api.get("/healthz").map(drop))
            .unwrap_or_else(|log| panic!("Kubernetes {version} did not start: {log}"));
        Self {
            version,
            apiserver,
            ..self
        }
    }

    /// The folder with the administrator's `kubeconfig`.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Writes a kubeconfig with a new token of a ServiceAccount, and returns its path.
    pub fn kubeconfig_of(&self, namespace: &str, account: &str) -> PathBuf {
        let request = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
        let reply = self.api.post(&request, &json!({"spec": {}})).unwrap();
        let url = format!("https://127.0.0.1:{}", self.port);
        let config = kubeconfig(&url, reply["status"]["token"].as_str().unwrap());
        let path = self
            .folder()
            .join(format!("kubeconfig-{namespace}-{account}"));
        support::write(&path, config.to_string());
        path
    }

    /// Every request that a ServiceAccount has sent.
    pub fn audit_events(&self) -> Vec<Value> {
        let log = support::read(self.folder().join("audit.log"));
        let events = log.lines().map(serde_json::from_str);
        events.map(Result::unwrap).collect()
    }

    /// Hands `manifests` to the kubectl of this release.
    pub fn apply(&self, side: Side, manifests: &str) -> Outcome {
        let mut kubectl = Command::new(self.version.program("kubectl"));
        kubectl
            .env_clear()
            .env("HOME", self.folder.path())
            .current_dir(&self.folder)
            .args(["--kubeconfig=kubeconfig", "apply", "--filename=-"]);
        if let Side::Server = side {
            // As GitOps controllers do.
            kubectl.args(["--server-side", "--force-conflicts"]);
        }
        let run = support::run(&mut kubectl, manifests);
        ensure(run.code == Some(0), run.stderr)
    }

    /// Waits for the verdict on a CRD that was accepted: being stored is not yet being served.
    pub fn established(&self, crd: &Value) -> Outcome {
        eventually(|| {
            let stored = self.api.get(&api::path(crd))?;
            let conditions = &stored["status"]["conditions"];
            let mut all = conditions.as_array().into_iter().flatten();
            match all.find(|condition| condition["type"] == "Established") {
                Some(verdict) if verdict["status"] == "True" => Ok(Ok(())),
                Some(verdict) if verdict["reason"] != "Installing" => Ok(Err(verdict.to_string())),
                _ => Err(format!("no verdict in {conditions}")),
            }
        })
    }
}

/// All are held at once, so that they differ.
fn free_ports<const N: usize>() -> [u16; N] {
    [(); N]
        .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
        .map(|listener| listener.local_addr().unwrap().port())
}

fn kubeconfig(url: &str, token: &str) -> Value {
    let cluster = json!({"server": url, "certificate-authority": "ca.crt"});
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        "current-context": "test",
    })
}

fn etcd(url: &str, peer_port: u16, folder: &Path) -> Daemon {
    let peer = format!("http://127.0.0.1:{peer_port}");
    let flags = [
        &format!("--listen-client-urls={url}"),
        &format!("--advertise-client-urls={url}"),
        &format!("--listen-peer-urls={peer}"),
        &format!("--initial-advertise-peer-urls={peer}"),
        &format!("--initial-cluster=default={peer}"),
        "--data-dir=etcd",
        // A busy disk would otherwise show up as requests that time out.
        "--unsafe-no-fsync",
    ];
    Daemon::start(&support::tool("etcd", "etcd"), &flags, folder)
}

fn apiserver(
    version: Version,
    port: u16,
    etcd_url: &str,
    folder: &Path,
    options: Options,
) -> Daemon {
    let common = [
        &format!("--etcd-servers={etcd_url}"),
        &format!("--secure-port={port}"),
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        // With no endpoints to route to, a webhook that names a Service is never dialled.
        "--enable-aggregator-routing=true",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.0.0.0/24",
        "--cert-dir=.",
        "--tls-cert-file=tls.crt",
        "--tls-private-key-file=tls.key",
        "--service-account-key-file=tls.crt",
        "--token-auth-file=tokens",
        "--authorization-mode=RBAC",
        "--allow-privileged=true",
    ];
    let admission: &[&str] = match version.0 {
        ..10 => {
            &["--admission-control=OwnerReferencesPermissionEnforcement,ValidatingAdmissionWebhook"]
        }
        _ if options.allows_any_owner => &["--disable-admission-plugins=ServiceAccount"],
        _ if options.checks_accounts => {
            &["--enable-admission-plugins=OwnerReferencesPermissionEnforcement"]
        }
        _ => &[
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            "--disable-admission-plugins=ServiceAccount",
        ],
    };
    let authentication: &[&str] = match version.0 {
        ..20 => &["--insecure-port=0"],
        _ => &[
            "--service-account-signing-key-file=tls.key",
            "--service-account-issuer=https://127.0.0.1",
        ],
    };
    let flags = [&common, admission, authentication, options.flags].concat();
    Daemon::start(&version.program("kube-apiserver"), &flags, folder)
}
