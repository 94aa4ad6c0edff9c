//! Names, inode numbers, renames and appends.

use super::side::{Launch, Place, Side};
use super::{assert_as_on_disk, eventually};
use crate::shield::committed;
use crate::world::{AS_USER, SECRET, World};

/// Opens `name` until it has changed often, and gives all that was not one whole version.
const READ_WHILE_REPLACED: &str = "
    faults, changes, last = set(), 0, None
    while changes < 300 and not faults:
        text = attempt(read, 'name')
        if text not in versions:
            faults.add(f'{len(text)} bytes: {text[:12]}')
        changes += text != last
        last = text
    sorted(faults)";

#[track_caller]
fn assert_renames_are_atomic(world: &World, writer: &mut Side, reader: Option<&mut Side>) {
    let versions = "versions = ['a' * 10, 'b' * 9000, 'c' * 300]";
    world.write("name", "a".repeat(10));
    writer.ask(versions);
    writer.ask("saves = Repeated(lambda count: replace('name', versions[count % 3]))");

    let reader = match reader {
        Some(reader) => reader,
        None => &mut *writer,
    };
    reader.ask(versions);
    reader.expect(READ_WHILE_REPLACED, "[]");
    writer.expect("saves.stop()", "[]");
}

#[test]
fn a_rename_inside_is_atomic_inside() {
    for place in Place::BOTH {
        let world = World::with_secret();
        assert_renames_are_atomic(&world, &mut Side::start(&world, place), None);
    }
}

#[test]
fn a_rename_inside_is_atomic_outside() {
    for place in Place::BOTH {
        let world = World::with_secret();
        let mut outside = Side::start(&world, Place::Disk);
        assert_renames_are_atomic(&world, &mut Side::start(&world, place), Some(&mut outside));
    }
}

#[test]
fn a_rename_outside_is_atomic_inside() {
    for place in Place::BOTH {
        let world = World::with_secret();
        let mut outside = Side::start(&world, Place::Disk);
        assert_renames_are_atomic(&world, &mut outside, Some(&mut Side::start(&world, place)));
    }
}

#[test]
fn git_lists_its_files_while_the_index_is_replaced() {
    for place in Place::BOTH {
        let world = committed(World::with_secret().file("a", "one\n"));
        world.shell("git add a").ok();
        let mut inside = Side::start(&world, place);
        inside.ask("index = open('.git/index', 'rb').read()");
        inside.ask(
            "
            def save(count):
                with open('.git/index.lock', 'wb') as file:
                    file.write(index)
                os.rename('.git/index.lock', '.git/index')
            saves = Repeated(save)",
        );
        inside.expect("{sh('git ls-files') for _ in range(60)}", r"{'a\n'}");
        inside.expect("saves.stop()", "[]");
    }
}

#[test]
fn a_copy_onto_a_hard_link_of_itself_empties_nothing() {
    assert_as_on_disk(
        "sh('echo text > a; ln a b; cp a b; cat a b')",
        "cp: 'a' and 'b' are the same file\ntext\ntext\n",
    );
}

#[test]
fn node_copies_a_file_onto_a_hard_link_of_itself() {
    assert_as_on_disk(
        r#"
        sh('''echo text > a; ln a b
              timeout -s KILL 30 node -e "fs.copyFileSync('a', 'b')"; echo $?; head -c 99 a''')"#,
        "0\ntext\n",
    );
}

#[test]
fn a_write_through_one_hard_link_shows_through_the_other() {
    assert_as_on_disk(
        "
        write('a', 'one')
        os.link('a', 'b')
        held, pages = os.open('b', os.O_RDONLY), mapped('b')
        before = read_open(held), pages[:], os.stat('a').st_nlink
        write('a', 'two and more', 'r+')
        after = read_open(held), pages[:], os.stat('b').st_size
        os.unlink('a')
        before, after, os.stat('b').st_nlink",
        "(('one', b'one', 2), ('two and more', b'two', 12), 1)",
    );
}

#[test]
fn inode_numbers_are_those_of_the_disk() {
    let world = World::with_secret().file("folder/old", "");
    let mut inside = Side::start(&world, Place::Shield);
    inside.ask(
        "sh('mkdir made; touch made/new; ln folder/old hard; ln -s hard link; mv made moved')",
    );

    let mut outside = Side::start(&world, Place::Disk);
    let names = "'. .env folder folder/old hard link moved moved/new'.split()";
    for numbers in [
        format!("[(name, os.lstat(name).st_ino) for name in {names}]"),
        format!("[(name, os.fstat(os.open(name, os.O_RDONLY)).st_ino) for name in {names}]"),
        "sorted((entry.name, entry.inode()) for entry in os.scandir())".to_owned(),
    ] {
        inside.expect(&numbers, &outside.ask(&numbers));
    }
}

