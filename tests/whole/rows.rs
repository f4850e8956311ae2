//! Small instances, windows, and rows that fit in a block, against the interpreter.

use dda::{Error, Options, Program, Scalar, Target, Tensor};
use dda_tests::{
    ORDERED, agrees, backend, keys, load, on, parse, random_choices, report, run, seeds, unchecked,
};
use fastrand::Rng;

const COMPARATORS: [&str; 3] = [
    "if low { min(a, b) } else { max(a, b) }",
    "if before(a, b) == low { a } else { b }",
    "if low { rev(max(rev(b), rev(a))) } else if before(b, a) { a } else { b }",
];

/// Layers of random comparators, as a table. `value` sees the two keys, and whether this end is the `low` one.
fn network(random: &mut Rng, n: usize, bound: &str, value: &str) -> String {
    let layers = random.usize(1..=6);
    let layer = |_| {
        let (mut wires, mut partners): (Vec<usize>, Vec<usize>) = ((0..n).collect(), (0..n).collect());
        random.shuffle(&mut wires);
        wires.chunks_exact(2).filter(|_| random.u8(..5) > 0).for_each(|pair| partners.swap(pair[0], pair[1]));
        partners
    };
    let partners: Vec<_> = (0..layers).map(layer).collect();
    let clauses = format!(
        "let (a, b) = (recv(0), recv(1));
         let low = (x < partner) == (t != 3);
         input xs[x];
         value if partner == x {{ recv(0) }} else {{ {value} }};"
    );
    format!(
        "const PARTNER: [int; {layers}, {n}] = {partners:?};
         dda Net() {{
             points (t in 0..={layers}, x in 0..{n});
             branches 0..2;
             let partner = PARTNER[t - 1, x];
             request b {{ guard t > 0 && (b == 0 || partner != x); point (t - 1, if b == 0 {{ x }} else {{ partner }}); }}
         }}
         compute whole<T: {bound}>(xs: [T; {n}]) -> [T; {n}] on Net() {{ {clauses} output [at({layers}, x) for x in 0..{n}]; }}
         compute first<T: {bound}>(xs: [T; {n}]) -> T on Net() {{ {clauses} output at({layers}, 0); }}
         compute middle<T: {bound}>(xs: [T; {n}]) -> T {{ whole(xs)[{n} / 2] }}
         compute twice<T: {bound}>(xs: [T; {n}]) -> [T; {n}] {{ let ys = whole(xs); whole([ys[{n} - 1 - i] for i in 0..{n}]) }}
         compute chosen<T: {bound}>(xs: [T; {n}]) -> T {{ whole(xs)[if before(xs[0], xs[{n} - 1]) {{ 0 }} else {{ {n} / 2 }}] }}"
    )
}

/// The default plans, those of other machines and blocks, and those with tiny tiles.
fn choices(random: &mut Rng) -> Vec<Options> {
    let whole = random_choices(random).map(|options| Options {
        tile_bits: None,
        split: dda::Split::Fused,
        ..options
    });
    [&whole[..], &random_choices(random), &[on(Target::Cuda)]].concat()
}

fn batch(random: &mut Rng, n: usize) -> Vec<usize> {
    [random.choice([&[][..], &[1], &[3], &[16], &[37], &[5, 14]]).unwrap(), &[n]].concat()
}

/// The class of each kernel, on a CPU and on a GPU alike.
fn classes(program: &Program, name: &str, sizes: &[(&str, i64)]) -> Vec<&'static str> {
    let [cpu, gpu] = [Target::Cpu, Target::Sim].map(|target| {
        let report = report(program, name, sizes, Some(40), &unchecked(target));
        report.kernels.iter().map(|kernel| kernel.class).collect::<Vec<_>>()
    });
    assert_eq!(cpu, gpu, "{name} at {sizes:?}");
    cpu
}

#[test]
fn tables_of_comparators() {
    for seed in 0..seeds(36) {
        let random = &mut Rng::with_seed(seed);
        let n = if seed % 4 == 0 { random.usize(129..160) } else { random.usize(1..=20) };
        let program = parse(&network(random, n, "ord", COMPARATORS[seed as usize % 3]));
        let (shape, components) = (batch(random, n), random.choice([1, 1, 1, 2, 3]).unwrap());
        let inputs: Vec<_> = (0..components).map(|_| ORDERED[random.usize(..12)]).collect();
        let inputs: Vec<_> = inputs.into_iter().map(|scalar| keys(random, scalar, &shape)).collect();
        let name = random.choice(["whole", "whole", "middle", "twice", "chosen"]).unwrap();
        agrees(&program, name, &[], &inputs, choices(random));
    }
}

