//! Turns reasons, messages and numbers into words for people.

use std::time::Duration;

/// Starts a message with a capital letter, unless it starts with an address, a path or a field.
pub fn capitalised(message: &str) -> String {
    if message.split(' ').next().is_some_and(|word| word.trim_end_matches('.').contains(['/', '.'])) {
        return message.into();
    }
    let mut characters = message.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// Spells out a reason such as `WaitingForBMC` as "Waiting for BMC".
pub fn spelled_out(reason: &str) -> String {
    let letters = Vec::from_iter(reason.chars());
    let is_lower = |at: usize| letters.get(at).is_some_and(|letter| letter.is_lowercase());
    let mut words = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let starts_word = at > 0 && letter.is_uppercase() && (is_lower(at - 1) || is_lower(at + 1));
        words.extend(starts_word.then_some(' '));
        words.push(if starts_word && is_lower(at + 1) { letter.to_ascii_lowercase() } else { *letter });
    }
    words
}

/// A number with its noun, such as "2 Policies".
pub fn counted(count: usize, noun: &str) -> String {
    match noun.strip_suffix('y') {
        _ if count == 1 || noun.ends_with('s') => format!("{count} {noun}"),
        Some(stem) => format!("{count} {stem}ies"),
        None => format!("{count} {noun}s"),
    }
}

/// A duration in steps so coarse that a watcher is not shown a new one each second.
pub fn roughly(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{} seconds", (seconds + 2) / 5 * 5),
        seconds @ ..7200 => counted(seconds as usize / 60, "minute"),
        seconds => counted(seconds as usize / 3600, "hour"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasons_and_counts_read_as_english() {
        assert_eq!(
            ["it runs", "http://a fails", "spec.power is"].map(capitalised),
            ["It runs", "http://a fails", "spec.power is"]
        );
        assert_eq!(
            ["WaitingForBMC", "DNSRecordFailed", "NoServerAvailable", "OK", ""].map(spelled_out),
            ["Waiting for BMC", "DNS record failed", "No server available", "OK", ""]
        );
        assert_eq!(
            [counted(1, "Policy"), counted(2, "Policy"), counted(2, "BMC"), counted(2, "BIOSSettings")],
            ["1 Policy", "2 Policies", "2 BMCs", "2 BIOSSettings"]
        );
    }
}
