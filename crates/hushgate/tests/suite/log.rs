//! The diagnostic log tells why, and never holds a value.
