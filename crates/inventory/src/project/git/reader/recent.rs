//! Remembers the last few things that were read, within a limit of memory.

use std::path::{Path, PathBuf};

use super::watch::Watch;

const MOST_REMEMBERED: usize = 16;

/// How many bytes all but the newest may take together.
const ROOM_FOR_OLDER: usize = 24 << 20;

/// What was read for one path.
pub(super) struct Remembered<T> {
    path: PathBuf,
    pub content: T,
    /// How many bytes the content takes.
    pub size: usize,
    /// The files that it was read from. `None` if it has not been read yet.
    pub watch: Option<Watch>,
}

impl<T> Remembered<T> {
    /// Tells whether reading it again would give the same.
    pub fn is_current(&self) -> bool {
        self.watch.as_ref().is_some_and(Watch::is_current)
    }
}

/// The things that were used last, with the newest at the end.
#[derive(Default)]
pub(super) struct Recent<T>(Vec<Remembered<T>>);

impl<T: Default> Recent<T> {
    /// Takes out what is remembered for `path`, which is empty if nothing is.
    pub fn take(&mut self, path: &Path) -> Remembered<T> {
        match self.0.iter().rposition(|known| known.path == path) {
            Some(position) => self.0.remove(position),
            None => Remembered {
                path: path.to_owned(),
                content: T::default(),
                size: 0,
                watch: None,
            },
        }
    }

    /// Puts in the `newest`, and forgets the oldest that there is no room for.
    pub fn put(&mut self, newest: Remembered<T>) -> &mut Remembered<T> {
        let mut size: usize = self.0.iter().map(|known| known.size).sum();
        while self.0.len() >= MOST_REMEMBERED || size > ROOM_FOR_OLDER {
            size -= self.0.remove(0).size;
        }
        let position = self.0.len();
        self.0.push(newest);
        &mut self.0[position]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn put(recent: &mut Recent<bool>, name: &str, size: usize) {
        let mut new = recent.take(Path::new(name));
        new.content = true;
        new.size = size;
        recent.put(new);
    }

    #[test]
    fn the_one_that_was_used_longest_ago_makes_room() {
        let mut recent = Recent::default();
        for name in ["a", "b", "c", "a", "d"] {
            put(&mut recent, name, ROOM_FOR_OLDER / 2);
        }

        let known = ["a", "b", "c", "d"].map(|name| recent.take(Path::new(name)).content);
        assert_eq!(known, [true, false, true, true]);
    }
}
