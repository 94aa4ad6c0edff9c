//! Decides whether a value in fetched output is hidden, from its name and the fields around it.

use hushgate_core::name::{self, Hint};
use hushgate_core::text;

use super::{Layout, looks};

/// The fields of a record that only describe its secret. Any other field is taken to hold it.
const FACTS: &str = "ARN Arn Name Type Version VersionId VersionStages CreatedDate \
    LastModifiedDate DataType Expiration AssumedRoleUser InvalidParameters KeyId apiVersion kind \
    metadata type id ID name title Title label purpose reference category Category vault Vault \
    section tags Tags urls version Created Updated Favorite created_at updated_at attributes \
    contentType request_id lease_duration mount_type warnings policies token_policies object \
    revisionDate";

/// The fields of a record that hold more records.
const LISTS: &str = "items fields login auth Parameter Parameters SecretValues Credentials";

/// The fields in Terraform's JSON that describe a resource.
const FACTS_OF_STATE: &str = "address mode type provider provider_name format_version \
    terraform_version lineage actions references depends_on dependencies";

/// The last words of the names of settings. A name such as `db` may be that of a password.
const SETTINGS: &str = "port host hostname domain endpoint url uri ip address region zone bucket \
    env environment stage name dbname user username id version type engine level mode path ttl \
    timeout duration";

/// The fields that hold a program's environment.
const ENVIRONMENTS: &str = "env environment variables args cmd command";

/// What the fields around a value say about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    /// It is no secret.
    Public,
    /// It is a secret if its name says so.
    Settings,
    /// It is a secret if its name says so, or if it looks like one.
    Environment,
    /// It is in a record, outside any field.
    Record,
    /// It is in Terraform's state or plan.
    State,
    /// It is a secret unless both it and its name are those of a setting.
    Data,
    /// It is a secret.
    Sensitive,
}

impl Zone {
    /// Returns the zone of what is inside no field.
    pub fn outermost(layout: Layout) -> Self {
        match layout {
            Layout::Settings => Self::Settings,
            Layout::Handed => Self::Environment,
            Layout::Terraform => Self::State,
            Layout::Record => Self::Record,
            Layout::Pairs | Layout::Bare => Self::Data,
        }
    }

    /// Returns the zone of the value of the field `name`, which is in this zone.
    pub fn inside(self, name: &[u8]) -> Self {
        let name = String::from_utf8_lossy(name);
        match self {
            // kubectl keeps a copy of the whole Secret in an annotation.
            Self::Public if name == "annotations" => Self::Data,
            Self::Settings if text::is_among_in_any_case(ENVIRONMENTS, &name) => Self::Environment,
            Self::Record if text::is_among(FACTS, &name) => Self::Public,
            Self::Record if !text::is_among(LISTS, &name) => Self::Data,
            _ => self,
        }
    }

    /// Returns whether most values here are no secrets.
    pub fn is_mostly_public(self) -> bool {
        matches!(self, Self::Public | Self::Settings | Self::Environment)
    }

    /// Returns whether the `value` of the field `name` is hidden here.
    pub fn hides(self, name: &[u8], value: &[u8]) -> bool {
        if self == Self::Public || looks::is_blank(value) {
            return false;
        }
        match self {
            Self::Settings => is_named_secret(name, value),
            Self::Environment => is_named_secret(name, value) || is_unnamed_secret(name, value),
            Self::State => !is_fact_of_state(name, value) && !is_setting(name, value),
            Self::Record | Self::Data => !is_setting(name, value),
            Self::Public | Self::Sensitive => true,
        }
    }
}

/// Returns whether `value` is no secret, although it lies among secrets.
fn is_setting(name: &[u8], value: &[u8]) -> bool {
    if name::mention(name).is_secret() {
        return name::hint(name) == Hint::Setting && looks::is_never_secret(value);
    }
    let is_id = name.to_ascii_lowercase().ends_with(b"id") && looks::is_uuid(value);
    looks::is_never_secret(value) || (names_setting(name) && (is_id || looks::is_plain(value)))
}

fn names_setting(name: &[u8]) -> bool {
    let last = text::words(name).last().map(|word| &name[word]);
    text::is_among_in_any_case(SETTINGS, &String::from_utf8_lossy(last.unwrap_or_default()))
}

fn is_fact_of_state(name: &[u8], value: &[u8]) -> bool {
    let is_short_number = value.len() <= 3 && value.iter().all(u8::is_ascii_digit);
    let is_network = value.contains(&b'.')
        && value
            .iter()
            .all(|byte| byte.is_ascii_digit() || b"./".contains(byte));
    !name::mention(name).is_secret()
        && (is_short_number
            || is_network
            || text::is_among(FACTS_OF_STATE, &String::from_utf8_lossy(name)))
}

/// Returns whether `name` promises a secret, and `value` does not merely say where that is.
fn is_named_secret(name: &[u8], value: &[u8]) -> bool {
    let is_reference = matches!(
        &name.to_ascii_lowercase()[..],
        b"key" | b"keys" | b"secrets"
    ) && looks::is_plain(value);
    let is_path = value.starts_with(b"/") && looks::is_plain(&value[..value.len().min(12)]);
    name::hint(name).is_secret() && !is_reference && !is_path && !text::is_slot(value)
}

fn is_unnamed_secret(name: &[u8], value: &[u8]) -> bool {
    let is_digest = text::words(name).any(|word| {
        text::is_among_in_any_case(
            "sha commit hash digest",
            &String::from_utf8_lossy(&name[word]),
        )
    });
    name::hint(name) != Hint::Setting
        && !is_digest
        && !value.starts_with(b"/")
        && value
            .split(u8::is_ascii_whitespace)
            .any(looks::is_suspicious)
}
