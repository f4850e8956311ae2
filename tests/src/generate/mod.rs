//! A generator of valid programs, with data and plan choices to run them under.
//!
//! [`Case::random`] makes one from [`Dice`], [`Case::judge`] compares the targets on it, and [`shrink`]
//! finds a smaller one that fails alike.

mod computation;
mod dice;
mod expr;
mod graph;
mod judge;
mod layered;
mod pipeline;
mod size;
mod unlayered;
mod values;

pub use dice::{Dice, Tape};
pub use judge::{Failure, Passed};

use dda::{Options, Scalar, Split, Target, Tensor};
use itertools::Itertools;

use computation::{Computation, Parameters};
use pipeline::Pipeline;
use size::Size;
use values::{Arithmetic, Array, Type};

/// A program whose computation is `main`, and how to run it.
#[derive(Clone)]
pub struct Case {
    pub source: String,
    pub inputs: Vec<Tensor>,
    pub choices: Vec<Options>,
    arithmetic: Arithmetic,
}

impl Case {
    pub fn random(dice: &Dice) -> Case {
        let arithmetic =
            [Arithmetic::Exact, Arithmetic::Rounded, Arithmetic::Partial][dice.weighted(&[14, 2, 4])];
        let element = || match arithmetic {
            Arithmetic::Rounded => {
                Type::Scalar(dice.pick(&[Scalar::F32, Scalar::C64, Scalar::C128, Scalar::F64]))
            }
            _ => Type::random(dice),
        };
        let (ty, Size { shape, batch, budget }) = (element(), Size::random(dice));
        let (xs, side) = (Array { name: "xs".into(), ty, shape }, dice.part());
        let ws = side.one_in(5).then(|| Array {
            name: "ws".into(),
            ty: if arithmetic == Arithmetic::Rounded { xs.ty.clone() } else { Type::random(&side) },
            shape: side.pick(&[Vec::new(), xs.shape.clone(), vec![5]]),
        });
        let mut inputs = xs.data(dice, &batch, arithmetic);
        inputs.extend(ws.iter().flat_map(|ws| ws.data(&side, side.pick(&[&[], &batch[..]]), arithmetic)));

        let (items, embedding) = match dice.weighted(&[10, 1, 4, 3, 1]) {
            0 => {
                let given = Parameters { input: &xs, side: ws.as_ref(), arithmetic, budget };
                let Computation { items, embedding, .. } = Computation::random(dice, "main", &given);
                (items, embedding)
            }
            stages => main_pipeline(dice, stages, arithmetic, budget, &xs, ws.as_ref()),
        };
        let source = items.into_iter().unique().join("\n");
        let helpers = expr::HELPERS.iter().chain(&graph::ENUMS).filter(|(name, _)| source.contains(name));
        let source = helpers.map(|(_, item)| *item).chain([&source[..]]).join("\n");
        let fills_tiles = dice.is_large() && inputs[0].len() > 2048;
        let choices = [Target::Sim, Target::Cpu].map(|target| choice(dice, target, &embedding, fills_tiles));
        Case { source, inputs, choices: choices.into(), arithmetic }
    }
}

/// The items of a program whose `main` has so many stages, and an embedding of one of them.
fn main_pipeline(
    dice: &Dice,
    stages: usize,
    arithmetic: Arithmetic,
    budget: usize,
    xs: &Array,
    ws: Option<&Array>,
) -> (Vec<String>, Option<String>) {
    let dice = &dice.part();
    let arrays = ws.into_iter().chain([xs]).cloned().collect();
    let mut pipeline = Pipeline {
        arithmetic,
        budget: budget / stages,
        arrays,
        lets: Vec::new(),
        items: Vec::new(),
        embedding: None,
    };
    let second = dice.part();
    (0..stages).for_each(|_| pipeline.add_stage(dice));
    let Pipeline { arrays, lets, mut items, embedding, .. } = pipeline;
    let results = [arrays[arrays.len() - 1].clone()]
        .into_iter()
        .chain(second.one_in(4).then(|| second.pick(&arrays)))
        .collect_vec();
    items.push(format!(
        "compute main({}) -> ({}) {{ {} ({}) }}",
        [xs].into_iter().chain(ws).map(|array| format!("{}: {}", array.name, array.declared())).join(", "),
        results.iter().map(Array::declared).join(", "),
        lets.join(" "),
        results.iter().map(|array| &array.name).join(", "),
    ));
    (items, embedding)
}

/// Tiles may be so small that little data takes many kernels. Data that fills default tiles mostly gets those.
fn choice(dice: &Dice, target: Target, embedding: &Option<String>, fills_tiles: bool) -> Options {
    let dice = &dice.part();
    let odds = if fills_tiles { 4 } else { 2 };
    let maybe = |most| Some(dice.within(1..=most) as u32).filter(|_| dice.one_in(odds));
    let common = Options {
        target,
        tile_bits: maybe(if fills_tiles { 13 } else { 9 }),
        register_bits: maybe(4),
        embed: embedding.clone().filter(|_| !dice.one_in(3)),
        no_early_exit: dice.one_in(8),
        check_plan: target == Target::Cpu,
        no_cache: true,
        untuned: true,
        ..Options::default()
    };
    if target == Target::Cpu {
        let cpu =
            dice.pick(&[None, Some("x86-64-v3"), Some("x86-64")]).filter(|_| cfg!(target_arch = "x86_64"));
        return Options { cpu: cpu.map(Into::into), threads: dice.within(1..=3).try_into().ok(), ..common };
    }
    let block = Some(dice.pick(&[32, 1, 4, 7, 64, 96, 128])).filter(|_| dice.one_in(odds));
    Options { block, split: if dice.one_in(6) { Split::Blocks } else { Split::Fused }, ..common }
}

/// The simplest tape that is found, from one whose case `fails`, within so many `trials` of others.
pub fn shrink(mut tape: Tape, mut trials: usize, mut fails: impl FnMut(&Tape) -> bool) -> Tape {
    // After a success it goes on from the same place in the list, as those before have just been tried.
    let (mut simpler, mut next, mut in_vain) = (tape.simpler(), 0, 0);
    while in_vain < simpler.len() && trials > 0 {
        let dice = Dice::replaying(&simpler[next % simpler.len()]);
        Case::random(&dice);
        let candidate = dice.tape();
        let is_simpler = candidate.size() < tape.size();
        trials -= usize::from(is_simpler);
        if is_simpler && fails(&candidate) {
            (simpler, tape, in_vain) = (candidate.simpler(), candidate, 0);
        } else {
            (next, in_vain) = ((next + 1) % simpler.len(), in_vain + 1);
        }
    }
    tape
}
