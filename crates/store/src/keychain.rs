//! Keeps a store's key in the Secret Service, or in the macOS keychain.
//!
//! Either may ask the user, and so take long.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

#[cfg(target_os = "macos")]
use apple_native_keyring_store::keychain::Store;
use keyring_core::api::CredentialStoreApi;
use keyring_core::{Entry, Error};
#[cfg(not(target_os = "macos"))]
use zbus_secret_service_keyring_store::Store;
use zeroize::Zeroizing;

use crate::Problem;
use crate::key::StoreKey;

/// The name under which the keychain lists every key of hushgate.
const SERVICE: &str = "hushgate";

/// The time that the keychain and its user have to answer.
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// Returns the key that is named `id`.
pub fn get(id: &str) -> Result<StoreKey, Problem> {
    let hex = with_entry(id, |entry| entry.get_secret().map(Zeroizing::new))?;
    StoreKey::from_hex(&hex)
}

/// Saves `key` under `id`, and reads it back, because a store whose key is nowhere is lost.
pub fn set(id: &str, key: &StoreKey) -> Result<(), Problem> {
    let hex = key.to_hex();
    with_entry(id, move |entry| entry.set_secret(hex.expose()))?;

    if get(id)?.expose() != key.expose() {
        return Err(Problem::Keychain("it did not keep the key".to_owned()));
    }
    Ok(())
}

/// Deletes the key that is named `id`.
pub fn remove(id: &str) -> Result<(), Problem> {
    with_entry(id, |entry| entry.delete_credential())
}

/// Runs `work` on the entry for `id`, in a thread that is abandoned if it takes too long.
fn with_entry<T: Send + 'static>(
    id: &str,
    work: impl FnOnce(Entry) -> Result<T, Error> + Send + 'static,
) -> Result<T, Problem> {
    let (sender, receiver) = mpsc::channel();
    let id = id.to_owned();
    thread::spawn(move || {
        let outcome = Store::new().and_then(|store| work(store.build(SERVICE, &id, None)?));
        sender.send(outcome)
    });

    match receiver.recv_timeout(TIME_LIMIT) {
        Ok(Ok(answer)) => Ok(answer),
        Ok(Err(Error::NoEntry)) => Err(Problem::NoKey("the keychain".to_owned())),
        Ok(Err(error)) => Err(Problem::Keychain(error.to_string())),
        Err(_) => Err(Problem::Keychain("no answer within a minute".to_owned())),
    }
}
