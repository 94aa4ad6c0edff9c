//! The ways in which programs write a value out. Escapes, dumps and colours are undone by `views` instead.

use data_encoding::{BASE32_NOPAD, BASE64, BASE64_NOPAD, Encoding, HEXLOWER};
use zeroize::Zeroize;

use crate::views::escapes;

/// Longer values are matched literally and in base64 only, which bounds memory.
const LONG_VALUE: usize = 8 * 1024;

/// A shorter reversed or encoded form would turn up by chance.
const SHORTEST_ENCODED: usize = 6;

/// The zeros before a value that give it every offset in a group of base32.
const PADDING: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Literal,
    Reversed,
    Base64,
    Base32,
    Hex,
}

impl Form {
    /// How sparsely a long pattern may be indexed. Encoding stretches a value, so fewer windows find as much of it.
    pub fn widest_step(self) -> usize {
        match self {
            Self::Literal | Self::Reversed => 1,
            Self::Base64 => 2,
            Self::Base32 | Self::Hex => 3,
        }
    }

    /// For an encoding whose characters straddle bytes: whether `byte` could hold some bits of the value's edge.
    pub fn may_straddle(self, byte: u8) -> bool {
        match self {
            Self::Base64 => byte.is_ascii_alphanumeric() || b"+/-_".contains(&byte),
            Self::Base32 => byte.is_ascii_alphanumeric(),
            _ => false,
        }
    }
}

/// Calls `emit` with every form of `value` but the literal one. `room` is for the work, and the caller wipes it.
pub fn encodings(value: &[u8], room: &mut Vec<u8>, mut emit: impl FnMut(Form, &[u8])) {
    let mut emit = |form, pattern: &[u8]| {
        if pattern.len() >= SHORTEST_ENCODED {
            emit(form, pattern);
        }
    };
    let needed = 8 * (value.len() + PADDING);
    if room.len() < needed {
        // Wiped first, since growing may move it.
        room.zeroize();
        room.resize(needed, 0);
    }
    let (padded, room) = room.split_at_mut(value.len() + PADDING);
    padded[..PADDING].fill(0);
    padded[PADDING..].copy_from_slice(value);
    alignments(padded, &BASE64_NOPAD, 3, room, |pattern| {
        emit(Form::Base64, pattern);
        if memchr::memchr2(b'+', b'/', pattern).is_some() {
            pattern
                .iter_mut()
                .filter(|byte| **byte == b'+')
                .for_each(|byte| *byte = b'-');
            pattern
                .iter_mut()
                .filter(|byte| **byte == b'/')
                .for_each(|byte| *byte = b'_');
            emit(Form::Base64, pattern);
        }
    });
    if value.len() > LONG_VALUE {
        return;
    }
    if value.len() < SHORTEST_ENCODED {
        emit(Form::Base64, BASE64.encode(value).as_bytes());
        emit(
            Form::Base64,
            BASE64.encode(&[value, b"\n"].concat()).as_bytes(),
        );
    }
    alignments(padded, &BASE32_NOPAD, 5, room, |pattern| {
        emit(Form::Base32, pattern)
    });

    let reversed = &mut room[..value.len()];
    reversed.copy_from_slice(value);
    if let Some(text) = str::from_utf8(value).ok().filter(|text| !text.is_ascii()) {
        text.char_indices()
            .for_each(|(at, character)| reversed[at..at + character.len_utf8()].reverse());
    }
    reversed.reverse();
    emit(Form::Reversed, reversed);

    let (hex, room) = room.split_at_mut(2 * value.len());
    HEXLOWER.encode_mut(value, hex);
    emit(Form::Hex, hex);
    // `xxd -i`
    room.as_chunks_mut()
        .0
        .iter_mut()
        .zip(hex.as_chunks().0)
        .for_each(|(cell, &[high, low])| *cell = [b'0', b'x', high, low, b',']);
    emit(Form::Hex, &room[..5 * value.len() - 1]);
    // `od -An -x` swaps the bytes of each pair.
    for pairs in [0, 2].map(|skipped| hex[skipped..].as_chunks().0) {
        room.as_chunks_mut()
            .0
            .iter_mut()
            .zip(pairs)
            .for_each(|(cell, &[a, b, c, d])| *cell = [c, d, a, b]);
        emit(Form::Hex, &room[..4 * pairs.len()]);
    }
}

/// For each offset that a value can have in a group of bytes, the characters that depend on the value alone.
fn alignments(
    padded: &[u8],
    encoding: &Encoding,
    group: usize,
    room: &mut [u8],
    mut emit: impl FnMut(&mut [u8]),
) {
    let bits = encoding.bit_width();
    for offset in 0..group {
        let input = &padded[PADDING - offset..];
        encoding.encode_mut(input, &mut room[..encoding.encode_len(input.len())]);
        emit(&mut room[(offset * 8).div_ceil(bits)..input.len() * 8 / bits]);
    }
}

/// Other spellings of `value` that no view turns back into it.
pub fn spellings(value: &[u8]) -> Vec<Vec<u8>> {
    const REWRITES: [(u8, &str); 7] = [
        (b' ', "+"),
        (b'$', "$$"),
        (b'\'', r"'\''"),
        (b'\'', r#"'"'"'"#),
        (b'\'', "''"),
        (b'"', r#""""#),
        (b'\\', r"\\"),
    ];
    if value.len() > LONG_VALUE
        || value
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte))
    {
        return Vec::new();
    }
    let mut spellings = Vec::new();
    for (special, escaped) in REWRITES {
        if value.contains(&special) {
            spellings.push(
                value
                    .split(|&byte| byte == special)
                    .collect::<Vec<_>>()
                    .join(escaped.as_bytes()),
            );
        }
    }
    // A view that undoes real escapes also undoes what only looks like one inside the value.
    spellings.extend(escapes::decoded(value));
    if !value.is_ascii() {
        let text = String::from_utf8_lossy(value);
        spellings.extend([
            text.to_lowercase().into_bytes(),
            text.to_uppercase().into_bytes(),
        ]);
        spellings.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        spellings.push(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
        // Read as Latin-1, and escaped or printed as such.
        spellings.push(
            value
                .iter()
                .map(|&byte| char::from(byte))
                .collect::<String>()
                .into_bytes(),
        );
    }
    spellings.retain(|spelling| !spelling.eq_ignore_ascii_case(value));
    spellings
}
