//! Takes secrets out of documents, going by names, since the host knows no kind's meaning.

use davit_contract::Kind;
use serde_json::Value;

/// Valid base64, so that a replayed plugin can still decode it.
const MARK: &str = "REDACTED";
const SECRET_WORDS: [&str; 5] = ["password", "passphrase", "passwd", "community", "privatekey"];
/// It holds a copy of the whole object.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// `kind` is that of the object or objects in it, if they are Kubernetes objects.
pub fn in_document(document: &mut Value, kind: Option<&Kind>) {
    let is_secret = kind.is_some_and(Kind::holds_secrets);
    match document {
        Value::Array(items) => items.iter_mut().for_each(|item| in_document(item, kind)),
        Value::Object(fields) => {
            // As in a container's environment.
            let names_a_secret = fields.get("name").and_then(Value::as_str).is_some_and(is_secret_name);
            for (name, field) in fields {
                if (is_secret && matches!(name.as_str(), "data" | "stringData")) || (names_a_secret && name == "value")
                {
                    blank(field);
                } else if field.is_string() && (name == LAST_APPLIED || is_secret_name(name)) {
                    *field = MARK.into();
                } else {
                    in_document(field, None);
                }
            }
        }
        _ => {}
    }
}

/// A request or an answer, as a trace has it. Forms and queries have their secrets in pairs.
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
    // A slash makes it an annotation's name, where a token is more likely a serial number.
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
