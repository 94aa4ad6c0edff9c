//! Makes the view of a source or a variable: its text, with a stand-in for each withheld value.
//!
//! Security property: a view is returned only after its values are admitted and kept.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hushgate_core::Secret;
use hushgate_formats::{classify, spans};
use hushgate_inventory::{Error, files};
use hushgate_platform::log::{self, Cause, debug};

use super::passing::Located;
use super::scanned_file::ScannedFile;
use super::{Environment, StandIns};

/// How long the sources are trusted not to have changed from outside.
const CATCH_UP_INTERVAL: Duration = Duration::from_millis(50);
const IS_NOT_TEXT: &str =
    "it holds a value and is not text, so it cannot be shown; save it as UTF-8";

/// The last view of each source.
pub(super) struct Views {
    by_path: HashMap<PathBuf, LastView>,
    caught_up: Instant,
}

struct LastView {
    /// The source as it was on the disk.
    bytes: Secret,
    view: Vec<u8>,
}

impl Views {
    pub(super) fn new() -> Self {
        Self {
            by_path: HashMap::new(),
            caught_up: Instant::now(),
        }
    }

    /// Returns the source at `path` as it was when its view was last made.
    pub(super) fn last_bytes(&self, path: &Path) -> Option<&[u8]> {
        Some(self.by_path.get(path)?.bytes.expose())
    }

    /// Returns the last view of every source.
    pub(super) fn all(&self) -> impl Iterator<Item = &[u8]> {
        self.by_path.values().map(|last| last.view.as_slice())
    }
}

impl StandIns {
    /// Judges all that is known at the start together, and then puts stand-ins into `environment`
    /// and each of `files`. A file that cannot be shown becomes empty.
    pub fn begin(
        &mut self,
        environment: &mut Environment,
        files: &mut [(PathBuf, Vec<u8>)],
    ) -> Result<(), Error> {
        let _hold = log::hold();
        let no_path = Path::new("");
        environment.retain(|name, value| !classify::is_environment_record(name, value));

        let variables = self.scan_environment(environment);
        let mut scanned_files = Vec::new();
        for (path, bytes) in files.iter() {
            scanned_files.push(self.scan_file(path, bytes)?);
        }

        let mut found = Vec::new();
        for (_, scanned) in &variables {
            found.extend(Located::all(no_path, scanned));
        }
        for ((path, _), scanned) in files.iter().zip(&scanned_files) {
            found.extend(Located::all(path, scanned));
        }
        self.admit(&found)?;

        for (name, scanned) in variables {
            // The text of a variable is `NAME=value`.
            let value = self.render(no_path, &scanned).split_off(name.len() + 1);
            environment.insert(name, OsString::from_vec(value));
        }
        for ((path, bytes), mut scanned) in files.iter_mut().zip(scanned_files) {
            // A file may have a copy of a value that was first seen just now.
            if self.shows_a_copy(&self.render(path, &scanned)) {
                scanned = self.scan_file(path, bytes)?;
                self.admit(&Vec::from_iter(Located::all(path, &scanned)))?;
            }
            *bytes = self
                .keep_and_render(path, bytes, &scanned)?
                .unwrap_or_default();
        }
        self.git_index.has_begun = true;
        Ok(())
    }

    /// Returns the source at `path`, which has these `bytes`, as the agent sees it.
    pub fn view(&mut self, path: &Path, bytes: &[u8]) -> Result<Vec<u8>, Error> {
        if let Some(view) = self.unchanged_view(path, bytes) {
            return Ok(view);
        }

        let _hold = log::hold();
        let scanned = self.scan_file(path, bytes)?;
        self.admit_and_view(path, bytes, &scanned)
    }

    /// Tells whether the view of a source with these `bytes` differs from them, or cannot be made.
    pub fn hides_something(&mut self, path: &Path, bytes: &[u8]) -> bool {
        !self.view(path, bytes).is_ok_and(|view| view == bytes)
    }

    /// Learns the values that were put into known sources from outside, so that their copies are
    /// covered. It reads each source with `read`, unless it has just done so.
    pub fn catch_up(&mut self, read: impl Fn(&Path) -> Option<Vec<u8>>) {
        if self.views.caught_up.elapsed() <= CATCH_UP_INTERVAL {
            return;
        }

        let paths: Vec<PathBuf> = self.views.by_path.keys().cloned().collect();
        for path in paths {
            if let Some(bytes) = read(&path)
                && let Err(error) = self.view(&path, &bytes)
            {
                debug!(
                    "could not catch up with a source",
                    path = path,
                    cause = Cause(&error)
                );
            }
        }
        self.views.caught_up = Instant::now();
    }

