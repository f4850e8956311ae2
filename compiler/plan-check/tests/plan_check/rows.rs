//! Kernels that take rows whole.

use dda_plan::{Options, Pass, Shape};
use dda_plan_check::Kind;

use crate::{CPU, Case, GPU, WIDE_CPU};

/// The kind of finding once a bug is planted in the shape of a good plan's one kernel.
fn found(case: &Case, options: &Options, plant: impl Fn(&mut Shape)) -> Kind {
    let mut plan = case.plan(options);
    assert_eq!(plan.kernels.len(), 1);
    assert!(case.check(&plan).unwrap().reads > 0);
    plant(&mut plan.kernels[0].shape);
    case.check(&plan).unwrap_err().kind
}

fn rounds(shape: &mut Shape) -> &mut Vec<Vec<[u16; 2]>> {
    let Shape::Rows(rows) = shape else { panic!("{shape:?} is not of rows") };
    let Pass::Compare { rounds, .. } = &mut rows.passes[1] else { panic!("there is no table") };
    rounds
}

#[test]
fn a_wrong_table_of_comparators_is_caught() {
    let case = Case::with_rows("merged", 130, usize::MAX);
    for options in [CPU, GPU].map(Options::new) {
        assert_eq!(found(&case, &options, |shape| rounds(shape)[0][5].reverse()), Kind::WrongValue);
        let drop_last = |shape: &mut Shape| assert!(rounds(shape).last_mut().unwrap().pop().is_some());
        assert_eq!(found(&case, &options, drop_last), Kind::Coverage);
    }
    let no_barriers = |shape: &mut Shape| *rounds(shape) = vec![rounds(shape).concat()];
    assert_eq!(found(&case, &Options::new(GPU), no_barriers), Kind::Race);
}

#[test]
fn a_vector_in_the_margin_or_a_lost_block_is_caught() {
    let case = Case::with_rows("filtered", 100, usize::MAX);
    for options in [CPU, WIDE_CPU].map(Options::new) {
        for kind in [Kind::WrongValue, Kind::Coverage] {
            let plant = |shape: &mut Shape| match shape {
                Shape::Strips(strips) if kind == Kind::WrongValue => strips.margin -= 1,
                Shape::Strips(strips) => strips.grid -= 1,
                _ => panic!("{shape:?} is not of strips"),
            };
            assert_eq!(found(&case, &options, plant), kind);
        }
    }
}

#[test]
fn a_thread_with_lanes_of_the_margin_is_caught() {
    let plant = |shape: &mut Shape| match shape {
        Shape::Windows(windows) => windows.margin = 0,
        _ => panic!("{shape:?} is not of windows"),
    };
    let options = Options { register_bits: Some(2), ..Options::new(GPU) };
    assert_eq!(found(&Case::with_rows("filtered", 100, usize::MAX), &options, plant), Kind::WrongValue);
}

#[test]
fn staging_a_window_is_caught() {
    let plant = |shape: &mut Shape| match shape {
        Shape::Threads(threads) => threads.staged_runs.push(0),
        _ => panic!("{shape:?} is not of threads"),
    };
    assert_eq!(
        found(&Case::with_rows("filtered", 100, usize::MAX), &Options::new(GPU), plant),
        Kind::WrongValue
    );
}
