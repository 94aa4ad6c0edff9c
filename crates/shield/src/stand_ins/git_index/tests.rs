use std::fs;

use super::super::test_project::{TestProject, value};
use super::super::{Shared, Stretch};
use super::*;

/// How much the kernel asks for at once.
const PIECE: usize = 128 << 10;

/// Returns a shield that withholds `value(1)`.
fn shield(project: &TestProject) -> StandIns {
    project.write(".env", &format!("API_KEY={}\n", value(1)));
    project.shield()
}

/// Reads the file at `path` as the view does, a piece at a time.
fn read_in_pieces(shared: &Shared, path: &Path) -> String {
    let bytes = fs::read(path).unwrap();
    let mut seen = Vec::new();
    for offset in (0..bytes.len()).step_by(PIECE) {
        let start = offset.saturating_sub(StandIns::MARGIN);
        let end = bytes.len().min(offset + PIECE + StandIns::MARGIN);
        let mut window = bytes[start..end].to_vec();
        let shown = offset - start..window.len().min(offset - start + PIECE);
        let stretch = Stretch {
            bytes: &window,
            inner: shown.clone(),
            is_whole: false,
        };
        shared.lock().discover(path, &stretch).unwrap();
        let copies = shared.find_copies(path, &window, |_| None);
        shared
            .lock()
            .mask_copies(path, &mut window, &copies, &shown);
        seen.extend_from_slice(&window[shown]);
    }
    String::from_utf8(seen).unwrap()
}

#[test]
fn a_large_log_with_a_value_on_each_line_is_covered_only_while_git_lacks_it() {
    let project = TestProject::new();
    let shared = shield(&project).share();
    let secret = value(1);
    let lines = (0..100_000).map(|line| format!("{line:06} GET /orders, with {secret}\n"));
    let log: String = lines.collect();
    project.write("app.log", &log);
    let path = project.path("app.log");

    project.git(&["add", "app.log"]);
    assert!(read_in_pieces(&shared, &path) == log);

    project.git(&["rm", "--quiet", "--cached", "app.log"]);
    let seen = read_in_pieces(&shared, &path);
    assert!(seen.len() == log.len() && !seen.contains(&secret));
}

#[test]
fn a_namesake_counts_as_soon_as_it_is_added() {
    let project = TestProject::new();
    let mut stand_ins = project.shield();
    let built = project.path("app.min.js");
    project.write("app.ts", &value(2));
    project.write("apple.ts", &value(2));

    project.git(&["add", "apple.ts"]);
    assert!(!stand_ins.git_has_in_namesake(&built, value(2).as_bytes()));
    project.git(&["add", "app.ts"]);
    assert!(stand_ins.git_has_in_namesake(&built, value(2).as_bytes()));
    assert!(!stand_ins.git_has_in_namesake(&built, value(3).as_bytes()));
}

#[test]
fn an_index_that_holds_a_withheld_value_is_not_read_in_this_run_or_the_next() {
    let project = TestProject::new();
    let mut stand_ins = shield(&project);
    let path = project.path("sample.env");
    project.write("sample.env", &value(2));
    project.git(&["add", "sample.env"]);
    assert!(stand_ins.git_has(&path, value(2).as_bytes()));

    project.write(&value(1), "");
    project.git(&["add", &value(1)]);

    assert!(!stand_ins.git_has(&path, value(2).as_bytes()));
    let mut next = project.shield_before_start(Default::default());
    assert!(!next.git_has(&path, value(2).as_bytes()));
}

#[test]
fn a_committed_value_passes_at_the_start_even_if_a_file_is_named_after_it() {
    let project = TestProject::new();
    project.write(".env", &format!("API_KEY={}\n", value(1)));
    project.write(&format!("{}.json", value(1)), "");
    project.git(&["add", "."]);

    assert!(
        project
            .view(&mut project.shield(), ".env")
            .contains(&value(1))
    );
}
