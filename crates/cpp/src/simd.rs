//! Sixteen bytes at a time, with SSE2 where there is any and plain arrays elsewhere. A test gives a
//! byte of all ones in each lane where it holds.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod sse2 {
    use std::arch::x86_64::*;

    #[derive(Clone, Copy)]
    pub struct Lanes(__m128i);

    // SAFETY, throughout: every x86-64 has SSE2.
    impl Lanes {
        #[inline(always)]
        pub fn new(bytes: [u8; 16]) -> Lanes {
            Lanes(bytemuck::cast(bytes))
        }

        #[inline(always)]
        pub fn bytes(self) -> [u8; 16] {
            bytemuck::cast(self.0)
        }

        #[inline(always)]
        pub fn is(self, byte: u8) -> Lanes {
            Lanes(unsafe { _mm_cmpeq_epi8(self.0, _mm_set1_epi8(byte as i8)) })
        }

        #[inline(always)]
        pub fn within(self, first: u8, last: u8) -> Lanes {
            let (shift, floor) = (127u8.wrapping_sub(last) as i8, (126 - (last - first)) as i8);
            Lanes(unsafe { _mm_cmpgt_epi8(_mm_add_epi8(self.0, _mm_set1_epi8(shift)), _mm_set1_epi8(floor)) })
        }

        #[inline(always)]
        pub fn or(self, other: Lanes) -> Lanes {
            Lanes(unsafe { _mm_or_si128(self.0, other.0) })
        }

        #[inline(always)]
        pub fn and(self, other: Lanes) -> Lanes {
            Lanes(unsafe { _mm_and_si128(self.0, other.0) })
        }

        /// The top bit of each lane.
        #[inline(always)]
        pub fn mask(self) -> u32 {
            unsafe { _mm_movemask_epi8(self.0) as u32 }
        }
    }
}

#[cfg(any(test, not(target_arch = "x86_64")))]
mod portable {
    #[derive(Clone, Copy)]
    pub struct Lanes([u8; 16]);

    impl Lanes {
        #[inline(always)]
        pub fn new(bytes: [u8; 16]) -> Lanes {
            Lanes(bytes)
        }

        #[inline(always)]
        pub fn bytes(self) -> [u8; 16] {
            self.0
        }

        #[inline(always)]
        pub fn is(self, byte: u8) -> Lanes {
            self.within(byte, byte)
        }

        #[inline(always)]
        pub fn within(self, first: u8, last: u8) -> Lanes {
            Lanes(self.0.map(|lane| if (first..=last).contains(&lane) { 0xff } else { 0 }))
        }

        #[inline(always)]
        pub fn or(self, other: Lanes) -> Lanes {
            Lanes(std::array::from_fn(|lane| self.0[lane] | other.0[lane]))
        }

        #[inline(always)]
        pub fn and(self, other: Lanes) -> Lanes {
            Lanes(std::array::from_fn(|lane| self.0[lane] & other.0[lane]))
        }

        #[inline(always)]
        pub fn mask(self) -> u32 {
            // The product has the eight top bits side by side in its last byte.
            let gather = |half: u64| ((half & 0x8080_8080_8080_8080).wrapping_mul(0x0002_0408_1020_4081) >> 56) as u32;
            let all = u128::from_le_bytes(self.0);
            gather(all as u64) | gather((all >> 64) as u64) << 8
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) use portable::Lanes;
#[cfg(target_arch = "x86_64")]
pub(crate) use sse2::Lanes;

#[cfg(test)]
mod tests {
    #[test]
    fn the_portable_lanes_agree_with_the_hosts() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let bytes = std::array::from_fn(|_| random.u8(..));
            let (first, byte) = (random.u8(..0x60), bytes[random.usize(..16)]);
            macro_rules! answers {
                ($lanes:expr) => {{
                    let (lanes, range) = ($lanes, $lanes.within(first, first + 25));
                    (lanes.mask(), range.or(lanes.is(byte)).mask(), range.and(lanes).bytes())
                }};
            }
            assert_eq!(answers!(super::portable::Lanes::new(bytes)), answers!(super::Lanes::new(bytes)));
        }
    }
}
