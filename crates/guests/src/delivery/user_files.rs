//! Additions to files that are the user's. All else in them stays as it is.

use hushgate_agents::install::JsonFile;
use serde_json::json;
use toml_edit::DocumentMut;

const BEGIN: &str = "# BEGIN hushgate";
const END: &str = "# END hushgate";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub const SOURCE_SECRETS: &str =
    "if [ -r ~/.config/hushgate/secrets.env ]; then . ~/.config/hushgate/secrets.env; fi\n";
pub const HOOK_DIRENV: &str =
    "case $- in *i*) ! command -v direnv >/dev/null || eval \"$(direnv hook bash)\" ;; esac\n";
const GIT_PATH: &str = "path = ~/.config/hushgate/gitconfig";
/// The client runs that file before each command and keeps it, so it gets a call and not the values.
const CLAUDE_HOOK: &str = r#"[ -z "$CLAUDE_ENV_FILE" ] || echo '[ ! -r ~/.config/hushgate/directory.sh ] || . ~/.config/hushgate/directory.sh' >>"$CLAUDE_ENV_FILE""#;

pub type Edited = Result<Vec<u8>, &'static str>;

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// Before a `.bashrc` returns early, and so that the lines of a `.env` win.
    Top,
    Bottom,
}

/// `old` with `lines` in place of what hushgate put there before.
pub fn with_block(old: &[u8], lines: &str, place: Place) -> Edited {
    if old.contains(&0) {
        return Err("is not UTF-8 text");
    }
    let (mark, old) = old.split_at(if old.starts_with(BYTE_ORDER_MARK) {
        BYTE_ORDER_MARK.len()
    } else {
        0
    });
    let (mut rest, mut is_inside) = (Vec::new(), false);
    for line in old.split_inclusive(|&byte| byte == b'\n') {
        match line.trim_ascii() {
            text if text == BEGIN.as_bytes() => is_inside = true,
            text if text == END.as_bytes() && is_inside => is_inside = false,
            _ if !is_inside => rest.extend(line),
            _ => {}
        }
    }
    if is_inside {
        return Err("has a `# BEGIN hushgate` with no `# END hushgate`");
    }
    let block = if lines.is_empty() {
        String::new()
    } else {
        format!("{BEGIN}\n{lines}{END}\n")
    };
    let gap = if block.is_empty() || rest.last().is_none_or(|&last| last == b'\n') {
        ""
    } else {
        "\n"
    };
    Ok(match place {
        Place::Top => [mark, block.as_bytes(), &rest].concat(),
        Place::Bottom => [mark, &rest, gap.as_bytes(), block.as_bytes()].concat(),
    })
}

/// `git config --global include.path` writes inside the block, so only hushgate's own lines are taken out of it.
pub fn with_git_include(old: &[u8], is_wanted: bool) -> Edited {
    let mut lines: Vec<&[u8]> = old.split_inclusive(|&byte| byte == b'\n').collect();
    lines.retain(|line| line.trim_ascii() != GIT_PATH.as_bytes());
    let is_marker = |line: &[u8]| [BEGIN, END].map(str::as_bytes).contains(&line.trim_ascii());
    if !lines
        .windows(3)
        .any(|block| is_marker(block[0]) && is_marker(block[2]))
    {
        lines.retain(|line| !is_marker(line));
    }
    with_block(
        &lines.concat(),
        &if is_wanted {
            format!("[include]\n\t{GIT_PATH}\n")
        } else {
            String::new()
        },
        Place::Bottom,
    )
}

pub fn with_claude_hooks(old: &[u8], is_wanted: bool) -> Edited {
    let edit = || {
        let mut file = JsonFile::of_text(String::from_utf8(old.to_vec()).ok()?).ok()?;
        let entry = json!({"hooks": [{"type": "command", "command": CLAUDE_HOOK}]});
        for event in ["/hooks/SessionStart", "/hooks/CwdChanged"] {
            let ours = file
                .get(event)
                .and_then(|list| list.as_array()?.iter().position(|other| *other == entry));
            match (ours, is_wanted) {
                (None, true) => file.push(event, entry.clone()).ok()?,
                (Some(at), false) => file.remove(&format!("{event}/{at}")).ok()?,
                _ => {}
            }
        }
        Some(file.text().as_bytes().to_vec())
    };
    if old.is_empty() && !is_wanted {
        Ok(Vec::new())
    } else {
        edit().ok_or("is not Claude Code's settings, in JSON")
    }
}

pub fn with_dotenv_loading(old: &[u8]) -> Edited {
    let edit = || {
        let mut config: DocumentMut = str::from_utf8(old).ok()?.parse().ok()?;
        let global = config
            .entry("global")
            .or_insert(toml_edit::table())
            .as_table_like_mut()?;
        if global
            .get("load_dotenv")
            .is_some_and(|setting| setting.as_bool() == Some(true))
        {
            return Some(old.to_vec());
        }
        global.insert("load_dotenv", toml_edit::value(true));
        Some(config.to_string().into_bytes())
    };
    edit().ok_or("is not direnv's config, in TOML")
}
