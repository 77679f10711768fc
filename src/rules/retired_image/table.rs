//! The images that can no longer be pulled, and where their copies are.
//!
//! Each row was read from its `source`. None was tested by pulling an image.

use crate::k8s::ImageReference;

pub(super) struct Retired {
    /// A whole name; or, if it ends in `/`, every name below it. `*.` stands for any subdomain.
    pub images: &'static str,
    /// From when pulls fail.
    pub date: &'static str,
    pub source: &'static str,
    pub successor: Successor,
}

/// Where the images are now. Each name takes the place of [`Retired::images`].
pub(super) enum Successor {
    Unknown,
    /// The service closed, but this host of it may have lasted longer.
    MayRemain,
    /// Everything was copied.
    All(&'static str),
    /// Every tag is there, but nothing promises that the digests are the same.
    Tags(&'static str),
    /// Only these tags were copied, each with its digest.
    Listed(&'static str, &'static [(&'static str, &'static str)]),
    /// Bitnami's archive gets no updates and may go too, so no manifest is moved to it.
    BitnamiLegacy(&'static str),
}

/// The first row that matches counts.
pub(super) const ROWS: &[Retired] = &[
    Retired {
        images: "gcr.io/kubebuilder/kube-rbac-proxy",
        date: "2026-03-06",
        source: "https://github.com/kubernetes-sigs/kubebuilder/discussions/3907",
        successor: Successor::Listed("registry.k8s.io/kubebuilder/kube-rbac-proxy", RBAC_PROXY),
    },
    Retired {
        images: "gcr.io/tekton-releases/github.com/",
        date: "2025-07-10",
        source: "https://tekton.dev/blog/2025/04/03/migration-to-github-container-registry",
        successor: Successor::All("ghcr.io/tektoncd/github.com/"),
    },
    Retired {
        images: "gcr.io/tekton-releases/",
        date: "2025-07-10",
        source: "https://github.com/tektoncd/pipeline/issues/8870",
        successor: Successor::Unknown,
    },
    Retired {
        images: "gcr.io/istio-release/",
        date: "December 2026",
        source: "https://github.com/istio/istio/issues/61467",
        successor: Successor::Tags("docker.io/istio/"),
    },
    Retired {
        images: "registry.istio.io/release/",
        date: "December 2026",
        source: "https://github.com/istio/istio/issues/61467",
        successor: Successor::Tags("docker.io/istio/"),
    },
    Retired {
        images: "docker.io/bitnami/",
        date: "2025-09-29",
        source: "https://github.com/bitnami/containers/issues/83267",
        successor: Successor::BitnamiLegacy("docker.io/bitnamilegacy/"),
    },
    Retired {
        images: "public.ecr.aws/bitnami/",
        date: "2026-06-10",
        source: "https://github.com/bitnami/charts/issues/36537",
        successor: Successor::Unknown,
    },
    Retired {
        images: "docker.bintray.io/",
        date: "2021-05-01",
        source: "https://github.com/kumahq/kuma/issues/1884",
        successor: Successor::MayRemain,
    },
    Retired {
        images: "*.bintray.io/",
        date: "2021-05-01",
        source: "https://github.com/kumahq/kuma/issues/1884",
        successor: Successor::Unknown,
    },
    Retired {
        images: "docker.pkg.github.com/",
        date: "2025-02-24",
        source: "https://github.com/moby/moby/pull/50094",
        successor: Successor::Unknown,
    },
];

/// From `registry.k8s.io/images/k8s-staging-kubebuilder/images.yaml` in kubernetes/k8s.io.
#[rustfmt::skip]
const RBAC_PROXY: &[(&str, &str)] = &[
    ("v0.4.0", "sha256:297896d96b827bbcb1abd696da1b2d81cab88359ac34cce0e8281f266b4e08de"),
    ("v0.4.1", "sha256:6c915d948d4781d366300d6e75d67a7830a941f078319f0fecc21c7744053eff"),
    ("v0.5.0", "sha256:e10d1d982dd653db74ca87a1d1ad017bc5ef1aeb651bdea089debf16485b080b"),
    ("v0.8.0", "sha256:db06cc4c084dd0253134f156dddaaf53ef1c3fb3cc809e5d81711baa4029ea4c"),
    ("v0.9.0", "sha256:12178caa19e0500f3ed5c1da72f8ec1758291b38cbcd9fd1d6ed4ad0978b5cb4"),
    ("v0.10.0", "sha256:1c62bc13a710f2306d47fa922c146a97e230c77470f8a8635a8cc82537dc91a3"),
    ("v0.11.0", "sha256:0df4ae70e3bd0feffcec8f5cdb428f4abe666b667af991269ec5cb0bbda65869"),
    ("v0.12.0", "sha256:5542d9a8d8472772733ad4ad1cdd6634e3e4f0e9d7542b1a2d3e6f4947ddca95"),
    ("v0.13.0", "sha256:d99a8d144816b951a67648c12c0b988936ccd25cf3754f3cd85ab8c01592248f"),
    ("v0.13.1", "sha256:d4883d7c622683b3319b5e6b3a7edfbf2594c18060131a8bf64504805f875522"),
    ("v0.14.0", "sha256:e2670fb55b3211fb101f17afa3d81ba816d7c0b76ed31bd3d93fa2affb491595"),
    ("v0.14.1", "sha256:928e64203edad8f1bba23593c7be04f0f8410c6e4feb98d9e9c2d00a8ff59048"),
    ("v0.14.4", "sha256:fcca9269424da38cfd216f4731de9fe5dea9f98e32c00da767b8e6e1ce9613cb"),
    ("v0.15.0", "sha256:d8cc6ffb98190e8dd403bfe67ddcb454e6127d32b87acc237b3e5240f70a20fb"),
    ("v0.16.0", "sha256:771a9a173e033a3ad8b46f5c00a7036eaa88c8d8d1fbd89217325168998113ea"),
];

/// Bitnami's images on these bases were not archived: <https://github.com/bitnami/containers/issues/86251>.
const OLD_BASES: [&str; 5] = [
    "-centos-7-",
    "-debian-8-",
    "-debian-9-",
    "-debian-10-",
    "-ol-7-",
];

/// What is known of a copy of one retired image.
pub(super) enum KnownCopy {
    None,
    /// The same image, to which a manifest can be moved.
    Same(String),
    /// A copy to use only until something better is found.
    Stopgap(String),
    /// Other versions of the image have this name, but this version is not known to be there.
    OtherVersions(String),
}

/// The row of a retired image, and its copy.
pub(super) fn find(image: &ImageReference) -> Option<(&'static Retired, KnownCopy)> {
    let name = image.qualified_name();
    let (row, rest) = ROWS
        .iter()
        .find_map(|it| Some((it, it.strip_from(&name)?)))?;
    let moved = |new| format!("{new}{rest}{}", image.version);
    let copy = match row.successor {
        Successor::Unknown | Successor::MayRemain => KnownCopy::None,
        Successor::All(new) => KnownCopy::Same(moved(new)),
        Successor::Tags(new) if image.tag.is_some() && image.digest.is_none() => {
            KnownCopy::Same(moved(new))
        }
        Successor::Listed(new, versions) if is_listed(image, versions) => {
            KnownCopy::Same(moved(new))
        }
        Successor::Tags(new) | Successor::Listed(new, _) => {
            KnownCopy::OtherVersions(format!("{new}{rest}"))
        }
        Successor::BitnamiLegacy(new) => {
            let tag = format!("{}-", deleted_bitnami_tag(image, rest)?);
            if OLD_BASES.iter().any(|it| tag.contains(it)) {
                KnownCopy::None
            } else {
                KnownCopy::Stopgap(moved(new))
            }
        }
    };
    Some((row, copy))
}

impl Retired {
    /// What follows [`Self::images`] in a qualified name, if the row is about that name.
    fn strip_from<'n>(&self, name: &'n str) -> Option<&'n str> {
        if let Some(domain) = self.images.strip_prefix('*') {
            let (subdomain, rest) = name.split_once(domain)?;
            return (!subdomain.contains('/')).then_some(rest);
        }
        let rest = name.strip_prefix(self.images)?;
        (rest.is_empty() || self.images.ends_with('/')).then_some(rest)
    }

    /// A sentence on what happened, and when.
    pub fn history(&self) -> String {
        let (images, date) = (self.images.trim_end_matches('/'), self.date);
        match self.successor {
            Successor::BitnamiLegacy(_) => {
                format!("The versioned tags of {images} are retired as of {date}.")
            }
            Successor::MayRemain => {
                format!("{images} is probably retired, as its service closed on {date}.")
            }
            _ => format!("{images} is retired as of {date}."),
        }
    }
}

/// A runtime pulls by the digest if there is one, whatever the tag.
fn is_listed(image: &ImageReference, versions: &[(&str, &str)]) -> bool {
    versions.iter().any(|&(tag, digest)| match image.digest {
        Some(pinned) => pinned == digest,
        None => image.tag == Some(tag),
    })
}

/// Bitnami still publishes a few images in full, and `latest` of others. A digest may be of either.
fn deleted_bitnami_tag<'a>(image: &ImageReference<'a>, name: &str) -> Option<&'a str> {
    let is_kept = name.starts_with("sealed-secrets") || matches!(name, "minideb" | "charts-syncer");
    let is_version = |tag: &&str| tag.trim_start_matches('v').starts_with(char::is_numeric);
    let tag = image.tag.filter(is_version);
    tag.filter(|_| !is_kept && image.digest.is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_has_each_row_with_its_date_and_source() {
        let page = include_str!("../../../docs/rules/retired-image.md");
        for row in ROWS {
            let name = format!("`{}`", row.images);
            let line = page
                .lines()
                .find(|it| it.starts_with('|') && it.contains(&name));
            let is_whole = |it: &str| it.contains(row.date) && it.contains(row.source);
            assert!(line.is_some_and(is_whole), "{name}");
        }
    }
}
