//! Random expressions of a given type, which raise no error unless the arithmetic is partial.

use dda::Scalar;
use itertools::Itertools;

use super::Dice;
use super::values::{Arithmetic, Array, Type};

/// Functions that expressions call. Targets differ in the bits of a computed NaN, so `tidy` hides those.
pub const HELPERS: [(&str, &str); 3] = [
    ("tidy(", "fn tidy<F: float>(x: F) -> F { if isnan(x) { 1.5 } else { x } }"),
    ("either(", "fn either<E: any>(first: bool, a: E, b: E) -> E { if first { a } else { b } }"),
    (
        "mirror(",
        "fn mirror(i: int, n: int) -> int { clamp(if i < n { abs(i) } else { 2 * n - 2 - i }, 0, n - 1) }",
    ),
];

/// What an expression can use.
#[derive(Clone)]
pub struct Scope {
    pub arithmetic: Arithmetic,
    /// The type that is called `T`.
    pub generic: Option<Type>,
    pub values: Vec<(String, Type)>,
    /// Each is an `int` of at most five digits.
    pub indices: Vec<String>,
    pub arrays: Vec<Array>,
}

impl Scope {
    pub fn new(arithmetic: Arithmetic) -> Scope {
        Scope { arithmetic, generic: None, values: Vec::new(), indices: Vec::new(), arrays: Vec::new() }
    }

    pub fn with(&self, name: &str, ty: &Type) -> Scope {
        let mut scope = self.clone();
        scope.values.insert(0, (name.into(), ty.clone()));
        scope
    }

    pub fn name(&self, ty: &Type) -> String {
        match ty {
            _ if self.generic.as_ref() == Some(ty) => "T".into(),
            Type::Tuple(fields) => format!("({})", fields.iter().map(|field| self.name(field)).join(", ")),
            Type::List(element, len) => format!("[{}; {len}]", self.name(element)),
            _ => ty.to_string(),
        }
    }

    /// The order of tuples would let rounding steer.
    pub fn may_order(&self, ty: &Type) -> bool {
        ty.is_ordered() && (ty.is(|_| true) || self.arithmetic != Arithmetic::Rounded)
    }

    pub fn value(&self, dice: &Dice, ty: &Type, depth: usize) -> String {
        let dice = &dice.part();
        let Some(below) = depth.checked_sub(1) else { return self.leaf(dice, ty) };
        let value = || self.value(dice, ty, below);
        let ordered = usize::from(self.may_order(ty));
        match dice.weighted(&[4, 16, 4, 4 * ordered, ordered, 1, 1, 1, 1, 1]) {
            0 => self.leaf(dice, ty),
            1 => self.operation(dice, ty, below),
            2 => format!("(if {} {{ {} }} else {{ {} }})", self.condition(dice, below), value(), value()),
            3 => format!("{}({}, {})", dice.pick(&["min", "max"]), value(), value()),
            4 if self.arithmetic != Arithmetic::Rounded => format!("rev({})", value()),
            5 => {
                let (index, arms) = (self.index(dice, below), [value(), value(), value()]);
                format!("(match {index} % 4 {{ 0 => {}, 1 | 3 => {}, _ => {} }})", arms[0], arms[1], arms[2])
            }
            6 => format!("[{}, {}, {}][{} % 3]", value(), value(), value(), self.index(dice, below)),
            7 => {
                let name = format!("v{depth}");
                format!("({{ let {name} = {}; {} }})", value(), self.with(&name, ty).value(dice, ty, below))
            }
            8 => {
                let (carried, turn) = (format!("acc{depth}"), format!("k{depth}"));
                let turns = match dice.weighted(&[6, 6, 1, 1]) {
                    0 => dice.below(4).to_string(),
                    1 => format!("({} % 4)", self.index(dice, below)),
                    2 => "40".into(),
                    _ => "66".into(),
                };
                let mut inner = self.with(&carried, ty);
                inner.indices.insert(0, turn.clone());
                let next = inner.combine(dice, ty, &carried, &inner.value(dice, ty, below));
                format!("(fold {carried} = {} for {turn} in 0..{turns} {{ {next} }})", value())
            }
            _ if matches!(ty, Type::List(..)) => self.leaf(dice, ty),
            _ => format!("either({}, {}, {})", self.condition(dice, below), value(), value()),
        }
    }

