//! Many names on one address.

use super::script::{numbered, scripted};
use super::{MILLI, MINUTE, SECOND};
use crate::model::policy::Policy;

/// 300 names on one address, of which every `slow_one_in`th takes 4 s to answer. Gives the requests to the quick
/// names and to the slow ones, in the second minute.
fn second_minute(policy: Policy, slow_one_in: usize) -> (usize, usize) {
    let mut sim = scripted(policy, &[], |_| None);
    let name = |n: usize| format!("a{n}-{}.test", if n % slow_one_in == 1 { "slow" } else { "quick" });
    sim.seeds = (0..300).flat_map(|n| numbered(&name(n), 40)).collect();
    let mut answer = sim.servers;
    let took = |url: &url::Url| if url.as_str().contains("slow") { SECOND * 4 } else { MILLI * 20 };
    sim.servers = Box::new(move |url, time| (answer(url, time).0, took(url)));
    sim.run_for(MINUTE * 2);
    let count = |part| sim.starts(part).into_iter().filter(|second| *second >= 60).count();
    (count("quick"), count("slow"))
}

#[test]
fn an_address_gets_its_rate_and_no_more() {
    for (per_address_rate, a_minute) in [(None, 3000), (Some(10), 600)] {
        let (requests, _) = second_minute(Policy { per_address_rate, ..Policy::default() }, 1);
        assert!((a_minute * 98 / 100..=a_minute + 1).contains(&requests), "{requests}");
    }
}

#[test]
fn slow_names_and_quick_ones_both_get_their_turns() {
    let (quick, slow) = second_minute(Policy::default(), 3);
    assert!(quick > 2700 && slow > 150, "{quick} and {slow}");
}
