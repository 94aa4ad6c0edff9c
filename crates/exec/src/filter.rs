//! What happens to output between the child and its reader.
//!
//! Security property: unless `on_error` says otherwise, a failure shows its reason and none of the output after it.

use hushgate_core::OnError;
use hushgate_inventory::{Error, Inventory, Watch};
use hushgate_platform::failure::{Failure, attempt};
use hushgate_redact::Stream;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Standard,
    Error,
}

/// Each method appends to `out` what may be shown now.
pub trait Filter {
    fn push(&mut self, output: Output, input: &[u8], out: &mut Vec<u8>);
    /// As `push`, for input that had been written by the time of the last one.
    fn push_more(&mut self, output: Output, input: &[u8], out: &mut Vec<u8>) {
        self.push(output, input, out);
    }
    /// The writer has been silent for a moment.
    fn pause(&mut self, output: Output, out: &mut Vec<u8>);
    fn finish(&mut self, output: Output, out: &mut Vec<u8>);
}

/// A file's name that two reads split is still seen whole.
const OVERLAP: usize = 600;

/// Masks text, with sources that are read again whenever they change.
pub struct Masking {
    state: State,
    on_error: OnError,
}

enum State {
    Working(Box<Working>),
    Failed { failure: Failure, is_told: bool },
}

struct Working {
    watch: Watch,
    streams: [Stream; 2],
    tails: [Vec<u8>; 2],
}

impl Masking {
    pub fn new(inventory: Inventory) -> Self {
        let on_error = inventory.policy().on_error();
        let start = || {
            let watch = Watch::new(inventory);
            let streams = [(); 2].map(|()| Stream::new(watch.masker().clone()));
            Ok(State::Working(Box::new(Working {
                watch,
                streams,
                tails: Default::default(),
            })))
        };
        attempt(start).map_or_else(
            |failure| Self::failed(failure, on_error),
            |state| Self { state, on_error },
        )
    }

    /// Shows the reason in place of the output, or the output unmasked, as `on_error` says.
    pub fn failed(failure: Failure, on_error: OnError) -> Self {
        Self {
            state: State::Failed {
                failure,
                is_told: false,
            },
            on_error,
        }
    }

    /// For output that was kept: masks what has become known since it passed.
    pub fn mask_again(&mut self, text: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        if let State::Failed { is_told, .. } = &mut self.state {
            *is_told = false;
        }
        self.step(text, &mut out, |working, out| {
            working.watch.update(&[text])?;
            out.extend_from_slice(&working.watch.masker().mask(text, &mut Default::default()));
            Ok(())
        });
        out
    }

    /// Why output was withheld, if any was.
    pub fn withheld(&self) -> Option<&Failure> {
        match &self.state {
            State::Failed {
                failure,
                is_told: true,
            } => Some(failure),
            _ => None,
        }
    }

    fn mask(
        &mut self,
        output: Output,
        input: &[u8],
        out: &mut Vec<u8>,
        update: fn(&mut Watch, &[&[u8]]) -> Result<(), Error>,
    ) {
        let on_error = self.on_error;
        self.step(
            input,
            out,
            |Working {
                 watch,
                 streams,
                 tails,
             },
             out| {
                let tail = &mut tails[output as usize];
                tail.extend_from_slice(&input[..input.len().min(OVERLAP)]);
                match update(watch, &[tail, input]) {
                    Err(error) if on_error == OnError::Withhold => return Err(error.into()),
                    _ => streams
                        .iter_mut()
                        .for_each(|stream| stream.set_masker(watch.masker().clone())),
                }
                if input.len() > OVERLAP {
                    input[input.len() - OVERLAP..].clone_into(tail);
                }
                tail.drain(..tail.len().saturating_sub(OVERLAP));
                streams[output as usize].push(input, out);
                Ok(())
            },
        );
    }

    fn step(
        &mut self,
        input: &[u8],
        out: &mut Vec<u8>,
        work: impl FnOnce(&mut Working, &mut Vec<u8>) -> Result<(), Failure>,
    ) {
        if let State::Working(working) = &mut self.state {
            let Err(failure) = attempt(|| work(working, out)) else {
                return;
            };
            self.state = State::Failed {
                failure,
                is_told: false,
            };
        } else if input.is_empty() {
            return;
        }
        match &mut self.state {
            _ if self.on_error == OnError::Pass => out.extend_from_slice(input),
            State::Failed {
                failure,
                is_told: is_told @ false,
            } => {
                out.extend(format!("{}\n", failure.notice()).bytes());
                *is_told = true;
            }
            _ => {}
        }
    }
}

impl Filter for Masking {
    fn push(&mut self, output: Output, input: &[u8], out: &mut Vec<u8>) {
        // The sources are checked after the read, so a value that the command wrote and then printed is known.
        self.mask(output, input, out, Watch::update);
    }

    fn push_more(&mut self, output: Output, input: &[u8], out: &mut Vec<u8>) {
        self.mask(output, input, out, Watch::add_named);
    }

    fn pause(&mut self, output: Output, out: &mut Vec<u8>) {
        self.step(&[], out, |working, out| {
            working.streams[output as usize].pause(out);
            Ok(())
        });
    }

    fn finish(&mut self, output: Output, out: &mut Vec<u8>) {
        self.step(&[], out, |working, out| {
            working.streams[output as usize].finish(out);
            Ok(())
        });
    }
}
