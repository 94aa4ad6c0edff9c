//! Pairs the markers in a text that an agent wrote with the values in the file that it replaces.
//!
//! This is the one place that decides whether a marker gets a value.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use hushgate_platform::log::{Name, debug};
use hushgate_redact::{Masker, marker};

use super::Refusal;
use super::site::{self, MarkerSite, SettingsFile};

/// The characters, besides letters and digits, that mean the same inside any quotes or none.
const PLAIN_PUNCTUATION: &[u8] = b"_-./+=:@";

/// A file as it is, and as the agent sees it.
pub(super) struct MaskedDocument {
    /// The file's text, with its values.
    pub original: String,
    /// The same text with markers.
    pub masked: String,
    /// Every marker in the masked text, in order.
    pub markers: Vec<ShownMarker>,
    /// How to parse it, if it is a source such as a JSON or YAML file.
    pub settings: Option<SettingsFile>,
}

/// A marker that the agent sees in a file.
#[derive(Clone)]
pub(super) struct ShownMarker {
    /// Where it is in the masked text.
    pub site: MarkerSite,
    /// Where what it stands for is in the original.
    pub in_original: Range<usize>,
    /// Whether it stands for a value. One that the file itself has as text stands for itself.
    pub is_secret: bool,
}

impl ShownMarker {
    /// Tells whether this stands for a value that has this `label`.
    fn hides(&self, label: &str) -> bool {
        self.is_secret && self.site.label == label
    }
}

/// The markers that are under one key, before and after a change.
#[derive(Default)]
struct KeyGroup<'m> {
    old: Vec<&'m ShownMarker>,
    new: Vec<&'m MarkerSite>,
}

impl MaskedDocument {
    /// Masks `original`, and notes which part of it each marker stands for.
    pub fn new(masker: &Masker, original: String) -> Self {
        let mut masked = String::new();
        let mut values_by_marker_start = HashMap::new();
        let mut copied = 0;
        for found in masker.find(original.as_bytes()) {
            masked.push_str(&original[copied..found.range.start]);
            copied = found.range.end;
            values_by_marker_start.insert(masked.len(), found.range);
            masked.push_str(&marker::marker(found.label));
        }
        masked.push_str(&original[copied..]);

        let mut markers: Vec<ShownMarker> = Vec::new();
        for site in site::find_all(&masked) {
            let value = values_by_marker_start.remove(&site.range.start);
            let is_secret = value.is_some();
            let in_original = value.unwrap_or_else(|| {
                let start = position_after(markers.last(), site.range.start);
                start..start + site.range.len()
            });
            markers.push(ShownMarker {
                site,
                in_original,
                is_secret,
            });
        }

        Self {
            original,
            masked,
            markers,
            settings: None,
        }
    }

    /// Tells whether any value in the file is hidden from the agent.
    pub fn has_secrets(&self) -> bool {
        self.markers.iter().any(|marker| marker.is_secret)
    }

