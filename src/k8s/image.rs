//! The parts of a container image's name, such as `quay.io/widgets/manager:1.2`.

const DOCKER_HUB: &str = "docker.io";
const DOCKER_HUB_ALIASES: [&str; 2] = ["index.docker.io", "registry-1.docker.io"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageReference<'a> {
    /// The host and the path as they are written. kustomize's `images` match this.
    pub name: &'a str,
    pub host: Option<&'a str>,
    pub path: &'a str,
    pub tag: Option<&'a str>,
    /// With its algorithm: `sha256:...`.
    pub digest: Option<&'a str>,
    /// What follows `name`: the tag and the digest, with their separators.
    pub version: &'a str,
}

impl<'a> ImageReference<'a> {
    /// `None` if no container runtime would take the text, as for a URL or `${IMAGE}`.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (tagged, digest) = split(text, '@');
        // A colon before the last slash is that of a port.
        let (name, tag) = match tagged.rsplit_once(':') {
            Some((name, tag)) if !tag.contains('/') => (name, Some(tag)),
            _ => (tagged, None),
        };
        let (host, path) = match name.split_once('/') {
            Some((first, path)) if first.contains(['.', ':']) || first == "localhost" => {
                (Some(first), path)
            }
            _ => (None, name),
        };
        let is_component = |it: &str| {
            let is_inside = |letter: char| "._-".contains(letter);
            is_made_of(it, "._-") && it.trim_matches(is_inside) == it && it.to_lowercase() == it
        };
        let is_valid = host.is_none_or(|it| is_made_of(it, ".:-"))
            && path.split('/').all(is_component)
            && tag.is_none_or(|it| is_made_of(it, "._-"))
            && digest.is_none_or(|it| is_made_of(it, ":") && it.contains(':'));
        is_valid.then_some(Self {
            name,
            host,
            path,
            tag,
            digest,
            version: &text[name.len()..],
        })
    }

    /// The name as containerd reads it: `docker.io/library/busybox` for `busybox`.
    pub fn qualified_name(&self) -> String {
        let host = self.host.filter(|it| !DOCKER_HUB_ALIASES.contains(it));
        match (host.unwrap_or(DOCKER_HUB), self.path) {
            (DOCKER_HUB, path) if !path.contains('/') => format!("{DOCKER_HUB}/library/{path}"),
            (host, path) => format!("{host}/{path}"),
        }
    }
}

fn split(text: &str, separator: char) -> (&str, Option<&str>) {
    let (before, after) = text.split_once(separator).unzip();
    (before.unwrap_or(text), after)
}

/// Whether the text is not empty, and has only letters, digits and `punctuation`.
fn is_made_of(text: &str, punctuation: &str) -> bool {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || punctuation.contains(it);
    !text.is_empty() && text.chars().all(is_allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_has_a_dot_or_a_port_or_is_localhost() {
        for (text, name, tag) in [
            ("redis", "docker.io/library/redis", None),
            ("redis:7", "docker.io/library/redis", Some("7")),
            ("a.b:7", "docker.io/library/a.b", Some("7")),
            ("team/app:v1@sha256:00", "docker.io/team/app", Some("v1")),
            ("index.docker.io/team/app", "docker.io/team/app", None),
            ("cache:5000/app", "cache:5000/app", None),
            ("localhost/app:dev", "localhost/app", Some("dev")),
        ] {
            let image = ImageReference::parse(text).unwrap();
            assert_eq!((&*image.qualified_name(), image.tag), (name, tag));
            assert_eq!([image.name, image.version].concat(), text);
        }
    }

    #[test]
    fn other_text_is_no_image() {
        for text in [
            "",
            "IMAGE",
            "${IMAGE}",
            "app:$(TAG)",
            "app:",
            "app@1",
            "/app",
            "two words",
            "https://quay.io/app",
        ] {
            assert_eq!(ImageReference::parse(text), None, "{text}");
        }
    }
}
