//! Shares equal lists of polled fields, since a plugin asks for the same ones on every BMC of a fleet.

use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

/// How many different lists are remembered. A list that has been forgotten is only stored once more.
const REMEMBERED: NonZeroUsize = NonZeroUsize::new(64).unwrap();

/// JSON pointers into a polled resource.
pub(crate) type Fields = Arc<[String]>;

pub(crate) struct FieldLists(Mutex<LruCache<Fields, Fields>>);

impl FieldLists {
    pub fn new() -> Self {
        Self(Mutex::new(LruCache::new(REMEMBERED)))
    }

    pub fn share(&self, fields: Vec<String>) -> Fields {
        let fields = Fields::from(fields);
        self.0.lock().get_or_insert(fields.clone(), || fields).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_lists_are_stored_once_and_an_unused_one_is_dropped_in_the_end() {
        let lists = FieldLists::new();
        let share = |field: &str| lists.share(vec!["/Status".into(), field.into()]);
        let power = share("/PowerState");
        assert_eq!(*share("/Boot"), ["/Status", "/Boot"]);
        assert!(Arc::ptr_eq(&power, &share("/PowerState")));

        (0..REMEMBERED.get()).for_each(|number| drop(share(&format!("/{number}"))));
        assert_eq!(Arc::strong_count(&power), 1);
    }
}
