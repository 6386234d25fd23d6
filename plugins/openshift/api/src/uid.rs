//! Ranges of user IDs, and the blocks that they are cut into. Ends are inclusive.

use std::{fmt, ops::Range, str::FromStr};

use crate::decimal;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UidError {
    #[error("it does not have the form {0}")]
    Form(&'static str),
    #[error("{0:?} is not a whole number from 0 to 4294967295")]
    Number(String),
    #[error("it ends before it starts")]
    Backwards,
    #[error("the size of a block cannot be 0")]
    EmptyBlock,
    #[error("it ends beyond 4294967295")]
    Overflow,
    #[error("it has only {0} IDs, too few for one block")]
    TooShort(u64),
}

fn number(text: &str) -> Result<u64, UidError> {
    decimal(text).map(u64::from).ok_or_else(|| UidError::Number(text.into()))
}

/// A non-empty run of 32-bit user IDs. They are stored in 64 bits, so that no sum overflows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Block {
    first: u64,
    last: u64,
}

impl Block {
    pub fn first(self) -> u64 {
        self.first
    }

    pub fn last(self) -> u64 {
        self.last
    }

    fn size(self) -> u64 {
        self.last - self.first + 1
    }

    fn between(first: &str, last: &str) -> Result<Self, UidError> {
        let (first, last) = (number(first)?, number(last)?);
        if first <= last { Ok(Self { first, last }) } else { Err(UidError::Backwards) }
    }
}

impl FromStr for Block {
    type Err = UidError;

    fn from_str(text: &str) -> Result<Self, UidError> {
        let Some((first, size)) = text.split_once('/') else {
            let (first, last) = text.split_once('-').ok_or(UidError::Form("FIRST/SIZE or FIRST-LAST"))?;
            return Self::between(first, last);
        };
        let first = number(first)?;
        let last = first + number(size)?.checked_sub(1).ok_or(UidError::EmptyBlock)?;
        if last <= u32::MAX.into() { Ok(Self { first, last }) } else { Err(UidError::Overflow) }
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.first, self.size())
    }
}

/// A range of user IDs that is cut into blocks of one size. IDs after the last whole block are unused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UidRange {
    ids: Block,
    block_size: u64,
}

impl UidRange {
    pub fn block_count(self) -> u64 {
        self.ids.size() / self.block_size
    }

    pub fn block(self, index: u64) -> Option<Block> {
        (index < self.block_count()).then(|| {
            let first = self.ids.first + index * self.block_size;
            Block { first, last: first + self.block_size - 1 }
        })
    }

    /// Returns the indexes of the blocks that share an ID with `other`, which need not be aligned to this range's
    /// blocks.
    pub fn overlapping(self, other: Block) -> Range<u64> {
        let from = other.first.saturating_sub(self.ids.first) / self.block_size;
        let to = (other.last + 1).saturating_sub(self.ids.first).div_ceil(self.block_size);
        from.min(self.block_count())..to.min(self.block_count())
    }
}

impl FromStr for UidRange {
    type Err = UidError;

    fn from_str(text: &str) -> Result<Self, UidError> {
        let parts = text.split_once('/').and_then(|(ids, size)| Some((ids.split_once('-')?, size)));
        let ((first, last), size) = parts.ok_or(UidError::Form("FIRST-LAST/SIZE"))?;
        let ids = Block::between(first, last)?;
        match number(size)? {
            0 => Err(UidError::EmptyBlock),
            block_size if block_size > ids.size() => Err(UidError::TooShort(ids.size())),
            block_size => Ok(Self { ids, block_size }),
        }
    }
}

impl fmt::Display for UidRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}/{}", self.ids.first, self.ids.last, self.block_size)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn range(text: &str) -> UidRange {
        text.parse().unwrap()
    }

    #[test]
    fn a_range_ends_with_its_last_whole_block() {
        for (text, count, last) in [
            ("1000000000-1999999999/10000", 100_000, "1999990000/10000"),
            ("10-20/2", 5, "18/2"),
            ("10-19/10", 1, "10/10"),
            ("0-4294967295/1", 1 << 32, "4294967295/1"),
        ] {
            assert_eq!(range(text).block_count(), count);
            assert_eq!(range(text).block(count - 1).unwrap().to_string(), last);
            assert_eq!(range(text).block(count), None);
        }
    }

    #[test]
    fn a_malformed_range_or_block_is_refused_with_the_cause() {
        for (text, error) in [
            ("20-10/2", UidError::Backwards),
            ("10-20/0", UidError::EmptyBlock),
            ("10-20", UidError::Form("FIRST-LAST/SIZE")),
            ("10-20/12", UidError::TooShort(11)),
            ("10-20/2 more", UidError::Number("2 more".into())),
            ("+10-20/2", UidError::Number("+10".into())),
            ("10-4294967296/2", UidError::Number("4294967296".into())),
        ] {
            assert_eq!(text.parse::<UidRange>(), Err(error));
        }
        for (text, error) in [
            ("junk", UidError::Form("FIRST/SIZE or FIRST-LAST")),
            ("5/0", UidError::EmptyBlock),
            ("5-4", UidError::Backwards),
            ("4294967295/2", UidError::Overflow),
            ("5/5x", UidError::Number("5x".into())),
        ] {
            assert_eq!(text.parse::<Block>(), Err(error));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_range_is_accepted_exactly_when_a_block_fits(first: u32, last: u32, size: u32, shift in 0..32u32) {
            let size = size >> shift;
            let text = format!("{first}-{last}/{size}");
            let fits = size > 0 && u64::from(first) + u64::from(size) <= u64::from(last) + 1;
            prop_assert_eq!(text.parse::<UidRange>().ok().map(|range| range.to_string()), fits.then_some(text));
        }

        #[test]
        fn whatever_is_accepted_reads_back_the_same(text in "[0-9]{0,11}[-/ ,+]?[0-9]{0,11}([-/][0-9é]{0,3})?") {
            if let Ok(range) = text.parse::<UidRange>() {
                prop_assert_eq!(range.to_string().parse(), Ok(range));
            }
            if let Ok(block) = text.parse::<Block>() {
                prop_assert_eq!(format!("{}-{}", block.first, block.last).parse(), Ok(block));
            }
        }

        #[test]
        fn overlaps_agree_with_comparing_every_block(
            (start, size, rest) in (0..40u64, 1..8u64, 0..60u64),
            (first, length) in (0..120u64, 0..30u64),
        ) {
            let range = range(&format!("{start}-{}/{size}", start + size - 1 + rest));
            let other = Block { first, last: first + length };
            let shares = |index: &u64| range.block(*index).is_some_and(|own| own.first <= other.last && first <= own.last);
            prop_assert_eq!(Vec::from_iter(range.overlapping(other)), Vec::from_iter((0..100).filter(shares)));
        }
    }
}
