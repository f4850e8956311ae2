//! Steps that are bit-linear only once their lanes are renamed or padded.

use dda::{Options, Scalar, Stage, Target};
use dda_tests::{
    agrees, backend, keys, load, on, parse, path, plan, random_choices, report, run, seeds, unchecked,
};
use fastrand::Rng;

fn kernels(program: &dda::Program, name: &str, sizes: &[(&str, i64)]) -> usize {
    let report = report(program, name, sizes, None, &unchecked(Target::Sim));
    assert!(report.kernels.iter().all(|kernel| kernel.class == "bit-linear"), "{report}");
    report.kernels.len()
}

/// Each step reads two lanes through a shuffle of its own, and the output takes one more.
fn shuffles(random: &mut Rng) -> String {
    let mut shuffle = |x: &str| match random.u8(..5) {
        0 => format!("rotl(h, {x}, {})", random.u8(..9)),
        1 => format!("bitrev(h, {x})"),
        2 => format!("({x}) ^ ({x}) >> 1"),
        3 => format!("rotr(h, {x}, 1) ^ (2**h - 1)"),
        _ => x.to_owned(),
    };
    let lanes = ["x ^ b", "x & !1 | b", "x ^ b * (2**h - 1)", "x ^ b"].map(&mut shuffle);
    format!(
        "dda Net(h) {{
             points (t in 0..=4, x in 0..2**h);
             branches 0..2;
             request b {{ guard t > 0; point (t - 1, match t {{ 1 => {}, 2 => {}, 3 => {}, _ => {} }}); }}
         }}
         compute main<h>(xs: [u32; 2**h]) -> [u32; 2**h] on Net(h) {{
             input xs[x] + x as u32;
             value if t % 2 == 0 {{ recv(0) * 3 - recv(1) + x as u32 }}
                 else if x % 2 == 0 {{ min(recv(0), recv(1)) }} else {{ max(recv(0), recv(1)) }};
             output [at(4, {}) for x in 0..2**h];
         }}",
        lanes[0],
        lanes[1],
        lanes[2],
        lanes[3],
        shuffle("x")
    )
}

#[test]
fn shuffles_are_absorbed() {
    for seed in 0..seeds(25) {
        let random = &mut Rng::with_seed(seed);
        let (program, shape) = (parse(&shuffles(random)), [random.usize(1..4), 1 << random.u32(1..=9)]);
        agrees(&program, "main", &[], &[keys(random, Scalar::U32, &shape)], random_choices(random));
        assert_eq!(kernels(&program, "main", &[("h", 12)]), 1, "seed {seed}");
    }
}

#[test]
fn stones_sorter_is_planned_like_the_papers() {
    let (stone, paper, random) = (load(path("stone.dda")), load(path("bitonic.dda")), &mut Rng::with_seed(2));
    for h in [12, 20] {
        assert_eq!(kernels(&stone, "sort", &[("h", h)]), kernels(&paper, "sort", &[("h", h)]));
    }
    agrees(&stone, "sort", &[], &[keys(random, Scalar::F32, &[3, 256])], random_choices(random));
}

/// The library's network, with every comparator facing the other way.
const DESCENDING: &str = "
    use std::bitonic::Mirrored;
    compute sort_mirrored<T: ord, n>(keys: [T; n]) -> [T; n] on Mirrored(n) {
        input keys[i];
        value if !has(1) { recv(0) } else if i > partner { min(recv(0), recv(1)) } else { max(recv(0), recv(1)) };
        output [at(clog2(n), max(clog2(n) - 1, 0), j) for j in 0..n];
    }";

#[test]
fn rows_of_any_length_are_padded() {
    let source = std::fs::read_to_string(path("../../stdlib-ddas/std/sort.dda")).unwrap();
    let descending = source.replace("use std::bitonic::sort_mirrored;", DESCENDING);
    assert_ne!(descending, source);
    let programs = [load("std::sort"), parse(&descending)];
    for seed in 0..seeds(40) {
        let random = &mut Rng::with_seed(seed);
        let name = random.choice(["sort", "sort", "sort_descending", "argsort"]).unwrap();
        let scalar = random.choice([Scalar::U8, Scalar::I16, Scalar::U32, Scalar::F32, Scalar::F64]).unwrap();
        let shape = [random.usize(1..4), random.usize(70..300)];
        agrees(
            &programs[seed as usize % 2],
            name,
            &[],
            &[keys(random, scalar, &shape)],
            random_choices(random),
        );
    }
}

#[test]
fn padding_costs_no_kernel_and_no_memory() {
    let program = load("std::sort");
    assert_eq!(kernels(&program, "sort", &[("n", 4095)]), 1);
    assert_eq!(kernels(&program, "argsort", &[("n", 1025)]), 1);
    let large = report(&program, "sort", &[("n", 10_000_000)], None, &on(Target::Sim));
    assert!(large.in_place && large.kernels.len() <= 18, "{large}");
}

#[test]
fn lengths_under_one_power_of_two_share_their_code() {
    let program = load("std::sort");
    for (target, stage) in [(Target::Cpu, Stage::Llvm), (Target::Sim, Stage::Ptx)] {
        let options = Options { threads: 1.try_into().ok(), ..unchecked(target) };
        let code =
            |n, rows| plan(&program, Some("sort"), &[("n", n)], Some(rows), &options).show(stage).unwrap();
        assert!(code(513, 1001) == code(999, 77_777), "{target:?}");
    }
}

#[test]
fn a_back_end_compiles_shared_code_once() {
    let (program, random) = (load("std::sort"), &mut Rng::with_seed(0));
    let one_thread = |target| backend(Options { threads: 1.try_into().ok(), ..unchecked(target) });
    for backend in [Target::Cpu, Target::Cuda].into_iter().filter_map(one_thread) {
        for (rows, n) in [(33, 513), (51, 777), (45, 1023)] {
            let input = keys(random, Scalar::U32, &[rows, n]);
            let mut expected = input.as_slice::<u32>().to_vec();
            expected.chunks_mut(n).for_each(<[u32]>::sort);
            assert_eq!(
                run(&program, "sort", &[], &backend, &[input]).unwrap()[0].as_slice::<u32>(),
                expected
            );
        }
        assert_eq!(backend.compiled(), 1);
    }
}