    /// Returns the label of the first marker in `text` that stands for a value in this file.
    pub fn held_label<'t>(&self, text: &'t str) -> Option<&'t str> {
        let secrets = self.markers.iter().filter(|marker| marker.is_secret);
        let held: HashSet<&str> = secrets.map(|marker| marker.site.label.as_str()).collect();
        marker::find(text.as_bytes())
            .map(|(_, label)| label)
            .find(|label| held.contains(label))
    }

    /// Returns `content`, which is to replace the whole file, with its values back.
    pub fn write(&self, content: &str) -> Result<String, Refusal> {
        self.restore(0..self.masked.len(), content)
    }

    /// Returns `new`, which is to replace the range `old` of the masked text, with its values back.
    ///
    /// Only the values from that range are used, because the others stay where they are.
    pub fn restore(&self, old: Range<usize>, new: &str) -> Result<String, Refusal> {
        // What lies around the new text decides which keys its markers are under.
        let proposed = [&self.masked[..old.start], new, &self.masked[old.end..]].concat();
        let new_range = old.start..old.start + new.len();
        let mut sites = site::find_all(&proposed);
        sites.retain(|site| site.is_within(&new_range));
        self.check_hosts(&proposed)?;

        let mut shown = self.markers.clone();
        self.refine(&mut shown, &proposed, &mut sites);

        let mut groups: HashMap<site::Digest, KeyGroup> = HashMap::new();
        for marker in &shown {
            if marker.site.is_within(&old) {
                groups.entry(marker.site.key).or_default().old.push(marker);
            }
        }
        for site in &sites {
            groups.entry(site.key).or_default().new.push(site);
        }

        let mut restored = String::new();
        let mut copied = new_range.start;
        for site in &sites {
            let Some(marker) = self.counterpart(site, &groups[&site.key])? else {
                debug!(
                    "left a marker as text: the file has no such value",
                    key = Name(&site.label)
                );
                continue;
            };
            restored.push_str(&proposed[copied..site.range.start]);
            restored.push_str(self.text_behind(marker));
            copied = site.range.end;
        }
        restored.push_str(&proposed[copied..new_range.end]);
        Ok(restored)
    }

    /// Refuses a `proposed` masked text of a source in which a value has got another host.
    pub fn check_hosts(&self, proposed: &str) -> Result<(), Refusal> {
        let Some(settings) = &self.settings else {
            return Ok(());
        };
        match settings.beside_another_host(&self.masked, proposed) {
            Some(label) if self.markers.iter().any(|marker| marker.hides(label)) => {
                Err(Refusal::OtherHost(label.to_owned()))
            }
            _ => Ok(()),
        }
    }

    /// Gives the `shown` markers and the `sites` of the `proposed` text their fields as keys,
    /// if this is a source and both texts parse.
    fn refine(&self, shown: &mut [ShownMarker], proposed: &str, sites: &mut Vec<MarkerSite>) {
        let old_sites = shown.iter().map(|marker| marker.site.clone());
        if let Some(settings) = &self.settings
            && let Some(old_sites) = settings.refined(&self.masked, old_sites.collect())
            && let Some(new_sites) = settings.refined(proposed, sites.clone())
        {
            for (marker, site) in shown.iter_mut().zip(old_sites) {
                marker.site = site;
            }
            *sites = new_sites;
        }
    }

    /// Finds which old marker in its `group` the new one at `site` is.
    ///
    /// Markers that are alike are paired in their order. `None` means that `site` is plain text.
    fn counterpart<'m>(
        &self,
        site: &MarkerSite,
        group: &KeyGroup<'m>,
    ) -> Result<Option<&'m ShownMarker>, Refusal> {
        let mut candidates = group.old.clone();
        candidates.retain(|marker| marker.site.is_like(site));
        let mut claims = group.new.clone();
        claims.retain(|claim| claim.is_like(site));

        let turn = claims.partition_point(|claim| claim.range.start < site.range.start);
        let Some(&marker) = candidates.get(turn) else {
            let hosts_differ =
                candidates.is_empty() && group.old.iter().any(|old| old.hides(&site.label));
            if hosts_differ {
                return Err(Refusal::OtherHost(site.label.clone()));
            }
            let replaces_a_value = group.old.iter().any(|old| old.is_secret);
            if replaces_a_value || self.markers.iter().any(|old| old.hides(&site.label)) {
                return Err(Refusal::Moved(site.label.clone()));
            }
            return Ok(None);
        };

        // The order tells nothing if one of several values is gone, or if they changed places.
        let value = self.text_behind(marker);
        let is_one_missing = claims.len() < candidates.len()
            && candidates
                .iter()
                .any(|other| self.text_behind(other) != value);
        let has_changed_places = group.old.iter().any(|other| {
            self.text_behind(other) != value && site.took_neighbour_of(&other.site, &marker.site)
        });
        if is_one_missing || has_changed_places {
            return Err(Refusal::Ambiguous(site.label.clone()));
        }

        if marker.is_secret && site.quote != marker.site.quote && !reads_alike_in_any_quotes(value)
        {
            return Err(Refusal::Requoted(site.label.clone()));
        }
        if value.contains('\n') && site.indentation != marker.site.indentation {
            return Err(Refusal::Reindented(site.label.clone()));
        }
        if value.contains(char::REPLACEMENT_CHARACTER) {
            return Err(Refusal::NotText(site.label.clone()));
        }
        Ok(Some(marker))
    }

    fn text_behind(&self, marker: &ShownMarker) -> &str {
        &self.original[marker.in_original.clone()]
    }
}

