//! Steps whose reads are shifted: tiles with halos, and early exit.

use dda::{Options, Program, Scalar, Split, Target};
use dda_tests::{
    agrees, backend, ints, keys, load, on, parse, path, random_choices, report, run, seeds, unchecked,
};
use fastrand::Rng;

/// The plans' choices, none of which takes a launch a turn.
fn choices(random: &mut Rng) -> Vec<Options> {
    let [cpu, sim] = random_choices(random);
    let sim = Options { split: Split::Fused, ..sim };
    vec![cpu, Options { target: Target::Cuda, ..sim.clone() }, sim]
}

fn batch(random: &mut Rng, shape: &[usize]) -> Vec<usize> {
    [[&[][..], &[], &[3], &[2, 2]][random.usize(..4)], shape].concat()
}

/// The class, the steps and the repeats of each kernel.
fn kernels(
    program: &Program,
    name: &str,
    sizes: &[(&str, i64)],
    target: Target,
) -> Vec<(&'static str, usize, u64)> {
    let report = report(program, name, sizes, None, &unchecked(target));
    report.kernels.iter().map(|kernel| (kernel.class, kernel.steps, kernel.repeat)).collect()
}

#[test]
fn transposition_agrees_with_the_interpreter() {
    let program = load(path("transposition.dda"));
    for seed in 0..seeds(10) {
        let random = &mut Rng::with_seed(seed);
        let scalar = [Scalar::U8, Scalar::I32, Scalar::F32, Scalar::F64, Scalar::F16][seed as usize % 5];
        let len = random.usize(162..220);
        let shape = batch(random, &[len]);
        agrees(&program, "sort", &[], &[keys(random, scalar, &shape)], choices(random));
    }
}

#[test]
fn lines_agree_with_the_interpreter() {
    let program = load(path("shifted/line.dda"));
    let names = ["smooth", "film", "flood", "late", "drift", "ring", "wave", "ranks"];
    for (seed, name) in (0..seeds(24)).zip(names.into_iter().cycle()) {
        let random = &mut Rng::with_seed(seed);
        let scalar = random.choice([Scalar::U8, Scalar::I16, Scalar::U32, Scalar::I64]).unwrap();
        let (len, steps) = (random.usize(129..220), random.i64(65..120));
        let shape = batch(random, &[len]);
        agrees(&program, name, &[("steps", steps)], &[keys(random, scalar, &shape)], choices(random));
    }
}

#[test]
fn planes_and_wavefronts_agree_with_the_interpreter() {
    let program = load(path("shifted/plane.dda"));
    for (seed, name) in (0..seeds(12)).zip(["heat", "torus", "distance", "table"].into_iter().cycle()) {
        let random = &mut Rng::with_seed(seed);
        let scalar = random.choice([Scalar::U8, Scalar::I32, Scalar::I64]).unwrap();
        if let "heat" | "torus" = name {
            let (shape, steps) = ([random.usize(1..30), random.usize(1..50)], random.i64(65..70));
            agrees(&program, name, &[("steps", steps)], &[keys(random, scalar, &shape)], choices(random));
        } else {
            let lens = [random.usize(70..200), random.usize(70..200)];
            agrees(&program, name, &[], &lens.map(|len| keys(random, scalar, &[len])), choices(random));
        }
    }
}

#[test]
fn a_mesh_takes_its_rows_and_its_columns_in_turn() {
    let program = load(path("../../examples/shearsort.dda"));
    for seed in 0..seeds(3) {
        let random = &mut Rng::with_seed(seed);
        let shape = [random.usize(9..20), random.usize(15..40)];
        agrees(&program, "shearsort", &[], &[keys(random, Scalar::F32, &shape)], choices(random));
    }
}

#[test]
fn an_error_names_its_point() {
    let program = load(path("shifted/line.dda"));
    let input = [ints((0..200).map(|i| if i == 5 { 0 } else { 1000 }))];
    agrees(&program, "fragile", &[("steps", 70)], &[ints([1000; 200])], choices(&mut Rng::with_seed(0)));
    let error =
        |options| Some(run(&program, "fragile", &[("steps", 70)], &backend(options)?, &input).unwrap_err());
    for error in choices(&mut Rng::with_seed(1)).into_iter().chain([on(Target::Interp)]).filter_map(error) {
        assert!(error.to_string().contains("(t 69, x 73)"), "{error}");
    }
}

#[test]
fn a_short_row_is_one_launch_and_a_long_one_takes_many_turns_in_each() {
    let transposition = load(path("transposition.dda"));
    let (line, plane) = (load(path("shifted/line.dda")), load(path("shifted/plane.dda")));
    for target in [Target::Cpu, Target::Sim] {
        assert_eq!(kernels(&transposition, "sort", &[("n", 4096)], target), [("shifted", 4096, 1)]);
        assert_eq!(kernels(&line, "smooth", &[("n", 1 << 20), ("steps", 5)], target), [("shifted", 5, 1)]);
        let long = [
            kernels(&transposition, "sort", &[("n", 2_500_000)], target),
            kernels(&line, "ring", &[("n", 1_000_000), ("steps", 1000)], target),
            kernels(&line, "ranks", &[("n", 1_000_000), ("steps", 1000)], target),
            kernels(&plane, "heat", &[("rows", 3000), ("cols", 3000), ("steps", 100)], target),
            kernels(&plane, "distance", &[("m", 50_000), ("n", 60_000)], target),
        ];
        assert!(long.iter().all(|kernels| matches!(kernels[0], ("shifted", 4.., _))), "{long:?}");
    }
}

