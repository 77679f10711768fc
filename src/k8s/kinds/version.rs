//! A Kubernetes version such as 1.34, parsed from the forms that clusters report (`v1.30.4-eks-1`).

use std::fmt;
use std::str::FromStr;

/// Holds only the minor number, because no rule depends on the patch number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KubernetesVersion(u16);

impl KubernetesVersion {
    pub const fn v1(minor: u16) -> Self {
        Self(minor)
    }
}

impl FromStr for KubernetesVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bare = text.strip_prefix(['v', 'V']).unwrap_or(text);
        let (numbers, suffix) = bare.split_at(bare.find(['-', '+']).unwrap_or(bare.len()));
        // A range such as `1.29-1.31` is refused. But in `1.30.3-1.1`, `-1.1` is a package revision.
        let after_dash = suffix.strip_prefix("-1.").or(suffix.strip_prefix("-v1."));
        let range_end = after_dash.and_then(|it| it.split(['.', '-', '+']).next()?.parse().ok());
        let numbers: Result<Vec<u16>, _> = numbers.split('.').map(str::parse).collect();
        match numbers.as_deref() {
            Ok([1, minor]) if after_dash.is_none() => Ok(Self(*minor)),
            Ok([1, minor, _]) if range_end < Some(*minor) => Ok(Self(*minor)),
            Ok([major, _] | [major, _, _]) if *major != 1 => Err(format!(
                "{text:?} is not a Kubernetes 1.x version; for OpenShift, give the Kubernetes \
                 version that `oc version` prints"
            )),
            _ => Err(format!(
                "{text:?} is not a version; write one such as \"1.34\" or v1.30.4-eks-1"
            )),
        }
    }
}

impl fmt::Display for KubernetesVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_clusters_report() {
        for text in [
            "1.30",
            "v1.30.4",
            "v1.30.4-eks-1",
            "1.30+",
            "v1.30.2+k3s1",
            "1.30.5-gke.1",
            "v1.30.3+1.el8",
            "v1.30.3-1.el8",
            "1.30.3-1.1",
        ] {
            assert_eq!(text.parse(), Ok(KubernetesVersion::v1(30)), "{text}");
        }
    }

    #[test]
    fn refuses_anything_else() {
        for text in [
            "1",
            "4.16",
            "1.x",
            "latest",
            ">=1.30",
            "1.29-1.31",
            "v1.29.0-v1.31.0",
            "1.29.1-1.29.9",
            "1.30.4.1",
            "1.99999",
        ] {
            assert!(text.parse::<KubernetesVersion>().is_err(), "{text}");
        }
    }
}
