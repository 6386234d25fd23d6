//! Creates, changes and deletes accounts. A request is applied whole or not at all.

use http::{StatusCode, header};
use serde_json::{Map, Value};

use super::Service;
use super::account::account_uri;
use super::fault::{Fault, Message};
use super::patch::{allowed_value, unwritable_property};
use super::wire::{Reply, Request};
use crate::Quirk;
use crate::accounts::{Account, CONFIGURED_ID, Layout, MAX_ACCOUNTS, RESERVED_SLOT};

/// The roles that Redfish predefines.
const ROLES: [&str; 3] = ["Administrator", "Operator", "ReadOnly"];

/// The checked properties of a POST or a PATCH.
#[derive(Default)]
struct AccountChanges<'a> {
    user_name: Option<&'a str>,
    password: Option<&'a str>,
    role_id: Option<String>,
    enabled: Option<bool>,
    password_change_required: Option<bool>,
}

impl Service {
    pub(super) fn create_account(&mut self, request: &Request) -> Result<Reply, Fault> {
        let changes = self.check_account_changes(&Value::Null, request.object()?)?;
        let missing = |name: &str| {
            let text = format!("A new account needs {name}.");
            Message::base("CreateFailedMissingReqProperties", text).arg(name).status(400)
        };
        let user_name = changes.user_name.ok_or_else(|| missing("UserName"))?;
        let password = changes.password.ok_or_else(|| missing("Password"))?;
        let mut account = Account::new(user_name, password, &changes.role_id.ok_or_else(|| missing("RoleId"))?);
        account.enabled = changes.enabled.unwrap_or(true);
        account.password_change_required = changes.password_change_required.unwrap_or(false);

        let id = self.accounts.insert(account).ok_or_else(|| {
            let text = format!("The BMC already has {MAX_ACCOUNTS} accounts.");
            Message::base("CreateLimitReachedForResource", text).status(400)
        })?;
        let uri = account_uri(id);
        let (document, tag) = self.resource(&uri)?;
        let reply = Reply::json(StatusCode::CREATED, &document)
            .header(header::LOCATION, &uri)
            .header(header::ETAG, &tag.issued(&self.config));
        Ok(reply.after_write(&self.config))
    }

    pub(super) fn patch_account(&mut self, id: u64, request: &Request) -> Result<Reply, Fault> {
        let (shown, properties) = self.begin_patch(request)?;
        let changes = self.check_account_changes(&shown, &properties)?;
        if self.accounts.layout == Layout::Slots {
            check_slot_changes(id, &self.accounts.members[&id], &changes)?;
        }
        if changes.user_name == Some("") {
            self.delete_account(id);
        } else {
            self.apply_account_changes(id, changes);
        }
        Ok(Reply::done(&self.config))
    }

    /// Handles the action `ChangePassword`, in which the account `caller` repeats its own password.
    pub(super) fn change_password(&mut self, id: u64, caller: u64, request: &Request) -> Result<Reply, Fault> {
        let parameters = request.object()?;
        let fault = |id: &str, name: &str, text: String| Message::base(id, text).arg("ChangePassword").arg(name);
        let parameter = |name: &str| {
            let missing = || fault("ActionParameterMissing", name, format!("ChangePassword needs {name}."));
            parameters.get(name).ok_or_else(|| missing().status(400))
        };
        let password = self.check_new_password("NewPassword", parameter("NewPassword")?)?;
        let repeated = parameter("SessionAccountPassword")?.as_str();
        if repeated != self.accounts.members[&caller].password.as_deref() {
            let text = "SessionAccountPassword is not the password of the account that is logged in.".to_owned();
            return Err(fault("ActionParameterValueError", "SessionAccountPassword", text).status(400));
        }
        if self.accounts.members[&id].is_free() {
            return Err(Message::base("ActionNotSupported", "The slot is free.").arg("ChangePassword").status(400));
        }
        self.store_password(id, password);
        Ok(Reply::done(&self.config))
    }

    pub(super) fn delete_account(&mut self, id: u64) -> Reply {
        self.set_change_required(id, false);
        self.accounts.remove(id);
        self.access.end_sessions_of(id);
        Reply::empty(StatusCode::NO_CONTENT)
    }

