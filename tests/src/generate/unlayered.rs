//! DDAs in which no axis is time: the tables of dynamic programming, passes over a grid, and irregular graphs.

use itertools::Itertools;

use super::Dice;
use super::graph::{Axis, Graph, Length, Request};

/// Each cell of a table requests cells a short way back, so that a wavefront crosses it.
pub fn table(dice: &Dice, lens: &[Length], budget: usize) -> Graph {
    let (dice, mut lens) = (&dice.part(), lens.to_vec());
    let given = lens.len();
    if given == 1 {
        let count = dice.within(1..=(budget / lens[0].count).clamp(2, 150));
        lens.push(Length { count, text: count.to_string() });
    }
    // A third axis may hold states, each of which requests the one before it in the same cell.
    let has_states = dice.one_in(if given == 3 { 2 } else { 5 });
    if has_states && given < 3 {
        let count = dice.within(2..=3);
        lens.push(Length { count, text: count.to_string() });
    }
    let axes = ["u", "v", "w"]
        .iter()
        .zip(&lens)
        .map(|(name, len)| Axis::new(dice, name, &len.text, 3))
        .collect_vec();
    let (u, v) = (&axes[0], &axes[1]);
    let (shape, below, above) = (dice.weighted(&[4, 1, 2]), dice.below(5), dice.below(5));
    let region = |u: &str, v: &str| match shape {
        0 => None,
        1 => Some(format!("{v} <= {u}")),
        _ => Some(format!("{u} - {v} <= {below} && {v} - {u} <= {above}")),
    };

    let mut graph = Graph { guard: "true".into(), ..Graph::default() };
    let framed = dice.one_in(2);
    if framed {
        graph.guard = axes.iter().map(|axis| format!("{axis} > 0")).join(" && ");
    }
    let mut slant = 1;
    for _ in 0..dice.within(1..=4) {
        let dice = &dice.part();
        let steps = [[1, 0, 0], [0, 1, 0], [1, 1, 1], [1, -1, 0], [0, 2, 1], [2, 1, 0], [1, -3, 0]];
        let step = steps[dice.weighted(&[5, 5, 5, 2, 1, 1, 1])];
        slant = slant.max(1 - step[1]);
        let mut point = axes.iter().zip(step).map(|(axis, back)| format!("({axis} - {back})")).collect_vec();
        let mut near = framed && step.iter().all(|back| (0..=1).contains(back));
        // As in a knapsack, how far back may depend on the row.
        if step[0] == 1 && dice.one_in(8) {
            (point[1], near) = (format!("({v} - {u} * 7 % 5)"), false);
        }
        let inside =
            point.iter().zip(&lens).map(|(place, len)| format!("{place} >= 0 && {place} < {}", len.text));
        let guards = inside.filter(|_| !near).chain(region(&point[0], &point[1])).collect();
        graph.requests.push(Request { guards, point });
    }

    // As in substitution, a cell of a triangle may request one on the diagonal.
    if shape == 1 && dice.one_in(2) {
        let mut point = axes.iter().map(Axis::to_string).collect_vec();
        point[..2].fill(format!("({v} - 1)"));
        graph.requests.push(Request { guards: vec![format!("{v} > 0")], point });
    }

    let states = if has_states { lens[2].count } else { 1 };
    let state = has_states.then(|| {
        let (w, mut point) = (&axes[2], axes.iter().map(Axis::to_string).collect_vec());
        let (state, back) =
            if dice.one_in(2) { (format!("({states} - 1 - {w})"), -1) } else { (w.to_string(), 1) };
        point[2] = format!("({w} - {back})");
        graph.requests.push(Request { guards: vec![format!("{state} > 0")], point });
        state
    });

    graph.invariant.extend(region(&u.to_string(), &v.to_string()));
    graph.input = axes[..given].iter().map(Axis::to_string).collect();
    if given == 1 && dice.one_in(2) {
        graph.input[0] = format!("({u} + {v}) % {}", lens[0].text);
    }
    let depth = lens.get(2).map_or(1, |len| len.count);
    let w = axes.get(2).map_or("0".into(), Axis::to_string);
    graph.clock = format!("({} * {u} + {v})", slant + dice.below(2) as i64);
    if let Some(state) = state {
        graph.clock = format!("({states} * {} + {state})", graph.clock);
    }
    (graph.lane, graph.lanes) =
        (format!("({} * {depth} + {w})", dice.pick(&[u, v])), lens[0].count.max(lens[1].count) * depth);
    let ends = lens.iter().map(|len| (len.count - 1).to_string());
    (graph.output, graph.output_shape) = match dice.below(3) {
        _ if shape > 0 => {
            let diagonal = lens.iter().map(|len| len.count).min().unwrap_or(1);
            (vec!["j0".into(); lens.len()], vec![diagonal])
        }
        0 => (ends.collect(), Vec::new()),
        1 => (["j0".into()].into_iter().chain(ends.skip(1)).collect(), vec![lens[0].count]),
        _ => (
            (0..lens.len()).map(|axis| format!("j{axis}")).collect(),
            lens.iter().map(|len| len.count).collect(),
        ),
    };
    graph.axes = axes;
    graph
}

