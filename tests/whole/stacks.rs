//! Lines whose windows overlap, and which share comparators.

use dda::{Options, Scalar, Stage, Target};
use dda_tests::{ORDERED, agrees, keys, on, parse, plan, random_choices, seeds, unchecked};
use fastrand::Rng;

const FILTERS: &str = "
    use std::select::{kth, median, median_filter};
    compute clamped<T: real, r, c>(a: [T; r, c]) -> [T; r, c] { median_filter(a, k = 5) }
    compute ranked<T: real, r, c, k = 3>(a: [T; r, c]) -> [T; r, c] {
        [kth([a[clamp(y + i / 3 - 4, 0, r - 1), min(x + i % 3, c - 1)] for i in 0..18], k = k) for y in 0..r, x in 0..c]
    }
    compute inner<T: real, r, c>(a: [T; r, c]) -> [(T, bool); r - 3, c - 3] where r > 3 && c > 3 {
        [{ let m = median([a[y + i / 4, x + i % 4] for i in 0..16]); (m, before(a[y, x], m)) }
         for y in 0..r - 3, x in 0..c - 3]
    }
    compute roughly<T: real, r, c>(a: [T; r, c]) -> [T; r, c] {
        [median([median([a[min(y + i, r - 1), min(x + j, c - 1)] for i in 0..5]) for j in 0..5]) for y in 0..r, x in 0..c]
    }
    compute dilated<T: real, r, c>(a: [T; r, c]) -> [T; r, c] {
        [fold m = a[y, x] for i in 0..49 { max(m, a[max(y - i / 7, 0), max(x - i % 7, 0)]) } for y in 0..r, x in 0..c]
    }
    compute deep<T: real, r, c, n>(a: [T; r, c]) -> [T; r, c, n] {
        [median([a[min(y + i / 5, r - 1), min(x + i % 5 + h, c - 1)] for i in 0..25]) for y in 0..r, x in 0..c, h in 0..n]
    }
    compute apart<T: real, r, c>(a: [T; r, c]) -> [T; r, c] {
        [median([a[y, min(x + i, c - 1)] for i in 0..17]) for y in 0..r, x in 0..c]
    }";

#[test]
fn stacked_lines_give_the_interpreters_result() {
    let program = parse(FILTERS);
    for seed in 0..seeds(10) {
        let random = &mut Rng::with_seed(seed);
        let name = ["clamped", "ranked", "inner", "roughly", "dilated"][seed as usize % 5];
        let batch = if seed % 3 == 0 { &[2][..] } else { &[] };
        let shape = [batch, &[random.usize(11..16), [18, 20, 23][seed as usize % 3]]].concat();
        let scalar = ORDERED[random.usize(..12)];
        let inputs = [keys(random, scalar, &shape)];
        let sizes = Vec::from_iter((name == "ranked").then(|| ("k", random.i64(3..15))));
        let [cpu, _] = random_choices(random);
        let gpu = Options { register_bits: Some(random.u32(1..=3)), ..on(Target::Sim) };
        agrees(&program, name, &sizes, &inputs, [cpu, on(Target::Cpu), gpu]);
    }
}

#[test]
fn a_line_may_have_no_lanes_or_one() {
    let program = parse(FILTERS);
    for (columns, depth) in [(8, 0), (1, 1), (1, 3), (0, 2)] {
        let inputs = [keys(&mut Rng::with_seed(0), Scalar::U8, &[9, columns])];
        agrees(&program, "deep", &[("n", depth)], &inputs, [Target::Cpu, Target::Sim].map(on));
    }
}

/// A median of medians has no fixed rank, and windows along a line share nothing with the next line.
#[test]
fn only_a_rank_among_shared_keys_is_selected_afresh() {
    let program = parse(FILTERS);
    let stacked = |name, target| {
        let plan = plan(&program, Some(name), &[("r", 2001), ("c", 2000)], None, &unchecked(target));
        plan.show(Stage::Plan).unwrap().contains("stacks of 4 lines")
    };
    let on_a_cpu =
        ["clamped", "ranked", "inner", "dilated", "roughly", "apart"].map(|name| stacked(name, Target::Cpu));
    assert_eq!(on_a_cpu, [true, true, true, true, false, false]);
    assert_eq!(["clamped", "roughly"].map(|name| stacked(name, Target::Sim)), [true, false]);
}
