//! Where a value may go: one decision, the rules that follow a value, and what a person trusts.

mod trust;