    /// Returns the last view of a source, if it still has these `bytes` and shows no value that has
    /// been withheld since.
    fn unchanged_view(&self, path: &Path, bytes: &[u8]) -> Option<Vec<u8>> {
        let last = self.views.by_path.get(path)?;
        if last.bytes.expose() != bytes || self.shows_a_copy(&files::decode_source(&last.view)) {
            return None;
        }
        Some(last.view.clone())
    }

    fn shows_a_copy(&self, view: &[u8]) -> bool {
        !self.copy_matcher().copies(view).is_empty()
    }

    /// Judges the values that were `scanned` in one source, and returns its view.
    fn admit_and_view(
        &mut self,
        path: &Path,
        bytes: &[u8],
        scanned: &ScannedFile,
    ) -> Result<Vec<u8>, Error> {
        self.admit(&Vec::from_iter(Located::all(path, scanned)))?;
        let view = self.keep_and_render(path, bytes, scanned)?;
        view.ok_or_else(|| Error::Unusable {
            path: path.to_owned(),
            reason: IS_NOT_TEXT.to_owned(),
        })
    }

    /// Keeps a source's values and returns its view, or `None` if that would change what is not
    /// text.
    fn keep_and_render(
        &mut self,
        path: &Path,
        bytes: &[u8],
        scanned: &ScannedFile,
    ) -> Result<Option<Vec<u8>>, Error> {
        let text = self.render(path, scanned);
        let view = if text == *files::decode_source(bytes) {
            bytes.to_vec()
        } else if files::decodes_exactly(bytes) && (scanned.is_env_file || files::is_text(&text)) {
            files::encode_like(bytes, &text)
        } else {
            debug!(
                "cannot show a source that holds a value and is not text",
                path = path
            );
            return Ok(None);
        };

        self.keep(path, bytes, scanned)?;
        let last = LastView {
            bytes: Secret::new(bytes),
            view: view.clone(),
        };
        self.views.by_path.insert(path.to_owned(), last);
        Ok(Some(view))
    }

    /// Returns the text that was `scanned`, with a stand-in for each value that does not pass.
    fn render(&self, path: &Path, scanned: &ScannedFile) -> Vec<u8> {
        let mut replacements = Vec::new();
        for occurrence in &scanned.occurrences {
            if !self.is_passing(path, occurrence) {
                let stand_in = self.stand_in_of(occurrence);
                replacements.push((occurrence.range.clone(), stand_in));
            }
        }
        spans::replaced(&scanned.text, replacements).to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::super::test_project::{TestProject, value};

    #[test]
    fn a_view_differs_from_its_source_only_in_the_values() {
        let project = TestProject::new();
        let secret = value(1);
        project.write(
            ".env",
            &format!("# Keys\nPORT=80\nAPI_KEY='{secret}' # ours\n"),
        );
        let mut stand_ins = project.shield();

        let stand_in = stand_ins.state.stand_in_for(secret.as_bytes());
        assert_eq!(
            project.view(&mut stand_ins, ".env"),
            format!("# Keys\nPORT=80\nAPI_KEY='{stand_in}' # ours\n")
        );
    }

    #[test]
    fn a_view_is_made_again_when_it_shows_a_value_that_was_withheld_later() {
        let project = TestProject::new();
        let secret = ["velvet", "orchard", "71", "lantern"].join("-");
        let mut stand_ins = project.shield();
        project.write("a.env", &format!("BUILD_NAME={secret}\n"));
        assert!(project.view(&mut stand_ins, "a.env").contains(&secret));

        project.write("b.env", &format!("API_KEY={secret}\n"));
        project.view(&mut stand_ins, "b.env");

        assert!(!project.view(&mut stand_ins, "a.env").contains(&secret));
    }

    #[test]
    fn a_source_is_not_shown_if_its_values_cannot_be_kept() {
        let project = TestProject::new();
        let mut stand_ins = project.shield();
        let kept = project.context().data_folder().unwrap().join("kept");
        std::fs::create_dir_all(kept.parent().unwrap()).unwrap();
        std::fs::write(kept, "not a folder").unwrap();

        let text = format!("API_KEY={}\n", value(1));
        assert!(
            stand_ins
                .view(&project.path(".env"), text.as_bytes())
                .is_err()
        );
        assert!(stand_ins.hides_something(&project.path(".env"), text.as_bytes()));
    }
}
