//! Loops that are kept as loops.

use dda::{Options, Scalar, Stage, Target, Tensor};
use dda_tests::{agrees, keys, load, on, path, plan};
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
    for name in ["product", "row_sums", "smooth", "chase", "lower", "uneven"] {
        for n in [1, 13, 43] {
            let inputs = [[n, 70], [70, n]].map(|shape| keys(&mut random, Scalar::I32, &shape));
            agrees(&program, name, &[], &inputs, everywhere());
        }
    }
}

#[test]
fn lanes_that_take_the_same_turns_share_vectors() {
    let widths = [("product", 32), ("row_sums", 8), ("smooth", 32), ("lower", 32)];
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
