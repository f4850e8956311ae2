//! Loads and tables whose order is not the lanes', and comparators that are replaced by cheaper ones.

use dda::{Options, Scalar, Stage, Target};
use dda_tests::{agrees, keys, load, on, parse, plan, random_choices, seeds, unchecked};
use fastrand::Rng;

/// A butterfly with a table at each step, between two permutations of the lane's bits.
fn transform(random: &mut Rng) -> String {
    let mut permuted = |x: &str| match random.u8(..4) {
        0 => format!("bitrev(h, {x})"),
        1 => format!("rotl(h, {x}, {})", random.u8(1..6)),
        2 => format!("bitrev(h, {x}) ^ 5 % 2**h"),
        _ => x.to_owned(),
    };
    let (input, output) = (permuted("col"), permuted("j"));
    format!(
        "use std::butterfly::Butterfly;
         compute main<h>(xs: [u32; 2**h]) -> [u32; 2**h] on Butterfly(h) {{
             let factor = (1000.0 * sqrt((col % 2**row) as f64 + 2.0)) as u32;
             input xs[{input}];
             value if bit(row, col) == 0 {{ recv(0) + recv(1) }} else {{ (recv(1) - recv(0)) * factor }};
             output [at(0, {output}) for j in 0..2**h];
         }}
         compute moved<h>(xs: [u32; 2**h]) -> [u32; 2**h] {{ [xs[{output}] for j in 0..2**h] }}"
    )
}

#[test]
fn permuted_loads_and_tables_give_the_interpreters_result() {
    for seed in 0..seeds(10) {
        let random = &mut Rng::with_seed(seed);
        let (program, shape) = (parse(&transform(random)), [random.usize(1..6), 1 << random.u32(7..=10)]);
        let inputs = [keys(random, Scalar::U32, &shape)];
        let choices = random_choices(random).into_iter().chain([on(Target::Sim)]);
        agrees(&program, "main", &[], &inputs, choices);
        agrees(&program, "moved", &[], &inputs, random_choices(random));
    }
}

#[test]
fn a_bit_reversal_costs_a_transform_no_phase() {
    let program = load("std::fft");
    for (h, phases) in [(7, 3), (8, 2), (12, 3)] {
        let mut computation = program.computation(Some("fft")).unwrap();
        computation.set_size("h", h).and_then(|()| computation.set_type(None, "c64")).unwrap();
        let report =
            computation.plan(&unchecked(Target::Sim), Some(1 << 14)).unwrap().summary().unwrap().report;
        assert!(matches!(&report.kernels[..], [only] if only.phases <= phases), "{report}");
    }
}

#[test]
fn a_thread_sorts_its_32_keys_with_batchers_comparators() {
    let program = load("std::bitonic");
    let options = Options { register_bits: Some(5), ..unchecked(Target::Sim) };
    let code = plan(&program, Some("sort"), &[("h", 5)], Some(1 << 16), &options).show(Stage::Ptx).unwrap();
    let count = |instruction: &str| code.matches(instruction).count();
    // A comparator takes one result directly, and the other so too or else from the sum of its keys.
    let (direct, sums) = (count("min.s32") + count("max.s32"), count("mad.lo.s32"));
    assert!((191..2 * 191 - 100).contains(&direct) && direct + sums < 191 * 5 / 2, "{direct} and {sums}");
}

/// Without its first stage the network sorts nothing, so it matters which key enters where.
#[test]
fn only_keys_that_are_sure_to_be_sorted_are_loaded_in_any_order() {
    let source = |first: u32| {
        format!(
            "dda Merges(h) {{
                 points (stage in 1..=h, row in 0..=stage, i in 0..2**h);
                 branches 0..2;
                 request b {{
                     let from = if b == 0 {{ i }} else {{ flip(stage - row, i) }};
                     guard row > 0 || (stage > 1 && b == 0);
                     point if row > 0 {{ (stage, row - 1, from) }} else {{ (stage - 1, stage - 1, i) }};
                     back b;
                 }}
             }}
             compute main<h>(keys: [u32; 2**h]) -> [u32; 2**h] on Merges(h) {{
                 input keys[i];
                 value if row == 0 || stage < {first} {{ recv(0) }}
                     else if bit(stage - row, i) == bit(stage, i) {{ min(recv(0), recv(1)) }}
                     else {{ max(recv(0), recv(1)) }};
                 output [at(h, h, j) for j in 0..2**h];
             }}"
        )
    };
    let inputs = [keys(&mut Rng::with_seed(0), Scalar::U32, &[3, 256])];
    let options = Options { register_bits: Some(4), ..on(Target::Sim) };
    let skipped = [1, 2].map(|first| {
        let program = parse(&source(first));
        agrees(&program, "main", &[], &inputs, [options.clone()]);
        let plan = plan(&program, None, &[("h", 8)], Some(3), &options);
        let stored = plan.show(Stage::Ptx).unwrap();
        let words = [(".v4.", 3), (".v2.", 1), (".", 1)]
            .map(|(width, more)| more * stored.matches(&format!("st.shared{width}")).count());
        assert_eq!(plan.summary().unwrap().report.kernels[0].phases, 1 + words.iter().sum::<usize>() / 16);
        plan.show(Stage::Plan).unwrap().contains("out of order")
    });
    assert_eq!(skipped, [true, false]);
}

/// An odd number of tiles leaves the last block one, and long rows have the two face opposite ways.
#[test]
fn two_tiles_of_narrow_keys_share_their_words() {
    use Scalar::*;
    let cases = [
        ("std::bitonic", "sort", BF16, [5, 64]),
        ("std::bitonic", "sort", I8, [1, 1024]),
        ("std::bitonic", "sort", U16, [3, 512]),
        ("std::sort", "sort", U8, [7, 100]),
        ("std::sort", "sort_descending", F16, [3, 700]),
        ("std::sort", "sort", I16, [2, 385]),
    ];
    for (seed, (module, name, scalar, shape)) in cases.into_iter().enumerate() {
        let (program, inputs) = (load(module), [keys(&mut Rng::with_seed(seed as u64), scalar, &shape)]);
        let options =
            Options { tile_bits: Some(7), register_bits: Some(2 + seed as u32 % 2), ..on(Target::Sim) };
        let plan = program.computation(Some(name)).unwrap().plan_for(&options, &inputs).unwrap();
        assert!(plan.show(Stage::Ptx).unwrap().contains("16x2"), "{name} of {scalar}");
        agrees(&program, name, &[], &inputs, [options]);
    }
}

/// A key and its index are 40 or 48 bits here, which a GPU may hold as a double.
#[test]
fn keys_of_part_of_a_word_keep_their_order() {
    let program = parse(
        "use std::bitonic::sort_mirrored;
         compute main<T: ord, n>(keys: [T; n]) -> [T; n] { sort_mirrored(keys) }",
    );
    use Scalar::*;
    for (seed, scalars) in [[F32, U16], [I32, I8], [I16, F32], [U8, U32]].into_iter().enumerate() {
        let random = &mut Rng::with_seed(seed as u64);
        let inputs = scalars.map(|scalar| keys(random, scalar, &[2, 100 + 52 * seed]));
        agrees(&program, "main", &[], &inputs, random_choices(random).into_iter().chain([on(Target::Sim)]));
    }
}
