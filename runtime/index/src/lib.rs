//! Which files may hold a text, and which symbols a file has. Both are keyed by a file's change time, so what is stored
//! about a file that has changed is simply not found.

pub mod builder;
mod grams;
mod mentions;
mod need;
mod segment;
mod sieve;
mod symbols;

pub use mentions::{Definition, Mentioning, Sources};
pub use need::Need;
pub use sieve::{Chance, Sieve, USUAL_KILOBYTES};
pub use symbols::{Parsed, parse_all};
