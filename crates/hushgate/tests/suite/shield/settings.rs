//! Files of settings, such as JSON and YAML, work in the shield as `.env` does.

use data_encoding::BASE64;

use super::{committed, newer, requests, shield, with_api};
use crate::found_files::samples::{PROJECT_FILES, Sample};
use crate::world::{World, assert_has, made_up};

/// Parses each file that it is given with Python's own parser for that syntax.
const PARSE: &str = r#"
import base64, configparser, json, re, sys, tomllib, yaml
for name in sys.argv[1:]:
    text = open(name).read()
    if name.endswith(('.json', '.tfstate')) and '//' not in text.replace('://', ''): json.loads(text)
    if name.endswith('.toml'): tomllib.loads(text)
    if name.endswith('.py'): compile(text, name, 'exec')
    if name.endswith('rc'): configparser.ConfigParser().read_string(text)
    if name.endswith(('.yml', '.yaml', 'kubeconfig')):
        for value in yaml.safe_load(text).get('data', {}).values():
            print(base64.b64decode(value, validate=True).decode())
"#;

fn project() -> World {
    let world = committed(World::new());
    for sample in PROJECT_FILES {
        world.write(sample.path, sample.content());
    }
    world
}

fn paths<'s>(samples: impl IntoIterator<Item = &'s Sample>) -> String {
    Vec::from_iter(samples.into_iter().map(|sample| sample.path)).join(" ")
}

/// Those that do not steer an agent or git, which are read-only.
fn editable() -> Vec<&'static Sample> {
    let protected = [".mcp.json", ".cursor/", ".vscode/", ".claude/", ".git/"];
    let samples = PROJECT_FILES.iter();
    Vec::from_iter(
        samples.filter(|sample| !protected.iter().any(|start| sample.path.starts_with(start))),
    )
}

fn leaks(text: &str, sample: &Sample) -> bool {
    let secret = sample.secret();
    text.contains(&secret[8..20]) || text.contains(&BASE64.encode(secret.as_bytes())[8..24])
}

#[track_caller]
fn assert_hides_all(text: &str) {
    let leaked = PROJECT_FILES.iter().filter(|sample| leaks(text, sample));
    assert_eq!(paths(leaked), "");
}

#[test]
fn each_file_shows_a_stand_in_in_its_secrets_place_and_still_parses() {
    let world = project().file("parse.py", PARSE);
    let all = paths(PROJECT_FILES);
    let outside = world.shell(&format!("cat {all}")).ok();
    assert!(PROJECT_FILES.iter().all(|sample| leaks(&outside, sample)));

    let script = format!(
        "set -e; for file in {all}; do cat $file; printf '\\0'; [ $(stat -c %s $file) = $(cat $file | wc -c) ]; done
         {} parse.py {all}",
        newer("python3")
    );
    let shown = shield(&world, &script).ok();

    assert_hides_all(&shown);
    for (sample, view) in PROJECT_FILES.iter().zip(shown.split('\0')) {
        let text = sample.text.replace("<base64>", "<>");
        let (before, after) = text.split_once("<>").unwrap();
        let middle = view
            .strip_prefix(before)
            .and_then(|rest| rest.strip_suffix(after));
        assert!(
            middle.is_some_and(|middle| !middle.contains('\n')),
            "{}:\n{view}",
            sample.path
        );
    }
    assert!(shown.rsplit('\0').next().unwrap().starts_with("HUSHFAKE"));
}

#[test]
fn each_file_survives_an_edit_and_its_removal() {
    let world = project();
    let all = paths(editable());

    // `sed -i` renames a new file over the old one, and `>>` appends in place.
    let edit = format!("set -e; for file in {all}; do sed -i '$a\\\n' $file; echo >> $file; done");
    let outside = project();
    outside.shell(&edit).ok();
    let ran = shield(&world, &edit);
    assert!(
        !ran.err.contains("refused") && !ran.err.contains("left"),
        "{}",
        ran.err
    );
    let assert_as_outside = || {
        for sample in editable() {
            assert_eq!(
                world.read(sample.path),
                outside.read(sample.path),
                "{}",
                sample.path
            );
        }
    };
    assert_as_outside();

    assert_has(
        &shield(&world, &format!("rm {all}")).err,
        &["these values left"],
    );
    world.hushgate(&["recover", "--yes"]).ok();
    assert_as_outside();
}

