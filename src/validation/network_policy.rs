//! NetworkPolicies.

use std::net::IpAddr;

use super::constraint::PROTOCOLS;
use super::field::Field;
use super::{format, selector};

pub fn network_policy(policy: Field) {
    let spec = policy.get("spec");
    selector::label_selector(spec.get("podSelector"));
    for kind in spec.get("policyTypes").max_items(2).items() {
        kind.require().one_of(&["Ingress", "Egress"]);
    }
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        for rule in spec.get(direction).items() {
            rule.get("ports").items().for_each(port);
            rule.get(peers).items().for_each(peer);
        }
    }
}

fn port(port: Field) {
    port.get("protocol").not_blank().one_of(PROTOCOLS);
    let first = port.get("port");
    first.port_or_name();
    if let Some(last) = port.get("endPort").since(22).port_number().if_set() {
        if let Some(first) = first.int() {
            last.at_least(first);
        } else {
            let error = last.invalid("may only be specified when `port` is a number");
            error
                .incomplete_if(!first.is_set())
                .resting_on([first.text()]);
        }
    }
}

fn peer(peer: Field) {
    let selectors = ["podSelector", "namespaceSelector"].map(|it| peer.get(it));
    selectors.into_iter().for_each(selector::label_selector);
    let has_selector = selectors.iter().any(|it| it.is_set());
    let Some(block) = peer.get("ipBlock").if_set() else {
        if !has_selector {
            peer.required("must specify `podSelector`, `namespaceSelector` or `ipBlock`");
        }
        return;
    };
    if has_selector {
        peer.forbidden("may not specify both `ipBlock` and a selector");
    }

    let outer = format::parse_cidr(block.get("cidr").require().format(format::cidr).text());
    for except in block.get("except").items() {
        let inner = format::parse_cidr(except.require().format(format::cidr).text());
        if outer
            .zip(inner)
            .is_some_and(|(outer, inner)| !is_strict_subset(inner, outer))
        {
            except.invalid("must be a strict subset of `cidr`");
        }
    }
}

fn is_strict_subset(inner: (IpAddr, u32), outer: (IpAddr, u32)) -> bool {
    let common_bits = match (inner.0, outer.0) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        // Go counts an IPv4 address that is written as IPv6 in both families.
        (a, b) => return a.to_canonical().is_ipv4() == b.to_canonical().is_ipv4(),
    };
    common_bits >= outer.1 && inner.1 > outer.1
}
