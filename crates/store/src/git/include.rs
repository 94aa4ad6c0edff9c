//! Adds and removes the lines at the end of a user's git config that include hushgate's own file.
//!
//! Removing them gives back the bytes that the config had before.

const HEADER: &str = "[include] # hushgate: keep this last";

/// The note after the header which records that the user's last line had no line break.
const ADDED_LINE_BREAK: &str = " (it ends the line above)";

/// Returns `config` with the line `setting` under hushgate's header, at its end and nowhere else.
pub fn with(config: &[u8], setting: &str) -> Vec<u8> {
    let mut config = without(config, setting);
    let section = if config.is_empty() || config.ends_with(b"\n") {
        format!("{HEADER}\n\t{setting}\n")
    } else {
        format!("\n{HEADER}{ADDED_LINE_BREAK}\n\t{setting}\n")
    };
    config.extend(section.bytes());
    config
}

/// Returns `config` without the line `setting` and hushgate's header.
pub fn without(config: &[u8], setting: &str) -> Vec<u8> {
    let mut lines: Vec<&[u8]> = config
        .split_inclusive(|&byte| byte == b'\n')
        .filter(|line| line.trim_ascii() != setting.as_bytes())
        .collect();
    let Some(position) = lines
        .iter()
        .position(|line| line.starts_with(HEADER.as_bytes()))
    else {
        return lines.concat();
    };

    // `git config --add include.path` puts the user's own paths under this header.
    if starts_with_setting(&lines[position + 1..]) {
        lines[position] = b"[include]\n";
        return lines.concat();
    }

    let header = lines.remove(position);
    let was_last = position == lines.len();
    let mut config = lines.concat();
    if was_last && header.trim_ascii().ends_with(ADDED_LINE_BREAK.as_bytes()) {
        config.pop();
    }
    config
}

/// Returns whether `lines` have a setting before their first section.
fn starts_with_setting(lines: &[&[u8]]) -> bool {
    for line in lines {
        match line.trim_ascii().first() {
            None | Some(b'#' | b';') => {}
            Some(b'[') => return false,
            Some(_) => return true,
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    const SETTING: &str = "path = \"/own\"";

    #[test]
    fn removing_the_lines_gives_back_the_same_bytes() {
        for config in [
            &b""[..],
            b"[a]\n",
            b"[a]\n\tb = c",
            b"[a]\r\n",
            b"# \xff\n\n",
        ] {
            let added = with(config, SETTING);
            assert!(added.ends_with(b"\tpath = \"/own\"\n"));
            assert_eq!(with(&added, SETTING), added);
            assert_eq!(without(&added, SETTING), config);
        }
    }

    #[test]
    fn the_lines_move_behind_a_section_that_was_added_later() {
        let mut config = with(b"[a]", SETTING);
        config.extend(b"[b]\n");

        assert_eq!(with(&config, SETTING), with(b"[a]\n[b]\n", SETTING));
    }

    #[test]
    fn the_users_own_include_keeps_a_header() {
        let mut config = with(b"", SETTING);
        config.extend(b"# mine\n\tpath = mine\n");

        assert_eq!(
            without(&config, SETTING),
            b"[include]\n# mine\n\tpath = mine\n"
        );
    }
}
