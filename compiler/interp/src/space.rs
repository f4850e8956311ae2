//! The points of a DDA or the nodes of an STA, and the evaluation of its clauses at one of them.

use std::cell::RefCell;
use std::ops::Range;

use dda_lang::hir::{self, Arcs, Domain, Expr, Header, LocalId};
use dda_syntax::{Diagnostic, Span};
use itertools::Itertools;
use smallvec::SmallVec;

use crate::eval::{Eval, Frame, Slot};
use crate::fault::{Fault, Outcome};
use crate::{Interp, Layout, MAX_POINTS, Value};

/// The coordinates of a point or a node. An enum value is its index.
pub type Point = SmallVec<[i64; 4]>;

/// The points of a DDA or the nodes of an STA, with its parameters fixed.
pub struct Space<'a> {
    pub(crate) interp: &'a Interp<'a>,
    header: &'a Header,
    domain: &'a Domain,
    /// The branches or the channels.
    branches: &'a hir::Range,
    cursor: RefCell<Cursor>,
}

/// A frame that stands at a point, so that questions about one point share its `let`s.
struct Cursor {
    frame: Frame,
    /// All of a point's coordinates, or some leading ones.
    point: Point,
    branch: Option<(LocalId, i64)>,
}

impl Interp<'_> {
    /// The frame of a DDA or an STA with these arguments, if its `where` holds.
    pub(crate) fn instantiate(
        &self,
        header: &Header,
        params: &[LocalId],
        condition: Option<&Expr>,
        args: &[Value],
        span: Span,
    ) -> Outcome<Frame> {
        if args.len() != params.len() {
            let title = format!("`{}` takes {} arguments, not {}", header.name, params.len(), args.len());
            return Err(Fault::new("size", title, header.span, "declared here"));
        }
        let mut frame = Frame::new(header, Vec::new());
        params.iter().zip(args).for_each(|(param, arg)| frame.set(*param, arg.clone()));
        Eval::new(self, header, &mut frame).require(condition, params.iter().copied(), span)?;
        Ok(frame)
    }
}

impl<'a> Space<'a> {
    pub(crate) fn new(
        interp: &'a Interp,
        header: &'a Header,
        domain: &'a Domain,
        branches: &'a hir::Range,
        frame: Frame,
    ) -> Self {
        let cursor = RefCell::new(Cursor { frame, point: Point::new(), branch: None });
        Space { interp, header, domain, branches, cursor }
    }

    /// Every member, in the order of the coordinates. More than [`MAX_POINTS`] candidates are refused.
    pub fn members(&self) -> Result<Vec<Point>, Diagnostic> {
        self.members_among(MAX_POINTS)
    }

    /// Like [`Space::members`], with another limit, which is a power of two.
    pub fn members_among(&self, most: u64) -> Result<Vec<Point>, Diagnostic> {
        let (mut members, mut candidates) = (Vec::new(), 0);
        self.interp.afresh(|| self.extend(&mut Point::new(), Some(&mut members), &mut candidates, most))?;
        Ok(members)
    }

    /// Whether the ranges of the coordinates allow more than [`MAX_POINTS`] candidates.
    pub(crate) fn is_vast(&self) -> bool {
        let counted = self.interp.afresh(|| self.extend(&mut Point::new(), None, &mut 0, MAX_POINTS));
        counted.is_err_and(|error| error.code == "limit")
    }

    /// Raises the errors of the bounds that follow from the parameters alone, whether or not a point is needed.
    pub(crate) fn check_ranges(&self) -> Outcome<()> {
        let mut bounds = self.domain.coords.iter().flat_map(|(_, range)| [&range.start, &range.end]);
        bounds.try_for_each(|bound| match self.at(&[], None, |eval| eval.int(bound)) {
            Ok(_) | Err(Fault::Unknown(_)) => Ok(()),
            Err(fault) => Err(fault.in_extent()),
        })
    }

    pub fn contains(&self, point: &[i64]) -> Result<bool, Diagnostic> {
        Ok(self.why_not(point)?.is_none())
    }

    /// Why these coordinates are not a member's, as in "`row` must be in 0..2"; `None` if they are.
    pub fn why_not(&self, point: &[i64]) -> Result<Option<String>, Diagnostic> {
        self.interp.afresh(|| self.exclusion(point))
    }

    /// As in `(row 1, col 3)`.
    pub fn show(&self, point: &[i64]) -> String {
        let coords = self.domain.coords.iter().zip(point).map(|((id, range), &index)| {
            format!("{} {}", self.header.locals[id.0].name, self.show_member(range, index))
        });
        format!("({})", coords.format(", "))
    }

    pub(crate) fn show_member(&self, range: &hir::Range, index: i64) -> String {
        Value::member(&range.ty, index).display(self.interp.program).to_string()
    }

    /// With no `members` to add to, it only counts.
    fn extend(
        &self,
        prefix: &mut Point,
        mut members: Option<&mut Vec<Point>>,
        candidates: &mut i128,
        most: u64,
    ) -> Outcome<()> {
        let Some((_, range)) = self.domain.coords.get(prefix.len()) else {
            if self.at(prefix, None, |eval| eval.allows(self.domain.invariant.as_ref()))? {
                members.into_iter().for_each(|members| members.push(prefix.clone()));
            }
            return Ok(());
        };
        let range = self.at(prefix, None, |eval| extent(eval, range))?;
        let last = prefix.len() + 1 == self.domain.coords.len();
        if *candidates + range.end - range.start > most.into() {
            return Err(Fault::limit("there are too many points", self.domain.span, most, "points"));
        }
        if last || range.is_empty() {
            *candidates += (range.end - range.start).max(1);
        }
        if last && members.is_none() {
            return Ok(());
        }
        for index in range {
            prefix.push(index as i64);
            self.extend(prefix, members.as_deref_mut(), candidates, most)?;
            prefix.pop();
        }
        Ok(())
    }

