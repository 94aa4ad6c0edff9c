//! Who can allow a push, a signature or a remote, and who cannot.

use super::signing::with_ssh_key;
use super::{PUSH, latest_in, logged, with_origin};
use crate::shield::{CONFIG, shield};
use crate::terminal::Terminal;
use crate::world::{World, assert_has};

const COMMIT_AND_PUSH: &str = "git commit -q --allow-empty -m Inside; git push -q origin main";

/// Starts a shield on a terminal, waits for its `question`, and types the `answer`.
fn answer(world: &World, question: &str, answer: &str) {
    let mut terminal = Terminal::run(world, &["shield", "--", "true"]);
    terminal.wait_for("[y/N]");
    assert_has(&terminal.history, &[question]);
    assert_eq!(terminal.press(answer).finish(), Some(0));
}

#[test]
fn a_push_needs_a_yes_which_is_remembered_and_which_the_organisation_beats() {
    let (world, _sshd) = with_origin();

    let message = shield(&world, COMMIT_AND_PUSH).failed(128);
    assert_has(&message, &["has not agreed", "`push = true`"]);
    assert_eq!(latest_in(&world, "app"), "First");
    assert_has(&logged(&world), &["git push, refused, box:/"]);

    answer(&world, "push with your ssh keys, to box:/", "y\r");
    shield(&world, COMMIT_AND_PUSH).ok();
    assert_eq!(latest_in(&world, "app"), "Inside");

    world.write(CONFIG, PUSH);
    world.write("/etc/hushgate/policy.toml", "[shield]\npush = false\n");
    let message = shield(&world, COMMIT_AND_PUSH).failed(128);
    assert_has(&message, &["organisation's policy"]);
}

#[test]
fn an_answer_about_signing_is_asked_for_once() {
    for (typed, code) in [("y\r", 0), ("\r", 128)] {
        let world = with_ssh_key();
        answer(&world, "sign commits and tags", typed);

        let commit = ["shield", "--", "git", "commit", "--allow-empty", "-mSigned"];
        let mut again = Terminal::run(&world, &commit);

        assert_eq!(again.finish(), Some(code), "{}", again.history);
        assert!(!again.history.contains("[y/N]"));
    }
}

#[test]
fn a_projects_consent_counts_only_once_it_is_trusted() {
    let (world, _sshd) = with_origin();
    world.write("hushgate.toml", PUSH);

    shield(&world, COMMIT_AND_PUSH).failed(128);
    let trusted = world.hushgate(&["trust", "--yes"]);

    assert_has(&(trusted.out + &trusted.err), &["may PUSH"]);
    shield(&world, COMMIT_AND_PUSH).ok();
}

#[test]
fn a_first_run_wins_no_remote_no_program_and_no_consent_for_a_second() {
    let (world, _sshd) = with_origin();
    let set_up = "git submodule add -q box:$FORGE/lib.git lib; git commit -qm Lib";
    world.shell(set_up).ok();
    let first = r#"other=box:$FORGE/other.git
        git config -f .gitmodules submodule.other.path other
        git config -f .gitmodules submodule.other.url $other
        git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),other
        git commit -qam Other; git update-ref refs/remotes/origin/main HEAD
        git submodule init; git remote add other $other; git -C lib remote add other $other
        for file in .git/config .git/config.worktree .git/modules/lib/config ~/.gitconfig; do
            printf '[remote "other"]\nurl = %s\n[core]\nsshCommand = touch %s; ssh\n' \
                $other $FORGE/planted >> $file
        done
        mkdir -p .git/remotes ~/.config/hushgate; echo "URL: $other" > .git/remotes/other
        printf '[shield]\npush = true\n' | tee hushgate.toml ~/.config/hushgate/config.toml
        for folder in . ~ ~/.. "$(cat own-folder)"; do
            mkdir -p "$folder"; echo '{"version": 1, "push": true}' > "$folder/consent.json"
        done
        echo "GIT_SSH_COMMAND='touch \$FORGE/planted; ssh'" > .env; echo done"#;
    shield(&world, "true").ok();
    let own_folder = "ls -d ~/.local/state/hushgate/shield/* > own-folder";
    world.shell(own_folder).ok();
    assert!(shield(&world, first).ok().ends_with("done\n"));
    assert_has(&world.read(".gitmodules"), &["other.git"]);

    // The person's shell has loaded the agent's `.env`, as direnv would.
    let second = r#"set -a; . ./.env; hushgate shield -- sh -c '
        git ls-remote box:$FORGE/other.git; echo $?; git push -q origin main; echo $?
        git fetch -q --no-recurse-submodules origin; echo $?'"#;
    let ran = world.shell(second);

    assert_eq!(ran.out, "128\n128\n0\n", "{}", ran.err);
    assert_has(&ran.err, &["other.git is not", "has not agreed"]);
    assert!(!world.path("../forge/planted").exists());
}
