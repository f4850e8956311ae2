//! Programs on ranks that are threads, against one process.

use std::path::{Path, PathBuf};

use dda::data::{Input, PartialInput};
use dda::ranks::{Network, Report, Sent, Spent, threads};
use dda::sort::{Order, Request};
use dda::{Backend, Computation, Error, Options, Program, STACK_BYTES, Scalar, Target, Tensor, agreement};
use dda_tests::{generate, ints, keys, load, path, programs, seeds};
use fastrand::Rng;

/// A program and a computation, then `name=value` for each size, type or argument, and `batch=N` for a batch.
struct Case {
    program: Program,
    words: Vec<String>,
}

impl Case {
    fn new(text: &str) -> Case {
        let words: Vec<String> = text.split(' ').map(Into::into).collect();
        let file = if words[0].starts_with("std::") { words[0].clone().into() } else { path(&words[0]) };
        Case { program: load(file), words }
    }

    fn computation(&self) -> (Computation<'_>, Option<usize>) {
        let (mut computation, mut batch) = (self.program.computation(Some(&self.words[1])).unwrap(), None);
        for setting in &self.words[2..] {
            match setting.split_once('=').unwrap() {
                ("batch", rows) => batch = rows.parse().ok(),
                (name, value) => computation.set(name, value).unwrap(),
            }
        }
        (computation, batch)
    }

    fn plan(&self, ranks: usize) -> Report {
        let (computation, batch) = self.computation();
        computation.plan_ranks(&Options::default(), batch, ranks, Network::default()).unwrap().1
    }

    fn inputs(&self) -> Vec<Tensor> {
        let ((mut computation, batch), mut random) = (self.computation(), Rng::with_seed(9));
        let input = |(scalar, shape): (Scalar, Vec<usize>)| {
            let mut input = keys(&mut random, scalar, &shape);
            if let Scalar::F32 | Scalar::C64 = scalar {
                let numbers = input.bytes_mut().as_chunks_mut().0;
                numbers.fill_with(|| (random.f32() - 0.5).to_le_bytes());
            }
            input
        };
        computation.input_forms(batch).unwrap().into_iter().map(input).collect()
    }

    fn alone(&self, inputs: &[Tensor]) -> dda::Result<Vec<Tensor>> {
        self.computation().0.compile(&Backend::open(Options::default())?, inputs)?.run(inputs.into())
    }

    /// From files to files.
    fn across(
        &self,
        ranks: usize,
        options: &Options,
        inputs: &[Tensor],
    ) -> dda::Result<(Vec<Tensor>, Spent)> {
        let folder = tempfile::tempdir().unwrap();
        let files = saved(folder.path(), inputs);
        let mut all = threads(ranks, STACK_BYTES, |ranks| {
            let backend = Backend::on_ranks(ranks, options.clone())?;
            let mut job = self.computation().0.job(&backend, opened(&files, inputs))?;
            let outputs = numbered(folder.path(), "out", job.output_count());
            job.run(&outputs, None).map(|spent| (outputs, spent))
        });
        assert!(
            all.iter().all(|own| own.is_ok() == all[0].is_ok()),
            "{:?} fails on some ranks only",
            self.words
        );
        let (outputs, spent) = all.remove(0)?;
        Ok((outputs.iter().map(|file| read(file)).collect(), spent))
    }

    /// Asserts the result of one process, and that what is sent is what was planned.
    fn agrees(&self, ranks: usize, options: &Options) -> Spent {
        let (inputs, name) = (self.inputs(), format!("{} on {ranks} ranks", self.words.join(" ")));
        let (expected, planned) = (self.alone(&inputs).unwrap(), self.plan(ranks).total());
        let options = Options { no_early_exit: true, ..options.clone() };
        let (found, spent) =
            self.across(ranks, &options, &inputs).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(expected.iter().map(Tensor::shape).eq(found.iter().map(Tensor::shape)), "{name}");
        agreement::check(&expected, &found, &name).unwrap();
        if !planned.estimated {
            assert_eq!(spent.sent, Sent { rounds: planned.rounds, bytes: planned.bytes as u64 }, "{name}");
        }
        spent
    }
}

fn numbered(folder: &Path, name: &str, count: usize) -> Vec<PathBuf> {
    (0..count).map(|number| folder.join(format!("{name}{number}.npy"))).collect()
}

fn saved(folder: &Path, tensors: &[Tensor]) -> Vec<PathBuf> {
    let files = numbered(folder, "in", tensors.len());
    dda::data::write_all(files.iter().map(PathBuf::as_path).zip(tensors)).unwrap();
    files
}

fn opened(files: &[PathBuf], tensors: &[Tensor]) -> Vec<PartialInput> {
    let open = |(file, tensor): (&PathBuf, &Tensor)| {
        Input::open_unread(file, None).unwrap().unwrap().into_partial(tensor.scalar(), 0, None).unwrap()
    };
    files.iter().zip(tensors).map(open).collect()
}

