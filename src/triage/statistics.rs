//! Medians, and whether a difference in failure rates is more than chance.

/// Of an even number of values, the lower of the two in the middle.
pub fn median<T: Copy + PartialOrd>(values: impl IntoIterator<Item = T>) -> Option<T> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    Some(values[values.len().checked_sub(1)? / 2])
}

/// Fisher's exact test, one-sided: the chance that `own` has at least this share of all failures.
/// Each is a number of failures and a number of runs.
pub fn chance_of_excess(own: (usize, usize), others: (usize, usize)) -> f64 {
    let ln_choose = |n: usize, k: usize| {
        (0..k.min(n - k)).map(|i| ((n - i) as f64 / (i + 1) as f64).ln()).sum::<f64>()
    };
    let failures = own.0 + others.0;
    let all = ln_choose(own.1 + others.1, failures);
    (own.0..=failures.min(own.1))
        .map(|here| (ln_choose(own.1, here) + ln_choose(others.1, failures - here) - all).exp())
        .sum()
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_worked_examples() {
        for (own, others, expected) in
            [((1, 7), (0, 30), 0.189), ((2, 7), (0, 30), 0.0315), ((3, 7), (3, 30), 0.068)]
        {
            assert!((super::chance_of_excess(own, others) - expected).abs() < 0.001);
        }
    }
}