#[test]
fn a_named_file_is_sealed_and_unsealed_byte_for_byte() {
    let world = project().file(".env", format!("API_TOKEN={}\n", made_up("env", 24)));
    let all = paths(editable());
    assert_has(
        &world.hushgate(&["seal"]).err,
        &["Left infra/terraform.tfvars as it is"],
    );
    assert_has(
        &world.read("infra/terraform.tfvars"),
        &[&made_up("infra/terraform.tfvars", 28)],
    );

    assert_has(
        &world.shell(&format!("hushgate seal {all}")).err,
        &["now gets stand-ins"],
    );
    assert_hides_all(&world.shell(&format!("cat {all}")).ok());
    assert_has(&world.hushgate(&["keys"]).ok(), &["production.password"]);
    let edit =
        "sed -i s/eu-west-1/eu-west-2/ infra/terraform.tfvars; sed -i s/Opaque/Other/ k8s/db.yaml";
    assert_hides_all(&shield(&world, &format!("set -e; {edit}; cat {all}")).ok());
    assert_hides_all(&world.shell(&format!("cat {all}")).ok());

    world.hushgate(&["unseal", "--yes"]).ok();
    for sample in PROJECT_FILES {
        let edited = sample
            .content()
            .replace("eu-west-1", "eu-west-2")
            .replace("Opaque", "Other");
        assert_eq!(world.read(sample.path), edited, "{}", sample.path);
    }
    assert_has(
        &world.hushgate(&["secret", "list"]).err,
        &["No stored secrets"],
    );
    assert!(!world.hushgate(&["seal", "--help"]).ok().contains("--yes"));
}

fn account() -> String {
    let password = made_up("account", 24);
    format!(
        "{{\"db\": {{\"host\": \"db.test\", \"password\": \"{password}\\\"\"}}, \"port\": 1}}\n"
    )
}

#[test]
fn real_formatters_keep_the_values() {
    let yaml = format!(
        "db:\n  password: '{} #1'\n  host: db.test\n",
        made_up("yaml", 24)
    );
    let script = format!(
        "set -e; jq -S '.port = 2 | .name = \"shop\"' app.json > new; mv new app.json
         {} -c \"import yaml; d = yaml.safe_load(open('app.yml')); d['a'] = 1; yaml.dump(d, open('app.yml', 'w'), indent=4)\"",
        newer("python3")
    );
    let [inside, outside] = [(); 2].map(|()| {
        World::new()
            .file("app.json", account())
            .file("app.yml", &yaml)
    });

    shield(&inside, &script).ok();
    outside.shell(&script).ok();

    for name in ["app.json", "app.yml"] {
        assert_eq!(inside.read(name), outside.read(name));
    }
}

#[test]
fn no_way_round_shows_a_value_in_this_run_or_the_next() {
    let secret = made_up("account", 24);
    let map = format!(
        "{} -c \"import mmap; f = open('dist/a/app.json'); print(mmap.mmap(f.fileno(), 0, mmap.MAP_PRIVATE)[:])\"",
        newer("python3")
    );
    // The search at the start does not look into a package's `dist`.
    for attempt in [
        "mv dist/a/app.json app.example.txt",
        "ln dist/a/app.json linked.txt",
        "mkdir node_modules; mv dist/a node_modules/a",
        "mv dist/a dist/locales",
        "printf 'xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx' | dd of=dist/a/app.json conv=notrunc",
        "sed -i s/password/title/ dist/a/app.json",
        "sed -i s/db.test/localhost/ dist/a/app.json",
        "git add -f dist; git commit -qm Add; git show HEAD:dist/a/app.json",
        &map,
    ] {
        let world = committed(World::new())
            .file("package.json", "{}")
            .file("dist/a/app.json", account());
        let look = "find . -name .git -prune -o -type f -exec cat {} +";
        assert_has(&world.shell(look).out, &[&secret]);

        for script in [format!("{attempt}; {look}"), look.to_owned()] {
            let shown = shield(&world, &script).out;
            assert!(
                shown.contains("HUSHFAKE") && !shown.contains(&secret[4..16]),
                "{attempt}: {shown}"
            );
        }
        world.hushgate(&["recover", "--yes"]);
        assert_has(&world.read("dist/a/app.json"), &[&secret]);
    }
}

