//! Keeps the paths of earlier releases compiling. Nothing in hushgate imports from here.

pub use hushgate_formats::classify::Class;
pub use hushgate_inventory::{
    Context, Error, Injection, Inventory, Key, Source, Warning, WarningKind, Watch,
    credential_paths, expand_pattern, is_env_file, is_source, sources_below,
};

/// The audit log.
pub mod audit {
    pub use hushgate_inventory::audit::{Event, Outcome, path, read};
}

/// The project's config file.
pub mod config {
    pub use hushgate_inventory::config::{ConfigFile, PROJECT_FILE, on_error};
}

/// Stand-ins for secrets.
pub mod disguise {
    pub use hushgate_formats::holds;
    pub use hushgate_shield::stand_ins::{
        Environment, Exemptions as Passes, Shared, StandIns as Disguise,
    };
    pub use hushgate_shield::{Pair, Table};
}

/// The reader of env files.
pub mod dotenv {
    pub use hushgate_formats::dotenv::{Entry, EntryKind, Quote, Value, parse};
}

/// Keeps `.env.example` up to date.
pub mod example {
    pub use hushgate_inventory::example::Example;
}

/// Reading and writing of files.
pub mod files {
    pub use hushgate_inventory::files::{
        Content, LARGEST_SOURCE, decode, decode_source, digest, encode_like, lock_folder_of, read,
        read_pipe, read_record, read_text, record_bytes, replace, write_atomic,
    };
    pub use hushgate_platform::programs::{git_in, system_program};
}

/// MySQL's option files.
pub mod mycnf {
    pub use hushgate_inventory::mycnf::Options;
}

/// Remembers which warnings were shown.
pub mod notices {
    pub use hushgate_inventory::notices::{forget_old_sessions, is_first, is_news};
}

/// Values that `seal` moved to the store.
pub mod sealed {
    pub use hushgate_inventory::sealed::{Sealed, all, is_slot, open};
}

/// Which project configs the user trusts.
pub mod trust {
    pub use hushgate_inventory::trust::{is_trusted, trust};
}
