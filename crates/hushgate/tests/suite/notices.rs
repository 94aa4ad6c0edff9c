//! The user is told of each masked key once, or not at all.
