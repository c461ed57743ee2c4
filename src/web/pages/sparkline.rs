//! A trend as the points of a small inline SVG.

use chrono::TimeDelta;

use crate::model::Time;

pub const DAYS: i32 = 28;
const WIDTH: f64 = 84.0;
const HEIGHT: f64 = 20.0;

pub struct Sparkline {
    pub points: String,
    pub label: String,
}

impl Sparkline {
    /// The sum over lanes of each one's newest count, day by day. `None` for less than two days.
    pub fn of_lanes(lanes: &[&[(Time, i32)]]) -> Option<Self> {
        let end = lanes.iter().filter_map(|runs| runs.last()).map(|run| run.0).max()?;
        let on_day = |day: i32| {
            let until = end - TimeDelta::days((DAYS - 1 - day).into());
            let counts = lanes.iter().filter_map(|runs| runs.iter().rfind(|run| run.0 <= until));
            Some((day, counts.map(|run| run.1).reduce(|a, b| a + b)?))
        };
        let days: Vec<(i32, i32)> = (0..DAYS).filter_map(on_day).collect();
        let [(_, first), .., (_, last)] = days[..] else { return None };
        let top = f64::from(days.iter().map(|day| day.1).max()?.max(1));
        let point = |&(day, count): &(i32, i32)| {
            format!(
                "{:.0},{:.1}",
                f64::from(day) * WIDTH / f64::from(DAYS - 1),
                HEIGHT - 1.0 - f64::from(count) / top * (HEIGHT - 2.0)
            )
        };
        Some(Self {
            points: days.iter().map(point).collect::<Vec<_>>().join(" "),
            label: format!("Failed tests over {} days: from {first} to {last}", days.len()),
        })
    }
}

impl Sparkline {
    /// Evenly spaced, with zero at the bottom unless `from_lowest`. `None` for fewer than two values.
    pub fn of_weeks(values: &[Option<f64>], from_lowest: bool) -> Option<Self> {
        let known: Vec<(usize, f64)> =
            values.iter().enumerate().filter_map(|(week, value)| Some((week, (*value)?))).collect();
        let all = || known.iter().map(|point| point.1);
        let bottom = all().reduce(f64::min).filter(|_| from_lowest).unwrap_or(0.0);
        let span = (all().reduce(f64::max)? - bottom).max(1.0);
        let point = |&(week, value): &(usize, f64)| {
            format!(
                "{:.0},{:.1}",
                week as f64 * WIDTH / (values.len() - 1) as f64,
                HEIGHT - 1.0 - (value - bottom) / span * (HEIGHT - 2.0)
            )
        };
        (known.len() > 1).then(|| Self {
            points: known.iter().map(point).collect::<Vec<_>>().join(" "),
            label: format!(
                "By week: {}",
                all().map(|value| value.to_string()).collect::<Vec<_>>().join(", ")
            ),
        })
    }
}
