//! Proofs and searches, against running every input.

use dda_network::{Comparator, Network};
use dda_verify::{Circuit, Claim, Method, Outcome, WORK, Wiring};
use fastrand::Rng;
use itertools::Itertools;

fn network(wires: usize, pairs: impl IntoIterator<Item = (usize, usize)>) -> Network {
    Network { wires, comparators: pairs.into_iter().map(|(min, max)| Comparator { min, max }).collect() }
}

/// Runs a network, and notes for each comparator each order in which its keys arrive.
fn run(network: &Network, input: &[bool], orders: &mut [[bool; 2]]) -> Vec<bool> {
    let mut wires = input.to_vec();
    for (ends, seen) in network.comparators.iter().zip(orders) {
        let (a, b) = (wires[ends.min], wires[ends.max]);
        seen[usize::from(a)] |= a != b;
        (wires[ends.min], wires[ends.max]) = (a & b, a | b);
    }
    wires
}

/// The claim as its words say, for a result as long as the input.
fn holds(claim: &Claim, input: &[bool], result: &[bool]) -> bool {
    let sorted = input.iter().copied().sorted().collect_vec();
    let ones = |keys: &[bool], set: &[usize]| set.iter().unique().filter(|&&wire| keys[wire]).count();
    match claim {
        Claim::Sorts => result == sorted,
        Claim::Selects(sets) => sets.iter().all(|set| ones(result, set) == ones(&sorted, set)),
    }
}

fn decide(network: &Network, claim: &Claim, work: u64) -> Outcome {
    let goal = claim.about(&Circuit::from(network)).unwrap();
    let outcome = goal.decide(work);
    if let Outcome::Refuted(input) = &outcome {
        let result = run(network, input, &mut vec![[false; 2]; network.comparators.len()]);
        assert!(!holds(claim, input, &result), "{network:?} is right on {input:?}");
    }
    outcome
}

fn bitonic(height: u32) -> Network {
    let steps = (1..=height).flat_map(|stage| (0..stage).rev().map(move |row| (stage, 1 << row)));
    let pairs = steps.cartesian_product(0..1usize << height).filter(|((_, gap), i)| i & gap == 0);
    network(
        1 << height,
        pairs.map(|((stage, gap), i)| if i >> stage & 1 == 0 { (i, i + gap) } else { (i + gap, i) }),
    )
}

fn transposition(n: usize, phases: usize) -> Network {
    network(n, (0..phases).flat_map(|phase| (phase % 2..n - 1).step_by(2)).map(|i| (i, i + 1)))
}

#[test]
fn verdicts_agree_with_running_every_input() {
    let mut rng = Rng::with_seed(1);
    let mut proved = 0;
    for _ in 0..400 {
        let n = rng.usize(2..=12);
        let reach = if rng.bool() { 1 } else { n };
        let pair = |_| {
            let low = rng.usize(0..n - 1);
            let high = rng.usize(low + 1..n.min(low + reach + 1));
            if rng.u8(..) == 0 { (high, low) } else { (low, high) }
        };
        let network = network(n, (0..2 * n * n).map(pair).collect_vec());
        let set = (0..rng.usize(1..=n)).map(|_| rng.usize(0..n)).collect();
        let claim = if rng.bool() { Claim::Sorts } else { Claim::Selects(vec![set]) };

        let mut orders = vec![[false; 2]; network.comparators.len()];
        let mut inputs = std::iter::repeat_n([false, true], n).multi_cartesian_product();
        let holds = inputs.all(|input| holds(&claim, &input, &run(&network, &input, &mut orders)));
        match decide(&network, &claim, 1 << 22) {
            Outcome::Proved { redundant, .. } => {
                assert!(holds, "{network:?} {claim:?}");
                assert_eq!(redundant, orders.iter().positions(|seen| *seen != [true; 2]).collect_vec());
                proved += 1;
            }
            outcome => assert!(!holds && matches!(outcome, Outcome::Refuted(_)), "{network:?} {outcome:?}"),
        }
    }
    assert!((100..390).contains(&proved), "{proved}");
}

#[test]
fn large_sorters_are_proved() {
    let proved = |method| Outcome::Proved { method, redundant: Vec::new() };
    assert_eq!(decide(&bitonic(8), &Claim::Sorts, WORK), proved(Method::States(129 * 129)));
    assert_eq!(decide(&transposition(256, 256), &Claim::Sorts, WORK), proved(Method::Neighbours));
    assert!(matches!(decide(&transposition(256, 255), &Claim::Sorts, WORK), Outcome::Refuted(_)));
}

#[test]
fn a_sorter_that_lacks_a_comparator_of_its_last_merge_is_refuted() {
    let whole = bitonic(7);
    for index in (whole.comparators.len() - 7 * 64..whole.comparators.len()).step_by(13) {
        let mut broken = whole.clone();
        broken.comparators.remove(index);
        assert!(matches!(decide(&broken, &Claim::Sorts, WORK), Outcome::Refuted(_)), "{index}");
    }
}

#[test]
fn a_search_that_finds_nothing_is_no_proof() {
    assert!(matches!(decide(&bitonic(7), &Claim::Sorts, 1 << 16), Outcome::Unknown { tried: 512 }));
}

#[test]
fn a_sorter_is_wired_with_every_comparator_facing_one_way() {
    let wiring = Wiring::of(&Circuit::from(&bitonic(4))).unwrap().by_outputs();
    assert!(wiring.network.comparators.iter().all(|ends| ends.min < ends.max));
    assert!(wiring.inputs.is_sorted());
    assert!(matches!(decide(&wiring.network, &Claim::Sorts, WORK), Outcome::Proved { .. }));
}

#[test]
fn wiring_keeps_the_function() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..200 {
        let pairs = (0..8).map(|_| (rng.usize(0..6), rng.usize(0..6))).filter(|(a, b)| a != b);
        let original = network(6, pairs.collect_vec());
        let Wiring { network, inputs, .. } = Wiring::of(&Circuit::from(&original)).unwrap().by_outputs();
        let orders = &mut [[false; 2]; 8];
        for keys in std::iter::repeat_n([false, true], 6).multi_cartesian_product() {
            let mut entered = keys.clone();
            inputs.iter().zip(&keys).for_each(|(&wire, &key)| entered[wire] = key);
            assert_eq!(run(&network, &entered, orders), run(&original, &keys, orders));
        }
    }
}
