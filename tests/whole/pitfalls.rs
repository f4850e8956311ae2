//! Mistakes that sorters are known to make. Each case has its right answer written out, and the keys
//! arrive as data, so that the compiler cannot work the answer out ahead.

use dda::Scalar::{BF16, F16, F32, I32, I64, U32};
use dda::verify::{Claim, Finding};
use dda::{Options, Program, Target, Tensor};
use dda_tests::{backend, ints, load, path, run};
use fastrand::Rng;

macro_rules! vector {
    ($scalar:expr, $elements:expr) => {{
        let elements = Vec::from_iter($elements);
        Tensor::from_slice($scalar, vec![elements.len()], &elements).unwrap()
    }};
}

fn indices(elements: impl IntoIterator<Item = i64>) -> Tensor {
    vector!(I64, elements)
}

fn floats(elements: impl IntoIterator<Item = f32>) -> Tensor {
    vector!(F32, elements)
}

/// Asserts a result, bit for bit, on every compiled target.
#[track_caller]
fn gives(program: &Program, name: &str, sizes: &[(&str, i64)], inputs: &[Tensor], expected: &[Tensor]) {
    let defaults = |target| Options { target, ..Options::default() };
    for backend in [Target::Cpu, Target::Sim, Target::Cuda].map(defaults).into_iter().filter_map(backend) {
        let target = backend.options().target;
        let result = run(program, name, sizes, &backend, inputs);
        let result = result.unwrap_or_else(|error| panic!("{name} on {target:?}: {error}"));
        assert!(result == expected, "{name} of {:?} keys is wrong on {target:?}", inputs[0].shape());
    }
}

#[track_caller]
fn sorted(name: &str, keys: Tensor, expected: Tensor) {
    gives(&load("std::sort"), name, &[], &[keys], &[expected]);
}

#[track_caller]
fn top(keys: Tensor, values: Tensor, at: Tensor) {
    gives(&load("std::select"), "top_k", &[("k", at.len() as i64)], &[keys], &[values, at]);
}

/// Asserts that every sorter for any length gives `expected`.
#[track_caller]
fn all_sort(keys: Tensor, expected: Tensor) {
    let (keys, expected) = ([keys], [expected]);
    for module in ["std::sort", "std::odd_even_merge", "std::transposition"] {
        gives(&load(module), "sort", &[], &keys, &expected);
    }
}

#[test]
fn a_length_need_not_be_a_power_of_two() {
    all_sort(ints([3, 1, 2]), ints(1..=3));
    all_sort(ints((1..=11).rev()), ints(1..=11));
}

#[test]
fn a_nan_is_neither_lost_nor_doubled() {
    let (nan, inf) = (f32::NAN, f32::INFINITY);
    sorted("sort_descending", floats([inf, 2.5, nan, -1.0]), floats([nan, inf, 2.5, -1.0]));
    all_sort(floats([inf, 2.5, nan, -1.0]), floats([-1.0, 2.5, inf, nan]));
}

#[test]
fn a_zero_keeps_its_sign() {
    all_sort(floats([0.0, -0.0, 0.0]), floats([-0.0, 0.0, 0.0]));
}

#[test]
fn padding_never_displaces_a_key() {
    let (least, most) = (i32::MIN, i32::MAX);
    let pairs = [ints([most, 1, most]), ints([10, 20, 30])];
    gives(&load("std::sort"), "sort_pairs", &[], &pairs, &[ints([1, most, most]), ints([20, 10, 30])]);
    top(ints([least, 1, least]), ints([1, least, least]), indices([1, 0, 2]));
}

#[test]
fn both_ends_of_a_comparator_agree_on_a_tie() {
    sorted("argsort", ints([7; 4096]), indices(0..4096));
}

#[test]
fn descending_is_not_ascending_reversed() {
    sorted("argsort_descending", ints([1, 1, 0, 0]), indices(0..4));
}

#[test]
fn each_nan_is_picked_once() {
    top(floats([f32::NAN; 4]), floats([f32::NAN; 2]), indices([0, 1]));
}

#[test]
fn an_index_takes_no_bits_from_its_key() {
    top(floats([1.0, 1.0000001]), floats([1.0000001]), indices([1]));
}

#[test]
fn an_index_outgrows_16_bits() {
    top(ints(0..=1 << 16), ints([1 << 16, 65535]), indices([1 << 16, 65535]));
}

#[test]
fn k_need_not_be_a_power_of_two() {
    top(ints([4, 9, 1, 7, 8]), ints([9, 8, 7]), indices([1, 4, 3]));
}

#[test]
fn half_floats_order_as_numbers() {
    // The bits of -2, -1, -0.5 and 0.5.
    for (scalar, [a, b, c, d]) in
        [(F16, [0xc000u16, 0xbc00, 0xb800, 0x3800]), (BF16, [0xc000, 0xbf80, 0xbf00, 0x3f00])]
    {
        all_sort(vector!(scalar, [b, a, d, c]), vector!(scalar, [a, b, c, d]));
    }
}

