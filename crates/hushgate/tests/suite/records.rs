//! direnv and mise keep the values that they load in variables of their own, compressed.

use hushgate_formats::classify::is_environment_record;

use crate::world::{SECRET, World};

/// What mise 2026 exports for a `.env` that has [`SECRET`].
const MISE_DIFF: &str =
    "eAFrXpyfk9KwOC+1vHGlY4BnfIi/t6vflrTE7NSoQgtDn1wTo6ASA/OwclPTJQWJJRkTAN8JEpo";

fn with_direnv() -> World {
    let world = World::with_secret()
        .file(".envrc", "dotenv\n")
        .variable("DIRENV_LOG_FORMAT", "");
    world.shell("direnv allow").ok();
    world
}

/// The variables that direnv adds in `world`.
fn loaded(world: &World) -> Vec<(String, String)> {
    let exported: serde_json::Map<_, _> =
        serde_json::from_str(&world.shell("direnv export json").ok()).unwrap();
    exported
        .into_iter()
        .map(|(name, value)| (name, value.as_str().unwrap().to_owned()))
        .collect()
}

#[test]
fn direnvs_record_is_masked_in_the_environment_that_it_loaded() {
    let mut world = with_direnv();
    for (name, value) in loaded(&world) {
        world = world.variable(&name, value);
    }
    assert!(
        world
            .shell("direnv show_dump \"$DIRENV_DIFF\"")
            .ok()
            .contains(SECRET)
    );
    assert_eq!(
        world.agent_runs("env | grep ^DIRENV_DIFF"),
        "DIRENV_DIFF=[REDACTED:DIRENV_DIFF]\n"
    );
    assert_eq!(
        world.agent_runs("echo $DIRENV_DIFF | cut -c1-90"),
        "[REDACTED:DIRENV_DIFF]\n"
    );
}

#[test]
fn a_record_that_the_command_itself_makes_is_masked_by_its_name() {
    let world = with_direnv();
    assert_eq!(
        world.agent_runs("direnv exec . env | grep ^DIRENV_DIFF"),
        "DIRENV_DIFF=[REDACTED:secret]\n"
    );
    for shell in ["bash", "fish", "json"] {
        let shown = world
            .pipe(
                &["redact"],
                world.shell(&format!("direnv export {shell}")).ok(),
            )
            .ok();
        let after_name = shown.split_once("DIRENV_DIFF").unwrap().1;
        assert!(
            after_name
                .trim_start_matches(['=', '$', '\'', '"', ':', ' '])
                .starts_with("[REDACTED:"),
            "{shown}"
        );
    }
}

#[test]
fn mises_record_is_masked_under_its_own_name_and_any_other() {
    World::new().assert_masks("__MISE_DIFF=<>\n", MISE_DIFF, "[REDACTED:secret]");
    for name in ["__MISE_DIFF", "SAVED_STATE"] {
        World::new().variable(name, MISE_DIFF).assert_masks(
            "(<>)",
            MISE_DIFF,
            &format!("[REDACTED:{name}]"),
        );
    }
}

#[test]
fn all_that_direnv_adds_of_its_own_goes_with_its_record() {
    let mut kept = loaded(&with_direnv());
    assert!(kept.len() > 2);
    kept.retain(|(name, value)| !is_environment_record(name.as_ref(), value.as_ref()));
    assert_eq!(kept, [("API_TOKEN".to_owned(), SECRET.to_owned())]);
}
