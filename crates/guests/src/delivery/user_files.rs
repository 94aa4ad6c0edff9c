//! Adds to files that are the user's, and takes those additions out again.
//!
//! All else in them stays as it is. A file that cannot be understood is refused.

use hushgate_agents::install::JsonFile;
use serde_json::json;
use toml_edit::DocumentMut;

/// The line of shell that loads the global secrets.
pub const SOURCE_SECRETS: &str =
    "if [ -r ~/.config/hushgate/secrets.env ]; then . ~/.config/hushgate/secrets.env; fi\n";

/// The line that makes an interactive bash use direnv, if that is installed.
pub const HOOK_DIRENV: &str =
    "case $- in *i*) ! command -v direnv >/dev/null || eval \"$(direnv hook bash)\" ;; esac\n";

const BEGIN: &str = "# BEGIN hushgate";
const END: &str = "# END hushgate";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The setting that includes hushgate's own git config.
const GIT_INCLUDE_PATH: &str = "path = ~/.config/hushgate/gitconfig";

/// The hook that gives Claude Code's commands the secrets of their directory.
///
/// The client runs `$CLAUDE_ENV_FILE` before each command and keeps it, so that file gets a call
/// and not the values.
const CLAUDE_HOOK: &str = concat!(
    r#"[ -z "$CLAUDE_ENV_FILE" ] || "#,
    "echo '[ ! -r ~/.config/hushgate/directory.sh ] || . ~/.config/hushgate/directory.sh' ",
    r#">>"$CLAUDE_ENV_FILE""#
);

/// The lists in Claude Code's settings that get the hook, as JSON pointers.
const CLAUDE_EVENTS: [&str; 2] = ["/hooks/SessionStart", "/hooks/CwdChanged"];

/// A file's new text, or the reason why it is left alone, in words that follow the file's name.
pub type Edited = Result<Vec<u8>, &'static str>;

/// Whether a file is to have hushgate's addition.
#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    /// The addition is made, unless it is there.
    Present,
    /// The addition is taken out, if it is there.
    Absent,
}

/// The end of a file at which hushgate's block goes.
#[derive(Clone, Copy)]
pub enum BlockPosition {
    /// It comes before a `.bashrc` returns early, and lets the user's own lines of a `.env` win.
    Top,
    /// It comes after the user's own settings, and so wins in a git config.
    Bottom,
}

/// Returns `old` with a block of `lines` in the place of any that hushgate put there before.
///
/// With no lines, the file gets no block.
pub fn with_block(old: &[u8], lines: &str, position: BlockPosition) -> Edited {
    if old.contains(&0) {
        return Err("is not UTF-8 text");
    }

    // A byte order mark counts only at the very start, so it stays there.
    let text = old.strip_prefix(BYTE_ORDER_MARK).unwrap_or(old);
    let mark = &old[..old.len() - text.len()];
    let mut users_lines = without_blocks(text)?;
    if lines.is_empty() {
        return Ok([mark, &users_lines].concat());
    }

    let block = format!("{BEGIN}\n{lines}{END}\n");
    match position {
        BlockPosition::Top => Ok([mark, block.as_bytes(), &users_lines].concat()),
        BlockPosition::Bottom => {
            if !users_lines.is_empty() && !users_lines.ends_with(b"\n") {
                users_lines.push(b'\n');
            }
            Ok([mark, &users_lines, block.as_bytes()].concat())
        }
    }
}

/// Returns the lines of `text` that are outside hushgate's blocks.
fn without_blocks(text: &[u8]) -> Edited {
    let mut outside = Vec::new();
    let mut is_inside = false;
    for line in lines_of(text) {
        if is_line(line, BEGIN) {
            is_inside = true;
        } else if is_inside {
            is_inside = !is_line(line, END);
        } else {
            outside.extend(line);
        }
    }

    if is_inside {
        return Err("has a `# BEGIN hushgate` with no `# END hushgate`");
    }
    Ok(outside)
}

/// Returns a git config that includes hushgate's own at its end, or that does not.
///
/// `git config --global include.path` writes inside the block. If there is more in it than
/// `[include]`, only hushgate's own lines are taken out.
pub fn with_git_include(old: &[u8], include: Presence) -> Edited {
    let mut lines: Vec<&[u8]> = lines_of(old)
        .filter(|line| !is_line(line, GIT_INCLUDE_PATH))
        .collect();
    let has_untouched_block = lines
        .windows(3)
        .any(|block| is_block_edge(block[0]) && is_block_edge(block[2]));
    if !has_untouched_block {
        lines.retain(|line| !is_block_edge(line));
    }

    let section = match include {
        Presence::Present => format!("[include]\n\t{GIT_INCLUDE_PATH}\n"),
        Presence::Absent => String::new(),
    };
    with_block(&lines.concat(), &section, BlockPosition::Bottom)
}

