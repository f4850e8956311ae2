//! DDAs with an axis of time: networks, trees, scans, stencils, and mixtures of them.

use itertools::Itertools;

use super::Dice;
use super::expr::selection;
use super::graph::{Axis, Graph, Length, Request};

/// What the lanes of a layer read along one axis.
struct Pattern {
    /// Each lane that is read, and whether it may lie outside the row.
    lanes: Vec<(String, bool)>,
    low: Option<String>,
}

/// The terms in which a pattern is written.
struct Row<'a> {
    /// The layer, from 1, and the lane.
    t: &'a str,
    x: String,
    len: &'a Length,
    steps: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Flips,
    Shifts,
    Halving,
    Shuffles,
    Scan,
    Neighbours,
    Table,
    Scattered,
    Slope,
    Dense,
}

/// `name` is for its constants. It has about `budget` points at most, unless it has but two layers.
pub fn graph(dice: &Dice, name: &str, lens: &[Length], budget: usize) -> Graph {
    let dice = &dice.part();
    let (last, lanes) = (lens.len() - 1, lens.iter().map(|len| len.count).product::<usize>());
    let (most, bits) =
        ((budget / lanes.max(1)).max(2), lens[last].count.next_power_of_two().ilog2() as usize);
    // Only a long sweep over several tiles stops early between its launches, so most that can afford one are.
    let is_long = most > 600 && lanes >= 64 && !dice.one_in(4);
    let family = if is_long {
        dice.pick(&[Family::Neighbours, Family::Shifts])
    } else {
        family(dice, &lens[last], true)
    };
    let steps = match (family, if is_long { 2 } else { dice.weighted(&[3, 3, 2]) }) {
        (Family::Halving, 0) => dice.within(1..=bits),
        (Family::Halving | Family::Scan, _) => bits,
        (Family::Slope, _) => dice.within(1..=most.min(40)),
        (_, 0) => dice.within(1..=most.min(4)),
        // Long enough to be tested for a fixed point.
        (Family::Shifts | Family::Neighbours, 2) if most > 600 => dice.within(520..=most.min(1300)),
        (Family::Shifts | Family::Neighbours | Family::Dense, _) => dice.within(1..=most.min(80)),
        (_, 1) => dice.within(1..=most.min(bits + 1)),
        _ => dice.within(1..=most.min(14)),
    };
    let time = Axis::new(dice, "t", steps + 1, 2);
    let t = &time.to_string();

    // The last axis may change its length from layer to layer.
    let (n, count) = (&lens[last].text, lens[last].count);
    let slope = if family == Family::Slope && count > 2 * steps { dice.pick(&[-1, -2, 1]) } else { 1 };
    let width = |t: &str| match family {
        Family::Halving if count.is_power_of_two() => Some(format!("({n} >> {t})")),
        Family::Halving => Some(format!("(({n} + 2**{t} - 1) / 2**{t})")),
        Family::Slope => Some(format!("({n} + {slope} * {t})")),
        _ => None,
    };
    let final_width = match family {
        Family::Halving => count.div_ceil(1 << steps.min(bits)),
        Family::Slope => (count as i64 + slope * steps as i64) as usize,
        _ => count,
    };
    let ragged = width(t).is_some();
    let (own, before) = (width(t), width(&format!("({t} - 1)")));
    let mut graph = Graph { guard: format!("{t} > 0"), clock: t.clone(), ..Graph::default() };
    let names = &["z", "y", "x"][3 - lens.len()..];
    let mut space =
        names.iter().zip(lens).map(|(name, len)| Axis::new(dice, name, &len.text, 5)).collect_vec();
    match own {
        Some(own) if family == Family::Halving && dice.one_in(4) => {
            graph.invariant.push(format!("{} < {own}", space[last]))
        }
        Some(own) => space[last] = Axis::ragged("x", own),
        None => {}
    }
    let row = |axis: usize| Row { t, x: space[axis].to_string(), len: &lens[axis], steps };

    // For each request and each axis, the lane and whether it may lie outside.
    let mut reads = |family: Family| {
        let dice = &dice.part();
        let along = if ragged || !dice.one_in(3) { last } else { dice.below(lens.len()) };
        let family = if fits(family, &lens[along]) { family } else { Family::Flips };
        let Pattern { lanes, low } = row(along).pattern(dice, family, name, &mut graph.items);
        let other = |axis: usize| match (family, dice.signed(1)) {
            (Family::Shifts, offset @ (-1 | 1)) => (format!("({} + {offset})", space[axis]), true),
            _ => (space[axis].to_string(), false),
        };
        let read = |lane: &(String, bool)| {
            (0..lens.len()).map(|axis| if axis == along { lane.clone() } else { other(axis) }).collect_vec()
        };
        (lanes.iter().map(read).collect_vec(), low)
    };
    let (mut lanes, mut low) = reads(family);
    if !ragged && family != Family::Dense && dice.one_in(4) {
        let (others, other_low) = reads(self::family(dice, &lens[last], false));
        let first =
            dice.pick(&[format!("{t} % 2 == 0"), format!("{t} <= {}", steps / 2), format!("{t} != 2")]);
        let either = |a: &str, b: &str| {
            if a == b { a.into() } else { format!("(if {first} {{ {a} }} else {{ {b} }})") }
        };
        for (lane, other) in lanes.iter_mut().zip(others).flat_map(|(read, other)| read.iter_mut().zip(other))
        {
            *lane = (either(&lane.0, &other.0), lane.1 || other.1);
        }
        low = low.zip(other_low).map(|(low, other)| either(&low, &other));
    }

    let edges = lens
        .iter()
        .map(|_| dice.weighted(&[if family == Family::Shifts { 5 } else { 15 }, 2, 2, 1, 1]))
        .collect_vec();
    for (branch, read) in lanes.iter().enumerate() {
        let dice = &dice.part();
        let back = if !ragged && branch > 0 && dice.one_in(if family == Family::Shifts { 6 } else { 16 }) {
            dice.pick(&[2, 3, 5, 8, 9])
        } else {
            1
        };
        let mut request = Request { guards: Vec::new(), point: vec![format!("{t} - {back}")] };
        request.guards.extend((back > 1).then(|| format!("{t} >= {back}")));
        for (axis, (lane, may_leave)) in read.iter().enumerate() {
            let n = before.as_ref().filter(|_| axis == last).unwrap_or(&lens[axis].text);
            let inside = format!("{lane} >= 0 && {lane} < {n}");
            request.point.push(match edges[axis] {
                _ if !may_leave => lane.clone(),
                1 => format!("clamp({lane}, 0, {n} - 1)"),
                2 => format!("{lane} % {n}"),
                3 => format!("mirror({lane}, {n})"),
                4 if !ragged => format!("(if {inside} {{ {lane} }} else {{ {} }})", space[axis]),
                _ => {
                    request.guards.push(inside);
                    lane.clone()
                }
            });
        }
        let x = &space[last];
        match dice.weighted(&[45, 1, 1, 1]) {
            1 => request.guards.push(format!("({x} + {t}) % 3 != 0")),
            2 => request.guards.push(format!("{x} < {}", dice.below(count + 1))),
            3 => request.guards.push(format!("{} != {x}", request.point[last + 1])),
            _ => {}
        }
        graph.requests.push(request);
    }
    // Points at the edge may hold their inputs, as a boundary does.
    if dice.one_in(12) {
        graph.guard += &format!(" && {} > 0", space[last]);
    }

    (graph.fan, graph.low) = ((family == Family::Dense).then_some(count), low);
    graph.input = space.iter().map(Axis::to_string).collect();
    graph.input[last] = match selection(dice, &graph.input[last], count) {
        _ if family == Family::Slope => format!("{} % {n}", space[last]),
        (place, len) if len == count => place,
        _ => space[last].to_string(),
    };
    graph.lanes = lanes_in_all(lens, count.max(final_width));
    let widest = lens[..last].iter().map(|len| len.count).chain([count.max(final_width)]);
    graph.lane = space
        .iter()
        .zip(widest)
        .skip(1)
        .fold(space[0].to_string(), |lane, (x, len)| format!("({lane} * {len} + {x})"));

    graph.output_shape = lens[..last].iter().map(|len| len.count).chain([final_width]).collect();
    graph.output =
        [steps.to_string()].into_iter().chain((0..lens.len()).map(|axis| format!("j{axis}"))).collect();
    match dice.weighted(&[12, 1, 1, 1, 2]) {
        _ if ragged => {}
        1 => graph.output[0] = dice.below(steps + 1).to_string(),
        2 => graph.output[0] = format!("{steps} - j{last} % {}", steps.min(2) + 1),
        3 if lens.len() < 3 => {
            let kept = dice.within(1..=(steps + 1).min(5));
            graph.output = (0..=lens.len()).map(|axis| format!("j{axis}")).collect();
            graph.output[0] += &format!(" + {}", steps + 1 - kept);
            graph.output_shape.insert(0, kept);
        }
        // Snapshots, of all lanes or of a few.
        4 if lens.len() < 3 => {
            let (first, every) = (dice.below(steps / 4 + 1), dice.pick(&[steps / 2 + 1, 16, 9, 1]));
            graph.output = (0..=lens.len()).map(|axis| format!("j{axis}")).collect();
            graph.output[0] = format!("{first} + {every} * j0");
            for (own, len) in graph.output[1..].iter_mut().zip(&mut graph.output_shape) {
                if every == 1 || dice.one_in(3) {
                    let (start, most) = (dice.below((*len).max(1)), dice.within(1..=5));
                    (*own, *len) = (format!("{start} + {own}"), most.min(*len - start));
                }
            }
            graph.output_shape.insert(0, (steps - first) / every + 1);
        }
        _ => {}
    }
    graph.axes = [time.clone()].into_iter().chain(space).collect();
    graph
}

