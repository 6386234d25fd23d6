//! Finds the name that somebody most likely meant.

/// The least similarity at which a name is suggested.
const CLOSE_ENOUGH: f64 = 0.8;

/// Returns how alike two names are, from 0 to 1, whatever their case.
pub fn similarity(one: &str, other: &str) -> f64 {
    strsim::jaro_winkler(&one.to_lowercase(), &other.to_lowercase())
}

/// Returns the candidate with the highest score, if that is high enough.
pub fn closest<T>(candidates: impl IntoIterator<Item = T>, score: impl Fn(&T) -> f64) -> Option<T> {
    let scored = candidates.into_iter().map(|candidate| (score(&candidate), candidate));
    scored.filter(|(score, _)| *score >= CLOSE_ENOUGH).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, best)| best)
}

/// Returns the end of a message that suggests the closest name, or nothing if no name is close.
pub fn did_you_mean<'a>(name: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    closest(names, |other| similarity(name, other)).map(|best| format!("; did you mean {best}?")).unwrap_or_default()
}
