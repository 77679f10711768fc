//! Recognises text that a later step is meant to replace, such as `${DOMAIN}` or `<namespace>`.
//!
//! Only values that the server would refuse are looked at, so a shell script's `${HOME}` in a
//! container's `args` never counts.

/// From the most certain to be replaced to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Placeholder {
    /// SOPS's `ENC[...]`.
    Encrypted,
    /// Flux's or envsubst's `${NAME}`.
    Variable,
    /// A mark of some other template, or a word such as `CHANGEME`.
    Template,
    /// kustomize's `$(NAME)`.
    KustomizeVariable,
}

/// Pairs of marks, from Go templates and Jinja, ERB and the Argo CD Vault plugin, Terraform,
/// Concourse and Spruce, Azure Pipelines, and hand-written `sed` commands.
const BRACKETS: [(&str, &str); 9] = [
    ("{{", "}}"),
    ("{%", "%}"),
    ("<", ">"),
    ("%{", "}"),
    ("((", "))"),
    ("#{", "}"),
    ("__", "__"),
    ("@@", "@@"),
    ("%%", "%%"),
];

const WORDS: [&str; 6] = [
    "placeholder",
    "changeme",
    "change_me",
    "change-me",
    "replaceme",
    "replace_",
];

impl Placeholder {
    pub const ALL: [Self; 4] = [
        Self::Encrypted,
        Self::Variable,
        Self::Template,
        Self::KustomizeVariable,
    ];

    pub fn is_in(self, text: &str) -> bool {
        let has_pair = |(open, close): (&str, &str)| {
            text.split_once(open).is_some_and(|it| it.1.contains(close))
        };
        match self {
            Self::Encrypted => text.starts_with("ENC["),
            Self::Variable => has_pair(("${", "}")),
            Self::KustomizeVariable => has_pair(("$(", ")")),
            Self::Template => {
                let is_variable = |rest: &str| rest.starts_with(|it: char| it.is_ascii_uppercase());
                BRACKETS.into_iter().any(has_pair)
                    || text.split('$').skip(1).any(is_variable)
                    // A reference for vals, as in `ref+vault://`.
                    || text.starts_with("ref+")
                    || (!Self::KustomizeVariable.is_in(text) && has_word(text))
            }
        }
    }
}

/// `CHANGEME`, `SERVICE_NAME.svc` or `NAMESPACE`, but not `HTTP`, which is a mistake for `TCP`.
fn has_word(text: &str) -> bool {
    let is_capitals = |word: &str| {
        word.starts_with(|it: char| it.is_ascii_uppercase())
            && !word.contains(|it: char| it.is_ascii_lowercase())
            && (word.contains('_') || matches!(word, "NAMESPACE" | "REPLACE" | "TODO" | "VERSION"))
    };
    let lower_case = text.to_lowercase();
    let mut words = text.split(['.', '-', '/', ':', '@', '%']);
    let is_one_word = !text.contains([' ', '=']);
    WORDS.iter().any(|it| lower_case.contains(it)) || (is_one_word && words.any(is_capitals))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_placeholders_from_mistakes() {
        let kind = |text| Placeholder::ALL.into_iter().find(|it| it.is_in(text));
        assert_eq!(kind("web.${DOMAIN:=a}"), Some(Placeholder::Variable));
        assert_eq!(kind("$(MY_NAME)"), Some(Placeholder::KustomizeVariable));
        assert_eq!(kind("ENC[AES256_GCM,data:]"), Some(Placeholder::Encrypted));
        for text in [
            "{{ .Values.name }}",
            "<path:kv#key>",
            "$NAMESPACE",
            "web-__ENV__",
            "SERVICE_NAME.svc",
            "@IMAGE_TAG@",
            "ChangeMe",
        ] {
            assert_eq!(kind(text), Some(Placeholder::Template), "{text}");
        }
        for text in ["HTTP", "my_config", "MyApp", "512MB", "pa$$word", "A_B=c"] {
            assert_eq!(kind(text), None, "{text}");
        }
    }
}
