//! `seal` and `unseal`.

use super::{requests, shield, with_api};
use crate::world::{MARKER, SECRET, World, assert_has};

fn original() -> String {
    format!(
        "PORT=1\r\nexport API_TOKEN={SECRET} # note\r\nURL=postgres://app:p%40ssZq81@db.test/a\r\nDB_PASSWORD=postgres\r\nPEM=\"one\\\"Kq81zLm4\r\ntwoZq81Lm42x\"\r\n# OLD=Vw55Rt07Lm42Zq81"
    )
}

#[test]
fn programs_get_the_same_values_and_unseal_restores_each_byte() {
    let wide = Vec::from_iter(
        format!("\u{feff}{}", original())
            .encode_utf16()
            .flat_map(u16::to_be_bytes),
    );
    let (world, _api) = with_api(
        World::new()
            .file(".env", original())
            .file("sub/.env.local", &wide),
    );
    let injected = || {
        world
            .shell("hushgate env; hushgate keys; hushgate run -- printenv API_TOKEN")
            .ok()
    };
    let before = injected();
    world.hushgate(&["seal"]).ok();
    let sealed = world.read(".env");
    assert!(
        !sealed.contains("q81")
            && sealed.starts_with("PORT=1\r\nexport API_TOKEN=HUSHFAKE")
            && !sealed.contains("=postgres\r"),
        "{sealed}"
    );
    assert_eq!(
        (injected(), world.mask(SECRET), world.mask(&sealed)),
        (before, MARKER.to_owned(), sealed.clone())
    );
    assert_has(&world.hushgate(&["seal"]).err, &["nothing to seal"]);

    shield(
        &world,
        "sed -i s/PORT=1/PORT=2/ .env; curl -u u:$(grep -o 'HUSHFAKE[^ ]*' .env | head -1) https://api.test/",
    )
    .ok();
    assert_eq!(
        (requests(&world), world.read(".env")),
        (
            format!("api.test / u:{SECRET}\n"),
            sealed.replace("PORT=1", "PORT=2")
        )
    );
    assert_has(
        &world.hushgate(&["secret", "list"]).ok(),
        &["API_TOKEN (sealed from .env)"],
    );
    assert_has(
        &world.hushgate(&["secret", "rm", "API_TOKEN"]).failed(1),
        &["is sealed"],
    );
    assert_has(&shield(&world, "hushgate keys API_TOKEN").ok(), &["secret"]);
    assert_has(&world.hushgate(&["unseal"]).failed(2), &["--yes"]);
    let edited = world.read(".env");
    world.write(".env", format!("{edited}\0"));
    assert_has(
        &world.hushgate(&["unseal", "--yes"]).failed(1),
        &["not text"],
    );
    world.write(".env", edited);
    world.shell("cd ..; mv project moved; cd moved; hushgate unseal --yes; mv ../moved ../project; hushgate secret list | grep sealed.from && hushgate unseal --yes").ok();
    assert_eq!(
        (
            world.read(".env"),
            std::fs::read(world.path("sub/.env.local")).unwrap()
        ),
        (original().replace("PORT=1", "PORT=2"), wide)
    );
    assert_has(
        &world.hushgate(&["secret", "list"]).err,
        &["No stored secrets"],
    );
}

#[test]
fn a_stand_in_that_was_moved_gets_no_value_and_loses_none() {
    let world = World::new().file(".env", original());
    world.hushgate(&["seal"]).ok();
    let sealed = world.read(".env");
    world.write(
        ".env",
        sealed
            .replace("API_TOKEN", "OTHER")
            .replace("db.test", "evil.test"),
    );
    let ran = world.hushgate(&["run", "--no-mask", "--", "printenv", "OTHER", "URL"]);
    assert!(
        ran.out.matches("HUSHFAKE").count() == 2 && ran.err.contains("stand-in with no value"),
        "{ran:?}"
    );
    assert_has(
        &world.hushgate(&["unseal", "--yes"]).failed(1),
        &["stays in the store"],
    );
    world
        .shell("sed -i 's/OTHER/API_TOKEN/; s/evil.test/db.test/' .env; hushgate unseal --yes")
        .ok();
    assert_eq!(world.read(".env"), original());
}

#[test]
fn a_kill_at_any_step_loses_nothing() {
    let mut kills = 0;
    for (command, call, step) in ["seal", "unseal --yes"].into_iter().flat_map(|command| {
        ["fsync", "/^rename"]
            .into_iter()
            .flat_map(move |call| (1..=14).map(move |step| (command, call, step)))
    }) {
        let world = World::new().file(".env", original());
        world
            .shell(if command == "seal" {
                ""
            } else {
                "hushgate seal"
            })
            .ok();
        kills += usize::from(
            world
                .shell(&format!("strace -o /dev/null -e inject={call}:signal=KILL:when={step} hushgate {command}"))
                .code
                != Some(0),
        );
        world.hushgate(&["unseal", "--yes"]).ok();
        assert_eq!(world.read(".env"), original(), "{command} {call} {step}");
    }
    assert!(kills >= 12, "{kills}");
}

#[test]
fn an_entry_of_format_1_opens() {
    let world = World::new().file(".env", "API_TOKEN=HUSHFAKE0123456789AB\n");
    crate::store::set(
        &world,
        "HUSHGATE_SEALED_API_TOKEN_0",
        &format!("sealed 1\n.env\nAPI_TOKEN\n\nHUSHFAKE0123456789AB\n{SECRET}"),
        "--scope .",
    );
    assert_eq!(
        world.hushgate(&["env"]).ok(),
        format!("export API_TOKEN='{SECRET}'\n")
    );
}
