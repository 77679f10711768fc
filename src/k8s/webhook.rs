//! Admission webhooks, and the endpoint that they share with conversion webhooks.

use super::kinds::Kind;
use super::object::Object;
use crate::yaml::{Node, Path};

/// One entry of a validating or mutating webhook configuration.
#[derive(Clone, Debug)]
pub struct Webhook<'a> {
    pub object: &'a Object<'a>,
    pub path: Path,
    pub node: Node<'a>,
}

impl<'a> Webhook<'a> {
    pub fn all_in(object: &'a Object<'a>) -> impl Iterator<Item = Self> {
        let is_configuration = object.kind.is_some_and(Kind::is_webhook_configuration);
        let webhooks = is_configuration.then(|| object.node.get("webhooks").items());
        webhooks
            .into_iter()
            .flatten()
            .enumerate()
            .map(move |(index, node)| Self {
                object,
                path: Path::of("webhooks").index(index),
                node,
            })
    }

    pub fn client_config(&self) -> ClientConfig<'a> {
        ClientConfig {
            object: self.object,
            path: self.path.key("clientConfig"),
            node: self.node.get("clientConfig"),
        }
    }
}

/// How the API server reaches a webhook.
#[derive(Clone, Debug)]
pub struct ClientConfig<'a> {
    pub object: &'a Object<'a>,
    pub path: Path,
    pub node: Node<'a>,
}

impl<'a> ClientConfig<'a> {
    pub fn url(&self) -> Option<&'a str> {
        self.node.get("url").as_str()
    }

    /// The namespace and name of its Service.
    pub fn service(&self) -> Option<(Option<&'a str>, &'a str)> {
        let service = self.node.get("service");
        let name = service.get("name").as_str()?;
        Some((service.get("namespace").as_str(), name))
    }

    /// The path that requests are posted to.
    pub fn request_path(&self) -> Option<&'a str> {
        let Some(url) = self.url() else {
            return self.node.get("service").get("path").as_str();
        };
        let (_, address) = url.split_once("://")?;
        address.find('/').map(|start| &address[start..])
    }
}
