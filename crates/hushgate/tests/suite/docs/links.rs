//! Checks that the pages lead to files and headings that exist.

use std::fs;
use std::path::PathBuf;

use regex::Regex;

use super::{pages, root};

fn all_pages() -> Vec<PathBuf> {
    let mut all = pages();
    for name in ["ARCHITECTURE.md", "CONTRIBUTING.md", "SECURITY.md"] {
        all.push(root().join(name));
    }
    all
}

/// Lists the anchors that GitHub gives to the headings of `page`.
fn anchors(page: &str) -> Vec<String> {
    let mut anchors = Vec::new();
    for line in page.lines().filter(|line| line.starts_with('#')) {
        let mut anchor = line.trim_start_matches(['#', ' ']).to_lowercase();
        anchor.retain(|letter| letter.is_alphanumeric() || " -_".contains(letter));
        anchors.push(anchor.replace(' ', "-"));
    }
    anchors
}

#[test]
fn every_link_has_its_target() {
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]+))?\)").unwrap();
    let mut count = 0;
    for page in all_pages() {
        let text = fs::read_to_string(&page).unwrap();
        for found in link.captures_iter(&text) {
            let target = match &found[1] {
                "" => page.clone(),
                path => page.with_file_name(path),
            };
            assert!(target.exists(), "{}: {}", page.display(), &found[0]);
            if let Some(anchor) = found.get(2) {
                let anchors = anchors(&fs::read_to_string(target).unwrap());
                let anchor = anchor.as_str().to_owned();
                assert!(
                    anchors.contains(&anchor),
                    "{}: {}",
                    page.display(),
                    &found[0]
                );
            }
            count += 1;
        }
    }
    assert!(count >= 100, "{count}");
}
