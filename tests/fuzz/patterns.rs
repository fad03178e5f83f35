//! The index never rules out a text in which a pattern matches.

#![no_main]
#![allow(dead_code)]

#[path = "../../runtime/index/src/grams.rs"]
mod grams;
#[path = "../../runtime/index/src/need.rs"]
mod need;

use need::Need;

fn is_met(need: &Need, signature: &[u64]) -> bool {
    let is_set = |hash: &u32| {
        let bit = *hash as usize % (signature.len() * 64);
        signature[bit / 64] >> (bit % 64) & 1 == 1
    };
    match need {
        Need::Grams(hashes) => hashes.iter().all(is_set),
        Need::All(needs) => needs.iter().all(|need| is_met(need, signature)),
        Need::Any(needs) => needs.iter().any(|need| is_met(need, signature)),
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((pattern, text)) = input.split_once('\n').filter(|(pattern, _)| pattern.len() < 40) else { return };
    for case_sensitive in [true, false] {
        let need = Need::of_pattern(pattern, true, case_sensitive);
        if !is_met(&need, &grams::signature(text))
            && let Ok(regex) = regex::RegexBuilder::new(pattern).case_insensitive(!case_sensitive).size_limit(1 << 18).build()
        {
            assert!(!text.split('\n').any(|line| regex.is_match(line)), "{pattern:?} matches in {text:?}");
        }
    }
});
