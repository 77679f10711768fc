//! Services, and the Endpoints and EndpointSlices behind them.

use std::ops::RangeInclusive;

use super::constraint::{PROTOCOLS, protocol_of, unique, unique_by};
use super::field::Field;
use super::format::{self, Verdict, ensure};
use super::metadata;

const TYPES: &[&str] = &["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"];
const TRAFFIC_POLICIES: &[&str] = &["Cluster", "Local"];
const DEFAULT_NODE_PORTS: RangeInclusive<i64> = 30000..=32767;

pub fn service(service: Field) {
    // The metadata's own check has refused any other name.
    let name = service.get("metadata.name");
    if format::dns_label(name.text()).is_ok() {
        name.service_name();
    }

    let spec = service.get("spec");
    metadata::labels(spec.get("selector"));
    ports(spec.get("ports"));
    for address in spec.get("externalIPs").items() {
        address.require().format(format::routable_ip_address);
    }
    if spec.get("sessionAffinity").one_of(&["None", "ClientIP"]) == Some("ClientIP") {
        spec.get("sessionAffinityConfig.clientIP.timeoutSeconds")
            .in_range(1..=86400);
    }
    spec.get("internalTrafficPolicy")
        .since(22)
        .not_blank()
        .one_of(TRAFFIC_POLICIES);
    let distribution = spec.get("trafficDistribution").since(31).not_blank();
    let all = ["PreferClose", "PreferSameZone", "PreferSameNode"];
    if distribution.one_of(&all).is_some() {
        distribution
            .when(all.contains(&distribution.text()))
            .relaxed_in(33..34)
            .one_of(&all[..1]);
    }

    let Some(kind) = spec.get("type").one_of(TYPES) else {
        return;
    };
    if kind == "ExternalName" {
        external_name(spec);
    } else {
        cluster_ip(spec, kind);
    }
    node_ports(spec, kind);
    external_traffic(spec, kind);
    load_balancer(spec, kind);
}

fn ports<'a>(ports: Field<'a>) {
    named_ports(ports);
    unique(ports.items().map(|port| port.get("name")));
    let key = |port: Field<'a>| Some((port, (port.get("port").int()?, protocol_of(port))));
    unique_by(
        ports.items().filter_map(key),
        "another port has the same `port` and `protocol`",
    );
    for port in ports.items() {
        let target = port.get("targetPort");
        let is_defaulted = target.is_empty() || (target.is_zero() && !target.is_string());
        target.when(!is_defaulted).port_or_name();
    }
}

/// The ports of a Service, or of its Endpoints.
fn named_ports(ports: Field) {
    let are_several = ports.count() > 1;
    for port in ports.items() {
        let name = port.get("name").format(format::dns_label);
        if are_several && name.is_empty() {
            name.required("each port needs a name when there are several");
        }
        port.get("port").require_set().port_number();
        port.get("protocol").one_of(PROTOCOLS);
        port.get("appProtocol")
            .since(19)
            .not_blank()
            .format(format::qualified_name);
    }
}

fn external_name(spec: Field) {
    let detail = "may not be set for ExternalName services";
    spec.get("externalName").require().format(format::dns_name);
    spec.get("clusterIP").forbid_content(detail);
    spec.get("clusterIPs").since(21).forbid_content(detail);
    spec.get("ipFamilies").since(21).forbid_content(detail);
    spec.get("ipFamilyPolicy").since(21).forbid(detail);
}

fn cluster_ip(spec: Field, kind: &str) {
    let address = spec.get("clusterIP").format(cluster_address);
    match (address.text(), kind) {
        ("None", "NodePort" | "LoadBalancer") => {
            address.invalid(format!("may not be None for {kind} services"));
        }
        ("None", _) => {}
        (other, _) if spec.get("ports").is_empty() => {
            let error = spec
                .get("ports")
                .required("only a headless or ExternalName service may have none");
            error.resting_on([other]);
        }
        _ => {}
    }

    let dual_stack = spec.since(21);
    let policies = ["SingleStack", "PreferDualStack", "RequireDualStack"];
    let policy = dual_stack.get("ipFamilyPolicy").not_blank();
    if policy.one_of(&policies) == Some("SingleStack") && spec.get("ipFamilies").count() > 1 {
        policy
            .since(23)
            .on_create()
            .invalid("must be PreferDualStack or RequireDualStack with two `ipFamilies`");
    }
    unique(dual_stack.get("ipFamilies").items());
    for family in dual_stack.get("ipFamilies").items() {
        family.require().one_of(&["IPv4", "IPv6"]);
    }
    let addresses = dual_stack.get("clusterIPs").max_items(2);
    if let Some(first) = addresses.items().next()
        && first.text() != address.text()
    {
        // An update that leaves out `clusterIP` keeps the stored one.
        let error = first
            .on_create_if(address.is_empty())
            .invalid("must be the same as `clusterIP`");
        error
            .incomplete_if(address.is_empty())
            .resting_on([address.text()]);
    }
}

