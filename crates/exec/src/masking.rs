//! Masks a child's output as it flows.
//!
//! Security property: unless `on_error` says otherwise, a failure shows its reason and none of the
//! output after it.

use std::sync::Arc;

use hushgate_core::OnError;
use hushgate_inventory::{Inventory, Watch};
use hushgate_platform::failure::{Failure, attempt};
use hushgate_platform::log::{Cause, debug};
use hushgate_redact::fetched::{Fetch, FetchStream};
use hushgate_redact::{Labels, Stream};

use crate::{Filter, Output};

/// How much of the last read is searched again, so that a file's name which two reads split is seen
/// whole.
const OVERLAP: usize = 600;

/// A filter that masks secrets, and reads their sources again whenever those change.
pub struct Masking {
    state: State,
    on_error: OnError,
}

enum State {
    Working(Box<Working>),
    Failed {
        failure: Failure,
        /// Whether the reader has been shown the reason.
        is_told: bool,
    },
}

/// The sources and the streams of a filter that has not failed.
struct Working {
    watch: Watch,
    /// One stream for each [`Output`].
    streams: [Stream; 2],
    /// What each of those streams then goes through, if the command prints fetched secrets.
    fetched: Option<[FetchStream; 2]>,
    /// The last [`OVERLAP`] bytes of each [`Output`].
    tails: [Vec<u8>; 2],
}

/// Which sources are read before a piece of output is masked.
#[derive(Clone, Copy)]
enum Reread {
    /// Those that have changed, and those that the output names.
    ChangedAndNamed,
    /// Only those that the output names.
    Named,
}

/// What has happened on one output.
#[derive(Clone, Copy)]
enum Progress<'i> {
    Input(&'i [u8]),
    Pause,
    End,
}

impl Masking {
    /// Makes a filter for the secrets in `inventory`.
    pub fn new(inventory: Inventory) -> Self {
        let on_error = inventory.policy().on_error();
        match attempt(|| Ok(Working::new(inventory))) {
            Ok(working) => Self {
                state: State::Working(Box::new(working)),
                on_error,
            },
            Err(failure) => Self::failed(failure, on_error),
        }
    }

    /// Also masks the secrets that the command fetches, if `fetch` says that it prints any.
    #[doc(hidden)]
    pub fn with_fetch(mut self, fetch: Option<Arc<Fetch>>) -> Self {
        if let (State::Working(working), Some(fetch)) = (&mut self.state, fetch) {
            working.fetched = Some([FetchStream::new(fetch.clone()), FetchStream::new(fetch)]);
        }
        self
    }

    /// Makes a filter that cannot mask.
    ///
    /// It shows the reason in place of the output, or the output unmasked, as `on_error` says.
    pub fn failed(failure: Failure, on_error: OnError) -> Self {
        Self {
            state: State::failed(failure),
            on_error,
        }
    }

    /// Masks output that was kept once more, with what has become known since it first passed.
    pub fn mask_again(&mut self, text: &[u8]) -> Vec<u8> {
        if let State::Failed { is_told, .. } = &mut self.state {
            *is_told = false;
        }

        let mut out = Vec::new();
        self.step(text, &mut out, |working, out| {
            working.watch.update(&[text])?;
            let masked = working.watch.masker().mask(text, &mut Labels::new());
            out.extend_from_slice(&masked);
            Ok(())
        });
        out
    }

    /// Returns why output was withheld, if any was.
    pub fn withheld(&self) -> Option<&Failure> {
        match &self.state {
            State::Failed {
                failure,
                is_told: true,
            } => Some(failure),
            _ => None,
        }
    }

    fn mask(&mut self, output: Output, input: &[u8], out: &mut Vec<u8>, reread: Reread) {
        let on_error = self.on_error;
        self.step(input, out, |working, out| {
            if let Err(error) = working.read_sources(output, input, reread) {
                if on_error == OnError::Withhold {
                    return Err(error.into());
                }
                debug!(
                    "a source failed, so masking goes on without it",
                    cause = Cause(&error)
                );
            }
            working.push(output, input, out);
            Ok(())
        });
    }

    /// Does `work` on `input`. If that fails, or earlier work did, it follows `on_error`.
    fn step(
        &mut self,
        input: &[u8],
        out: &mut Vec<u8>,
        work: impl FnOnce(&mut Working, &mut Vec<u8>) -> Result<(), Failure>,
    ) {
        match &mut self.state {
            State::Working(working) => match attempt(|| work(working, out)) {
                Ok(()) => return,
                Err(failure) => self.state = State::failed(failure),
            },
            State::Failed { .. } if input.is_empty() => return,
            State::Failed { .. } => {}
        }

        if self.on_error == OnError::Pass {
            out.extend_from_slice(input);
        } else if let State::Failed { failure, is_told } = &mut self.state
            && !*is_told
        {
            out.extend_from_slice(failure.notice().as_bytes());
            out.push(b'\n');
            *is_told = true;
        }
    }
}