fn read(file: &Path) -> Tensor {
    let input = Input::open(file, None).unwrap();
    let dda::data::Element::Stated(scalar) = input.element() else { panic!("a .npy file states its type") };
    input.into_tensor(scalar, 0, None).unwrap()
}

/// Each case has its number of ranks. With more effort, it runs on others too.
fn all_agree(cases: &[(usize, &str)]) {
    for &(ranks, text) in cases {
        let others = [3, 4, 2, 8, 5, 1].into_iter().filter(|&other| other != ranks);
        let counts = [ranks].into_iter().chain(others).take(seeds(1) as usize);
        counts.for_each(|ranks| _ = Case::new(text).agrees(ranks, &Options::default()));
    }
}

#[test]
fn bit_linear_steps() {
    all_agree(&[
        (4, "std::bitonic sort h=6"),
        (3, "std::sort sort n=150 T=f32"),
        (8, "std::bitonic sort h=1"),
        (2, "std::bitonic sort h=5 T=(u8,i16) batch=1"),
        (2, "std::fft ifft h=7"),
        (2, "stone.dda sort h=4"),
        // A step has more masks than a part has room for.
        (2, "shifted/line.dda ring n=5 steps=2"),
        (2, "spread.dda folded h=5"),
        (2, "std::bitonic merge m=20 n=35"),
        (2, "std::select smallest n=300 k=4"),
    ]);
}

#[test]
fn windows() {
    all_agree(&[
        (2, "std::scan scan_back n=5000 op=add"),
        (3, "shifted/layers.dda sums n=5000"),
        (2, "spread.dda both_ways rows=8 cols=16"),
        (3, "spread.dda rolled n=32"),
        (2, "spread.dda centred n=300"),
        (2, "std::sort sort n=0"),
    ]);
}

#[test]
fn far_reads_take_less_than_three_shares() {
    for (ranks, n, text) in [
        (2, 1 << 19, "std::scan scan_kogge_stone op=add"),
        (2, 600_000, "std::scan scan_kogge_stone op=add"),
        (3, 1_000_000, "std::scan scan_kogge_stone op=add"),
        (2, 1 << 19, "std::odd_even_merge sort"),
        (2, 1_000_000, "spread.dda echoes"),
        (2, 1_000_000, "spread.dda swapped"),
    ] {
        let held = Case::new(&format!("{text} n={n}")).agrees(ranks, &Options::default()).data_bytes;
        let shares = held as f64 / (n * size_of::<i32>() / ranks) as f64;
        assert!((1.0..3.0).contains(&shares), "{text} on {ranks} ranks takes {shares} shares");
    }
}

#[test]
fn a_result_is_written_from_where_it_is_computed() {
    // The last step pairs the two halves, so each rank writes two quarters.
    assert_eq!(Case::new("std::fft fft h=18").agrees(2, &Options::default()).sent.rounds, 2);
    for n in [1 << 16, 50_000] {
        let plan = Case::new(&format!("std::scan scan_back n={n} op=add")).plan(4);
        assert!(plan.total().bytes < 1 << 14, "{plan}");
    }
}

#[test]
fn rows() {
    all_agree(&[(3, "std::bitonic sort h=4 batch=7"), (2, "std::select median_filter rows=20 cols=9")]);
    let plan = Case::new("std::select top_k n=100 k=3 batch=1000").plan(7);
    assert_eq!(plan.total().bytes, 0, "{plan}");
}

#[test]
fn halos() {
    all_agree(&[
        (3, "std::transposition sort n=150"),
        (2, "shifted/line.dda ring n=200 steps=50"),
        (2, "shifted/line.dda wave n=200 steps=50"),
        (2, "shifted/line.dda drift n=200 steps=50"),
        (2, "shifted/line.dda film n=200 steps=50"),
        (2, "shifted/plane.dda torus rows=70 cols=40 steps=40"),
        (2, "shifted/plane.dda distance m=100 n=90"),
    ]);
}

#[test]
fn requests() {
    all_agree(&[
        (3, "spread.dda chase n=200"),
        (3, "spread.dda relayed"),
        (2, "std::sort sort_pairs n=16"),
        (2, "spread.dda mix n=200 steps=50"),
        (2, "spread.dda mix n=50 steps=50"),
        (2, "spread.dda listed n=4096"),
        (2, "std::odd_even_merge sort n=12"),
    ]);
}

#[test]
fn a_gpu_to_each_rank() {
    for text in ["std::bitonic sort h=5", "shifted/line.dda smooth n=200 steps=40"] {
        Case::new(text).agrees(2, &Options { local: Target::Sim, ..Options::default() });
        if dda_tests::backend(Options { target: Target::Cuda, ..Options::default() }).is_some() {
            Case::new(text).agrees(2, &Options { local: Target::Cuda, ..Options::default() });
        }
    }
}

