//! Vectors of 32-bit and 64-bit words, for AVX2 and AVX-512.

use std::arch::x86_64::*;
use std::array;
use std::marker::PhantomData;
use std::mem::transmute;

use bytemuck::cast;

use super::{Loops, Vector, merge, partition};
use crate::order::Word;

pub fn loops<W: Word>(vector_bytes: usize) -> Option<Loops<W>> {
    macro_rules! loops {
        ($Vector:ident, $($feature:tt),+) => {{
            $(#[target_feature(enable = $feature)])+
            fn partition<W: Word>(words: &mut [W], pivot: W) -> usize {
                // SAFETY: this function has the vector's instructions.
                unsafe { partition::partition::<$Vector<W>>(words, pivot) }
            }
            $(#[target_feature(enable = $feature)])+
            fn deal<W: Word>(words: &[W], gap: &mut [W], pivot: W) -> usize {
                // SAFETY: as above.
                unsafe { partition::deal::<$Vector<W>>(words, gap, pivot) }
            }
            $(#[target_feature(enable = $feature)])+
            fn merge<W: Word>(a: &[W], b: &[W], merged: &mut [W]) {
                // SAFETY: as above.
                unsafe { merge::merge::<$Vector<W>, 4>(a, b, merged) }
            }
            let usable = vector_bytes >= size_of::<$Vector<W>>() $(&& is_x86_feature_detected!($feature))+;
            usable.then_some(Loops { partition: partition::<W>, deal: deal::<W>, merge: merge::<W> })
        }};
    }
    if const { size_of::<W>() < 4 } {
        return None;
    }
    loops!(Avx512, "avx512f", "popcnt").or(loops!(Avx2, "avx2", "popcnt"))
}

#[inline(always)]
pub fn prefetch<T>(place: *const T) {
    // SAFETY: every x86-64 has the instruction, and it may be given any address.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(place.cast()) }
}

/// Evaluates the instructions for 32-bit words or those for 64-bit ones, in a method of a vector.
macro_rules! by_width {
    ($narrow:expr, $wide:expr $(,)?) => {
        // SAFETY: a vector exists, or the caller vouches that one may, so the machine has its instructions.
        unsafe { if size_of::<W>() == 4 { $narrow } else { $wide } }
    };
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Avx512<W>(__m512i, PhantomData<W>);

impl<W> From<__m512i> for Avx512<W> {
    #[inline(always)]
    fn from(register: __m512i) -> Self {
        Avx512(register, PhantomData)
    }
}

impl<W: Word> Avx512<W> {
    #[inline(always)]
    fn above(self, other: Self) -> u16 {
        by_width!(_mm512_cmpgt_epi32_mask(self.0, other.0), _mm512_cmpgt_epi64_mask(self.0, other.0).into())
    }
}

impl<W: Word> Vector for Avx512<W> {
    type Word = W;

    #[inline(always)]
    unsafe fn splat(word: W) -> Self {
        by_width!(_mm512_set1_epi32(word.into() as i32), _mm512_set1_epi64(word.into())).into()
    }

    /// Sixteen lanes are too many for a table. The form of `compress` that zeroes the other lanes is not
    /// used, since on AMD's cores it waits for whatever last wrote its register.
    #[inline(always)]
    fn arrange(self, pivot: Self) -> (Self, usize) {
        let below = pivot.above(self);
        let arranged = by_width!(
            {
                let others = Self::from(_mm512_mask_compress_epi32(self.0, !below, self.0)).flip(15);
                _mm512_mask_compress_epi32(others.0, below, self.0)
            },
            _mm512_permutexvar_epi64(_mm512_cvtepu8_epi64(picks(below as u8)), self.0),
        );
        (arranged.into(), below.count_ones() as usize)
    }

    #[inline(always)]
    fn count_above(self, other: Self) -> usize {
        self.above(other).count_ones() as usize
    }

    #[inline(always)]
    fn min_max(self, other: Self) -> (Self, Self) {
        let (a, b) = (self.0, other.0);
        by_width!(
            (_mm512_min_epi32(a, b).into(), _mm512_max_epi32(a, b).into()),
            (_mm512_min_epi64(a, b).into(), _mm512_max_epi64(a, b).into()),
        )
    }

    #[inline(always)]
    fn flip(self, bits: usize) -> Self {
        let picks = |bits: usize| {
            // SAFETY: any 64 bytes are a register.
            unsafe { transmute::<[u32; 16], __m512i>(array::from_fn(|part| (part ^ bits) as u32)) }
        };
        by_width!(
            _mm512_permutexvar_epi32(picks(bits), self.0),
            _mm512_permutexvar_epi32(picks(2 * bits), self.0)
        )
        .into()
    }

    #[inline(always)]
    fn blend(self, other: Self, bit: usize) -> Self {
        let lanes = !(u16::MAX / ((1 << bit) + 1));
        by_width!(
            _mm512_mask_blend_epi32(lanes, self.0, other.0),
            _mm512_mask_blend_epi64(lanes as u8, self.0, other.0),
        )
        .into()
    }
}

/// It moves a 64-bit word as two 32-bit parts.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Avx2<W>(__m256i, PhantomData<W>);

impl<W> From<__m256i> for Avx2<W> {
    #[inline(always)]
    fn from(register: __m256i) -> Self {
        Avx2(register, PhantomData)
    }
}

impl<W: Word> Avx2<W> {
    const PARTS: usize = size_of::<W>().div_ceil(4);

    /// All the bits of each lane in which it is the greater.
    #[inline(always)]
    fn above(self, other: Self) -> __m256i {
        by_width!(_mm256_cmpgt_epi32(self.0, other.0), _mm256_cmpgt_epi64(self.0, other.0))
    }

    /// A bit for each part of those lanes.
    #[inline(always)]
    fn parts_above(self, other: Self) -> u8 {
        // SAFETY: a vector exists, so the machine has its instructions.
        unsafe { _mm256_movemask_ps(cast(self.above(other))) as u8 }
    }

    #[inline(always)]
    fn permute(self, parts: __m256i) -> Self {
        // SAFETY: as above.
        unsafe { _mm256_permutevar8x32_epi32(self.0, parts) }.into()
    }

    #[inline(always)]
    fn select(self, other: Self, lanes: __m256i) -> Self {
        // SAFETY: as above.
        unsafe { _mm256_blendv_epi8(self.0, other.0, lanes) }.into()
    }
}

impl<W: Word> Vector for Avx2<W> {
    type Word = W;

    #[inline(always)]
    unsafe fn splat(word: W) -> Self {
        by_width!(_mm256_set1_epi32(word.into() as i32), _mm256_set1_epi64x(word.into())).into()
    }

    #[inline(always)]
    fn arrange(self, pivot: Self) -> (Self, usize) {
        let below = pivot.parts_above(self);
        // SAFETY: a vector exists, so the machine has its instructions.
        let parts = unsafe { _mm256_cvtepu8_epi32(picks(below)) };
        (self.permute(parts), below.count_ones() as usize / Self::PARTS)
    }

    #[inline(always)]
    fn count_above(self, other: Self) -> usize {
        self.parts_above(other).count_ones() as usize / Self::PARTS
    }

    #[inline(always)]
    fn min_max(self, other: Self) -> (Self, Self) {
        by_width!((_mm256_min_epi32(self.0, other.0).into(), _mm256_max_epi32(self.0, other.0).into()), {
            let swapped = self.above(other);
            (self.select(other, swapped), other.select(self, swapped))
        })
    }

    #[inline(always)]
    fn flip(self, bits: usize) -> Self {
        self.permute(cast(array::from_fn::<u32, 8, _>(|part| (part ^ (bits * Self::PARTS)) as u32)))
    }

    #[inline(always)]
    fn blend(self, other: Self, bit: usize) -> Self {
        self.select(
            other,
            cast(array::from_fn::<i32, 8, _>(|part| -i32::from(part & (bit * Self::PARTS) != 0))),
        )
    }
}

/// A byte for each of eight places: the numbers of the mask's set bits, and then those of the others.
#[inline(always)]
fn picks(mask: u8) -> __m128i {
    static TABLE: [u64; 256] = {
        let mut table = [0; 256];
        let mut entry = 0;
        while entry < 256 * 8 {
            let (mask, bit) = (entry / 8, entry % 8);
            let set_before = (mask & ((1usize << bit) - 1)).count_ones() as usize;
            let place =
                if mask >> bit & 1 == 1 { set_before } else { mask.count_ones() as usize + bit - set_before };
            table[mask] |= (bit as u64) << (8 * place);
            entry += 1;
        }
        table
    };
    cast([TABLE[usize::from(mask)], 0])
}
