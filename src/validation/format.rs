//! The syntax of names, labels, paths and addresses.

use std::net::IpAddr;

use itertools::Itertools;

/// Says what a string must be like, if it is not.
pub type Format = fn(&str) -> Verdict;
pub type Verdict = Result<(), &'static str>;

const UP_TO_63: &str = "must be no more than 63 characters";
const UP_TO_253: &str = "must be no more than 253 characters";

pub fn ensure(condition: bool, otherwise: &'static str) -> Verdict {
    if condition { Ok(()) } else { Err(otherwise) }
}

/// Whether `text` has only letters, digits and `inner`, and a letter or digit at each end.
fn is_word(text: &str, inner: &str) -> bool {
    let is_alphanumeric = |it: char| it.is_ascii_alphanumeric();
    text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text
            .chars()
            .all(|it| is_alphanumeric(it) || inner.contains(it))
}

fn is_lower_word(text: &str, inner: &str) -> bool {
    is_word(text, inner) && !text.contains(char::is_uppercase)
}

pub fn dns_label(text: &str) -> Verdict {
    ensure(
        is_lower_word(text, "-"),
        "must be a lowercase RFC 1123 label: only a-z, 0-9 and '-', with no '-' at either end",
    )?;
    ensure(text.len() <= 63, UP_TO_63)
}

pub fn dns_1035_label(text: &str) -> Verdict {
    ensure(
        is_lower_word(text, "-") && text.starts_with(char::is_alphabetic),
        "must be a DNS-1035 label: only a-z, 0-9 and '-', with a letter first and no '-' last",
    )?;
    ensure(text.len() <= 63, UP_TO_63)
}

pub fn dns_subdomain(text: &str) -> Verdict {
    ensure(
        text.split('.').all(|label| is_lower_word(label, "-")),
        "must be a lowercase RFC 1123 subdomain: only a-z, 0-9, '-' and '.', with a letter or \
         digit at each end",
    )?;
    ensure(text.len() <= 253, UP_TO_253)
}

/// A name with or without the dot that makes it absolute.
pub fn dns_name(text: &str) -> Verdict {
    dns_subdomain(text.strip_suffix('.').unwrap_or(text))
}

/// A search domain as newer servers take it: also `.`, and labels with `_`.
pub fn relaxed_search_domain(text: &str) -> Verdict {
    let is_label = |it: &str| is_lower_word(it.strip_prefix('_').unwrap_or(it), "-_");
    let name = text.strip_suffix('.').unwrap_or(text);
    if name.is_empty() || (name.len() <= 253 && name.split('.').all(is_label)) {
        return Ok(());
    }
    dns_name(text)
}

/// A host of an Ingress, such as `*.example.com`.
pub fn wildcard_host(text: &str) -> Verdict {
    let domain = text.strip_prefix("*.").unwrap_or(text);
    ensure(
        !domain.contains('*'),
        "a wildcard must be the whole first label, as in *.example.com",
    )?;
    dns_subdomain(domain)?;
    ensure(text.len() <= 253, UP_TO_253)
}

/// The name of a webhook.
pub fn fully_qualified_name(text: &str) -> Verdict {
    dns_subdomain(text)?;
    ensure(
        text.split('.').count() >= 3,
        "should be a domain with at least three segments separated by dots",
    )
}

/// The name of a controller, such as `example.com/ingress`.
pub fn domain_prefixed_path(text: &str) -> Verdict {
    let (domain, path) = text.split_once('/').unwrap_or_default();
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "/-._~%!$&'()*+,;=:".contains(it);
    ensure(
        dns_subdomain(domain).is_ok() && !path.is_empty() && path.chars().all(is_allowed),
        "must be a domain and a path, such as example.com/controller",
    )
}

/// What any name must be, as it is a part of a URL.
pub fn path_segment(text: &str) -> Verdict {
    ensure(!matches!(text, "." | ".."), "may not be '.' or '..'")?;
    ensure(!text.contains(['/', '%']), "may not contain '/' or '%'")
}

/// The key of a label, such as `app.kubernetes.io/name`.
pub fn qualified_name(text: &str) -> Verdict {
    let (prefix, name) = text.split_once('/').unzip();
    let name = name.unwrap_or(text);
    ensure(
        is_word(name, "-_."),
        "must be a qualified name: an optional domain and '/', then only letters, digits, '-', '_' \
         and '.', with a letter or digit at each end",
    )?;
    ensure(
        name.len() <= 63,
        "the name part must be no more than 63 characters",
    )?;
    ensure(
        prefix.is_none_or(|it| dns_subdomain(it).is_ok()),
        "the part before '/' must be a lowercase RFC 1123 subdomain",
    )
}

pub fn annotation_key(text: &str) -> Verdict {
    qualified_name(&text.to_lowercase())
}

pub fn label_value(text: &str) -> Verdict {
    ensure(
        text.is_empty() || is_word(text, "-_."),
        "a label's value may have only letters, digits, '-', '_' and '.', with a letter or digit \
         at each end",
    )?;
    ensure(text.len() <= 63, UP_TO_63)
}

