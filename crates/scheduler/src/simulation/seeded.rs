//! Whole crawls of generated sites, with everything going wrong.

use std::panic::catch_unwind;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;

use super::check::{Breach, Checker, Settings, Verdict};
use super::database::{CLAIM_INTERVAL, GRACE, LEASE};
use super::engine::Sim;
use super::log::Upset;
use super::world::{Resource, World, host_number};
use super::{DAY, MILLI, SECOND, pick, within};
use crate::fault::{Fault, PLANTED};
use crate::model::candidate::Candidate;
use crate::model::change_rate::RevisitLimits;
use crate::model::job::{Job, Task};
use crate::model::link::Link;
use crate::model::policy::Policy;
use crate::model::status::Ending;

const MAX_STEPS: u32 = 200_000;

/// One crawl in this many watches for a while, with this many rounds of revisits.
const WATCHING_ONE_IN: u64 = 4;
const ROUNDS: u32 = 12;

fn simulate(seed: u64, verbose: bool) -> Verdict {
    let mut dice = Rng::with_seed(seed);
    let workers = pick(&mut dice, [1, 1, 1, 1, 2, 3]);
    let shared = workers > 1;
    let world = Rc::new(World::new(&mut dice, shared));
    let policy = Policy {
        delay: MILLI * pick(&mut dice, [0, 0, 250, 1000, 5000]),
        per_host: pick(&mut dice, [1, 3]),
        concurrency: pick(&mut dice, [1, 2, 256, 256]),
        per_address: pick(&mut dice, [1, 2, 16, 16, 16]),
        per_address_rate: pick(&mut dice, [None, None, Some(4), Some(0)]),
        retries: dice.u8(..4),
        max_wait: pick(&mut dice, [None, None, Some(SECOND * 30), Some(SECOND * 300)]),
        keep_open: seed.is_multiple_of(WATCHING_ONE_IN),
        revisit_limits: RevisitLimits::new(SECOND * 20, SECOND * 90),
        ..Policy::default()
    };
    let address_period = match policy.per_address_rate {
        None if !policy.delay.is_zero() => MILLI * 20,
        Some(4) => MILLI * 250,
        _ => Duration::ZERO,
    };
    let settings = Settings {
        delay: policy.delay,
        per_host: policy.per_host as usize,
        retries: policy.retries.into(),
        shared,
        per_address: policy.per_address,
        address_period,
        // Up to three hosts share an address, and a careless spider wastes turns.
        lag: address_period * 8 + if shared { CLAIM_INTERVAL * 3 } else { MILLI * 400 },
        takeover: if shared { LEASE + GRACE + CLAIM_INTERVAL * 2 } else { Duration::ZERO },
    };
    let seeds = world.seeds.iter().cloned().map(Link::new).collect();
    let mut sim = Sim::new(dice.fork(), workers, policy, seeds, world.clone().servers(dice.fork()));
    sim.careless = dice.bool();
    sim.database.lock().unwrap().whims = Some((dice.u32(..8), dice.fork()));
    if shared && dice.bool() {
        sim.workers.iter_mut().for_each(|worker| worker.wall_base += within(&mut dice, SECOND * 100));
        sim.log.doubt += SECOND * 100;
    }

    let ended = crawl(&mut sim, &mut dice);
    sim.log.news.extend(sim.database.lock().unwrap().moves.iter().map(|at| (*at, None)));
    if verbose {
        narrate(&world, &sim);
    }
    let mut checker = Checker::new(&world, &sim.log, settings);
    if ended.as_ref().is_err_and(|(breach, _)| *breach == Breach::Endless)
        && seems_blocked_for_good(&world, &sim)
    {
        return checker.check_requests();
    }
    ended?;
    checker.check_requests()?;
    checker.check_complete(&sim.reports())
}

/// Whether the host that was asked last once gave a block's page, and has since failed for every URL that is known of
/// it. Nothing tells that from a long maintenance, so its URLs rightly wait for ever.
fn seems_blocked_for_good(world: &World, sim: &Sim) -> bool {
    let pages = || sim.log.exchanges.iter().filter(|it| !world.speaks_for.contains_key(&it.url));
    let host = pages().next_back().map(|last| host_number(&last.url));
    let mut of_host = pages().filter(|it| Some(host_number(&it.url)) == host);
    of_host.clone().any(|it| it.met_block())
        && of_host.all(|it| matches!(world.resources[&it.url], Resource::Broken))
}

