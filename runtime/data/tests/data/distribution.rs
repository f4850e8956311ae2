use dda_abi::Scalar;
use dda_data::{Distribution, Distribution::*, Keys};

fn keys(distribution: Distribution, count: usize, parts: u16) -> Vec<u32> {
    let keys = Keys { parts: parts.try_into().unwrap(), ..Keys::new(distribution, 7) };
    keys.tensor(Scalar::U32, vec![count]).unwrap().as_slice().to_vec()
}

/// Which of so many equal ranges each key is in.
fn ranges(keys: Vec<u32>, parts: u64) -> Vec<u64> {
    keys.into_iter().map(|key| (u64::from(key) * parts) >> 31).collect()
}

#[test]
fn blocks_are_drawn_from_their_ranges() {
    assert_eq!(ranges(keys(Bucket, 8, 2), 2), [0, 0, 1, 1, 0, 0, 1, 1]);
    assert_eq!(ranges(keys(Bucket, 10, 3), 3), [0, 0, 1, 2, 0, 1, 2, 0, 1, 2]);
    assert_eq!(ranges(keys(Staggered, 8, 4), 4), [1, 1, 3, 3, 0, 0, 2, 2]);
    assert_eq!(ranges(keys(Staggered, 6, 5), 5), [1, 1, 3, 0, 2, 4]);
}

#[test]
fn ordered_keys_are_in_order() {
    let mut sorted = keys(Sorted, 100_001, 128);
    assert!(sorted.is_sorted() && sorted[0] < 1 << 16 && sorted[100_000] >> 16 == 0x7fff);
    sorted.reverse();
    assert_eq!(keys(Reversed, 100_001, 128), sorted);
    assert_eq!(keys(Zero, 3, 128), [0; 3]);
}

#[test]
fn random_keys_have_the_right_mean_and_spread() {
    for (distribution, variance) in [(Uniform, 1.0 / 12.0), (Gaussian, 1.0 / 48.0)] {
        let keys = keys(distribution, 200_000, 128);
        let centred = || keys.iter().map(|&key| f64::from(key) / 2f64.powi(31) - 0.5);
        assert!((centred().sum::<f64>() / 2e5).abs() < 0.003);
        assert!((centred().map(|key| key * key).sum::<f64>() / 2e5 / variance - 1.0).abs() < 0.02);
    }
}

#[test]
fn a_seed_fixes_the_keys() {
    // The first outputs of SplitMix64 from a state of 0, as published with it.
    let first = Keys::new(Uniform, 0).tensor(Scalar::U64, vec![2]).unwrap();
    assert_eq!(first.as_slice::<u64>(), [0xe220_a839_7b1d_cdaf >> 33, 0x6e78_9e6a_a1b9_65f4 >> 33]);
    assert_ne!(Keys::new(Uniform, 1).tensor(Scalar::U64, vec![2]).unwrap(), first);
}

#[test]
fn every_type_comes_in_every_distribution_and_length() {
    for scalar in Scalar::ALL {
        for (distribution, count) in Distribution::ALL.into_iter().flat_map(|d| [(d, 0), (d, 1), (d, 129)]) {
            assert_eq!(Keys::new(distribution, 1).tensor(scalar, vec![count]).unwrap().len(), count);
        }
    }
}

#[test]
fn keys_reach_the_top_of_a_narrow_type_and_2_to_the_31_in_a_wide_one() {
    let top = |scalar| {
        let text = crate::text(&Keys::new(Reversed, 1).tensor(scalar, vec![1 << 16]).unwrap());
        text.split(' ').next().unwrap().parse::<f64>().unwrap()
    };
    let narrow = [Scalar::I8, Scalar::U8, Scalar::I16, Scalar::U16];
    assert_eq!(narrow.map(top), [127.0, 255.0, 32767.0, 65535.0]);
    assert!((65000.0..65536.0).contains(&top(Scalar::F16)));
    assert!(
        [Scalar::BF16, Scalar::F32, Scalar::I64]
            .iter()
            .all(|&wide| (2.1e9..2147483648.0).contains(&top(wide)))
    );
}
