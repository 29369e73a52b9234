//! The rate reached against the rate allowed.

/// Each point is a number of hosts, each allowing one URL a second, and the URLs a second that were fetched.
pub(crate) fn svg(points: &[(f64, f64)]) -> String {
    let most = points.iter().map(|(hosts, _)| *hosts).fold(0.0, f64::max);
    let (x, y) = (|hosts: f64| 70.0 + 540.0 * hosts / most, |rate: f64| 310.0 - 280.0 * rate / most);
    let text = |x: f64, y: f64, anchor: &str, text: &str| {
        format!("<text x='{x:.0}' y='{y:.0}' text-anchor='{anchor}'>{text}</text>\n")
    };
    let mut svg = "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 640 360' font-family='sans-serif' font-size='13'>\n\
                   <rect width='640' height='360' fill='white'/>\n".to_owned();
    for tick in (0..=4).map(|step| most * f64::from(step) / 4.0) {
        svg += &format!("<path d='M70 {:.0}H610' stroke='#e4e4e4'/>\n", y(tick));
        svg += &(text(62.0, y(tick) + 4.0, "end", &tick.to_string())
            + &text(x(tick), 328.0, "middle", &tick.to_string()));
    }
    let reached: String =
        points.iter().map(|(hosts, rate)| format!("{:.1},{:.1} ", x(*hosts), y(*rate))).collect();
    svg += &format!(
        "<path d='M70 310L610 30' stroke='#888' stroke-dasharray='5 4'/>\n<polyline points='{reached}' fill='none' stroke='#1965b0' stroke-width='2'/>\n"
    );
    for (hosts, rate) in points {
        svg += &format!("<circle cx='{:.1}' cy='{:.1}' r='3.5' fill='#1965b0'/>\n", x(*hosts), y(*rate));
    }
    let last = points.last().map_or(0.0, |(_, rate)| *rate);
    svg + &text(545.0, 48.0, "end", "allowed")
        + &text(610.0, y(last) + 22.0, "end", "reached")
        + &text(70.0, 18.0, "start", "URLs a second")
        + &text(340.0, 350.0, "middle", "hosts, each with Crawl-delay 1")
        + "</svg>\n"
}
