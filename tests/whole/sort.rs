//! The hybrid sorts and the pipelines, against the standard library's sort.

use std::num::NonZeroUsize;
use std::sync::Mutex;

use dda::data::{Distribution, Keys};
use dda::sort::{Method, Order, Pipeline, Request, Settings, Sorter, Stats, Watcher};
use dda::{Backend, Options, Scalar, Target, Tensor};
use dda_tests::{ORDERED, backend, keys, load, on, parse, seeds};
use fastrand::Rng;

const HYBRIDS: [Method; 3] = [Method::Merge, Method::Quick, Method::Radix];
const MANY_BATCHES: [Pipeline; 4] =
    [Pipeline::BlineMulti, Pipeline::PipeData, Pipeline::PipeMerge, Pipeline::Ranges];

#[test]
fn every_method_sorts_every_distribution_round_the_threshold() {
    let mut random = Rng::with_seed(1);
    for backend in backends() {
        for (scalar, threshold) in [(Scalar::I32, 64), (Scalar::F64, 100)] {
            // On a CPU, that is enough for threads to share a partition or a merge.
            let long = if backend.options().target == Target::Sim { 700 } else { 420_000 / scalar.bytes() };
            let case = |method, len| Case::new(&backend, &by(method, threshold), scalar, false, len);
            let mut cases = Vec::from(HYBRIDS.map(|method| case(method, long)));
            cases.push(case(Method::Network, 2 * threshold + 1));
            for len in [0, 1, 2, threshold - 1, threshold, threshold + 1, 2 * threshold + 1, long] {
                cases.truncate(if len == long { HYBRIDS.len() } else { usize::MAX });
                for keys in distributions(&mut random, scalar, len) {
                    let expected = sorted(&keys, false);
                    cases.iter_mut().for_each(|case| _ = case.expect(&keys, &expected));
                }
            }
        }
    }
}

#[test]
fn every_type_sorts_both_ways() {
    let mut random = Rng::with_seed(2);
    for backend in backends() {
        for (number, scalar) in ORDERED.into_iter().enumerate() {
            for (turn, method) in HYBRIDS.into_iter().enumerate() {
                let (descending, len) = ((number + turn) % 2 == 0, random.usize(300..500));
                Case::new(&backend, &by(method, 64), scalar, descending, len).check(&keys(
                    &mut random,
                    scalar,
                    &[len],
                ));
            }
        }
    }
}

#[test]
fn each_instruction_set_partitions_and_merges_any_length() {
    let mut random = Rng::with_seed(3);
    for cpu in ["x86-64", "x86-64-v3", "host"] {
        let Some(backend) = backend(Options { cpu: Some(cpu.into()), ..threads(3) }) else { continue };
        for (scalar, method) in
            [Scalar::F32, Scalar::U64].into_iter().flat_map(|scalar| HYBRIDS.map(|method| (scalar, method)))
        {
            let mut case = Case::new(&backend, &by(method, 7), scalar, true, 5000);
            for len in (0..150).chain((150..450).step_by(7)).chain([5000]) {
                case.check(&keys(&mut random, scalar, &[len]));
            }
        }
    }
}

/// Here the threshold is past the longest row of one block, or so short that many rows share a block.
#[test]
fn the_defaults_and_extreme_thresholds_sort() {
    let mut random = Rng::with_seed(4);
    // The plan checker would take most of a minute over networks of these lengths.
    let unchecked = |options| backend(Options { check_plan: false, ..options });
    for backend in [threads(3), on(Target::Sim), on(Target::Cuda)].into_iter().filter_map(unchecked) {
        let cases = [
            (Request::default(), Scalar::U8, 70_000),
            (Request::default(), Scalar::BF16, 300),
            (by(Method::Radix, 0), Scalar::U32, 20_000),
            (by(Method::Quick, 0), Scalar::I64, 9_000),
            (by(Method::Merge, 0), Scalar::F32, 17_000),
            (by(Method::Quick, 20_000), Scalar::U64, 21_000),
            (by(Method::Merge, 1), Scalar::I32, 70),
            (by(Method::Quick, 1), Scalar::I32, 70),
            (by(Method::Radix, 3), Scalar::I32, 200),
        ];
        for (request, scalar, len) in cases {
            let len = if backend.options().target == Target::Sim { len.min(21_000) } else { len };
            Case::new(&backend, &request, scalar, false, len).check(&keys(&mut random, scalar, &[len]));
        }
    }
}

