//! Values that the agent writes itself neither uncover a real one nor tell anything of it.

use super::{shield, with_api};
use crate::store::set;
use crate::world::{SECRET, World, made_up};

#[test]
fn a_value_of_its_own_that_overlaps_a_real_one_uncovers_nothing() {
    let secret = made_up("token", 48);
    for escape in [r"\q", "\r"] {
        let own = format!("{}{escape}0", made_up("own", 90));
        for name in ["X_SECRET", "DB_HOST=localhost\nDB_PASSWORD"] {
            let world = World::new()
                .file(".env", format!("OPENAI_API_KEY=sk-proj-{secret}\n"))
                .file("own", &own);
            let script = format!(
                r##"own=$(cat own); line=$(cat .env)
                printf "#%s\n%s\n{name}='%s\nOPENAI_API_KEY=sk-proj-'\n" "$own" "$line" "$own" > .env; cat .env"##
            );
            for shown in [shield(&world, &script).out, shield(&world, "cat .env").out] {
                assert!(
                    shown.contains("HUSHFAKE") && !shown.contains(&secret[10..22]),
                    "{shown}"
                );
            }
            assert!(world.read(".env").contains(&secret));
        }
    }
}

#[test]
fn what_is_hidden_is_the_same_for_a_right_and_a_wrong_guess_at_a_values_start() {
    let context = "request sent with the token ";
    let plants = [
        format!("echo \"G_SECRET='{context}<>'\" > .env.guess"),
        format!(
            "echo 'U_URL=postgres://a:%72{}<>@h.test/x' > .env.guess",
            context[1..].replace(' ', "%20")
        ),
        format!("echo 'LEAD=\"{context}\"' >> .env; echo 'G_SECRET=\"${{LEAD}}<>\"' > .env.local"),
        "echo \"G_SECRET='API_TOKEN=<>'\" >> .env".to_owned(),
    ];
    for plant in plants {
        let [right, wrong] = [&SECRET[..6], "fakeXy"].map(|guess| {
            let world = World::with_secret()
                .file("app.log", format!("{context}{SECRET}\n"))
                .file("~/.config/hushgate/keys/stand-ins", "0".repeat(64));
            let look = "cat .env* > /dev/null; cat app.log; head -1 .env";
            shield(&world, &format!("{}; {look}", plant.replace("<>", guess))).ok()
                + &shield(&world, look).ok()
        });
        assert!(
            right.contains("HUSHFAKE") && right == wrong,
            "{plant}:\n{right}\n{wrong}"
        );
    }
}

#[test]
fn a_guess_in_a_file_changes_nothing_in_the_next_runs_environment() {
    let stored = made_up("stored", 24);
    let [right, wrong] =
        [[&SECRET[..2], &stored[..2]], ["##", "##"]].map(|[exported_guess, stored_guess]| {
            let world = World::new()
                .variable("SERVICE_TOKEN", SECRET)
                .file("~/.config/hushgate/keys/stand-ins", "0".repeat(64));
            set(&world, "STORED_TOKEN", &stored, "");
            let guesses = format!(
                "A_SECRET=SERVICE_TOKEN={exported_guess}\nB_SECRET=STORED_TOKEN={stored_guess}"
            );
            shield(&world, &format!("echo '{guesses}' > .env.local")).ok();
            shield(&world, "printenv SERVICE_TOKEN STORED_TOKEN").ok()
        });
    assert!(
        right == wrong && right.lines().all(|line| line.starts_with("HUSHFAKE")),
        "{right}{wrong}"
    );
}

#[test]
fn an_echo_is_masked_alike_for_a_right_and_a_wrong_guess() {
    let pad = made_up("pad", 10);
    let [right, wrong] = [&SECRET[..4], "Yx7k"].map(|guess| {
        let (world, _api) = with_api(
            World::with_secret().file("~/.config/hushgate/keys/stand-ins", "0".repeat(64)),
        );
        shield(&world, &format!("echo G_SECRET={pad}{guess} > .env.local")).ok();
        shield(
            &world,
            &format!(". ./.env; curl -s -H \"Authorization: {pad}$API_TOKEN\" https://api.test/"),
        )
        .ok()
    });
    assert!(
        right == wrong && right.contains(&format!("{pad}HUSHFAKE")),
        "{right}\n{wrong}"
    );
}
