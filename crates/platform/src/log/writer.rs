//! Masks the lines of the log, and writes them.

use std::io::Write;
use std::time::SystemTime;

use hushgate_core::Secret;
use hushgate_redact::{Builder, Labels, Masker, Role};

use super::detail::{Detail, Text};

/// A place that lines are written to.
pub(super) type Sink = Box<dyn Write + Send>;

/// One line of the log, before it is masked.
pub(super) struct Line {
    time: SystemTime,
    module: &'static str,
    sentence: &'static str,
    details: Vec<(&'static str, Text)>,
}

impl Line {
    pub(super) fn new(
        module: &'static str,
        sentence: &'static str,
        details: &[(&'static str, &dyn Detail)],
    ) -> Self {
        let mut texts = Vec::new();
        for (name, detail) in details {
            texts.push((*name, detail.text()));
        }
        Self {
            time: SystemTime::now(),
            module,
            sentence,
            details: texts,
        }
    }

    /// Returns the masked text of the line, with its line break.
    fn render(&self, masker: &Masker) -> String {
        let time = humantime::format_rfc3339_millis(self.time);
        let process = std::process::id();
        let module = self.module.trim_start_matches("hushgate_");
        let mut line = format!("{time} hushgate[{process}] {module}: {}", self.sentence);
        for (name, text) in &self.details {
            line.push_str(&format!(" {name}={}", render_text(text, masker)));
        }
        line + "\n"
    }
}

fn render_text(text: &Text, masker: &Masker) -> String {
    match text {
        Text::Own(text) => text.clone(),
        Text::Foreign(bytes) => {
            // Quoting comes last, because its escapes could hide a value from the masker.
            let masked = masker.mask(bytes, &mut Labels::new());
            format!("{:?}", String::from_utf8_lossy(&masked))
        }
        Text::List(texts) => {
            let rendered: Vec<_> = texts.iter().map(|text| render_text(text, masker)).collect();
            format!("[{}]", rendered.join(", "))
        }
    }
}

/// Keeps the values to mask and the lines that wait, and writes to the sinks.
pub(super) struct Writer {
    sinks: Vec<Sink>,
    /// Each value to mask, after its key.
    withheld: Vec<(String, Secret)>,
    /// The masker for `withheld`. It is built when a line first needs it.
    masker: Option<Masker>,
    /// How many holds there are. Lines wait while there is one.
    holds: usize,
    waiting: Vec<Line>,
}

impl Writer {
    pub(super) fn new(sinks: Vec<Sink>) -> Self {
        Self {
            sinks,
            withheld: Vec::new(),
            masker: None,
            holds: 0,
            waiting: Vec::new(),
        }
    }

    /// Masks `value` in the lines that wait, and in all later ones.
    pub(super) fn withhold(&mut self, key: &str, value: &[u8]) {
        let is_known = self
            .withheld
            .iter()
            .any(|(_, known)| known.expose() == value);
        if !is_known {
            self.withheld.push((key.to_owned(), Secret::new(value)));
            self.masker = None;
        }
    }

    /// Makes lines wait until the matching [`Self::release`].
    pub(super) fn hold(&mut self) {
        self.holds += 1;
    }

    /// Ends one hold, and writes the lines that wait if it was the last.
    pub(super) fn release(&mut self) {
        self.holds = self.holds.saturating_sub(1);
        self.flush();
    }

    /// Writes `line`, or keeps it if the log is held.
    pub(super) fn add(&mut self, line: Line) {
        self.waiting.push(line);
        self.flush();
    }

    fn flush(&mut self) {
        if self.holds > 0 || self.waiting.is_empty() {
            return;
        }
        let masker = self
            .masker
            .get_or_insert_with(|| masker_for(&self.withheld));
        for line in self.waiting.drain(..) {
            let text = line.render(masker);
            for sink in &mut self.sinks {
                // The work goes on without its log. One write keeps each process's lines whole.
                let _ = sink.write_all(text.as_bytes());
            }
        }
    }
}

fn masker_for(withheld: &[(String, Secret)]) -> Masker {
    let mut builder = Builder::default();
    for (key, value) in withheld {
        builder.secret(key, value.expose(), Role::Value);
    }
    builder.build()
}

#[cfg(test)]
mod tests {
    use std::io;
    use std::path::PathBuf;

    use tempfile::NamedTempFile;

    use super::super::Name;
    use super::*;

    const VALUE: &str = "fakeZq81Lm42Xw";

    struct Log {
        writer: Writer,
        file: NamedTempFile,
    }

    impl Log {
        fn new() -> Self {
            let file = NamedTempFile::new().unwrap();
            let writer = Writer::new(vec![Box::new(file.reopen().unwrap())]);
            Self { writer, file }
        }

        fn add(&mut self, detail: &dyn Detail) {
            let line = Line::new("hushgate_reader", "read", &[("it", detail)]);
            self.writer.add(line);
        }

        fn text(&self) -> String {
            std::fs::read_to_string(self.file.path()).unwrap()
        }
    }

    #[test]
    fn a_line_names_its_module_and_its_details() {
        let mut log = Log::new();
        log.add(&vec![Some(7_usize), None]);
        assert!(log.text().ends_with("] reader: read it=[7, none]\n"));
    }

    #[test]
    fn a_withheld_value_is_masked_in_names_paths_and_causes() {
        let path = PathBuf::from(format!("/tmp/{VALUE}.txt"));
        let error = io::Error::other(format!("no host {VALUE}.test"));
        let details: [&dyn Detail; 4] = [&Name(VALUE), &path, &error, &vec![&path]];
        for detail in details {
            let mut control = Log::new();
            control.add(detail);
            assert!(control.text().contains(VALUE));

            let mut log = Log::new();
            log.writer.withhold("KEY", VALUE.as_bytes());
            log.add(detail);
            assert!(!log.text().contains(VALUE));
            assert!(log.text().contains("KEY]"));
        }
    }

    #[test]
    fn a_value_that_is_found_during_a_hold_is_masked_in_earlier_lines() {
        let mut log = Log::new();
        log.writer.hold();
        log.writer.hold();
        log.add(&Name(VALUE));
        log.writer.release();
        assert_eq!(log.text(), "");

        log.writer.withhold("KEY", VALUE.as_bytes());
        log.writer.release();
        assert!(log.text().contains("KEY]") && !log.text().contains(VALUE));
    }

    #[test]
    fn an_unknown_token_is_masked_by_its_shape() {
        let token = format!("ghp_{}", "aB3dE6gH9".repeat(4));
        let mut log = Log::new();
        log.add(&Name(&token));
        assert!(log.text().contains("read it=") && !log.text().contains(&token));
    }

    #[test]
    fn a_name_cannot_forge_a_line_or_steer_the_terminal() {
        let mut log = Log::new();
        log.add(&Name("a\nb\x1b[2J"));
        assert!(log.text().ends_with(" it=\"a\\nb\\u{1b}[2J\"\n"));
    }
}
