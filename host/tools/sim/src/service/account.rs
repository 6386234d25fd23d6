//! The resources of the `AccountService`, and the methods with which a test reaches accounts directly.

use serde_json::{Value, json};

use super::Service;
use super::fault::Fault;
use super::resource::remove_property;
use super::route::Route;
use crate::accounts::{Account, CONFIGURED_ID};
use crate::{AccountView, Quirk, tree::ACCOUNTS};

const CHANGE_PASSWORD: &str = "/Actions/ManagerAccount.ChangePassword";

pub(super) fn account_uri(id: u64) -> String {
    format!("{ACCOUNTS}/{id}")
}

/// A method that takes the name of an existing account panics if no account has it. The setters check no value.
impl Service {
    /// The accounts in the order of their ids, without Dell's free slots.
    pub fn accounts(&self) -> Vec<AccountView> {
        let named = self.accounts.members.iter().filter(|(_, account)| !account.is_free());
        named.map(|(id, account)| account.view(*id)).collect()
    }

    /// Adds an enabled account, as another client would.
    ///
    /// # Panics
    /// If the name is taken or the BMC is full.
    pub fn add_account(&mut self, user_name: &str, password: &str, role_id: &str) {
        assert!(self.accounts.find(user_name).is_none(), "the BMC already has the account {user_name}");
        self.accounts.insert(Account::new(user_name, password, role_id)).expect("the BMC has no room for an account");
    }

    /// Removes an account and ends its sessions, as another client would.
    pub fn remove_account(&mut self, user_name: &str) {
        let (id, _) = self.named_account(user_name);
        self.delete_account(id);
    }

    /// Changes an account's password, as another client would.
    pub fn set_account_password(&mut self, user_name: &str, password: &str) {
        let (id, _) = self.named_account(user_name);
        self.store_password(id, password);
    }

    /// Sets the `PasswordExpiration` that an account shows. The service has no calendar, so the date has no effect, and
    /// a new password does not move it.
    pub fn set_password_expiration(&mut self, user_name: &str, expiration: Option<&str>) {
        self.named_account(user_name).1.password_expiration = expiration.map(str::to_owned);
    }

    /// Sets an account's `PasswordChangeRequired`, as quirk Q05 does for the configured login.
    pub fn set_password_change_required(&mut self, user_name: &str, required: bool) {
        self.named_account(user_name).1.password_change_required = required;
    }

    /// Sets `MaxPasswordLength`. `None` removes the property and the limit.
    pub fn set_max_password_length(&mut self, length: Option<usize>) {
        self.accounts.max_password_length = length;
    }

    /// Sets whether a new password ends the account's sessions, which Redfish leaves to the service.
    pub fn set_password_change_ends_sessions(&mut self, ends: bool) {
        self.accounts.password_change_ends_sessions = ends;
    }

    fn named_account(&mut self, user_name: &str) -> (u64, &mut Account) {
        self.accounts.find(user_name).unwrap_or_else(|| panic!("the BMC has no account {user_name}"))
    }
}

impl Service {
    pub(super) fn account_route(&self, path: &str) -> Option<Route> {
        let service = self.config.tree.service("AccountService");
        if service.is_some_and(|(uri, _)| uri == path) {
            return Some(Route::AccountService);
        }
        let rest = path.strip_prefix(ACCOUNTS)?;
        if rest.is_empty() {
            return service.map(|_| Route::Accounts(self.accounts.layout));
        }
        let member = rest.strip_prefix('/')?;
        let action_owner = member.strip_suffix(CHANGE_PASSWORD);
        let id = action_owner.unwrap_or(member).parse().ok().filter(|id| self.accounts.members.contains_key(id));
        Some(match (id, action_owner) {
            // An account that a capture recorded is missing too, because nobody knows its password.
            (None, _) => Route::Missing,
            (Some(id), Some(_)) => Route::ChangePassword(id),
            (Some(id), None) => Route::Account(self.accounts.layout, id),
        })
    }

    pub(super) fn must_change_password(&self, id: u64) -> bool {
        self.accounts.members[&id].password_change_required || (id == CONFIGURED_ID && self.has(Quirk::Q05))
    }

    pub(super) fn account_service_document(&self, path: &str) -> Result<Value, Fault> {
        let mut document = self.plain_document(path)?;
        document["Accounts"] = json!({ "@odata.id": ACCOUNTS });
        match self.accounts.max_password_length {
            Some(length) => document["MaxPasswordLength"] = length.into(),
            None => remove_property(&mut document, "MaxPasswordLength"),
        }
        Ok(document)
    }

    pub(super) fn accounts_document(&self) -> Value {
        let members = self.accounts.members.keys().map(|id| json!({ "@odata.id": account_uri(*id) }));
        json!({
            "@odata.id": ACCOUNTS,
            "@odata.type": "#ManagerAccountCollection.ManagerAccountCollection",
            "Name": "Accounts",
            "Members": members.collect::<Value>(),
            "Members@odata.count": self.accounts.members.len(),
        })
    }

    pub(super) fn account_document(&self, id: u64) -> Value {
        let (account, uri) = (&self.accounts.members[&id], account_uri(id));
        json!({
            "@odata.id": uri,
            "@odata.type": "#ManagerAccount.v1_11_0.ManagerAccount",
            "@odata.etag": "",
            "Id": id.to_string(),
            "Name": "User Account",
            "AccountTypes": ["Redfish"],
            "UserName": account.user_name,
            "Password": null,
            "RoleId": account.role_id,
            "Enabled": account.enabled,
            "PasswordExpiration": account.password_expiration,
            "PasswordChangeRequired": self.must_change_password(id),
            "Actions": { "#ManagerAccount.ChangePassword": { "target": format!("{uri}{CHANGE_PASSWORD}") } },
        })
    }
}