    /// A value that depends on both `a` and `b`.
    pub fn combine(&self, dice: &Dice, ty: &Type, a: &str, b: &str) -> String {
        let dice = &dice.part();
        let extreme = || format!("{}({a}, {b})", dice.pick(&["min", "max"]));
        match ty {
            _ if self.may_order(ty) && dice.one_in(4) => extreme(),
            Type::Enum => format!(
                "(match ({a}, {b}) {{ (Half::Early, other) => other, (_, Half::Late) => Half::Early, _ => Half::Late }})"
            ),
            Type::List(element, len) => {
                let each =
                    self.combine(dice, element, "p[e]", &format!("q[(e + {}) % {len}]", dice.below(*len)));
                format!("({{ let (p, q) = ({a}, {b}); [{each} for e in 0..{len}] }})")
            }
            Type::Tuple(fields) => {
                let field = |(i, field)| self.combine(dice, field, &format!("p.{i}"), &format!("q.{i}"));
                format!(
                    "({{ let (p, q) = ({a}, {b}); ({}) }})",
                    fields.iter().enumerate().map(field).join(", ")
                )
            }
            _ if self.arithmetic == Arithmetic::Rounded => {
                format!("(({a} {} {b}) * 0.5)", dice.pick(&["+", "-"]))
            }
            Type::Scalar(Scalar::Bool) => format!("({a} {} {b})", dice.pick(&["!=", "^", "||", "&", "=="])),
            Type::Scalar(scalar) if scalar.is_float() => format!("tidy({a} {} {b})", dice.pick(&["+", "-"])),
            _ if self.arithmetic == Arithmetic::Partial && dice.one_in(2) => format!("max({a}, 100 / {b})"),
            _ => format!("({a} {} {b})", dice.pick(&["+", "-", "* 3 +", "^", "* 5 -"])),
        }
    }

    /// `value`, of type `from`, as something of type `to`.
    pub fn convert(&self, dice: &Dice, value: &str, from: &Type, to: &Type) -> String {
        let name = self.name(to);
        match (from, to) {
            _ if from == to => value.into(),
            (Type::List(element, len), _) => {
                self.convert(dice, &format!("({value})[{} % {len}]", self.index(dice, 0)), element, to)
            }
            (_, Type::List(element, len)) => {
                let others = (1..*len).map(|_| self.constant(dice, element));
                format!(
                    "[{}]",
                    [self.convert(dice, value, from, element)].into_iter().chain(others).join(", ")
                )
            }
            (Type::Enum, _) => {
                let byte = &Type::Scalar(Scalar::U8);
                self.convert(dice, &format!("({value} as {})", self.name(byte)), byte, to)
            }
            (Type::Tuple(fields), _) => {
                let field = dice.below(fields.len());
                self.convert(dice, &format!("({value}).{field}"), &fields[field], to)
            }
            (_, Type::Tuple(fields)) => {
                let field = |(i, field)| match i {
                    _ if i == 0 || field == from => self.convert(dice, value, from, field),
                    _ => self.of_index(dice, field),
                };
                format!("({})", fields.iter().enumerate().map(field).join(", "))
            }
            (_, Type::Enum) => format!("(({value} as u8 % 2) as Half)"),
            (_, Type::Scalar(Scalar::Bool)) => format!("({value} > 1)"),
            _ if from.is(Scalar::is_float) && to.is(Scalar::is_float) => format!("tidy({value} as {name})"),
            _ => format!("({value} as {name})"),
        }
    }

    pub fn constant(&self, dice: &Dice, ty: &Type) -> String {
        let (dice, name) = (&dice.part(), self.name(ty));
        match ty {
            Type::Tuple(fields) => {
                format!("({})", fields.iter().map(|ty| self.constant(dice, ty)).join(", "))
            }
            Type::Scalar(Scalar::Bool) => dice.one_in(2).to_string(),
            Type::Enum => dice.pick(&["Half::Early", "Half::Late"]).into(),
            Type::List(element, len) => format!("[{} for e in 0..{len}]", self.constant(dice, element)),
            _ if self.arithmetic == Arithmetic::Rounded => format!("(0.{} as {name})", dice.below(10)),
            _ if dice.one_in(4) => format!("{name}::{}", dice.pick(&["MAX", "MIN", "LAST"])),
            _ => format!("({} as {name})", dice.signed(9)),
        }
    }

    fn of_index(&self, dice: &Dice, ty: &Type) -> String {
        let wide = &Type::Scalar(Scalar::I64);
        self.convert(dice, &format!("({} as {})", self.index(dice, 1), self.name(wide)), wide, ty)
    }

