//! A pod's own names, and how it resolves those of others.

use crate::validation::field::Field;
use crate::validation::format;

pub fn check(spec: Field) {
    spec.get("hostname").format(format::dns_label);
    spec.get("subdomain").format(format::dns_label);
    for alias in spec.get("hostAliases").items() {
        alias.get("ip").require().format(format::ip_address);
        for hostname in alias.get("hostnames").items() {
            hostname.require().format(format::dns_subdomain);
        }
    }

    let config = spec.get("dnsConfig");
    let servers = config.get("nameservers").max_items(3);
    let policies = ["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"];
    if spec.get("dnsPolicy").one_of(&policies) == Some("None") && servers.is_empty() {
        servers.required("must provide at least one DNS nameserver when `dnsPolicy` is None");
    }
    for server in servers.items() {
        server.require().format(format::ip_address);
    }
    for option in config.get("options").items() {
        option.get("name").require();
    }

    let searches = config.get("searches");
    if searches.count() > 32 {
        searches.max_items(32);
    } else {
        searches.relaxed_in(22..26).max_items(6);
    }
    for search in searches.items() {
        match format::relaxed_search_domain(search.require().text()) {
            Ok(()) => search.relaxed_in(32..33),
            Err(_) => search,
        }
        .format(format::dns_name);
    }
}