#[test]
fn every_pipeline_sorts_every_distribution_round_the_batch_size() {
    const BATCH: usize = 150;
    let mut random = Rng::with_seed(5);
    for backend in gpus() {
        for (pipeline, devices) in
            MANY_BATCHES.into_iter().flat_map(|pipeline| [(pipeline, 1), (pipeline, 2)])
        {
            let scalar = if devices == 1 { Scalar::F64 } else { Scalar::I32 };
            let mut request = Request { devices: vec![0; devices], ..by(HYBRIDS[random.usize(..3)], 64) };
            let Settings { batch, pinned_bytes, .. } = &mut request.settings;
            (*batch, *pinned_bytes) = (NonZeroUsize::new(BATCH), NonZeroUsize::new(200));
            request.settings.pipeline = pipeline;
            let mut case = Case::new(&backend, &request, scalar, devices == 2, 7 * BATCH);
            for len in [BATCH - 1, BATCH, BATCH + 1, 2 * BATCH, 7 * BATCH - 3] {
                for keys in distributions(&mut random, scalar, len) {
                    let Stats { batches, pairs, .. } = case.check(&keys);
                    let expected = match (pipeline, devices) {
                        (Pipeline::PipeMerge, 1) => (batches - 1) / 2,
                        (Pipeline::PipeMerge, gpus) => batches / (2 * gpus),
                        _ => 0,
                    };
                    assert_eq!(pairs, expected);
                    assert!(pipeline == Pipeline::Ranges || batches == len.div_ceil(BATCH));
                }
            }
        }
    }
}

#[test]
fn the_cap_on_device_memory_is_kept() {
    let mut random = Rng::with_seed(6);
    for backend in gpus() {
        for _ in 0..seeds(10) {
            let mut request =
                by(Method::ALL[random.usize(..Method::ALL.len())], [0, 16, 128][random.usize(..3)]);
            let (cap, len) = (random.usize(3_000..30_000), random.usize(2_000..4_000));
            request.settings.pipeline = MANY_BATCHES[random.usize(..4)];
            request.settings.device_memory = Some(cap as u64);
            let stats = Case::new(&backend, &request, Scalar::F64, false, len).check(&keys(
                &mut random,
                Scalar::F64,
                &[len],
            ));
            assert!((cap / 8..=cap).contains(&stats.device_bytes), "{cap}: {stats:?}");
        }
    }
}

#[test]
fn values_follow_their_keys_and_ties_keep_their_order() {
    let mut random = Rng::with_seed(7);
    for backend in backends() {
        let len = if backend.options().target == Target::Sim { 500 } else { 270_000 };
        let mut sorter = by(Method::Quick, 64).compile(&backend, Order::INDEXED, &[len]).unwrap().sorter;
        // Two far keys leave all the others alike in their leading bits.
        let mut close: Vec<i64> = (0..len).map(|_| random.i64(0..5000)).collect();
        close[..2].copy_from_slice(&[i64::MAX, i64::MIN]);
        let close = Tensor::from_slice(Scalar::I64, vec![len], &close).unwrap();
        let others =
            [(Scalar::U8, 400), (Scalar::F32, 500), (Scalar::F64, 500), (Scalar::U64, 1), (Scalar::I16, 0)];
        for keys in others.map(|(scalar, len)| keys(&mut random, scalar, &[len])).into_iter().chain([close]) {
            for descending in [false, true] {
                let order = Order::new(keys.scalar(), descending).unwrap();
                let (permutation, _) = sorter.argsort(order, keys.bytes(), &()).unwrap();
                let indices: Vec<u8> = (0..keys.len()).flat_map(usize::to_le_bytes).collect();
                let mut moved = vec![0; indices.len()];
                sorter.permute(&permutation, &indices, &mut moved).unwrap();
                let expected: Vec<u8> =
                    argsort(&keys, descending).into_iter().flat_map(usize::to_le_bytes).collect();
                assert!(moved == expected, "{order:?}");
            }
        }
    }
}

