//! General sweeps: by vectors on a CPU, and with short rows in one launch.

use dda::{Options, Scalar, Stage, Target, Tensor};
use dda_tests::{agrees, backend, ints, keys, load, on, path, plan, random_choices, report, run, unchecked};
use fastrand::Rng;

const CASES: [(&str, Scalar, &[usize]); 12] = [
    ("knapsack", Scalar::U8, &[2, 9]),
    ("align", Scalar::U8, &[2, 90]),
    ("paths", Scalar::U8, &[41, 41]),
    ("paths", Scalar::U8, &[2, 35, 35]),
    ("wander", Scalar::U32, &[67]),
    ("wander", Scalar::U32, &[3, 37]),
    ("hashes", Scalar::U32, &[37, 300]),
    ("hashes", Scalar::U32, &[9000]),
    ("subtrees", Scalar::U32, &[1000]),
    ("subtrees", Scalar::U32, &[3, 128]),
    ("scattered", Scalar::U32, &[3, 160]),
    ("scattered", Scalar::U32, &[29, 160]),
];

#[test]
fn they_agree_with_the_interpreter() {
    let (program, mut random) = (load(path("general.dda")), Rng::with_seed(1));
    for (name, scalar, shape) in CASES {
        let input = keys(&mut random, scalar, shape);
        let choices = [on(Target::Cpu), on(Target::Sim)].into_iter().chain(random_choices(&mut random));
        agrees(&program, name, &[], &[input], choices);
    }
}

#[test]
fn a_row_and_a_column_are_read_without_gathers() {
    let (program, options) =
        (load(path("general.dda")), Options { cpu: Some("x86-64-v3".into()), ..Options::default() });
    let plan = plan(&program, Some("paths"), &[("n", 300)], None, &options);
    assert!(plan.show(Stage::Plan).unwrap().lines().next().unwrap().contains("vectors of 8"));
    assert!(!plan.show(Stage::Llvm).unwrap().contains("masked.gather"));
}

#[test]
fn a_block_takes_short_rows_through_every_turn() {
    let program = load(path("general.dda"));
    for (name, n, turns) in [("hashes", 5000, 5000), ("wander", 500, 201)] {
        let report = report(&program, name, &[("n", n)], Some(3), &on(Target::Sim));
        assert_eq!((report.kernels[0].steps, report.kernels[0].repeat), (turns, 1), "{report}");
    }
}

#[test]
fn a_wavefront_has_no_lane_for_each_of_many_rows() {
    let (program, mut random) = (load(path("general.dda")), Rng::with_seed(2));
    for (down, embed) in [(1, None), (-1, None), (1, Some("by_rows"))] {
        let choices =
            [Target::Sim, Target::Cpu].map(|target| Options { embed: embed.map(Into::into), ..on(target) });
        let sizes = [("n", 400), ("down", down)];
        let report = report(&program, "diffuse", &sizes, None, &choices[0]);
        let sweep = &report.kernels[0];
        assert!(sweep.steps as u64 * sweep.repeat <= 802 && report.scratch_bytes < 16 << 10, "{report}");
        agrees(&program, "diffuse", &sizes, &[keys(&mut random, Scalar::U32, &[2, 400])], choices);
    }
}

#[test]
fn the_states_of_a_cell_take_turns_within_a_wavefront() {
    let report = report(&load(path("general.dda")), "align", &[("n", 3000)], None, &on(Target::Sim));
    let sweep = &report.kernels[0];
    assert!(sweep.steps as u64 * sweep.repeat <= 3 * 6000 && report.scratch_bytes < 1 << 17, "{report}");
}

#[test]
fn a_point_does_not_ask_every_guard_to_find_that_it_is_no_input() {
    let program = load(path("general.dda"));
    let plan = plan(&program, Some("knapsack"), &[("n", 9)], None, &on(Target::Cpu));
    assert!(!plan.show(Stage::Instance).unwrap().contains("fold"));
}

#[test]
fn a_gpu_takes_a_heap_by_levels_and_a_cpu_in_order() {
    let program = load(path("general.dda"));
    for (target, turns) in [(Target::Sim, 13), (Target::Cpu, 8191)] {
        let report = report(&program, "subtrees", &[("n", 4096)], None, &on(target));
        let taken: u64 = report.kernels.iter().map(|kernel| kernel.steps as u64 * kernel.repeat).sum();
        assert_eq!(taken, turns, "{report}");
    }
}

#[test]
fn subsets_too_many_to_list_are_taken_in_numerical_order() {
    const N: usize = 22;
    let gain = Vec::from_iter((0..N * N).map(|place| if place % N == 5 * (place / N) % N { 7 } else { 1 }));
    let input = [Tensor::from_slice::<i32>(Scalar::I32, vec![N, N], &gain).unwrap()];
    let result =
        run(&load(path("general.dda")), "assign", &[], &backend(unchecked(Target::Cpu)).unwrap(), &input);
    assert_eq!(result.unwrap()[0].as_slice::<i32>(), [7 * N as i32]);
}

#[test]
fn the_last_row_of_a_large_table_takes_the_memory_of_a_few() {
    const N: i32 = 16_400;
    let program = load(path("general.dda"));
    let report = report(&program, "last_row", &[("n", N.into())], None, &unchecked(Target::Sim));
    assert!(report.scratch_bytes < 1 << 20, "{report}");
    for backend in [Target::Cpu, Target::Cuda].map(unchecked).into_iter().filter_map(backend) {
        let result = run(&program, "last_row", &[], &backend, &[ints((0..N).map(|_| 5))]).unwrap();
        assert!(result == [ints(N + 5..2 * N + 5)]);
    }
}

#[test]
fn the_turns_that_a_where_rules_out_are_not_taken() {
    let (program, sizes) = (load(path("general.dda")), [("n", 20_000)]);
    let report = report(&program, "primes", &sizes, None, &on(Target::Cpu));
    assert!(
        report.kernels.iter().map(|kernel| kernel.steps as u64 * kernel.repeat).sum::<u64>() <= 141,
        "{report}"
    );
    for backend in [Target::Cpu, Target::Cuda].map(unchecked).into_iter().filter_map(backend) {
        let is_prime = run(&program, "primes", &sizes, &backend, &[]).unwrap();
        assert_eq!(is_prime[0].bytes().iter().filter(|&&flag| flag == 1).count(), 2262);
    }
}
