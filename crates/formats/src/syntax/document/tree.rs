//! The one shape into which every language is parsed: names, with texts and their places.

use std::ops::Range;

use hushgate_core::Secret;

/// How deep a tree may be. A text that is nested deeper counts as broken.
pub const DEEPEST: usize = 64;

/// The offset at which a text stops being in its language.
#[derive(Debug)]
pub struct Broken(pub usize);

/// A value with its name.
#[derive(Clone)]
pub struct Node {
    /// The name as its program reads it. An item of a list has none, unless it names itself.
    pub name: String,
    pub body: Body,
    /// What is known of the values here and below, if that differs from those around them.
    pub stance: Option<Stance>,
}

/// What a [`Node`] holds.
#[derive(Clone)]
pub enum Body {
    Text(Text),
    Map(Vec<Node>),
    List(Vec<Node>),
}

/// A single value, and where it is written.
#[derive(Clone)]
pub struct Text {
    /// The value without its quotes and escapes.
    pub value: Secret,
    /// Where it is written, without its quotes.
    pub span: Range<usize>,
    pub kind: Kind,
    /// Whether it is written under another name, and only an alias puts it here.
    pub is_copy: bool,
}

/// How a [`Text`] comes by its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It is written out.
    Written,
    /// It is written out, but counts only if a variable is not set. So it names no host.
    Fallback,
    /// It was picked from a line that no parser has read, so it may be prose or code.
    Guessed,
    /// It is a number, a switch or nothing, where the language tells those from strings.
    Literal,
    /// It is worked out when the program runs.
    Computed,
}

/// What to assume of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    /// It is no field at all.
    Ignored,
    /// Its name misleads, so only its shape can make it a secret.
    Nameless,
    /// It is a setting, unless its name or its shape says otherwise.
    Setting,
    /// It is a secret unless it is plainly a setting, as in an env file.
    Secret,
    /// The same holds for what its base64 stands for.
    Base64,
    /// It is a secret however it looks.
    Credential,
}

impl Text {
    /// Makes a text of this `kind`.
    pub fn new(kind: Kind, value: impl Into<Vec<u8>>, span: Range<usize>) -> Self {
        Self {
            value: Secret::new(value),
            span,
            kind,
            is_copy: false,
        }
    }

    /// Returns the text that is at `part` of this one's value.
    ///
    /// There is none if an escape before or after the part hides where it is written in `file`.
    pub fn part(&self, file: &[u8], part: Range<usize>) -> Option<Self> {
        let value = self.value.expose();
        let after = &value[part.end..];
        let written = file.get(self.span.clone())?;
        let inside = written
            .strip_prefix(&value[..part.start])?
            .strip_suffix(after)?;
        let start = self.span.start + part.start;
        Some(Self {
            value: Secret::new(&value[part]),
            span: start..start + inside.len(),
            ..*self
        })
    }
}

impl Body {
    /// Makes a string that is written out at `span`.
    pub fn written(value: impl Into<Vec<u8>>, span: Range<usize>) -> Self {
        Self::Text(Text::new(Kind::Written, value, span))
    }

    /// Makes the number or the switch that is at `span` of `file`.
    pub fn literal(file: &[u8], span: Range<usize>) -> Self {
        let value = file.get(span.clone()).unwrap_or_default();
        Self::Text(Text::new(Kind::Literal, value, span))
    }

    /// Makes a value that is not known until the program runs.
    pub fn computed(span: Range<usize>) -> Self {
        Self::Text(Text::new(Kind::Computed, "", span))
    }
}

impl Node {
    /// Makes a member of a map.
    pub fn new(name: impl Into<String>, body: Body) -> Self {
        Self {
            name: name.into(),
            body,
            stance: None,
        }
    }

    /// Makes an item of a list, or a whole document.
    pub fn unnamed(body: Body) -> Self {
        Self::new("", body)
    }

    /// Lists the members or the items.
    pub fn children(&self) -> &[Self] {
        match &self.body {
            Body::Map(children) | Body::List(children) => children,
            Body::Text(_) => &[],
        }
    }

    /// Lists the members or the items, in order to change them.
    pub fn children_mut(&mut self) -> &mut [Self] {
        match &mut self.body {
            Body::Map(children) | Body::List(children) => children,
            Body::Text(_) => &mut [],
        }
    }

    /// Returns the last child called `name`, in any letter case.
    pub fn get(&self, name: &str) -> Option<&Self> {
        self.children().iter().rfind(|child| child.is_called(name))
    }

    /// Returns that child, in order to change it.
    pub fn get_mut(&mut self, name: &str) -> Option<&mut Self> {
        self.children_mut()
            .iter_mut()
            .rfind(|child| child.is_called(name))
    }

    /// Returns whether this has the `name`, in any letter case.
    pub fn is_called(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    /// Returns the single value, if this is one.
    pub fn text(&self) -> Option<&Text> {
        match &self.body {
            Body::Text(text) => Some(text),
            Body::Map(_) | Body::List(_) => None,
        }
    }

    /// Returns the single value, if it is surely the one that the program uses.
    pub fn certain(&self) -> Option<&str> {
        let text = self.text()?;
        if !matches!(text.kind, Kind::Written | Kind::Literal) {
            return None;
        }
        str::from_utf8(text.value.expose()).ok()
    }

    /// Returns the [`Self::certain`] value of the child called `name`.
    pub fn certain_of(&self, name: &str) -> Option<&str> {
        self.get(name)?.certain()
    }
}

/// Returns the depth below `depth`, or fails at `offset` if that is too deep.
pub fn deeper(depth: usize, offset: usize) -> Result<usize, Broken> {
    if depth >= DEEPEST {
        return Err(Broken(offset));
    }
    Ok(depth + 1)
}
