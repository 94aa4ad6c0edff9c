//! Recognises what secret managers leave in a file: references, ciphertexts and their metadata.
//!
//! None of that is a secret. Each form is matched whole, so that a password which only starts like
//! one is still a password.
//!
//! Security property: no part of a [`Reference`] can be taken for an option, a server's address or
//! a local file by the tool that it is given to.

/// What a value of dotenvx's starts with.
pub const DOTENVX_PREFIX: &str = "encrypted:";

/// The length in base64 of a public key, a nonce and a tag, which is dotenvx's empty value.
const SHORTEST_DOTENVX: usize = 130;

/// A longer value is no reference.
const LONGEST_REFERENCE: usize = 2048;

/// How a reference to Vault starts.
const VAULT_PREFIXES: [&str; 3] = ["ref+vault://", "vault://", "vault:"];

/// How a reference to OpenBao starts.
const OPENBAO_PREFIXES: [&str; 3] = ["ref+openbao://", "openbao://", "bao://"];

/// How the references start that hushgate leaves to other tools.
const OTHER_PREFIXES: [&str; 6] = [
    "gcp-sm://",
    "sm://",
    "berglas://",
    "bw://",
    "pass://",
    "ref+awssecrets://",
];

/// The fields of SOPS's metadata that hold one value.
const SOPS_FIELDS: [&str; 11] = [
    "mac",
    "version",
    "lastmodified",
    "shamir_threshold",
    "mac_only_encrypted",
    "unencrypted_suffix",
    "encrypted_suffix",
    "unencrypted_regex",
    "encrypted_regex",
    "unencrypted_comment_regex",
    "encrypted_comment_regex",
];

/// The fields of SOPS's metadata that list keys.
const SOPS_LISTS: [&str; 8] = [
    "age",
    "pgp",
    "kms",
    "gcp_kms",
    "hckms",
    "azure_kv",
    "hc_vault",
    "key_groups",
];

/// Where a manager keeps a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reference {
    /// A field in 1Password, as its whole `op://` address.
    OnePassword(String),
    /// A field of a secret in Vault or OpenBao.
    Vault {
        flavour: Flavour,
        path: String,
        field: String,
    },
    /// A secret in AWS Secrets Manager, or one field of its JSON.
    AwsSecret {
        /// Its name or its ARN.
        id: String,
        field: Option<String>,
    },
    /// A parameter in AWS Systems Manager, as its ARN.
    AwsParameter(String),
}

/// Which of two programs with the same commands a reference names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    Vault,
    OpenBao,
}

impl Reference {
    /// Reads `value`, if all of it is a reference that hushgate can resolve.
    pub fn parse(value: &[u8]) -> Option<Self> {
        let may_be_one = matches!(value.first(), Some(b'a' | b'b' | b'o' | b'r' | b'v'));
        if !may_be_one || value.len() > LONGEST_REFERENCE {
            return None;
        }
        let text = str::from_utf8(value).ok()?;
        one_password(text)
            .or_else(|| vault(text, Flavour::Vault, &VAULT_PREFIXES))
            .or_else(|| vault(text, Flavour::OpenBao, &OPENBAO_PREFIXES))
            .or_else(|| aws(text))
    }
}

/// Tells whether the `value` of `key` is a reference, a ciphertext, or a manager's metadata.
///
/// Leave `key` empty if it is not known.
pub fn is_not_secret(key: &str, value: &[u8]) -> bool {
    is_ciphertext(value)
        || Reference::parse(value).is_some()
        || is_other_reference(value)
        || is_public_key(key, value)
        || is_sops_metadata(key)
}

/// Tells whether `value` was encrypted by dotenvx or by SOPS.
pub fn is_ciphertext(value: &[u8]) -> bool {
    is_dotenvx_ciphertext(value) || is_sops_ciphertext(value)
}

/// Tells whether `value` is `encrypted:` and base64 that starts with a public key.
pub fn is_dotenvx_ciphertext(value: &[u8]) -> bool {
    let Some(encoded) = value.strip_prefix(DOTENVX_PREFIX.as_bytes()) else {
        return false;
    };
    encoded.len() >= SHORTEST_DOTENVX && encoded[0] == b'B' && is_spelled_with(encoded, b"+/=")
}

/// Tells whether `value` is `ENC[AES256_GCM,data:…,iv:…,tag:…,type:…]`.
pub fn is_sops_ciphertext(value: &[u8]) -> bool {
    let Some([inside @ .., b']']) = value.strip_prefix(b"ENC[AES256_GCM,") else {
        return false;
    };
    let mut fields = inside.split(|&byte| byte == b',');
    for name in ["data:", "iv:", "tag:", "type:"] {
        let field = fields.next().unwrap_or_default();
        match field.strip_prefix(name.as_bytes()) {
            Some(encoded) if is_spelled_with(encoded, b"+/=") => {}
            _ => return false,
        }
    }
    fields.next().is_none()
}

