//! Sweeps that store, of the turns that are read, only the points that are.

use dda::{Options, Scalar, Split, Target};
use dda_tests::{agrees, keys, load, on, path, random_choices, report, unchecked};
use fastrand::Rng;

type Sizes = &'static [(&'static str, i64)];

const CASES: [(&str, Sizes, &[usize]); 7] = [
    ("snapshots", &[], &[3, 37]),
    ("snapshots", &[("every", 12)], &[1500]),
    ("probes", &[], &[2, 61]),
    ("probes", &[("steps", 70)], &[1100]),
    ("relax", &[], &[2, 21, 21]),
    ("relax", &[("sweeps", 17)], &[70, 70]),
    ("square", &[], &[29, 29]),
];

#[test]
fn they_agree_with_the_interpreter() {
    let (program, mut random) = (load(path("excerpts.dda")), Rng::with_seed(1));
    for (name, sizes, shape) in CASES {
        let input = keys(&mut random, Scalar::U32, shape);
        let small_tiles = Options { tile_bits: Some(8), ..on(Target::Cpu) };
        let no_tiles = Options { split: Split::Blocks, ..on(Target::Sim) };
        let choices = [on(Target::Cpu), on(Target::Sim), small_tiles, no_tiles];
        agrees(&program, name, sizes, &[input], choices.into_iter().chain(random_choices(&mut random)));
    }
}

#[test]
fn they_keep_their_tiles_in_a_few_times_the_memory_of_their_data() {
    let cases: [(_, Sizes, usize); 5] = [
        ("snapshots", &[("n", 10_000), ("every", 200), ("count", 1000)], 11_000_000),
        ("snapshots", &[("n", 1 << 20), ("every", 2500)], 12 << 20),
        ("probes", &[("n", 1 << 20), ("steps", 10_000)], 6 << 20),
        ("relax", &[("n", 1000), ("sweeps", 400)], 8_000_000),
        ("square", &[("n", 1000)], 32_000_000),
    ];
    for ((name, sizes, most_words), target) in itertools::iproduct!(cases, [Target::Cpu, Target::Sim]) {
        let report = report(&load(path("excerpts.dda")), name, sizes, None, &unchecked(target));
        assert!(report.kernels[0].class == "shifted" && report.scratch_bytes < 4 * most_words, "{report}");
    }
}
