//! Says why a computation has no circuit, and where.

use std::rc::Rc;

use dda_analysis::Instance;
use dda_analysis::instance::Stage;
use dda_analysis::term::Evaluator;
use dda_lang::hir::{Body, Program, Type};
use dda_scalar::Ty;
use dda_syntax::{Diagnostic, Span};
use itertools::Itertools;

use super::Result;
use super::lattice::MOST_KEYS;
use super::value::{Obstacle, Place, Reason, Value};
use crate::circuit::Signal;

/// Names places in the source.
#[derive(Clone, Copy)]
pub struct Namer<'i> {
    pub program: &'i Program,
    pub instance: &'i Instance,
}

impl Namer<'_> {
    /// The signal of an output.
    pub fn output(&self, value: &Value, ty: Ty, place: &Place) -> Result<Signal> {
        value.signal(ty, false).map_err(|_| self.refuse(&obstacle(value, ty, place)))
    }

    /// Fails unless a fault word is always 0.
    pub fn check_fault(&self, word: &Value) -> Result<()> {
        let code = word.parts().find_map(|part| match part {
            &Value::Const(code @ 1..) => Some(code),
            _ => None,
        });
        match (code.map(|code| self.instance.sites.explain(code)), word.obstacle()) {
            (Some(error), _) if word.size() == 1 => Err(error.into()),
            (Some(error), _) => Err(error.note("whether this error is raised depends on the keys").into()),
            (None, Some(obstacle)) => Err(self.refuse(obstacle)),
            (None, None) => Ok(()),
        }
    }

    pub fn cycle(&self, place: &Place) -> Box<Diagnostic> {
        let (span, label) = self.label(place);
        Diagnostic::new("cycle", "a point needs its own value").label(span, label).into()
    }

    pub fn limit(&self, most: usize, things: &str) -> Box<Diagnostic> {
        Diagnostic::new("limit", "this is too large to take as a network")
            .label(self.instance.span, format!("has more than {most} {things}"))
            .into()
    }

    /// A place as messages show it, if it is a point.
    pub fn point(&self, place: &Place) -> Option<String> {
        let Stage::Dda(on) = &self.instance.stages[place.stage] else { return None };
        let dda = &self.program[on.dda];
        let coords =
            dda.points.coords.iter().zip(&place.index[on.batch.len()..]).map(|((local, range), &at)| {
                let name = &dda.header.locals[local.0].name;
                match range.ty {
                    Type::Enum(id) => format!("{name} {}", self.program[id].variants[at as usize]),
                    _ => format!("{name} {at}"),
                }
            });
        Some(format!("({})", coords.format(", ")))
    }

    fn label(&self, place: &Place) -> (Span, String) {
        let label = self.point(place).map_or("in this computation".into(), |point| format!("at {point}"));
        (self.clause(place).unwrap_or(self.instance.span), label)
    }

    /// The `input` or the `value` that gives a point its value.
    fn clause(&self, place: &Place) -> Option<Span> {
        let Stage::Dda(on) = &self.instance.stages[place.stage] else { return None };
        let mut evaluator = Evaluator::new(&self.instance.terms, &[on.requests]);
        on.coords
            .iter()
            .zip(&place.index[on.batch.len()..])
            .for_each(|(coord, &at)| evaluator.set(coord.var, at));
        evaluator.run()?;
        self.program.computes.iter().find_map(|compute| match &compute.body {
            Body::On(body) if body.span == on.span => {
                Some(if evaluator.bits(on.requests) == 1 { body.value.span } else { body.input.span })
            }
            _ => None,
        })
    }

    fn refuse(&self, obstacle: &Obstacle) -> Box<Diagnostic> {
        let (title, hint) = match obstacle.reason {
            Reason::Arithmetic => {
                ("a key is used in arithmetic or as an index", "only compare and move keys")
            }
            Reason::Conversion => ("a key is converted to another type", "keep the keys in their own type"),
            Reason::FloatComparison => (
                "keys are compared by `<`, `==` or the like, which on floats cannot order NaN or -0.0",
                "use `before`, `min` or `max`, or verify with an integer type",
            ),
            Reason::Constant => (
                "a constant that is at neither end of the order is mixed with the keys",
                "pad with `T::LAST` or `T::MIN`",
            ),
            Reason::Mirrored => (
                "the `rev` of a key is mixed with plain keys, or is an output",
                "undo each `rev` with another",
            ),
            Reason::Picks => (
                "the key that is picked is no `min` or `max` of the candidates",
                "pick between keys by comparing those same keys",
            ),
            Reason::Intricate => {
                ("a choice depends on too many keys or comparisons to follow", "use `min` and `max`")
            }
            Reason::Loop => ("the length of a loop depends on the keys", "give the loop static bounds"),
        };
        let (span, label) = self.label(&obstacle.place);
        Diagnostic::new("not-a-network", title)
            .label(span, label)
            .note("the 0-1 principle does not apply, so nothing is proved or refuted")
            .hint(hint)
            .into()
    }
}

/// Why a value of type `ty` is not a plain key.
pub fn obstacle(value: &Value, ty: Ty, place: &Place) -> Rc<Obstacle> {
    if let Some(obstacle) = value.obstacle() {
        return obstacle.clone();
    }
    let mirrored = value.size() > 1 && value.keys().all(|key| key.mirrored());
    let of_leaf =
        value.parts().filter(|part| part.size() == 1).find_map(|leaf| leaf.signal(ty, mirrored).err());
    let is_wide = value.keys().map(|key| key.signal()).unique().count() > MOST_KEYS;
    let reason = of_leaf.unwrap_or(if is_wide { Reason::Intricate } else { Reason::Picks });
    Rc::new(Obstacle { reason, place: place.clone() })
}
