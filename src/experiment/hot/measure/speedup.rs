//! A gain with its interval, from pairs of runs. The median and the order of the ratios assume nothing of the noise.

use serde::Serialize;

use crate::base::text::percent;

/// After so many pairs, so many ratios are dropped at each end. The true median lies outside the rest with a chance of 3.1%,
/// 0.6%, 0.3% and 0.2%, so below 5% at all four together.
const LOOKS: [(usize, usize); 4] = [(6, 0), (12, 1), (20, 3), (32, 7)];
pub const FEWEST_PAIRS: usize = LOOKS[0].0;
/// Two links of the same code can differ by this much.
const NEGLIGIBLE: f64 = 1.01;
const NARROW: f64 = 0.05;

/// The time of the build as it is, over that with the change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Speedup {
    pub ratio: f64,
    pub low: f64,
    pub high: f64,
}

impl Speedup {
    /// `None` unless there are just enough for a look at them.
    pub fn of(ratios: &[f64]) -> Option<Self> {
        let (pairs, dropped) = LOOKS.into_iter().find(|(pairs, _)| *pairs == ratios.len())?;
        let mut sorted = ratios.to_vec();
        sorted.sort_by(f64::total_cmp);
        let ratio = (sorted[pairs / 2 - 1] * sorted[pairs / 2]).sqrt();
        Some(Self { ratio, low: sorted[dropped], high: sorted[pairs - 1 - dropped] })
    }

    /// How many pairs the next look needs, if one is worth its time.
    pub fn wants(self, pairs: usize) -> Option<usize> {
        let is_clear = self.high - self.low <= NARROW.max((self.ratio - 1.0).abs() / 2.0)
            || self.ratio < NEGLIGIBLE && self.high < 1.0 + NARROW;
        LOOKS.into_iter().map(|(next, _)| next).find(|&next| next > pairs && !is_clear)
    }

    pub fn is_gain(self) -> bool {
        self.low >= NEGLIGIBLE
    }

    /// Whether a gain worth having could hide in its interval.
    pub fn is_noisy(self) -> bool {
        !self.is_gain() && self.high > 1.0 + 2.0 * NARROW
    }

    pub fn text(self) -> String {
        // Rounded down, so that 1.01 always means a gain.
        let range = format!("{:.2}× to {:.2}×", (self.low * 100.0 + 1e-9).floor() / 100.0, self.high);
        match () {
            () if self.is_gain() => format!(
                "{:.2}× as fast ({range}), or {} less time",
                self.ratio,
                percent(1.0 - 1.0 / self.ratio)
            ),
            () if self.high < 1.0 / NEGLIGIBLE => format!("slower: {:.2}× as fast ({range})", self.ratio),
            () if self.is_noisy() => format!("the times vary too much to tell ({range})"),
            () => format!("no measurable change ({range})"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_looks_together_err_in_less_than_one_of_twenty() {
        let choose = |n: usize, k: usize| (0..k).map(|i| (n - i) as f64 / (i + 1) as f64).product::<f64>();
        let chance = |(n, dropped): (usize, usize)| {
            2.0 * (0..=dropped).map(|k| choose(n, k)).sum::<f64>() / 2f64.powi(n as i32)
        };
        assert!(LOOKS.into_iter().map(chance).sum::<f64>() < 0.05);
    }

    #[test]
    fn one_disturbed_pair_hides_a_gain_only_until_the_next_look() {
        let mut ratios = vec![1.2, 1.21, 0.8, 1.19, 1.2, 1.22];
        let first = Speedup::of(&ratios).unwrap();
        assert_eq!(
            (first.text().as_str(), first.wants(6)),
            ("the times vary too much to tell (0.80× to 1.22×)", Some(12))
        );
        ratios.extend([1.2; 6]);
        let second = Speedup::of(&ratios).unwrap();
        assert_eq!(
            (second.text().as_str(), second.wants(12)),
            ("1.20× as fast (1.19× to 1.21×), or 17% less time", None)
        );
    }
}
