//! An embedding changes where and when, never the result.

use dda::{Options, Scalar, Split, Stage, Target};
use dda_tests::{agrees, backend, keys, load, on, parse, path, plan, random_choices, report, run};
use fastrand::Rng;

const SOURCE: &str = "
    use std::butterfly::{Butterfly, hadamard};
    embed plain(h): Butterfly(h) { space col; time h - row; }
    embed in_blocks(h): Butterfly(h) { space (col / 4, col % 4); time 3 * (h - row); }
    embed spaced(h): Butterfly(h) { space 3 * col - 7; time -row; }
    embed rotated(h): Butterfly(h) { space rotr(h, col, 2); time h - row; }
    embed omega(h): Butterfly(h) { space rotr(h, col, row); time h - row; }
    embed gray(h): Butterfly(h) { space col ^ (col >> 1) ^ 1; time h - row; }
    embed scattered(h): Butterfly(h) { space col * 5 % 2**h; time h - row; }
    embed serial(h): Butterfly(h) { space 0; time (h - row) * 2**h + col; }
    embed backwards(h): Butterfly(h) { space col; time row; }

    dda Table(n) {
        points (i in 0..=n, j in 0..=n);
        branches 0..2;
        request b { guard i > 0 && j > 0; point (i - b, j - 1 + b); }
    }
    compute paths<n>(xs: [u32; n + 1]) -> u32 on Table(n) {
        input xs[i + j];
        value recv(0) * 3 + recv(1);
        output at(n, n);
    }
    embed by_rows(n): Table(n) { space i; time i + j; }
    embed by_columns(n): Table(n) { space j; time i + j; }
    embed slow(n): Table(n) { space i; time 2 * i + j; }
    embed diamond(n): Table(n) { space i - j; time i + j; }

    compute twice<h>(xs: [u32; 2**h]) -> [u32; 2**h] { hadamard(hadamard(xs)) }";

fn embedded(name: &str, options: Options) -> Options {
    Options { embed: Some(name.into()), ..options }
}

#[test]
fn no_embedding_changes_a_result() {
    let (program, random) = (parse(SOURCE), &mut Rng::with_seed(3));
    let butterflies = ["plain", "in_blocks", "spaced", "rotated", "omega", "gray", "scattered", "serial"];
    let cases = [
        ("hadamard", &butterflies[..], &[3, 32][..]),
        ("twice", &butterflies[..], &[8]),
        ("paths", &["by_rows", "by_columns", "slow", "diamond"], &[2, 13]),
    ];
    for (computation, embeddings, shape) in cases {
        for name in embeddings {
            let choices = random_choices(random).into_iter().map(|options| embedded(name, options));
            agrees(&program, computation, &[], &[keys(random, Scalar::U32, shape)], choices);
        }
    }
}

#[test]
fn an_embedding_decides_which_steps_cross_a_border() {
    let program = parse(SOURCE);
    let steps = |name| {
        let options = embedded(name, Options { split: Split::Blocks, block: Some(8), ..on(Target::Sim) });
        let report = report(&program, "hadamard", &[("h", 5)], None, &options);
        assert_eq!(report.embedding.as_deref(), Some(name));
        report.kernels.iter().map(|kernel| kernel.steps).collect::<Vec<_>>()
    };
    // The steps flip bits 4 to 0 of the column. Rotated right by 2, those are bits 2, 1, 0, 4 and 3 of the node.
    assert_eq!(steps("plain"), [0, 1, 4]);
    assert_eq!(steps("in_blocks"), [0, 1, 4]);
    assert_eq!(steps("rotated"), [3, 1, 1, 0]);
    assert_eq!(steps("omega").len(), 6);
}

#[test]
fn the_derived_embedding_is_as_good_as_a_written_one() {
    let program = parse(SOURCE);
    let listing =
        |options| plan(&program, Some("hadamard"), &[("h", 26)], None, &options).show(Stage::Plan).unwrap();
    assert_eq!(listing(on(Target::Sim)), listing(embedded("plain", on(Target::Sim))));
}

#[test]
fn an_embedding_that_runs_backwards_is_refused() {
    let input = keys(&mut Rng::with_seed(0), Scalar::U32, &[4]);
    let backend = backend(embedded("backwards", on(Target::Cpu))).unwrap();
    let refusal = run(&parse(SOURCE), "hadamard", &[], &backend, &[input]).unwrap_err().to_string();
    assert!(refusal.contains("too-early"), "{refusal}");
}

#[test]
fn a_branch_not_taken_reads_no_hole_of_a_slanted_sweep() {
    let program = load(path("shrunk/beyond_results.dda"));
    let inputs = [keys(&mut Rng::with_seed(0), Scalar::I32, &[4])];
    let slanted = |target| embedded("slanted", on(target));
    agrees(&program, "padded", &[], &inputs, [Target::Cpu, Target::Sim].map(slanted));
}

#[test]
fn a_lane_past_the_end_of_a_tile_reads_no_hole() {
    let (program, inputs) =
        (load(path("shrunk/past_the_end.dda")), [keys(&mut Rng::with_seed(0), Scalar::I32, &[16])]);
    let placed =
        |target| embedded("placed", Options { block: (target == Target::Sim).then_some(32), ..on(target) });
    agrees(&program, "both", &[], &inputs, [Target::Cpu, Target::Sim].map(placed));
}
