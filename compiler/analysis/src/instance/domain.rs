//! The points of a DDA: a variable for each coordinate, and which of their values are members.

use std::iter::successors;

use dda_lang::hir::{self, Domain, Expr, Type};
use dda_scalar::{BinOp, Ty};
use itertools::Itertools;

use super::expr::Frame;
use super::fault::{CoordName, POINT_BITS};
use super::value::Sym;
use super::{Builder, Coord, Result, limit};
use crate::term::{Range, Term, Terms};

impl<'p> Builder<'p> {
    /// A variable for each coordinate, and the frame in which they are set.
    pub(super) fn coordinates(
        &mut self,
        params: &Frame<'p>,
        domain: &'p Domain,
    ) -> Result<(Vec<Coord>, Frame<'p>)> {
        let (coords, frame) = self.coordinates_within(params, domain, None)?;
        if domain.invariant.is_none() {
            return Ok((coords, frame));
        }
        let point = coords.iter().map(|coord| coord.var).collect_vec();
        let outer = std::mem::replace(&mut self.enclosed, true);
        let exists = self.apart(Term::TRUE, |builder| builder.contains(params, domain, &point));
        self.enclosed = outer;
        let (exists, _) = exists?;
        let ranges = point.iter().map(|&var| trimmed(&mut self.terms, exists, var)).collect_vec();
        match ranges.iter().any(Option::is_some) {
            true => self.coordinates_within(params, domain, Some(&ranges)),
            false => Ok((coords, frame)),
        }
    }

    fn coordinates_within(
        &mut self,
        params: &Frame<'p>,
        domain: &'p Domain,
        trimmed: Option<&[Option<Range>]>,
    ) -> Result<(Vec<Coord>, Frame<'p>)> {
        let (mut frame, mut fresh) = (params.clone(), params.clone());
        let mut coords = Vec::new();
        for (number, (local, range)) in domain.coords.iter().enumerate() {
            // In narrower ranges an error may look certain, but it is still raised only where a point is needed.
            let (mut start, mut end) = match trimmed {
                None => self.statically_in_part(|builder| builder.bounds(&mut frame, range))?,
                Some(_) => self.apart(self.path, |builder| builder.bounds(&mut frame, range))?.0,
            };
            if let Some(range) = trimmed.and_then(|ranges| ranges[number]) {
                start = self.terms.binary_with(BinOp::Max, start, range.min as i64);
                end = self.terms.binary_with(BinOp::Min, end, range.max as i64 + 1);
            }
            let var = self.terms.index_between(frame.name(*local), start, end);
            frame.set(*local, Sym::Scalar(var));
            fresh.set(*local, Sym::Scalar(var));
            coords.push(Coord { var, start, end });
        }
        Ok((coords, fresh))
    }

    /// Like [`Builder::statically`], but drops the faults that depend on a variable.
    fn statically_in_part<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        Ok(self.apart(self.path, |builder| builder.statically(evaluate))?.0)
    }

    /// How faults name these points: their space, and the point's number in its bounding box.
    pub(super) fn number_points(
        &mut self,
        frame: &Frame<'p>,
        domain: &Domain,
        point: &[Term],
    ) -> Result<(usize, Term)> {
        let ranges = point.iter().map(|&var| self.terms.range(var)).collect_vec();
        if ranges.iter().fold(1, |count: i128, range| count.saturating_mul(range.max - range.min + 1))
            > 1 << POINT_BITS
        {
            return Err(limit("the coordinates of a DDA span more than 2^48 points", domain.span));
        }
        let names = domain.coords.iter().zip(&ranges).map(|((local, declared), range)| CoordName {
            name: frame.name(*local).to_owned(),
            min: range.min as i64,
            len: (range.max - range.min + 1) as usize,
            variants: if let Type::Enum(id) = declared.ty {
                let item = &self.program[id];
                item.variants.iter().map(|variant| format!("{}::{variant}", item.header.name)).collect()
            } else {
                Vec::new()
            },
        });
        let names = names.collect_vec();
        let offsets = point
            .iter()
            .zip(&names)
            .map(|(&var, name)| self.terms.binary_with(BinOp::Sub, var, name.min))
            .collect_vec();
        let number = self.terms.flatten(&offsets, &names.iter().map(|name| name.len).collect_vec());
        Ok((self.sites.space(names), number))
    }

    pub(super) fn contains(
        &mut self,
        params: &Frame<'p>,
        domain: &'p Domain,
        point: &[Term],
    ) -> Result<Term> {
        let mut frame = params.clone();
        let mut inside = Term::TRUE;
        for ((local, range), &coord) in domain.coords.iter().zip(point) {
            inside = self.and_then(inside, |builder| builder.member(&mut frame, range, coord))?;
            frame.set(*local, Sym::Scalar(coord));
        }
        self.and_then(inside, |builder| builder.holds(&mut frame, &domain.invariant))
    }

    pub(super) fn member(
        &mut self,
        frame: &mut Frame<'p>,
        range: &'p hir::Range,
        value: Term,
    ) -> Result<Term> {
        let (start, end) = self.bounds(frame, range)?;
        Ok(self.terms.between(start, value, end))
    }

    pub(super) fn holds(&mut self, frame: &mut Frame<'p>, condition: &'p Option<Expr>) -> Result<Term> {
        condition.as_ref().map_or(Ok(Term::TRUE), |condition| self.scalar(frame, condition))
    }
}

/// A variable's range less the ends where intervals show that `exists` is false, if those are most of it.
fn trimmed(terms: &mut Terms, exists: Term, variable: Term) -> Option<Range> {
    terms.free(exists).contains(&variable).then_some(())?;
    let whole = terms.range(variable);
    let mut is_barred = |min, max| {
        let part = terms.variable("part", Ty::I64, Range { min, max });
        terms.substitute(&[exists], &[(variable, part)]) == [Term::FALSE]
    };
    let Range { mut min, mut max } = whole;
    for step in successors(Some(1 << (max - min + 1).ilog2()), |step| (*step > 1).then_some(step / 2)) {
        if step <= max - min && is_barred(max - step + 1, max) {
            max -= step;
        }
        if step <= max - min && is_barred(min, min + step - 1) {
            min += step;
        }
    }
    Some(Range { min, max }).filter(|range| range.count() < whole.count() / 2)
}
