//! What a host is lent of the gate while it handles an event.

use super::outage::Outage;
use super::phase::{HostId, Phase};
use super::store_sync::StoreSync;
use crate::model::policy::{HostLimits, Policy};
use crate::time::Now;

pub(super) struct Context<'a> {
    pub(super) policy: &'a Policy,
    pub(super) limits: HostLimits,
    pub(super) id: HostId,
    /// The host's phase before the event.
    pub(super) phase: Phase,
    pub(super) now: Now,
    pub(super) sync: &'a mut StoreSync,
    pub(super) outage: &'a mut Outage,
}
