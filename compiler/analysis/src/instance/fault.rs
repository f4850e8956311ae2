//! The language's run-time errors, as terms.
//!
//! A [`Fault`] is a condition and a code. Those that cannot be proved away become a *fault word*, 0 or
//! the first code whose condition holds. A point's fault word is one more leaf of its value, and
//! travels to whatever reads that value, so an error ends the run only if the output needs its point.

use dda_interp::Layout;
use dda_lang::hir::Type;
use dda_scalar::{BinOp, Ty};
use dda_syntax::{Diagnostic, Span};
use itertools::Itertools;

use super::value::Sym;
use super::{Array, Axis, Builder, Result, Sink, Stage, limit};
use crate::term::Term;

/// A code holds the number of its site above this many bits, and the number of its point in them.
pub const POINT_BITS: u32 = 48;

#[derive(Clone, Copy, Debug)]
pub(super) struct Fault {
    pub condition: Term,
    pub code: Term,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Index { len: usize },
    NoValue { count: usize },
    DivisionByZero,
    Overflow,
    Bit { width: u32 },
    NegativePower,
    LogOfZero,
    NoMatch,
    MissingBranch,
    RequestOutside,
    NotAPoint,
    LongLoop,
}

/// The places in the source at which compiled code can raise an error.
#[derive(Clone, Default)]
pub struct Sites {
    sites: Vec<(Kind, Span, Option<usize>)>,
    spaces: Vec<Vec<CoordName>>,
}

/// What it takes to name one coordinate of a numbered point.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct CoordName {
    pub name: String,
    pub min: i64,
    pub len: usize,
    /// Empty, unless it ranges over an enum.
    pub variants: Vec<String>,
}

impl Sites {
    /// The error that a fault's code stands for.
    pub fn explain(&self, code: u64) -> Diagnostic {
        let Some(&(kind, span, space)) =
            ((code >> POINT_BITS) as usize).checked_sub(1).and_then(|i| self.sites.get(i))
        else {
            return Diagnostic::new("internal", format!("compiled code raised the unknown fault {code:#x}"));
        };
        let (name, title) = kind.describe();
        let place = space.map_or(String::new(), |space| {
            let mut rest = (code % (1 << POINT_BITS)) as usize;
            let mut point = vec![0; self.spaces[space].len()];
            for (value, coord) in point.iter_mut().zip(&self.spaces[space]).rev() {
                (*value, rest) = (coord.min + (rest % coord.len) as i64, rest / coord.len);
            }
            format!(" at {}", self.show(space, &point))
        });
        Diagnostic::new(name, title + &place).label(span, "raised here")
    }

    /// What each site says, from site 1 on, and whether it is raised at a point.
    pub fn titles(&self) -> impl Iterator<Item = (String, bool)> {
        self.sites.iter().map(|(kind, _, space)| (kind.describe().1, space.is_some()))
    }

    /// A point as messages show it.
    pub(crate) fn show(&self, space: usize, point: &[i64]) -> String {
        let coords = self.spaces[space].iter().zip(point).map(|(coord, &value)| {
            format!(
                "{} {}",
                coord.name,
                coord.variants.get(value as usize).cloned().unwrap_or(value.to_string())
            )
        });
        format!("({})", coords.format(", "))
    }

    pub(super) fn space(&mut self, coords: Vec<CoordName>) -> usize {
        position_or_push(&mut self.spaces, coords)
    }
}

fn position_or_push<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|other| *other == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

impl Kind {
    fn describe(self) -> (&'static str, String) {
        match self {
            Kind::Index { len } => {
                ("index-out-of-range", format!("an index is out of range for an array of length {len}"))
            }
            Kind::NoValue { count } => (
                "index-out-of-range",
                format!("the data holds a number outside 0..{count}, the values of this enum"),
            ),
            Kind::DivisionByZero => ("division-by-zero", "division by zero".into()),
            Kind::Overflow => ("overflow", "an `int` overflows 64 bits".into()),
            Kind::Bit { width } => {
                ("bit-out-of-range", format!("a shift or a bit index is outside a width of {width} bits"))
            }
            Kind::NegativePower => ("negative-power", "an integer is raised to a negative power".into()),
            Kind::LogOfZero => ("log-of-zero", "the logarithm of an integer that is not positive".into()),
            Kind::NoMatch => ("no-match", "no arm of a `match` fits".into()),
            Kind::MissingBranch => {
                ("missing-branch", "`recv` of a branch that the point does not have".into())
            }
            Kind::RequestOutside => ("request-outside", "a request leaves the DDA".into()),
            Kind::NotAPoint => ("not-a-point", "`at` names no point of the DDA".into()),
            Kind::LongLoop => ("limit", "a loop has more than 2^40 turns".into()),
        }
    }
}