#[test]
fn a_matrix_is_sorted_row_by_row() {
    let mut random = Rng::with_seed(11);
    for backend in backends() {
        let mut capped = Request::default();
        capped.settings.device_memory = Some(9000).filter(|_| backend.options().target != Target::Cpu);
        let requests =
            [Request::default(), Request::default(), capped.clone(), capped, by(Method::Quick, 64)];
        for (request, [rows, len]) in
            requests.into_iter().zip([[300, 5], [9, 61], [40, 96], [2, 700], [3, 200]])
        {
            let keys = keys(&mut random, Scalar::F32, &[rows, len]);
            let order = Order::new(Scalar::F32, true).unwrap();
            let mut result = keys.clone();
            request
                .compile(&backend, order, &[rows, len])
                .unwrap()
                .sorter
                .sort(keys.bytes(), result.bytes_mut(), &())
                .unwrap();
            for (given, found) in keys.bytes().chunks(4 * len).zip(result.bytes().chunks(4 * len)) {
                let given = Tensor::from_slice(Scalar::F32, vec![len], given).unwrap();
                assert!(found == sorted(&given, true).bytes(), "{rows} rows of {len}");
            }
        }
    }
}

#[test]
fn the_host_merges_any_runs() {
    let mut random = Rng::with_seed(8);
    let backend = Backend::open(threads(3)).unwrap();
    for (scalar, count, longest) in
        [(Scalar::F32, 5, 90_000), (Scalar::I64, 700, 200), (Scalar::U8, 3, 300_000), (Scalar::I32, 0, 0)]
    {
        let sorter = Case::new(&backend, &Request::default(), scalar, true, 1).sorter;
        let run = |_| {
            let len = random.usize(..=longest);
            sorted(&keys(&mut random, scalar, &[len]), true)
        };
        let runs: Vec<Tensor> = (0..count).map(run).collect();
        let runs: Vec<&[u8]> = runs.iter().map(Tensor::bytes).collect();
        let all = runs.concat();
        let mut merged = Tensor::from_slice(scalar, vec![all.len() / scalar.bytes()], &all).unwrap();
        let expected = sorted(&merged, true);
        sorter.merge(&runs, merged.bytes_mut()).unwrap();
        assert!(merged == expected, "{count} runs of {scalar}");
    }
}

#[test]
fn any_sorter_is_a_base_and_a_wrong_one_is_caught() {
    let mut random = Rng::with_seed(9);
    let unsorted =
        parse("compute same<T: ord, n>(keys: [T; n]) -> [T; n] { [keys[n - 1 - i] for i in 0..n] }");
    let lossy = parse("compute first<T: ord, n>(keys: [T; n]) -> [T; n] { [keys[0] for i in 0..n] }");
    let bases =
        [(load("std::odd_even_merge"), 100), (load("std::transposition"), 9), (load("std::bitonic"), 48)];
    for backend in backends() {
        let keys = keys(&mut random, Scalar::F32, &[900]);
        for ((program, threshold), method) in bases.iter().zip(HYBRIDS) {
            let request =
                Request { base: Some(program.computation(None).unwrap()), ..by(method, *threshold) };
            Case::new(&backend, &request, Scalar::F32, true, 900).check(&keys);
        }
        for (program, method) in [(&unsorted, Method::Merge), (&lossy, Method::Quick)] {
            let mut request = Request { base: Some(program.computation(None).unwrap()), ..by(method, 64) };
            if backend.options().target != Target::Cpu {
                (request.settings.pipeline, request.settings.batch) =
                    (Pipeline::PipeMerge, NonZeroUsize::new(300));
            }
            let mut sorter = Case::new(&backend, &request, Scalar::F32, false, 900).sorter;
            let error = sorter.sort_in_place(keys.clone().bytes_mut(), &()).unwrap_err();
            assert!(error.to_string().contains("does not sort"), "{error}");
        }
    }
}

#[test]
fn progress_adds_up_and_a_merge_releases_its_input() {
    #[derive(Default)]
    struct Log(Mutex<(f64, usize)>);
    impl Watcher for Log {
        fn advance(&self, share: f64) {
            self.0.lock().unwrap().0 += share;
        }
        fn release(&self, input: &[u8]) {
            self.0.lock().unwrap().1 += input.len();
        }
    }
    let mut batched = by(Method::Quick, 64);
    (batched.settings.pipeline, batched.settings.batch) = (Pipeline::PipeMerge, NonZeroUsize::new(100));
    let cases = [
        (Target::Cpu, by(Method::Quick, 64), 1 << 16, 0),
        (Target::Cpu, by(Method::Merge, 64), 1 << 18, 4 << 18),
    ];
    for (target, request, len, released) in cases.into_iter().chain([(Target::Sim, batched, 500, 2000)]) {
        let (keys, log) = (keys(&mut Rng::with_seed(10), Scalar::I32, &[len]), Log::default());
        let mut sorter =
            Case::new(&Backend::open(on(target)).unwrap(), &request, Scalar::I32, false, len).sorter;
        sorter.sort(keys.bytes(), keys.clone().bytes_mut(), &log).unwrap();
        let (done, bytes) = *log.0.lock().unwrap();
        assert!((done - 1.0).abs() < 0.01 && bytes == released, "{done} done, and {bytes} bytes released");
    }
}

