//! A JSON client for one API server.

use std::time::Duration;

use serde_json::Value;
use ureq::Agent;
use ureq::http::{Method, Request};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::outcome::Outcome;
use super::pki::{self, Identity};

/// Calls a server as its administrator, or as someone the administrator impersonates.
#[derive(Clone)]
pub struct Api {
    agent: Agent,
    url: String,
    token: String,
    impersonated: Option<String>,
}

impl Api {
    pub fn new(url: &str, token: &str, server: &Identity) -> Self {
        let authority = Certificate::from_der(server.authority.der()).to_owned();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::new_with_certs(&[authority]))
            .unversioned_rustls_crypto_provider(pki::cryptography())
            .build();
        let config = Agent::config_builder()
            .tls_config(tls)
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(Duration::from_mins(2)))
            .build();
        Self {
            agent: config.into(),
            url: url.to_owned(),
            token: token.to_owned(),
            impersonated: None,
        }
    }

    pub fn impersonating(&self, user: String) -> Self {
        Self {
            impersonated: Some(user),
            ..self.clone()
        }
    }

    pub fn get(&self, path: &str) -> Outcome<Value> {
        self.send(Method::GET, path, String::new())
    }

    pub fn create(&self, object: &Value) -> Outcome<Value> {
        self.post(&collection(object), object)
    }

    pub fn post(&self, path: &str, object: &Value) -> Outcome<Value> {
        self.send(Method::POST, path, object.to_string())
    }

    /// Has the server validate and admit an object, and store nothing.
    pub fn dry_run(&self, object: &Value) -> Outcome<Value> {
        let path = format!("{}?dryRun=All", collection(object));
        self.send(Method::POST, &path, object.to_string())
    }

    /// Sends a JSON merge patch.
    pub fn patch(&self, path: &str, change: &Value) -> Outcome<Value> {
        self.send(Method::PATCH, path, change.to_string())
    }

    /// Applies an object server-side. `path` names the field manager.
    pub fn apply(&self, path: &str, object: &Value) -> Outcome<Value> {
        self.send_as(
            "application/apply-patch+yaml",
            Method::PATCH,
            path,
            object.to_string(),
        )
    }

    pub fn delete(&self, path: &str) -> Outcome<Value> {
        self.send(Method::DELETE, path, String::new())
    }

    fn send(&self, method: Method, path: &str, body: String) -> Outcome<Value> {
        let content_type = match method {
            Method::PATCH => "application/merge-patch+json",
            _ => "application/json",
        };
        self.send_as(content_type, method, path, body)
    }

    /// A refusal reads as its status line, then the server's message.
    fn send_as(
        &self,
        content_type: &str,
        method: Method,
        path: &str,
        body: String,
    ) -> Outcome<Value> {
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("Authorization", format!("Bearer {}", self.token))
            .header("Content-Type", content_type);
        if let Some(user) = &self.impersonated {
            request = request.header("Impersonate-User", user);
        }
        let (status, text) = self
            .agent
            .run(request.body(body).unwrap())
            .and_then(|mut reply| Ok((reply.status(), reply.body_mut().read_to_string()?)))
            .map_err(|error| format!("{path}: {error}"))?;

        // Health checks, and paths that nothing serves, answer in plain text.
        let reply = serde_json::from_str(&text).unwrap_or(Value::Null);
        if status.is_success() {
            return Ok(reply);
        }
        let message = reply["message"].as_str().unwrap_or(&text);
        Err(format!("{status}: {message}"))
    }
}

/// The path at which `object` is created. Every kind in this suite forms its plural with an `s`.
pub fn collection(object: &Value) -> String {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str);
    let api = match text("/apiVersion").unwrap() {
        "v1" => "/api/v1".to_owned(),
        grouped => format!("/apis/{grouped}"),
    };
    let kind = text("/kind").unwrap().to_lowercase();
    match text("/metadata/namespace") {
        // Charts often put a namespace on their CRDs, and the server ignores it.
        Some(namespace) if kind != "customresourcedefinition" => {
            format!("{api}/namespaces/{namespace}/{kind}s")
        }
        _ => format!("{api}/{kind}s"),
    }
}

/// The path of `object` itself.
pub fn path(object: &Value) -> String {
    let name = object["metadata"]["name"].as_str().unwrap();
    format!("{}/{name}", collection(object))
}
