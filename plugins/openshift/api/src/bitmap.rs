//! The bitmap of allocated blocks that a RangeAllocation stores in `data`.

use std::ops::Range;

use base64::{DecodeError, Engine, prelude::BASE64_STANDARD};

/// A set of block indexes.
#[derive(Clone, Debug, Default)]
pub struct Bitmap {
    /// The least significant byte comes first, which is the reverse of the stored order.
    bytes: Vec<u8>,
}

impl Bitmap {
    /// Indexes at or above this limit are never stored, because the object would outgrow etcd's size limit.
    pub const CAPACITY: u64 = 1 << 22;

    pub fn decode(data: &str) -> Result<Self, DecodeError> {
        let mut bytes = BASE64_STANDARD.decode(data)?;
        bytes.reverse();
        Ok(Self { bytes })
    }

    pub fn encode(&self) -> String {
        BASE64_STANDARD.encode(Vec::from_iter(self.bytes.iter().copied().rev().skip_while(|byte| *byte == 0)))
    }

    pub fn contains(&self, index: u64) -> bool {
        let byte = usize::try_from(index / 8).ok().and_then(|at| self.bytes.get(at));
        byte.is_some_and(|byte| byte >> (index % 8) & 1 == 1)
    }

    /// Inserts a range of indexes. It fills whole bytes, because one namespace's annotation can cover the whole UID
    /// range.
    pub fn insert(&mut self, indexes: Range<u64>) {
        let end = indexes.end.min(Self::CAPACITY);
        if indexes.start >= end {
            return;
        }
        let (first, last) = (indexes.start as usize, end as usize - 1);
        self.bytes.resize(self.bytes.len().max(last / 8 + 1), 0);
        let (from_first, up_to_last) = (u8::MAX << (first % 8), u8::MAX >> (7 - last % 8));
        match &mut self.bytes[first / 8..=last / 8] {
            [head, middle @ .., tail] => {
                *head |= from_first;
                middle.fill(u8::MAX);
                *tail |= up_to_last;
            }
            only => only[0] |= from_first & up_to_last,
        }
    }

    pub fn remove(&mut self, index: u64) {
        if self.contains(index) {
            self.bytes[(index / 8) as usize] &= !(1 << (index % 8));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    fn members(data: &str) -> Vec<u64> {
        let bitmap = Bitmap::decode(data).unwrap();
        (0..200).filter(|index| bitmap.contains(*index)).collect()
    }

    #[test]
    fn s02_index_0_is_the_lowest_bit_of_the_last_byte() {
        for (indexes, data) in [
            (vec![], ""),
            (vec![0], "AQ=="),
            (vec![0, 2], "BQ=="),
            (vec![0, 1, 2], "Bw=="),
            (vec![8], "AQA="),
            (Vec::from_iter(0..=8), "Af8="),
            (vec![0, 1, 2, 9], "Agc="),
        ] {
            let mut bitmap = Bitmap::default();
            indexes.iter().for_each(|index| bitmap.insert(*index..index + 1));
            assert_eq!((bitmap.encode().as_str(), members(data)), (data, indexes));
        }
    }

    #[test]
    fn it_stays_below_a_megabyte_whatever_is_inserted() {
        let mut bitmap = Bitmap::default();
        bitmap.insert(0..1 << 32);
        assert!(bitmap.contains(Bitmap::CAPACITY - 1) && bitmap.encode().len() < 1 << 20);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn it_behaves_as_a_set(edits in prop::collection::vec((0..150u64, 0..30u64, 0..180u64), 0..8)) {
            let (mut bitmap, mut set) = (Bitmap::default(), BTreeSet::new());
            for (first, count, removed) in edits {
                bitmap.insert(first..first + count);
                set.extend(first..first + count);
                bitmap.remove(removed);
                set.remove(&removed);
            }
            prop_assert_eq!(members(&bitmap.encode()), Vec::from_iter(set));
            prop_assert_ne!(BASE64_STANDARD.decode(bitmap.encode()).unwrap().first().copied(), Some(0));
        }
    }
}
