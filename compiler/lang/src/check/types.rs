//! Types and ranges as they are written.

use dda_abi::Scalar;
use dda_syntax::Diagnostic;
use dda_syntax::ast::{self, Name, TypeKind};

use super::infer::{MAX_TYPE_PARTS, too_large};
use super::names::wrong_kind;
use super::{Checker, Result, array_of, typed};
use crate::Item;
use crate::hir::*;

impl Checker<'_> {
    /// A written type, without looking at its lengths.
    pub(super) fn written_type(&self, ty: &ast::Type) -> Result<Type> {
        let all =
            |types: &[ast::Type]| types.iter().map(|ty| self.written_type(ty)).collect::<Result<Vec<_>>>();
        let written = match &ty.kind {
            TypeKind::Named(name) => self.named_type(name)?,
            TypeKind::Tuple(fields) if fields.len() == 1 => self.written_type(&fields[0])?,
            TypeKind::Tuple(fields) => Type::Tuple(all(fields)?),
            TypeKind::Array(_, lengths) if lengths.len() > MAX_TYPE_PARTS => return Err(too_large(ty.span)),
            TypeKind::Array(element, lengths) => array_of(self.written_type(element)?, lengths.len()),
            TypeKind::Fn(params, result) => Type::Fn(all(params)?, Box::new(self.written_type(result)?)),
        };
        self.resolve(&written, ty.span)
    }

    /// A written type with its lengths.
    pub(super) fn shape(&mut self, ty: &ast::Type) -> Result<Shape> {
        let plain = self.written_type(ty)?;
        Ok(match &ty.kind {
            TypeKind::Tuple(fields) if fields.len() == 1 => self.shape(&fields[0])?,
            TypeKind::Tuple(fields) if plain.holds_array() => {
                Shape::Tuple(fields.iter().map(|field| self.shape(field)).collect::<Result<_>>()?)
            }
            TypeKind::Array(element, lengths) => {
                let element = self.shape(element)?;
                lengths.iter().try_rfold(element, |inner, length| {
                    let length = self.static_value(length, &Type::Int, "an array's length")?;
                    if matches!(length.kind, ExprKind::Integer(..0)) {
                        let error = Diagnostic::new("out-of-range", "an array's length is negative");
                        return Err(error.label(length.span, "must be 0 or more"));
                    }
                    Ok(Shape::Array(Box::new(inner), Box::new(length)))
                })?
            }
            // The lengths in a function's type are for the reader: the function itself states its own.
            TypeKind::Fn(params, result) => {
                params.iter().chain([&**result]).try_for_each(|ty| self.shape(ty).map(drop))?;
                Shape::Plain(plain)
            }
            _ => Shape::Plain(plain),
        })
    }

    pub(super) fn named_type(&self, name: &Name) -> Result<Type> {
        let (text, params) = (name.text.as_str(), &self.unknowns.params);
        if let Some(index) = params.iter().position(|param| param.name == text) {
            return Ok(Type::Param(index));
        }
        match (self.names.get(text), text.parse::<Type>()) {
            (Some(Item::Enum(id)), _) => Ok(Type::Enum(*id)),
            (_, Ok(ty)) => Ok(ty),
            (Some(item), _) => Err(wrong_kind(name, item.kind(), "a type")),
            _ if self.scope.visible().any(|(local, id)| local == text && self.facts[id.0].is_static()) => {
                Err(wrong_kind(name, "a size", "a type")
                    .hint(format!("a type parameter has a bound, as in `{text}: any`")))
            }
            _ => {
                let enums =
                    self.names.iter().filter(|(_, item)| matches!(item, Item::Enum(_))).map(|(name, _)| name);
                let declared = params.iter().map(|param| &param.name).chain(enums).map(String::as_str);
                Err(Diagnostic::new("unknown-name", format!("no type is called `{text}`"))
                    .label(name.span, "not found")
                    .suggest(text, declared.chain(Scalar::ALL.map(Scalar::name)).chain(["int"])))
            }
        }
    }

    /// The type of a range's members.
    pub(super) fn member_type(&self, range: &ast::Range) -> Result<Type> {
        let item = match &range.start.kind {
            ast::ExprKind::Name(name) => self.names.get(&name.text),
            _ => None,
        };
        match (&range.end, item) {
            (Some(_), _) => Ok(Type::Int),
            (None, Some(Item::Enum(id))) => Ok(Type::Enum(*id)),
            (None, _) => Err(Diagnostic::new("wrong-kind", "expected a range")
                .label(range.span, "not a range")
                .hint("a range is `a..b`, `a..=b` or an enum's name")),
        }
    }

    pub(super) fn range(&mut self, range: &ast::Range) -> Result<Range> {
        let (ty, span) = (self.member_type(range)?, range.span);
        let number = |value: usize| typed(ExprKind::Integer(value as i128), Type::Int, span);
        let (start, end) = match (&range.end, &ty) {
            (Some(end), _) => (self.check(&range.start, &Type::Int)?, self.check(end, &Type::Int)?),
            (None, Type::Enum(id)) => (number(0), number(self.context.enums[id.0].variants.len())),
            (None, _) => unreachable!("a range with no end is an enum's"),
        };
        Ok(Range { start, end, inclusive: range.inclusive, ty, span })
    }
}

pub fn bound(name: &Name) -> Result<Bound> {
    let names = Bound::ALL.map(Bound::name);
    Bound::ALL.into_iter().find(|bound| bound.name() == name.text).ok_or_else(|| {
        Diagnostic::new("unknown-name", format!("no bound is called `{}`", name.text))
            .label(name.span, "not found")
            .note(format!("the bounds are {}; a size is a bare name", names.join(", ")))
            .suggest(&name.text, names)
    })
}