#[test]
fn blocks_wait_for_each_other() {
    gives(&load("std::transposition"), "sort", &[], &[ints((0..4096).rev())], &[ints(0..4096)]);
}

#[test]
fn a_row_may_be_longer_than_a_block() {
    for n in [1025, 16385] {
        let mut random = Rng::with_seed(n as u64);
        let keys: Vec<_> = (0..n).map(|_| random.i32(-500..500)).collect();
        let mut order: Vec<_> = (0..n).collect();
        order.sort_by_key(|&index| keys[index as usize]);
        sorted("argsort", ints(keys), indices(order));
    }
}

#[test]
fn empty_input_keeps_its_shape() {
    for shape in [&[0][..], &[0, 3], &[3, 0], &[1]] {
        let zeros = |scalar| Tensor::zeroed(scalar, shape.to_vec()).unwrap();
        all_sort(zeros(F32), zeros(F32));
        sorted("sort_descending", zeros(F32), zeros(F32));
        sorted("argsort", zeros(F32), zeros(I64));
        sorted("argsort_descending", zeros(F32), zeros(I64));
        let pairs = [zeros(F32), zeros(I32)];
        gives(&load("std::sort"), "sort_pairs", &[], &pairs, &pairs);
        gives(&load("std::scan"), "cumsum", &[], &[zeros(F32)], &[zeros(F32)]);
    }
}

#[test]
fn an_operator_need_not_commute() {
    type Matrix = [u32; 4];
    let times = |a: Matrix, b: Matrix| {
        let dot = |i: usize, j: usize| a[i].wrapping_mul(b[j]).wrapping_add(a[i + 1].wrapping_mul(b[j + 2]));
        [dot(0, 0), dot(0, 1), dot(2, 0), dot(2, 1)]
    };
    let fold = |run: &[Matrix]| run.iter().copied().reduce(times).unwrap();
    let split = |all: &[Matrix]| [0, 1, 2, 3].map(|entry| vector!(U32, all.iter().map(|m| m[entry])));

    // With determinant 1, no product decays to zero.
    let mut random = Rng::with_seed(1);
    let all: Vec<_> = (0..77).map(|_| times([1, random.u32(..), 0, 1], [1, 0, random.u32(..), 1])).collect();
    let forwards: Vec<_> = (0..77).map(|i| fold(&all[..=i])).collect();
    let backwards: Vec<_> = (0..77).map(|i| fold(&all[i..])).collect();
    let total = fold(&all).map(|entry| Tensor::from_slice(U32, vec![], &[entry]).unwrap());

    let program = load(path("operators.dda"));
    gives(&program, "products", &[], &split(&all), &split(&forwards));
    gives(&program, "products_kogge_stone", &[], &split(&all), &split(&forwards));
    gives(&program, "products_back", &[], &split(&all), &split(&backwards));
    gives(&program, "product", &[], &split(&all), &total);
}

#[test]
fn a_wrong_network_is_refuted() {
    let network = load(path("networks/incomplete.cn"));
    let finding = network.computation(None).unwrap().verify(&Claim::Sorts).unwrap().finding;
    let Finding::Refuted { input, result } = finding else { panic!("{finding:?}") };
    let result: Vec<i32> = result.iter().map(|key| key.parse().unwrap()).collect();
    assert!(!result.is_sorted());
    gives(&network, "apply", &[], &[ints(input.into_iter().map(i32::from))], &[ints(result)]);
}

#[test]
fn a_comparator_may_face_the_other_way() {
    gives(&load(path("networks/backwards.cn")), "apply", &[], &[ints(0..5)], &[ints([0, 1, 4, 3, 2])]);
}

#[test]
fn a_number_in_the_data_may_be_no_value_of_its_enum() {
    let program = dda_tests::parse(
        "enum Base { A, C, G, T }
         compute main<n>(xs: [(Base, i32); n]) -> [i32; n] {
             [match xs[i].0 { Base::A => xs[i].1, _ => 0 } for i in 0..n]
         }",
    );
    let inputs = |base| [indices([0, base, 1]), ints([5, 6, 7])];
    gives(&program, "main", &[], &inputs(3), &[ints([5, 0, 0])]);
    let targets = [Target::Interp, Target::Cpu, Target::Sim, Target::Cuda];
    for backend in targets.map(dda_tests::on).into_iter().filter_map(backend) {
        for base in [4, -1, 1 << 32] {
            let error = run(&program, "main", &[], &backend, &inputs(base)).unwrap_err().to_string();
            assert!(error.contains("the data holds") && error.contains("Base"), "{error}");
        }
    }
}
