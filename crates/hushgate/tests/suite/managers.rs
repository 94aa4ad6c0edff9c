//! References to secret managers are resolved once, and only when a person trusts them.
