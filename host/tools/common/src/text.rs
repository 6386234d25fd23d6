//! Escapes untrusted text, so that printing it cannot control the user's terminal.

use std::fmt::Display;

/// The text with line breaks, escape sequences and other invisible characters spelled out.
pub fn printable(text: impl Display) -> String {
    let mut printed = String::new();
    for character in text.to_string().chars() {
        match character {
            '"' | '\'' | '\\' => printed.push(character),
            _ => printed.extend(character.escape_debug()),
        }
    }
    printed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_invisible_characters_change() {
        assert_eq!(printable(r#"Süd's "rack" \ 7"#), r#"Süd's "rack" \ 7"#);
        assert_eq!(printable("a\x1b[2J\r\n\u{9b}\u{202e}"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}");
    }
}
