//! The operator's orders to a crawl: storing them, and putting them in force.

use std::time::Duration;

use frontier_scheduler::Host;
use serde::{Deserialize, Serialize};

use super::Session;
use crate::error::Error;
use crate::seeds::url_of_host;
use crate::settings::patterns;
use crate::state::{Steering, meta};

/// A change to a crawl. None goes faster than a site asks, or past its rules.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Order {
    /// Send nothing more to this host.
    Pause(String),
    /// Undo a pause.
    Resume(String),
    /// Keep at least this pause on this host. Zero takes an earlier one back.
    Slow(String, Duration),
    /// Read this host's robots.txt again before anything else is sent to it.
    RereadRobots(String),
    /// Fetch no URL that matches this regular expression.
    Exclude(String),
    /// Undo an exclusion, and queue what it kept out.
    Unexclude(String),
    /// Take a seed, given as a URL, or a host, given by its name, out of the crawl. Adding the seed undoes it.
    Remove(String),
}

impl Session {
    pub(crate) fn host_named(&self, name: &str) -> Result<Host, Error> {
        Ok(self.scheduler.host_of(&url_of_host(name).map_err(Error::Setting)?))
    }

    pub(super) async fn known_host(&self, name: &str) -> Result<Host, Error> {
        let host = self.host_named(name)?;
        let unknown =
            || Error::Site(format!("the crawl has no URL on {host}; `frontier status` lists its hosts"));
        self.scheduler.host(host.as_str()).await?.map(|status| status.host).ok_or_else(unknown)
    }

    /// Stores the order, and then puts it in force.
    pub(crate) async fn apply_order(&self, order: Order) -> Result<(), Error> {
        let mut in_force = self.steering.lock().await;
        let mut next: Steering = meta::get(&self.scheduler, meta::STEERING).await?;
        match &order {
            Order::Pause(host) | Order::Resume(host) => {
                let host = self.known_host(host).await?;
                let paused = matches!(order, Order::Pause(_));
                // A resume that only undoes an order must not override a later settings file.
                let overrides = paused || self.scheduler.configured_host(&host).paused;
                next.hosts.entry(host.to_string()).or_default().paused = overrides.then_some(paused);
            }
            Order::Slow(host, delay) => {
                next.hosts.entry(self.known_host(host).await?.to_string()).or_default().delay = *delay
            }
            Order::Remove(name) => self.remove(name, &mut next).await?,
            Order::RereadRobots(host) => return self.reread_robots(host).await,
            Order::Exclude(pattern) if pattern.is_empty() => {
                return Err(Error::Setting("an empty pattern would exclude every URL".into()));
            }
            Order::Exclude(pattern) => {
                next.excluded.retain(|other| other != pattern);
                next.excluded.push(pattern.clone());
                patterns("exclude", &next.excluded)?;
            }
            Order::Unexclude(pattern) => {
                let at = next.excluded.iter().position(|other| other == pattern).ok_or_else(|| {
                    Error::Setting(format!(
                        "`frontier exclude` has not excluded {pattern:?}; `frontier status` lists what it has"
                    ))
                })?;
                next.excluded.remove(at);
            }
        }
        meta::set(&self.scheduler, meta::STEERING, &next).await?;
        self.apply_steering(&mut in_force, next)?;
        match order {
            Order::Unexclude(_) => {
                self.wait_for_workers().await?;
                self.requeue_admitted().await.map(drop)
            }
            // A cleared fingerprint has whatever the pattern keeps out judged again when it is lifted.
            Order::Exclude(_) | Order::Remove(_) => {
                meta::set(&self.scheduler, meta::SCOPE_FINGERPRINT, &0_u64).await
            }
            _ => Ok(()),
        }
    }

    async fn reread_robots(&self, name: &str) -> Result<(), Error> {
        let host = self.known_host(name).await?;
        Ok(self.scheduler.reread_robots(if name.contains("://") { name } else { host.as_str() }).await?)
    }

    pub(crate) fn apply_steering(&self, in_force: &mut Steering, next: Steering) -> Result<(), Error> {
        if in_force.excluded != next.excluded {
            self.scope.also_exclude(&next.excluded)?;
        }
        if in_force.removed != next.removed {
            self.scope.set_removed(next.removed.clone());
        }
        for (host, orders) in
            next.hosts.iter().filter(|(host, orders)| in_force.hosts.get(*host) != Some(orders))
        {
            let mut own = self.scheduler.configured_host(&Host::stored(host));
            own.paused = orders.paused.unwrap_or(own.paused);
            own.delay = Some(own.delay.unwrap_or(self.settings.delay).max(orders.delay));
            self.scheduler.set_host(host, own)?;
        }
        *in_force = next;
        Ok(())
    }
}