    fn leaf(&self, dice: &Dice, ty: &Type) -> String {
        let arrays = self.arrays.iter().filter(|array| array.len() > 0).collect_vec();
        let exact = usize::from(self.arithmetic != Arithmetic::Rounded);
        match dice.weighted(&[12, 2, 2 * arrays.len().min(1), 2 * exact]) {
            0 if !self.values.is_empty() => {
                let (value, from) = dice.pick(&self.values);
                self.convert(dice, &value, &from, ty)
            }
            2 => {
                let array = dice.pick(&arrays);
                let index = array.shape.iter().map(|&len| self.index_below(dice, len)).collect_vec();
                self.convert(dice, &array.at(&index), &array.ty, ty)
            }
            3 => self.of_index(dice, ty),
            _ => self.constant(dice, ty),
        }
    }

    fn operation(&self, dice: &Dice, ty: &Type, below: usize) -> String {
        let (value, name) = (|| self.value(dice, ty, below), self.name(ty));
        let scalar = match ty {
            Type::Scalar(Scalar::Bool) => return self.condition(dice, below),
            Type::Scalar(scalar) => *scalar,
            Type::Enum | Type::List(..) => return self.combine(dice, ty, &value(), &value()),
            Type::Tuple(fields) => {
                return format!("({})", fields.iter().map(|field| self.value(dice, field, below)).join(", "));
            }
        };
        let angle = || format!("PI * ({} % 64) as f64 / {}.0", self.index(dice, 1), dice.pick(&[8, 64, 7]));
        if self.arithmetic == Arithmetic::Rounded {
            return match (dice.below(4), scalar.is_float()) {
                (0, _) => self.combine(dice, ty, &value(), &value()),
                (1, true) => format!("{}({})", dice.pick(&["-", "abs"]), value()),
                (1, false) => format!("{}({})", dice.pick(&["-", "conj"]), value()),
                (_, true) => format!("({} * {}({}) as {name})", value(), dice.pick(&["cos", "sin"]), angle()),
                (_, false) => format!("({} * cis({}) as {name})", value(), angle()),
            };
        }
        let (integer, partial) =
            (usize::from(scalar.is_integer()), usize::from(self.arithmetic == Arithmetic::Partial));
        match (dice.weighted(&[8, 4, 3, 2, 1, 1, 3 * integer, 2 * integer, 6 * integer * partial]), integer) {
            (0, _) => self.combine(dice, ty, &value(), &value()),
            (1, 0) => format!("tidy({} {} {})", value(), dice.pick(&["/", "*"]), value()),
            (1, _) => format!("({} {} {})", value(), dice.pick(&["*", "&", "|"]), value()),
            (2, 0) => format!("tidy({}({}))", dice.pick(&["-", "abs", "floor", "sqrt"]), value()),
            (2, _) => {
                format!("({}({}) as {name})", dice.pick(&["!", "abs", "popcount", "ctz", "0 - "]), value())
            }
            (3, _) => {
                let other = Type::random(dice);
                self.convert(dice, &self.value(dice, &other, below), &other, ty)
            }
            // The factor keeps the product far from where rounding could change its whole part.
            (4, _) => format!("((cos({}) * 97.3) as i32 as {name})", angle()),
            (5, _) => {
                format!("clamp({}, {} as {name}, {} as {name})", value(), dice.below(5), dice.within(5..=99))
            }
            (6, _) => {
                let operator = dice.pick(&["+", ">>", "<<", "/", "%", "*", "&", "**"]);
                format!("({} {operator} {})", value(), dice.within(1..=7))
            }
            (7, _) => match dice.below(3) {
                0 => format!("({} {} ({} & 7))", value(), dice.pick(&[">>", "<<"]), value()),
                1 => format!("({} {} ({} | 1))", value(), dice.pick(&["/", "%"]), value()),
                _ => format!("sum([{}, {}, {}])", value(), value(), value()),
            },
            _ => format!("({} {} {})", value(), dice.pick(&["/", "%"]), value()),
        }
    }

