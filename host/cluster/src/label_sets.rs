//! Lets objects with equal labels share them. The labels of one Server take a kilobyte, and a fleet has few sets.

use std::{collections::HashSet, sync::Arc};

use davit_contract::Labels;

/// The labels are a slice, since a map of even a few would take half a kilobyte.
pub type LabelSet = Arc<[(String, String)]>;

#[derive(Default)]
pub struct LabelSets(HashSet<LabelSet>);

impl LabelSets {
    pub fn share(&mut self, labels: Labels) -> LabelSet {
        let labels = LabelSet::from_iter(labels);
        self.0.get(&labels).cloned().unwrap_or_else(|| {
            self.0.insert(labels.clone());
            labels
        })
    }

    /// Takes back what [`Self::share`] has returned, and forgets it if no other object has it.
    pub fn release(&mut self, labels: LabelSet) {
        if Arc::strong_count(&labels) == 2 {
            self.0.remove(&labels);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_is_kept_once_and_only_while_an_object_has_it() {
        let mut sets = LabelSets::default();
        let [one, same, other] = ["a", "a", "b"].map(|rack| sets.share([("rack".into(), rack.into())].into()));
        assert!(Arc::ptr_eq(&one, &same) && one != other);
        let left = [one, other, same].map(|labels| {
            sets.release(labels);
            sets.0.len()
        });
        assert_eq!(left, [2, 1, 0]);
    }
}
