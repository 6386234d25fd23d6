//! Collects samples, and prints their medians as a Markdown table.

use std::fmt;

#[derive(Default)]
pub struct Results(Vec<([String; 3], Vec<f64>)>);

impl Results {
    pub fn add(&mut self, workload: &str, contender: &str, figures: &[(&str, f64)]) {
        let line: Vec<_> = figures.iter().map(|(measure, value)| format!("{} {measure}", number(*value))).collect();
        eprintln!("{workload}, {contender}: {}", line.join(", "));
        for (measure, value) in figures {
            let key = [workload, measure, contender].map(String::from);
            match self.0.iter_mut().find(|(known, _)| *known == key) {
                Some((_, samples)) => samples.push(*value),
                None => self.0.push((key, vec![*value])),
            }
        }
    }
}

pub fn percentile(samples: &[f64], share: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((share * sorted.len() as f64).ceil() as usize).max(1) - 1]
}

fn number(value: f64) -> String {
    let decimals = if value.fract() == 0.0 { 0 } else { (2.0 - value.log10().floor()).clamp(0.0, 3.0) as usize };
    format!("{value:.decimals$}")
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Workload | Measure | Of | Median | Range | Runs |\n|---|---|---|---|---|---|")?;
        let mut rows: Vec<_> = self.0.iter().collect();
        rows.sort_by_key(|(key, _)| {
            [1, 2].map(|parts| self.0.iter().position(|(other, _)| other[..parts] == key[..parts]))
        });
        for (key, samples) in rows {
            let [least, median, most] = [0.0, 0.5, 1.0].map(|share| number(percentile(samples, share)));
            writeln!(f, "| {} | {median} | {least} to {most} | {} |", key.join(" | "), samples.len())?;
        }
        Ok(())
    }
}
