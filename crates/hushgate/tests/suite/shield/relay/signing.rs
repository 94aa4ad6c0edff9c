//! Signed commits and tags.

use super::logged;
use crate::servers::Daemon;
use crate::shield::{CONFIG, committed, shield};
use crate::world::{World, assert_has};

const SIGN: &str = "[shield]\nsign = true\n";

const SIGN_BOTH: &str = "set -e; git commit -q --allow-empty -m Signed; git tag -sm One v1";

const VERIFY_BOTH: &str = "set -e; git verify-commit HEAD; git verify-tag v1
    git log -1 --format=%G?";

/// Starts an ssh agent at the world's `SSH_AUTH_SOCK`, and gives it the `key`.
pub(super) fn agent_with(world: &World, key: &str) -> Daemon {
    let start = r#"exec ssh-agent -D -a "$SSH_AUTH_SOCK""#;
    let (agent, _) = Daemon::start(world.command("sh").args(["-c", start]));
    world.shell(&format!("ssh-add -q {key}")).ok();
    agent
}

/// Makes a project whose commits are signed with `~/.ssh/signing`. `~/.ssh/other` is a second key.
pub(super) fn with_ssh_key() -> World {
    let world = committed(World::new());
    let set_up = r#"set -e; mkdir ~/.ssh
        for key in signing other; do ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/$key; done
        echo "dev@example.com $(cat ~/.ssh/signing.pub)" > ~/.ssh/allowed
        git config --global gpg.format ssh; git config --global commit.gpgSign true
        git config --global user.signingKey '~/.ssh/signing'
        git config --global gpg.ssh.allowedSignersFile '~/.ssh/allowed'"#;
    world.shell(set_up).ok();
    world
}

#[test]
fn an_ssh_signature_verifies_on_both_sides_and_no_key_is_inside() {
    let world = with_ssh_key().file(CONFIG, SIGN);
    let key = world.read("~/.ssh/signing");
    let piece = key.lines().nth(4).unwrap();
    world.write("piece", piece.chars().rev().collect::<String>());
    let search = r#"grep -rlsF -D skip -e "$(rev piece)" ~ . /run /tmp /proc/self/environ | wc -l"#;

    shield(&world, SIGN_BOTH).ok();

    assert_eq!(world.shell(VERIFY_BOTH).ok(), "G\n");
    assert_eq!(shield(&world, VERIFY_BOTH).ok(), "G\n");
    assert_eq!(shield(&world, search).ok(), "0\n");
    assert_eq!(world.shell(&search.replace("/tmp", "")).ok(), "1\n");
    assert_has(
        &logged(&world),
        &["git sign, done, a commit of", "git sign, done, a tag of"],
    );
}

#[test]
fn a_key_that_only_the_users_agent_has_signs() {
    let world = with_ssh_key().file(CONFIG, SIGN);
    let socket = world.project.with_file_name("agent");
    let world = world.variable("SSH_AUTH_SOCK", socket);
    let _agent = agent_with(&world, "~/.ssh/signing ~/.ssh/other");
    let set_up = r#"git config --global user.signingKey "key::$(cat ~/.ssh/signing.pub)"
        rm ~/.ssh/signing; cp ~/.ssh/other.pub other"#;
    world.shell(set_up).ok();

    shield(&world, SIGN_BOTH).ok();
    let other = shield(
        &world,
        r#"git commit --allow-empty -m No "-Skey::$(cat other)""#,
    );

    assert_eq!(world.shell(VERIFY_BOTH).ok(), "G\n");
    assert_has(&other.failed(128), &["signs only with"]);
}

#[test]
fn a_gpg_signature_verifies_on_both_sides_and_no_key_is_inside() {
    let world = committed(World::new()).file(CONFIG, SIGN);
    let keyring = world.project.with_file_name("gnupg");
    let world = world.variable("GNUPGHOME", keyring);
    let set_up = "set -e; mkdir -m 700 $GNUPGHOME; git config commit.gpgSign true
        for who in 'Dev <dev@example.com>' other@example.com; do
            gpg -q --batch --passphrase '' --quick-generate-key \"$who\" ed25519
        done";
    world.shell(set_up).ok();
    let search = "ls $GNUPGHOME/private-keys-v1.d | wc -l";

    shield(&world, SIGN_BOTH).ok();
    let other = shield(&world, "git commit --allow-empty -m No -Sother@example.com");
    let letter = "echo I owe you | $(git config gpg.program) --status-fd=2 -bsau \
                  'Dev <dev@example.com>'";

    assert_eq!(world.shell(VERIFY_BOTH).ok(), "G\n");
    assert_eq!(shield(&world, VERIFY_BOTH).ok(), "G\n");
    assert_has(&other.failed(128), &["signs only with"]);
    assert_has(&shield(&world, letter).failed(255), &["only git's commits"]);
    assert_eq!(shield(&world, search).ok(), "0\n");
    assert_eq!(world.shell(search).ok(), "2\n");
    world.shell("gpgconf --kill gpg-agent").ok();
}

#[test]
fn no_other_text_namespace_or_key_is_signed() {
    let world = with_ssh_key().file(CONFIG, SIGN);
    let script = r#"sign() { $(git config gpg.ssh.program) -Y sign -n $1 -f ~/.ssh/$2 $3; echo $?; }
        git cat-file commit HEAD > commit; echo 'I owe you.' > letter
        printf 'certificate version 0.1\npusher Dev <dev@example.com> 1 +0000\n\n' > certificate
        sign git signing letter; sign git signing certificate
        sign file signing commit; sign git other commit
        ls *.sig; sign git signing commit; ls *.sig"#;

    let ran = shield(&world, script);

    assert_eq!(
        ran.out, "255\n255\n255\n255\n0\ncommit.sig\n",
        "{}",
        ran.err
    );
    assert_has(&logged(&world), &["git sign, refused"]);
}

#[test]
fn without_consent_a_commit_fails_with_the_reason_and_the_remedy() {
    let world = with_ssh_key();

    let message = shield(&world, SIGN_BOTH).failed(128);

    assert_has(&message, &["has not agreed", "`sign = true`"]);
    assert_eq!(world.shell("git log --format=%s").ok(), "First\n");
}
