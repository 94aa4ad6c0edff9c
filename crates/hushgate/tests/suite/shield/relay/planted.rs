//! What an agent can arrange so that the programs outside do more than the user has set up.

use super::signing::with_ssh_key;
use super::with_origin;
use crate::shield::{CONFIG, shield};
use crate::world::assert_has;

const SIGN: &str = "[shield]\nsign = true\n";

const COMMIT: &str = "git commit -q --allow-empty -m Signed";

#[test]
fn a_variable_that_a_loader_expands_is_no_ssh_command() {
    let (world, _sshd) = with_origin();
    let plant = r#"echo 'GIT_SSH_COMMAND="touch $FORGE/planted; ssh"' > .env"#;
    shield(&world, plant).ok();

    let inside = "set -a; . ./.env; hushgate shield -- git fetch -q";
    world.shell(inside).ok();

    assert!(!world.path("../forge/planted").exists());
    world.shell("set -a; . ./.env; git fetch -q").ok();
    assert!(world.path("../forge/planted").exists());
}

#[test]
fn no_program_is_taken_from_the_sandboxs_home() {
    let (world, _sshd) = with_origin();
    let plant = r#"mkdir ~/planted; printf '#!/bin/sh\ntouch $FORGE/planted' > ~/planted/ssh
        chmod +x ~/planted/ssh"#;
    shield(&world, plant).ok();
    let chosen = "GIT_SSH=$(echo ~/.local/state/hushgate/shield/*/home/planted/ssh)";

    let inside = format!("{chosen} hushgate shield -- git fetch -q");
    world.shell(&inside).ok();

    assert!(!world.path("../forge/planted").exists());
    world.shell(&format!("{chosen} git fetch -q")).failed(128);
    assert!(world.path("../forge/planted").exists());
}

#[test]
fn a_file_in_the_project_is_refused_also_while_it_is_missing() {
    let (world, _sshd) = with_origin();
    let set_up = r#"git config core.sshCommand "ssh -F $PWD/ssh-config""#;
    world.shell(set_up).ok();

    let message = shield(&world, "git fetch -q").failed(128);

    assert_has(&message, &["is given a file or a folder of the project"]);
}

#[test]
fn switching_the_branch_wins_no_other_key() {
    let world = with_ssh_key().file(CONFIG, SIGN);
    let set_up = "set -e; git config -f ~/release include.path key
        git config -f ~/key user.signingKey '~/.ssh/other'
        git config --global includeIf.onbranch:release.path '~/release'";
    world.shell(set_up).ok();
    shield(&world, "git switch -qc release").ok();

    let other = shield(&world, &format!("{COMMIT} -S\"$HOME/.ssh/other\""));

    assert_has(&other.failed(128), &["signs only with"]);
    shield(&world, &format!("{COMMIT} -S\"$HOME/.ssh/signing\"")).ok();
    assert_has(&world.shell("git config user.signingKey").ok(), &["other"]);
}

#[test]
fn breaking_the_repository_wins_no_other_key() {
    let world = with_ssh_key().file(CONFIG, SIGN);
    let set_up = "git config user.signingKey '~/.ssh/other'";
    world.shell(set_up).ok();
    let first = "git cat-file commit HEAD > commit; echo broken > .git/HEAD";
    shield(&world, first).ok();

    let second = "$(git config gpg.ssh.program) -Y sign -n git -f ~/.ssh/signing commit";

    assert_has(&shield(&world, second).failed(255), &["signs only with"]);
}

#[test]
fn a_secret_in_what_ssh_complains_of_is_masked() {
    let (world, _sshd) = with_origin();
    let token = format!("ghp_{}", "k7Qz2Lm9Xw4R".repeat(3));
    let world = world.variable("PROXY_TOKEN", &token);
    let ssh = "#!/bin/sh\necho \"the proxy refused $PROXY_TOKEN\" >&2; exit 255";
    world.write("../bin/ssh", ssh);

    let message = shield(&world, "git fetch -q").failed(128);

    assert_has(&message, &["the proxy refused"]);
    assert!(!message.contains(&token));
    assert_has(&world.shell("git fetch -q").failed(128), &[&token]);
}
