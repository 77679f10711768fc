//! Admission webhooks, and the `clientConfig` that they have in common with conversion webhooks.

use super::kinds::Kind;
use super::object::Object;
use crate::yaml::Field;

/// One entry of `webhooks` in a validating or mutating webhook configuration.
#[derive(Clone, Debug)]
pub struct Webhook<'a> {
    pub object: &'a Object<'a>,
    pub field: Field<'a>,
}

impl<'a> Webhook<'a> {
    pub fn all_in(object: &'a Object<'a>) -> impl Iterator<Item = Self> {
        let is_configuration = object.kind.is_some_and(Kind::is_webhook_configuration);
        let webhooks = is_configuration.then(|| object.root().get("webhooks").items());
        let webhooks = webhooks.into_iter().flatten();
        webhooks.map(move |field| Self { object, field })
    }

    pub fn client_config(&self) -> ClientConfig<'a> {
        ClientConfig {
            object: self.object,
            field: self.field.get("clientConfig"),
        }
    }
}

/// How the API server reaches a webhook: through a Service, or at a URL.
#[derive(Clone, Debug)]
pub struct ClientConfig<'a> {
    pub object: &'a Object<'a>,
    pub field: Field<'a>,
}

impl<'a> ClientConfig<'a> {
    pub fn url(&self) -> Option<&'a str> {
        self.field.node.get("url").as_str()
    }

    /// The namespace and name of the Service.
    pub fn service(&self) -> Option<(Option<&'a str>, &'a str)> {
        let service = self.field.node.get("service");
        let name = service.get("name").as_str()?;
        Some((service.get("namespace").as_str(), name))
    }

    /// The URL path that requests are posted to.
    pub fn request_path(&self) -> Option<&'a str> {
        let Some(url) = self.url() else {
            return self.field.node.get("service").get("path").as_str();
        };
        let (_, address) = url.split_once("://")?;
        address.find('/').map(|start| &address[start..])
    }
}
