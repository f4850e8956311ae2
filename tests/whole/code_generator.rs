//! Kernels on which LLVM's code generator would run on, or overflow its stack, if they reached it as they stand.

use dda::{Options, Scalar, Stage, Target, Tensor};
use dda_tests::{agrees, keys, load, on, path, plan};
use fastrand::Rng;

const PROGRAM: &str = "shrunk/code_generator.dda";

fn for_cpu(cpu: &str, tile_bits: Option<u32>) -> Options {
    Options { cpu: Some(cpu.into()), tile_bits, ..on(Target::Cpu) }
}

/// Few are false, so that an erosion leaves some that are true.
fn flags(shape: &[usize]) -> Tensor {
    let flags = Vec::from_iter((0..shape.iter().product()).map(|i: usize| u8::from(i % 97 != 20)));
    Tensor::from_slice(Scalar::Bool, shape.to_vec(), &flags).unwrap()
}

#[test]
fn layers_of_logic_may_share_their_operands() {
    agrees(&load(path(PROGRAM)), "erode", &[], &[flags(&[105])], [for_cpu("x86-64", Some(7))]);
}

#[test]
fn vectors_of_bools_are_compared() {
    agrees(&load(path(PROGRAM)), "parities", &[], &[flags(&[2, 95])], [for_cpu("x86-64-v3", Some(2))]);
}

#[test]
fn masks_may_follow_from_the_low_bits_of_lanes() {
    let options = Options { register_bits: Some(3), ..for_cpu("x86-64", Some(6)) };
    agrees(
        &load(path(PROGRAM)),
        "drift",
        &[],
        &[keys(&mut Rng::with_seed(0), Scalar::I32, &[8, 4])],
        [options],
    );
}

#[test]
fn a_heavy_formula_is_written_once_for_a_small_row_and_in_short_blocks() {
    let (program, options) = (load(path(PROGRAM)), for_cpu("x86-64", None));
    let text = plan(&program, Some("refined"), &[], Some(32), &options).show(Stage::Llvm).unwrap();
    let longest = text.split("\n\n").map(|block| block.lines().count()).max().unwrap();
    assert!(text.lines().count() < 20_000 && longest < 4200, "{} lines; {longest}", text.lines().count());
    agrees(&program, "refined", &[], &[keys(&mut Rng::with_seed(0), Scalar::F16, &[32, 12])], [options]);
}
