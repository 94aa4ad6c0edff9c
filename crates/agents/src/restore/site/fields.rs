//! Tells the sites of markers by a real parser, in a source such as a JSON or YAML file.
//!
//! A site is then its field's name, however the file is laid out, and has the hosts beside it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use hushgate_formats::{Field, Format};
use hushgate_inventory::Inventory;
use hushgate_inventory::kept::{FieldFile, is_edited_by_field};
use hushgate_redact::marker;

use super::{Digest, MarkerSite, urls};

/// What takes the place of each byte of a marker, whose brackets would start a list in YAML.
const FILLER: u8 = b'x';

/// A source whose values have names.
pub(in crate::restore) struct SettingsFile {
    format: Format,
    path: PathBuf,
}

impl SettingsFile {
    /// Describes the file at `path`, if `inventory` has read it as such a source.
    pub fn of(inventory: &Inventory, path: &Path) -> Option<Self> {
        let mut sources = inventory.source_files().into_iter();
        let (path, format) = sources.find(|(source, _)| source == path)?;
        let has_names = is_edited_by_field(format, &path) && format != Format::OneValue;
        has_names.then_some(Self { format, path })
    }

    /// Returns `sites`, which are those of the masked `text`, with their fields for their keys.
    ///
    /// Returns `None` if the text does not parse.
    pub fn refined(&self, text: &str, mut sites: Vec<MarkerSite>) -> Option<Vec<MarkerSite>> {
        let filled = filled(text);
        let file = self.parse(&filled)?;
        for site in &mut sites {
            let field = Field::at(&file.fields, &site.range);
            let Some(field) = field.filter(|field| field.span.contains(&site.range.start)) else {
                continue;
            };
            let lead = &text.as_bytes()[field.span.start..site.range.start];
            let place = file.at(&site.range);
            site.key = Digest::of(field.name.as_bytes()).then(&urls::key_in(lead));
            site.quote = place.quotes.first().copied();
            site.indentation = place.indentation;
        }
        Some(sites)
    }

    /// Returns the label of a marker that is in the same field of the `old` and the `new` masked
    /// text, but beside other hosts.
    pub fn beside_another_host<'t>(&self, old: &str, new: &'t str) -> Option<&'t str> {
        let before = self.hosts_by_marker(old);
        for (marker, hosts) in self.hosts_by_marker(new) {
            if before.get(&marker).is_some_and(|earlier| *earlier != hosts) {
                return Some(marker.label);
            }
        }
        None
    }

    fn hosts_by_marker<'t>(&self, text: &'t str) -> HashMap<InField<'t>, BTreeSet<Vec<u8>>> {
        let filled = filled(text);
        let mut hosts = HashMap::new();
        if let Some(file) = self.parse(&filled) {
            for (range, label) in marker::find(text.as_bytes()) {
                let place = file.at(&range);
                hosts.insert(
                    InField {
                        key: place.key,
                        label,
                    },
                    place.hosts,
                );
            }
        }
        hosts
    }

    fn parse<'t>(&self, text: &'t [u8]) -> Option<FieldFile<'t>> {
        let file = FieldFile::parse(self.format, &self.path, text);
        file.broken_line.is_none().then_some(file)
    }
}

/// A marker in a field.
#[derive(PartialEq, Eq, Hash)]
struct InField<'t> {
    key: String,
    label: &'t str,
}

/// Returns `text` with plain letters in the place of each marker.
fn filled(text: &str) -> Vec<u8> {
    let mut filled = text.as_bytes().to_vec();
    for (range, _) in marker::find(text.as_bytes()) {
        filled[range].fill(FILLER);
    }
    filled
}
