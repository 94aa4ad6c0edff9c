//! What a command fetches from a secret manager is masked.
