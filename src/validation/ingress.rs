//! Ingresses and IngressClasses.

use super::field::Field;
use super::format::{self, Verdict, ensure};

const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";

pub fn ingress(ingress: Field) {
    let spec = ingress.get("spec");
    let default = spec.get("defaultBackend");
    if default.is_set() {
        backend(default);
    } else if spec.get("rules").is_empty() {
        spec.required("either `defaultBackend` or `rules` must be specified");
    }

    for rule in spec.get("rules").items() {
        let is_wildcard = rule.get("host").format(host).text().contains('*');
        // Through v1beta1, the paths of a wildcard host were stored unchecked.
        if let Some(http) = rule.get("http").on_create_if(is_wildcard).if_set() {
            http.get("paths").require().items().for_each(path);
        }
    }
    for tls in spec.get("tls").items() {
        tls.get("secretName")
            .on_create()
            .format(format::dns_subdomain);
        for host in tls.get("hosts").items() {
            host.require().format(format::wildcard_host);
        }
    }

    let class = spec
        .get("ingressClassName")
        .not_blank()
        .format(format::dns_subdomain);
    let annotation = ingress
        .get("metadata.annotations")
        .key(CLASS_ANNOTATION)
        .on_create();
    if class.is_set() && annotation.is_set() {
        if annotation.text() == class.text() {
            annotation
                .before(27)
                .forbid("cannot be set together with `spec.ingressClassName`");
        } else {
            let error =
                annotation.invalid("must match `spec.ingressClassName` when both are specified");
            error.resting_on([class.text()]);
        }
    }
}

fn host(text: &str) -> Verdict {
    ensure(
        format::parse_ip(text).is_none(),
        "must be a DNS name, not an IP address",
    )?;
    format::wildcard_host(text)
}

fn path(path: Field) {
    let types = ["Exact", "Prefix", "ImplementationSpecific"];
    match path.get("pathType").require().one_of(&types) {
        Some("Exact" | "Prefix") => path.get("path").require().format(clean_path),
        _ => path.get("path").format(format::absolute_path),
    };
    backend(path.get("backend"));
}

fn clean_path(text: &str) -> Verdict {
    format::absolute_path(text)?;
    let has_dots = text.split('/').any(|it| matches!(it, "." | ".."));
    let has_slashes = ["//", "%2f", "%2F"].iter().any(|it| text.contains(it));
    ensure(
        !has_dots && !has_slashes,
        "must not contain '//', '%2F', or '.' or '..' as a segment",
    )
}

fn backend(backend: Field) {
    let members @ [(_, service), (_, resource)] = backend.members(["service", "resource"]);
    backend.exactly_one(&members);
    if service.is_set() {
        service.get("name").require().service_name();
        let (name, number) = (service.get("port.name"), service.get("port.number"));
        name.format(format::port_name);
        match (
            name.is_empty(),
            number.unless_zero().port_number().is_zero(),
        ) {
            (true, true) => {
                service
                    .get("port")
                    .required("port name or number is required");
            }
            (false, false) => {
                service
                    .get("port")
                    .invalid("cannot set both port name & port number")
                    .resting_on([name.text()]);
            }
            _ => {}
        }
    } else if resource.is_set() {
        typed_reference(resource);
    }
}

fn typed_reference(reference: Field) {
    reference
        .get("apiGroup")
        .not_blank()
        .format(format::dns_subdomain);
    reference.get("kind").require().format(format::path_segment);
    reference.get("name").require().format(format::path_segment);
}

pub fn ingress_class(class: Field) {
    let spec = class.get("spec");
    spec.get("controller")
        .require()
        .format(format::domain_prefixed_path)
        .max_length(250);
    if let Some(parameters) = spec.get("parameters").if_set() {
        typed_reference(parameters);
        let namespace = parameters.get("namespace").since(22);
        match parameters
            .get("scope")
            .since(22)
            .not_blank()
            .one_of(&["Cluster", "Namespace"])
        {
            Some("Namespace") => {
                namespace.require().format(format::dns_label);
            }
            Some(scope) if namespace.is_set() => {
                namespace
                    .forbidden("may only be set when `scope` is Namespace")
                    .incomplete_if(scope.is_empty());
            }
            _ => {}
        }
    }
}
