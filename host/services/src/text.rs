//! Makes a plugin's text safe to log.

const MAX_LINE_CHARS: usize = 2000;

/// Shortens the text and blanks its control characters, so that it cannot forge a log line or drive a terminal.
pub fn one_line(text: &str) -> String {
    text.chars().take(MAX_LINE_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
