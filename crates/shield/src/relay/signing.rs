//! Signs a commit or a tag with the user's own program and configured key.
//!
//! Security property: nothing else is signed, with no other key, and for ssh in no namespace but
//! git's.

use std::fs;
use std::io::Read;

use hushgate_inventory::audit::Outcome;

use super::object;
use super::pins::{Key, Signer};
use super::process::{self, Collected};
use super::server::{Client, Entry, Service, Stop};
use super::wire::{Kind, Role};

/// The most bytes that a commit or a tag may have.
const LARGEST_OBJECT: usize = 1 << 20;

const ONLY_OBJECTS: &str = "the shield signs only git's commits and tags, of up to 1 MiB. The user \
                            can sign anything else outside the shield";

const ONLY_CONFIGURED: &str = "the shield signs only with the ssh or OpenPGP key that \
                               user.signingKey and gpg.format named when it started. The user can \
                               set those outside, and start the shield again";

const NO_QUESTIONS: &str = "the signing program ran outside the shield, where it may not ask on \
                            the terminal. If the key is locked, the user can unlock it outside, \
                            with `ssh-add` or by signing something";

/// Signs the client's input, as the program of `role` would with these `arguments`.
pub fn sign(
    service: &Service,
    client: &Client,
    entry: &mut Entry,
    role: Role,
    arguments: &[String],
    literal_key: Option<String>,
) -> Result<u8, Stop> {
    entry.tool = "git sign";
    let mut text = Vec::new();
    let mut input = (&client.stream).take(LARGEST_OBJECT as u64 + 1);
    input.read_to_end(&mut text)?;

    let consent = service.terms.consents.sign.clone();
    consent.map_err(Stop::Refused)?;
    let wanted = wanted_key(role, arguments, literal_key);
    let description = object::describe(&text).filter(|_| text.len() <= LARGEST_OBJECT);
    let (Some(wanted), Some(description)) = (wanted, description) else {
        return Err(Stop::Refused(ONLY_OBJECTS.to_owned()));
    };
    entry.destination = Some(description);

    let signer = &service.terms.pins.signer;
    let key = configured_key(signer, role).filter(|key| **key == wanted);
    let key = key.ok_or_else(|| Stop::Refused(ONLY_CONFIGURED.to_owned()))?;
    entry.key = Some("signing key");

    let signed = match key {
        Key::Named(id) if role == Role::Gpg => {
            let mut gpg = process::command(service, vec![signer.program.clone()])?;
            gpg.args(["--status-fd=2", "-bsau", id]);
            process::collect(service, client, gpg, &text)?
        }
        _ => sign_with_ssh_key(service, client, key, &text)?,
    };
    let code = hand_over(service, client, entry, &signed)?;
    if code != 0 {
        client.tell(NO_QUESTIONS);
    }
    Ok(code)
}

/// Sends the public half of the configured OpenPGP key, with which the client verifies.
pub fn export(service: &Service, client: &Client, entry: &mut Entry) -> Result<u8, Stop> {
    entry.tool = "git verify";
    let signer = &service.terms.pins.signer;
    let Some(Key::Named(id)) = configured_key(signer, Role::Gpg) else {
        // Without a key, gpg inside says that it has none.
        return Ok(0);
    };

    let mut gpg = process::command(service, vec![signer.program.clone()])?;
    gpg.args(["--batch", "--no-armor", "--export", "--", id]);
    let exported = process::collect(service, client, gpg, b"")?;
    hand_over(service, client, entry, &exported)
}

fn configured_key(signer: &Signer, role: Role) -> Option<&Key> {
    signer.key.as_ref().filter(|_| signer.role == Some(role))
}

/// Returns the key that `arguments` name, if they are those with which git has an object signed.
fn wanted_key(role: Role, arguments: &[String], literal_key: Option<String>) -> Option<Key> {
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let named = match (role, &arguments[..]) {
        (Role::Gpg, ["--status-fd=2", "-bsau", key])
        | (Role::SshKeygen, ["-Y", "sign", "-n", "git", "-f", key, _])
        | (Role::SshKeygen, ["-Y", "sign", "-n", "git", "-f", key, "-U", _]) => *key,
        _ => return None,
    };
    Some(literal_key.map_or_else(|| Key::Named(named.to_owned()), Key::Literal))
}

/// Has `text` signed in a file, because `ssh-keygen` may read a passphrase from its input.
fn sign_with_ssh_key(
    service: &Service,
    client: &Client,
    key: &Key,
    text: &[u8],
) -> Result<Collected, Stop> {
    let folder = tempfile::tempdir_in(&service.folder)?;
    let object = folder.path().join("object");
    fs::write(&object, text)?;

    let mut words = vec![service.terms.pins.signer.program.clone()];
    words.extend(["-Y", "sign", "-n", "git", "-f"].map(String::from));
    match key {
        Key::Named(path) if path.starts_with('/') => words.push(path.clone()),
        Key::Named(_) => {
            return Err(Stop::Refused(
                "user.signingKey is a relative path, where an agent could put another key. The \
                 user can name a file outside the project, and start the shield again"
                    .to_owned(),
            ));
        }
        Key::Literal(public) => {
            let file = folder.path().join("key");
            fs::write(&file, public)?;
            words.extend([file.display().to_string(), "-U".to_owned()]);
        }
    }
    let mut command = process::command(service, words)?;
    command.arg(&object);

    let mut signed = process::collect(service, client, command, b"")?;
    if signed.code == 0 {
        signed.output = fs::read(object.with_extension("sig"))?;
    }
    Ok(signed)
}

/// Logs a success before the client has its result, and then sends what the program printed.
fn hand_over(
    service: &Service,
    client: &Client,
    entry: &Entry,
    collected: &Collected,
) -> Result<u8, Stop> {
    if collected.code == 0 {
        service.log(entry, Outcome::Done);
        client.send(Kind::Output, &collected.output)?;
    }
    process::complain(&collected.complaints[..], process::masking(service), client)?;
    Ok(collected.code)
}
