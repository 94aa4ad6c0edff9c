//! Whether the view's time grows linearly with a project's size, and its memory stays bounded.

use crate::options::Options;
use crate::project::Project;
use crate::shell::{Comparison, Pass, Shell};

const SIZES: [usize; 2] = [50_000, 500_000];
const ROUNDS: usize = 3;

/// tar stats, opens and reads every file.
const WALK: Pass = Pass {
    timed: "tar c packages | wc -c",
    afterwards: "true",
};

pub fn walk(options: &Options) {
    let sizes = if options.sizes.is_empty() {
        &SIZES[..]
    } else {
        &options.sizes
    };
    for &size in sizes {
        // The walk writes nothing, so both sides can share the project.
        let project = Project::new(50);
        project.add_files(size);
        let mut outside = Shell::outside(&project, None);
        outside.run("git init --quiet --initial-branch main; sync --file-system .");
        let mut inside = Shell::inside(&project, None);

        let rounds = options.rounds.unwrap_or(ROUNDS);
        let Comparison { cold, warm, .. } = WALK.compare(&mut inside, &mut outside, rounds);
        for (pass, seconds) in [("cold", cold), ("warm", warm)] {
            println!(
                "scale, {size} files, a {pass} walk: {:.2} s, or {:.1} µs a file; \
                 outside {:.1} µs; {:.2} times (target: linear)",
                seconds.inside,
                seconds.inside * 1e6 / size as f64,
                seconds.outside * 1e6 / size as f64,
                seconds.ratio()
            );
        }
        println!(
            "scale, {size} files: peak memory {:.1} MB (target: under 200)",
            inside.peak_memory()
        );
        inside.finish();
        outside.finish();
    }
}
