//! Reads objects from the host's caches. The manifest must watch their kind.

use std::marker::PhantomData;

use davit_contract::Query;

use crate::{
    Resource, Result, Selector, Stored,
    bindings::{davit::operator::cache as host, encode},
};

pub fn get<R: Resource>(namespace: Option<&str>, name: &str) -> Result<Option<Stored<R>>> {
    host::get(&(&R::KIND.object(namespace, name)).into())?.map(Stored::parse).transpose()
}

/// Starts a search among all cached objects of a kind.
pub fn search<R: Resource>() -> Search<R> {
    Search { query: Query::all(R::KIND), kind: PhantomData }
}

/// A query of the cache, which [`search`] starts.
#[derive(Clone)]
pub struct Search<R> {
    query: Query,
    kind: PhantomData<R>,
}

impl<R: Resource> Search<R> {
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

    pub fn count(&self) -> Result<u32> {
        Ok(host::count(&encode(&self.query))?)
    }

    pub fn all(&self) -> Result<Vec<Stored<R>>> {
        host::find(&encode(&self.query))?.into_iter().map(Stored::parse).collect()
    }

    /// Returns the first match for which `accept` is true. The search starts at a position that `seed` picks, and wraps
    /// around once. Matches are read in pages of growing size, so an early hit is cheap.
    pub fn first_from(&self, seed: u64, mut accept: impl FnMut(&R) -> Result<bool>) -> Result<Option<Stored<R>>> {
        const LARGEST_PAGE: u32 = 256;
        let total = self.count()?;
        let start = u32::try_from(seed % u64::from(total.max(1))).expect("below a u32");
        let mut seen = 0;
        while seen < total {
            let size = (seen + 1).min(LARGEST_PAGE).min(total - seen);
            for json in host::find(&encode(&Query { offset: start + seen, limit: Some(size), ..self.query.clone() }))? {
                let candidate = Stored::parse(json)?;
                if accept(&candidate)? {
                    return Ok(Some(candidate));
                }
            }
            seen += size;
        }
        Ok(None)
    }
}
