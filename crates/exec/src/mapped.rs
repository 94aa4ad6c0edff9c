//! Reads the bulk of a large regular file through memory maps, which spares the kernel a slow copy.

use std::fs::File;
use std::io::{self, Seek};

use hushgate_platform::os;
use hushgate_redact::PIECE;

use crate::lane::write_all;
use crate::{Filter, Output};

/// How much of the file is mapped at a time.
const MAP_SIZE: usize = 2 << 20;

/// Filters `file` to standard output, until less than one map of it is left.
///
/// It does nothing with a pipe or a terminal.
pub(crate) fn filter_bulk(mut file: File, filter: &mut dyn Filter) -> io::Result<()> {
    let mut shown = Vec::new();
    // SAFETY: a stream copies its input before it judges it, so a concurrent write cannot slip text
    // past the masker.
    while let Some(map) = unsafe { os::map_next(&file, MAP_SIZE) } {
        for (number, piece) in map.chunks(PIECE).enumerate() {
            if number == 0 {
                filter.push(Output::Standard, piece, &mut shown);
            } else {
                filter.push_more(Output::Standard, piece, &mut shown);
            }
            write_all(Output::Standard, &shown)?;
            shown.clear();
        }
        file.seek_relative(MAP_SIZE as i64)?;
    }
    Ok(())
}
