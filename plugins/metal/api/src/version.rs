//! Compares firmware versions, which are free text that each vendor writes in its own way.

use std::cmp::Ordering;

/// Compares numbers by their value and all else as text, so that `2.9` is older than `2.10`.
pub fn compare(version: &str, other: &str) -> Ordering {
    alphanumeric_sort::compare_str(plain(version), plain(other))
}

pub fn is_older(version: &str, other: &str) -> bool {
    compare(version, other).is_lt()
}

/// Whether two texts are one version that a person has spelled differently, as `v1.1.0` and `1.1.0`.
pub fn is_respelled(version: &str, other: &str) -> bool {
    version != other && plain(version) == plain(other)
}

fn plain(version: &str) -> String {
    let lower = version.trim().to_lowercase();
    lower.strip_prefix('v').filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit())).unwrap_or(&lower).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vendors_versions_sort_by_age() {
        for [old, new] in [
            ["6.00.30.00", "6.10.00.00"],
            ["iLO 5 v2.72", "iLO 5 v3.01"],
            ["U58 v2.44 (01/17/2025)", "U58 v2.50 (01/02/2025)"],
            ["U8E122J", "U8E126F"],
            ["v2.9", "2.10"],
        ] {
            assert!(is_older(old, new) && !is_older(new, old) && !is_older(new, new), "{old}");
        }
    }
}
