//! Writes the profile that sandbox-exec enforces. In a profile, a later rule wins.

use std::path::{Path, PathBuf};

use crate::sandbox::Plan;
use crate::sandbox::protected::IN_GIT;

/// The rules that do not depend on the plan.
const PREAMBLE: &str = r#"(version 1)
(allow default)
(deny file-write* appleevent-send lsopen job-creation ipc-posix-shm-read-data file-link)
(deny process-info* signal)
(allow process-info* signal (target same-sandbox))
(allow ipc-posix-shm-read-data (ipc-posix-name-regex #"^(apple|com\.apple)"))
(allow file-write* (regex #"^/dev/(null|zero|tty.*|ptmx|fd/.*)$"))
(deny file-ioctl (ioctl-command TIOCSTI))
"#;

/// The rules for a sandbox that may reach any host, but no local socket except the resolver's.
const OPEN_NETWORK: &str = r#"(deny network-outbound (remote unix-socket))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
"#;

/// The folders beside the home folder in which people keep their own files.
const PERSONAL_FOLDERS: &[&str] = &["/Volumes", "/private/tmp"];

/// Returns the profile for `plan`, in which the `protected` paths cannot be changed and the
/// `sources` cannot be opened.
///
/// sandbox-exec compares real paths, so each path goes through `resolve`. Nothing else here looks
/// at the disk.
pub fn text(
    plan: &Plan,
    protected: &[PathBuf],
    sources: &[PathBuf],
    resolve: fn(&Path) -> PathBuf,
) -> String {
    let mut profile = Profile {
        text: PREAMBLE.to_owned(),
        resolve,
    };
    profile.limit_network(plan.start.confined_port);

    profile.add_below("deny file-read-data", &[&plan.home]);
    profile.add_below("deny file-read-data", PERSONAL_FOLDERS);
    profile.add_below("allow file-read-data", &plan.read_only);
    profile.add_below("allow file-read-data", &plan.layered);
    profile.add_below("allow file-read-data file-write*", &plan.projects);
    profile.add_below("allow file-read-data file-write*", &[&plan.own_home]);
    profile.add_below("allow file-read-data file-write*", &plan.writable_files);

    profile.add_below("deny file-write*", protected);
    // Renaming a folder above a file would take that out from under its rule.
    for path in protected.iter().chain(sources) {
        for above in path.ancestors() {
            profile.add("deny file-write-unlink", "literal", above);
        }
    }
    profile.protect_every_repository();

    for path in sources.iter().chain(&plan.hidden) {
        profile.add("deny file-read-data file-write*", "literal", path);
    }
    profile.text
}

/// A profile that is being written.
struct Profile {
    text: String,
    resolve: fn(&Path) -> PathBuf,
}

impl Profile {
    fn limit_network(&mut self, confined_port: Option<u16>) {
        match confined_port {
            Some(port) => {
                self.text += "(deny network-outbound)\n";
                self.text +=
                    &format!("(allow network-outbound (remote ip \"localhost:{port}\"))\n");
            }
            None => self.text += OPEN_NETWORK,
        }
    }

    /// Refuses changes to any `.git`, and to what decides in one what git runs.
    fn protect_every_repository(&mut self) {
        let names = IN_GIT.join("|");
        self.text +=
            &format!(r#"(deny file-write* (regex #"/\.git$" #"/\.git/(.*/)?({names})(/|$)"))"#);
        self.text += "\n";
    }

    /// Adds a rule for each of `paths` and all that is below it.
    fn add_below(&mut self, verdict: &str, paths: &[impl AsRef<Path>]) {
        for path in paths {
            self.add(verdict, "subpath", path.as_ref());
        }
    }

    fn add(&mut self, verdict: &str, filter: &str, path: &Path) {
        let real = (self.resolve)(path);
        let quoted = real
            .to_string_lossy()
            .replace('\\', "\\\\")
            .replace('"', "\\\"");
        self.text += &format!("({verdict} ({filter} \"{quoted}\"))\n");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refusals_in_the_project_come_after_all_that_is_allowed() {
        let mut plan = Plan::below("/".as_ref());
        plan.read_only = vec!["/home/sdk".into()];
        plan.hidden = vec!["/home/sdk/.env".into()];
        plan.layered = vec!["/home/cache".into()];
        plan.writable_files = vec!["/home/login".into()];
        let protected = ["/project/.claude".into()];
        let sources = ["/project/id.key".into()];

        let profile = text(&plan, &protected, &sources, Path::to_path_buf);

        let rules = r#"(deny file-read-data (subpath "/home"))
(deny file-read-data (subpath "/Volumes"))
(deny file-read-data (subpath "/private/tmp"))
(allow file-read-data (subpath "/home/sdk"))
(allow file-read-data (subpath "/home/cache"))
(allow file-read-data file-write* (subpath "/project"))
(allow file-read-data file-write* (subpath "/own-home"))
(allow file-read-data file-write* (subpath "/home/login"))
(deny file-write* (subpath "/project/.claude"))
(deny file-write-unlink (literal "/project/.claude"))
(deny file-write-unlink (literal "/project"))
(deny file-write-unlink (literal "/"))
(deny file-write-unlink (literal "/project/id.key"))
(deny file-write-unlink (literal "/project"))
(deny file-write-unlink (literal "/"))
(deny file-write* (regex #"/\.git$" #"/\.git/(.*/)?(hooks|config|config.worktree|commondir|gitdir)(/|$)"))
(deny file-read-data file-write* (literal "/project/id.key"))
(deny file-read-data file-write* (literal "/home/sdk/.env"))
"#;
        assert_eq!(profile, [PREAMBLE, OPEN_NETWORK, rules].concat());
    }

    #[test]
    fn a_confined_sandbox_reaches_only_the_broker() {
        let mut plan = Plan::below("/".as_ref());
        plan.start.confined_port = Some(4000);

        let profile = text(&plan, &[], &[], Path::to_path_buf);

        let network: Vec<_> = profile
            .lines()
            .filter(|line| line.contains("network"))
            .collect();
        assert_eq!(
            network,
            [
                "(deny network-outbound)",
                r#"(allow network-outbound (remote ip "localhost:4000"))"#
            ]
        );
    }

    #[test]
    fn a_files_name_cannot_add_a_rule() {
        let source = PathBuf::from(r#"/a\")) (allow default) ;"#);

        let profile = text(
            &Plan::below("/".as_ref()),
            &[],
            &[source],
            Path::to_path_buf,
        );

        let expected =
            r#"(deny file-read-data file-write* (literal "/a\\\")) (allow default) ;"))"#;
        assert_eq!(profile.lines().last(), Some(expected));
    }

    #[test]
    fn rules_name_real_paths() {
        fn in_private(path: &Path) -> PathBuf {
            Path::new("/private").join(path.strip_prefix("/").unwrap())
        }

        let profile = text(&Plan::below("/tmp".as_ref()), &[], &[], in_private);

        assert!(profile.contains(r#"(deny file-read-data (subpath "/private/tmp/home"))"#));
    }
}
