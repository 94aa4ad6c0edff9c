//! What a program's output, and the files that it makes, may hold.

use super::statement::Reader;
use super::{Command, Origin, Origins, Place, Word, located};

/// Their output is an answer, a count or a digest, not what they were given.
const OPAQUE: &str = "curl wget http https xh xhs grpcurl ssh dig psql mysql mariadb redis-cli mongosh sqlite3 gh aws \
                      gcloud az git npm pnpm yarn cargo make ls find stat file du wc test [ true false cd which date \
                      basename dirname realpath readlink mktemp cksum md5 md5sum shasum sha1sum sha256sum sha512sum \
                      rm mkdir touch chmod source . read unset sleep";
const PICKERS: &str = "grep egrep fgrep rg sed awk gawk";
/// What one of their operands holds ends up in another.
const COPIERS: &str =
    "cp mv ln install rsync tee dd tar zip 7z gzip bzip2 xz zstd openssl gpg age base64 split";
const ARCHIVERS: &str = "tar zip 7z";

impl Reader {
    pub fn output_of(&mut self, command: &Command) -> Word {
        let operands: Vec<&str> = command.operands().collect();
        let origins = match (command.program.as_str(), &operands[..]) {
            ("echo", _) => {
                let first = command
                    .arguments
                    .iter()
                    .position(|word| !word.text.starts_with('-'))
                    .unwrap_or(0);
                let mut line = Word::join(&command.arguments[first..], " ");
                line.append(Word::literal("\n"));
                return line;
            }
            ("pwd", _) => return Word::literal("${PWD}"),
            ("which", [program]) => return Word::literal(program),
            ("cat", []) => return command.input.clone(),
            ("printf", _) => command.origins(),
            ("set", []) if !command.arguments.is_empty() => Origins::new(),
            ("env" | "printenv" | "set" | "export" | "declare" | "typeset", [])
            | ("hushgate", ["env", ..]) => {
                let assigned = self
                    .variables
                    .values()
                    .flat_map(|value| value.origins.iter().cloned());
                assigned.chain([Place::Environment.into()]).collect()
            }
            ("printenv" | "declare" | "typeset", names) => {
                let named = |name: &&str| {
                    if name.contains('$') {
                        [Place::Environment.into()].into()
                    } else {
                        self.variable(name).origins
                    }
                };
                names.iter().flat_map(named).collect()
            }
            ("gh", ["auth", "token", ..]) => [Place::Variable("GH_TOKEN".to_owned()).into()].into(),
            ("git", ["show" | "diff" | "cat-file", names @ ..]) => {
                let files = names
                    .iter()
                    .map(|name| name.rsplit(':').next().unwrap_or(name));
                files
                    .flat_map(|name| self.script.file(&command.directory, name))
                    .collect()
            }
            ("docker", ["compose", .., "config"]) => self.script.file(&command.directory, ".env"),
            ("openssl", ["dgst" | "sha1" | "sha256" | "sha512" | "md5" | "rand", ..]) => {
                Origins::new()
            }
            ("export" | "local" | "readonly" | "set" | "hushgate" | "docker", _) => Origins::new(),
            _ if command.is(OPAQUE) => Origins::new(),
            _ => self.passed_through(command, &operands),
        };
        self.unknown(origins)
    }

    /// Any other program may print whatever it is given, and the files that it is told of.
    fn passed_through(&mut self, command: &Command, operands: &[&str]) -> Origins {
        let (directory, mut origins) = (&command.directory, command.origins());
        let is_excluded = |name: &str| {
            command
                .arguments
                .windows(2)
                .any(|pair| pair[1].text == name && super::is_among("--exclude -x", &pair[0].text))
        };
        let names = operands
            .iter()
            .map(|name| name.trim_start_matches("if=").trim_start_matches("of="));
        let names: Vec<&str> = names
            .filter(|name| name.len() < 256 && !is_excluded(name))
            .take(64)
            .collect();
        origins.extend(
            names
                .iter()
                .flat_map(|name| self.script.file(directory, name)),
        );
        if command.is(ARCHIVERS) && !command.leaves_out_env_files() {
            origins.extend(
                names
                    .iter()
                    .map(|name| Origin::from(Place::Folder(located(directory, name)))),
            );
        }
        if command.is("jq")
            && names
                .first()
                .is_some_and(|filter| super::is_among("env $ENV", filter))
        {
            origins.insert(Place::Environment.into());
        }
        if command.is(COPIERS) {
            let in_folder =
                |name: &&str| Some(format!("{}/{}", names.last()?, name.rsplit('/').next()?));
            let packed = |name: &&str| {
                [".gz", ".bz2", ".xz", ".zst", ".gpg"].map(|end| format!("{name}{end}"))
            };
            let made = names
                .iter()
                .filter_map(in_folder)
                .chain(names.iter().flat_map(packed));
            let targets = if command.is("cp mv ln install rsync") {
                names.len().saturating_sub(1)
            } else {
                0
            };
            for name in names[targets..]
                .iter()
                .map(|name| (*name).to_owned())
                .chain(made)
            {
                self.script.note_written(directory, &name, &origins);
            }
        }
        let picks_lines = command.is(PICKERS)
            && !command.has_option("vABC")
            && (!command.is("sed") || command.has_option("n"))
            && command.texts().filter(|text| *text == "-e").count() <= 1;
        let arguments = super::options::split(
            &command.arguments,
            if command.is("awk gawk") { "Fv" } else { "me" },
            "",
        );
        let pattern = arguments
            .iter()
            .find(|argument| ["", "-e"].contains(&argument.option.as_str()));
        let Some(pattern) = pattern
            .map(|found| found.value.text.as_str())
            .filter(|_| picks_lines)
        else {
            return origins;
        };
        let narrowed = |origin: Origin| Origin {
            pattern: origin.pattern.or(Some(pattern.to_owned())),
            ..origin
        };
        origins.into_iter().map(narrowed).collect()
    }
}

impl Command {
    /// Whether an archiver or a copier is told to skip them, as far as can be seen.
    pub fn leaves_out_env_files(&self) -> bool {
        let options = self
            .texts()
            .skip_while(|text| !text.starts_with("--exclude") && !matches!(*text, "-x" | "-X"));
        let is_list = |text: &str| {
            ["--exclude-", "--filter", "--files-from"]
                .iter()
                .any(|start| text.starts_with(start))
        };
        let patterns = options
            .map(|text| text.trim_start_matches("--exclude="))
            .flat_map(|text| text.split(['{', ',', '}']));
        let mut names =
            patterns.filter_map(|pattern| glob::Pattern::new(pattern.rsplit('/').next()?).ok());
        self.texts().any(is_list) || names.any(|name| name.as_str() != "*" && name.matches(".env"))
    }
}