    pub(super) fn store_password(&mut self, id: u64, password: &str) {
        self.account_mut(id).password = Some(password.to_owned());
        self.set_change_required(id, false);
        if self.accounts.password_change_ends_sessions {
            self.access.end_sessions_of(id);
        }
    }

    fn apply_account_changes(&mut self, id: u64, changes: AccountChanges) {
        let account = self.account_mut(id);
        if let Some(user_name) = changes.user_name {
            user_name.clone_into(&mut account.user_name);
        }
        if let Some(role_id) = changes.role_id {
            account.role_id = role_id;
        }
        account.enabled = changes.enabled.unwrap_or(account.enabled);
        if !account.enabled {
            self.access.end_sessions_of(id);
        }
        if let Some(password) = changes.password {
            self.store_password(id, password);
        }
        if let Some(required) = changes.password_change_required {
            self.set_change_required(id, required);
        }
    }

    fn set_change_required(&mut self, id: u64, required: bool) {
        self.account_mut(id).password_change_required = required;
        if id == CONFIGURED_ID {
            self.config.quirks.remove(&Quirk::Q05);
        }
    }

    fn account_mut(&mut self, id: u64) -> &mut Account {
        self.accounts.members.get_mut(&id).expect("callers name an account that exists")
    }

    /// Checks the properties for the account `shown`, which is null for a new one.
    fn check_account_changes<'a>(
        &self,
        shown: &Value,
        properties: &'a Map<String, Value>,
    ) -> Result<AccountChanges<'a>, Fault> {
        let mut changes = AccountChanges::default();
        for (name, value) in properties.iter().filter(|(name, _)| !name.contains('@')) {
            let flag = || value.as_bool().ok_or_else(|| Fault::wrong_type(name, value, "a boolean"));
            match name.as_str() {
                "UserName" => changes.user_name = Some(self.check_user_name(shown, value)?),
                "Password" => changes.password = Some(self.check_new_password(name, value)?),
                // A client may repeat the role that a free slot shows.
                "RoleId" if value.is_string() && *value == shown[name] => {}
                "RoleId" => changes.role_id = Some(allowed_value(shown, name, value, &ROLES)?),
                "Enabled" => changes.enabled = Some(flag()?),
                "PasswordChangeRequired" => changes.password_change_required = Some(flag()?),
                _ => return Err(unwritable_property(shown, name)),
            }
        }
        Ok(changes)
    }

    fn check_user_name<'a>(&self, shown: &Value, value: &'a Value) -> Result<&'a str, Fault> {
        let name = value.as_str().ok_or_else(|| Fault::wrong_type("UserName", value, "a string"))?;
        if name.is_empty() && self.accounts.layout == Layout::Collection {
            return Err(Message::base("PropertyValueError", "UserName cannot be empty.").arg("UserName").status(400));
        }
        let is_taken = self.accounts.members.values().any(|account| !account.is_free() && account.user_name == name);
        if is_taken && shown["UserName"] != name {
            return Err(Fault::already_exists("ManagerAccount", "UserName", name));
        }
        Ok(name)
    }

    /// Unlike other errors, this one does not quote the value, which is a password.
    fn check_new_password<'a>(&self, name: &str, value: &'a Value) -> Result<&'a str, Fault> {
        let (min, max) = (self.accounts.min_password_length, self.accounts.max_password_length);
        let fits = |password: &&str| (min..=max.unwrap_or(usize::MAX)).contains(&password.chars().count());
        value.as_str().filter(fits).ok_or_else(|| {
            let length = max.map_or_else(|| format!("at least {min}"), |max| format!("{min} to {max}"));
            let text = format!("{name} must be a string of {length} characters.");
            Message::base("PropertyValueError", text).arg(name).status(400)
        })
    }
}

/// The further rules of Dell's slots.
fn check_slot_changes(id: u64, slot: &Account, changes: &AccountChanges) -> Result<(), Fault> {
    if id == RESERVED_SLOT {
        return Err(Message::base("PropertyNotWritable", "Slot 1 is reserved.").arg("UserName").status(400));
    }
    let stays_named = !slot.is_free() && changes.user_name != Some("");
    let changes_access = changes.role_id.is_some() || changes.enabled.is_some_and(|it| it != slot.enabled);
    if stays_named && changes_access && changes.password.is_none() {
        let text = "A change of RoleId or Enabled needs a Password.";
        return Err(Message::base("PropertyMissing", text).arg("Password").status(400));
    }
    Ok(())
}
