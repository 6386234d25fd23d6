//! Estimates what a JSON document costs before it is parsed.

/// Returns about the most bytes that the text takes as a `serde_json::Value`, which can be a hundred times its length.
pub fn footprint(json: &[u8]) -> usize {
    let (mut bytes, mut is_in_string, mut is_escaped) = (json.len(), false, false);
    for byte in json {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' if is_in_string => is_escaped = true,
            b'"' => is_in_string = !is_in_string,
            _ if is_in_string => {}
            // An object takes a whole node of a B-tree, however few fields it has.
            b'{' => bytes += 640,
            b'[' => bytes += 144,
            b',' | b':' => bytes += 64,
            _ => {}
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::footprint;

    #[test]
    fn structure_costs_more_than_the_same_characters_in_a_string() {
        assert_eq!(footprint(br#""\"{[,:\\""#), 10);
        assert_eq!(footprint(br#"["\\",{"a":1}]"#), 14 + 144 + 64 + 640 + 64);
    }
}
