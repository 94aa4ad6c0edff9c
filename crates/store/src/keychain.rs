//! The Secret Service, or the macOS keychain. Either may ask the user, and so take long.

use std::sync::mpsc;
use std::time::Duration;

#[cfg(target_os = "macos")]
use apple_native_keyring_store::keychain::Store;
use keyring_core::api::CredentialStoreApi;
use keyring_core::{Entry, Error};
#[cfg(not(target_os = "macos"))]
use zbus_secret_service_keyring_store::Store;
use zeroize::Zeroizing;

use crate::Problem;
use crate::envelope::Key;

const PATIENCE: Duration = Duration::from_secs(60);

pub fn get(id: &str) -> Result<Key, Problem> {
    Key::from_hex(&with_entry(id, |entry| {
        entry.get_secret().map(Zeroizing::new)
    })?)
}

/// Reads it back, because a store whose key is nowhere is lost.
pub fn set(id: &str, key: &Key) -> Result<(), Problem> {
    let hex = key.to_hex();
    with_entry(id, move |entry| entry.set_secret(hex.expose()))?;
    if get(id)?.0 == key.0 {
        Ok(())
    } else {
        Err(Problem::Keychain("it did not keep the key".to_owned()))
    }
}

pub fn remove(id: &str) -> Result<(), Problem> {
    with_entry(id, |entry| entry.delete_credential())
}

fn with_entry<T: Send + 'static>(
    id: &str,
    work: impl FnOnce(Entry) -> Result<T, Error> + Send + 'static,
) -> Result<T, Problem> {
    let ((sender, receiver), id) = (mpsc::channel(), id.to_owned());
    std::thread::spawn(move || {
        sender.send(Store::new().and_then(|store| work(store.build("hushgate", &id, None)?)))
    });
    match receiver.recv_timeout(PATIENCE) {
        Ok(Err(Error::NoEntry)) => Err(Problem::NoKey("the keychain".to_owned())),
        Ok(outcome) => outcome.map_err(|error| Problem::Keychain(error.to_string())),
        Err(_) => Err(Problem::Keychain("no answer within a minute".to_owned())),
    }
}
