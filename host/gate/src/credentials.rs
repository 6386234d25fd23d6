//! Resolves references to logins, so that the host can send a secret that the plugin never sees.

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use davit_contract::{Authorization, CredentialsRef, Encoding, Error, ErrorKind, SecretField};
use serde_json::{Map, Value};

/// Adds a login to an action's body. Call it just before sending, so that nothing records the result.
pub fn add_login(body: &[u8], reference: &CredentialsRef, object: Option<&[u8]>) -> Result<Bytes, Error> {
    let (username, password) = resolve_login(reference, object)?;
    let mut fields: Map<String, Value> = serde_json::from_slice(body)
        .map_err(|_| ErrorKind::Invalid.because("a body that takes a login must be a JSON object"))?;
    fields.extend([("Username".into(), username.into()), ("Password".into(), password.into())]);
    Ok(Value::Object(fields).to_string().into())
}

/// Reads the user name and the password from the object that a reference names.
///
/// The errors go to the plugin and on into conditions, so they never quote a value.
pub fn resolve_login(reference: &CredentialsRef, object: Option<&[u8]>) -> Result<(String, String), Error> {
    let holder = &reference.object;
    let missing = || ErrorKind::NotFound.because(format!("{holder} does not exist")).with_reason("SecretNotFound");
    let object: Value = serde_json::from_slice(object.ok_or_else(missing)?).unwrap_or_default();
    let invalid =
        |problem: String| ErrorKind::Invalid.because(format!("{holder} {problem}")).with_reason("InvalidSecret");
    let read = |fields: &[SecretField]| {
        let present = fields.iter().find_map(|field| Some((field, object.pointer(&field.pointer)?.as_str()?)));
        let Some((field, text)) = present else {
            let pointers: Vec<_> = fields.iter().map(|field| field.pointer.as_str()).collect();
            return Err(invalid(format!("has no {}", pointers.join(" or "))));
        };
        let decoded = match field.encoding {
            Encoding::Text => Some(text.to_owned()),
            Encoding::Base64 => BASE64_STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok()),
        };
        let decoded = decoded.ok_or_else(|| invalid(format!("has no UTF-8 text in base64 at {}", field.pointer)))?;
        // Such a login would fail, and a BMC locks the account after a few failures.
        if decoded.ends_with(['\n', '\r']) {
            return Err(invalid(format!(
                "has a line break at the end of {}, as `echo` without -n leaves",
                field.pointer
            )));
        }
        Ok(decoded)
    };
    Ok((read(&reference.username)?, read(&reference.password)?))
}

/// The value of an `Authorization` header, and the secrets in it.
pub struct Credential {
    pub header: String,
    secrets: [String; 2],
}

impl Credential {
    pub fn resolve(Authorization { secret, scheme }: &Authorization, object: Option<&[u8]>) -> Result<Self, Error> {
        let is_basic = scheme.eq_ignore_ascii_case("basic");
        let field = |key| vec![SecretField { pointer: format!("/data/{key}"), encoding: Encoding::Base64 }];
        let [username, password] = if is_basic { ["username", "password"] } else { ["token"; 2] }.map(field);
        let (username, password) =
            resolve_login(&CredentialsRef { object: secret.clone(), username, password }, object)?;
        let value = if is_basic { BASE64_STANDARD.encode(format!("{username}:{password}")) } else { password.clone() };
        Ok(Self { header: format!("{scheme} {value}"), secrets: [value, password] })
    }

    /// Removes the secrets from a reply, since some servers quote the request.
    pub fn remove_from(&self, bytes: &[u8]) -> Vec<u8> {
        let secrets = self.secrets.iter().filter(|secret| !secret.is_empty());
        secrets.fold(bytes.into(), |bytes, secret| bstr::ByteSlice::replace(&*bytes, secret, "REDACTED"))
    }
}
