//! Tests of which paths are protected.

use super::*;
use crate::scratch::Scratch;

/// Returns the rules of a project at `/p`, which has a bare repository with a working tree in it.
fn rules() -> PathRules {
    PathRules {
        root: "/p".into(),
        protected: vec!["/p/.idea".into(), "/p/tools/hooks".into()],
        agent_files: vec![".claude".into(), ".github/hooks".into()],
        git: git::Layout {
            folders: vec!["/p/.bare".into()],
            working_trees: vec!["/p/.bare/main".into()],
        },
        listed: vec!["/p/deploy/prod/secrets".into()],
    }
}

fn path(name: &str) -> PathBuf {
    Path::new("/p").join(name)
}

#[test]
fn what_git_an_agent_or_an_editor_runs_is_protected() {
    for (name, reason) in [
        (".git", Protection::GitSetting),
        (".git/config", Protection::GitSetting),
        (".git/hooks/x", Protection::GitSetting),
        (".GIT/Config", Protection::GitSetting),
        ("a/.git", Protection::GitSetting),
        (".git/commondir", Protection::GitSetting),
        (".git/modules/m/config", Protection::GitSetting),
        (".git/objects/a/.git", Protection::GitSetting),
        (".bare", Protection::GitSetting),
        (".bare/config", Protection::GitSetting),
        (".bare/worktrees/a/gitdir", Protection::GitSetting),
        (".git/objects/info/alternates", Protection::Alternates),
        ("HEAD", Protection::BareRepository),
        (".Idea/a", Protection::Listed),
        ("a/.claude/b", Protection::AgentSetting),
        ("a/.github/hooks/b", Protection::AgentSetting),
    ] {
        assert_eq!(rules().protection(&path(name)), Some(reason), "{name}");
    }
}

#[test]
fn gits_data_and_names_that_are_only_alike_are_not_protected() {
    for name in [
        ".git/HEAD",
        ".git/index",
        ".git/refs/heads/config",
        ".git/logs/refs/heads/hooks/x",
        "config",
        "hooks",
        ".claudette",
        "a/.idea",
        "node_modules/a/.claude",
        "head",
        ".bare/HEAD",
        ".bare/main/config",
        ".github/workflows/a",
    ] {
        assert!(!rules().is_protected(&path(name)), "{name}");
    }
}

#[test]
fn the_settings_beside_a_head_are_protected() {
    let scratch = Scratch::new();
    scratch.write("project/fixture/HEAD", "");

    for name in ["project/fixture/Config", "project/fixture/hooks/x"] {
        let protection = rules().protection(&scratch.path(name));
        assert_eq!(protection, Some(Protection::BareRepository), "{name}");
    }
    assert!(!rules().is_protected(&scratch.path("project/fixture/readme")));
}

#[test]
fn folders_above_the_project_do_not_count() {
    let rules = PathRules {
        root: "/node_modules/.claude/p".into(),
        ..rules()
    };

    assert!(!rules.is_protected(&rules.root.join("a")));
    assert!(rules.is_protected(&rules.root.join("a/.claude")));
}

#[test]
fn folders_that_give_files_their_meaning_are_on_the_way() {
    for name in [
        "tools",
        "Deploy/prod",
        "a/.aws",
        "a/.github",
        ".git/refs",
        ".git/objects/info",
    ] {
        assert!(rules().is_on_the_way(&path(name)), "{name}");
    }
    for name in [
        "src",
        "tools/other",
        ".git/refs/heads",
        "node_modules/a/.github",
    ] {
        assert!(!rules().is_on_the_way(&path(name)), "{name}");
    }
}

#[test]
fn a_move_stays_unchecked_only_among_files_of_one_kind() {
    for (from, to, expected) in [
        ("node_modules/a", "venv/site-packages/a", true),
        (".git/index.lock", ".git/index", true),
        ("node_modules/a", ".git/a", false),
        ("node_modules/a", "a", false),
        ("a", "node_modules/a", false),
    ] {
        assert_eq!(
            rules().stays_unchecked(&path(from), &path(to)),
            expected,
            "{from} to {to}"
        );
    }
}

#[test]
fn only_the_working_copies_of_sources_are_swap_files() {
    for name in [
        ".env.swp",
        "..env.swo",
        ".prod.env.un~",
        "#.env#",
        "..env.kate-swp",
    ] {
        assert!(is_swap_file(&path(name)), "{name}");
    }
    for name in [".env", ".main.rs.swp", "#notes#", ".swp", "é.swp"] {
        assert!(!is_swap_file(&path(name)), "{name}");
    }
}