impl Builder<'_> {
    /// Records an error that is raised here if `condition` holds.
    pub(super) fn fault(&mut self, condition: Term, kind: Kind, span: Span) -> Result<()> {
        if self.terms.and(self.path, condition) == Term::FALSE {
            return Ok(());
        }
        let site =
            1 + position_or_push(&mut self.sites.sites, (kind, span, self.point.map(|(space, _)| space)));
        if site >> (63 - POINT_BITS) != 0 {
            return Err(limit("more than 32767 places can raise an error", span));
        }
        let number = self.point.map_or(Term::ZERO, |(_, number)| number);
        let code = self.terms.binary_with(BinOp::Add, number, (site as i64) << POINT_BITS);
        self.raise(Fault { condition, code });
        Ok(())
    }

    /// Records an error that is raised here unless `condition` holds.
    pub(super) fn require(&mut self, condition: Term, kind: Kind, span: Span) -> Result<()> {
        let fails = self.terms.not(condition);
        self.fault(fails, kind, span)
    }

    /// Records an error for each number in the caller's data that is no value of its enum.
    pub(super) fn check_enums(&mut self, data: &Sym, layout: &Layout) -> Result<()> {
        match (data, layout) {
            (Sym::Array(_, element), Layout::Array(inner, _)) => self.check_enums(element, inner),
            (Sym::Tuple(fields), Layout::Tuple(layouts)) => {
                fields.iter().zip(layouts).try_for_each(|(field, layout)| self.check_enums(field, layout))
            }
            (&Sym::Scalar(number), &Layout::Leaf(Type::Enum(id))) => {
                let (count, span) = (self.program[id].variants.len(), self.program[id].header.span);
                let end = self.terms.int(count as i64);
                let is_value = self.terms.between(Term::ZERO, number, end);
                self.require(is_value, Kind::NoValue { count }, span)
            }
            _ => Ok(()),
        }
    }

    /// Passes on the error of a fault word.
    pub(super) fn inherit(&mut self, word: Term) {
        let condition = self.terms.differs(word, Term::ZERO);
        self.raise(Fault { condition, code: word });
    }

    pub(super) fn raise(&mut self, Fault { condition, code }: Fault) {
        let condition = self.terms.and(self.path, condition);
        // A free index becomes an axis of the stage that raises the fault, so faults of different arrays stay apart.
        let joins = |fault: &&mut Fault| {
            fault.code == code
                && (self.enclosed || self.terms.free(fault.condition) == self.terms.free(condition))
        };
        match self.faults.iter_mut().find(joins) {
            _ if condition == Term::FALSE => {}
            Some(fault) => fault.condition = self.terms.or(fault.condition, condition),
            None => self.faults.push(Fault { condition, code }),
        }
    }

    /// Evaluates something that the program evaluates only if `condition` holds.
    pub(super) fn under<T>(&mut self, condition: Term, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.path;
        self.path = self.terms.and(outer, condition);
        let result = evaluate(self);
        self.path = outer;
        result
    }

    /// Evaluates something under a path of its own, and gives its faults rather than recording them.
    pub(super) fn apart<T>(
        &mut self,
        path: Term,
        evaluate: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Vec<Fault>)> {
        let outer = (std::mem::replace(&mut self.path, path), std::mem::take(&mut self.faults));
        let result = evaluate(self);
        self.path = outer.0;
        let faults = std::mem::replace(&mut self.faults, outer.1);
        Ok((result?, faults))
    }

    /// Drops the faults that are proved never to happen.
    pub(super) fn possible(&mut self, mut faults: Vec<Fault>) -> Vec<Fault> {
        faults.retain(|fault| !self.prover.never(&self.terms, Term::TRUE, fault.condition));
        faults
    }

    pub(super) fn fault_word(&mut self, faults: &[Fault]) -> Term {
        faults
            .iter()
            .rev()
            .fold(Term::ZERO, |later, fault| self.terms.select(fault.condition, fault.code, later))
    }

    /// Ends the instance with stages that raise the faults left over, one for each set of free indices.
    pub(super) fn raise_faults(&mut self) {
        let faults = std::mem::take(&mut self.faults);
        let groups = self.possible(faults).into_iter().into_group_map_by(|fault| {
            self.terms
                .free(fault.condition)
                .iter()
                .merge(self.terms.free(fault.code))
                .dedup()
                .copied()
                .collect_vec()
        });
        for (indices, faults) in groups.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
            let axes = indices
                .iter()
                .map(|&var| Axis { var, len: self.terms.range(var).max as usize + 1 })
                .collect();
            let word = self.fault_word(&faults);
            debug_assert_eq!(self.terms.ty(word), Ty::I64);
            self.stages.push(Stage::Array(Array { axes, leaves: vec![word], sink: Sink::Raise }));
        }
    }
}
