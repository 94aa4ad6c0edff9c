//! What `hushgate-redact` released.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::{Debug, Display};
use std::ops::{Deref, Range};
use std::sync::Arc;
use std::time::Duration;

use hushgate_core::Secret;
use hushgate_redact::{
    Builder, Found, Labels, Masked, Masker, PAUSE, PIECE, Role, Stream, marker, stand_in,
    token_label,
};

const _: &str = marker::OPENING;
const _: fn(&str) -> String = marker::label;
const _: fn(&str) -> String = marker::marker;

fn marker_find(text: &[u8]) -> impl Iterator<Item = (Range<usize>, &str)> {
    marker::find(text)
}

const _: &str = stand_in::MARK;
const _: fn(&[u8]) -> bool = stand_in::is_in;

fn stand_in_others(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    stand_in::others(text)
}

const _: fn(&[u8]) -> Range<usize> = stand_in::secret_part;

fn stand_in_make(secret: &[u8], noise: impl Iterator<Item = u8>) -> String {
    stand_in::make(secret, noise)
}

fn role_variants(this: Role) {
    match this {
        Role::Value => {}
        Role::Part => {}
        Role::Container => {}
    }
}

implements!(Role: Clone + Copy + Debug + Eq + PartialEq + Send + Sync);

const _: fn(Vec<(Secret, String)>) -> Builder = Builder::for_programs;
const _: for<'s> fn(&'s mut Builder, &str, &[u8], Role) -> &'s mut Builder = Builder::secret;
const _: for<'s> fn(&'s mut Builder, &str, &[u8]) -> &'s mut Builder = Builder::weak;
const _: for<'s> fn(&'s mut Builder, &[u8]) -> &'s mut Builder = Builder::setting;
const _: fn(Builder) -> Masker = Builder::build;
implements!(Builder: Default + Send + Sync);

fn found_literal<'m>(range: Range<usize>, label: &'m str) -> Found<'m> {
    Found { range, label }
}

implements!(Found<'static>: Clone + Debug + Eq + PartialEq + Send + Sync);

fn labels(alias: Labels) -> BTreeSet<String> {
    alias
}

implements!(Masked: Clone + Debug + Deref<Target = str> + Display + Eq + PartialEq + Send + Sync);
implements!(String: From<Masked>);

const _: for<'s> fn(&'s Masker, &[u8]) -> Vec<Found<'s>> = Masker::find;
const _: for<'t> fn(&Masker, &'t [u8], &mut Labels) -> Cow<'t, [u8]> = Masker::mask;
const _: fn(&Masker, &str, &mut Labels) -> Option<String> = Masker::changed;
const _: fn(&Masker, &str) -> Masked = Masker::text;
const _: fn(&Masker, &str) -> bool = Masker::is_label;
implements!(Masker: Send + Sync);

const _: fn(&[u8]) -> Option<&'static str> = token_label;
const _: Duration = PAUSE;
const _: usize = PIECE;

const _: fn(Arc<Masker>) -> Stream = Stream::new;
const _: fn(Stream, bool) -> Stream = Stream::keeping_length;
const _: fn(&mut Stream, Arc<Masker>) = Stream::set_masker;
const _: fn(&mut Stream, &[u8], &mut Vec<u8>) = Stream::push;
const _: fn(&mut Stream, &mut Vec<u8>) = Stream::pause;
const _: fn(&mut Stream, &mut Vec<u8>) = Stream::finish;
implements!(Stream: Send + Sync);
