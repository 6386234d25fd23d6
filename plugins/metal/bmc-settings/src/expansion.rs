//! Replaces `$(KEY)` as Kubernetes does in a container's `env`, and finds fields by their paths. No I/O.

use serde_json::Value;

/// Variables that refer to each other could otherwise double a value 64 times.
const MAX_BYTES: usize = 64 << 10;

/// The start of the text that stands for a Secret's value.
pub const PLACEHOLDER: &str = "<davit-secret-";

pub fn holds_secret(text: &str) -> bool {
    text.contains(PLACEHOLDER)
}

/// Replaces each reference for which `lookup` has a value, and `$$` with `$`. Other references stay as written.
pub fn expand(text: &str, lookup: impl Fn(&str) -> Option<String>) -> Result<String, String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        expanded.push_str(before);
        rest = match after.strip_prefix('(').and_then(|reference| reference.split_once(')')) {
            Some((key, tail)) => {
                expanded.push_str(&lookup(key).unwrap_or_else(|| format!("$({key})")));
                tail
            }
            None => {
                expanded.push('$');
                after.strip_prefix('$').unwrap_or(after)
            }
        };
        if expanded.len() > MAX_BYTES {
            return Err(format!("expands to more than {MAX_BYTES} bytes"));
        }
    }
    Ok(expanded + rest)
}

/// The text at a path such as `spec.hostname` or `metadata.labels[example.com/rack]`.
pub fn text_at<'a>(object: &'a Value, path: &str) -> Option<&'a str> {
    let subscripted = path.strip_suffix(']').and_then(|path| path.split_once('['));
    let (names, key) = subscripted.map_or((path, None), |(names, key)| (names, Some(key)));
    names.split('.').chain(key).try_fold(object, |value, name| value.get(name))?.as_str()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn references_are_replaced_once_and_escapes_are_kept_apart() {
        let with_a = |text| expand(text, |key| (key == "A").then(|| "$(A)$$".into())).unwrap();
        assert_eq!(
            ["$(A)", "$$(A)", "$(B)", "$(A", "a$", "$$$"].map(with_a),
            ["$(A)$$", "$(A)", "$(B)", "$(A", "a$", "$$"]
        );
        assert!(expand(&"$(A)".repeat(100), |_| Some("x".repeat(1000))).is_err());
    }

    #[test]
    fn a_key_in_brackets_may_have_dots() {
        let object = json!({"metadata": {"labels": {"a.b/c": "d"}, "generation": 1}});
        assert_eq!(
            ["metadata.labels[a.b/c]", "metadata.generation", "spec.x"].map(|path| text_at(&object, path)),
            [Some("d"), None, None]
        );
    }
}
