//! Sweeps that take the time and the memory of their points, and not of the box round them.

use dda::{Report, Scalar, Target};
use dda_tests::{agrees, keys, load, on, path, random_choices, report, unchecked};
use fastrand::Rng;

type Sizes = &'static [(&'static str, i64)];

const CASES: [(&str, Sizes, Scalar, &[usize]); 11] = [
    ("warp", &[], Scalar::U8, &[2, 300]),
    ("warp", &[("w", 0)], Scalar::U8, &[3, 2, 200]),
    ("warp", &[("w", 4), ("down", -1)], Scalar::U8, &[2, 301]),
    ("warp", &[("w", 40)], Scalar::U8, &[2, 900]),
    ("tube", &[], Scalar::U32, &[2, 150]),
    ("spans", &[], Scalar::U32, &[2, 140]),
    ("up_down", &[], Scalar::U32, &[700]),
    ("passes", &[("rounds", 1)], Scalar::U32, &[2, 30, 30]),
    ("passes", &[("rounds", 1)], Scalar::U32, &[130, 130]),
    ("factor", &[], Scalar::U32, &[40, 40]),
    ("factor", &[], Scalar::U32, &[2, 27, 27]),
];

#[test]
fn they_agree_with_the_interpreter() {
    let (program, mut random) = (load(path("charts.dda")), Rng::with_seed(1));
    for (name, sizes, scalar, shape) in CASES {
        let input = keys(&mut random, scalar, shape);
        let choices = [on(Target::Cpu), on(Target::Sim)].into_iter().chain(random_choices(&mut random));
        agrees(&program, name, sizes, &[input], choices);
    }
}

fn planned(name: &str, sizes: Sizes) -> Report {
    report(&load(path("charts.dda")), name, sizes, None, &unchecked(Target::Sim))
}

#[test]
fn a_band_has_lanes_only_across_it() {
    let cases: [(_, Sizes); 3] =
        [("warp", &[("n", 1 << 20)]), ("warp", &[("n", 99_999), ("down", -1)]), ("tube", &[("n", 50_000)])];
    for (name, sizes) in cases {
        let report = planned(name, sizes);
        let sweep = &report.kernels[0];
        assert!(sweep.class == "shifted" && sweep.grid == 1 && report.scratch_bytes < 1 << 12, "{report}");
    }
}

#[test]
fn a_wide_band_keeps_no_turn_after_its_last_point() {
    let report = planned("warp", &[("n", 200_000), ("w", 1000)]);
    assert!(report.scratch_bytes < 1 << 16, "{report}");
}

#[test]
fn turns_follow_the_depth_of_spans_and_of_trees() {
    let cases: [(_, Sizes, _); 2] =
        [("spans", &[("n", 600), ("w", 20)], 21), ("up_down", &[("n", 4096)], 26)];
    for (name, sizes, most) in cases {
        let report = planned(name, sizes);
        assert!(
            report.kernels.iter().map(|kernel| kernel.steps as u64 * kernel.repeat).sum::<u64>() <= most,
            "{report}"
        );
    }
}

#[test]
fn passes_too_large_to_list_are_a_sweep_each() {
    let report = planned("passes", &[("n", 2048), ("rounds", 3)]);
    assert_eq!(report.kernels.iter().filter(|kernel| kernel.steps > 0).count(), 12, "{report}");
    assert!(report.scratch_bytes <= 3 * 4 * 2048 * 2048, "{report}");
}

#[test]
fn finished_cells_are_requested_where_they_lie() {
    for sizes in [&[("n", 128)], &[("n", 2048)]] {
        let (report, n) = (planned("factor", sizes), sizes[0].1 as usize);
        assert!(report.scratch_bytes <= 2 * 4 * n * n, "{report}");
    }
}
