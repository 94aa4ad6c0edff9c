//! Checks that no text makes a reader crash, or grow far beyond the text.

use super::*;

#[test]
fn deep_nesting_is_read_line_by_line() {
    for (path, start, opening, closing) in [
        ("a.json", "", "[", "]"),
        ("a.json", "", "{\"a\":", "}"),
        ("a.yml", "a: ", "[", "]"),
        ("a.yml", "", "- ", ""),
        ("a.toml", "a = ", "[", "]"),
        ("a.tfvars", "a = ", "[", "]"),
        ("a.tfvars", "a = ", "!", ""),
        ("a.tfvars", "a = ", "\"${", "}\""),
        ("a.xml", "", "<a>", "</a>"),
        ("config.php", "<?php $a = ", "[", "]"),
        ("settings.py", "a = ", "(", ")"),
    ] {
        let nested = format!(
            "{start}{}1{}",
            opening.repeat(20_000),
            closing.repeat(20_000)
        );
        let text = filled(&format!("{nested}\npassword = \"§1\"\n"));
        let parsed = format_of(path).parse(Path::new(path), text.as_bytes());
        assert!(parsed.broken_line.is_some(), "{path} {opening}");
        let last = parsed.fields.last().unwrap();
        assert_eq!(emptied(last.value.expose()), "§1", "{path} {opening}");
    }
}

#[test]
fn deep_indentation_is_kept_from_pythons_parser() {
    let text: String = (0..600)
        .map(|depth| format!("{}if 'a':\n", " ".repeat(depth)))
        .collect();
    let parsed = format_of("settings.py").parse(Path::new("settings.py"), text.as_bytes());
    assert_eq!(parsed.broken_line, Some(258));
}

#[test]
fn aliases_and_entities_are_not_multiplied() {
    let mut yaml = "a0: &a0 {password: §1}\n".to_owned();
    let mut entities = "<!ENTITY e0 'aaaaaaaa'>".to_owned();
    for level in 1..40 {
        let below = level - 1;
        yaml += &format!(
            "a{level}: &a{level} [{}]\n",
            format!("*a{below},").repeat(9)
        );
        entities += &format!("<!ENTITY e{level} '{}'>", format!("&e{below};").repeat(9));
    }
    assert_secrets("a.yml", &yaml, &["a0.password §1"]);

    let wide = format!(
        "a: &a {}\nb: [{}]\n",
        "x".repeat(100_000),
        "*a,".repeat(10_000)
    );
    let xml = format!("<!DOCTYPE a [{entities}]><a>&e39;</a>");
    for (path, text) in [("a.yml", wide), ("a.xml", xml)] {
        let parsed = format_of(path).parse(Path::new(path), text.as_bytes());
        assert!(parsed.broken_line.is_some(), "{path}");
    }
}