#[test]
fn a_fixed_point_ends_the_run() {
    let program = load(path("transposition.dda"));
    let steps_run = |options: Options, keys: Vec<i32>| {
        let mut sorted = keys.clone();
        sorted.sort();
        let input = vec![ints(keys)];
        let computation = program.computation(Some("sort")).unwrap();
        let measured = computation.compile(&backend(options)?, &input).unwrap().measure(input, None).unwrap();
        assert!(measured.outputs == [ints(sorted)]);
        Some(measured.steps_run)
    };
    for target in [Target::Cpu, Target::Cuda] {
        for keys in [(0..1_000_000).collect(), vec![7; 1_000_000]] {
            assert!(steps_run(unchecked(target), keys).is_none_or(|steps| steps <= 2048));
        }
        let far = (0..100_000).map(|i| if i == 70_000 { -1 } else { i }).collect();
        assert!(steps_run(unchecked(target), far).is_none_or(|steps| (70_000..73_500).contains(&steps)));
    }
    for target in [Target::Cpu, Target::Sim, Target::Cuda] {
        for (len, tile_bits) in [(2600, None), (300, Some(6))] {
            let options = Options { tile_bits, ..unchecked(target) };
            // One key is a third of the row from its place.
            let nearly = || (0..len).map(|i| if i == len / 3 { -1 } else { i }).collect();
            let Some(steps) = steps_run(options.clone(), nearly()) else { continue };
            assert!((len as u64 / 3..len as u64).contains(&steps), "{steps} of {len}");
            assert_eq!(steps_run(options.clone(), (0..len).rev().collect()), Some(len as u64));
            assert_eq!(steps_run(Options { no_early_exit: true, ..options }, nearly()), Some(len as u64));
        }
    }
}

#[test]
fn a_state_that_oscillates_ends_in_the_right_phase() {
    let program = parse(
        "dda Echo(n, steps) {
             points (t in 0..=steps, x in 0..n);
             branches 0..1;
             request b { guard t >= 2; point (t - 2, x); }
         }
         compute main<n, steps>(xs: [i32; n]) -> [i32; n] on Echo(n, steps) {
             input xs[x] + t as i32;
             value -recv(0);
             output [at(steps, x) for x in 0..n];
         }",
    );
    for steps in [1100, 1117, 1134] {
        let choices = [Target::Cpu, Target::Sim].map(|target| Options { tile_bits: Some(4), ..on(target) });
        agrees(&program, "main", &[("steps", steps)], &[ints([5, 8])], choices);
    }
}

#[test]
fn bands_agree_with_the_interpreter() {
    let program = load(path("shifted/layers.dda"));
    for (seed, name) in (0..seeds(4)).zip(["sums", "dilated", "recurrence", "merged"].into_iter().cycle()) {
        let random = &mut Rng::with_seed(seed);
        let scalar = if name == "merged" {
            Scalar::F32
        } else {
            [Scalar::U8, Scalar::I32, Scalar::I64][seed as usize % 3]
        };
        let len = if seed % 3 == 1 { 9216 } else { random.usize(8193..9000) };
        let shape = [&[2][..usize::from(seed % 4 == 0)], &[len]].concat();
        agrees(&program, name, &[], &[keys(random, scalar, &shape)], choices(random));
    }
    agrees(&program, "checked", &[], &[ints(1..8200)], choices(&mut Rng::with_seed(0)));
    let input = [ints((0..8200).map(|i| if i == 4096 { -4096 } else { 1 }))];
    for backend in choices(&mut Rng::with_seed(1)).into_iter().filter_map(backend) {
        let error = run(&program, "checked", &[], &backend, &input).unwrap_err();
        assert!(error.to_string().contains("(step 13, i 4096)"), "{error}");
    }
}

#[test]
fn layers_of_a_long_row_share_kernels() {
    let program = load(path("shifted/layers.dda"));
    for target in [Target::Cpu, Target::Sim] {
        for (name, most) in [("sums", 4), ("merged", 40)] {
            let kernels = kernels(&program, name, &[("n", 1_000_000)], target);
            assert!(
                kernels.len() <= most && kernels.iter().all(|kernel| kernel.0 != "general"),
                "{kernels:?}"
            );
        }
    }
}

/// On so few lanes the shift also passes for a shuffle, whose layers would each be written out.
#[test]
fn many_turns_round_a_short_ring_are_one_repeated_step() {
    let program = parse(
        "dda Ring(n) {
             points (t in 0..540, x in 0..n);
             branches 0..2;
             request b { guard t > 0; point (t - 1, (x + b) % n); }
         }
         compute main<n>(xs: [i32; n]) -> [i32; n] on Ring(n) {
             input xs[x];
             value min(recv(0) * 5 - recv(1), recv(0)) - max(recv(1), xs[2]);
             output [at(539, x) for x in 0..n];
         }",
    );
    for target in [Target::Cpu, Target::Sim] {
        assert_eq!(kernels(&program, "main", &[("n", 16)], target), [("shifted", 539, 1)]);
    }
    agrees(&program, "main", &[], &[ints(0..16)], [Target::Cpu, Target::Sim].map(on));
}
