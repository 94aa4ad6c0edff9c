//! Works out what `seal` writes.

use std::path::Path;

use super::Disguise;
use super::place::{self, Places};
use super::sighting::Sighting;
use crate::sealed::{self, Sealed};
use crate::{Error, files};

impl Disguise {
    /// The env file with a stand-in for every secret, and what the store must keep for that.
    pub fn seal(&self, path: &Path, bytes: &[u8]) -> Result<(Vec<u8>, Vec<Sealed>), Error> {
        let unusable = |reason: String| Error::Unusable { path: path.to_owned(), reason };
        let Sighting { text, spots, .. } = self.sight_file(path, bytes, true)?;
        let placed = self.placed(&text, &Vec::from_iter(&spots));
        let sealed_text = place::replaced(
            &text,
            spots.iter().zip(&placed).map(|(spot, (_, fake, _))| (spot.range.clone(), fake)).collect(),
        );
        let places = Places::of(&sealed_text);
        let entry = |(raw, fake, range)| {
            Sealed::new(self.context(), path, places.at(&range), fake, raw).map_err(|error| unusable(error.to_string()))
        };
        let entries = placed.into_iter().map(entry).collect::<Result<Vec<_>, _>>()?;
        let is_exact = files::decodes_exactly(bytes)
            && entries.iter().all(|entry| str::from_utf8(entry.raw.expose()).is_ok())
            && sealed::open(&entries, self.context(), path, &sealed_text) == text;
        if !is_exact {
            return Err(unusable(
                "could not be restored byte for byte, so it was not sealed; save it as UTF-8".to_owned(),
            ));
        }
        Ok((files::encode_like(bytes, &sealed_text), entries))
    }
}
