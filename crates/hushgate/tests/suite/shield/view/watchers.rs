//! A change outside raises events inside, so that programs which watch files reload.

use std::net::TcpListener;
use std::time::{Duration, Instant};

use super::side::{Launch, Place, Side};
use crate::claude::session::tool;
use crate::shield::newer;
use crate::world::World;

fn project() -> World {
    World::with_secret()
        .file("src/file", "one")
        .file("src/folder/inner", "one")
}

/// Starts a side on which `watcher` watches `src`.
fn watching(world: &World, place: Place) -> Side {
    let mut side = Side::start(world, place);
    side.ask(include_str!("watchers.py"));
    side.ask("watcher = Watcher('src')");
    side
}

/// Returns the events of `watcher`, once all that earlier changes could raise has come.
fn settled_events(world: &World, side: &mut Side) -> String {
    for mark in ["mark-1", "mark-2"] {
        world.shell(&format!("mkdir -p src/{mark}")).ok();
        side.expect_soon(&format!("watcher.lacks('CREATE {mark}/')"), "[]");
    }
    side.ask("[event for event in watcher.events() if 'mark-' not in event]")
}

/// Checks that `change` raises the `wanted` events, whether or not the files were read inside.
#[track_caller]
fn assert_raises(change: &str, wanted: &str) {
    for place in Place::BOTH {
        for warm_up in ["None", "tree('src')"] {
            let world = project();
            let mut inside = watching(&world, place);
            inside.ask(warm_up);
            world.shell(change).ok();
            inside.expect_soon(&format!("watcher.lacks({wanted})"), "[]");
        }
    }
}

#[test]
fn an_edit_outside_raises_modify_and_close_write() {
    assert_raises("echo two > src/file", "'MODIFY file', 'CLOSE_WRITE file'");
}

#[test]
fn a_new_file_or_folder_outside_raises_create() {
    assert_raises(
        "echo two > src/new; mkdir src/made",
        "'CREATE new', 'CREATE made/'",
    );
}

#[test]
fn a_removal_outside_raises_delete() {
    assert_raises(
        "rm -r src/file src/folder",
        "'DELETE file', 'DELETE folder/'",
    );
}

#[test]
fn the_files_of_a_folder_that_is_removed_outside_raise_delete_before_it() {
    for place in Place::BOTH {
        for change in ["rm -r src/folder", "rm -r src/folder; mkdir src/folder"] {
            let world = project();
            let mut inside = watching(&world, place);
            inside.ask("inner = Watcher('src/folder')");

            world.shell(change).ok();

            inside.expect_soon("inner.lacks('DELETE inner', 'DELETE_SELF ')", "[]");
            inside.expect_soon("watcher.lacks('DELETE folder/')", "[]");
        }
    }
}

#[test]
fn a_working_folder_is_followed_wherever_it_moves_and_is_empty_once_removed() {
    for place in Place::BOTH {
        let world = project();
        let mut inside = Side::start(&world, place);
        inside.ask("top = os.getcwd(); os.chdir('src/folder')");

        world.shell("mkdir -p new/deep; mv src new/deep/code").ok();
        let relative = "(attempt(os.getcwd) or '').removeprefix(top)";
        inside.expect_soon(relative, "/new/deep/code/folder");
        inside.expect("open('inner').read()", "one");

        world.shell("rm -r new").ok();
        inside.expect_soon("attempt(os.listdir, '.')", "[]");
        inside.expect("attempt(open, 'other', 'w')", "ENOENT");
    }
}

#[test]
fn a_rename_outside_raises_an_event_for_each_name() {
    assert_raises(
        "mv src/file src/new; mv src/folder src/moved",
        "'MOVED_FROM file|DELETE file', 'MOVED_TO new|CREATE new', \
         'MOVED_FROM folder/|DELETE folder/', 'MOVED_TO moved/|CREATE moved/'",
    );
}

#[test]
fn a_replacement_outside_reaches_the_watches_of_the_folder_and_of_the_old_file() {
    for place in Place::BOTH {
        let world = project();
        let mut inside = watching(&world, place);
        inside.ask("old = Watcher('src/file')");
        world.shell("echo two > new; mv new src/file").ok();
        inside.expect_soon("watcher.lacks('MOVED_TO file|CREATE file')", "[]");
        inside.expect_soon("len(old.events()) > 0", "True");
        inside.expect("read('src/file')", "two\n");
    }
}

#[test]
fn an_edit_in_another_shield_reaches_a_watch_of_the_file_itself() {
    for place in Place::BOTH {
        let world = project();
        let mut inside = watching(&world, place);
        inside.ask("own = Watcher('src/folder/inner')");
        Side::start(&world, place).ask("write('src/folder/inner', 'two')");
        inside.expect_soon("own.lacks('MODIFY ', 'CLOSE_WRITE ')", "[]");
    }
}

