//! What a plan of ranks sends, and an estimate of how long that takes.

use std::fmt;

use dda_mpi::{ColumnId, Fill, Layout, Op, Overlap, Plan, REQUEST_LANES};
use itertools::{Itertools, iproduct};

use crate::Spread;

/// A message takes the latency, and then its bytes over the bandwidth.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Network {
    pub latency_seconds: f64,
    pub bytes_per_second: f64,
}

impl Default for Network {
    /// Roughly that of a cluster with links of 100 Gbit/s.
    fn default() -> Self {
        Network { latency_seconds: 2e-6, bytes_per_second: 1e10 }
    }
}

/// It displays as the text of `dda plan`.
#[derive(Clone, Debug)]
pub struct Report {
    pub ranks: usize,
    pub network: Network,
    pub phases: Vec<Phase>,
    pub notes: Vec<String>,
}

/// Something that all the ranks do, perhaps many times.
#[derive(Clone, Debug)]
pub struct Phase {
    /// `compute`, `exchange`, `slices`, `halos` or `requests`; or `copy`, if nothing leaves its rank.
    pub kind: &'static str,
    pub title: String,
    pub repeat: u64,
    /// Whether a fixed point can end the repeats.
    pub settles: bool,
    /// That of one repeat.
    pub traffic: Traffic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub rounds: u64,
    /// All that passes between ranks.
    pub bytes: u128,
    /// What the rank that receives most does, and the messages and reductions that it waits for.
    pub busiest_bytes: u128,
    pub waits: u128,
    /// Whether some of it is requests, which are taken to go evenly to all ranks.
    pub estimated: bool,
}

impl Traffic {
    /// That of this and then another, so many times.
    fn and(self, other: Traffic, times: u64) -> Traffic {
        Traffic {
            rounds: self.rounds.saturating_add(other.rounds.saturating_mul(times)),
            bytes: self.bytes + other.bytes * u128::from(times),
            busiest_bytes: self.busiest_bytes + other.busiest_bytes * u128::from(times),
            waits: self.waits + other.waits * u128::from(times),
            estimated: self.estimated || other.estimated,
        }
    }

    pub fn seconds(self, network: Network) -> f64 {
        self.waits as f64 * network.latency_seconds + self.busiest_bytes as f64 / network.bytes_per_second
    }
}

impl Spread {
    pub fn report(&self, network: Network) -> Report {
        let phase = |(op, title): (&Op, &String)| {
            let (body, repeat, settles) = match op {
                Op::Reserve(_) => return None,
                Op::Repeat(repeat) => (&repeat.body[..], repeat.times, repeat.settles.is_some()),
                op => (std::slice::from_ref(op), 1, false),
            };
            let mut traffic =
                body.iter().fold(Traffic::default(), |all, op| all.and(traffic(&self.plan, op), 1));
            traffic.waits += if settles { reduction(&self.plan) } else { 0 };
            let kind = body.iter().find_map(|op| match op {
                Op::Exchange(_) => Some(if traffic.rounds == 0 { "copy" } else { "exchange" }),
                Op::Slices { .. } => Some("slices"),
                Op::Halos(_) => Some("halos"),
                Op::Request { .. } | Op::Supply { .. } => Some("requests"),
                _ => None,
            });
            Some(Phase { kind: kind.unwrap_or("compute"), title: title.clone(), repeat, settles, traffic })
        };
        let phases = self.plan.ops.iter().zip(&self.titles).filter_map(phase).collect();
        Report { ranks: self.plan.ranks, network, phases, notes: self.notes.clone() }
    }
}

