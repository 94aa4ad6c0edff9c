use std::thread;

use super::*;

const INITS: [&str; 2] = ["init", "init --object-format=sha256"];

/// Checks that `reader` has what git has for each of the files, and that these are `count` blobs.
fn assert_same(reader: &mut Reader, root: &Path, files: usize, count: usize) {
    let listing = git(root, "ls-files --stage -z");
    let mut compared = 0;
    for name in (0..files).map(name) {
        let mut expected = Vec::new();
        for line in listing.split('\0') {
            if line
                .split_once('\t')
                .is_some_and(|(_, other)| other == name)
            {
                let id = line.split(' ').nth(1).unwrap();
                expected.push(git(root, &format!("cat-file blob {id}")).into_bytes());
            }
        }
        assert_eq!(texts(reader, &root.join(&name)), expected, "{name}");
        compared += expected.len();
    }
    assert_eq!(compared, count);
}

#[test]
fn each_version_of_the_index_is_read_under_each_hash() {
    for init in INITS {
        let (scratch, root) = repository(init, 10);
        let mut reader = Reader::default();
        let meant = scratch.write("meant", "to be added");
        for (commands, version) in [
            ("status", 2),
            ("add --intent-to-add meant", 3),
            ("-c index.threads=3 update-index --index-version 4", 4),
            ("-c index.skipHash=true update-index --untracked-cache", 4),
        ] {
            git(&root, commands);

            assert_eq!(fs::read(root.join(".git/index")).unwrap()[7], version);
            assert_same(&mut reader, &root, 11, 10);
            assert!(texts(&mut reader, &meant).is_empty());
        }
    }
}

#[test]
fn a_name_that_is_too_long_for_its_length_field_is_passed_over() {
    let (_scratch, root) = repository("init", 3);
    let id = git(&root, &format!("rev-parse :{}", name(0)));
    let entry = format!("100644,{},{}a", id.trim(), "a/".repeat(2500));
    git(&root, &format!("update-index --add --cacheinfo {entry}"));

    for version in [2, 4] {
        git(&root, &format!("update-index --index-version {version}"));
        assert_same(&mut Reader::default(), &root, 3, 3);
    }
}

#[test]
fn deep_deltas_of_both_kinds_and_long_offsets_are_read() {
    for (init, by_distance) in [(INITS[0], true), (INITS[0], false), (INITS[1], false)] {
        let (_scratch, root) = repository(init, 40);
        let setting = format!("-c repack.useDeltaBaseOffset={by_distance}");
        git(
            &root,
            &format!("{setting} repack -adf --depth=4095 --window=50"),
        );
        let pack = pack_file(&root, "pack").display().to_string();
        assert!(git(&root, &format!("verify-pack -s {pack}")).contains("length = 5"));
        assert!(git(&root, "count-objects").starts_with("0 objects"));
        assert_same(&mut Reader::default(), &root, 40, 40);

        let index = pack_file(&root, "idx");
        let length = index.metadata().unwrap().len();
        fs::remove_file(&index).unwrap();
        git(&root, &format!("index-pack --index-version=2,100 {pack}"));
        assert!(index.metadata().unwrap().len() > length);
        assert_same(&mut Reader::default(), &root, 40, 40);
    }
}

#[test]
fn several_packs_are_searched_and_a_collection_changes_nothing() {
    let (scratch, root) = repository("init", 3);
    for number in 3..6 {
        git(&root, "repack -d");
        scratch.write(&name(number), &text(number));
        git(&root, "add .; commit -m More");
    }
    assert_same(&mut Reader::default(), &root, 6, 6);

    git(&root, "gc --aggressive; multi-pack-index write");
    assert_same(&mut Reader::default(), &root, 6, 6);
}

#[test]
fn a_split_index_adds_replaces_and_deletes() {
    for (init, version) in [(INITS[0], 2), (INITS[1], 4)] {
        let (scratch, root) = repository(init, 200);
        git(&root, "config splitIndex.maxPercentChange 100");
        git(&root, &format!("update-index --index-version {version}"));
        git(&root, "update-index --split-index");
        scratch.write(&name(3), "replaced");
        scratch.write(&name(200), "added");
        git(&root, "add .; rm -r --cached src/1");

        assert!(git(&root, "rev-parse --shared-index-path").contains("sharedindex"));
        assert_same(&mut Reader::default(), &root, 201, 134);
    }
}

