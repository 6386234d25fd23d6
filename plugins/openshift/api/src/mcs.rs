//! SELinux labels, numbered by the combinatorial number system: the label with the categories
//! `a > b > c` has the offset `C(a, 3) + C(b, 2) + C(c, 1)`.

use std::{collections::BTreeSet, fmt, str::FromStr};

use crate::decimal;

const MAX_PER_LABEL: u32 = 5;
const MAX_CATEGORIES: u32 = 1024;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum McsError {
    #[error("it does not have the form PREFIX/PER-LABEL or PREFIX/PER-LABEL,CATEGORIES")]
    Form,
    #[error("a label has from 1 to {MAX_PER_LABEL} categories, not {0:?}")]
    PerLabel(String),
    #[error("there can be from {least} to {MAX_CATEGORIES} categories to choose from, not {given:?}")]
    Categories { least: u32, given: String },
}

/// The SELinux labels that have `prefix`, followed by `per_label` of the first `categories` categories.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct McsRange {
    prefix: String,
    per_label: u32,
    categories: u32,
}

/// Returns C(n, k). The largest needed is C(1024, 5), which is below 2⁴⁴, so nothing overflows.
fn binomial(n: u32, k: u32) -> u64 {
    (0..k).fold(1, |ways, taken| ways * u64::from(n.saturating_sub(taken)) / u64::from(taken + 1))
}

impl McsRange {
    pub fn label_count(&self) -> u64 {
        binomial(self.categories, self.per_label)
    }

    pub fn label(&self, offset: u64) -> Option<String> {
        if offset >= self.label_count() {
            return None;
        }
        let (mut left, mut category) = (offset, self.categories);
        let descending = (1..=self.per_label).rev().map(|place| {
            while binomial(category, place) > left {
                category -= 1;
            }
            left -= binomial(category, place);
            format!("c{category}")
        });
        Some(self.prefix.clone() + &descending.collect::<Vec<_>>().join(","))
    }

    /// Returns the label's position in the range, or `None` if it is not in the range. Its categories may be in any
    /// order.
    pub fn offset(&self, label: &str) -> Option<u64> {
        let mut ascending = BTreeSet::new();
        for name in label.strip_prefix(&self.prefix)?.split(',') {
            let category = decimal(name.strip_prefix('c')?).filter(|category| *category < self.categories)?;
            ascending.insert(category).then_some(())?;
        }
        let is_complete = ascending.len() == self.per_label as usize;
        is_complete.then(|| ascending.into_iter().zip(1..).map(|(category, place)| binomial(category, place)).sum())
    }
}

impl FromStr for McsRange {
    type Err = McsError;

    fn from_str(text: &str) -> Result<Self, McsError> {
        let (prefix, sizes) = text.split_once('/').ok_or(McsError::Form)?;
        let (per_label, categories) = sizes.split_once(',').map_or((sizes, None), |(k, n)| (k, Some(n)));
        let per_label = decimal(per_label)
            .filter(|count| (1..=MAX_PER_LABEL).contains(count))
            .ok_or_else(|| McsError::PerLabel(per_label.into()))?;
        let categories = categories.map_or(Ok(MAX_CATEGORIES), |given| {
            decimal(given)
                .filter(|count| (per_label..=MAX_CATEGORIES).contains(count))
                .ok_or_else(|| McsError::Categories { least: per_label, given: given.into() })
        })?;
        let separator = if prefix.is_empty() || prefix.ends_with([':', ',']) { "" } else { ":" };
        Ok(Self { prefix: format!("{prefix}{separator}"), per_label, categories })
    }
}

impl fmt::Display for McsRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.prefix, self.per_label)?;
        if self.categories == MAX_CATEGORIES { Ok(()) } else { write!(f, ",{}", self.categories) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn range(text: &str) -> McsRange {
        text.parse().unwrap()
    }

    #[test]
    fn s02_labels_and_offsets_are_those_of_openshift() {
        for (text, offset, label) in [
            ("s0:/2", 0, "s0:c1,c0"),
            ("s0:/2", 1, "s0:c2,c0"),
            ("s0:/2", 3, "s0:c3,c0"),
            ("s0:/2", 5, "s0:c3,c2"),
            ("s0:/2", 10, "s0:c5,c0"),
            ("s0:/2", 15, "s0:c6,c0"),
            ("s0:/2", 20, "s0:c6,c5"),
            ("s0:/2", 25, "s0:c7,c4"),
            ("s0:/2", 50, "s0:c10,c5"),
            ("s0:/2", 325, "s0:c26,c0"),
            ("s0:/2", 330, "s0:c26,c5"),
            ("s0:/2", 500, "s0:c32,c4"),
            ("s0:/2", 5000, "s0:c100,c50"),
            ("s0:/2", 499_995, "s0:c1000,c495"),
            ("s0:/2", 521_730, "s0:c1021,c1020"),
            ("s0:/2", 523_775, "s0:c1023,c1022"),
            ("s0/1", 3, "s0:c3"),
            ("/3", 1, "c3,c1,c0"),
            ("s0:c900,/3", 121, "s0:c900,c10,c2,c0"),
        ] {
            assert_eq!(range(text).label(offset).as_deref(), Some(label));
            assert_eq!(range(text).offset(label), Some(offset));
        }
    }

    #[test]
    fn a_range_has_no_label_beyond_its_last() {
        for (text, count) in [("s0:/2", 523_776), ("s0:/2,10", 45), ("s0/1", 1024), ("s0:/5,5", 1)] {
            assert_eq!((range(text).label_count(), range(text).label(count)), (count, None));
        }
    }

    #[test]
    fn a_malformed_range_is_refused_with_the_cause() {
        for (text, error) in [
            ("s0:", McsError::Form),
            ("s0:/0", McsError::PerLabel("0".into())),
            ("s0:/6", McsError::PerLabel("6".into())),
            ("s0:/2/3", McsError::PerLabel("2/3".into())),
            ("s0:/2,1025", McsError::Categories { least: 2, given: "1025".into() }),
            ("s0:/3,2", McsError::Categories { least: 3, given: "2".into() }),
        ] {
            assert_eq!(text.parse::<McsRange>(), Err(error));
        }
    }

    #[test]
    fn only_a_label_of_the_range_has_an_offset() {
        assert_eq!(range("s0:/2,10").offset("s0:c2,c3"), Some(5));
        for label in ["s0:c1,c1", "s0:c1", "s0:c2,c1,c0", "s0:c10,c0", "s0:c1,0", "s0:c1,c+0", "s1:c1,c0", "s0:"] {
            assert_eq!(range("s0:/2,10").offset(label), None, "{label}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_offset_has_a_descending_label_that_leads_back_to_it(k in 1..=5u32, n in 5..=1024u32, pick: u64) {
            let range = range(&format!("s0:/{k},{n}"));
            let offset = pick % range.label_count();
            let label = range.label(offset).unwrap();
            let categories: Vec<u32> = label["s0:c".len()..].split(",c").map(|number| number.parse().unwrap()).collect();
            prop_assert!(categories.is_sorted_by(|a, b| a > b), "{}", label);
            prop_assert_eq!(range.offset(&label), Some(offset));
            prop_assert_eq!(range.to_string().parse(), Ok(range));
        }
    }
}