    pub(crate) fn exclusion(&self, point: &[i64]) -> Outcome<Option<String>> {
        if point.len() != self.domain.coords.len() {
            return Ok(Some(format!("`{}` has {} coordinates", self.header.name, self.domain.coords.len())));
        }
        self.at(point, None, |eval| {
            for ((id, range), &index) in self.domain.coords.iter().zip(point) {
                let range = extent(eval, range)?;
                if !range.contains(&index.into()) {
                    return Ok(Some(format!("`{}` must be in {range:?}", self.header.locals[id.0].name)));
                }
            }
            let allowed = eval.allows(self.domain.invariant.as_ref())?;
            Ok((!allowed).then(|| "the `where` after the coordinates is false there".into()))
        })
    }

    /// The branches or the channels at a point.
    pub(crate) fn branches(&self, point: &[i64]) -> Outcome<Range<i64>> {
        let range = self.at(point, None, |eval| extent(eval, self.branches))?;
        Ok(range.start as i64..range.end.try_into().unwrap_or(i64::MAX))
    }

    /// Whether there is an arc on a branch that is known to be in range.
    pub(crate) fn guard(&self, arcs: &Arcs, point: &[i64], branch: i64) -> Outcome<bool> {
        self.at(point, Some((arcs.branch, branch)), |eval| eval.allows(arcs.guard.as_ref()))
    }

    pub(crate) fn has(&self, arcs: &Arcs, point: &[i64], branch: i64) -> Outcome<bool> {
        self.along(arcs, point, branch, |_| Ok(())).map(|arc| arc.is_some())
    }

    /// The far end of an arc, which may be outside the space.
    pub(crate) fn follow(&self, arcs: &Arcs, point: &[i64], branch: i64) -> Outcome<Option<Point>> {
        self.along(arcs, point, branch, |eval| eval.coordinates(&arcs.target))
    }

    /// All the arcs at a point, as branches and far ends.
    pub(crate) fn follow_all(&self, arcs: &Arcs, point: &[i64]) -> Outcome<Vec<(i64, Point)>> {
        let branches = self.branches(point)?;
        self.interp.charge(branches.end.abs_diff(branches.start), self.branches.span)?;
        let follow = |branch| Ok(self.follow(arcs, point, branch)?.map(|far| (branch, far)));
        branches.map(follow).flatten_ok().collect()
    }

    /// Evaluates something in a `request`, `supply` or `link` block, if the arc exists.
    pub(crate) fn along<T>(
        &self,
        arcs: &Arcs,
        point: &[i64],
        branch: i64,
        job: impl FnOnce(&mut Eval) -> Outcome<T>,
    ) -> Outcome<Option<T>> {
        self.at(point, Some((arcs.branch, branch)), |eval| {
            let exists =
                extent(eval, self.branches)?.contains(&branch.into()) && eval.allows(arcs.guard.as_ref())?;
            exists.then(|| job(eval)).transpose()
        })
    }

    /// A coordinate or a `let`, and whether it varies from point to point.
    pub(crate) fn local(&self, point: Option<&[i64]>, id: LocalId) -> Outcome<(Value, bool)> {
        let point = point.unwrap_or_default();
        if let Some(((_, range), &index)) =
            self.domain.coords.iter().zip(point).find(|((coord, _), _)| *coord == id)
        {
            return Ok((Value::member(&range.ty, index), true));
        }
        self.at(point, None, |eval| match eval.watching(|eval| eval.local(id)) {
            (Err(Fault::Unknown(_)), _) => Err(Fault::Unknown(None)),
            (value, varies) => Ok((value?, varies)),
        })
    }

    /// The layout of a `let`, which is the same at every point.
    pub(crate) fn sketch_local(&self, id: LocalId) -> Option<Layout> {
        let mut frame = self.cursor.borrow().frame.clone();
        for (coord, range) in &self.domain.coords {
            frame.slots[coord.0] = Slot::Varying(Value::member(&range.ty, 0));
        }
        Eval::new(self.interp, self.header, &mut frame).outline_local(id)
    }

    /// Evaluates at a point, and on a branch if one is given. An error names the point.
    fn at<T>(
        &self,
        point: &[i64],
        branch: Option<(LocalId, i64)>,
        job: impl FnOnce(&mut Eval) -> Outcome<T>,
    ) -> Outcome<T> {
        let cursor = &mut *self.cursor.borrow_mut();
        if !cursor.point.iter().eq(point) || branch.is_some() && branch != cursor.branch {
            cursor.frame.forget_varying();
            for ((id, range), &index) in self.domain.coords.iter().zip(point) {
                cursor.frame.slots[id.0] = Slot::Varying(Value::member(&range.ty, index));
            }
            if let Some((id, index)) = branch {
                cursor.frame.slots[id.0] = Slot::Varying(Value::member(&self.branches.ty, index));
            }
            (cursor.point, cursor.branch) = (Point::from_slice(point), branch);
        }
        job(&mut Eval::new(self.interp, self.header, &mut cursor.frame))
            .map_err(|fault| if point.is_empty() { fault } else { fault.at_point(|| self.show(point)) })
    }
}

/// Evaluates a range, blaming the sizes for an overflow that no coordinate has a part in.
fn extent(eval: &mut Eval, range: &hir::Range) -> Outcome<Range<i128>> {
    let (range, varies) = eval.watching(|eval| eval.range(range));
    range.map_err(|fault| if varies { fault } else { fault.in_extent() })
}