fn cluster_address(text: &str) -> Verdict {
    ensure(
        text == "None" || format::parse_ip(text).is_some(),
        "must be an IP address, None or empty",
    )
}

fn node_ports<'a>(spec: Field<'a>, kind: &str) {
    let numbered = |port: Field<'a>| {
        let field = port.get("nodePort");
        Some((
            field,
            (field.int().filter(|it| *it != 0)?, protocol_of(port)),
        ))
    };
    let all: Vec<_> = spec.get("ports").items().filter_map(numbered).collect();
    for (field, (number, _)) in &all {
        match kind {
            "ClusterIP" | "" => {
                field
                    .forbidden("may not be used when `type` is ClusterIP")
                    .incomplete_if(kind.is_empty());
            }
            "NodePort" | "LoadBalancer" if !DEFAULT_NODE_PORTS.contains(number) => {
                let detail = "must be in the server's --service-node-port-range, which is 30000-32767 by default";
                field.by_default().invalid(detail);
            }
            _ => {}
        }
    }
    unique_by(all, "");
}

fn external_traffic(spec: Field, kind: &str) {
    let policy = spec.get("externalTrafficPolicy");
    let port = spec.get("healthCheckNodePort").since(22).unless_zero();
    port.since(23).port_number();
    let has_addresses = kind != "ExternalName" && !spec.get("externalIPs").is_empty();
    let is_external =
        matches!(kind, "NodePort" | "LoadBalancer") || (has_addresses && spec.is_since(26));
    if !is_external && !policy.is_empty() {
        let error =
            policy.invalid("may only be set for externally-accessible services, such as NodePort");
        error.incomplete_if(kind.is_empty());
    } else if let Some(policy) = policy.one_of(TRAFFIC_POLICIES)
        && (kind, policy) != ("LoadBalancer", "Local")
    {
        let detail =
            "may only be set when `type` is LoadBalancer and `externalTrafficPolicy` is Local";
        port.invalid(detail)
            .incomplete_if(kind.is_empty() || policy.is_empty());
    }
}

fn load_balancer(spec: Field, kind: &str) {
    let ranges = spec.get("loadBalancerSourceRanges");
    let class = spec.get("loadBalancerClass").since(22);
    if kind == "LoadBalancer" {
        class.not_blank().format(format::qualified_name);
        for range in ranges.items() {
            range.require().format(|it| format::cidr(it.trim()));
        }
        return;
    }
    let allocate = spec.get("allocateLoadBalancerNodePorts").since(22);
    for field in [ranges.when(!ranges.is_empty()), class, allocate]
        .into_iter()
        .filter_map(Field::if_set)
    {
        field
            .forbidden("may only be used when `type` is LoadBalancer")
            .incomplete_if(kind.is_empty());
    }
}

pub fn endpoints(endpoints: Field) {
    for subset in endpoints.get("subsets").items() {
        let lists = ["addresses", "notReadyAddresses"].map(|it| subset.get(it));
        // An older server drops a subset with no addresses.
        let has_addresses = lists.iter().any(|it| !it.is_empty());
        if !has_addresses {
            subset
                .since(22)
                .required("must specify `addresses` or `notReadyAddresses`");
            continue;
        }
        for address in lists.into_iter().flat_map(Field::items) {
            address
                .get("ip")
                .require()
                .format(format::routable_ip_address);
            address.get("hostname").format(format::dns_label);
            address
                .get("nodeName")
                .not_blank()
                .format(format::dns_subdomain);
        }
        named_ports(subset.get("ports").since(22));
    }
}

pub fn endpoint_slice(slice: Field) {
    let kind = slice
        .get("addressType")
        .require()
        .one_of(&["IPv4", "IPv6", "FQDN"]);
    for endpoint in slice.get("endpoints").items() {
        for address in endpoint.get("addresses").require().items() {
            address
                .require()
                .when(matches!(kind, Some("IPv4" | "IPv6")))
                .format(format::routable_ip_address);
        }
        endpoint
            .get("hostname")
            .not_blank()
            .format(format::dns_label);
        endpoint
            .get("nodeName")
            .not_blank()
            .format(format::dns_subdomain);
    }
    let names = slice.get("ports").items().map(|port| port.get("name"));
    unique_by(
        names.map(|name| (name.format(format::dns_label), name.text())),
        "",
    );
    for port in slice.get("ports").items() {
        port.get("protocol").not_blank().one_of(PROTOCOLS);
    }
}
