//! Axes and marks, in SVG.

use std::collections::HashSet;

use super::escape;
use crate::formats::rounded;

const LEFT: f64 = 62.0;
const TOP: f64 = 10.0;
const RIGHT: f64 = 18.0;
const BOTTOM: f64 = 42.0;

/// Maps values to fractions of an axis.
#[derive(Clone, Copy)]
pub struct Scale {
    low: f64,
    high: f64,
    is_log: bool,
}

impl Scale {
    pub fn linear(low: f64, high: f64) -> Scale {
        let is_log = false;
        Scale { low, high, is_log }
    }

    /// One with room for all the values. It is logarithmic if they differ tenfold.
    pub fn around(values: impl Iterator<Item = f64>) -> Scale {
        let widen = |(low, high): (f64, f64), x: f64| (low.min(x), high.max(x));
        let (low, high) = values.fold((f64::MAX, f64::MIN), widen);
        let is_log = low > 0.0 && high > 10.0 * low;
        let [low, high] = [low, high].map(|x| if is_log { x.log10() } else { x });
        let room = match high > low {
            true => 0.05 * (high - low),
            false => 0.05 * low.abs().max(1e-9),
        };
        let (low, high) = (low - room, high + room);
        Scale { low, high, is_log }
    }

    fn fraction(self, value: f64) -> f64 {
        let value = if self.is_log { value.log10() } else { value };
        (value - self.low) / (self.high - self.low)
    }

    /// A few round values on the axis, with their labels.
    pub fn ticks(self) -> Vec<(f64, String)> {
        let span = self.high - self.low;
        let values: Vec<f64> = if self.is_log {
            let factors: &[f64] = if span > 2.5 { &[1.0] } else { &[1.0, 2.0, 5.0] };
            let powers = self.low.floor() as i32..=self.high.ceil() as i32;
            let powers = powers.step_by(1 + span as usize / 7);
            let multiples = |n| factors.iter().map(move |factor| factor * 10_f64.powi(n));
            powers.flat_map(multiples).collect()
        } else {
            let power = 10_f64.powf((span / 6.0).log10().floor());
            let steps = [1.0, 2.0, 5.0].map(|factor| factor * power);
            let step = steps.into_iter().find(|step| span / step <= 6.0);
            let step = step.unwrap_or(10.0 * power);
            let first = (self.low / step).ceil();
            (0..7).map(|n| (first + f64::from(n)) * step).collect()
        };
        let label = |value: f64| match rounded(value) {
            text if text.contains('e') => text.replace(".000e", "e"),
            text if text.contains('.') => text.trim_end_matches('0').trim_end_matches('.').into(),
            text => text,
        };
        let is_shown = |x: &f64| (0.0..=1.0).contains(&self.fraction(*x));
        let shown = values.into_iter().filter(is_shown);
        shown.map(|value| (value, label(value))).collect()
    }
}

/// A chart being drawn. Positions are values of its two scales.
pub struct Plot {
    size: (f64, f64),
    scales: (Scale, Scale),
    svg: String,
    /// The pixels that have a mark of some class, so that a large search makes a small page.
    marked: HashSet<(&'static str, i32, i32)>,
}

impl Plot {
    pub fn new(size: (f64, f64), x: Scale, y: Scale) -> Plot {
        let (svg, marked) = Default::default();
        let mut plot = Plot {
            size,
            scales: (x, y),
            svg,
            marked,
        };
        for (value, label) in y.ticks() {
            let (y, right, end) = (plot.y(value), size.0 - RIGHT, LEFT - 6.0);
            plot.svg += &format!(
                r#"<path class="grid" d="M{LEFT} {y:.1}H{right}"/><text class="y" x="{end}" y="{y:.1}">{label}</text>"#
            );
        }
        plot
    }

    fn x(&self, value: f64) -> f64 {
        LEFT + self.scales.0.fraction(value) * (self.size.0 - LEFT - RIGHT)
    }

    fn y(&self, value: f64) -> f64 {
        TOP + (1.0 - self.scales.1.fraction(value)) * (self.size.1 - TOP - BOTTOM)
    }

    fn is_new(&mut self, class: &'static str, x: f64, y: f64) -> bool {
        self.marked.insert((class, x as i32 / 3, y as i32 / 3))
    }

    /// A label under the horizontal axis.
    pub fn label(&mut self, x: f64, text: &str) {
        let (x, y, text) = (self.x(x), self.size.1 - BOTTOM + 17.0, escape(text));
        self.svg += &format!(r#"<text x="{x:.1}" y="{y}">{text}</text>"#);
    }

    pub fn dot(&mut self, class: &'static str, (x, y): (f64, f64), tip: &str) {
        let (x, y) = (self.x(x), self.y(y));
        if self.is_new(class, x, y) {
            let (radius, tip) = match tip {
                "" => (2.5, String::new()),
                tip => (4.0, format!("<title>{}</title>", escape(tip))),
            };
            self.svg += &format!(
                r#"<circle class="{class}" cx="{x:.1}" cy="{y:.1}" r="{radius}">{tip}</circle>"#
            );
        }
    }

    /// Marks a failure, on the top edge.
    pub fn failure(&mut self, x: f64) {
        let x = self.x(x);
        if self.is_new("failure", x, 0.0) {
            self.svg += &format!(r#"<path class="failure" d="M{x:.1} 0v8"/>"#);
        }
    }

    pub fn line(&mut self, class: &str, points: &[(f64, f64)]) {
        let point = |&(x, y): &(f64, f64)| format!("{:.1},{:.1}", self.x(x), self.y(y));
        let points = points.iter().map(point).collect::<Vec<_>>().join(" ");
        self.svg += &format!(r#"<polyline class="{class}" points="{points}"/>"#);
    }

    pub fn finish(self, x_name: &str, y_name: &str) -> String {
        let ((width, height), svg) = (self.size, self.svg);
        let note = |scale: Scale| if scale.is_log { ", log scale" } else { "" };
        let x_name = escape(x_name) + note(self.scales.0);
        let y_name = escape(y_name) + note(self.scales.1);
        let (across, down) = ((LEFT + width - RIGHT) / 2.0, (TOP + height - BOTTOM) / 2.0);
        let (base, right, foot) = (height - BOTTOM, width - RIGHT, height - 5.0);
        format!(
            r#"<svg viewBox="0 0 {width} {height}" role="img" aria-label="{y_name} by {x_name}">{svg}
<path class="axis" d="M{LEFT} {base}H{right}"/><text class="name" x="{across}" y="{foot}">{x_name}</text>
<text transform="translate(12 {down}) rotate(-90)">{y_name}</text></svg>
"#
        )
    }
}
