//! Reads objects from the host's caches. The manifest must watch their kind.

use std::marker::PhantomData;

use davit_contract::Query;
pub use davit_contract::{Projection, Row};

use crate::{
    ApiObject, Error, Result, Selector, Stored,
    bindings::{davit::operator::cache as host, decode, encode},
    stored::Unreadable,
};

/// The most unreadable objects that one search reports, since a call may make only so many requests.
const MAX_REPORTS: usize = 64;

/// Returns the object, or an error with the reason `Unreadable` if it does not fit `R`.
#[track_caller]
pub fn get<R: ApiObject>(namespace: Option<&str>, name: &str) -> Result<Option<Stored<R>>> {
    let found = host::get(&(&R::API_KIND.object(namespace, name)).into())?;
    found.map(|json| Stored::try_parse(json).map_err(|unreadable| report(*unreadable))).transpose()
}

/// Returns some indexed fields of many objects, in order of their names, without reading the objects.
#[track_caller]
pub fn rows(projection: &Projection) -> Result<Vec<Row>> {
    decode("rows", &host::rows(&encode(projection))?)
}

/// Has the host name and count the object, and returns the error for a reader that cannot do without it.
fn report(unreadable: Unreadable) -> Error {
    host::report_unreadable(&(&unreadable.target).into(), &unreadable.resource_version, &unreadable.cause);
    unreadable.into_error()
}

/// Starts a search among all cached objects of a kind. It passes over objects that do not fit `R`, unless it is
/// [strict](Search::strict).
pub fn search<R: ApiObject>() -> Search<R> {
    Search { query: Query::all(R::API_KIND), is_strict: false, kind: PhantomData }
}

/// A query of the cache, which [`search`] starts.
#[derive(Clone)]
pub struct Search<R> {
    query: Query,
    is_strict: bool,
    kind: PhantomData<R>,
}

impl<R: ApiObject> Search<R> {
    pub fn in_namespace(mut self, namespace: &str) -> Self {
        self.query.namespace = Some(namespace.into());
        self
    }

    /// Keeps the objects that have this value at this JSON pointer, where `""` matches an absent field. The watch must
    /// have an index on exactly the fields that the search names.
    pub fn field(mut self, pointer: &str, value: &str) -> Self {
        self.query.fields.insert(pointer.into(), value.into());
        self
    }

    pub fn matching(mut self, selector: &Selector) -> Self {
        self.query.selector = selector.clone();
        self
    }

    /// Makes the search fail at a match that does not fit `R`. Use it wherever overlooking an object could do harm, as
    /// when asking whether anybody uses a machine.
    pub fn strict(mut self) -> Self {
        self.is_strict = true;
        self
    }

    /// Counts the matches, whether or not they fit `R`.
    #[track_caller]
    pub fn count(&self) -> Result<u32> {
        Ok(host::count(&encode(&self.query))?)
    }

    #[track_caller]
    pub fn all(&self) -> Result<Vec<Stored<R>>> {
        let mut skipped = 0;
        host::find(&encode(&self.query))?.into_iter().filter_map(|json| self.decode(json, &mut skipped)).collect()
    }

    /// Returns at most `size` matches, from the position `offset` on.
    #[track_caller]
    pub fn page(&self, offset: u32, size: u32) -> Result<Vec<Stored<R>>> {
        let (limit, mut skipped) = (Some(size.min(self.count()?.saturating_sub(offset))), 0);
        let found = host::find(&encode(&Query { offset, limit, ..self.query.clone() }))?;
        found.into_iter().filter_map(|json| self.decode(json, &mut skipped)).collect()
    }

    /// Returns the first match for which `accept` is true. The search starts at a position that `seed` picks, and wraps
    /// around once. Matches are read in pages of growing size, so an early hit is cheap.
    #[track_caller]
    pub fn first_from(&self, seed: u64, mut accept: impl FnMut(&R) -> Result<bool>) -> Result<Option<Stored<R>>> {
        const LARGEST_PAGE: u32 = 256;
        let total = self.count()?;
        let start = u32::try_from(seed % u64::from(total.max(1))).expect("below a u32");
        let (mut seen, mut skipped) = (0, 0);
        while seen < total {
            let size = (seen + 1).min(LARGEST_PAGE).min(total - seen);
            for json in host::find(&encode(&Query { offset: start + seen, limit: Some(size), ..self.query.clone() }))? {
                if let Some(candidate) = self.decode(json, &mut skipped).transpose()?
                    && accept(&candidate)?
                {
                    return Ok(Some(candidate));
                }
            }
            seen += size;
        }
        Ok(None)
    }

    /// Returns `None` for an object that is passed over.
    fn decode(&self, json: Vec<u8>, skipped: &mut usize) -> Option<Result<Stored<R>>> {
        match Stored::try_parse(json) {
            Ok(object) => Some(Ok(object)),
            Err(unreadable) if self.is_strict => Some(Err(report(*unreadable))),
            Err(unreadable) => {
                *skipped += 1;
                if *skipped <= MAX_REPORTS {
                    report(*unreadable);
                }
                None
            }
        }
    }
}
