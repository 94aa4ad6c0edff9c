//! Sources are found by their content and place, with no set-up.
