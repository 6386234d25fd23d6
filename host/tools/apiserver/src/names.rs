//! Kubernetes' rules for names and keys.

use std::fmt::Display;

use serde_json::Value;

use crate::violation::Violations;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NameRule {
    PathSegment,
    Subdomain,
    Label,
    /// A DNS label that starts with a letter.
    Rfc1035Label,
    /// The key of a label or an annotation, or a finalizer.
    Qualified,
    LabelValue,
    /// A key of a ConfigMap or a Secret.
    DataKey,
}

impl NameRule {
    pub fn accepts(self, name: &str) -> bool {
        match self {
            Self::PathSegment => !matches!(name, "" | "." | "..") && !name.contains(['/', '%']),
            Self::Subdomain => name.len() <= 253 && name.split('.').all(is_dns_word),
            Self::Label => name.len() <= 63 && is_dns_word(name),
            Self::Rfc1035Label => Self::Label.accepts(name) && name.starts_with(|it: char| it.is_ascii_lowercase()),
            Self::Qualified => match name.split_once('/') {
                Some((prefix, rest)) => Self::Subdomain.accepts(prefix) && is_label_word(rest),
                None => is_label_word(name),
            },
            Self::LabelValue => name.is_empty() || is_label_word(name),
            Self::DataKey => {
                (1..=253).contains(&name.len())
                    && name.bytes().all(is_key_byte)
                    && name != "."
                    && !name.starts_with("..")
            }
        }
    }

    pub fn check(self, name: &str, path: impl Display, found: &mut Violations) {
        if !self.accepts(name) {
            found.invalid(path, &Value::from(name), self.description());
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::PathSegment => "may not be empty, '.' or '..', and may not contain '/' or '%'",
            Self::Subdomain => "must be a lowercase RFC 1123 subdomain of at most 253 characters",
            Self::Label => "must be a lowercase RFC 1123 label of at most 63 characters",
            Self::Rfc1035Label => "must be a DNS-1035 label of at most 63 characters, which starts with a letter",
            Self::Qualified => {
                "must be an optional DNS subdomain and '/', then at most 63 letters, digits, '-', '_' or '.' that \
                 start and end with a letter or digit"
            }
            Self::LabelValue => {
                "must be at most 63 letters, digits, '-', '_' or '.' that start and end with a letter or digit"
            }
            Self::DataKey => "must consist of at most 253 letters, digits, '-', '_' or '.'",
        }
    }
}

fn is_dns_word(word: &str) -> bool {
    has_plain_ends(word) && word.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == b'-')
}

fn is_label_word(word: &str) -> bool {
    word.len() <= 63 && has_plain_ends(word) && word.bytes().all(is_key_byte)
}

fn is_key_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.')
}

fn has_plain_ends(word: &str) -> bool {
    [word.bytes().next(), word.bytes().last()].iter().all(|end| end.is_some_and(|it| it.is_ascii_alphanumeric()))
}
