//! Compile time against run time, as an SVG picture with logarithmic axes.

use std::fmt::Write;

/// A compiler, and its two times as ratios to the baseline's.
pub struct Point<'a> {
    pub name: &'a str,
    pub compile: f64,
    pub run: f64,
}

const LEFT: f64 = 70.0;
const BOTTOM: f64 = 330.0;

fn x(compile: f64) -> f64 {
    LEFT + 170.0 * (compile.log10() + 2.7)
}

fn y(run: f64) -> f64 {
    BOTTOM - 95.0 * (run.log2() + 0.5)
}

fn text(svg: &mut String, x: f64, y: f64, anchor: &str, words: &str) -> std::fmt::Result {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    writeln!(svg, r#"<text x="{x:.0}" y="{y:.0}" text-anchor="{anchor}">{words}</text>"#)
}

/// The first point is the baseline.
pub fn draw(points: &[Point<'_>]) -> Result<String, std::fmt::Error> {
    let mut svg = String::new();
    writeln!(
        svg,
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 390" font-family="sans-serif" font-size="13">"#
    )?;
    writeln!(svg, r#"<rect width="640" height="390" fill="white"/>"#)?;
    for ratio in [0.01, 0.1, 1.0] {
        writeln!(svg, r#"<path d="M{:.0} 30V{BOTTOM}" stroke="lightgray"/>"#, x(ratio))?;
        text(&mut svg, x(ratio), BOTTOM + 18.0, "middle", &format!("{ratio}x"))?;
    }
    for ratio in [1.0, 2.0, 4.0] {
        writeln!(svg, r#"<path d="M{LEFT} {:.0}H620" stroke="lightgray"/>"#, y(ratio))?;
        text(&mut svg, LEFT - 8.0, y(ratio) + 4.0, "end", &format!("{ratio}x"))?;
    }
    let baseline = points.first().map_or("", |point| point.name);
    text(&mut svg, 345.0, BOTTOM + 45.0, "middle", &format!("compile CPU time, against {baseline}"))?;
    text(&mut svg, 10.0, 20.0, "start", &format!("run time, against {baseline}"))?;
    for (number, point) in points.iter().enumerate() {
        let (x, y) = (x(point.compile), y(point.run));
        let colour = if point.name.starts_with("briskcc") { "crimson" } else { "dimgray" };
        writeln!(svg, r#"<circle cx="{x:.0}" cy="{y:.0}" r="5" fill="{colour}"/>"#)?;
        // Neighbours in the list tend to be neighbours in the picture, so their names take turns.
        text(&mut svg, x, if number % 2 == 0 { y - 10.0 } else { y + 20.0 }, "middle", point.name)?;
    }
    Ok(svg + "</svg>\n")
}
