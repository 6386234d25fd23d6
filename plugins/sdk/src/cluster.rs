//! Requests to the API server. To change an object that was read, use [`Stored::update`].

pub use davit_contract::{ListOptions, Page, Propagation};
use davit_contract::{PatchOptions, Preconditions, Query};
use serde_json::{json, value::RawValue};

use crate::{
    ApiObject, ErrorKind, ObjectRef, Result, Selector, Stored,
    bindings::{davit::operator::cluster as host, decode, encode},
    patch::document,
};

/// Reads an object from the API server, bypassing the cache. Use it before a decision that cannot be taken back.
#[track_caller]
pub fn get<R: ApiObject>(namespace: Option<&str>, name: &str) -> Result<Option<Stored<R>>> {
    host::get(&(&R::API_KIND.object(namespace, name)).into())?.map(Stored::parse).transpose()
}

/// Lists the objects of a kind from the API server, bypassing the cache. The list is a consistent snapshot.
#[track_caller]
pub fn list<R: ApiObject>(namespace: Option<&str>) -> Result<Vec<Stored<R>>> {
    let query = Query { namespace: namespace.map(Into::into), ..Query::all(R::API_KIND) };
    host::list(&encode(&query))?.into_iter().map(Stored::parse).collect()
}

/// Reads one page of a list from the API server. Pass its `continue` in the options for the next.
#[track_caller]
pub fn list_page<R: ApiObject>(
    namespace: Option<&str>,
    selector: &Selector,
    options: &ListOptions,
) -> Result<Page<Stored<R>>> {
    let query = Query { namespace: namespace.map(Into::into), selector: selector.clone(), ..Query::all(R::API_KIND) };
    let page: Page<Box<RawValue>> = decode("page", &host::list_page(&encode(&query), &encode(options))?)?;
    let items = page.items.iter().map(|item| Stored::parse(item.get().into())).collect::<Result<_>>()?;
    Ok(Page { items, r#continue: page.r#continue })
}

#[track_caller]
pub fn create<R: ApiObject>(object: &R) -> Result<Stored<R>> {
    Stored::parse(host::create(&(&object.object_ref()).into(), &encode(&document(object)))?)
}

/// Creates an object whose name is `prefix` and five random characters. A repeated call creates another.
#[track_caller]
pub fn create_with_prefix<R: ApiObject>(object: &R, prefix: &str) -> Result<Stored<R>> {
    let (target, mut document) = (ObjectRef { name: String::new(), ..object.object_ref() }, document(object));
    document["metadata"]["generateName"] = prefix.into();
    Stored::parse(host::create(&(&target).into(), &encode(&document))?)
}

/// Sends a forced server-side apply, which creates the object if it does not exist.
#[track_caller]
pub fn apply<R: ApiObject>(object: &R, field_manager: &str) -> Result<()> {
    apply_to(&object.object_ref(), object, field_manager)
}

/// Like [`apply`], but fails with a conflict where another manager owns a field with another value.
#[track_caller]
pub fn apply_unforced<R: ApiObject>(object: &R, field_manager: &str) -> Result<()> {
    let options = PatchOptions { apply_as: Some(field_manager.into()), unforced: true, ..PatchOptions::default() };
    patch(&object.object_ref(), object, &options)
}

/// Like [`apply`], for an object whose kind is known only at run time.
#[track_caller]
pub fn apply_to(target: &ObjectRef, object: &impl serde::Serialize, field_manager: &str) -> Result<()> {
    patch(target, object, &PatchOptions { apply_as: Some(field_manager.into()), ..PatchOptions::default() })
}

/// Sets the replicas through the scale subresource. The manifest needs `patch` on `kind.subresource("scale")`.
#[track_caller]
pub fn scale(target: &ObjectRef, replicas: i32) -> Result<()> {
    patch(target, &json!({"spec": {"replicas": replicas}}), &PatchOptions { scale: true, ..PatchOptions::default() })
}

/// Deletes the object that has this name, whatever its UID. An object that is already gone is not an error.
#[track_caller]
pub fn delete(target: &ObjectRef) -> Result<()> {
    delete_if(target, &Preconditions::default())
}

#[track_caller]
fn patch(target: &ObjectRef, body: &impl serde::Serialize, options: &PatchOptions) -> Result<()> {
    host::patch(&target.into(), &encode(&document(body)), &encode(options))?;
    Ok(())
}

#[track_caller]
pub(crate) fn delete_if(target: &ObjectRef, preconditions: &Preconditions) -> Result<()> {
    let Err(refusal) = host::delete(&target.into(), &encode(preconditions)) else { return Ok(()) };
    match crate::Error::from(refusal) {
        error if error.kind == ErrorKind::NotFound => Ok(()),
        error => Err(error),
    }
}