impl State {
    fn failed(failure: Failure) -> Self {
        debug!("output cannot be masked from here on", cause = failure);
        Self::Failed {
            failure,
            is_told: false,
        }
    }
}

impl Working {
    fn new(inventory: Inventory) -> Self {
        let watch = Watch::new(inventory);
        let standard = Stream::new(watch.masker().clone());
        let error = Stream::new(watch.masker().clone());
        Self {
            watch,
            streams: [standard, error],
            fetched: None,
            tails: Default::default(),
        }
    }

    /// Learns the secrets that `input` could hold.
    fn read_sources(
        &mut self,
        output: Output,
        input: &[u8],
        reread: Reread,
    ) -> Result<(), hushgate_inventory::Error> {
        let tail = &mut self.tails[output as usize];
        tail.extend_from_slice(&input[..input.len().min(OVERLAP)]);

        let texts = [tail.as_slice(), input];
        let result = match reread {
            Reread::ChangedAndNamed => self.watch.update(&texts),
            Reread::Named => self.watch.add_named(&texts),
        };

        if input.len() > OVERLAP {
            input[input.len() - OVERLAP..].clone_into(tail);
        }
        tail.drain(..tail.len().saturating_sub(OVERLAP));
        result
    }

    /// Masks `input` with all that is known now.
    fn push(&mut self, output: Output, input: &[u8], out: &mut Vec<u8>) {
        for stream in &mut self.streams {
            stream.set_masker(self.watch.masker().clone());
        }
        self.advance(output, Progress::Input(input), out);
    }

    /// Tells the streams of `output` what has happened, and appends what they let through.
    fn advance(&mut self, output: Output, progress: Progress, out: &mut Vec<u8>) {
        let mut masked = Vec::new();
        let next = if self.fetched.is_some() {
            &mut masked
        } else {
            &mut *out
        };
        let stream = &mut self.streams[output as usize];
        match progress {
            Progress::Input(input) => stream.push(input, next),
            Progress::Pause => stream.pause(next),
            Progress::End => stream.finish(next),
        }

        let Some(fetched) = &mut self.fetched else {
            return;
        };
        let stream = &mut fetched[output as usize];
        let masker = self.watch.masker();
        stream.push(masker, &masked, out);
        match progress {
            Progress::Input(_) => {}
            Progress::Pause => stream.pause(masker, out),
            Progress::End => stream.finish(masker, out),
        }
    }
}

impl Filter for Masking {
    fn push(&mut self, output: Output, input: &[u8], out: &mut Vec<u8>) {
        // The sources are checked after the read, so a value that the command wrote and then
        // printed is known.
        self.mask(output, input, out, Reread::ChangedAndNamed);
    }

    fn push_more(&mut self, output: Output, input: &[u8], out: &mut Vec<u8>) {
        self.mask(output, input, out, Reread::Named);
    }

    fn pause(&mut self, output: Output, out: &mut Vec<u8>) {
        self.step(&[], out, |working, out| {
            working.advance(output, Progress::Pause, out);
            Ok(())
        });
    }

    fn finish(&mut self, output: Output, out: &mut Vec<u8>) {
        self.step(&[], out, |working, out| {
            working.advance(output, Progress::End, out);
            Ok(())
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown_after_a_failure(on_error: OnError) -> (String, Masking) {
        let mut masking = Masking::failed(Failure::new("no config"), on_error);
        let mut out = Vec::new();
        masking.push(Output::Standard, b"first\n", &mut out);
        masking.push(Output::Error, b"second\n", &mut out);
        masking.finish(Output::Standard, &mut out);
        (String::from_utf8(out).unwrap(), masking)
    }

    #[test]
    fn a_failure_shows_its_reason_once_and_no_output() {
        let (shown, masking) = shown_after_a_failure(OnError::Withhold);
        assert_eq!(shown, Failure::new("no config").notice() + "\n");
        assert!(masking.withheld().is_some());
    }

    #[test]
    fn a_failure_lets_output_through_if_the_config_says_so() {
        let (shown, masking) = shown_after_a_failure(OnError::Pass);
        assert_eq!(shown, "first\nsecond\n");
        assert!(masking.withheld().is_none());
    }

    #[test]
    fn a_failure_is_not_shown_for_a_command_without_output() {
        let mut masking = Masking::failed(Failure::new("no config"), OnError::Withhold);
        let mut out = Vec::new();
        masking.finish(Output::Standard, &mut out);
        assert!(out.is_empty());
        assert!(masking.withheld().is_none());
    }
}
