//! Tests a store in a scratch folder. No test touches the keychain, or caches a key.

use std::fs;

use super::*;
use crate::testing::{contents, entry, guest, slot};

fn store_in(folder: &Path) -> Store {
    Store {
        path: folder.join("data/secrets.store"),
        key_folder: folder.join("keys"),
        runtime_folder: None,
    }
}

/// Makes a store with one secret, and its key in a file.
fn filled_store_in(folder: &Path) -> Store {
    let store = store_in(folder);
    store.protect(&Protection::File).unwrap();
    set(&store, "first").unwrap();
    store
}

fn set(store: &Store, value: &str) -> Result<bool, Error> {
    store.change(|contents| Ok(contents.set(slot("", "K"), entry(value, &[]))))
}

fn key_file(store: &Store) -> PathBuf {
    store
        .key_folder
        .join(store.open().unwrap().unwrap().header.id)
}

#[test]
fn a_missing_store_is_empty_and_cannot_be_changed() {
    let folder = tempfile::tempdir().unwrap();
    let store = store_in(folder.path());

    assert_eq!(store.contents().unwrap().iter().count(), 0);
    assert_eq!(store.keeper().unwrap(), None);
    assert!(!store.lock().unwrap());
    assert!(set(&store, "v").is_err() && !store.path.exists());
}

#[test]
fn work_that_fails_is_not_saved() {
    let folder = tempfile::tempdir().unwrap();
    let store = filled_store_in(folder.path());
    let before = fs::read(&store.path).unwrap();

    let outcome: Result<(), Error> = store.change(|contents| {
        contents.retain(|_| false);
        Err(Problem::TooLarge.at(Path::new("")))
    });

    assert!(outcome.is_err());
    assert_eq!(fs::read(&store.path).unwrap(), before);
}

#[test]
fn a_store_that_does_not_open_is_never_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let store = filled_store_in(folder.path());
    fs::remove_file(key_file(&store)).unwrap();
    let before = fs::read(&store.path).unwrap();

    assert!(matches!(
        set(&store, "v").unwrap_err().problem,
        Problem::NoKey(_)
    ));
    assert!(store.protect(&Protection::File).is_err());
    assert_eq!(fs::read(&store.path).unwrap(), before);
}

#[test]
fn a_new_key_keeps_the_secrets_and_removes_only_the_old_key() {
    let folder = tempfile::tempdir().unwrap();
    let store = filled_store_in(folder.path());
    let old_key = key_file(&store);
    let anothers_key = store.key_folder.join("0".repeat(32));
    fs::write(&anothers_key, "").unwrap();

    store.protect(&Protection::File).unwrap();

    assert_eq!(
        store.contents().unwrap().value(&slot("", "K")),
        Some("first")
    );
    assert!(!old_key.exists() && anothers_key.exists());
}

#[test]
fn the_key_of_a_change_that_was_cut_short_goes_with_the_next_write() {
    let folder = tempfile::tempdir().unwrap();
    let store = filled_store_in(folder.path());
    let old = store.open().unwrap().unwrap();
    let unwritten = store
        .under_new_key(old.contents, &Protection::File, Some(&old.header))
        .unwrap();
    let spare = store.key_folder.join(unwritten.header.id);
    assert!(spare.exists());

    set(&store, "second").unwrap();

    assert!(!spare.exists() && key_file(&store).exists());
}

#[test]
fn a_store_with_a_passphrase_is_locked_until_it_is_given() {
    let folder = tempfile::tempdir().unwrap();
    let store = store_in(folder.path());
    let sealed = Opened {
        contents: Contents::default(),
        header: Header::new(Keeper::Passphrase).unwrap(),
        key: StoreKey::random().unwrap(),
    };
    store.write(&sealed).unwrap();

    assert_eq!(store.keeper().unwrap(), Some(Keeper::Passphrase));
    assert!(matches!(
        store.open().err().unwrap().problem,
        Problem::Locked
    ));
    assert!(matches!(
        store.unlock(None).unwrap_err().problem,
        Problem::Locked
    ));
}

#[test]
fn a_fingerprint_hashes_the_key_and_one_owners_secrets() {
    let opened = Opened {
        contents: contents("[~/a]\nK=v"),
        header: Header::new(Keeper::File).unwrap(),
        key: StoreKey::random().unwrap(),
    };
    let hash = Sha256::digest([&opened.key.expose()[..], b"~/a\0K\0v\0"].concat());

    assert_eq!(opened.fingerprint(&None), HEXLOWER.encode(&hash[..16]));
    assert_eq!(opened.fingerprint(&guest()), "");
}