#[test]
fn a_file_below_a_folder_of_a_sparse_index_is_found() {
    for init in INITS {
        let (scratch, root) = repository(init, 6);
        scratch.write("src/1/deep/er", "deep");
        git(&root, "add .; commit -m Two; gc");
        git(&root, "sparse-checkout set --sparse-index src/0");
        assert!(git(&root, "ls-files --sparse").contains("src/1/\n"));
        fs::create_dir_all(root.join("src/1/deep")).unwrap();
        fs::create_dir_all(root.join("src/2")).unwrap();

        assert_eq!(fresh_texts(&root.join("src/1/deep/er")), [b"deep"]);
        assert!(fresh_texts(&root.join("src/1/deep")).is_empty());
        assert_same(&mut Reader::default(), &root, 8, 6);
    }
}

#[test]
fn each_side_of_a_conflict_is_read() {
    let (scratch, root) = repository("init -b main", 2);
    scratch.write(&name(0), "theirs");
    git(&root, "switch -c other; commit -am Theirs; switch main");
    scratch.write(&name(0), "ours");
    git(&root, "commit -am Ours");
    assert_eq!(try_git(&root, "merge other"), None);

    assert_same(&mut Reader::default(), &root, 2, 4);
}

#[test]
fn a_linked_working_tree_has_its_own_index_and_needs_its_repository_shown() {
    let (scratch, root) = repository("init", 3);
    let linked = scratch.path("~/linked");
    git(&root, "worktree add ../linked");
    git(&linked, &format!("rm --cached {}", name(0)));

    assert_same(&mut Reader::default(), &linked, 3, 2);
    assert_same(&mut Reader::default(), &root, 3, 3);
    for shown in [linked.clone(), root.join(".git/worktrees")] {
        let staged = crate::git::staged(&linked.join(name(1)), |folder| folder.starts_with(&shown));
        assert_eq!(staged, None);
    }
}

#[test]
fn a_submodule_and_a_nested_repository_answer_for_their_own_files() {
    let (_library, library) = repository("init", 2);
    let (_scratch, root) = repository("init", 1);
    let source = library.display();
    git(
        &root,
        &format!("-c protocol.file.allow=always submodule add {source} module"),
    );
    git(&root, &format!("clone {source} nested"));

    assert_same(&mut Reader::default(), &root.join("module"), 2, 2);
    assert_same(&mut Reader::default(), &root.join("nested"), 2, 2);
    assert!(fresh_texts(&root.join("module")).is_empty());

    // Git passes by a folder that only has the name.
    fs::create_dir(root.join("src/.git")).unwrap();
    assert_same(&mut Reader::default(), &root, 1, 1);
}

#[test]
fn a_change_counts_at_once_after_an_answer_has_been_remembered() {
    let (scratch, root) = repository("init", 1);
    let mut reader = Reader::default();
    let path = scratch.write("folder/file", "one");
    for (commands, is_staged) in [
        ("add folder", true),
        ("rm -r --cached folder", false),
        ("add folder", true),
        ("init folder", false),
        ("-C folder add file", true),
    ] {
        // An answer is remembered only once the files' times can show a further change.
        loop {
            texts(&mut reader, &path);
            let known = reader.files.take(&path);
            if reader.files.put(known).is_current() {
                break;
            }
            thread::yield_now();
        }
        git(&root, commands);

        assert_eq!(
            !texts(&mut reader, &path).is_empty(),
            is_staged,
            "{commands}"
        );
    }
}

#[test]
fn files_are_listed_by_the_start_of_their_own_names() {
    let (scratch, root) = repository("init", 1);
    for name in [
        "app.ts",
        "app.d/other",
        "apple.ts",
        "web/app.a.js",
        "web/my-app.js",
    ] {
        scratch.write(name, "");
    }
    git(&root, "add .");
    let sight = WholeFolders(|_: &Path| true);

    let all = Reader::default().named_like(&root, b"app.", &sight);
    let some = Reader::default().named_like(&root.join("web"), b"app.", &sight);

    assert_eq!(all.paths, [root.join("app.ts"), root.join("web/app.a.js")]);
    assert_eq!(some.paths, [root.join("web/app.a.js")]);
}
