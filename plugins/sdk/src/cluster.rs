//! Requests to the API server. To change an object that was read, use [`Stored::update`].

use davit_contract::{PatchOptions, Preconditions, Query};

use crate::{
    ErrorKind, ObjectRef, Resource, Result, Stored,
    bindings::{davit::operator::cluster as host, encode},
    patch::document,
};

/// Reads an object from the API server, bypassing the cache. Use it before a decision that cannot be taken back.
pub fn get<R: Resource>(namespace: Option<&str>, name: &str) -> Result<Option<Stored<R>>> {
    host::get(&(&R::KIND.object(namespace, name)).into())?.map(Stored::parse).transpose()
}

/// Lists the objects of a kind from the API server, bypassing the cache. The list is a consistent snapshot.
pub fn list<R: Resource>(namespace: Option<&str>) -> Result<Vec<Stored<R>>> {
    let query = Query { namespace: namespace.map(Into::into), ..Query::all(R::KIND) };
    host::list(&encode(&query))?.into_iter().map(Stored::parse).collect()
}

pub fn create<R: Resource>(object: &R) -> Result<Stored<R>> {
    Stored::parse(host::create(&(&object.key()).into(), &encode(&document(object)))?)
}

/// Sends a forced server-side apply, which creates the object if it does not exist.
pub fn apply<R: Resource>(object: &R, field_manager: &str) -> Result<()> {
    apply_to(&object.key(), object, field_manager)
}

/// Like [`apply`], for an object whose kind is known only at run time.
pub fn apply_to(target: &ObjectRef, object: &impl serde::Serialize, field_manager: &str) -> Result<()> {
    let options = PatchOptions { apply_as: Some(field_manager.into()), status: false };
    host::patch(&target.into(), &encode(&document(object)), &encode(&options))?;
    Ok(())
}

/// Deletes the object that has this name, whatever its UID. An object that is already gone is not an error.
pub fn delete(target: &ObjectRef) -> Result<()> {
    delete_if(target, &Preconditions::default())
}

pub(crate) fn delete_if(target: &ObjectRef, preconditions: &Preconditions) -> Result<()> {
    match host::delete(&target.into(), &encode(preconditions)).map_err(crate::Error::from) {
        Err(error) if error.kind != ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}