    pub fn condition(&self, dice: &Dice, depth: usize) -> String {
        let (dice, below) = (&dice.part(), depth.saturating_sub(1));
        let steers = usize::from(self.arithmetic != Arithmetic::Rounded && !self.values.is_empty());
        let relation = || dice.pick(&["<", "==", ">=", "!=", ">", "<="]);
        match dice.weighted(&[2, 2, 1, 5 * steers, 2 * depth.min(1)]) {
            0 => format!("({} % {} == {})", self.index(dice, below), dice.within(2..=4), dice.below(2)),
            1 => format!("({} {} {})", self.index(dice, below), relation(), dice.below(40)),
            2 => format!("({} {} {})", self.index(dice, depth), relation(), self.index(dice, below)),
            3 => {
                let (a, ty) = dice.pick(&self.values);
                let b = self.value(dice, &ty, below);
                match dice.below(3) {
                    0 if ty.is_ordered() => format!("before({a}, {b})"),
                    1 if ty.is(Scalar::is_float) && dice.one_in(3) => format!("isnan({b})"),
                    // The root of a negative number is a NaN, which `tidy` keeps from most other comparisons.
                    1 if ty.is(Scalar::is_float) => format!("({a} {} sqrt({b}))", relation()),
                    _ if ty.is_ordered() && ty.is(|_| true) => format!("({a} {} {b})", relation()),
                    _ => format!("({a} {} {b})", dice.pick(&["==", "!="])),
                }
            }
            _ => {
                let operator = dice.pick(&["&&", "||", "&& !", "^", "=="]);
                format!("({} {operator} {})", self.condition(dice, below), self.condition(dice, below))
            }
        }
    }

    /// An `int`. To a depth of 2 it cannot overflow.
    pub fn index(&self, dice: &Dice, depth: usize) -> String {
        let dice = &dice.part();
        let atom = || match self.indices.is_empty() || dice.one_in(8) {
            true => format!("({} as int)", dice.signed(9)),
            false => dice.pick(&self.indices),
        };
        let Some(below) = depth.min(2).checked_sub(1) else { return atom() };
        let (index, small) = (|| self.index(dice, below), || dice.within(1..=5));
        match dice.weighted(&[5, 4, 5, 1, 1, 1, 1]) {
            0 => atom(),
            1 => format!("({} {} {})", index(), dice.pick(&["+", "-", "^", "&", "|", "*"]), atom()),
            2 => format!(
                "({} {} {})",
                index(),
                dice.pick(&["+", "-", "*", "/", "%", ">>", "<<", "^", "&"]),
                small()
            ),
            3 => format!("{}({}, {})", dice.pick(&["min", "max"]), index(), index()),
            4 => format!("{}({}, {})", dice.pick(&["bit", "flip", "bitrev"]), small(), index()),
            5 => format!("{}(abs({}) + 1)", dice.pick(&["popcount", "ctz", "ilog2", "clog2"]), index()),
            _ => format!("({} {} -{})", index(), dice.pick(&["/", "%", "*"]), small()),
        }
    }

    /// An index into an axis of `len`, which is not 0.
    fn index_below(&self, dice: &Dice, len: usize) -> String {
        let steers = usize::from(self.arithmetic != Arithmetic::Rounded && !self.values.is_empty());
        let partial = usize::from(self.arithmetic == Arithmetic::Partial);
        match dice.weighted(&[5, 2, steers, partial]) {
            0 => format!("{} % {len}", self.index(dice, 1)),
            1 => format!("clamp({}, 0, {len} - 1)", self.index(dice, 1)),
            2 => {
                let (value, ty) = dice.pick(&self.values);
                format!("{} as int % {len}", self.convert(dice, &value, &ty, &Type::Scalar(Scalar::U8)))
            }
            _ => self.index(dice, 1),
        }
    }
}

/// Some of the `len` places of an axis, in some order: the `i`th of them, and how many there are.
pub fn selection(dice: &Dice, i: &str, len: usize) -> (String, usize) {
    let dice = &dice.part();
    if len < 2 {
        return (i.into(), len);
    }
    let (bits, whole) = (len.ilog2(), usize::from(len.is_power_of_two()));
    let few = || dice.within(1..=len.min(9));
    match dice.weighted(&[14, 2, 3, 1, 1, 2, 1, 1, 3 * whole, whole]) {
        0 => (i.into(), len),
        1 => (format!("{} - {i}", len - 1), len),
        2 => (i.into(), few()),
        3 => (format!("{} - {i}", len - 1), few()),
        4 => {
            let start = dice.below(len);
            (format!("{i} + {start}"), dice.within(1..=len - start))
        }
        5 => {
            let stride = dice.pick(&[2, 4, 3, 16]).min(len);
            (format!("{i} * {stride} + {}", dice.below(stride)), len / stride)
        }
        6 => (format!("({i} * {} + {}) % {len}", dice.pick(&[1, 3, 5]), dice.below(len)), len),
        7 => (format!("{i} / 2"), len),
        8 => (format!("bitrev({bits}, {i})"), len),
        _ => (format!("rotl({bits}, {i} ^ {}, {})", dice.below(len), dice.within(1..=3)), len),
    }
}
