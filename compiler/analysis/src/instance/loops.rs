//! Loops: written out when short and light, and otherwise kept as terms.

use dda_lang::hir::{Expr, Loop, Pattern};
use dda_scalar::{BinOp, Ty};
use dda_syntax::Span;
use itertools::Itertools;

use super::expr::{Frame, same_lengths};
use super::fault::{Fault, Kind};
use super::value::Sym;
use super::{Axis, Builder, Result, Stage, limit};
use crate::term::{Evaluator, Fold, Range, Term};

/// The most scalars that a loop carries from turn to turn.
const MOST_CARRIED: usize = 256;

/// A short loop that carries more is always written out: as a loop, each scalar would need its own code.
const FEW_CARRIED: usize = 16;

/// A point's code counts for so many times less, as a loop in it costs its DDA the tiles and their vectors.
const LIGHTER_AT_A_POINT: usize = 8;

/// The most turns of a loop that must be written out, as it carries more, stores an array or calls a computation.
const MOST_WRITTEN_OUT: i64 = 1 << 12;

/// Those of a loop, times those of the loops round it.
const MOST_TURNS: i64 = 1 << 40;

type Turns = std::ops::Range<i64>;

/// Gives the next value of an accumulator, from the index and its present value.
pub(super) type Turn<'a, 'p> = dyn FnMut(&mut Builder<'p>, Term, Sym) -> Result<Sym> + 'a;

impl<'p> Builder<'p> {
    pub(super) fn fold_expr(
        &mut self,
        frame: &mut Frame<'p>,
        pattern: &'p Pattern,
        first: &'p Expr,
        each: &'p Loop,
    ) -> Result<Sym> {
        let first = self.eval(frame, first)?;
        let bounds = self.bounds(frame, &each.range)?;
        self.fold(bounds, first, each.range.span, &mut |builder, index, carried| {
            frame.set(each.variable, Sym::Scalar(index));
            builder.bind(frame, pattern, &carried)?;
            builder.eval(frame, &each.body)
        })
    }

    pub(super) fn fold(
        &mut self,
        bounds: (Term, Term),
        first: Sym,
        span: Span,
        turn: &mut Turn<'_, 'p>,
    ) -> Result<Sym> {
        let Some((start, end)) = self.terms.as_int(bounds.0).zip(self.terms.as_int(bounds.1)) else {
            let hull = self.terms.range(bounds.0).min..self.terms.range(bounds.1).max;
            if first.size() > MOST_CARRIED && hull.end - hull.start <= MOST_WRITTEN_OUT.into() {
                return self.write_out(hull.start as i64..hull.end as i64, Some(bounds), first, span, turn);
            }
            // A loop that the program skips must not run if it might be long, for it might never end.
            let mut runs = if hull.end - hull.start > Fold::UNROLLED.into() { self.path } else { Term::TRUE };
            if hull.end - hull.start > MOST_TURNS.into() {
                let short = self.is_short(bounds);
                self.require(short, Kind::LongLoop, span)?;
                runs = self.terms.and(runs, short);
            }
            let end = self.terms.select(runs, bounds.1, bounds.0);
            return self.kept_loop((bounds.0, end), &first, span, turn);
        };
        let turns = end.saturating_sub(start);
        let (outer, in_all) = (self.turns, self.turns.saturating_mul(turns.max(1)));
        if in_all > MOST_TURNS {
            let counting = if turns > MOST_TURNS { "" } else { ", counting those of the loops round it" };
            return Err(limit(format!("a loop has more than 2^40 turns{counting}"), span));
        }
        self.turns = in_all;
        let outcome = match turns {
            ..=Fold::UNROLLED => self.short_loop(start..end, first, span, turn),
            _ => self.long_loop(start..end, first, span, turn),
        };
        self.turns = outer;
        outcome
    }

    /// Written out, until a turn shows that the rest would be too much code.
    fn short_loop(
        &mut self,
        turns: Turns,
        mut carried: Sym,
        span: Span,
        turn: &mut Turn<'_, 'p>,
    ) -> Result<Sym> {
        let (stages, lightness) =
            (self.stages.len(), if self.point.is_some() { LIGHTER_AT_A_POINT } else { 1 });
        for index in turns.clone() {
            let spent = self.terms.spent();
            carried = self.write_out(index..index + 1, None, carried, span, turn)?;
            // In a kept loop an array cannot be stored, and would be computed again at each use.
            let could_be_kept = !self.has_stored_array_since(stages) && carried.size() <= FEW_CARRIED;
            if could_be_kept
                && !Fold::is_unrolled(turns.end - index - 1, || (self.terms.spent() - spent) / lightness)
            {
                return self.long_loop(index + 1..turns.end, carried, span, turn);
            }
        }
        Ok(carried)
    }

    /// Whether a later stage than so many has an axis beyond those of the expression at hand.
    fn has_stored_array_since(&self, stages: usize) -> bool {
        self.stages[stages..].iter().any(|stage| match stage {
            Stage::Array(array) => {
                !array.axes.iter().all(|axis| self.scope.iter().any(|own| own.var == axis.var))
            }
            Stage::Dda(_) => true,
        })
    }

    /// Kept as a loop if it can be.
    fn long_loop(&mut self, turns: Turns, first: Sym, span: Span, turn: &mut Turn<'_, 'p>) -> Result<Sym> {
        let bounds = (self.terms.int(turns.start), self.terms.int(turns.end));
        let (outer, has_choice) = (self.on_trial, turns.end - turns.start <= MOST_WRITTEN_OUT);
        self.on_trial |= has_choice && !self.enclosed;
        let kept = self.kept_loop(bounds, &first, span, turn);
        self.on_trial = outer;
        match kept {
            Err(error) if error.code == "limit" && has_choice => {
                self.write_out(turns, None, first, span, turn)
            }
            kept => kept,
        }
    }

    /// Whether a loop with these bounds is within the limit of turns.
    fn is_short(&mut self, (start, end): (Term, Term)) -> Term {
        let (empty, turns) =
            (self.terms.binary(BinOp::Le, end, start), self.terms.binary(BinOp::Sub, end, start));
        let too_many = self.terms.int(MOST_TURNS + 1);
        let few = self.terms.between(Term::ZERO, turns, too_many);
        self.terms.or(empty, few)
    }

    /// Writes out these turns, each taken only if it is within the loop's `bounds`, where those vary.
    fn write_out(
        &mut self,
        mut turns: Turns,
        bounds: Option<(Term, Term)>,
        first: Sym,
        span: Span,
        turn: &mut Turn<'_, 'p>,
    ) -> Result<Sym> {
        turns.try_fold(first, |carried, index| {
            let (index, carried) = (self.terms.int(index), self.share(carried, span)?);
            let taken = bounds.map_or(Term::TRUE, |(start, end)| self.terms.between(start, index, end));
            let next = self.under(taken, |builder| turn(builder, index, carried.clone()))?;
            same_lengths(&carried.lengths(), &next.lengths(), span)?;
            if taken == Term::TRUE { Ok(next) } else { self.select(taken, &next, &carried, span) }
        })
    }

    fn kept_loop(
        &mut self,
        (start, end): (Term, Term),
        first: &Sym,
        span: Span,
        turn: &mut Turn<'_, 'p>,
    ) -> Result<Sym> {
        if first.size() > MOST_CARRIED {
            return Err(limit(format!("a long loop carries more than {MOST_CARRIED} numbers"), span)
                .hint(format!("the bounds of such a loop must allow at most {MOST_WRITTEN_OUT} turns")));
        }
        let first = self.written_out(first);
        let index = self.terms.index_between(&self.fresh_name("k"), start, end);
        let carried = first.map(&mut |term| self.carried(self.terms.ty(term)));
        let running = self.terms.between(start, index, end);
        let path = self.terms.and(self.path, running);
        let outer = std::mem::replace(&mut self.enclosed, true);
        let outcome = self.apart(path, |builder| turn(builder, index, carried.clone()));
        self.enclosed = outer;
        let (next, faults) = outcome?;
        same_lengths(&first.lengths(), &next.lengths(), span)?;

        let (fault, next_fault) = self.first_fault(faults);
        let bound = [vec![index], carried.terms(), vec![fault]].concat();
        let firsts = [first.terms(), vec![Term::ZERO]].concat();
        let next = [self.written_out(&next).terms(), vec![next_fault]].concat();
        let mut last = self.terms.fold(&Fold { start, end, bound: &bound, first: &firsts, next: &next });
        let word = last.pop().expect("the fault word is carried last");
        if word == Term::ZERO {
            return Ok(first.with_terms(self.settle(last, span)?));
        }
        let mut last = self.settle([last, vec![word]].concat(), span)?;
        self.inherit(last.pop().expect("the fault word is carried last"));
        Ok(first.with_terms(last))
    }

    /// Runs a loop now if it is static, or else once for all its readers if it can be.
    fn settle(&mut self, results: Vec<Term>, span: Span) -> Result<Vec<Term>> {
        if results.iter().any(|&term| self.terms.reads_data(term) || !self.terms.free(term).is_empty()) {
            return Ok(self.keep(results));
        }
        let mut evaluator = Evaluator::new(&self.terms, &results);
        evaluator.run().ok_or_else(|| limit("a static loop takes more than 2^27 operations", span))?;
        let bits = results.iter().map(|&term| evaluator.bits(term)).collect_vec();
        Ok(results
            .iter()
            .zip(bits)
            .map(|(&term, bits)| self.terms.constant(self.terms.ty(term), bits))
            .collect())
    }

    fn carried(&mut self, ty: Ty) -> Term {
        self.terms.variable(&self.fresh_name("acc"), ty, Range::of(ty))
    }

    /// Keeps the variables of loops within loops apart in a listing.
    fn fresh_name(&self, stem: &str) -> String {
        format!("{stem}{}", self.terms.count())
    }

    /// A variable that carries the first of a loop's faults, and its next value.
    fn first_fault(&mut self, faults: Vec<Fault>) -> (Term, Term) {
        let earlier = self.carried(Ty::I64);
        let faults = self.possible(faults);
        let word = self.fault_word(&faults);
        let (none_yet, raised) =
            (self.terms.binary(BinOp::Eq, earlier, Term::ZERO), self.terms.differs(word, Term::ZERO));
        let is_first = self.terms.and(none_yet, raised);
        (earlier, self.terms.select(is_first, word, earlier))
    }

    /// Records the faults that are raised at any index of `axis`.
    pub(super) fn raise_for_each(&mut self, axis: Axis, faults: Vec<Fault>) {
        if !self.enclosed {
            faults.into_iter().for_each(|fault| self.raise(fault));
        } else if axis.len as i64 <= Fold::UNROLLED {
            let all = faults.iter().flat_map(|fault| [fault.condition, fault.code]).collect_vec();
            for index in 0..axis.len as i64 {
                let at = self.terms.int(index);
                for (condition, code) in self.terms.substitute(&all, &[(axis.var, at)]).into_iter().tuples() {
                    self.raise(Fault { condition, code });
                }
            }
        } else {
            let (fault, next) = self.first_fault(faults);
            let index = self.terms.index(&self.fresh_name("k"), axis.len);
            let (end, next) =
                (self.terms.int(axis.len as i64), self.terms.substitute(&[next], &[(axis.var, index)]));
            let word = self.terms.fold(&Fold {
                start: Term::ZERO,
                end,
                bound: &[index, fault],
                first: &[Term::ZERO],
                next: &next,
            });
            self.inherit(word[0]);
        }
    }

    /// Folds over the indices of an array of length `len`.
    pub(super) fn fold_indices(
        &mut self,
        len: usize,
        first: Sym,
        span: Span,
        turn: &mut Turn<'_, 'p>,
    ) -> Result<Sym> {
        let end = self.terms.int(len as i64);
        self.fold((Term::ZERO, end), first, span, turn)
    }
}
