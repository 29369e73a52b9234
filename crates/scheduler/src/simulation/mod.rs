//! The real gate and store worker, on a fake clock, against made-up sites.
//!
//! `SIMULATION_SEEDS=100000` runs more seeds than the usual 300, and `SIMULATION_SEED=N` replays one with its log.

mod addresses;
mod blocks;
mod check;
mod database;
mod engine;
mod log;
mod pace;
mod redirects;
mod rules;
mod script;
mod seeded;
mod spider;
mod watch;
mod world;

use std::time::Duration;

use fastrand::Rng;

const MILLI: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(86_400);

fn within(dice: &mut Rng, longest: Duration) -> Duration {
    Duration::from_nanos(dice.u64(1..=longest.as_nanos() as u64))
}

fn pick<T, const N: usize>(dice: &mut Rng, choices: [T; N]) -> T {
    dice.choice(choices).unwrap()
}
