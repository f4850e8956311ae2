//! Steps with fewer lanes than their sources, outputs that need only some lanes, and broadcasts.

use dda::{Options, Report, Scalar, Target};
use dda_tests::{agrees, keys, load, on, parse, plan, random_choices, report, seeds, unchecked};
use fastrand::Rng;

const PARTS: &str = "
    use std::bitonic::sort;
    use std::butterfly::hadamard;
    compute least<T: ord, h, k>(keys: [T; 2**h]) -> [T; k] { sort(keys)[0..k] }
    compute greatest<T: ord, h, k>(keys: [T; 2**h]) -> [T; k] { sort(keys)[2**h - k..2**h] }
    compute strided<T: integer, h, k>(xs: [T; 2**h]) -> [T; k] { let all = hadamard(xs); [all[2**h / k * i + 1] for i in 0..k] }
    compute both<T: integer, h, k>(xs: [T; 2**h]) -> ([T; 2**h], T) { let all = hadamard(xs); (all, all[k]) }";

fn gpu_report(program: &dda::Program, name: &str, sizes: &[(&str, i64)], rows: Option<usize>) -> Report {
    report(program, name, sizes, rows, &unchecked(Target::Sim))
}

#[test]
fn tournaments_and_trees_narrow_in_registers() {
    let (select, scan) = (
        load("std::select"),
        parse(
            "use std::scan::{reduce, compose};
        compute main<n>(xs: [(u32, u32); n]) -> (u32, u32) { reduce(xs, compose) }",
        ),
    );
    for seed in 0..seeds(8) {
        let random = &mut Rng::with_seed(seed);
        let shape = [random.usize(1..4), random.choice([700, 1024, 1536, 2048]).unwrap()];
        let (scalar, k) = (random.choice([Scalar::U8, Scalar::F32, Scalar::I64]).unwrap(), random.i64(1..40));
        agrees(&select, "top_k", &[("k", k)], &[keys(random, scalar, &shape)], random_choices(random));
        let shape = [shape[0], 4 * shape[1]];
        agrees(
            &scan,
            "main",
            &[],
            &[0, 1].map(|_| keys(random, Scalar::U32, &shape)),
            random_choices(random),
        );
    }
    assert!(gpu_report(&scan, "main", &[("n", 1 << 25)], None).kernels.len() <= 7);
    assert!(gpu_report(&select, "top_k", &[("n", 4096), ("k", 8)], Some(1 << 14)).kernels.len() <= 6);
}

#[test]
fn only_the_lanes_that_the_output_needs_are_kept() {
    let program = parse(PARTS);
    for seed in 0..seeds(16) {
        let random = &mut Rng::with_seed(seed);
        let (name, k) = (
            ["least", "greatest", "strided", "both"][seed as usize % 4],
            random.choice([1, 2, 5, 8, 64]).unwrap(),
        );
        let shape = [random.usize(1..4), 1 << random.u32(8..11)];
        agrees(&program, name, &[("k", k)], &[keys(random, Scalar::I32, &shape)], random_choices(random));
    }
    // The whole transform would need 64 MiB between its kernels.
    let few = gpu_report(&program, "strided", &[("h", 24), ("k", 4)], None);
    assert!(few.scratch_bytes < 4 << 20, "{few}");
}

#[test]
fn broadcasts_read_packed_lanes_and_the_rest_is_one_pass() {
    let program = parse(
        "use std::scan::{scan, scan_back, compose};
        compute forwards<n>(xs: [(u32, u32); n]) -> [(u32, u32); n] { scan(xs, compose) }
        compute backwards<n>(xs: [(u32, u32); n]) -> [(u32, u32); n] { scan_back(xs, compose) }",
    );
    let random = &mut Rng::with_seed(0);
    for (name, shape) in [
        ("forwards", &[8192][..]),
        ("forwards", &[3, 8192]),
        ("forwards", &[2, 5001]),
        ("backwards", &[4100]),
    ] {
        agrees(
            &program,
            name,
            &[],
            &[0, 1].map(|_| keys(random, Scalar::U32, shape)),
            random_choices(random),
        );
    }
    let report = gpu_report(&load("std::scan"), "cumsum", &[("n", 1 << 24)], None);
    assert_eq!(
        report.kernels.iter().map(|kernel| kernel.steps).filter(|&steps| steps > 0).collect::<Vec<_>>(),
        [24],
        "{report}"
    );
}

#[test]
fn two_parts_of_one_step_may_overlap() {
    let program = parse("
        dda G() {
            points (t in 0..2, i in 0..8192);
            branches 0..2;
            request b { guard t > 0 && (b == 0 || i < 4096); point (0, if b == 0 { i / 4 * 4 } else { i / 2 * 4 + 1 - i % 2 }); }
        }
        compute main(xs: [u8; 8192]) -> [u8; 8192] on G() {
            input xs[i];
            value recv(0) * 3 + if has(1) { recv(1) } else { 0 };
            output [at(1, i) for i in 0..8192];
        }");
    let summary = plan(&program, None, &[], None, &on(Target::Cpu)).summary().unwrap();
    assert!(summary.checked.unwrap().starts_with("checked"));
    agrees(
        &program,
        "main",
        &[],
        &[keys(&mut Rng::with_seed(0), Scalar::U8, &[8192])],
        [Target::Cpu, Target::Sim].map(on),
    );
}

#[test]
fn a_short_array_is_read_at_a_field_of_the_lane_with_bits_flipped() {
    for seed in 0..seeds(10) {
        let random = &mut Rng::with_seed(seed);
        let (n, low, flips) = (random.choice([64, 100, 256]).unwrap(), random.u32(0..4), random.u32(..64));
        let ones = random.u32(..1 << low) | u32::from(seed % 5 == 0) << low;
        let index = format!("(((i ^ {flips}) | {ones}) & {}) >> {low}", 255 >> low << low);
        let program = parse(&format!(
            "dda Pairs(n) {{
                points (t in 0..2, i in 0..2 * n);
                branches 0..2;
                request b {{ guard t > 0; point (0, i ^ b); }}
            }}
            compute main<n, m>(xs: [u32; 2 * n], few: [u32; m]) -> [u32; 2 * n] on Pairs(n) {{
                input xs[i];
                value recv(0) * 3 + recv(1) + if {index} < m {{ few[{index}] }} else {{ 0 }};
                output [at(1, i) for i in 0..2 * n];
            }}"
        ));
        let inputs =
            [2 * n, (256 >> low) - random.usize(..2) * 3].map(|len| keys(random, Scalar::U32, &[len]));
        agrees(&program, "main", &[], &inputs, random_choices(random));
    }
}

#[test]
fn a_tile_may_have_no_bit_to_trade_for_one_that_is_dropped() {
    let program = parse(
        "dda Mirror(n) {
            points (t in 0..2, x in 0..n);
            branches 0..2;
            request b { guard t > 0; point (0, if b == 0 { x } else { n - 1 - x }); }
        }
        compute strided<n, s>(xs: [i32; n]) -> [i32; n / s] on Mirror(n) {
            input xs[x];
            value recv(0) + recv(1);
            output [at(1, s * j + s / 4) for j in 0..n / s];
        }",
    );
    let inputs = [keys(&mut Rng::with_seed(0), Scalar::I32, &[8, 64])];
    for stride in [2, 4, 8] {
        let choices = [(1, 1), (5, 2), (1, 3)].map(|(tile, registers)| Options {
            tile_bits: Some(tile),
            register_bits: Some(registers),
            ..on(Target::Cpu)
        });
        agrees(&program, "strided", &[("s", stride)], &inputs, choices);
    }
}
