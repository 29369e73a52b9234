//! What a host knows of its origins' robots.txt, and how fetching each stands.

mod origin;
mod state;

pub(crate) use origin::{Origin, Rules};
pub(crate) use state::{Learned, Lookup, OriginIndex, RobotsState};
