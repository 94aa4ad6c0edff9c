//! What is public by design, or what a person has freed, is left alone.
