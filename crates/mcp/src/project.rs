//! The `project_dir` rule.

use std::path::{Path, PathBuf};

use hushgate_platform::failure::Failure;

const SIGNS: &str = ".git package.json Cargo.toml go.mod pyproject.toml Gemfile pom.xml build.gradle Makefile \
                     CMakeLists.txt .env composer.json requirements.txt setup.py";

pub fn directory(project_dir: &str) -> Result<PathBuf, Failure> {
    let path = Path::new(project_dir);
    if !path.is_absolute() {
        return Err(Failure::new("project_dir must be an absolute path"));
    }
    // With `..` or a link in it, the folders above it would not be the project's.
    let real = path.canonicalize().ok().filter(|real| real.is_dir());
    let real = real.ok_or_else(|| {
        Failure::new(format_args!("project_dir {project_dir} is not a directory"))
    })?;
    if !SIGNS.split(' ').any(|sign| real.join(sign).exists()) {
        return Err(Failure::new(format_args!(
            "project_dir {project_dir} is not a project: it holds none of {SIGNS}"
        )));
    }
    Ok(real)
}
