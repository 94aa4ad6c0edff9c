//! A tool that is logged in outside is logged in inside, by a stand-in.

use data_encoding::BASE64;

use super::{CONFIG, requests, shield, shield_with, with_api};
use crate::found_files::samples::HOME_FILES;
use crate::world::{World, assert_has, made_up};

#[test]
fn each_login_is_there_with_a_stand_in_and_other_agents_settings_are_not() {
    let world = World::new();
    for sample in HOME_FILES {
        world.write(sample.path, sample.content());
    }
    let all = Vec::from_iter(HOME_FILES.iter().map(|sample| sample.path)).join(" ");

    let script = format!("for file in {all}; do cat \"$file\"; printf '\\0'; done");
    let shown = shield_with(&world, "--agent claude", &script).ok();

    for (sample, view) in HOME_FILES.iter().zip(shown.split('\0')) {
        if sample.text.contains("tracker") && sample.path != "~/.claude.json" {
            assert_eq!(view, "", "{}", sample.path);
            continue;
        }
        let text = sample.text.replace("<base64>", "<>");
        let (before, after) = text.rsplit_once("<>").unwrap();
        let middle = view
            .strip_prefix(before)
            .and_then(|rest| rest.strip_suffix(after));
        let starts = ["HUSHFAKE".to_owned(), BASE64.encode(b"HUSHFA")];
        let is_stand_in = |middle: &str| starts.iter().any(|start| middle.starts_with(start));
        assert!(middle.is_some_and(is_stand_in), "{}:\n{view}", sample.path);
    }
}

#[test]
fn dockers_login_can_be_taken_apart_and_works_at_its_registry() {
    let password = made_up("docker", 28);
    let login = BASE64.encode(format!("me:{password}").as_bytes());
    let config = format!(r#"{{"auths": {{"api.test": {{"auth": "{login}"}}}}}}"#);
    let (world, _api) = with_api(World::new().file("~/.docker/config.json", config));
    world.write(CONFIG, "allow_private = ['api.test', 'other.test']\n");

    let script = "login=$(jq -r '.auths[].auth' ~/.docker/config.json | base64 -d); echo $login
                  for host in api.test other.test; do curl -so /dev/null -u $login https://$host/; done";
    let shown = shield(&world, script).ok();

    assert!(shown.starts_with("me:HUSHFAKE"), "{shown}");
    assert_has(
        &requests(&world),
        &[
            &format!("api.test / me:{password}"),
            "other.test / me:HUSHFAKE",
        ],
    );
}

#[test]
fn a_login_that_can_fetch_secrets_works_only_once_it_is_allowed() {
    let token = made_up("login", 28);
    let cluster = format!(
        "apiVersion: v1\nkind: Config\ncurrent-context: a\nclusters:\n- name: a\n  cluster:\n    server: https://api.test\n\
         contexts:\n- name: a\n  context:\n    cluster: a\n    user: a\nusers:\n- name: a\n  user:\n    token: {token}\n"
    );
    let terraform = format!(r#"{{"credentials": {{"api.test": {{"token": "{token}"}}}}}}"#);
    let send = "curl -so /dev/null -H \"Authorization: Bearer $(grep -oh 'HUSHFAKE\\w*' <>)\" https://api.test/";
    let kubectl = format!("{} get --raw /", super::newer("kubectl"));
    for (name, text, script) in [
        ("~/.vault-token", &token, send),
        ("~/.terraform.d/credentials.tfrc.json", &terraform, send),
        ("~/.kube/config", &cluster, &kubectl),
    ] {
        let (world, _api) = with_api(World::new().file(name, text));
        world.write(CONFIG, "allow_private = ['api.test']\n");
        let script = script.replace("<>", name);

        let banner = shield(&world, &script).err;
        assert_has(&requests(&world), &["Bearer HUSHFAKE"]);
        assert_has(&banner, &["can fetch other secrets"]);

        let advice = banner
            .split('`')
            .find(|part| part.starts_with("hushgate allow"))
            .unwrap();
        world
            .shell(&format!("{} --yes", advice.replace("HOST", "api.test")))
            .ok();
        let banner = shield(&world, &script).err;
        assert_has(&requests(&world), &[&format!("Bearer {token}")]);
        assert!(!banner.contains("can fetch other secrets"), "{banner}");
    }
}

#[test]
fn a_variable_brings_in_no_file_and_a_login_that_does_not_parse_stays_out() {
    let text = format!(
        "[a]\npassword = {}\nnote = private\n",
        made_up("outside", 24)
    );
    let broken = format!("{{\"key\": \"{}\", private", made_up("broken", 24));
    let world = World::new()
        .file("~/a.ini", text)
        .file("~/.kaggle/kaggle.json", broken);
    let path = world.path("~/a.ini");
    let world = world
        .file(
            ".env",
            format!("GOOGLE_APPLICATION_CREDENTIALS=\"{}\"\n", path.display()),
        )
        .variable("GOOGLE_APPLICATION_CREDENTIALS", &path)
        .variable("RCLONE_CONFIG", &path)
        .variable("SOPS_AGE_KEY_FILE", &path);
    let look = "cat ~/a.ini ~/.kaggle/kaggle.json";

    assert_eq!(world.shell(look).ok().matches("private").count(), 2);
    assert_eq!(shield(&world, look).out, "");
}
