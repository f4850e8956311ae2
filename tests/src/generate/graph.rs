//! A DDA in plain terms, and the many ways to spell it.

use std::fmt;

use itertools::Itertools;

use super::Dice;

/// Everything is in terms of axes that count from 0, whatever coordinates stand for them.
#[derive(Default)]
pub struct Graph {
    pub axes: Vec<Axis>,
    /// What every point satisfies.
    pub invariant: Vec<String>,
    /// What every point that requests anything satisfies.
    pub guard: String,
    pub requests: Vec<Request>,
    /// If there is one request, in terms of `b`, for each of so many branches.
    pub fan: Option<usize>,
    /// If two requests may be a comparator's: whether this end keeps the lesser.
    pub low: Option<String>,
    /// A point's place in the input.
    pub input: Vec<String>,
    /// The points to output, in terms of `j0`, `j1` and so on, and how far each of those counts.
    pub output: Vec<String>,
    pub output_shape: Vec<usize>,
    /// A time that rises along every arc, and a number below `lanes` that tells the points of one time apart.
    pub clock: String,
    pub lane: String,
    pub lanes: usize,
    /// The constants that it uses.
    pub items: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Request {
    pub guards: Vec<String>,
    pub point: Vec<String>,
}

/// The length of an axis, with its spelling.
#[derive(Clone)]
pub struct Length {
    pub count: usize,
    pub text: String,
}

/// Displays as its value.
#[derive(Clone)]
pub struct Axis {
    name: String,
    len: String,
    spelling: Spelling,
}

#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    Plain,
    /// Its length depends on the axes before it.
    Ragged,
    Down,
    From(i64),
    /// A quotient and a remainder.
    Digits(usize),
    /// A quotient and an enum.
    Halves,
    Even,
    /// A wide range, most of which the `where` rules out.
    Loose,
}

pub const ENUMS: [(&str, &str); 2] =
    [("Half", "enum Half { Early, Late }"), ("Way", "enum Way { A, B, C, D, E, F, G, H, I }")];

impl Axis {
    /// `odds` is against any spelling but the plain one.
    pub fn new(dice: &Dice, name: &str, len: impl ToString, odds: usize) -> Axis {
        let dice = &dice.part();
        let spelling = match dice.weighted(&[10 * odds, 3, 3, 2, 1, 1, 1]) {
            0 => Spelling::Plain,
            1 => Spelling::Down,
            2 => Spelling::From(dice.pick(&[1, -1, -4, 16, 5])),
            3 => Spelling::Digits(dice.pick(&[2, 4, 3, 8])),
            4 => Spelling::Halves,
            5 => Spelling::Even,
            _ => Spelling::Loose,
        };
        Axis { name: name.into(), len: len.to_string(), spelling }
    }

    pub fn ragged(name: &str, len: String) -> Axis {
        Axis { name: name.into(), len, spelling: Spelling::Ragged }
    }

    /// Its coordinates with their ranges, and what those must satisfy.
    fn declared(&self) -> (String, Option<String>) {
        let Axis { name, len, .. } = self;
        let inside = Some(format!("{self} < {len}"));
        match self.spelling {
            Spelling::Plain | Spelling::Ragged | Spelling::Down => (format!("{name} in 0..{len}"), None),
            Spelling::From(first) => (format!("{name} in {first}..={len} + {}", first - 1), None),
            Spelling::Digits(base) => {
                (format!("{name} in 0..({len} + {base} - 1) / {base}, {name}_low in 0..{base}"), inside)
            }
            Spelling::Halves => (format!("{name} in 0..({len} + 1) / 2, {name}_half in Half"), inside),
            Spelling::Even => (format!("{name} in 0..2 * {len}"), Some(format!("{name} % 2 == 0"))),
            Spelling::Loose => {
                (format!("{name} in -3..2 * ({len})"), Some(format!("0 <= {name} && {name} < {len}")))
            }
        }
    }

    /// The coordinates that stand for a value.
    fn coordinates(&self, value: &str) -> String {
        match self.spelling {
            Spelling::Plain | Spelling::Ragged | Spelling::Loose => value.into(),
            Spelling::Down => format!("{} - 1 - ({value})", self.len),
            Spelling::From(first) => format!("({value}) + {first}"),
            Spelling::Digits(base) => format!("({value}) / {base}, ({value}) % {base}"),
            Spelling::Halves => format!("({value}) / 2, (({value}) % 2) as Half"),
            Spelling::Even => format!("2 * ({value})"),
        }
    }
}

impl fmt::Display for Axis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Axis { name, len, .. } = self;
        match self.spelling {
            Spelling::Plain | Spelling::Ragged | Spelling::Loose => f.write_str(name),
            Spelling::Down => write!(f, "({len} - 1 - {name})"),
            Spelling::From(first) => write!(f, "({name} - {first})"),
            Spelling::Digits(base) => write!(f, "({name} * {base} + {name}_low)"),
            Spelling::Halves => write!(f, "({name} * 2 + {name}_half as int)"),
            Spelling::Even => write!(f, "({name} / 2)"),
        }
    }
}