/// Tells whether `key` is one that SOPS adds to a file, such as `sops_mac` or `sops.age.0.enc`.
pub fn is_sops_metadata(key: &str) -> bool {
    let Some(field) = key.strip_prefix("sops_").or(key.strip_prefix("sops.")) else {
        return false;
    };
    if SOPS_FIELDS.contains(&field) {
        return true;
    }
    SOPS_LISTS.iter().any(|list| {
        let rest = field.strip_prefix(list).unwrap_or_default();
        rest.starts_with("__list_") || rest.starts_with(['.', '['])
    })
}

/// Tells whether `value` is the public key that dotenvx encrypts for, or an age recipient.
fn is_public_key(key: &str, value: &[u8]) -> bool {
    const COMPRESSED_POINT_IN_HEX: usize = 66;
    const AGE_RECIPIENT: usize = 62;

    match value {
        [b'0', b'2' | b'3', ..] if value.len() == COMPRESSED_POINT_IN_HEX => {
            key.starts_with("DOTENV_PUBLIC_KEY") && value.iter().all(u8::is_ascii_hexdigit)
        }
        [b'a', b'g', b'e', b'1', ..] if value.len() == AGE_RECIPIENT => {
            is_spelled_with(value, b"") && !value.iter().any(u8::is_ascii_uppercase)
        }
        _ => false,
    }
}

/// Tells whether `value` is a reference that only another tool resolves, or any ARN.
fn is_other_reference(value: &[u8]) -> bool {
    if let Some([inside @ .., b')']) = value.strip_prefix(b"@Microsoft.KeyVault(") {
        return is_spelled_with(inside, b"=;:/.- ");
    }
    if let Some(rest) = value.strip_prefix(b"arn:aws") {
        let colons = rest.iter().filter(|&&byte| byte == b':').count();
        return colons >= 4 && is_spelled_with(rest, b":/_+=.@*-");
    }
    OTHER_PREFIXES.iter().any(|prefix| {
        let rest = value.strip_prefix(prefix.as_bytes()).unwrap_or_default();
        !rest.is_empty() && is_spelled_with(rest, b"/_.#- ")
    })
}

/// Reads `op://vault/item[/section]/field[?query]`, also inside varlock's `op(…)`.
fn one_password(text: &str) -> Option<Reference> {
    let address = match text.strip_prefix("op(") {
        Some(call) => call.strip_suffix(')')?.trim_matches(['"', '\'']),
        None => text,
    };
    let rest = address.strip_prefix("op://")?;
    let path = rest.split('?').next()?;
    let has_shape = matches!(path.split('/').count(), 3 | 4) && !path.split('/').any(str::is_empty);

    // `op run` expands `$NAME`, and hushgate does not.
    let is_literal = !rest.contains(|letter: char| letter.is_control() || letter == '$');
    (has_shape && is_literal).then(|| Reference::OnePassword(address.to_owned()))
}

/// Reads `PREFIX mount/path#field`. It can have no query, which could name a server.
fn vault(text: &str, flavour: Flavour, prefixes: &[&str]) -> Option<Reference> {
    let rest = prefixes
        .iter()
        .find_map(|prefix| text.strip_prefix(prefix))?;
    let (path, field) = rest.split_once('#')?;
    let path = path.strip_prefix('/').unwrap_or(path);
    let field = field.strip_prefix('/').unwrap_or(field);

    let is_plain = path.split('/').all(|part| !matches!(part, "" | "." | ".."));
    if !path.contains('/') || !is_plain || !is_name(path) || !is_field(field) {
        return None;
    }
    Some(Reference::Vault {
        flavour,
        path: path.to_owned(),
        field: field.to_owned(),
    })
}

/// Reads `aws-sm://name[#field]`, or an ARN with or without `#field`.
fn aws(text: &str) -> Option<Reference> {
    let (address, field) = match text.split_once('#') {
        Some((address, field)) if is_field(field) => (address, Some(field)),
        Some(_) => return None,
        None => (text, None),
    };
    let id = match address.strip_prefix("aws-sm://") {
        Some(name) if is_name(name) => name,
        Some(arn) => return aws_arn(arn, field),
        None => return aws_arn(address, field),
    };
    Some(aws_secret(id, field))
}