fn lanes_in_all(lens: &[Length], last: usize) -> usize {
    (lens[..lens.len() - 1].iter().map(|len| len.count).product::<usize>() * last).max(1)
}

/// A family that is not `alone` can be mixed with another.
fn family(dice: &Dice, len: &Length, alone: bool) -> Family {
    use Family::*;
    let alone = usize::from(alone);
    let all = [
        (Flips, 9),
        (Shifts, 6),
        (Halving, 4 * alone),
        (Shuffles, 10),
        (Scan, if len.count > 4096 { 20 } else { 4 }),
        (Neighbours, 3),
        (Table, 2),
        (Scattered, 2),
        (Slope, alone),
        (Dense, 2 * alone),
    ];
    all[dice.weighted(&all.map(|(family, weight)| if fits(family, len) { weight } else { 0 }))].0
}

fn fits(family: Family, len: &Length) -> bool {
    match family {
        Family::Flips | Family::Shifts | Family::Neighbours => true,
        Family::Shuffles => len.count > 1 && len.count.is_power_of_two(),
        Family::Table => (1..300).contains(&len.count),
        Family::Dense => (1..10).contains(&len.count),
        Family::Halving | Family::Scan | Family::Scattered | Family::Slope => len.count > 1,
    }
}

impl Row<'_> {
    fn pattern(&self, dice: &Dice, family: Family, name: &str, items: &mut Vec<String>) -> Pattern {
        let Row { t, x, len: Length { count, text: n }, steps } = self;
        let (h, ragged) =
            (count.next_power_of_two().ilog2().max(1) as usize, *count < 2 || !count.is_power_of_two());
        let pair = |partner: String, may_leave| Pattern {
            low: Some(format!("({x} < {partner})")),
            lanes: vec![(x.clone(), false), (partner, may_leave)],
        };
        let mut constant = |ty: String, value: String| {
            let name = format!("{}_{}", name.to_uppercase(), items.len());
            items.push(format!("const {name}: {ty} = {value};"));
            name
        };
        let bit = || match dice.below(4) {
            0 => format!("(({t} - 1) % {h})"),
            1 => format!("({} - ({t} - 1) % {h})", h - 1),
            2 => format!("(({t} * {} + {}) % {h})", dice.within(2..=5), dice.below(h)),
            _ => dice.below(h).to_string(),
        };
        match family {
            Family::Flips => {
                let k = bit();
                let mut pattern = match dice.below(8) {
                    0 => pair(format!("flip({k}, {x})"), ragged),
                    1 => pair(format!("({x} ^ (1 << {k}))"), ragged),
                    2 => pair(
                        format!("(if bit({k}, {x}) == 0 {{ {x} + 2**{k} }} else {{ {x} - 2**{k} }})"),
                        ragged,
                    ),
                    3 => pair(format!("({x} ^ (2**({k} + 1) - 1))"), ragged),
                    4 => pair(
                        format!("({x} / 2**({k} + 1) * 2**({k} + 1) + ({x} + 2**{k}) % 2**({k} + 1))"),
                        ragged,
                    ),
                    5 => Pattern {
                        lanes: vec![
                            (format!("({x} & !(1 << {k}))"), false),
                            (format!("({x} | (1 << {k}))"), ragged),
                        ],
                        low: Some(format!("(bit({k}, {x}) == 0)")),
                    },
                    6 => pair(format!("({n} - 1 - {x})"), false),
                    _ => {
                        let random = &mut dice.bulk();
                        let masks = (0..*steps).map(|_| random.usize(..1 << h)).collect_vec();
                        pair(
                            format!(
                                "({x} ^ {}[{t} - 1])",
                                constant(format!("[int; {steps}]"), format!("{masks:?}"))
                            ),
                            ragged,
                        )
                    }
                };
                for _ in 0..dice.weighted(&[8, 1, 1]) {
                    pattern.lanes.push((format!("({x} ^ {})", dice.below(1 << h)), ragged));
                }
                pattern
            }
            Family::Shifts => {
                let reach = dice.pick(&[1, 1, 2, 3, 17]);
                let tap = |i| match if i == 0 && !dice.one_in(4) { 0 } else { dice.signed(reach) } {
                    0 => (x.clone(), false),
                    offset => (format!("({x} + {offset})"), true),
                };
                Pattern { lanes: (0..1 + dice.weighted(&[1, 4, 4, 1, 1])).map(tap).collect(), low: None }
            }
            Family::Neighbours => {
                let gap = dice.pick(&["1", "1", "2", "3", &format!("2**{}", bit())]).to_owned();
                pair(
                    format!("(if ({x} / {gap} + {t}) % 2 == 0 {{ {x} + {gap} }} else {{ {x} - {gap} }})"),
                    true,
                )
            }
            Family::Halving => {
                let (ends, k) = (ragged || *steps > h, format!("min({}, {h} - {t})", dice.below(h)));
                let lanes = match dice.below(4) {
                    0 => [format!("(2 * {x})"), format!("(2 * {x} + 1)")],
                    1 => [x.clone(), format!("({x} + (({n} + 2**{t} - 1) >> {t}))")],
                    2 => [x.clone(), format!("((({n} + 2**({t} - 1) - 1) >> ({t} - 1)) - 1 - {x})")],
                    _ => [0, 1].map(|b| format!("(({x} >> {k} << ({k} + 1)) + ({b} << {k}) + {x} % 2**{k})")),
                };
                Pattern {
                    lanes: lanes.map(|lane| (lane, ends)).into(),
                    low: Some(dice.one_in(2).to_string()),
                }
            }
            Family::Shuffles => {
                let (turn, k) = (dice.pick(&["1", "2", t]), bit());
                let style = dice.below(6);
                let moved = |x: String| match style {
                    0 => format!("rotr({h}, {x}, {turn})"),
                    1 => format!("rotl({h}, {x}, {turn})"),
                    2 => format!("({x} / 2 + {x} % 2 * ({n} / 2))"),
                    3 => format!("bitrev({h}, {x})"),
                    4 => format!("rotl({k} + 1, {x}, 1)"),
                    _ => format!("({x} ^ ({x} >> 1))"),
                };
                let lanes = match dice.weighted(&[3, 2, 1]) {
                    0 => vec![x.clone(), format!("({x} ^ 1)")],
                    1 => vec![format!("({x} & -2)"), format!("({x} | 1)")],
                    _ => vec![x.clone()],
                };
                Pattern {
                    lanes: lanes.into_iter().map(|lane| (moved(lane), false)).collect(),
                    low: Some(format!("({x} % 2 == 0)")),
                }
            }
            Family::Scan => {
                let gap = format!("2**(({t} - 1) % {h})");
                let other = match dice.below(6) {
                    0 => format!("({x} - {gap})"),
                    1 => format!("({x} + {gap})"),
                    2 => format!("(if {x} & {gap} != 0 {{ ({x} ^ {gap}) | ({gap} - 1) }} else {{ -1 }})"),
                    3 => format!("({x} / {gap} * {gap} - 1)"),
                    4 => format!("({x} & -(2 * {gap}))"),
                    _ => format!("(if ({x} + 1) % (2 * {gap}) == 0 {{ {x} - {gap} }} else {{ -1 }})"),
                };
                Pattern { low: None, ..pair(other, true) }
            }
            Family::Table => {
                let random = &mut dice.bulk();
                let layer = |_| {
                    let (mut wires, mut partners) = ((0..*count).collect_vec(), (0..*count).collect_vec());
                    random.shuffle(&mut wires);
                    wires
                        .chunks_exact(2)
                        .filter(|_| random.u8(..5) > 0)
                        .for_each(|pair| partners.swap(pair[0], pair[1]));
                    partners
                };
                let layers = (*steps).min(4);
                let table = constant(
                    format!("[int; {layers}, {count}]"),
                    format!("{:?}", (0..layers).map(layer).collect_vec()),
                );
                pair(format!("{table}[({t} - 1) % {layers}, {x}]"), false)
            }
            Family::Scattered => {
                let lane = |_| match dice.below(5) {
                    0 => x.clone(),
                    1 => format!("(({x} * {} + {t}) % {n})", dice.within(2..=7)),
                    2 => format!("({x} * {x} % {n})"),
                    3 => format!("({x} / {})", dice.within(2..=5)),
                    _ => dice.below(*count).to_string(),
                };
                Pattern {
                    lanes: (0..dice.within(1..=3)).map(lane).map(|lane| (lane, false)).collect(),
                    low: None,
                }
            }
            Family::Slope => {
                let lanes = (0..dice.within(2..=3)).map(|_| (format!("({x} + {})", dice.signed(2)), true));
                Pattern { lanes: lanes.collect(), low: None }
            }
            Family::Dense => Pattern { lanes: vec![("b".into(), true)], low: None },
        }
    }
}
