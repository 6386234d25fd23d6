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

fn is_secret_name(name: &str) -> bool {
    let letters = davit_contract::fold(name);
    // A slash makes it an annotation's name, where a token is more likely a serial number.
    SECRET_WORDS.iter().any(|word| letters.contains(word))
        || (!name.contains('/') && (letters.ends_with("token") || letters.ends_with("secret")))
}

fn blank(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(blank),
        Value::Null => {}
        _ => *value = MARK.into(),
    }
}
