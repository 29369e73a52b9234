use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::for_everyone;

const CENTURY: Duration = Duration::from_secs(36_525 * 86_400);

fn clock(hours: u64, minutes: u64, seconds: u64) -> Duration {
    Duration::from_secs(hours * 3600 + minutes * 60 + seconds)
}

fn at(hours: u64, minutes: u64, seconds: u64) -> SystemTime {
    UNIX_EPOCH + clock(20_000 * 24 + hours, minutes, seconds)
}

fn delay(value: &str) -> Option<Duration> {
    for_everyone(&format!("Crawl-delay: {value}")).crawl_delay()
}

fn interval(lines: &str, at: SystemTime) -> Option<f64> {
    for_everyone(lines).request_interval(at).map(|interval| interval.as_secs_f64())
}

#[test]
fn crawl_delay_is_in_seconds() {
    for (value, millis) in
        [("2.5", 2500), (".5", 500), ("0", 0), ("1000", 1_000_000), ("3 seconds", 3000), ("\u{A0}4", 4000)]
    {
        assert_eq!(delay(value), Some(Duration::from_millis(millis)), "{value}");
    }
}

#[test]
fn the_longest_crawl_delay_wins_and_nonsense_is_ignored() {
    assert_eq!(delay("2\nCrawl-delay: 7\nCrawl-delay: soon\nCrawl-delay: 3"), Some(Duration::from_secs(7)));
    for value in ["", "-1", "NaN", "inf", "1.2.3", "500ms", "e"] {
        assert_eq!(delay(value), None, "{value}");
    }
}

#[test]
fn a_huge_pause_saturates() {
    assert_eq!([delay("99999999999"), delay(&"9".repeat(400))], [Some(CENTURY); 2]);
    assert_eq!(interval("Request-rate: 1/1e999d", UNIX_EPOCH), Some(CENTURY.as_secs_f64()));
}

#[test]
fn request_rate_spaces_requests_evenly_in_any_unit() {
    let rates = [
        ("1/5", 5.0),
        ("4/2s", 0.5),
        ("100/15m", 9.0),
        ("60 / 1H", 60.0),
        ("24/1d", 3600.0),
        ("30/minute", 2.0),
    ];
    for (value, seconds) in rates {
        assert_eq!(interval(&format!("Request-rate: {value}"), UNIX_EPOCH), Some(seconds), "{value}");
    }
    for value in ["10", "0/5", "-1/5", "1/-5", "1/", "/5", "1/5x"] {
        assert_eq!(interval(&format!("Request-rate: {value}"), UNIX_EPOCH), None, "{value}");
    }
}

#[test]
fn the_slowest_rate_whose_window_covers_now_wins_else_the_slowest_without_one() {
    let lines =
        "Request-rate: 1/10\nRequest-rate: 1/20\nRequest-rate: 1/2 1800-1900\nRequest-rate: 1/4 1830-0100";
    let times = [at(17, 59, 59), at(18, 0, 0), at(18, 30, 0), at(24, 0, 0), at(0, 59, 59), at(1, 0, 0)];
    assert_eq!(times.map(|time| interval(lines, time).unwrap()), [20.0, 2.0, 4.0, 4.0, 4.0, 20.0]);
    assert_eq!(interval("Request-rate: 1/2 1800-1900", at(12, 0, 0)), None);
}

#[test]
fn a_rate_with_an_unreadable_window_holds_all_day() {
    assert_eq!(interval("Request-rate: 1/9 6pm-9pm", at(3, 0, 0)), Some(9.0));
}

#[test]
fn windows_that_tile_the_day_leave_no_minute_out() {
    let lines = "Request-rate: 1/10 1300-1659\nRequest-rate: 1/20 1700-1259";
    let times = [at(16, 59, 59), at(17, 0, 0), at(12, 59, 59), at(13, 0, 0)];
    assert_eq!(times.map(|time| interval(lines, time)), [10.0, 20.0, 20.0, 10.0].map(Some));
}

#[test]
fn visit_time_says_how_long_to_wait() {
    for value in ["0400-0845", "04:00 - 08:45", "400-845 UTC"] {
        let robots = for_everyone(&format!("Visit-time: {value}"));
        let waits =
            [at(3, 59, 59), at(4, 0, 0), at(8, 44, 59), at(8, 45, 0)].map(|at| robots.until_visit(at));
        assert_eq!(waits, [clock(0, 0, 1), Duration::ZERO, Duration::ZERO, clock(19, 15, 0)], "{value}");
        assert_eq!(robots.visit_times()[0].to_string(), "0400-0845");
    }
}

#[test]
fn a_window_may_wrap_or_touch_midnight() {
    let times = [at(21, 0, 0), at(23, 59, 59), at(24, 0, 0), at(2, 0, 0), UNIX_EPOCH - clock(1, 0, 0)];
    let hours = |value: &str| {
        let robots = for_everyone(&format!("Visit-time: {value}"));
        times.map(|at| robots.until_visit(at).as_secs().div_ceil(3600))
    };
    assert_eq!(hours("2200-0200"), [1, 0, 0, 20, 0]);
    assert_eq!(hours("2200-2400"), [1, 0, 22, 20, 0]);
    assert_eq!(hours("2200-0000"), [1, 0, 22, 20, 0]);
    assert_eq!(hours("0000-0200"), [3, 1, 0, 22, 1]);
    for always in ["0000-2400", "0000-2359", "0359-0359", "2500-2600", "0160-0200", "0100", "é1-é2"] {
        assert_eq!(hours(always), [0; 5], "{always}");
    }
}

#[test]
fn any_of_several_windows_admits_a_visit() {
    let robots = for_everyone("Visit-time: 0100-0200, 0500-0600\nVisit-time: 0900-1000");
    assert_eq!([1, 3, 8].map(|hour| robots.until_visit(at(hour, 0, 0)).as_secs()), [0, 7200, 3600]);
}
