//! `tensor_stats`, in two passes and constant memory.

use htx_core::Result;
use htx_isolate::Answer;
use serde_json::json;

use crate::tensor::Tensor;

const MOST_BINS: usize = 200;

fn each_piece(tensor: &Tensor, mut take: impl FnMut(&[u64], &[f64])) -> Result<()> {
    let mut reader = tensor.reader()?;
    while let Some(bits) = reader.piece()? {
        take(&bits, &bits.iter().map(|bits| tensor.dtype.number(*bits)).collect::<Vec<_>>());
    }
    Ok(())
}

pub fn of(name: &str, tensor: &Tensor, bins: usize) -> Result<Answer> {
    let (stored, bins) = (tensor.in_stored_order(), bins.min(MOST_BINS));
    let (mut nan, mut infinite, mut zeros, mut sum) = (0_u64, 0_u64, 0_u64, 0.0);
    let (mut low, mut high, mut exact) = (f64::INFINITY, f64::NEG_INFINITY, None::<(i128, i128)>);
    each_piece(&stored, |bits, numbers| {
        let mut part = 0.0;
        for &number in numbers {
            if number.is_finite() {
                (part, zeros) = (part + number, zeros + u64::from(number == 0.0));
                (low, high) = (if number < low { number } else { low }, if number > high { number } else { high });
            } else {
                *if number.is_nan() { &mut nan } else { &mut infinite } += 1;
            }
        }
        sum += part;
        let integers = bits.iter().map_while(|bits| stored.dtype.exact(*bits));
        exact = integers
            .map(|number| (number, number))
            .chain(exact)
            .reduce(|all, one| (all.0.min(one.0), all.1.max(one.1)));
    })?;
    let finite = tensor.elements() - nan - infinite;
    let mut stats = json!({"count": tensor.elements(), "nan": nan, "inf": infinite, "zeros": zeros});
    if finite > 0 {
        // In this unit no square overflows or vanishes. It is a power of two, so dividing by it is exact.
        let unit = f64::from_bits(low.abs().max(high.abs()).max(f64::MIN_POSITIVE).to_bits() >> 52 << 52);
        sum /= unit;
        if !sum.is_finite() {
            sum = 0.0;
            each_piece(&stored, |_, numbers| {
                sum += numbers.iter().filter(|number| number.is_finite()).map(|number| number / unit).sum::<f64>()
            })?;
        }
        let (mean, start, scale) = (sum / finite as f64, low / unit, bins as f64 / (high / unit - low / unit));
        let (mut squares, mut counts) = (0.0, vec![0_u64; if high > low { bins } else { 1 }]);
        each_piece(&stored, |_, numbers| {
            let (mut part, last) = (0.0, counts.len() - 1);
            for number in numbers.iter().filter(|number| number.is_finite()).map(|number| number / unit) {
                part += (number - mean) * (number - mean);
                counts[(((number - start) * scale) as u32 as usize).min(last)] += 1;
            }
            squares += part;
        })?;
        (stats["min"], stats["max"]) = exact.map_or((json!(low), json!(high)), |(low, high)| (json!(low), json!(high)));
        (stats["mean"], stats["std"], stats["histogram"]) =
            ((mean * unit).into(), ((squares / finite as f64).sqrt() * unit).into(), counts.into());
    }
    let what = if tensor.dtype.is_complex() { ", by magnitude" } else { "" };
    Ok(Answer::new(
        format!("{name}: {}{what}. The histogram's bars are of equal width, from min to max.", tensor.spelled()),
        stats,
    ))
}
