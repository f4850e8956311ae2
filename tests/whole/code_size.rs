//! However a program's steps expand, its kernels stay short enough to compile in seconds.

use dda::{Options, Scalar, Stage, Target, Tensor};
use dda_tests::{agrees, load, on, path, plan};
use half::f16;

const MOST_STATEMENTS: usize = 40_000;

fn statements(name: &str, size: (&str, i64), options: &Options) -> usize {
    let program = load(path("bulky.dda"));
    plan(&program, Some(name), &[size], None, options).show(Stage::Kernels).unwrap().lines().count()
}

#[test]
fn heavy_layers_are_not_all_written_out() {
    let cases = [
        ("dense", ("layers", 28), None),
        ("dense", ("layers", 48), Some("slowly")),
        ("history", ("n", 200), Some("in_turn")),
    ];
    for (name, size, embed) in cases {
        for target in [Target::Cpu, Target::Sim] {
            let options = Options { target, embed: embed.map(Into::into), ..Options::default() };
            let count = statements(name, size, &options);
            assert!(count < MOST_STATEMENTS, "{name} at {size:?} has {count} statements on {target:?}");
        }
    }
}

#[test]
fn a_cpu_holds_heavy_steps_in_few_registers() {
    let options = Options { register_bits: Some(5), cpu: Some("x86-64".into()), ..Options::default() };
    let count = statements("pairs", ("layers", 8), &options);
    assert!(count < MOST_STATEMENTS, "{count} statements");
}

#[test]
fn heavy_layers_agree_with_the_interpreter() {
    let values = Vec::from_iter((0..16).map(|i| f16::from_f32((i * 7 % 16) as f32).to_bits()));
    let input = Tensor::from_slice(Scalar::F16, vec![16], &values).unwrap();
    let embedded = Options { embed: Some("slowly".into()), ..on(Target::Sim) };
    agrees(&load(path("bulky.dda")), "dense", &[("layers", 28)], &[input], [on(Target::Cpu), embedded]);
}
