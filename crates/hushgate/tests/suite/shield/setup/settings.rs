//! What git's and the agent's settings point to.

use serde_json::json;

use crate::shield::{rsa_key, shield, shield_with};
use crate::world::{World, assert_has, made_up};

const CONFIG: &str = "[user]\nname = Dev\nemail = dev@home.test
[include]\npath = .gitconfig.local
[includeIf \"gitdir:project/\"]\npath = ~/dotfiles/work
[core]\nexcludesFile = ~/dotfiles/ignore\nhooksPath = ~/hooks
[commit]\ntemplate = ~/dotfiles/message
[gpg \"ssh\"]\nallowedSignersFile = ~/.ssh/allowed_signers\n";

#[test]
fn git_works_with_all_that_its_settings_point_to() {
    let token = made_up("forge", 30);
    let in_url = made_up("url", 30);
    let password = "velvet-orchard-71";
    let signing_key = "3AA5C34371567BD2";
    let work = "set -e; touch a.log b.txt; git add .; git status -s; git check-attr -a b.txt
        GIT_EDITOR='sed -i s/Subject/First/' git commit -q; git log -1 --format='%ae %B'
        cat \"$(git config --type path gpg.ssh.allowedSignersFile)\"
        git config user.signingKey; git config credential.helper";
    let secrets =
        "git config github.token; git config sendemail.smtpPass; git config --get-regexp ^url";

    let results = [World::shell, shield].map(|run| {
        let local = format!(
            "[github]\n\ttoken = {token}\n[sendemail]\n\tsmtpPass = {password}\n\
             [url \"https://me:{in_url}@forge.test/\"]\n\tinsteadOf = forge:\n\
             [user]\n\tsigningKey = {signing_key}\n[credential]\n\thelper = cache --timeout=3600\n"
        );
        let world = World::new()
            .file("~/dotfiles/gitconfig", CONFIG)
            .file("~/.gitconfig.local", local)
            .file("~/dotfiles/work", "[include]\npath = more/author\n")
            .file("~/dotfiles/more/author", "[user]\nemail = dev@work.test\n")
            .file("~/dotfiles/ignore", "*.log\n")
            .file("~/dotfiles/message", "Subject\n")
            .file("~/dotfiles/check", "#!/bin/sh\necho checked >> \"$1\"\n")
            .file("~/hooks/pre-commit", "exit 1\n")
            .file("~/xdg/git/attributes", "*.txt marked\n")
            .file("~/.ssh/allowed_signers", "dev@work.test ssh-ed25519 AAAA\n");
        let folder = world.path("~/xdg");
        let world = world.variable("XDG_CONFIG_HOME", folder);
        let links =
            "ln -s dotfiles/gitconfig ~/.gitconfig; ln -s ../dotfiles/check ~/hooks/commit-msg";
        world.shell(&format!("{links}; git init -q")).ok();
        [run(&world, work).ok(), run(&world, secrets).ok()]
    });

    let [[outside, real], [inside, stand_ins]] = results;
    assert_eq!(inside, outside);
    assert_has(&inside, &["marked: set", "dev@work.test First\n\nchecked"]);
    assert!(!inside.contains("a.log"));
    assert_has(&real, &[&token, password, &in_url]);
    assert_eq!(stand_ins.matches("HUSHFAKE").count(), 3, "{stand_ins}");
}

#[test]
fn neither_a_repository_nor_an_earlier_run_brings_a_file_in_and_no_setting_brings_a_key() {
    let world = World::new().file("~/notes.sh", "[private]\nnote = kept out\n");
    world.write("~/.ssh/work", rsa_key(&world));
    let config = "[commit]\ntemplate = ~/.ssh/work\n[core]\nhooksPath = ~/\n";
    world.write("~/.gitconfig", config);
    let settings = json!({"statusLine": {"command": "sh ~/notes.sh"}});
    world.write(".claude/settings.json", settings.to_string());
    let own = "git init -q; git config core.excludesFile '~/notes.sh'";
    world.shell(own).ok();
    let plant = "git config --global include.path '~/notes.sh'
                 mkdir -p ~/.claude; cp .claude/settings.json ~/.claude";
    shield_with(&world, "--agent claude", plant).ok();

    let look = "cat ~/notes.sh ~/.ssh/work";
    assert_has(&world.shell(look).ok(), &["kept out", "PRIVATE KEY"]);
    assert_eq!(shield_with(&world, "--agent claude", look).out, "");
}

#[test]
fn the_agents_scripts_imports_and_links_are_there_with_stand_ins() {
    let token = made_up("status", 32);
    let settings = json!({
        "statusLine": {"type": "command", "command": "~/.claude/status.sh"},
        "hooks": {"Stop": [{"hooks": [{"command": "sh \"$HOME/tools/stop.sh\" ~/diary"}]}]},
    });
    let status = format!("#!/bin/sh\nSTATUS_TOKEN={token}\necho status\n");
    let world = World::new()
        .file("~/dotfiles/settings.json", settings.to_string())
        .file("~/.claude/status.sh", status)
        .file("~/.claude/CLAUDE.md", "See @~/dotfiles/style.md\n")
        .file("~/dotfiles/style.md", "style\n")
        .file("~/dotfiles/deploy/SKILL.md", "skill\n")
        .file("~/tools/stop.sh", "echo stop\n")
        .file("~/diary", "diary\n");
    let links = "cd ~/.claude; mkdir skills; ln -s ../../dotfiles/deploy skills
                 ln -s ../dotfiles/settings.json .";
    world.shell(links).ok();
    let work = "cd; .claude/status.sh; sh tools/stop.sh
                cat dotfiles/style.md .claude/skills/deploy/SKILL.md";
    let look = "cat ~/diary ~/.claude/status.sh";

    let inside = shield_with(&world, "--agent claude", work).ok();
    let seen = shield_with(&world, "--agent claude", look).out;

    assert_eq!(inside, "status\nstop\nstyle\nskill\n");
    assert_has(&world.shell(look).ok(), &["diary", &token]);
    assert_has(&seen, &["STATUS_TOKEN=HUSHFAKE"]);
    assert!(!seen.contains("diary") && !seen.contains(&token));
}
