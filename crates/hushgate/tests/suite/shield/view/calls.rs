//! The rarer system calls.

use super::assert_as_on_disk;
use super::side::{Place, Side};
use crate::world::World;

#[test]
fn extended_attributes_are_set_listed_and_removed() {
    assert_as_on_disk(
        "
        write('file', '')
        os.mkdir('folder')
        for path in 'file', 'folder':
            os.setxattr(path, 'user.kept', b'one')
            os.setxattr(path, 'user.gone', b'x' * 999)
            os.removexattr(path, 'user.gone')
        os.setxattr(os.open('file', os.O_RDONLY), 'user.empty', b'')
        [
            attributes('file'),
            attributes('folder'),
            libc.getxattr(b'file', b'user.kept', None, 0),
            attempt(lambda: checked(libc.getxattr(b'file', b'user.kept', bytes(2), 2))),
            attempt(os.getxattr, 'file', 'user.gone'),
            attempt(os.setxattr, 'file', 'user.kept', b'', os.XATTR_CREATE),
            attempt(os.setxattr, 'file', 'user.gone', b'', os.XATTR_REPLACE),
        ]",
        "[{'user.empty': b'', 'user.kept': b'one'}, {'user.kept': b'one'}, 3, \
         'ERANGE', 'ENODATA', 'EEXIST', 'ENODATA']",
    );
}

#[test]
fn fallocate_reserves_room_and_punches_holes() {
    assert_as_on_disk(
        r"
        file = os.open('file', os.O_RDWR | os.O_CREAT)
        fallocate(file, 0, 0, 65536)
        fallocate(file, KEEP_SIZE, 0, 131072)
        reserved = os.fstat(file)
        os.write(file, b'-' * 65536)
        read_open(file)
        fallocate(file, PUNCH_HOLE, 100, 40000)
        [
            reserved.st_size,
            reserved.st_blocks * 512 >= 131072,
            os.fstat(file).st_blocks < reserved.st_blocks,
            read_open(file) == '-' * 100 + '\0' * 40000 + '-' * 25436,
        ]",
        "[65536, True, True, True]",
    );
}

#[test]
fn a_file_without_a_name_can_get_one() {
    assert_as_on_disk(
        "
        file = nameless('one')
        before = os.fstat(file).st_nlink, sorted(os.listdir())
        give_name(file, 'named')
        os.write(file, b' two')
        os.close(nameless('dropped'))
        [
            before,
            read('named'),
            os.fstat(file).st_nlink,
            os.path.samestat(os.fstat(file), os.stat('named')),
            attempt(give_name, nameless('other'), 'named'),
        ]",
        "[(0, ['.env', '.git']), 'one two', 1, True, 'EEXIST']",
    );
}

#[test]
fn a_rename_can_exchange_or_refuse_to_replace() {
    assert_as_on_disk(
        "
        sh('printf one > a; printf longer > b; mkdir folder; printf inner > folder/file')
        held = os.open('a', os.O_RDONLY)
        read('a'), read('b'), read('folder/file')
        rename('a', 'b', RENAME_EXCHANGE)
        files = read('a'), read('b')
        rename('a', 'folder', RENAME_EXCHANGE)
        [
            files,
            read('a/file'),
            read('folder'),
            read_open(held),
            attempt(rename, 'b', 'missing', RENAME_EXCHANGE),
            attempt(rename, 'b', 'folder', RENAME_NOREPLACE),
        ]",
        "[('longer', 'one'), 'inner', 'longer', 'one', 'ENOENT', 'EEXIST']",
    );
}

#[test]
fn seeking_finds_data_and_holes() {
    assert_as_on_disk(
        "
        file = os.open('sparse', os.O_RDWR | os.O_CREAT)
        os.pwrite(file, b'-' * 65536, 131072)
        os.ftruncate(file, 262144)
        [
            os.lseek(file, 0, os.SEEK_DATA),
            os.lseek(file, 0, os.SEEK_HOLE),
            os.lseek(file, 131072, os.SEEK_HOLE),
            attempt(os.lseek, file, 196608, os.SEEK_DATA),
        ]",
        "[131072, 0, 196608, 'ENXIO']",
    );
}

#[test]
fn a_rewound_folder_lists_what_is_there_now() {
    // Python rewinds a folder after it has listed it by its descriptor.
    assert_as_on_disk(
        "
        sh('mkdir folder; touch folder/old')
        folder = os.open('folder', os.O_RDONLY)
        before = os.listdir(folder)
        sh('rm folder/old; touch folder/new')
        before, os.listdir(folder)",
        "(['old'], ['new'])",
    );
}

#[test]
fn a_long_listing_has_each_name_once_while_they_are_removed() {
    assert_as_on_disk(
        "
        sh('mkdir folder; cd folder; seq -f a-rather-long-name-%g 1500 | xargs touch')
        removed = [os.unlink(entry.path) for entry in os.scandir('folder')]
        len(removed), os.listdir('folder')",
        "(1500, [])",
    );
}

#[test]
fn a_folder_keeps_and_hands_down_set_group_id() {
    assert_as_on_disk(
        "sh('mkdir top; chmod 2775 top; mkdir top/sub; touch top/file; stat -c %a top top/*')",
        "2775\n644\n2755\n",
    );
}

#[test]
fn a_folder_that_got_set_group_id_outside_hands_it_down() {
    for place in Place::BOTH {
        let world = World::with_secret();
        world.shell("mkdir top; chmod 2775 top").ok();
        let script = "sh('mkdir top/sub; chmod g-w top; stat -c %a top top/sub')";
        Side::start(&world, place).expect(script, "2755\n2755\n");
    }
}

#[test]
fn an_open_file_can_be_changed_after_its_name_is_gone() {
    assert_as_on_disk(
        "
        file = os.open('file', os.O_RDWR | os.O_CREAT)
        os.write(file, b'one two')
        os.unlink('file')
        write('file', 'another')
        os.fchmod(file, 0o640)
        os.ftruncate(file, 3)
        os.utime(file, (5, 7))
        status = os.fstat(file)
        oct(status.st_mode), status.st_nlink, status.st_mtime, read(f'/proc/self/fd/{file}')",
        "('0o100640', 0, 7.0, 'one')",
    );
}

#[test]
fn cp_keeps_the_mode_and_the_time_also_under_the_name_of_a_source() {
    for place in Place::BOTH {
        let world = World::with_secret().file("text", "PORT=1\n");
        world.write(".env.test", "PORT=2\n");
        world
            .shell("chmod 640 text; touch -d @1000000000.5 text")
            .ok();

        let mut inside = Side::start(&world, place);
        for name in ["copy", "k.pem", ".env.local", ".env.test"] {
            let describe = format!("stat -c '%n %a %.1Y' {name}; cat {name}");
            let expected = format!("{name} 640 1000000000.5\nPORT=1\n");
            inside.expect(&format!("sh(\"cp -p text {name}; {describe}\")"), &expected);
            assert_eq!(world.shell(&describe).ok(), expected, "{place:?}");
        }
    }
}
