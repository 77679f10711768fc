//! Reads the value of a webhook's `caBundle`, to tell a real CA certificate from a placeholder such
//! as `Cg==`. Also makes the two values that krm-mend writes there: the user's `caCertificate`, and
//! a placeholder certificate.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use der::{AnyRef, Decode, Reader, Tag, Tagged};

/// A certificate that can verify nothing: it expired in 2000, it is not a CA, and its key was
/// destroyed (see `docs/rules/ca-bundle.md`). Never change the file: users have copies in their
/// repositories, which must still be recognised as the placeholder.
const PLACEHOLDER: &str = include_str!("placeholder.pem");

const NOT_ONLY_CERTIFICATES: &str = "the value holds more than certificates, perhaps a private key, \
    which would be published in the manifests; give only the CERTIFICATE blocks";
const NOT_A_CERTIFICATE: &str = "the value is not a whole PEM certificate, plain or base64; give \
    the text of the CA's file, not the file's name";

/// The meaning of a `caBundle` value.
#[derive(Debug, PartialEq, Eq)]
pub enum CaBundle {
    /// A PEM certificate in base64, as the server expects.
    Real,
    /// A certificate as plain PEM, or as base64 with spaces in it. Holds the correct encoding.
    Unencoded(String),
    /// Text such as `${CA}`, `{{ca}}`, `<ca>` or `ca_bundle`, which a later step is meant to replace.
    Variable,
    /// Any other text that is not base64.
    Invalid,
    /// An empty value, base64 of something other than a certificate, or krm-mend's own placeholder.
    Placeholder,
}

impl CaBundle {
    pub fn of(value: &str) -> Self {
        if is_real(value.as_bytes()) {
            return Self::Unencoded(STANDARD.encode(value));
        }
        match decode(value) {
            // The server skips line breaks in base64, but not the spaces of a folded scalar.
            Some(pem) if is_real(&pem) && value.contains([' ', '\t']) => {
                Self::Unencoded(STANDARD.encode(pem))
            }
            Some(pem) if is_real(&pem) => Self::Real,
            None if value.contains(['$', '{', '<', '_']) => Self::Variable,
            None if certificates(value.as_bytes()).is_empty() => Self::Invalid,
            _ => Self::Placeholder,
        }
    }
}

/// The placeholder certificate in base64. Every Kubernetes version accepts this `caBundle`.
pub fn expired_placeholder() -> String {
    STANDARD.encode(PLACEHOLDER.replace('\r', ""))
}

/// Turns the `caCertificate` setting into a `caBundle`. An error never quotes the value.
pub fn encode_ca_certificate(setting: &str) -> Result<String, String> {
    let text = decode(setting).unwrap_or_else(|| format!("{setting}\n").into_bytes());
    let blocks = pem::parse_many(&text).unwrap_or_default();
    if blocks.iter().any(|block| block.tag() != "CERTIFICATE") {
        return Err(NOT_ONLY_CERTIFICATES.into());
    }
    if !is_real(&text) || !blocks.iter().all(|it| is_certificate(it.contents())) {
        return Err(NOT_A_CERTIFICATE.into());
    }
    // Encode the PEM again: a web form or a folded scalar may have turned line breaks into spaces.
    let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    Ok(STANDARD.encode(pem::encode_many_config(&blocks, config).replace("\n\n", "\n")))
}

fn decode(value: &str) -> Option<Vec<u8>> {
    let base64: String = value.split_ascii_whitespace().collect();
    STANDARD.decode(base64).ok()
}

/// The DER of the first 16 certificates in a PEM text. A damaged block is skipped, as Go does.
fn certificates(text: &[u8]) -> Vec<Vec<u8>> {
    memchr::memmem::find_iter(text, "-----BEGIN CERTIFICATE-----")
        .take(16)
        .filter_map(|start| pem::parse(&text[start..]).ok())
        .map(pem::Pem::into_contents)
        .collect()
}

/// Whether a PEM text holds a certificate, and is not just the placeholder.
fn is_real(text: &[u8]) -> bool {
    let found = certificates(text);
    found.iter().any(|it| is_certificate(it)) && found != certificates(PLACEHOLDER.as_bytes())
}

/// Whether `der` has the three top-level parts of an X.509 certificate. A stricter test might take
/// a certificate that Go accepts for a placeholder, which would then be removed.
fn is_certificate(der: &[u8]) -> bool {
    let tags = AnyRef::from_der(der).and_then(|whole| {
        whole.sequence(|parts| {
            let mut tag = || parts.decode::<AnyRef>().map(|it| it.tag());
            Ok([tag()?, tag()?, tag()?])
        })
    });
    tags.is_ok_and(|it| it == [Tag::Sequence, Tag::Sequence, Tag::BitString])
}
