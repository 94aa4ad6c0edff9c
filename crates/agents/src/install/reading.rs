//! Reads a client's files of settings, either to edit them or only to look at them.

use std::path::Path;

use hushgate_core::text::line_at;
use hushgate_inventory::Error;
use hushgate_inventory::files::{self, Content};
use hushgate_platform::log::debug;
use serde_json::Value;

use super::InstallError;

/// A file as it is before it is edited.
pub(super) struct Original {
    /// Its bytes, if there is a file.
    pub bytes: Option<Vec<u8>>,
    /// Its text, which is empty if there is no file.
    pub text: String,
}

impl Original {
    /// Reads the file at `path`, and refuses one whose text would not be written back the same.
    pub fn read(path: &Path) -> Result<Self, InstallError> {
        let bytes = current_bytes(path)?;
        let text = files::decode(bytes.as_deref().unwrap_or_default()).into_owned();

        if let Some(bytes) = &bytes {
            if *bytes != files::encode_like(bytes, text.as_bytes()) {
                return Err(InstallError::settings(path, "not valid UTF-8"));
            }
            debug!("opened a file of settings", path = path);
        }
        Ok(Self { bytes, text })
    }
}

/// Returns the bytes of the file at `path`, if anything is there. It must be a regular file.
pub(super) fn current_bytes(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match files::read(path)? {
        Content::Bytes(bytes) => Ok(Some(bytes.to_vec())),
        Content::Absent if !path.exists() => Ok(None),
        Content::Absent | Content::Pipe => Err(Error::Unusable {
            path: path.to_owned(),
            reason: "not a regular file".to_owned(),
        }),
    }
}

/// Reads a client's settings in JSON or TOML. They are null if there is no regular file.
pub(crate) fn settings(path: &Path) -> Result<Value, InstallError> {
    let Content::Bytes(bytes) = files::read(path)? else {
        return Ok(Value::Null);
    };

    debug!("read a client's settings", path = path);
    parse_settings(path, &files::decode(&bytes))
}

/// Parses `text` as TOML if `path` is named so, and otherwise as JSON that may have comments.
///
/// It logs nothing, because the guard calls it with a path that the agent wrote.
pub(crate) fn parse_settings(path: &Path, text: &str) -> Result<Value, InstallError> {
    let is_toml = path.extension().is_some_and(|end| end == "toml");
    let parsed = if is_toml {
        toml::from_str(text).map_err(|error| line_at(text, error.span()))
    } else {
        jsonc_parser::parse_to_serde_value(text, &Default::default())
            .map_err(|error| error.line_display())
    };

    parsed
        .map_err(|line| InstallError::settings(path, format!("line {line}: its syntax is broken")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{Project, VALUE};

    #[test]
    fn the_name_of_a_file_tells_its_syntax() {
        let project = Project::new();
        let toml = project.write("a.toml", "on = true");
        let json = project.write("a.json", "{\"on\": true, // why\n}");

        assert_eq!(settings(&toml).unwrap(), json!({"on": true}));
        assert_eq!(settings(&json).unwrap(), json!({"on": true}));
        assert!(settings(&toml.with_file_name("none")).unwrap().is_null());
    }

    #[test]
    fn broken_settings_are_told_by_their_line_and_not_quoted() {
        for (name, text) in [
            ("a.toml", format!("a = 1\nb = {VALUE}")),
            ("a.json", format!("{{\n\"b\": {VALUE}}}")),
        ] {
            let error = parse_settings(Path::new(name), &text).unwrap_err();

            assert!(error.to_string().contains("line 2: its syntax is broken"));
            assert!(!error.to_string().contains(VALUE));
        }
    }

    #[test]
    fn what_could_not_be_written_back_is_not_opened() {
        let project = Project::new();
        let path = project.write("latin.json", "");
        std::fs::write(&path, b"{\"a\": \"\xe9\"}").unwrap();

        let latin = Original::read(&path).err().unwrap();
        let folder = Original::read(&project.context.directory).err().unwrap();

        assert!(latin.to_string().contains("not valid UTF-8"));
        assert!(folder.to_string().contains("not a regular file"));
    }
}
