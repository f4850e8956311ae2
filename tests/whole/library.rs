//! The standard library: each computation against the interpreter, and each network proved.

use dda::check::Request;
use dda::verify::{Claim, Finding};
use dda::{Options, Program, Scalar, Target, Tensor};
use dda_tests::{
    ORDERED, agrees, backend, keys, load, on, parse, path, programs, random_choices, report, run, seeds,
    unchecked,
};
use fastrand::Rng;

/// As many awkward lengths as there are ordered types.
const LENGTHS: [usize; 12] = [0, 1, 2, 3, 5, 7, 17, 31, 33, 64, 127, 257];

/// One run of a computation.
struct Case {
    random: Rng,
    scalar: Scalar,
    n: usize,
    batch: &'static [usize],
}

/// Cases that take in every type and every length. The name decides which meets which.
fn cases(name: &str, scalars: &[Scalar], lengths: &[usize]) -> Vec<Case> {
    let mut random = Rng::with_seed(name.bytes().map(u64::from).sum());
    let (mut scalars, mut cases) = (scalars.to_vec(), Vec::new());
    for _ in 0..seeds(1) {
        random.shuffle(&mut scalars);
        for index in 0..scalars.len().max(lengths.len()) {
            let (scalar, n) = (scalars[index % scalars.len()], lengths[index % lengths.len()]);
            let batch = random.choice([&[][..], &[], &[1], &[5], &[2, 3]]).unwrap();
            cases.push(Case { random: random.fork(), scalar, n, batch });
        }
    }
    cases
}

impl Case {
    fn keys(&mut self, axes: &[usize]) -> Tensor {
        keys(&mut self.random, self.scalar, &[self.batch, axes].concat())
    }

    /// Small whole numbers, whose sums hold no NaN that targets could give different bits.
    fn numbers(&mut self) -> Tensor {
        let program = parse("compute convert<T: num>(x: i8) -> T { x as T }");
        let mut convert = program.computation(None).unwrap();
        convert.set_type(None, self.scalar.name()).unwrap();
        let bytes = vec![keys(&mut self.random, Scalar::I8, &[self.batch, &[self.n]].concat())];
        let interp = backend(on(Target::Interp)).unwrap();
        convert.compile(&interp, &bytes).unwrap().run(bytes).unwrap().remove(0)
    }

    /// Every compiled target; half the time with tiles so small that little data takes many kernels.
    fn choices(&mut self) -> [Options; 3] {
        let usual = [Target::Cpu, Target::Sim].map(on);
        let [cpu, sim] = if self.random.bool() { usual } else { random_choices(&mut self.random) };
        [cpu, sim, on(Target::Cuda)]
    }
}

/// Compares a computation of one row of keys with the interpreter, for every ordered type.
fn on_keys(program: &Program, name: &str, lengths: &[usize]) {
    for mut case in cases(name, &ORDERED, lengths) {
        agrees(program, name, &[], &[case.keys(&[case.n])], case.choices());
    }
}

fn modules() -> impl Iterator<Item = Program> {
    programs("../../stdlib-ddas/std").into_iter().chain([path("stone.dda")]).map(load)
}

#[test]
fn the_modules_pass_their_own_tests() {
    let targets = [Target::Interp, Target::Cpu, Target::Sim, Target::Cuda];
    for backend in targets.map(on).into_iter().filter_map(backend) {
        for module in modules() {
            for verdict in module.test(&backend).unwrap() {
                verdict.outcome.unwrap_or_else(|error| panic!("{}: {error}", verdict.name));
            }
        }
    }
}

#[test]
fn the_modules_pass_the_checker() {
    for module in modules() {
        let report = module.survey(&Request { cases: vec![vec![]], ..Request::default() }).unwrap();
        assert!(!report.entries.is_empty() && report.refutations.is_none(), "{report}");
    }
}

