//! Matches Redfish paths against the patterns of grants and Policy rules.

/// Whether a Redfish link falls under a rule's pattern.
///
/// A link matches no pattern if a BMC might resolve it to a different path than it appears to name.
pub fn matches(pattern: &str, link: &str) -> bool {
    let path = link.split(['?', '#']).next().unwrap_or_default().to_ascii_lowercase();
    let disguised = ["//", "\\", "%2e", "%2f", "%5c", "%25"].iter().any(|trick| path.contains(trick))
        || path.contains(|c: char| c.is_control() || c == ' ')
        || path.split(['/', ';']).any(|segment| matches!(segment, "." | ".."));
    if disguised || !path.starts_with('/') {
        return false;
    }
    matches_segments(pattern, &path)
}

/// Normalises a path to the form that Policies see: no parameters, escapes, capitals or empty segments.
pub fn normalise(path: &str) -> String {
    let decoded = percent_encoding::percent_decode_str(path).decode_utf8_lossy().to_ascii_lowercase();
    let segments = decoded.split('/').map(|segment| segment.split(';').next().unwrap_or_default().trim());
    segments.filter(|segment| !segment.is_empty()).flat_map(|segment| ["/", segment]).collect()
}

/// Says why no path, or not the intended one, falls under a rule's pattern.
pub fn objection(pattern: &str) -> Option<&'static str> {
    let segments: Vec<_> = pattern.split_terminator('/').skip(1).collect();
    if segments.iter().any(|segment| segment.contains('*') && !matches!(*segment, "*" | "**")) {
        Some("* stands only for a whole segment; use `when` to test a part of one")
    } else if segments.iter().rev().skip(1).any(|segment| *segment == "**") {
        Some("whatever follows ** is ignored")
    } else if pattern.contains(['?', '%', ';']) || segments.contains(&"") {
        Some("a path has no query, escape, parameter or empty segment")
    } else if !segments.first().is_some_and(|first| first.eq_ignore_ascii_case("redfish") || first.starts_with('*')) {
        Some("a BMC's paths start with /redfish/v1")
    } else {
        None
    }
}

/// Whether every path that falls under the pattern `inner` also falls under `outer`.
pub fn covers(outer: &str, inner: &str) -> bool {
    let open_end = |pattern: &str| pattern.split('/').position(|segment| segment == "**");
    matches_segments(outer, inner)
        && open_end(inner).is_none_or(|inner| open_end(outer).is_some_and(|outer| outer <= inner))
}

pub fn matches_segments(pattern: &str, path: &str) -> bool {
    let mut segments = path.split_terminator('/');
    for wanted in pattern.split_terminator('/') {
        if wanted == "**" {
            return true;
        }
        if !segments.next().is_some_and(|segment| wanted == "*" || wanted.eq_ignore_ascii_case(segment)) {
            return false;
        }
    }
    segments.next().is_none()
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn patterns_match_by_segment_whatever_the_case_or_trailing_slash() {
        for (pattern, link, expected) in [
            ("/redfish/v1/Systems/*", "/redfish/v1/systems/1/", true),
            ("/redfish/v1/Systems/*", "/redfish/v1/Systems/a%23b?$select=Boot", true),
            ("/redfish/v1/Systems/*", "/redfish/v1/Systems/", false),
            ("/redfish/v1/Systems/*", "/redfish/v1/Systems/1/Bios", false),
            ("/redfish/v1/Systems/**", "/redfish/v1/Systems", true),
            ("/redfish/v1/Systems/**", "/redfish/v1/Systems/1/Bios", true),
            ("/redfish/v1/Systems/**", "/redfish/v1/SystemsX/1", false),
        ] {
            assert_eq!(matches(pattern, link), expected, "{pattern} on {link}");
        }
    }

    #[test]
    fn a_segment_that_a_server_would_strip_to_nothing_is_left_out() {
        for path in ["/A/b/", "/a/b/;x", "/a/b/%20", "/a/;x/b"] {
            assert_eq!(super::normalise(path), "/a/b", "{path}");
        }
    }

    #[test]
    fn a_disguised_path_matches_nothing() {
        for link in
            ["/a/../b", "/a/..;/b", "/a/%2E%2e/b", "/a/.\t./b", "/a%2fb", "/a\\b", "//host/a", "https://host/a", "a"]
        {
            assert!(!matches("/**", link), "{link}");
        }
    }
}