struct Case {
    sorter: Sorter,
    descending: bool,
    /// Sorts are in place and out of it by turns.
    in_place: bool,
}

impl Case {
    fn new(backend: &Backend, request: &Request, scalar: Scalar, descending: bool, len: usize) -> Case {
        let compiled = request.compile(backend, Order::new(scalar, descending).unwrap(), &[len]);
        Case {
            sorter: compiled.unwrap_or_else(|error| panic!("{error}")).sorter,
            descending,
            in_place: false,
        }
    }

    #[track_caller]
    fn check(&mut self, keys: &Tensor) -> Stats {
        self.expect(keys, &sorted(keys, self.descending))
    }

    #[track_caller]
    fn expect(&mut self, keys: &Tensor, expected: &Tensor) -> Stats {
        let mut result = keys.clone();
        let stats = if self.in_place {
            self.sorter.sort_in_place(result.bytes_mut(), &())
        } else {
            result.bytes_mut().fill(7);
            self.sorter.sort(keys.bytes(), result.bytes_mut(), &())
        };
        self.in_place ^= true;
        let stats = stats.unwrap();
        assert!(result == *expected, "{} {}: {stats:?}", keys.len(), keys.scalar());
        stats
    }
}

/// A threshold of 0 is the default one.
fn by(method: Method, threshold: usize) -> Request<'static> {
    Request {
        settings: Settings {
            method,
            threshold: NonZeroUsize::new(threshold),
            seed: Some(0),
            ..Settings::default()
        },
        ..Request::default()
    }
}

fn threads(count: usize) -> Options {
    Options { threads: NonZeroUsize::new(count), ..on(Target::Cpu) }
}

fn backends() -> impl Iterator<Item = Backend> {
    backend(threads(3)).into_iter().chain(gpus())
}

fn gpus() -> impl Iterator<Item = Backend> {
    [Target::Sim, Target::Cuda].into_iter().filter_map(|target| backend(on(target)))
}

/// Those of `dda gen`, then random bits with repeats and NaNs, and then nothing but the greatest key.
fn distributions(random: &mut Rng, scalar: Scalar, len: usize) -> impl Iterator<Item = Tensor> + use<> {
    let made =
        Distribution::ALL.map(|kind| Keys::new(kind, random.u64(..)).tensor(scalar, vec![len]).unwrap());
    let greatest = if scalar == Scalar::F64 {
        &0xfff0_0000_0000_0001u64.to_le_bytes()[..]
    } else {
        &i32::MAX.to_le_bytes()
    };
    let greatest = Tensor::from_slice(scalar, vec![len], &greatest.repeat(len)).unwrap();
    made.into_iter().chain([keys(random, scalar, &[len]), greatest])
}

fn sorted(keys: &Tensor, descending: bool) -> Tensor {
    let size = keys.scalar().bytes();
    let mut sorted = keys.clone();
    for (place, index) in sorted.bytes_mut().chunks_mut(size).zip(argsort(keys, descending)) {
        place.copy_from_slice(&keys.bytes()[index * size..][..size]);
    }
    sorted
}

/// The language's order, from its definition.
fn argsort(keys: &Tensor, descending: bool) -> Vec<usize> {
    let scalar = keys.scalar();
    let sign = 1i128 << (8 * scalar.bytes() - 1);
    let infinity = match scalar {
        Scalar::F16 => 0x7c00,
        Scalar::BF16 => 0x7f80,
        Scalar::F32 => f32::INFINITY.to_bits().into(),
        _ => f64::INFINITY.to_bits().into(),
    };
    let rank = |key: &[u8]| match key.iter().rfold(0, |bits, &byte| bits << 8 | i128::from(byte)) {
        bits if bits < sign => bits,
        bits if scalar.is_signed() => bits - 2 * sign,
        bits if !scalar.is_float() => bits,
        bits if bits - sign > infinity => 4 * sign - bits,
        bits => sign - 1 - bits,
    };
    let ranks =
        keys.bytes().chunks(scalar.bytes()).map(|key| if descending { -rank(key) } else { rank(key) });
    let mut ranked: Vec<i128> = ranks.zip(0..).map(|(rank, index)| rank << 32 | index).collect();
    ranked.sort_unstable();
    ranked.into_iter().map(|ranked| ranked as u32 as usize).collect()
}
