//! A file's signature: a bit for each run of three, four and five bytes in it, whatever their letter case.

use std::borrow::Cow;

/// A signature is halved while at most this share of its bits stays set.
const FULLEST: f64 = 0.42;
const FEWEST_BITS: usize = 1 << 10;

/// Case-blind search takes two letters beyond ASCII for `k` and `s`.
pub fn without_twins(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.replace('\u{212a}', "k").replace('\u{17f}', "s").into() }
}

/// The hashes of the runs that end at each byte, the shorter first.
#[inline]
fn hashes(text: &str) -> impl Iterator<Item = [u32; 3]> {
    let hash = |run: u64| (run.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as u32;
    text.bytes().scan(0_u64, move |last, byte| {
        *last = (*last << 8 | u64::from(byte.to_ascii_lowercase())) & 0xff_ffff_ffff;
        Some([hash(*last & 0xff_ffff), hash(*last & 0xffff_ffff), hash(*last)])
    })
}

/// What every text that holds `text` has. The rarest come first, and are enough.
pub fn of_part(text: &str) -> Vec<u32> {
    let text = without_twins(text);
    let runs = |length: usize| hashes(&text).skip(length - 1).map(move |all| all[length - 3]);
    runs(5).step_by(text.len().div_ceil(32).max(1)).chain(runs(4)).chain(runs(3)).take(32).collect()
}

/// Its length is a power of two, and a hash counts modulo that.
pub fn signature(text: &str) -> Vec<u64> {
    let bits = (text.len() * 6).next_power_of_two().clamp(FEWEST_BITS, 1 << 24);
    let mut words = vec![0_u64; bits / 64];
    for hash in hashes(&without_twins(text)).flatten() {
        let bit = hash as usize & (bits - 1);
        words[bit / 64] |= 1 << (bit % 64);
    }
    while words.len() * 64 > FEWEST_BITS {
        let (low, high) = words.split_at(words.len() / 2);
        let halved: Vec<u64> = low.iter().zip(high).map(|(low, high)| low | high).collect();
        if f64::from(halved.iter().map(|word| word.count_ones()).sum::<u32>()) > FULLEST * (halved.len() * 64) as f64 {
            break;
        }
        words = halved;
    }
    words
}
