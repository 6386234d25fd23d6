//! Takes secrets out of documents: the data of the kinds that a manifest declares secret, and fields with telling names.

use serde_json::Value;

/// Replaces a secret. It is valid base64, so that a replayed plugin can still decode it.
pub(crate) const MARK: &str = "REDACTED";
const SECRET_WORDS: [&str; 5] = ["password", "passphrase", "passwd", "community", "privatekey"];
/// kubectl's annotation, which has a copy of the whole object and so of its secrets.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Redacts a JSON document. `is_secret` says that it is an object of a secret kind, or a list of such objects.
pub fn in_document(document: &mut Value, is_secret: bool) {
    match document {
        Value::Array(items) => items.iter_mut().for_each(|item| in_document(item, is_secret)),
        Value::Object(fields) => {
            // A secret can be a `name` with a `value`, as in a container's environment.
            let names_a_secret = fields.get("name").and_then(Value::as_str).is_some_and(is_secret_name);
            for (name, field) in fields {
                if (is_secret && matches!(name.as_str(), "data" | "stringData")) || (names_a_secret && name == "value")
                {
                    blank(field);
                } else if field.is_string() && (name == LAST_APPLIED || is_secret_name(name)) {
                    *field = MARK.into();
                } else {
                    in_document(field, false);
                }
            }
        }
        _ => {}
    }
}

/// Whether a value that a plugin may have used was redacted. kubectl's annotation is on most objects, and is not used.
pub fn has_mark(document: &Value) -> bool {
    match document {
        Value::Array(items) => items.iter().any(has_mark),
        Value::Object(fields) => fields.iter().any(|(name, field)| name != LAST_APPLIED && has_mark(field)),
        other => other.as_str().is_some_and(|text| text.contains(MARK)),
    }
}

/// Redacts the headers and the form body of an HTTP request or reply, in a trace's format.
pub fn in_http(message: &mut Value) {
    if let Some(Value::String(text)) = message.get_mut("text") {
        *text = in_pairs(text);
    }
    for header in message.get_mut("headers").and_then(Value::as_array_mut).into_iter().flatten() {
        if header[0].as_str().is_some_and(is_secret_name) {
            header[1] = MARK.into();
        }
    }
    message.get_mut("body").into_iter().for_each(in_http);
}

/// Redacts the `name=value` pairs of a query or a form.
pub fn in_pairs(text: &str) -> String {
    let pair = |piece: &str| match piece.split_once('=') {
        Some((name, value)) if is_secret_name(name) => {
            format!("{name}={MARK}{}", value.strip_prefix(value.trim_end_matches(['&', '?'])).unwrap_or_default())
        }
        _ => piece.to_owned(),
    };
    text.split_inclusive(['&', '?']).map(pair).collect()
}

fn is_secret_name(name: &str) -> bool {
    let letters = davit_contract::fold(name);
    // A name with a slash is an annotation's, where "token" more likely means a serial number than a secret.
    SECRET_WORDS.iter().any(|word| letters.contains(word))
        || (!name.contains('/') && (["token", "secret", "apikey"].iter().any(|end| letters.ends_with(end))))
}

fn blank(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(blank),
        Value::Null => {}
        _ => *value = MARK.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn forms_queries_and_headers_lose_their_secrets() {
        assert_eq!(in_pairs("https://a.example/?api_key=1&b=2"), "https://a.example/?api_key=REDACTED&b=2");
        let mut answer =
            json!({"headers": [["x-auth-token", "1"], ["etag", "2"]], "body": {"text": "a=1&client_secret=2"}});
        in_http(&mut answer);
        assert_eq!(
            answer,
            json!({"headers": [["x-auth-token", MARK], ["etag", "2"]], "body": {"text": "a=1&client_secret=REDACTED"}})
        );
    }
}
