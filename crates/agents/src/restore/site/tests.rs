use super::*;

/// Returns the site of the marker that stands in `template` as `§`.
fn site(template: &str) -> MarkerSite {
    find_all(&template.replace('§', "[REDACTED:A]"))
        .pop()
        .unwrap()
}

#[test]
fn reformatting_keeps_the_key() {
    for (old, new) in [
        ("A=§", "B=1\nexport  A = '§' # note"),
        ("A=§", "# A=§"),
        ("A=§", "B=1\n  A=§"),
        ("A=§", "# don't (\nA=§"),
        (
            r#"{"a": {"b": "§"}}"#,
            "{\n  \"x\": [1, \"\\\"}\"],\n  \"a\": {\n    \"b\": \"§\"\n  }\n}",
        ),
        ("a:\n  b: §", "x:\n  y: 1\na: # note\n    c: 2\n    b: §"),
        ("a:\n- b: §", "a:\n  - b: §"),
        ("[a]\nb = §", "[x]\ny = 1\n[a]\nc = 2\nb = §"),
        ("def f():\n  a = '§'", "def g(x):\n  a = '§'"),
        ("if (x) { a = '§' }", "if (y) { a = '§' }"),
        ("U=postgres://me:§@h", "U=postgresql+x://you:§@h"),
        ("U=https://h/a?k=§", "U=https://h/b?x=1&k=§"),
    ] {
        assert_eq!(site(old).key, site(new).key, "{new}");
    }
}

#[test]
fn another_name_or_another_enclosure_is_another_key() {
    for (old, new) in [
        ("A=§", "B=§"),
        ("A=§", "A=x§"),
        (r#"{"a": {"b": "§"}}"#, r#"{"public": {"b": "§"}}"#),
        ("a:\n  b: §", "public:\n  b: §"),
        ("a:\n  b: §", "a:\nb: §"),
        ("[a]\nb = §", "[public]\nb = §"),
        ("<a x=\"1\">\n  <b>§</b>", "<a x=\"2\">\n  <b>§</b>"),
        ("connect('§')", "print('§')"),
        (
            r#"{"name": "A", "value": "§"}"#,
            r#"{"name": "B", "value": "§"}"#,
        ),
        ("U=https://me:§@h", "U=https://§@h"),
        ("U=https://me:§@h", "U=https://h/§"),
        ("U=https://h?key=§", "U=https://h?log=§"),
    ] {
        assert_ne!(site(old).key, site(new).key, "{new}");
    }
}

#[test]
fn the_hosts_are_those_of_the_statement_without_their_ports() {
    let old = site("U=https://me:§@a.test:1/x");

    assert!(old.is_like(&site("V=https://b.test\nU=https://me:§@a.test:2/y")));
    assert!(!old.is_like(&site("U=https://me:§@b.test:1/x")));
    assert!(!old.is_like(&site("U=https://me:§@a.test:1@b.test/x")));
    assert!(!old.is_like(&site("U=https://me:§@a.test:1/x https://b.test")));
}

#[test]
fn a_url_counts_though_a_comma_parts_it_from_the_marker() {
    assert!(!site("[https://a.test/x,k=§]").is_like(&site("[https://b.test/x,k=§]")));
}

#[test]
fn the_quote_is_the_one_that_is_open_at_the_marker() {
    for (template, quote) in [
        ("A=§", None),
        ("\"A\": '§'", Some(b'\'')),
        (r#"A="\"§""#, Some(b'"')),
        ("A=it's §", None),
        ("B=\"\nA=§", None),
    ] {
        assert_eq!(site(template).quote, quote, "{template}");
    }
}

#[test]
fn a_marker_alone_on_a_line_is_no_section() {
    assert_ne!(site("[a]\n§").key, site("[b]\n§").key);
}

#[test]
fn broken_syntax_still_gives_every_marker_a_site() {
    for template in [")]}§", "{[(§", "\"\\§", "§§,§", "://§", "(\n,)§\"\\"] {
        let sites = find_all(&template.replace('§', "[REDACTED:A]"));

        assert_eq!(sites.len(), template.matches('§').count());
        assert!(
            sites.iter().all(|site| site.key != Digest::default()),
            "{template}"
        );
    }
}