#[test]
fn tables_with_arithmetic() {
    for seed in 0..seeds(12) {
        let random = &mut Rng::with_seed(seed);
        let n = if seed % 2 == 0 { random.usize(129..160) } else { random.usize(2..=20) };
        let value =
            format!("if t % 3 == 1 {{ a * 3 - b + xs[x * 5 % {n}] + x as T }} else {{ {} }}", COMPARATORS[0]);
        let program = parse(&network(random, n, "integer", &value));
        let (scalar, shape) = (ORDERED[random.usize(..8)], batch(random, n));
        agrees(&program, "whole", &[], &[keys(random, scalar, &shape)], choices(random));
    }
}

#[test]
fn an_error_is_raised_only_where_its_point_is_needed() {
    let kinds = [("whole", true), ("middle", true), ("first", true), ("first", false)];
    for (n, (name, fails)) in itertools::iproduct!([7, 131], kinds) {
        let outcome = |program: &_, name, zero: usize, target| {
            let mut values = vec![1i32; 19 * n];
            values[17 * n + zero] = 0;
            let inputs = [Tensor::from_slice(Scalar::I32, vec![19, n], &values).unwrap()];
            run(program, name, &[], &backend(on(target)).unwrap(), &inputs).map_err(|error| match error {
                Error::Program(raised) => raised.list[0].code,
                other => panic!("{other}"),
            })
        };
        // Some point divides by the zero, and the output needs that point or does not.
        let telling = (0..50).find_map(|seed| {
            let program = parse(&network(&mut Rng::with_seed(seed), n, "integer", "a / b | 1"));
            let raises = |name, zero| outcome(&program, name, zero, Target::Interp).is_err();
            let zero = (0..7).find(|&zero| raises("whole", zero) && raises(name, zero) == fails)?;
            Some((program, zero))
        });
        let (program, zero) = telling.expect("a network of this kind");
        let [expected, cpu, sim] =
            [Target::Interp, Target::Cpu, Target::Sim].map(|target| outcome(&program, name, zero, target));
        assert!(cpu == expected && sim == expected, "{name} of {n} with a zero at {zero}");
    }
}

#[test]
fn sorters_and_scans_of_any_length() {
    let (sorter, scans) = (load("std::odd_even_merge"), load("std::scan"));
    let scanner = parse(
        "use std::scan::{scan_back, scan_kogge_stone, add};
         compute main<T: num, n>(xs: [T; n]) -> [T; n] { scan_back(scan_kogge_stone(xs, add), add) }",
    );
    for (seed, n) in [2, 9, 31, 129, 200, 256].into_iter().enumerate() {
        let random = &mut Rng::with_seed(seed as u64);
        let (shape, key, number) =
            ([random.usize(1..20), n], ORDERED[random.usize(..12)], ORDERED[random.usize(..8)]);
        agrees(&sorter, "sort", &[], &[keys(random, key, &shape)], choices(random));
        agrees(&scanner, "main", &[], &[keys(random, number, &shape)], choices(random));
        let parts: Vec<f32> = (0..2 * shape[0] * n).map(|_| random.i8(..).into()).collect();
        agrees(
            &scans,
            "cumsum",
            &[],
            &[Tensor::from_slice(Scalar::C64, shape.to_vec(), &parts).unwrap()],
            choices(random),
        );
    }
}