pub fn port_name(text: &str) -> Verdict {
    ensure(
        is_lower_word(text, "-") && text.contains(char::is_alphabetic) && !text.contains("--"),
        "a port's name must have a letter, and only a-z, 0-9 and single '-' between them",
    )?;
    ensure(text.len() <= 15, "must be no more than 15 characters")
}

fn file_name(text: &str) -> Verdict {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "-_.".contains(it);
    ensure(
        !text.is_empty() && text.chars().all(is_allowed),
        "may have only letters, digits, '-', '_' and '.'",
    )?;
    ensure(
        text != "." && !text.starts_with(".."),
        "must not be '.' or start with '..'",
    )
}

/// A key of a ConfigMap or a Secret.
pub fn config_key(text: &str) -> Verdict {
    file_name(text)?;
    ensure(text.len() <= 253, UP_TO_253)
}

pub fn strict_env_name(text: &str) -> Verdict {
    file_name(text)?;
    ensure(
        !text.starts_with(char::is_numeric),
        "must not start with a digit",
    )
}

pub fn relaxed_env_name(text: &str) -> Verdict {
    ensure(
        text.chars().all(|it| matches!(it, ' '..='~') && it != '='),
        "may have only printable ASCII characters other than '='",
    )
}

pub fn c_identifier(text: &str) -> Verdict {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || it == '_';
    ensure(
        text.chars().all(is_allowed) && !text.starts_with(char::is_numeric),
        "may have only letters, digits and '_', and must not start with a digit",
    )
}

pub fn http_header_name(text: &str) -> Verdict {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || it == '-';
    ensure(
        text.chars().all(is_allowed),
        "may have only letters, digits and '-'",
    )
}

pub fn sysctl_name(text: &str) -> Verdict {
    ensure(
        text.split(['.', '/']).all(|it| is_lower_word(it, "-_")) && text.len() <= 253,
        "must be a sysctl's name, such as net.core.somaxconn",
    )
}

pub fn mixed_case_subdomain(text: &str) -> Verdict {
    dns_subdomain(&text.to_lowercase())
}

pub fn csi_driver_name(text: &str) -> Verdict {
    mixed_case_subdomain(text)?;
    ensure(text.len() <= 63, UP_TO_63)
}

pub fn trimmed(text: &str) -> Verdict {
    ensure(
        text.trim() == text,
        "must not have leading or trailing whitespace",
    )
}

pub fn absolute_path(text: &str) -> Verdict {
    ensure(text.starts_with('/'), "must be an absolute path")
}

pub fn no_backsteps(text: &str) -> Verdict {
    ensure(!text.split('/').contains(&".."), "must not contain '..'")
}

pub fn relative_path(text: &str) -> Verdict {
    ensure(!text.starts_with('/'), "must be a relative path")?;
    no_backsteps(text)
}

/// The path of a file in a volume. The kubelet keeps names that start with `..` for itself.
pub fn file_in_volume(text: &str) -> Verdict {
    relative_path(text)?;
    ensure(!text.starts_with(".."), "must not start with '..'")
}

pub fn ip_address(text: &str) -> Verdict {
    ensure(
        parse_ip(text).is_some(),
        "must be a valid IP address, such as 10.9.8.7",
    )
}

/// An address at which another machine can be reached.
pub fn routable_ip_address(text: &str) -> Verdict {
    let is_special = match parse_ip(text).map(|it| it.to_canonical()) {
        None => return ip_address(text),
        Some(ip) if ip.is_unspecified() || ip.is_loopback() => true,
        Some(IpAddr::V4(ip)) => ip.is_link_local() || ip.octets().starts_with(&[224, 0, 0]),
        Some(IpAddr::V6(ip)) => ip.is_unicast_link_local() || ip.segments()[0] & 0xff0f == 0xff02,
    };
    ensure(
        !is_special,
        "may not be an unspecified, loopback or link-local address",
    )
}

pub fn cidr(text: &str) -> Verdict {
    ensure(
        parse_cidr(text).is_some(),
        "must be a valid CIDR value, such as 10.9.8.0/24",
    )
}

/// Kubernetes still takes leading zeros, as in `010.001.002.003`.
pub fn parse_ip(text: &str) -> Option<IpAddr> {
    let without_zeros = |part| match str::trim_start_matches(part, '0') {
        rest if rest.is_empty() && !part.is_empty() => "0",
        rest => rest,
    };
    let groups = text
        .split(':')
        .map(|it| it.split('.').map(without_zeros).join("."));
    groups.format(":").to_string().parse().ok()
}

/// The address and the length of the prefix.
pub fn parse_cidr(text: &str) -> Option<(IpAddr, u32)> {
    let (address, length) = text.split_once('/')?;
    let address = parse_ip(address)?;
    let bits = if address.is_ipv4() { 32 } else { 128 };
    let length = length
        .parse()
        .ok()
        .filter(|it| *it <= bits && !length.starts_with('+'))?;
    Some((address, length))
}
