//! The real package managers, outside and inside in turn, with a registry on loopback.

use std::path::Path;

use crate::claude::session::tool;
use crate::servers::Daemon;
use crate::shield::{newer, shield_with};
use crate::world::World;

/// How one tool is used, as lines of a shell.
#[derive(Clone, Copy)]
struct Manager<'m> {
    /// Defines what the other lines use.
    prelude: &'m str,
    start: &'m str,
    /// Adds the package `$name`.
    add: &'m str,
    /// Prints the names of the three packages from their own code.
    run: &'m str,
    /// The folder in the home folder that has the tool's cache or store.
    cache: &'m str,
}

const NODE: Manager = Manager {
    prelude: "",
    start: r#"echo '{"name": "app", "version": "1.0.0"}' > package.json"#,
    add: "manager add $name",
    run: r#"node -e 'for (name of ["one", "two", "three"]) require(name)'"#,
    cache: "",
};

const PYTHON: Manager = Manager {
    prelude: "",
    start: "",
    add: "",
    run: ".venv/bin/python -c 'import one, two, three'",
    cache: "",
};

/// Returns the folder with the cargo and the rustc that built this test.
fn toolchain() -> &'static Path {
    Path::new(env!("CARGO")).parent().unwrap().parent().unwrap()
}

fn with_registry(world: World) -> (World, Daemon) {
    let (registry, url) = Daemon::start(
        world
            .command(newer("python3"))
            .args(["-c", include_str!("registry.py")]),
    );
    let url = url.trim();
    let yarn = format!("npmRegistryServer: {url}/npm\nunsafeHttpWhitelist: [127.0.0.1]\n");
    let cargo = format!(
        "[source.crates-io]\nreplace-with = 'own'\n[source.own]\nregistry = 'sparse+{url}/cargo/'\n"
    );
    let world = world
        .file(
            "~/.npmrc",
            format!("registry={url}/npm/\naudit=false\nupdate-notifier=false\n"),
        )
        .file(
            "~/.yarnrc",
            format!("registry \"{url}/npm/\"\ndisable-self-update-check true\n"),
        )
        .file("~/.yarnrc.yml", yarn + "enableTelemetry: false\n")
        .file(
            "~/.config/pip/pip.conf",
            format!("[global]\nindex-url = {url}/python\n"),
        )
        .file(
            "~/.config/uv/uv.toml",
            format!("index-url = '{url}/python'\n"),
        )
        .file("~/.cargo/config.toml", cargo)
        .variable("MODULES", tool("node_modules"))
        .variable("CONDA", tool("../target/conda/bin"))
        .variable("TOOLCHAIN", toolchain());
    (world, registry)
}

/// Adds a package on each side in turn, in a project that is begun on either.
fn works_in_turn(manager: Manager, prepare: fn(World) -> World) {
    let options = format!(
        "--read {} --read {}",
        tool("").display(),
        toolchain().display()
    );
    let sum = format!("find ~/{} -type f -exec cksum {{}} + | sort", manager.cache);
    let spoil = format!(
        "find ~/{} -type f -exec truncate -s 1 {{}} +",
        manager.cache
    );

    for begins_inside in [false, true] {
        let (world, _registry) = with_registry(prepare(World::new()));
        let mut is_inside = begins_inside;
        for (name, start) in [("one", manager.start), ("two", ""), ("three", "")] {
            let script = format!(
                "set -e; name={name}\n{}\n{start}\n{}",
                manager.prelude, manager.add
            );
            if is_inside {
                let before = world.shell(&sum).out;
                assert_eq!(before.is_empty(), name == "one");
                shield_with(&world, &options, &script).ok();
                shield_with(&world, &options, &spoil);
                assert_eq!(world.shell(&sum).out, before);
            } else {
                world.shell(&script).ok();
            }
            is_inside = !is_inside;
        }

        let run = format!("set -e\n{}\n{}", manager.prelude, manager.run);
        assert_eq!(world.shell(&run).ok(), "one\ntwo\nthree\n");
        assert_eq!(
            shield_with(&world, &options, &run).ok(),
            "one\ntwo\nthree\n"
        );
        assert!(!world.path(".pnpm-store").exists());
    }
}

fn as_it_is(world: World) -> World {
    world
}

#[test]
fn npm() {
    let manager = Manager {
        add: "npm install $name",
        cache: ".npm/_cacache",
        ..NODE
    };
    works_in_turn(manager, as_it_is);
}

const PNPM: Manager = Manager {
    prelude: r#"manager() { "$MODULES"/@pnpm/exe.linux-*/pnpm "$@"; }"#,
    cache: ".local/share/pnpm/store",
    ..NODE
};

#[test]
fn pnpm() {
    works_in_turn(PNPM, as_it_is);
}

#[test]
fn pnpm_10_with_its_home_on_the_search_path() {
    fn with_pnpm_home(world: World) -> World {
        let folder = world.path("~/pnpm");
        std::fs::create_dir(&folder).unwrap();
        let path = format!(
            "{}:{}",
            folder.display(),
            world.shell("printf %s \"$PATH\"").ok()
        );
        world.variable("PNPM_HOME", folder).variable("PATH", path)
    }
    let manager = Manager {
        prelude: r#"manager() { node "$MODULES"/pnpm-10/bin/pnpm.cjs "$@"; }"#,
        cache: "pnpm/store",
        ..NODE
    };
    works_in_turn(manager, with_pnpm_home);
}

#[test]
fn yarn_1() {
    let manager = Manager {
        // As root, it would use a cache in /usr/local.
        prelude: r#"manager() { FAKEROOTKEY=1 node "$MODULES"/yarn/bin/yarn.js "$@"; }"#,
        cache: ".cache/yarn",
        ..NODE
    };
    works_in_turn(manager, as_it_is);
}

#[test]
fn yarn_4() {
    // Plug'n'Play runs packages from the cache, so each side fetches those that the other added.
    let run = format!("manager install >&2; manager {}", NODE.run);
    let manager = Manager {
        prelude: r#"manager() { node "$MODULES"/@yarnpkg/cli-dist/bin/yarn.js "$@"; }"#,
        run: &run,
        cache: ".yarn/berry",
        ..NODE
    };
    works_in_turn(manager, as_it_is);
}

#[test]
fn uv() {
    let manager = Manager {
        start: r#""$CONDA"/uv init --bare --python "$CONDA"/python3"#,
        add: r#""$CONDA"/uv add --python "$CONDA"/python3 $name"#,
        cache: ".cache/uv",
        ..PYTHON
    };
    works_in_turn(manager, as_it_is);
}

#[test]
fn pip() {
    let manager = Manager {
        start: r#""$CONDA"/python3 -m venv --without-pip .venv"#,
        add: r#""$CONDA"/python3 -m pip --python .venv/bin/python install \
                --disable-pip-version-check --trusted-host 127.0.0.1 $name"#,
        cache: ".cache/pip",
        ..PYTHON
    };
    works_in_turn(manager, as_it_is);
}

#[test]
fn cargo() {
    let manager = Manager {
        prelude: r#"PATH=$TOOLCHAIN/bin:$PATH"#,
        start: r#"cargo init --vcs none --name app
                  echo 'fn main() { println!("{}\n{}\n{}", one::NAME, two::NAME, three::NAME) }' \
                      > src/main.rs"#,
        add: r#"echo "$name = '1'" >> Cargo.toml; cargo build -p $name"#,
        run: "cargo run -q",
        cache: ".cargo/registry",
    };
    works_in_turn(manager, as_it_is);
}