#[test]
fn networks() {
    on_keys(&load("std::odd_even_merge"), "sort", &LENGTHS);
    on_keys(&load("std::transposition"), "sort", &LENGTHS);
    on_keys(&load("std::bitonic"), "sort_mirrored", &LENGTHS);
    on_keys(&load("std::bitonic"), "sort", &[1, 2, 4, 32, 256]);
    on_keys(&load(path("stone.dda")), "sort", &[1, 2, 4, 32, 256]);
}

#[test]
fn merges() {
    let program = load("std::bitonic");
    for mut case in cases("merge", &ORDERED, &LENGTHS) {
        let m = case.random.usize(..=case.n);
        agrees(&program, "merge", &[], &[case.keys(&[m]), case.keys(&[case.n - m])], case.choices());
    }
}

#[test]
fn sorts() {
    let program = load("std::sort");
    for name in ["sort", "sort_descending", "argsort", "argsort_descending"] {
        on_keys(&program, name, &LENGTHS);
    }
    for mut case in cases("sort_pairs", &ORDERED, &LENGTHS) {
        let keys = case.keys(&[case.n]);
        case.scalar = case.random.choice([&ORDERED[..], &[Scalar::C64, Scalar::C128]].concat()).unwrap();
        agrees(&program, "sort_pairs", &[], &[keys, case.keys(&[case.n])], case.choices());
    }
}

#[test]
fn selections() {
    let program = load("std::select");
    on_keys(&program, "median", &LENGTHS[1..]);
    for (name, spare) in [("top_k", 0), ("smallest", 0), ("kth", 1)] {
        for mut case in cases(name, &ORDERED, &LENGTHS[spare..]) {
            let k = case.random.choice([0, 1, 2, 3, 8, 9, case.n]).unwrap().min(case.n - spare);
            agrees(&program, name, &[("k", k as i64)], &[case.keys(&[case.n])], case.choices());
        }
    }
}

#[test]
fn median_filters() {
    let program = load("std::select");
    for mut case in cases("median_filter", &ORDERED, &LENGTHS[..9]) {
        let (rows, k) = (case.random.usize(1..=5), case.random.choice([1, 3, 3, 5]).unwrap());
        agrees(&program, "median_filter", &[("k", k)], &[case.keys(&[rows, case.n])], case.choices());
    }
}

#[test]
fn sums() {
    let numbers = [&ORDERED[..], &[Scalar::C64, Scalar::C128]].concat();
    for (module, name, lengths) in
        [("std::scan", "cumsum", &LENGTHS[..]), ("std::butterfly", "hadamard", &[1, 2, 8, 128])]
    {
        for mut case in cases(name, &numbers, lengths) {
            agrees(&load(module), name, &[], &[case.numbers()], case.choices());
        }
    }
}

#[test]
fn scans() {
    let program = load(path("operators.dda"));
    on_keys(&program, "peaks", &LENGTHS);
    on_keys(&program, "peak", &LENGTHS[1..]);
    for name in ["products", "products_back", "products_kogge_stone", "product"] {
        for mut case in cases(name, &ORDERED[..8], &[1, 2, 3, 7, 9, 31, 64, 129]) {
            agrees(&program, name, &[], &[(); 4].map(|()| case.keys(&[case.n])), case.choices());
        }
    }
}

/// Targets may round twiddle factors differently, so these agree to a few units in the last place.
#[test]
fn fourier_transforms() {
    let program = load("std::fft");
    for name in ["fft", "ifft"] {
        for mut case in cases(name, &[Scalar::C64, Scalar::C128], &[1, 2, 4, 8, 32, 64, 512, 2048]) {
            let (input, single) = ([case.numbers()], case.scalar == Scalar::C64);
            let parts = |backend| {
                let result = run(&program, name, &[], &backend, &input).unwrap().remove(0);
                let widened = || result.as_slice::<f32>().iter().map(|&part| part.into()).collect();
                if single { widened() } else { result.as_slice::<f64>().to_vec() }
            };
            let expected = parts(backend(on(Target::Interp)).unwrap());
            let largest = expected.iter().fold(0.0, |largest, part| part.abs().max(largest));
            let tolerance = largest * if single { 2e-6 } else { 1e-14 };
            for backend in case.choices().into_iter().filter_map(backend) {
                let run = format!("{name} of {:?} under {:?}", input[0].shape(), backend.options());
                let close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance;
                assert!(parts(backend).iter().zip(&expected).all(close), "{run}");
            }
        }
    }
}

