//! A slice of the generated programs. The example `generate` runs any number, and shrinks those that fail.

use std::collections::BTreeSet;

use dda_tests::generate::{Case, Dice, shrink};

#[test]
fn every_target_agrees_with_the_interpreter() {
    let mut reached = BTreeSet::new();
    for seed in 0..dda_tests::seeds(50) {
        let case = Case::random(&Dice::seeded(seed));
        let passed = case.judge().unwrap_or_else(|failure| {
            panic!("seed {seed}: {}\n{}\n{}", failure.kind, failure.detail, case.source)
        });
        assert!(passed.reached.contains("run on sim"), "seed {seed}");
        reached.extend(passed.reached);
    }
    assert!(reached.contains("run on cpu"));
    if !reached.contains("run on cuda") {
        dda_tests::skipped("generated programs cannot run on cuda");
    }
}

#[test]
fn a_program_shrinks_to_little_more_than_what_fails() {
    let fails = |case: Case| case.source.contains("popcount");
    let failing = (0..).map(Dice::seeded).filter(|dice| fails(Case::random(dice)));
    for tape in failing.take(2).map(|dice| dice.tape()) {
        let small = shrink(tape, 1000, |tape| fails(Case::random(&Dice::replaying(tape))));
        let case = Case::random(&Dice::replaying(&small));
        assert!(case.source.len() < 800 && case.inputs[0].len() <= 2, "{}", case.source);
        assert!(case.judge().is_ok() && fails(case));
    }
}