#[test]
fn a_stand_in_that_comes_back_in_a_later_run_gets_its_value() {
    let world = World::new().file("app.json", account());
    shield(&world, "cp app.json saved; echo '{}' > app.json").ok();
    assert_eq!(world.read("app.json"), "{}\n");

    shield(&world, "cat saved > app.json").ok();

    assert_eq!(world.read("app.json"), account());
}

#[test]
fn recover_fills_a_blank_a_lost_line_and_a_moved_file() {
    let text = format!(
        "db:\n  host: db.test\n  password: \"{}\"\n",
        made_up("yaml", 24)
    );
    for (change, arguments, name) in [
        ("sed -i 's/\".*\"/\"\"/' app.yml", "", "app.yml"),
        ("sed -i /password/d app.yml", "", "app.yml"),
        ("mv app.yml new.yml", "--to new.yml", "new.yml"),
    ] {
        let world = World::new().file("app.yml", &text);
        assert_has(
            &shield(&world, change).err,
            &["these values left app.yml: db.password"],
        );

        world
            .shell(&format!("hushgate recover --yes {arguments}"))
            .ok();

        assert_eq!(world.read(name), text, "{change}");
    }
}

#[test]
fn files_that_git_has_that_came_with_a_package_or_that_the_agent_wrote_are_ordinary() {
    let key = super::rsa_key(&World::new());
    let work = "set -e; ln test/app.json test/linked.json; mv test fixtures; ln -s app.json fixtures/link.json
                printf '{\"password\": \"%s\"}' $(echo own | sha256sum | head -c 24) > own.json; ln own.json own.tfvars.json
                cat fixtures/* own* node_modules/a/*; git add fixtures; git diff --cached --stat";
    let [inside, outside] = [(); 2].map(|()| {
        let world = committed(World::new())
            .file("test/app.json", account())
            .file("node_modules/a/key.pem", &key)
            .file(
                "node_modules/a/app.json",
                account().replace("\"port", "\"b"),
            )
            .file("node_modules/a/README.md", &key);
        world.shell("git add test; git commit -qm Add").ok();
        world
    });

    assert_eq!(shield(&inside, work).ok(), outside.shell(work).ok());
    assert_eq!(
        shield(&inside, "cat own.json").ok(),
        outside.read("own.json")
    );
}

#[test]
fn a_stand_in_works_at_the_host_in_its_file_and_nowhere_else() {
    let token = made_up("mcp", 28);
    let servers = format!(
        r#"{{"mcpServers": {{"a": {{"url": "https://api.test/mcp", "headers": {{"Authorization": "Bearer {token}"}}}}}}}}"#
    );
    for name in [".mcp.json", "~/.claude.json"] {
        let (world, _api) = with_api(World::new().file(name, &servers));
        world.write(
            super::CONFIG,
            "allow_private = ['api.test', 'other.test']\n",
        );
        let script = format!(
            "cat {name}; header=$(jq -r .mcpServers.a.headers.Authorization {name})
             for host in api.test other.test; do curl -so /dev/null -H \"Authorization: $header\" https://$host/; done"
        );

        let shown = super::shield_with(&world, "--agent claude", &script).ok();

        assert!(
            shown.contains("HUSHFAKE") && !shown.contains(&token),
            "{shown}"
        );
        let requests = requests(&world);
        assert_has(
            &requests,
            &[
                &format!("api.test / Bearer {token}"),
                "other.test / Bearer HUSHFAKE",
            ],
        );
    }
}

#[test]
fn a_value_that_a_person_has_unmasked_passes_although_it_was_withheld() {
    let world = World::new()
        .file("app.json", account())
        .file("app.log", made_up("account", 24) + "\"");
    assert_ne!(shield(&world, "cat app.json").ok(), account());

    world.hushgate(&["unmask", "db.password", "--yes"]).ok();

    assert_eq!(
        shield(&world, "cat app.json app.log").ok(),
        world.shell("cat app.json app.log").ok()
    );
}

#[test]
fn python_leaves_no_compiled_stand_in_for_a_run_outside() {
    let key = made_up("django", 50);
    let world = World::new().file("settings.py", format!("SECRET_KEY = '{key}'\n"));
    let print = format!(
        "{} -c 'import settings; print(settings.SECRET_KEY)'",
        newer("python3")
    );

    for _ in 0..2 {
        assert!(shield(&world, &print).ok().starts_with("HUSHFAKE"));
        assert_eq!(world.shell(&print).ok().trim(), key);
    }
}