#[test]
fn sorts_take_few_launches() {
    let launches = |module: &str, name, size| {
        let report = report(&load(module), name, &[size], Some(100), &unchecked(Target::Sim));
        report.kernels.iter().map(|kernel| kernel.repeat).sum::<u64>()
    };
    assert_eq!(launches("std::bitonic", "sort", ("h", 12)), 1);
    for n in [1000, 4095, 4096] {
        for module in ["std::odd_even_merge", "std::transposition"] {
            assert_eq!(launches(module, "sort", ("n", n)), 1, "{module} of {n} keys");
        }
        for name in ["sort", "sort_descending", "argsort"] {
            assert_eq!(launches("std::sort", name, ("n", n)), 1, "{name} of {n} keys");
        }
    }
    assert!(launches("std::sort", "sort", ("n", 10_000_000)) <= 24);
}

#[track_caller]
fn proves(program: &Program, name: &str, sizes: &[(&str, usize)], claim: Claim) {
    let mut computation = program.computation(Some(name)).unwrap();
    sizes.iter().for_each(|&(size, value)| computation.set_size(size, value as i64).unwrap());
    let report = computation.verify(&claim).unwrap_or_else(|error| panic!("{name} at {sizes:?}: {error}"));
    assert!(matches!(report.finding, Finding::Proved { not_for_floats: None, .. }), "{report}");
}

fn ranks(ranks: impl IntoIterator<Item = usize>) -> Claim {
    Claim::Selects(ranks.into_iter().map(|rank| vec![rank]).collect())
}

#[test]
fn every_sorter_is_proved() {
    for (module, name) in [
        ("std::bitonic", "sort_mirrored"),
        ("std::odd_even_merge", "sort"),
        ("std::transposition", "sort"),
        ("std::sort", "sort"),
    ] {
        let program = load(module);
        (0..=64).for_each(|n| proves(&program, name, &[("n", n)], Claim::Sorts));
    }
    for program in [load("std::bitonic"), load(path("stone.dda"))] {
        (0..=6).for_each(|h| proves(&program, "sort", &[("h", h)], Claim::Sorts));
    }
}

/// Each of these sorts only if the computation that it is built on does what it should.
#[test]
fn merges_and_descending_sorts_are_proved() {
    let program = parse(
        "use std::bitonic::merge;
         use std::sort::{sort, sort_descending};
         compute merged<T: ord, n, m>(keys: [T; n]) -> [T; n] { merge(sort(keys[0..m]), sort(keys[m..n])) }
         compute reversed<T: ord, n>(keys: [T; n]) -> [T; n] {
             let sorted = sort_descending(keys);
             [sorted[n - 1 - i] for i in 0..n]
         }",
    );
    for n in 0..=20 {
        (0..=n).for_each(|m| proves(&program, "merged", &[("n", n), ("m", m)], Claim::Sorts));
        proves(&program, "reversed", &[("n", n)], Claim::Sorts);
    }
}

#[test]
fn every_selector_is_proved() {
    let program = load("std::select");
    (1..=32).for_each(|n| proves(&program, "median", &[("n", n)], ranks([(n - 1) / 2])));
    for (n, k) in (1..=18).flat_map(|n| (0..n).map(move |k| (n, k))) {
        proves(&program, "kth", &[("n", n), ("k", k)], ranks([k]));
        proves(&program, "smallest", &[("n", n), ("k", k + 1)], ranks(0..=k));
    }
}
