//! Carries out the builtins that change the shell's directory, variables or aliases.

use std::mem;

use super::walker::Walker;
use super::{Command, locate};

impl Walker {
    /// Applies to the shell whatever `command` changes in it. Most commands change nothing.
    pub fn apply_builtin(&mut self, command: &Command) {
        match command.program.as_str() {
            "cd" if command.texts().eq(["-"]) => {
                mem::swap(&mut self.directory, &mut self.previous_directory);
            }
            "cd" => self.change_directory(command),
            "pushd" => {
                self.pushed_directories.push(self.directory.clone());
                self.change_directory(command);
            }
            "popd" => self.directory = self.pushed_directories.pop().unwrap_or_default(),
            "read" | "mapfile" | "readarray" => self.read_into_variables(command),
            "printf" if command.texts().next() == Some("-v") => {
                let value = self.unknown(command.origins());
                self.assign(command.operands().next().unwrap_or_default(), value);
            }
            "shift" => self.shift(command),
            "alias" => self.define_aliases(command),
            _ => {}
        }
    }

    fn change_directory(&mut self, command: &Command) {
        let name = command.operands().next().unwrap_or("~");
        let next = locate(&self.directory, name);
        self.previous_directory = mem::replace(&mut self.directory, next);
    }

    /// Gives the command's input to each variable that it names, and to the default one.
    fn read_into_variables(&mut self, command: &Command) {
        let line = self.unknown(command.input.origins.clone());
        for name in command.operands() {
            self.assign(name, line.clone());
        }
        self.assign("REPLY", line);
    }

    /// Records each alias as a function that passes its arguments on.
    fn define_aliases(&mut self, command: &Command) {
        for definition in command.texts() {
            if let Some((name, body)) = definition.split_once('=') {
                self.functions
                    .insert(name.to_owned(), format!("{body} \"$@\""));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::shell::testing::{assert_sink_gets, last_command};

    #[test]
    fn the_directory_is_followed() {
        for (text, expected) in [
            ("cd a && cd b", "a/b"),
            ("cd a; cd /srv", "/srv"),
            ("cd a; cd", "~"),
            ("cd a; cd b; cd -", "a"),
            ("cd a; pushd b; cd c; popd", "a"),
            ("popd", ""),
            ("(cd a)", ""),
            ("cd a | true", ""),
        ] {
            let directory = last_command(&format!("{text}; ls")).directory;
            assert_eq!(directory.to_str(), Some(expected), "{text}");
        }
    }

    #[test]
    fn builtins_that_set_variables_pass_their_data_on() {
        assert_sink_gets(&[
            ("read -r a b <<< $KEY; sink $b", &["$KEY"]),
            ("read < .env; sink $REPLY", &[".env"]),
            ("mapfile lines < .env; sink ${lines[0]}", &[".env"]),
            ("printf -v a %s $KEY; sink $a", &["$KEY"]),
        ]);
    }

    #[test]
    fn an_alias_runs_its_body_with_the_arguments() {
        assert_sink_gets(&[("alias s='sink -d'; s $KEY", &["$KEY"])]);
    }
}