/// Each pass over a grid starts from the one before, and runs along or across it in a direction of its own.
pub fn passes(dice: &Dice, lens: &[Length], budget: usize) -> Graph {
    let (dice, cells) = (&dice.part(), lens.iter().map(|len| len.count).product::<usize>());
    let count = dice.within(2..=(budget / cells).clamp(2, 7));
    let pass = Axis::new(dice, "t", count, 3);
    let space = ["u", "v", "w"].iter().zip(lens).map(|(name, len)| Axis::new(dice, name, &len.text, 3));
    let space = space.collect_vec();
    let own = space.iter().map(Axis::to_string).collect_vec();
    let mut graph = Graph { guard: "true".into(), clock: "0".into(), lane: "0".into(), ..Graph::default() };

    let (mut before, along) = (own.clone(), dice.below(lens.len()));
    match dice.below(4) {
        1 => before[along] = format!("({} - 1 - {})", lens[along].text, own[along]),
        2 => before[along] = format!("max({} - 1, 0)", own[along]),
        3 if lens[0].count == lens[along].count => before.swap(0, along),
        _ => {}
    }
    let point = [vec![format!("({pass} - 1)")], before].concat();
    graph.requests.push(Request { guards: vec![format!("{pass} > 0")], point });
    for (axis, len) in lens.iter().enumerate() {
        let dice = &dice.part();
        let signs = (0..count).map(|_| dice.pick(&[1, -1, 0])).collect_vec();
        let arms = signs.iter().enumerate().map(|(pass, sign)| format!("{pass} => {sign},")).join(" ");
        let sign = format!("(match {pass} {{ {arms} _ => 0 }})");
        let mut point = [vec![pass.to_string()], own.clone()].concat();
        point[1 + axis] = format!("({} - {} * {sign})", own[axis], dice.pick(&[1, 1, 2]));
        let guard = format!("{sign} != 0 && {0} >= 0 && {0} < {1}", point[1 + axis], len.text);
        graph.requests.push(Request { guards: vec![guard], point });
        graph.clock += &format!(" + {sign} * {}", own[axis]);
        graph.lane = format!("({} * {} + {})", graph.lane, len.text, own[axis]);
    }
    graph.clock =
        format!("({pass} * {} + {})", 2 * lens.iter().map(|len| len.count).sum::<usize>(), graph.clock);
    graph.output =
        [(count - 1).to_string()].into_iter().chain((0..lens.len()).map(|axis| format!("j{axis}"))).collect();
    if dice.one_in(4) {
        graph.output[0] = format!("j0 % {count}");
    }
    (graph.lanes, graph.output_shape) = (cells, lens.iter().map(|len| len.count).collect());
    (graph.input, graph.axes) = (own, [vec![pass], space].concat());
    graph
}

/// Numbered points, each of which requests some that come before it.
pub fn irregular(dice: &Dice, name: &str, len: &Length) -> Graph {
    let dice = &dice.part();
    let count = len.count + dice.below(200);
    let (axis, inputs) = (Axis::new(dice, "i", count, 2), dice.within(1..=len.count));
    let mut graph = Graph { guard: format!("{axis} >= {inputs}"), ..Graph::default() };
    for branch in 0..dice.within(1..=3) {
        let dice = &dice.part();
        let earlier = match dice.weighted(&[2, 2, 2, 2, 2, usize::from(count < 400)]) {
            0 => format!("{axis} / 2"),
            1 => format!("max({axis} - {}, 0)", dice.within(1..=40)),
            2 => format!("({axis} & ({axis} - 1))"),
            3 => format!("({axis} * {axis} * 31 + {}) % 1009 % {axis}", dice.below(100)),
            4 => format!("clamp(2 * {axis} - {count} - {branch}, 0, {axis} - 1)"),
            _ => {
                let (random, table) = (&mut dice.bulk(), format!("{}_{branch}", name.to_uppercase()));
                let parents = (0..count).map(|i| random.usize(..i.max(1))).collect_vec();
                graph.items.push(format!("const {table}: [int; {count}] = {parents:?};"));
                format!("{table}[{axis}]")
            }
        };
        let guards = dice.one_in(3).then(|| format!("{axis} % {} != {branch}", dice.within(2..=5)));
        graph.requests.push(Request { guards: guards.into_iter().collect(), point: vec![earlier] });
    }
    if dice.one_in(6) {
        graph.fan = Some(dice.pick(&[3, 12, 40]));
        graph.requests =
            vec![Request { guards: vec![format!("b < {axis}")], point: vec![format!("{axis} - 1 - b")] }];
    }
    let kept = dice.pick(&[count, len.count, 1]);
    (graph.output, graph.output_shape) = (vec![format!("j0 + {}", count - kept)], vec![kept]);
    graph.input = vec![format!("{axis} % {}", len.text)];
    (graph.clock, graph.lane, graph.lanes) = (axis.to_string(), format!("({axis} % 3)"), 3);
    graph.axes = vec![axis];
    graph
}
