//! The limit on the pages behind one URL's fragment. They cost no request, so no budget would end them.

use std::sync::{Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use url::{Position, Url};
use xxhash_rust::xxh3::xxh3_64;

use crate::settings::Settings;

const MAX_ROUTES: u64 = 1000;

/// The hashes of the routes that are known, by their URL's.
pub(super) struct Routes {
    pub(super) limit: usize,
    known: Mutex<HashMap<u64, HashSet<u64>>>,
}

impl Routes {
    pub(super) fn new(settings: &Settings) -> Self {
        let budgets = [settings.max_pages, settings.max_pages_per_host].into_iter().flatten();
        Self { limit: budgets.fold(MAX_ROUTES, u64::min) as usize, known: Mutex::default() }
    }

    /// Counts the route, and says whether it is within the limit.
    pub(super) fn admit(&self, route: &Url) -> bool {
        let [page, route] =
            [&route[..Position::AfterQuery], route.as_str()].map(|text| xxh3_64(text.as_bytes()));
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let routes = known.entry(page).or_default();
        routes.contains(&route) || (routes.len() < self.limit && routes.insert(route))
    }
}