/// A graph as the clauses of a `dda`.
pub struct Spelled {
    pub clauses: String,
    /// The name of each request's branch.
    pub branches: Vec<String>,
    /// The coordinates of the point to output.
    pub output: String,
}

impl Graph {
    pub fn spell(&self, dice: &Dice) -> Spelled {
        let dice = &dice.part();
        let mut order = (0..self.axes.len()).collect_vec();
        if self.axes.iter().all(|axis| axis.spelling != Spelling::Ragged) && dice.one_in(6) {
            order.rotate_left(1);
        }
        let coordinates =
            |point: &[String]| order.iter().map(|&i| self.axes[i].coordinates(&point[i])).join(", ");
        let (binders, conditions): (Vec<_>, Vec<_>) = order.iter().map(|&i| self.axes[i].declared()).unzip();
        let conditions = conditions.iter().flatten().chain(&self.invariant).join(" && ");
        let invariant = if conditions.is_empty() { conditions } else { format!(" where {conditions}") };

        let count = self.requests.len() as i64;
        let numbered = |first: i64| {
            (
                format!("{first}..={}", first + count - 1),
                (first..first + count).map(|b| b.to_string()).collect_vec(),
            )
        };
        let mut guard = vec![self.guard.clone()];
        let (range, branches) = match (self.fan, dice.weighted(&[8, 1, 1])) {
            (Some(fan), _) => (format!("0..{fan}"), Vec::new()),
            (_, 0) => numbered(0),
            (_, 1) => numbered(dice.pick(&[1, -1])),
            _ => {
                guard.push(format!("(b as int) < {count}"));
                ("Way".into(), ('A'..).take(count as usize).map(|way| format!("Way::{way}")).collect())
            }
        };
        let by_match = dice.one_in(3);
        let by_branch = |options: Vec<String>| {
            let (last, others) = options.split_last().expect("there is a request");
            let mut arms = branches.iter().zip(others);
            match others.iter().all(|other| other == last) {
                true => last.clone(),
                _ if by_match => format!(
                    "(match b {{ {} _ => {last} }})",
                    arms.map(|(b, e)| format!("{b} => {e},")).join(" ")
                ),
                _ => format!(
                    "({} {{ {last} }})",
                    arms.by_ref().map(|(b, e)| format!("if b == {b} {{ {e} }} else")).join(" ")
                ),
            }
        };
        let all = |request: &Request| {
            request.guards.iter().cloned().reduce(|all, guard| format!("{all} && {guard}"))
        };
        if self.requests.iter().any(|request| !request.guards.is_empty()) {
            guard.push(by_branch(
                self.requests.iter().map(|request| all(request).unwrap_or("true".into())).collect(),
            ));
        }
        let point = if dice.one_in(3) {
            by_branch(
                self.requests.iter().map(|request| format!("({})", coordinates(&request.point))).collect(),
            )
        } else {
            let along =
                |i: usize| by_branch(self.requests.iter().map(|request| request.point[i].clone()).collect());
            format!("({})", coordinates(&(0..self.axes.len()).map(along).collect_vec()))
        };
        let clauses = format!(
            "points ({}){invariant}; branches {range}; request b {{ guard {}; point {point}; }}",
            binders.join(", "),
            guard.join(" && ")
        );
        Spelled { clauses, branches, output: coordinates(&self.output) }
    }

    /// A valid embedding: what follows its DDA's name, and the STA that it needs, if any.
    pub fn embedding(&self, dice: &Dice) -> (String, Option<String>) {
        let (dice, Graph { clock, lane, lanes, .. }) = (&dice.part(), self);
        let time = match dice.below(3) {
            0 => clock.clone(),
            1 => format!("{clock} - 5"),
            _ => format!("3 * {clock}"),
        };
        let bits = lanes.next_power_of_two().ilog2();
        let space = match dice.weighted(&[4, 1, 1, 1, 1, 1, 1, 1, 1, usize::from(*lanes <= 40)]) {
            0 => lane.clone(),
            1 => format!("({lane} / 4, {lane} % 4)"),
            2 => format!("3 * {lane} - 7"),
            3 => format!("-{lane}"),
            4 => format!("{lane} ^ ({lane} >> 1) ^ 1"),
            5 => format!("{lane} {} {clock}", dice.pick(&["+", "^", "-"])),
            6 => format!("rotr({bits}, {lane}, {})", dice.pick(&["1", clock])),
            7 => format!("bitrev({bits}, {lane})"),
            8 => return (format!("{{ space 0; time {clock} * {lanes} + {lane}; }}"), None),
            _ => {
                let sta = "sta Clique(n) { nodes (i in 0..n); channels 1..n; link c { node (i + c) % n; } }";
                return (format!("into Clique({lanes}) {{ space {lane}; time {time}; }}"), Some(sta.into()));
            }
        };
        (format!("{{ space {space}; time {time}; }}"), None)
    }
}