#[test]
fn a_change_inside_raises_its_events_once() {
    for place in Place::BOTH {
        let world = project();
        let mut inside = watching(&world, place);
        inside.ask("write('src/file', 'two', 'a'); write('src/new', 'two'); os.mkdir('src/made')");
        inside.ask("os.rename('src/new', 'src/moved'); os.unlink('src/moved')");
        assert_eq!(
            settled_events(&world, &mut inside),
            "['MODIFY file', 'CLOSE_WRITE file', 'CREATE new', 'MODIFY new', 'CLOSE_WRITE new', \
             'CREATE made/', 'MOVED_FROM new', 'MOVED_TO moved', 'DELETE moved']",
            "{place:?}"
        );
    }
}

#[test]
fn raising_events_changes_nothing_on_the_disk() {
    let changes = "
        write('src/file', 'two', 'a')
        replace('src/folder/inner', 'two')
        os.mkdir('src/made')
        write('src/gone', '')
        os.unlink('src/gone')";
    let state = "
        statuses = map(os.stat, ['src/file', 'src/folder', 'src/folder/inner', 'src/made'])
        [(status.st_ino, status.st_mtime_ns, status.st_ctime_ns) for status in statuses]";

    let mut outcomes = Vec::new();
    for place in Place::BOTH {
        let world = project();
        let mut inside = watching(&world, place);
        inside.ask("tree('src'); below = Watcher('src/folder')");
        let mut outside = watching(&world, Place::Disk);

        let before = outside.ask(&format!("{changes}{state}"));
        settled_events(&world, &mut inside);
        outside.expect(state, &before);
        outcomes.push([
            settled_events(&world, &mut outside),
            outside.ask("tree('.')"),
        ]);
    }
    assert_eq!(outcomes[1], outcomes[0]);
}

/// Checks that each way of saving `src/app.js` outside gets its new code into what `output` gives.
#[track_caller]
fn assert_reloads(command: &str, output: &str) {
    let modules = tool("node_modules").display().to_string();
    let launch = Launch {
        readable: Some(&modules),
        ..Launch::default()
    };
    for place in Place::BOTH {
        let world = World::with_secret().file("src/app.js", "console.log('version 0.')\n");
        let mut outside = Side::start(&world, Place::Disk);
        let mut inside = Side::launch(&world, place, &launch);
        inside.ask(&format!("program = Program({command:?})"));
        let has_started = shows(&mut inside, output, "version 0.", Duration::from_secs(90));
        assert!(has_started, "{place:?}: {}", inside.ask("program.lines"));

        for (index, save) in ["write", "replace", "replace", "write"].iter().enumerate() {
            // On any disk, these programs miss a save that comes while they set up their watches.
            let version = format!("version {}.", index + 1);
            let has_reloaded = (0..10).any(|_| {
                outside.ask(&format!(
                    r#"{save}('src/app.js', "console.log('{version}')\n")"#
                ));
                shows(&mut inside, output, &version, Duration::from_secs(2))
            });
            let printed = inside.ask("program.lines");
            assert!(
                has_reloaded,
                "{place:?}: no {version} after {save}: {printed}"
            );
        }
        inside.ask("program.process.kill(); program.process.wait()");
    }
}

/// Returns whether `output` comes to have `text` within `patience`.
fn shows(side: &mut Side, output: &str, text: &str, patience: Duration) -> bool {
    let deadline = Instant::now() + patience;
    while !side.ask(output).contains(text) {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    true
}

fn node_program(path: &str) -> String {
    format!("{} {}", newer("node"), tool(path).display())
}

#[test]
fn vite_serves_the_new_code() {
    let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
    let port = free.unwrap().port();
    let vite = node_program("node_modules/vite/bin/vite.js");
    assert_reloads(
        &format!("{vite} --host 127.0.0.1 --port {port} --strictPort"),
        &format!("sh('curl -s --noproxy 127.0.0.1 http://127.0.0.1:{port}/src/app.js')"),
    );
}

#[test]
fn nodemon_runs_the_new_code() {
    let nodemon = node_program("node_modules/nodemon/bin/nodemon.js");
    assert_reloads(
        &format!("{nodemon} --no-update-notifier src/app.js"),
        "program.lines",
    );
}

/// `cargo watch` is built on the same library.
#[test]
fn watchexec_runs_its_command_again() {
    let watchexec = newer("watchexec");
    assert_reloads(&format!("{watchexec} -n cat src/app.js"), "program.lines");
}
