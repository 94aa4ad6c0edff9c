//! Checks the `project_dir` that every tool takes.

use std::path::{Path, PathBuf};

use hushgate_platform::failure::Failure;

/// The names that make a folder a project, if it holds one of them.
const SIGNS: [&str; 14] = [
    ".git",
    "package.json",
    "Cargo.toml",
    "go.mod",
    "pyproject.toml",
    "Gemfile",
    "pom.xml",
    "build.gradle",
    "Makefile",
    "CMakeLists.txt",
    ".env",
    "composer.json",
    "requirements.txt",
    "setup.py",
];

/// Returns the real path of `project_dir`, if that is the absolute path of a project.
pub fn directory(project_dir: &str) -> Result<PathBuf, Failure> {
    let path = Path::new(project_dir);
    if !path.is_absolute() {
        return Err(Failure::new("project_dir must be an absolute path"));
    }

    // With `..` or a link in it, the folders above it would not be the project's.
    let real = match path.canonicalize() {
        Ok(real) if real.is_dir() => real,
        _ => {
            return Err(Failure::new(format_args!(
                "project_dir {project_dir} is not a directory"
            )));
        }
    };

    if !SIGNS.iter().any(|sign| real.join(sign).exists()) {
        let signs = SIGNS.join(" ");
        return Err(Failure::new(format_args!(
            "project_dir {project_dir} is not a project: it holds none of {signs}"
        )));
    }
    Ok(real)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(project_dir: &str) -> String {
        directory(project_dir).unwrap_err().to_string()
    }

    #[test]
    fn only_the_absolute_path_of_a_project_is_taken() {
        let package = env!("CARGO_MANIFEST_DIR");
        let real = Path::new(package).canonicalize().unwrap();

        assert_eq!(directory(&format!("{package}/src/..")).unwrap(), real);
        assert!(refusal(".").ends_with("must be an absolute path"));
        assert!(refusal(&format!("{package}/Cargo.toml")).ends_with("is not a directory"));
        assert!(refusal(&format!("{package}/src")).contains("is not a project"));
    }
}
