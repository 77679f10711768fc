//! What a `caBundle` can hold.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use der::{AnyRef, Decode, Reader, Tag, Tagged};

use super::names::is_variable;

/// Expired in 2000, not a CA, and its key is gone: see `docs/rules/ca-environment.md`. Users have it in
/// their repositories, where it must go on being recognised, so it never changes.
const PLACEHOLDER: &str = include_str!("placeholder.pem");

/// The meaning of a `caBundle` value.
#[derive(Debug, PartialEq, Eq)]
pub enum CaBundle {
    /// A certificate, encoded as the server wants it.
    Real,
    /// A certificate that is not, and its proper encoding.
    Unencoded(String),
    /// Such as `${CA_BUNDLE}`: something is meant to replace it.
    Variable,
    /// Any other text that is not base64.
    Invalid,
    /// Nothing that could verify a server.
    Placeholder,
}

impl CaBundle {
    pub fn of(value: &str) -> Self {
        if is_real(value.as_bytes()) {
            return Self::Unencoded(STANDARD.encode(value));
        }
        match decode(value) {
            // The server passes over line breaks, but not over the spaces of a folded scalar.
            Some(pem) if is_real(&pem) && value.contains([' ', '\t']) => {
                Self::Unencoded(STANDARD.encode(pem))
            }
            Some(pem) if is_real(&pem) => Self::Real,
            None if is_variable(value) => Self::Variable,
            None if certificates(value.as_bytes()).is_empty() => Self::Invalid,
            _ => Self::Placeholder,
        }
    }
}

/// The placeholder that every server version accepts, as a `caBundle`.
pub fn expired_placeholder() -> String {
    STANDARD.encode(PLACEHOLDER.replace('\r', ""))
}

/// Turns the `caCertificate` setting into a `caBundle`. An error never quotes the value.
pub fn encode_ca_certificate(setting: &str) -> Result<String, String> {
    let text = decode(setting).unwrap_or_else(|| format!("{setting}\n").into_bytes());
    let blocks = pem::parse_many(&text).unwrap_or_default();
    if blocks.iter().any(|block| block.tag() != "CERTIFICATE") {
        return Err(
            "it holds more than certificates, perhaps a private key, which would be \
                    published; give the CERTIFICATE blocks alone"
                .into(),
        );
    }
    if !is_real(&text) || !blocks.iter().all(|it| is_certificate(it.contents())) {
        return Err(
            "it is not a whole PEM certificate, plain or base64; give the text of the \
                    CA's file, not its name"
                .into(),
        );
    }
    // Written afresh, since a form or a folded scalar may have turned line breaks into spaces.
    let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    Ok(STANDARD.encode(pem::encode_many_config(&blocks, config).replace("\n\n", "\n")))
}

fn decode(value: &str) -> Option<Vec<u8>> {
    STANDARD
        .decode(value.split_ascii_whitespace().collect::<String>())
        .ok()
}

/// The first few certificates in a PEM text. Like Go, this passes over a block that is damaged.
fn certificates(text: &[u8]) -> Vec<Vec<u8>> {
    memchr::memmem::find_iter(text, "-----BEGIN CERTIFICATE-----")
        .take(16)
        .filter_map(|start| pem::parse(&text[start..]).ok())
        .map(pem::Pem::into_contents)
        .collect()
}

fn is_real(text: &[u8]) -> bool {
    let found = certificates(text);
    found.iter().any(|it| is_certificate(it)) && found != certificates(PLACEHOLDER.as_bytes())
}

/// Whether it has the three parts of one. To look closer would risk dropping one that Go reads.
fn is_certificate(der: &[u8]) -> bool {
    let tags = AnyRef::from_der(der).and_then(|whole| {
        whole.sequence(|parts| {
            let mut tag = || parts.decode::<AnyRef>().map(|it| it.tag());
            Ok([tag()?, tag()?, tag()?])
        })
    });
    tags.is_ok_and(|it| it == [Tag::Sequence, Tag::Sequence, Tag::BitString])
}
