use super::*;
use crate::scratch::Scratch;

/// A table, and the folder that its files are made in.
struct Table {
    nodes: Nodes,
    scratch: Scratch,
}

impl Table {
    fn new() -> Self {
        let scratch = Scratch::new();
        let nodes = Nodes::new("/p".as_ref(), &scratch.top().metadata().unwrap());
        Self { nodes, scratch }
    }

    /// Makes a folder on the disk, and looks it up under the name `text` in `folder`.
    fn folder(&mut self, folder: u64, text: &str) -> u64 {
        let path = self.scratch.path(&format!("{folder}-{text}"));
        std::fs::create_dir(&path).unwrap();
        self.look_up(folder, text, &path)
    }

    fn file(&mut self, folder: u64, text: &str) -> u64 {
        let path = self.scratch.write(&format!("{folder}-{text}"), "");
        self.look_up(folder, text, &path)
    }

    fn look_up(&mut self, folder: u64, text: &str, real: &Path) -> u64 {
        let id = self.nodes.add(&real.metadata().unwrap());
        self.nodes.attach(&name(folder, text), id);
        self.nodes.count_lookup(id).unwrap();
        id
    }
}

fn name(folder: u64, text: &str) -> Name {
    Name::new(folder, text.as_ref())
}

#[test]
fn a_node_has_the_number_of_its_inode_unless_that_is_taken() {
    let mut table = Table::new();
    let found = table.scratch.write("a", "").metadata().unwrap();

    let first = table.nodes.add(&found);
    let second = table.nodes.add(&found);

    assert_eq!(first, found.ino());
    assert_ne!(second, first);
    assert_eq!(table.nodes.get(second).unwrap().inode, found.ino());
    assert_eq!(table.nodes.of_file(&found), Some(second));
}

#[test]
fn a_node_lasts_until_each_lookup_is_forgotten() {
    let mut table = Table::new();
    let id = table.file(ROOT, "a");
    table.nodes.count_lookup(id).unwrap();

    table.nodes.forget(id, 1);
    assert_eq!(table.nodes.at("/p/a".as_ref()), Some(id));
    table.nodes.forget(id, 1);
    assert!(table.nodes.get(id).is_err());
    assert_eq!(table.nodes.known(&name(ROOT, "a")), Known::Nothing);

    table.nodes.forget(ROOT, u64::MAX);
    assert_eq!(table.nodes.paths(ROOT), [Path::new("/p")]);
}

#[test]
fn a_node_that_is_replaced_keeps_only_its_former_path() {
    let mut table = Table::new();
    let old = table.file(ROOT, "a");
    let new = table.file(ROOT, "b");

    assert_eq!(table.nodes.attach(&name(ROOT, "a"), new), Some(old));

    assert!(table.nodes.paths(old).is_empty());
    assert_eq!(table.nodes.former_path(old), Some(Path::new("/p/a")));
    // Forgetting the old node must not take the name from the new one.
    table.nodes.forget(old, 1);
    assert_eq!(table.nodes.paths(new), ["/p/b", "/p/a"].map(Path::new));
}

#[test]
fn a_folder_takes_what_is_below_it_along_and_is_never_within_itself() {
    let mut table = Table::new();
    let outer = table.folder(ROOT, "a");
    let inner = table.folder(outer, "x");
    let file = table.file(inner, "y");

    table.nodes.attach(&name(ROOT, "b"), outer);
    assert_eq!(table.nodes.paths(file), [Path::new("/p/b/x/y")]);
    assert_eq!(table.nodes.at("/p/a".as_ref()), None);

    table.nodes.attach(&name(inner, "loop"), outer);
    assert!(table.nodes.paths(file).is_empty());
}

#[test]
fn a_forgotten_folder_gives_back_its_watch_and_its_absent_names() {
    let mut table = Table::new();
    let folder = table.folder(ROOT, "a");
    table.nodes.set_watch(folder, Watch::On(7));
    assert!(table.nodes.note_absent(&name(folder, "missing")));

    assert_eq!(table.nodes.forget(folder, 1), Some(7));

    assert_eq!(table.nodes.absent, 0);
    assert_eq!(table.nodes.watched_by(7), None);
}

#[test]
fn two_nodes_of_one_folder_do_not_share_its_watch() {
    let mut table = Table::new();
    let first = table.folder(ROOT, "a");
    let second = table.folder(ROOT, "b");

    table.nodes.set_watch(first, Watch::On(7));
    table.nodes.set_watch(second, Watch::On(7));

    assert_eq!(table.nodes.watch_of(second), Watch::Missing);
    assert_eq!(table.nodes.watched_by(7), Some(first));
}