const WINDOWS: &str = "
    use std::select::{median, median_filter};
    fn mirror(i: int, n: int) -> int { clamp(if i < 0 { -i } else if i >= n { 2 * n - 2 - i } else { i }, 0, n - 1) }
    compute clamped<T: real, r, c>(a: [T; r, c]) -> [T; r, c] { median_filter(a) }
    compute again<T: real, r, c>(a: [T; r, c]) -> [T; r, c] { median_filter(median_filter(a), k = 5) }
    compute mirrored<T: real, r, c>(a: [T; r, c]) -> [T; r, c] {
        [median([a[mirror(y + w / 3 - 1, r), mirror(x + w % 3 - 1, c)] for w in 0..9]) for y in 0..r, x in 0..c]
    }
    compute ring<T: real, r, c>(a: [T; r, c]) -> [T; r, c] {
        [max(a[y, (x + c - 1) % c], min(a[(y + 1) % r, (x + 2) % c], a[y, 0])) for y in 0..r, x in 0..c]
    }
    compute guarded<T: real, r, c>(a: [T; r, c]) -> [T; r, c] {
        [if x > 0 && y > 0 { min(a[y - 1, x - 1], a[0, x]) } else { (x + y) as T } for y in 0..r, x in 0..c]
    }
    compute sloped<T: real, r, c>(a: [T; r, c]) -> [T; r, c] {
        [max(min(a[y, max(x - 3, 0)], a[y, 0]), min(a[y, min(x + 1, c - 1)], x as T)) for y in 0..r, x in 0..c]
    }
    compute turned<T: real, r, c>(a: [T; r, c]) -> [T; c, r] { [max(a[y, x], a[r - 1 - y, x]) for x in 0..c, y in 0..r] }
    compute pooled<T: real, r, c>(a: [T; r, c]) -> [T; r, c / 2] {
        [min(max(a[y, 2 * x], a[y, 2 * x + 1]), a[y, c - 1 - x]) for y in 0..r, x in 0..c / 2]
    }
    compute indirect<T: real, r, c>(a: [T; r, c]) -> [T; r, c] {
        [max(a[(a[y, 0] as u8) as int % r, x], a[y, (a[y, x] as u8) as int % c]) for y in 0..r, x in 0..c]
    }";

#[test]
fn windows_and_stencils() {
    let program = parse(WINDOWS);
    let names = ["clamped", "again", "mirrored", "ring", "guarded", "turned", "pooled", "indirect"];
    for seed in 0..seeds(32) {
        let random = &mut Rng::with_seed(seed);
        let columns = random.choice([1, 2, 7, 19, 64, 70, 141]).unwrap();
        let shape = [random.choice([&[][..], &[], &[2]]).unwrap(), &[random.usize(1..5), columns]].concat();
        let scalar = ORDERED[random.usize(..12)];
        agrees(&program, names[seed as usize % 8], &[], &[keys(random, scalar, &shape)], choices(random));
    }
}

#[test]
fn a_thread_takes_adjacent_windows() {
    let program = parse(WINDOWS);
    for (seed, name) in ["clamped", "again", "mirrored", "sloped", "ring"].repeat(3).into_iter().enumerate() {
        let random = &mut Rng::with_seed(seed as u64);
        let shape =
            [random.choice([&[][..], &[2]]).unwrap(), &[random.usize(2..5), [72, 38, 44][seed % 3]]].concat();
        let inputs = [keys(random, ORDERED[seed % 12], &shape)];
        let options = Options { register_bits: Some(3), block: Some(32 + seed as u32), ..on(Target::Sim) };
        let plan = program.computation(Some(name)).unwrap().plan_for(&options, &inputs).unwrap();
        let shares = plan.show(dda::Stage::Plan).unwrap().contains("lanes a thread");
        assert_eq!(shares, name != "ring", "{name} of {shape:?}");
        agrees(&program, name, &[], &inputs, [options]);
    }
}

#[test]
fn each_gets_its_class_of_kernel() {
    let (windows, sorter) = (parse(WINDOWS), load("std::odd_even_merge"));
    for name in ["clamped", "mirrored"] {
        assert_eq!(classes(&windows, name, &[("r", 300), ("c", 500)]), ["small"], "{name}");
    }
    assert_eq!(classes(&windows, "again", &[("r", 300), ("c", 500)]), ["small", "small"]);
    for (n, class) in [(25, "small"), (1000, "shifted"), (4096, "shifted")] {
        assert_eq!(classes(&sorter, "sort", &[("n", n)]), [class], "{n}");
    }
    for (n, name, class) in [(13, "middle", "small"), (13, "twice", "small"), (200, "whole", "general")] {
        let program = parse(&network(&mut Rng::with_seed(2), n, "ord", COMPARATORS[1]));
        assert_eq!(classes(&program, name, &[]), [class], "{name} of {n}");
    }
}
