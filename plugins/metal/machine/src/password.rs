//! Makes passwords for BMC accounts, and keeps them in BMCSecrets.

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_sdk::{
    Metadata, Result, cluster, runtime,
    secrets::{self, SecretRef},
};
use metal_api::BmcSecret;

use crate::access;

/// The length for a BMC that states no limit. It is the most that every version of IPMI takes.
pub const USUAL_LENGTH: usize = 16;
const MAX_LENGTH: usize = 64;
/// The symbols that Dell, HPE and Lenovo all accept.
const SYMBOLS: &[u8] = b"!%+-=?@_";

/// Refers to the password in a BMCSecret.
pub fn in_secret(secret: &str) -> SecretRef {
    let login = access::login(secret);
    SecretRef { object: login.object, fields: login.password }
}

/// The user name in a BMCSecret, or `None` if that does not exist.
pub fn user_name(secret: &str) -> Result<Option<String>> {
    match secrets::user_name(&access::login(secret)) {
        Err(error) if error.reason == secrets::NOT_FOUND => Ok(None),
        other => other.map(Some),
    }
}

/// A name for the BMCSecret of an object's next password.
pub fn new_secret_name(object: &str) -> String {
    format!("{}-{}", format!("{object:.200}").trim_end_matches('.'), hex::encode(runtime::random::<4>()))
}

/// Creates an immutable BMCSecret with a new password.
pub fn create_secret(metadata: Metadata, user_name: &str, length: usize) -> Result<()> {
    let password = generate(length, std::iter::repeat_with(runtime::random::<256>).flatten());
    let data = [("username", user_name), ("password", &password)]
        .map(|(key, value)| (key.into(), BASE64_STANDARD.encode(value)));
    cluster::create(&BmcSecret { metadata, data: data.into(), immutable: Some(true), ..BmcSecret::default() }).map(drop)
}

/// Draws passwords until one has every class of character, and no character twice in a row, which Lenovo limits.
fn generate(length: usize, random: impl Iterator<Item = u8>) -> String {
    let mut last = None;
    let allowed = random.filter(|byte| byte.is_ascii_alphanumeric() || SYMBOLS.contains(byte));
    let mut characters = allowed.filter(|byte| last.replace(*byte) != Some(*byte));
    let classes = [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit, u8::is_ascii_punctuation];
    loop {
        let drawn: Vec<u8> = characters.by_ref().take(length.clamp(classes.len(), MAX_LENGTH)).collect();
        // A command line would take a leading dash for an option.
        if drawn[0].is_ascii_alphabetic() && classes.iter().all(|class| drawn.iter().any(class)) {
            return drawn.into_iter().map(char::from).collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draw_that_lacks_a_class_or_starts_with_a_symbol_is_passed_over() {
        assert_eq!(generate(4, b"abcd-aB1a\"BB 1\\!".iter().copied()), "aB1!");
    }
}