#[test]
fn an_append_lands_after_what_was_appended_outside() {
    for place in Place::BOTH {
        let world = World::with_secret();
        let mut inside = Side::start(&world, place);
        let mut outside = Side::start(&world, Place::Disk);
        inside.ask("log = os.open('log', os.O_RDWR | os.O_APPEND | os.O_CREAT)");

        let mut expected = String::new();
        for turn in 0..20 {
            inside.ask(&format!("os.write(log, b'in {turn};')"));
            inside.ask("read_open(log)");
            outside.ask(&format!("write('log', 'outside {turn};', 'a')"));
            expected += &format!("in {turn};outside {turn};");
        }
        inside.ask("os.write(log, b'end')");
        expected += "end";

        assert_eq!(world.read("log"), expected, "{place:?}");
        inside.expect_soon("read_open(log)", &expected);
        inside.expect("read('log')", &expected);
    }
}

#[test]
fn an_append_after_one_outside_leaves_the_offset_at_the_end() {
    for place in Place::BOTH {
        let world = World::with_secret();
        let mut inside = Side::start(&world, place);
        let mut outside = Side::start(&world, Place::Disk);
        inside.ask("log = os.open('log', os.O_WRONLY | os.O_APPEND | os.O_CREAT)");

        // Asking for the size would refresh it, so a try that came too soon is made anew.
        eventually(|| {
            outside.ask("write('log', 'outside;', 'a'); time.sleep(.05)");
            let offset = inside.ask("os.write(log, b'in;'); os.lseek(log, 0, os.SEEK_CUR)");
            let size = world.read("log").len().to_string();
            if offset == size {
                return Ok(());
            }
            Err(format!(
                "{place:?}: the offset is {offset}, and the size {size}"
            ))
        });
    }
}

#[test]
fn a_mapped_write_on_a_descriptor_that_appends_stays_in_place() {
    assert_as_on_disk(
        "
        write('log', 'one two')
        log = os.open('log', os.O_RDWR | os.O_APPEND)
        with mmap.mmap(log, 0) as pages:
            pages[:3] = b'ONE'
            pages.flush()
        os.close(log)
        read('log')",
        "ONE two",
    );
}

#[test]
fn a_user_copies_a_read_only_file_to_the_name_of_a_source() {
    let launch = Launch {
        through: AS_USER,
        ..Launch::default()
    };
    for place in Place::BOTH {
        let world = World::with_secret().file("text", "PORT=1\n");
        world.shell("chmod 400 text").ok();
        let mut inside = Side::launch(&world, place, &launch);
        for name in ["k.pem", ".env.local"] {
            let copy = format!("sh('cp text {name}; stat -c %a {name}; cat {name}')");
            inside.expect(&copy, "400\nPORT=1\n");
            assert_eq!(world.read(name), "PORT=1\n", "{place:?}");
        }
    }
}

#[test]
fn no_process_is_started_to_read_a_tracked_log_full_of_copies() {
    let line = format!("GET /orders {SECRET} {}\n", "-".repeat(90));
    let log = line.repeat(6_000_000 / line.len());
    let world = committed(World::with_secret().file("app.log", &log));
    world.shell("git add app.log; git commit -qm Log").ok();

    // Each process that hushgate starts is noted, and then let go.
    let launch = Launch {
        through: "strace -f -b execve -qq -e trace=execve -e signal=none -o ../started",
        ..Launch::default()
    };
    let mut inside = Side::launch(&world, Place::Shield, &launch);
    inside.ask("log = open('app.log')");
    let before = world.read("../started");
    assert!(before.contains("shield-mount"), "{before}");

    // Git has the value in this file, so it stays real.
    let counts = format!("text = log.read(); len(text), text.count({line:?})");
    let expected = format!("({}, {})", log.len(), log.len() / line.len());
    inside.expect(&counts, &expected);
    inside.ask("log = open('app.log')");
    inside.expect(&counts, &expected);

    let started = world.read("../started").split_off(before.len());
    let started = Vec::from_iter(started.lines().filter(|line| line.contains("execve(")));
    assert_eq!(started.first(), None, "{} were started", started.len());
    inside.finish();
}