/// Starts each worker again until it says that the crawl is finished.
fn crawl(sim: &mut Sim, dice: &mut Rng) -> Verdict {
    let (mut upsets, rarity) = (pick(dice, [0, 2, 8]), pick(dice, [10, 60, 200]));
    let longest_absence =
        if sim.workers.len() > 1 { SECOND * 60 } else { pick(dice, [SECOND, SECOND * 100, DAY * 2]) };
    let mut boots: Vec<_> = sim.workers.iter().map(|_| Some(within(dice, SECOND * 5))).collect();
    let mut patience = 6_u32;
    let mut rounds = (1..=ROUNDS).map(|round| SECOND * 25 * round).peekable();
    for _ in 0..MAX_STEPS {
        for (worker, boot) in sim.workers.iter().zip(&mut boots) {
            if worker.run.is_none() && boot.is_none() && worker.ending != Some(Ending::Finished) {
                *boot = Some(sim.time + within(dice, longest_absence));
                patience = patience.saturating_sub(1);
            }
        }
        // Runs that never wait for a long pause may never get past robots.txt.
        sim.policy.max_wait.take_if(|_| patience == 0);
        let boot = boots.iter().zip(0..).filter_map(|(at, worker)| Some(((*at)?, worker))).min();
        let next_boot = boot.map_or(Duration::MAX, |(at, _)| at);
        let round = rounds.peek().copied().filter(|at| sim.policy.keep_open && *at <= next_boot);
        let has_stepped = sim.step(round.unwrap_or(next_boot));
        if let Some(at) = round.filter(|_| !has_stepped) {
            sim.time = sim.time.max(at);
            sim.queue_due()?;
            rounds.next();
            if rounds.peek().is_none() {
                // The runs that follow finish what the watch has queued.
                sim.policy.keep_open = false;
                (0..sim.workers.len()).for_each(|worker| sim.kill(worker));
            }
            continue;
        }
        match (has_stepped, boot) {
            (true, _) if upsets > 0 && dice.u32(..rarity) == 0 => {
                upsets -= 1;
                upset(sim, dice);
            }
            (true, _) => {}
            (false, Some((at, worker))) => {
                (sim.time, boots[worker]) = (at, None);
                sim.boot(worker);
            }
            (false, None) if sim.workers.iter().all(|worker| worker.run.is_none()) => return Ok(()),
            (false, None) => return Err((Breach::Endless, format!("a worker hangs at {:?}", sim.time))),
        }
    }
    Err((Breach::Endless, format!("still running at {:?}", sim.time)))
}

fn upset(sim: &mut Sim, dice: &mut Rng) {
    let (worker, time) = (dice.usize(..sim.workers.len()), sim.time);
    let it = &mut sim.workers[worker];
    let Some(run) = it.run.as_mut().filter(|_| it.frozen_until.max(it.cut_off_until) <= time) else { return };
    let span = within(dice, LEASE * 3);
    let stall = Upset { run: Some(run.number), from: time, to: time + span };
    match dice.u8(..9) {
        0..=2 => return sim.kill(worker),
        3 => {
            run.gate.stop();
            sim.log.upsets.push(Upset { run: None, ..stall });
        }
        4 | 5 => {
            let longest = if sim.database.lock().unwrap().shared { SECOND * 100 } else { DAY };
            let leap = pick(dice, [longest, SECOND * 10]).mul_f64(dice.f64());
            if dice.bool() {
                it.wall_base += leap;
                sim.log.leaps.push((time, leap));
            } else {
                it.wall_base -= leap;
            }
            sim.log.doubt += leap;
            sim.log.news.push((time, None));
        }
        6 => {
            let url = dice.choice(&sim.seeds).unwrap().url.clone();
            run.gate.offer(vec![Candidate::again(
                Job::new(url.clone(), Task::Reread, sim.policy.url_key),
                &sim.policy,
            )]);
            sim.log.news.push((time, Some(url)));
        }
        7 => {
            it.frozen_until = stall.to;
            sim.log.doubt += span * 2;
            return sim.log.upsets.push(stall);
        }
        _ => {
            it.cut_off_until = stall.to;
            sim.log.upsets.push(stall);
        }
    }
    sim.attend(worker);
}

fn narrate(world: &World, sim: &Sim) {
    let Policy { delay, per_host, concurrency, per_address, retries, max_wait, .. } = &sim.policy;
    println!("{} workers, delay {delay:?}, {retries} retries, max wait {max_wait:?}", sim.workers.len());
    println!("at once: {concurrency}, {per_host} to a host, {per_address} to an address");
    world.editions.iter().enumerate().for_each(|(index, edition)| println!("{index}: {edition:?}"));
    sim.log.upsets.iter().for_each(|upset| println!("{upset:?}"));
    println!("leaps {:?}", sim.log.leaps);
    sim.log.exchanges.iter().for_each(|exchange| println!("{exchange:?}"));
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
fn generated_crawls_keep_the_promises() {
    let replay = setting("SIMULATION_SEED");
    let seeds = replay.map_or(0..setting("SIMULATION_SEEDS").unwrap_or(300), |seed| seed..seed + 1);
    let failure = |seed| match catch_unwind(|| simulate(seed, replay.is_some())) {
        Ok(verdict) => {
            verdict.err().map(|(breach, what)| format!("SIMULATION_SEED={seed} {breach:?}: {what}"))
        }
        Err(_) => Some(format!("SIMULATION_SEED={seed} panicked")),
    };
    let failures: Vec<String> = seeds.filter_map(failure).take(20).collect();
    assert!(failures.is_empty(), "replay with:\n{}", failures.join("\n"));
}

#[test]
fn the_checker_catches_each_planted_fault() {
    for (fault, breach) in [
        (Fault::SkipRules, Breach::Forbidden),
        (Fault::ShortenPause, Breach::Early),
        (Fault::ForgetRulesWhenBanned, Breach::Forbidden),
        (Fault::FloodAddress, Breach::Early),
        (Fault::DropUrl, Breach::Lost),
        (Fault::BelieveBlocks, Breach::Lost),
        (Fault::Oversleep, Breach::Idle),
    ] {
        PLANTED.set(Some(fault));
        let mut caught = (0..300).filter_map(|seed| simulate(seed, false).err());
        assert!(caught.any(|(found, _)| found == breach), "{fault:?}");
    }
}
