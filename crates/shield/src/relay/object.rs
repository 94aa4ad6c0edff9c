//! Tells a commit or a tag from any other text that someone might want signed.

/// The kinds of object that a tag can name.
const TYPES: [&[u8]; 4] = [b"commit", b"tree", b"blob", b"tag"];

/// The lengths of an object's id, under SHA-1 and under SHA-256.
const ID_LENGTHS: [usize; 2] = [40, 64];

/// Describes `object` for the audit log, if it is a well-formed commit or tag.
pub fn describe(object: &[u8]) -> Option<String> {
    if object.contains(&0) {
        return None;
    }
    let end_of_head = memchr::memmem::find(object, b"\n\n")?;
    let lines: Vec<&[u8]> = object[..end_of_head].split(|&byte| byte == b'\n').collect();
    commit(&lines).or_else(|| tag(&lines))
}

fn commit(lines: &[&[u8]]) -> Option<String> {
    let (first, rest) = lines.split_first()?;
    let tree = id_after(first, b"tree ")?;
    let parents = rest
        .iter()
        .take_while(|line| id_after(line, b"parent ").is_some())
        .count();
    let [author, committer, others @ ..] = &rest[parents..] else {
        return None;
    };

    let is_well_formed = is_identity(author.strip_prefix(b"author ")?)
        && is_identity(committer.strip_prefix(b"committer ")?)
        && others.iter().all(|line| is_further_header(line));
    is_well_formed.then(|| format!("a commit of tree {tree}"))
}

fn tag(lines: &[&[u8]]) -> Option<String> {
    let [object, kind, name, tagger] = lines else {
        return None;
    };
    let id = id_after(object, b"object ")?;
    let is_well_formed = TYPES.contains(&kind.strip_prefix(b"type ")?)
        && !name.strip_prefix(b"tag ")?.is_empty()
        && is_identity(tagger.strip_prefix(b"tagger ")?);
    is_well_formed.then(|| format!("a tag of {id}"))
}

/// Returns the id that is all of `line` after `start`.
fn id_after<'l>(line: &'l [u8], start: &[u8]) -> Option<&'l str> {
    let id = line.strip_prefix(start)?;
    if !ID_LENGTHS.contains(&id.len()) || !id.iter().all(u8::is_ascii_hexdigit) {
        return None;
    }
    str::from_utf8(id).ok()
}

/// Tells whether `text` is `NAME <ADDRESS> SECONDS ZONE`.
fn is_identity(text: &[u8]) -> bool {
    let mut words = text.rsplitn(3, |&byte| byte == b' ');
    let (Some([b'+' | b'-', zone @ ..]), Some(seconds), Some(person)) =
        (words.next(), words.next(), words.next())
    else {
        return false;
    };
    is_number(zone) && is_number(seconds) && person.contains(&b'<') && person.ends_with(b">")
}

fn is_number(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

/// Tells whether `line` is a header such as `encoding` or `mergetag`, or continues one.
fn is_further_header(line: &[u8]) -> bool {
    let Some(space) = memchr::memchr(b' ', line) else {
        return false;
    };
    let name = &line[..space];
    let is_repeated = [&b"tree"[..], b"parent", b"author", b"committer"].contains(&name);
    !is_repeated && name.iter().all(u8::is_ascii_graphic)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(template: &str) -> Option<String> {
        let text = template
            .replace("ID", &"a".repeat(40))
            .replace("WHO", "Dev <dev@a.test> 1700000000 +0100");
        describe(text.as_bytes())
    }

    #[test]
    fn commits_merges_and_tags_are_known() {
        for template in [
            "tree ID\nauthor WHO\ncommitter WHO\n\n",
            "tree ID\nparent ID\nparent ID\nauthor WHO\ncommitter WHO\n\
             mergetag object ID\n type commit\n \n text\n\nMerge\n",
            "object ID\ntype commit\ntag v1\ntagger WHO\n\nOne\n",
        ] {
            assert!(described(template).is_some(), "{template}");
        }
    }

    #[test]
    fn nothing_else_is() {
        for template in [
            "",
            "I owe you.\n\n",
            "certificate version 0.1\npusher WHO\npushee a.test\nnonce 1\n\nID ID refs/heads/a\n",
            "tree ID\n\nI owe you.\n",
            "tree abc\nauthor WHO\ncommitter WHO\n\n",
            "tree ID\nauthor WHO\ncommitter nobody\n\n",
            "tree ID\nauthor WHO\ncommitter WHO\ntree ID\n\n",
            "tree ID\nauthor WHO\ncommitter WHO\n\n\0",
            "object ID\ntype letter\ntag v1\ntagger WHO\n\n",
        ] {
            assert_eq!(described(template), None, "{template}");
        }
    }
}