/// Reads the ARN of a secret or a parameter. ECS writes a secret's field as `ARN:field::`.
fn aws_arn(arn: &str, field: Option<&str>) -> Option<Reference> {
    let parts: Vec<&str> = arn.split(':').collect();
    let ["arn", partition, service, region, account, resource @ ..] = parts.as_slice() else {
        return None;
    };
    let is_place = partition.starts_with("aws")
        && [partition, region, account]
            .iter()
            .all(|part| is_name(part) && is_spelled_with(part.as_bytes(), b"-"));
    if !is_place {
        return None;
    }

    match (*service, resource, field) {
        ("secretsmanager", ["secret", name], _) if is_name(name) => Some(aws_secret(arn, field)),
        ("secretsmanager", ["secret", name, field, "", ""], None)
            if is_name(name) && is_field(field) =>
        {
            let id = &arn[..arn.len() - field.len() - ":::".len()];
            Some(aws_secret(id, Some(field)))
        }
        ("ssm", [name], None) if name.starts_with("parameter/") && is_name(name) => {
            Some(Reference::AwsParameter(arn.to_owned()))
        }
        _ => None,
    }
}

fn aws_secret(id: &str, field: Option<&str>) -> Reference {
    Reference::AwsSecret {
        id: id.to_owned(),
        field: field.map(str::to_owned),
    }
}

/// Tells whether `name` is safe as an argument: it starts no option, and has no `file://`.
fn is_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with(['-', '@'])
        && is_spelled_with(name.as_bytes(), b"/_+=.@!-")
}

fn is_field(field: &str) -> bool {
    !field.is_empty() && is_spelled_with(field.as_bytes(), b"_.-")
}

/// Tells whether `text` has only letters, digits and these `signs`.
fn is_spelled_with(text: &[u8], signs: &[u8]) -> bool {
    text.iter()
        .all(|byte| byte.is_ascii_alphanumeric() || signs.contains(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ARN: &str = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:shop/db-AbCdEf";

    fn parse(text: &str) -> Option<Reference> {
        Reference::parse(text.as_bytes())
    }

    #[test]
    fn each_spelling_of_a_reference_names_the_same_place() {
        for text in [
            "vault://secret/shop#key",
            "vault:secret/shop#key",
            "ref+vault://secret/shop#/key",
        ] {
            let expected = Reference::Vault {
                flavour: Flavour::Vault,
                path: "secret/shop".to_owned(),
                field: "key".to_owned(),
            };
            assert_eq!(parse(text), Some(expected), "{text}");
        }
        for text in [
            format!("{ARN}#user"),
            format!("{ARN}:user::"),
            format!("aws-sm://{ARN}#user"),
        ] {
            assert_eq!(parse(&text), Some(aws_secret(ARN, Some("user"))), "{text}");
        }
        let address = "op://Dev Team/shop/one/key?attribute=otp";
        for text in [address.to_owned(), format!("op({address})")] {
            assert_eq!(parse(&text), Some(Reference::OnePassword(address.into())));
        }
    }

    #[test]
    fn what_a_tool_could_take_for_more_than_a_name_is_no_reference() {
        for text in [
            "vault://-address=a.test/x#key",
            "vault://secret/../sys/x#key",
            "vault://@file/x#key",
            "ref+vault://secret/shop?address=http://a.test#/key",
            "aws-sm://--endpoint-url=a.test",
            "aws-sm://file:///home/me/notes",
            "arn:aws:secretsmanager:a.test/:1:secret:x",
            "op://a/b/c\n--out-file=x",
            "op://$STAGE/b/c",
            "op://a/b",
        ] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_password_that_only_starts_like_a_managers_text_is_a_secret() {
        let sops = "ENC[AES256_GCM,data:Nw==,iv:Kx5R,tag:Ms2B,type:str]";
        let dotenvx = format!("encrypted:B{}", "q8".repeat(70));
        for text in [sops, &dotenvx, ARN, "gcp-sm://shop/key"] {
            assert!(is_not_secret("KEY", text.as_bytes()), "{text}");
        }
        for text in [
            "encrypted:Bq81Lm42",
            "vault:Zq81#Lm42",
            "ENC[Zq81Lm42]",
            &format!("{sops}Zq81]"),
            "sm://me:Zq81Lm42@a.test",
        ] {
            assert!(!is_not_secret("KEY", text.as_bytes()), "{text}");
        }
    }

    #[test]
    fn only_the_keys_that_sops_writes_are_its_metadata() {
        for key in ["sops_mac", "sops_age__list_0__map_enc", "sops.kms.0.arn"] {
            assert!(is_sops_metadata(key), "{key}");
        }
        for key in ["sops_age_key", "SOPS_AGE_KEY", "sops.password"] {
            assert!(!is_sops_metadata(key), "{key}");
        }
    }
}