/// Returns the lines of `text`, each with its line break.
fn lines_of(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

/// Returns whether `line` is `wanted`, apart from white space around it.
fn is_line(line: &[u8], wanted: &str) -> bool {
    line.trim_ascii() == wanted.as_bytes()
}

fn is_block_edge(line: &[u8]) -> bool {
    is_line(line, BEGIN) || is_line(line, END)
}

/// Returns Claude Code's settings with hushgate's hooks, or without them.
pub fn with_claude_hooks(old: &[u8], hooks: Presence) -> Edited {
    if old.is_empty() && hooks == Presence::Absent {
        return Ok(Vec::new());
    }
    // The parser's error is dropped, because it may quote the file.
    edit_claude_hooks(old, hooks).ok_or("is not Claude Code's settings, in JSON")
}

fn edit_claude_hooks(old: &[u8], hooks: Presence) -> Option<Vec<u8>> {
    let text = str::from_utf8(old).ok()?;
    let mut settings = JsonFile::of_text(text.to_owned()).ok()?;
    let own_entry = json!({"hooks": [{"type": "command", "command": CLAUDE_HOOK}]});

    for event in CLAUDE_EVENTS {
        let position = settings.get(event).and_then(|list| {
            list.as_array()?
                .iter()
                .position(|entry| *entry == own_entry)
        });
        match (position, hooks) {
            (None, Presence::Present) => settings.push(event, own_entry.clone()).ok()?,
            (Some(index), Presence::Absent) => settings.remove(&format!("{event}/{index}")).ok()?,
            (Some(_), Presence::Present) | (None, Presence::Absent) => {}
        }
    }
    Some(settings.text().as_bytes().to_vec())
}

/// Returns direnv's config with the setting that makes it load `.env` files.
pub fn with_dotenv_loading(old: &[u8]) -> Edited {
    // The parser's error is dropped, because it quotes the file.
    enable_dotenv_loading(old).ok_or("is not direnv's config, in TOML")
}

fn enable_dotenv_loading(old: &[u8]) -> Option<Vec<u8>> {
    let mut config: DocumentMut = str::from_utf8(old).ok()?.parse().ok()?;
    let global = config
        .entry("global")
        .or_insert(toml_edit::table())
        .as_table_like_mut()?;

    if global.get("load_dotenv").and_then(toml_edit::Item::as_bool) == Some(true) {
        return Some(old.to_vec());
    }
    global.insert("load_dotenv", toml_edit::value(true));
    Some(config.to_string().into_bytes())
}

#[cfg(test)]
mod tests {
    use super::BlockPosition::{Bottom, Top};
    use super::Presence::{Absent, Present};
    use super::*;

    fn text(edited: Edited) -> String {
        String::from_utf8(edited.unwrap()).unwrap()
    }

    #[test]
    fn taking_a_block_out_gives_back_the_same_bytes() {
        for old in [
            &b""[..],
            b"a",
            b"a\r\n",
            b"\xef\xbb\xbfa\n",
            b"\xff\n",
            b"# END hushgate\n",
        ] {
            let added = with_block(old, "K=1\n", Top).unwrap();
            assert_eq!(with_block(&added, "K=1\n", Top).unwrap(), added);
            assert_eq!(with_block(&added, "", Top).unwrap(), old);
        }
    }

    #[test]
    fn every_old_block_goes_wherever_it_was_moved() {
        let old = format!("a\n {BEGIN}\r\nK=1\n{END}\r\nb\n{BEGIN}\nK=2\n{END}");

        let new = text(with_block(old.as_bytes(), "K=3\n", Top));

        assert_eq!(new, format!("{BEGIN}\nK=3\n{END}\na\nb\n"));
    }

    #[test]
    fn a_block_follows_a_byte_order_mark_and_starts_its_own_line() {
        let block = format!("{BEGIN}\nK\n{END}\n");

        assert_eq!(
            text(with_block("\u{feff}a".as_bytes(), "K\n", Top)),
            format!("\u{feff}{block}a")
        );
        assert_eq!(text(with_block(b"a", "K\n", Bottom)), format!("a\n{block}"));
    }

    #[test]
    fn a_file_in_utf_16_or_with_an_open_block_is_refused() {
        assert!(with_block(b"a\0=\0", "K\n", Top).is_err());
        assert!(with_block(b"# BEGIN hushgate\nmine\n", "", Top).is_err());
    }

    #[test]
    fn a_users_include_inside_the_block_survives() {
        let added = text(with_git_include(b"[user]\n", Present));
        assert_eq!(text(with_git_include(added.as_bytes(), Present)), added);
        assert_eq!(text(with_git_include(added.as_bytes(), Absent)), "[user]\n");

        let changed = added.replace(END, &format!("\tpath = mine\n{END}"));
        let removed = text(with_git_include(changed.as_bytes(), Absent));
        assert_eq!(removed, "[user]\n[include]\n\tpath = mine\n");
    }

    #[test]
    fn claudes_hooks_are_added_once_and_leave_the_users_own() {
        let old = br#"{"hooks": {"SessionStart": [{"hooks": [{"command": "mine"}]}]}}"#;

        let added = text(with_claude_hooks(old, Present));
        let removed = text(with_claude_hooks(added.as_bytes(), Absent));

        assert_eq!(added.matches("directory.sh ]").count(), 2);
        assert_eq!(text(with_claude_hooks(added.as_bytes(), Present)), added);
        assert!(removed.contains("mine") && !removed.contains("hushgate"));
        assert!(with_claude_hooks(b"not JSON", Present).is_err());
        assert_eq!(text(with_claude_hooks(b"", Absent)), "");
    }

    #[test]
    fn direnvs_config_changes_only_if_it_does_not_load_dotenv() {
        let loading = "[global]\r\nload_dotenv=true # mine\r\n";

        assert_eq!(text(with_dotenv_loading(loading.as_bytes())), loading);
        assert_eq!(
            text(with_dotenv_loading(b"")),
            "[global]\nload_dotenv = true\n"
        );
        assert!(with_dotenv_loading(b"global = 1").is_err());
    }
}