/// Turns the position `at` of a masked text into one of the original.
///
/// `previous` is the last marker that starts before `at`. It must not be a secret that `at` is in.
pub(super) fn position_after(previous: Option<&ShownMarker>, at: usize) -> usize {
    match previous {
        Some(marker) => marker.in_original.end + at - marker.site.range.end,
        None => at,
    }
}

fn reads_alike_in_any_quotes(value: &str) -> bool {
    value
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || PLAIN_PUNCTUATION.contains(&byte))
}

#[cfg(test)]
mod tests {
    use hushgate_redact::{Builder, Role};

    use super::*;
    use crate::restore::testing::{document, masked, real};

    fn write(old: &str, new: &str) -> Result<String, Refusal> {
        document(old).write(&masked(new))
    }

    #[track_caller]
    fn assert_restored(old: &str, new: &str) {
        assert_eq!(write(old, new), Ok(real(new)));
    }

    #[test]
    fn a_value_comes_back_under_its_key() {
        assert_restored("A=<A>\nB=<B>\n", "# é\nB=<B>\nPORT=1\nexport A = \"<A>\"\n");
        assert_restored(
            r#"{"a": "<A>", "n": 1}"#,
            "{\n  \"n\": 2,\n  \"a\": \"<A>\"\n}",
        );
        assert_restored("A=<A>\nB=<B>\n", "B=<B>\n");
    }

    #[test]
    fn a_value_goes_under_no_other_key_and_is_not_copied() {
        for new in [
            "PUBLIC=<A>\n",
            "A=<A>\nCOPY=<A>\n",
            "A=<A>\nA=<A>\n",
            "B=<A>\n",
            "[other]\nA=<A>\n",
        ] {
            assert_eq!(
                write("A=<A>\nB=<B>\n", new),
                Err(Refusal::Moved("A".into())),
                "{new}"
            );
        }
    }

    #[test]
    fn a_value_goes_next_to_no_other_host() {
        let old = "URL=postgres://me:<A>@db.test:1/app\n";

        assert_restored(old, "URL=postgres://you:<A>@db.test:2/other\n");
        assert_eq!(
            write(old, "URL=postgres://me:<A>@other.test:1/app\n"),
            Err(Refusal::OtherHost("A".into()))
        );
    }

    #[test]
    fn the_value_of_another_file_is_never_filled_in() {
        assert_eq!(
            write("A=<A>\n", "A=<A>\nB=<B>\n"),
            Ok(real("A=<A>\n") + &masked("B=<B>\n"))
        );
        assert_eq!(write("A=<A>\n", "A=<B>\n"), Err(Refusal::Moved("B".into())));
    }

    #[test]
    fn a_marker_that_the_file_has_as_text_stays_text() {
        assert_restored(
            "A=<A>\n# like [REDACTED:A]\nB=<B>\n",
            "# like [REDACTED:A]\nB=<B>\nA=<A>\n",
        );
    }

    #[test]
    fn values_with_one_label_are_paired_in_order_only_while_that_is_safe() {
        let old = "- name: one\n  key: <A>\n- name: two\n  key: <A2>\n";
        assert_restored(old, "- name: two\n  key: <A2>\n- name: one\n  key: <A>\n");

        let old = "# one\nA=<A>\n# two\nA=<A2>\n";
        assert_restored(old, "N=1\n# one\nA=<A>\n# two\nA=<A2>\n");
        for new in ["# two\nA=<A2>\n", "# two\nA=<A2>\n# one\nA=<A>\n"] {
            assert_eq!(
                write(old, new),
                Err(Refusal::Ambiguous("A".into())),
                "{new}"
            );
        }
    }

    #[test]
    fn quotes_may_change_only_around_a_plain_value() {
        assert_restored("ODD='<ODD>'\n", "N=1\nODD='<ODD>'\n");
        assert_eq!(
            write("ODD='<ODD>'\n", "ODD=\"<ODD>\"\n"),
            Err(Refusal::Requoted("ODD".into()))
        );
    }

    #[test]
    fn a_value_that_was_not_text_is_not_written_back() {
        let value = real("<A>\u{fffd}<B>");
        let mut builder = Builder::default();
        builder.secret("A", value.as_bytes(), Role::Value);
        let document = MaskedDocument::new(&builder.build(), format!("A={value}\n"));

        assert_eq!(
            document.write(&masked("A=<A>\n")),
            Err(Refusal::NotText("A".into()))
        );
    }
}
