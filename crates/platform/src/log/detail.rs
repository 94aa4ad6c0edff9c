//! What a line of the log may say besides its fixed sentence.

use std::error::Error;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hushgate_core::HostRule;

pub(super) use self::sealed::{Shown, Text};
use crate::failure::Failure;

/// Something that may be logged. Only this module can add to the list.
///
/// Numbers, flags, fixed words, paths, hosts, [`Name`]s and causes are details, and so are options
/// and slices of them. A secret, a byte string or a formatted text is not:
///
/// ```compile_fail,E0277
/// let value = hushgate_core::Secret::new(b"made up");
/// hushgate_platform::debug!("found a value", value = value.expose());
/// ```
///
/// ```compile_fail,E0277
/// hushgate_platform::debug!("found a value", value = String::from("made up"));
/// ```
///
/// ```
/// hushgate_platform::debug!("found a value", line = 3_usize);
/// ```
pub trait Detail: Shown {}

impl<T: Shown> Detail for T {}

/// The name of a key, a tool, a program or a host. It is masked before it is written.
pub struct Name<'a>(pub &'a str);

/// An error with all of its causes. It is masked before it is written.
///
/// Do not use it for the error of a parser that quotes its input. An [`io::Error`] is a detail as
/// it is.
pub struct Cause<'a>(pub &'a dyn Error);

mod sealed {
    /// The text of a detail.
    pub enum Text {
        /// Text that this program chose, such as a number or a fixed word.
        Own(String),
        /// Text from outside, which must be masked and quoted.
        Foreign(Vec<u8>),
        /// The texts of several details.
        List(Vec<Text>),
    }

    /// Gives the text of a detail.
    pub trait Shown {
        fn text(&self) -> Text;
    }
}

// `u8` is left out, because that would make a detail of every byte string.
macro_rules! shown_as_displayed {
    ($($type:ty),*) => {
        $(impl Shown for $type {
            fn text(&self) -> Text {
                Text::Own(self.to_string())
            }
        })*
    };
}

shown_as_displayed!(bool, u16, u32, u64, usize, i32, i64, IpAddr, SocketAddr);

impl Shown for &'static str {
    fn text(&self) -> Text {
        Text::Own(format!("{self:?}"))
    }
}

impl Shown for Name<'_> {
    fn text(&self) -> Text {
        Text::Foreign(self.0.into())
    }
}

impl Shown for Path {
    fn text(&self) -> Text {
        Text::Foreign(self.as_os_str().as_bytes().to_vec())
    }
}

impl Shown for PathBuf {
    fn text(&self) -> Text {
        self.as_path().text()
    }
}

impl Shown for HostRule {
    fn text(&self) -> Text {
        Text::Foreign(self.to_string().into())
    }
}

impl Shown for io::Error {
    fn text(&self) -> Text {
        Cause(self).text()
    }
}

impl Shown for rustix::io::Errno {
    fn text(&self) -> Text {
        Cause(self).text()
    }
}

impl Shown for Cause<'_> {
    fn text(&self) -> Text {
        let mut text = self.0.to_string();
        let mut next = self.0.source();
        while let Some(cause) = next {
            text.push_str(": ");
            text.push_str(&cause.to_string());
            next = cause.source();
        }
        Text::Foreign(text.into())
    }
}

impl<T: Shown> Shown for Option<T> {
    fn text(&self) -> Text {
        match self {
            Some(detail) => detail.text(),
            None => Text::Own("none".to_owned()),
        }
    }
}

impl<T: Shown> Shown for [T] {
    fn text(&self) -> Text {
        Text::List(self.iter().map(Shown::text).collect())
    }
}

impl<T: Shown> Shown for Vec<T> {
    fn text(&self) -> Text {
        self.as_slice().text()
    }
}

impl<T: Shown + ?Sized> Shown for &T {
    fn text(&self) -> Text {
        (**self).text()
    }
}

impl Shown for Failure {
    fn text(&self) -> Text {
        Text::Foreign(self.to_string().into())
    }
}
