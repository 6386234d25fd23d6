//! A duration means what it does in Go, and whatever Go prints can be read.

use std::time::Duration;

use davit_contract::parse_duration;

const UNITS: [(&str, f64); 7] =
    [("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];

pub fn check(text: &str) {
    let Ok(duration) = parse_duration(text) else { return };
    if let Some(seconds) = seconds_in_go(text) {
        assert!((duration.as_secs_f64() - seconds).abs() <= 1e-9 * seconds.max(2.0), "{duration:?} is not {seconds} s");
    }
    assert_eq!(parse_duration(&as_go_prints(duration)), Ok(duration));
}

fn seconds_in_go(mut text: &str) -> Option<f64> {
    let mut seconds = 0.0;
    while !text.is_empty() {
        let (number, rest) = text.split_at(text.find(|it: char| !it.is_ascii_digit() && it != '.')?);
        let (rest, factor) = UNITS.iter().find_map(|(unit, factor)| Some((rest.strip_prefix(unit)?, factor)))?;
        (seconds, text) = (seconds + number.parse::<f64>().ok()? * factor, rest);
    }
    Some(seconds)
}

fn as_go_prints(duration: Duration) -> String {
    let seconds = duration.as_secs();
    format!("{}h{}m{}.{:09}s", seconds / 3600, seconds / 60 % 60, seconds % 60, duration.subsec_nanos())
}