fn traffic(plan: &Plan, op: &Op) -> Traffic {
    let moved = |pairs: &[(ColumnId, ColumnId)], fill, slice: Option<usize>| {
        let layouts = pairs
            .iter()
            .into_group_map_by(|(from, to)| [from, to].map(|column| plan.columns[column.0].layout));
        let all = layouts.into_iter().fold(Traffic::default(), |all, ([from, to], pairs)| {
            let (to, slice) = (&plan.layouts[to], slice.map(|slice| plan.layouts[to].slice(slice)));
            let (elements, busiest, peers) =
                elements_moved(&plan.layouts[from], slice.as_ref().unwrap_or(to), fill, plan.ranks);
            let size: u128 = pairs.iter().map(|pair| plan.element_bytes(pair.0) as u128).sum();
            let waits = (peers + reduction(plan)) * pairs.len() as u128;
            all.and(
                Traffic {
                    bytes: elements * size,
                    busiest_bytes: busiest * size,
                    waits,
                    ..Traffic::default()
                },
                1,
            )
        });
        Traffic { rounds: (all.bytes > 0).into(), ..all }
    };
    match op {
        Op::Exchange(pairs) => moved(pairs, Fill::All, None),
        Op::Slices { layout, pairs, .. } => (0..plan.layouts[*layout].slice_count())
            .fold(Traffic::default(), |all, slice| all.and(moved(pairs, Fill::All, Some(slice)), 1)),
        Op::Halos(columns) => {
            moved(&columns.iter().map(|&column| (column, column)).collect_vec(), Fill::Halos, None)
        }
        Op::Request { index, pairs } | Op::Supply { index, pairs } => {
            let (lanes, ranks) = (plan.layout(*index), plan.ranks as u128);
            let size = pairs.iter().map(|pair| plan.element_bytes(pair.0)).sum::<usize>() + size_of::<u64>();
            let remote = |lanes: usize| lanes as u128 * size as u128 * (ranks - 1) / ranks;
            let messages =
                lanes.part_len(0).div_ceil(REQUEST_LANES) as u128 * (ranks - 1) * (2 + pairs.len() as u128);
            let (bytes, busiest_bytes) = (remote(lanes.shape.iter().product()), remote(lanes.part_len(0)));
            Traffic { rounds: 1, bytes, busiest_bytes, waits: messages + reduction(plan), estimated: true }
        }
        _ => Traffic::default(),
    }
}

/// The latencies that a reduction takes.
fn reduction(plan: &Plan) -> u128 {
    plan.ranks.next_power_of_two().ilog2().into()
}

/// The elements that change ranks, the most that one rank gets, and from how many others it does.
fn elements_moved(from: &Layout, to: &Layout, fill: Fill, ranks: usize) -> (u128, u128, u128) {
    let overlap = Overlap::new(from, to, fill);
    let between = |sender, receiver| {
        iproduct!(from.parts_of(sender), to.parts_of(receiver)).map(|(from, to)| overlap.count(from, to))
    };
    let wanted = |rank| to.parts_of(rank).map(|part| overlap.wanted(part)).sum::<usize>();
    let received =
        (0..ranks).map(|rank| (wanted(rank) - between(rank, rank).sum::<usize>()) as u128).collect_vec();
    let busiest = received.iter().position_max().expect("there is a rank");
    let peers = (0..ranks).filter(|&rank| rank != busiest && between(rank, busiest).any(|count| count > 0));
    (received.iter().sum(), received[busiest], peers.count() as u128)
}

impl Report {
    /// That of a run which reaches no fixed point.
    pub fn total(&self) -> Traffic {
        self.phases.iter().fold(Traffic::default(), |all, phase| all.and(phase.traffic, phase.repeat))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = self.total();
        let counted =
            |number: u64, noun: &str| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
        let bytes =
            |traffic: Traffic| format!("{}{}", if traffic.estimated { "about " } else { "" }, traffic.bytes);
        writeln!(
            f,
            "{}, {}, {} bytes between ranks",
            counted(self.ranks as u64, "rank"),
            counted(total.rounds, "round"),
            bytes(total)
        )?;
        writeln!(f, "\n{:<8}  {:>8}  {:>16}  of", "phase", "times", "bytes each")?;
        for Phase { kind, title, repeat, settles, traffic } in &self.phases {
            let bytes = if traffic.rounds == 0 { String::new() } else { bytes(*traffic) };
            let settles = if *settles { ", until nothing changes" } else { "" };
            writeln!(f, "{kind:<8}  {repeat:>8}  {bytes:>16}  {title}{settles}")?;
        }
        writeln!(
            f,
            "\nestimate: {:.3} ms of communication, at a latency of {} us and {} GB/s to each rank",
            total.seconds(self.network) * 1e3,
            (self.network.latency_seconds * 1e6) as f32,
            (self.network.bytes_per_second / 1e9) as f32
        )?;
        self.notes.iter().try_for_each(|note| writeln!(f, "note: {note}"))
    }
}
