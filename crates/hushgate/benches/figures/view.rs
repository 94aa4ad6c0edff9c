//! Everyday work on a project's files, in the shield and outside it.

use std::path::Path;

use crate::options::Options;
use crate::project::Project;
use crate::shell::{Comparison, Pass, Shell};

struct Row {
    name: &'static str,
    title: &'static str,
    target: &'static str,
    rounds: usize,
    /// Scripts that fill the project. Links to the corpus and the workloads lie beside it.
    setup: &'static [&'static str],
    needs_rust: bool,
    pass: Pass<'static>,
}

const CORPUS: &str = "mkdir packages; cp -r ../corpus/*[dm]-* packages";

const VENV: &str = "python3 -m venv --without-pip .venv
    PYTHONPATH=$(echo wheels/pip-*.whl) .venv/bin/python -m pip \
        install --quiet --no-index --ignore-installed wheels/pip-*.whl";

/// Git reads a file again if it is not older than the index, so a second passes first.
const COMMIT: &str = "printf '%s\\n' /.env /.venv /cache /node_modules /target /wheels \
        __pycache__ >>.gitignore
    git init --quiet --initial-branch main
    git config gc.auto 0
    git config maintenance.auto false
    sleep 1.1
    git add .
    git -c user.name=dev -c user.email=dev@example.com commit --quiet --message Start";

const PROGRAMS: &str = "type -P bash git tar cp rm node npm python3 cc";

const ROWS: [Row; 7] = [
    Row {
        name: "status",
        title: "git status",
        target: "at most 1.3",
        rounds: 21,
        setup: &[CORPUS],
        needs_rust: false,
        pass: Pass {
            timed: "git status",
            afterwards: r#"echo "$(git ls-files | wc -l) files""#,
        },
    },
    Row {
        name: "reading",
        title: "reading",
        target: "at most 2; the aim is 1.2",
        rounds: 11,
        setup: &[CORPUS],
        needs_rust: false,
        pass: Pass {
            timed: "tar c packages | wc -c",
            afterwards: r#"echo "$(find packages -type f | wc -l) files""#,
        },
    },
    Row {
        name: "copying",
        title: "copying and deleting",
        target: "at most 4; the aim is 3",
        rounds: 5,
        setup: &[CORPUS],
        needs_rust: false,
        pass: Pass {
            timed: "cp -r packages copy; rm -r copy",
            afterwards: r#"echo "$(find packages -type f | wc -l) files""#,
        },
    },
    Row {
        name: "npm",
        title: "npm ci",
        target: "at most 1.5",
        rounds: 5,
        // The first install warms npm's own files, and leaves the cache as later ones find it.
        setup: &["cp -r ../workloads/npm/. .", NPM_CI, "rm -r node_modules"],
        needs_rust: false,
        pass: Pass {
            timed: NPM_CI,
            afterwards: r#"echo "$(find node_modules -type f | wc -l) files"; rm -r node_modules"#,
        },
    },
    Row {
        name: "pip",
        title: "pip install",
        target: "at most 1.5",
        rounds: 5,
        setup: &["cp -r ../workloads/pip/. .", VENV],
        needs_rust: false,
        pass: Pass {
            timed: PIP_INSTALL,
            afterwards: r#"cd .venv/lib/python*/site-packages
                test -f django/__init__.py
                echo "$(find . -type f ! -path './pip*' | wc -l) files"
                find . -mindepth 1 -maxdepth 1 ! -name 'pip*' -exec rm -r {} +"#,
        },
    },
    Row {
        name: "pytest",
        title: "pytest on Flask",
        target: "at most 1.15",
        rounds: 5,
        // The first run compiles the tests.
        setup: &["cp -r ../workloads/pytest/. .", VENV, PIP_INSTALL, PYTEST],
        needs_rust: false,
        pass: Pass {
            timed: PYTEST,
            afterwards: "grep -o '[0-9]* passed' /dev/shm/pytest.txt",
        },
    },
    Row {
        name: "cargo",
        title: "an incremental cargo build of hexyl",
        target: "at most 1.15",
        rounds: 7,
        setup: &[
            "cp -r ../workloads/cargo/. .; cargo build --quiet --frozen",
            CARGO_BUILD,
        ],
        needs_rust: true,
        pass: Pass {
            timed: CARGO_BUILD,
            afterwards: r#"target/debug/hexyl --version >/dev/null
                test "$(grep -c Compiling /dev/shm/cargo.txt)" = 1
                echo "$(grep -c '^name = ' Cargo.lock) crates in the lock file""#,
        },
    },
];

const NPM_CI: &str = "npm ci --offline --cache cache --ignore-scripts --no-audit --no-fund \
    --no-update-notifier --loglevel error >&2";

const PIP_INSTALL: &str = ".venv/bin/pip install --quiet --disable-pip-version-check --no-index \
    --find-links wheels --requirement requirements.txt";

const PYTEST: &str = ".venv/bin/pytest --quiet | tee /dev/shm/pytest.txt >&2";

/// Adds a function to the library, so that both it and the program are built again.
const CARGO_BUILD: &str = r#"echo "pub fn edit_$(wc -l <src/lib.rs)() {}" >>src/lib.rs
    cargo build --frozen 2>&1 | tee /dev/shm/cargo.txt >&2"#;

pub fn has_row(name: &str) -> bool {
    ROWS.iter().any(|row| row.name == name)
}

pub fn table(options: &Options) {
    for row in ROWS.iter().filter(|row| options.wants_row(row.name)) {
        let Comparison {
            cold,
            warm,
            summary,
        } = row.measure(options);
        println!(
            "view, {}, {summary}: warm {:.2} times ({:.3} s; outside {:.3} s); \
             cold {:.2} times ({:.3} s; outside {:.3} s) (target, warm: {})",
            row.title,
            warm.ratio(),
            warm.inside,
            warm.outside,
            cold.ratio(),
            cold.inside,
            cold.outside,
            row.target
        );
    }
}

impl Row {
    /// Each side has a project of its own, so that work outside leaves the view's caches alone.
    fn measure(&self, options: &Options) -> Comparison {
        let workloads = options.corpus.with_file_name("workloads");
        let rust = workloads.join("rust");
        let toolchain = self.needs_rust.then_some(rust.as_path());
        let shielded = self.project(&options.corpus, &workloads, toolchain);
        let plain = self.project(&options.corpus, &workloads, toolchain);

        let mut inside = Shell::inside(&shielded, toolchain);
        let mut outside = Shell::outside(&plain, toolchain);
        assert_eq!(inside.run(PROGRAMS), outside.run(PROGRAMS));
        let rounds = options.rounds.unwrap_or(self.rounds);
        let comparison = self.pass.compare(&mut inside, &mut outside, rounds);
        inside.finish();
        outside.finish();
        comparison
    }

    /// Each project is set up in place, because a venv and cargo's output depend on their path.
    fn project(&self, corpus: &Path, workloads: &Path, toolchain: Option<&Path>) -> Project {
        let project = Project::new(50);
        std::os::unix::fs::symlink(corpus, project.outside("corpus")).unwrap();
        std::os::unix::fs::symlink(workloads, project.outside("workloads")).unwrap();
        let mut shell = Shell::outside(&project, toolchain);
        for script in self.setup {
            shell.run(script);
        }
        shell.run(COMMIT);
        assert_eq!(shell.run("git status --porcelain"), "");
        // Otherwise the kernel would write all of this to the disk during a pass.
        shell.run("sync --file-system .");
        shell.finish();
        project
    }
}
