//! A piece of text in a script, together with where its data comes from.

use super::DataOrigins;

/// The character that keeps the elements of an array apart in its text.
pub(super) const BETWEEN_ELEMENTS: &str = "\u{1f}";

/// The length past which a word's text stops growing. Its origins still do.
const LONGEST_TEXT: usize = 256 << 10;

/// An argument, the value of a variable, or what goes through a pipe.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Word {
    /// The text without its quotes. What the script does not tell stands as `${NAME}`.
    pub text: String,
    /// What the text may have been made from when the script runs.
    pub origins: DataOrigins,
}

impl Word {
    /// Returns a word that is written out in the script, and so has no origins.
    pub fn literal(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            origins: DataOrigins::new(),
        }
    }

    /// Returns a word with another text and all the origins of this one.
    pub fn with_text(&self, text: &str) -> Self {
        Self {
            text: text.to_owned(),
            origins: self.origins.clone(),
        }
    }

    /// Adds the text and the origins of `other`.
    pub fn append(&mut self, other: Self) {
        self.append_text(&other.text);
        self.origins.extend(other.origins);
    }

    /// Adds literal text, unless the word would grow too long.
    pub(super) fn append_text(&mut self, text: &str) {
        if self.text.len() + text.len() <= LONGEST_TEXT {
            self.text += text;
        }
    }

    /// Makes one word of `words`, with `separator` between their texts.
    pub fn join(words: &[Self], separator: &str) -> Self {
        let mut joined = Self::default();
        for (index, word) in words.iter().enumerate() {
            if index > 0 {
                joined.append_text(separator);
            }
            joined.append(word.clone());
        }
        joined
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::DataOrigin;
    use crate::shell::testing::describe;

    fn from_variable(name: &str) -> Word {
        Word {
            text: name.to_lowercase(),
            origins: [DataOrigin::variable(name)].into(),
        }
    }

    #[test]
    fn joined_words_keep_all_their_origins() {
        let joined = Word::join(
            &[from_variable("A"), Word::literal("b"), from_variable("C")],
            "-",
        );

        assert_eq!(joined.text, "a-b-c");
        assert_eq!(describe(&joined.origins), ["$A", "$C"]);
    }

    #[test]
    fn a_word_that_is_full_still_gains_origins() {
        let mut word = Word::literal(&"x".repeat(LONGEST_TEXT));

        word.append(from_variable("KEY"));

        assert_eq!(word.text.len(), LONGEST_TEXT);
        assert_eq!(describe(&word.origins), ["$KEY"]);
    }
}