#[test]
fn a_fixed_point_ends_the_rounds() {
    let case = Case::new("std::transposition sort n=400");
    let mut keys = Vec::from_iter(0..400);
    let sorted = [ints(0..400)];
    // Only one rank has anything to do, and for longer than a round.
    keys[300..340].reverse();
    let nearly = [ints(keys)];
    let (found, spent) = case.across(2, &Options::default(), &nearly).unwrap();
    assert_eq!(found, sorted);
    assert!((40..100).contains(&spent.steps_run) && spent.sent.rounds < 10, "{spent:?}");
}

#[test]
fn a_fault_on_one_rank_is_that_of_one_process() {
    let case = Case::new("shifted/layers.dda checked n=40");
    let mut numbers = [1; 40];
    numbers[37] = -1;
    let inputs = [ints(numbers)];
    let found = case.across(3, &Options::default(), &inputs).unwrap_err();
    assert!(matches!(found, Error::Program(_)));
    assert_eq!(found.to_string(), case.alone(&inputs).unwrap_err().to_string());
}

#[test]
fn plans_follow_the_steps_and_not_the_names() {
    let total = |text: &str| Case::new(text).plan(4).total();
    let library = total("std::bitonic sort h=16");
    assert_eq!((library.rounds, library.bytes), (3, 8 << 16));
    assert_eq!(total("bitonic.dda sort h=16"), library);
    // A scan sends only the top of its tree.
    assert!(total("std::scan cumsum n=65536").bytes < 1 << 14);
    let alone = Case::new("spread.dda mix n=50 steps=50").plan(4);
    assert!(alone.notes[0].contains("rank 0 alone"), "{alone}");
}

/// The usual effort takes a sample of the files.
#[test]
fn the_corpus() {
    let files = ["", "language", "spellings", "shifted", "faults"].into_iter().flat_map(programs);
    for (number, file) in files.enumerate().filter(|(number, _)| seeds(1) > 1 || number % 12 == 11) {
        let outcomes =
            |backend: &Backend| {
                let program = load(&file);
                let verdicts = program.test(backend).unwrap();
                Vec::from_iter(verdicts.map(|verdict| {
                    (verdict.name.to_owned(), verdict.outcome.map_err(|error| error.to_string()))
                }))
            };
        let expected = outcomes(&Backend::open(Options::default()).unwrap());
        let each = |ranks| outcomes(&Backend::on_ranks(ranks, Options::default()).unwrap());
        for found in threads(2 + number % 2, STACK_BYTES, each) {
            found
                .iter()
                .zip(&expected)
                .for_each(|(found, expected)| assert_eq!(found, expected, "{}", file.display()));
        }
    }
}

#[test]
fn generated_programs() {
    let fails = |&seed: &u64| {
        let (case, ranks) =
            (generate::Case::random(&generate::Dice::seeded(seed)), [2, 3, 2, 4][seed as usize % 4]);
        let outcome = std::panic::catch_unwind(|| case.judge_on_ranks(ranks));
        let failure = outcome.map_or(Some("a panic".into()), |judged| Some(judged.err()?.detail));
        failure
            .inspect(|detail| eprintln!("seed {seed} on {ranks} ranks: {detail}\n{}", case.source))
            .is_some()
    };
    assert_eq!(Vec::from_iter((0..seeds(12)).filter(fails)), [0; 0]);
}

#[test]
fn sorts() {
    let (mut random, folder) = (Rng::with_seed(1), tempfile::tempdir().unwrap());
    let transposition = load("std::transposition");
    let cases: [(usize, Scalar, &[usize], bool, bool); 6] = [
        (5, Scalar::F32, &[200_003], false, false),
        (3, Scalar::U8, &[1000], true, false),
        (8, Scalar::I64, &[5], true, false),
        (2, Scalar::I16, &[0], false, false),
        (3, Scalar::F64, &[2, 50], true, false),
        (3, Scalar::I32, &[20], false, true),
    ];
    for (ranks, scalar, shape, has_values, has_base) in cases {
        let inputs = [keys(&mut random, scalar, shape), keys(&mut random, Scalar::U16, shape)];
        let inputs = &inputs[..1 + usize::from(has_values)];
        let (files, outputs) = (saved(folder.path(), inputs), numbered(folder.path(), "out", inputs.len()));
        let order = Order::new(scalar, ranks == 3).unwrap();
        threads(ranks, STACK_BYTES, |ranks| {
            let base = has_base.then(|| transposition.computation(None).unwrap());
            let backend = Backend::on_ranks(ranks, Options::default()).unwrap();
            Request { base, ..Request::default() }
                .across(&backend, order, &opened(&files, inputs), &outputs, 1)
                .unwrap();
        });
        let mut places = Vec::from_iter(0..inputs[0].len());
        places.sort_by_key(|&at| (at / shape[shape.len() - 1], order.word(inputs[0].bytes(), at)));
        for (input, output) in inputs.iter().zip(&outputs) {
            let size = input.scalar().bytes();
            let expected = places.iter().flat_map(|at| &input.bytes()[at * size..][..size]);
            assert!(read(output).bytes().iter().eq(expected), "{scalar} {shape:?} on {ranks} ranks");
        }
    }
}
