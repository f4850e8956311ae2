//! Loops that are kept as loops.

use dda::{Options, Scalar, Stage, Target, Tensor};
use dda_tests::{agrees, keys, load, on, path, plan, report};
use fastrand::Rng;

const PROGRAM: &str = "long_loops.dda";

fn everywhere() -> [Options; 3] {
    let oldest = cfg!(target_arch = "x86_64").then(|| "x86-64".into());
    [on(Target::Cpu), Options { cpu: oldest, tile_bits: Some(3), ..on(Target::Cpu) }, on(Target::Sim)]
}

fn kernels(name: &str, n: i64) -> String {
    let options = Options { cpu: Some("x86-64-v3".into()), ..Options::default() };
    plan(&load(path(PROGRAM)), Some(name), &[("n", n)], None, &options).show(Stage::Kernels).unwrap()
}

#[test]
fn they_agree_with_the_interpreter() {
    let (program, mut random) = (load(path(PROGRAM)), Rng::with_seed(0));
    for name in ["product", "row_sums", "smooth", "chase", "lower", "uneven", "branched"] {
        for n in [1, 13, 43] {
            let inputs = [[n, 70], [70, n]].map(|shape| keys(&mut random, Scalar::I32, &shape));
            agrees(&program, name, &[], &inputs, everywhere());
        }
    }
}

#[test]
fn lanes_that_take_the_same_turns_share_vectors() {
    let widths = [("product", 32), ("row_sums", 8), ("smooth", 32), ("lower", 32), ("branched", 32)];
    for (name, width) in widths {
        let kernels = kernels(name, 100);
        let is_wide = |line: &str| line.contains(&format!(": i32x{width} = "));
        let mut within = kernels.lines().filter(|line| line.starts_with("        "));
        assert!(within.any(is_wide), "{name}: {kernels}");
    }
    assert!(!kernels("product", 100).contains("i64x"), "a load is a gather");
}

#[test]
fn a_short_loop_that_is_heavy_is_not_written_out() {
    let statements = kernels("iterate", 1000).lines().count();
    assert!(statements < 10_000, "{statements} statements");
    let halves = |len: usize, step: f32| {
        let values = (0..len).map(|i| half::f16::from_f32(0.01 + step * i as f32).to_bits());
        Tensor::from_slice(Scalar::F16, vec![len], &Vec::from_iter(values)).unwrap()
    };
    agrees(&load(path(PROGRAM)), "iterate", &[], &[halves(19, 0.06), halves(32, 0.001)], everywhere());
}

#[test]
fn a_long_or_of_guarded_elements_is_planned() {
    let flags = Vec::from_iter((0..20 * 45).map(|i| u8::from(i == 400)));
    let image = Tensor::from_slice(Scalar::Bool, vec![20, 45], &flags).unwrap();
    agrees(&load(path(PROGRAM)), "dilate", &[("k", 7)], &[image], everywhere());
}

#[test]
fn an_array_of_sums_is_stored_once_a_turn() {
    for turns in [50, 80] {
        let sizes = [("n", 100), ("turns", turns)];
        let kernels = report(&load(path(PROGRAM)), "refit", &sizes, None, &Options::default()).kernels;
        assert!(kernels.len() as i64 >= 2 * turns, "{} kernels for {turns} turns", kernels.len());
    }
}

#[test]
fn the_turns_of_a_loop_count_towards_a_blocks_work() {
    let kernels = report(&load(path(PROGRAM)), "product", &[("n", 128)], None, &Options::default()).kernels;
    assert!(kernels[0].grid >= 16, "{} blocks", kernels[0].grid);
}

#[test]
fn many_loops_are_not_written_out_one_after_another() {
    let loops = kernels("fan", 60).lines().filter(|line| line.trim_start().starts_with("for ")).count();
    assert!(loops < 50, "{loops} loops");
    agrees(
        &load(path(PROGRAM)),
        "fan",
        &[("n", 60)],
        &[keys(&mut Rng::with_seed(0), Scalar::I8, &[12])],
        everywhere(),
    );
}
