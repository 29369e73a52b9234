//! The gate's side of the clerk's turns. `take_work` and `apply` alternate.

use std::time::Duration;

use super::footing::{Run, Turn};
use super::origin::Inquiry;
use super::site::{Known, Phase, Site};
use super::{Gate, SiteId};
use crate::host::Host;
use crate::store::{Claim, Claims, Load, Slot, Spent};
use crate::time::{Now, Tick};
use crate::work::{Arrival, Done, Offer, Work};

/// A commit is not put off once this many entries or offers wait for it.
const FULL_BATCH: (usize, usize) = (512, 20_000);
/// Nor if a host that could send within this time needs it to have work.
const SOON: Duration = Duration::from_millis(50);

impl Gate {
    pub(crate) fn offer(&mut self, offers: Vec<Offer>) {
        self.work.offers.extend(offers);
    }

    pub(crate) fn set_memo(&mut self, key: String, value: Vec<u8>) {
        self.work.batch.memos.push((key, value));
    }

    pub(crate) fn renew_budgets(&mut self) {
        (self.work.batch.new_pass, self.work.batch.spent) = (true, Spent::default());
    }

    pub(crate) fn era(&self) -> u32 {
        self.era
    }

    /// Has a row that the window holds taken out of the store with the next commit.
    pub(super) fn remove(&mut self, id: SiteId, slot: Slot) {
        self.work.batch.removed.push((self.site(id).host.clone(), slot));
        self.removed.push((id, slot));
    }

    /// Has the host's state saved with the next commit.
    pub(super) fn touch(&mut self, id: SiteId) {
        let site = &mut self.sites[id as usize];
        if site.known != Known::Nothing && !std::mem::replace(&mut site.unsaved, true) {
            self.unsaved.push(id);
        }
    }

    /// A host needs the offers from index `first` on, if it has nothing else to fetch or they go before its pages.
    pub(super) fn hurry_if_needed_soon(&mut self, id: SiteId, first: usize, now: Now) {
        let site = self.site(id);
        let goes_first = |offer: &Offer| offer.refusal.is_none() && offer.job.goes_before_pages();
        let is_needed = site.phase == Phase::Idle || self.work.offers[first..].iter().any(goes_first);
        let is_soon = || site.pace.deadline(self.terms(&site.host).delay).0 < now.steady + SOON;
        if is_needed && self.tally.ready <= usize::from(site.phase == Phase::Ready) && is_soon() {
            self.footing.hurry();
        }
    }

    pub(crate) fn has_changes(&self) -> bool {
        self.work.has_changes() || !self.unsaved.is_empty()
    }

    pub(crate) fn has_work(&self) -> bool {
        self.has_changes() || self.is_work_urgent()
    }

    /// Whether the clerk should not wait for more work to share the commit's sync.
    pub(crate) fn is_work_urgent(&self) -> bool {
        self.footing.urgent
            || !self.to_load.is_empty()
            || self.footing.run == Run::Starting
            || self.is_backlogged()
    }

    pub(crate) fn is_backlogged(&self) -> bool {
        self.work.entries.len() >= FULL_BATCH.0 || self.work.offers.len() >= FULL_BATCH.1
    }

    /// `claim_due` says that a shared store should be asked for hosts again.
    pub(crate) fn take_work(&mut self, claim_due: bool, now: Now) -> Work {
        let claims = self.footing.run == Run::Starting || (claim_due && self.footing.run == Run::Claimed);
        self.footing.claimed_resting = claims && self.footing.run == Run::Claimed && self.is_resting(now);
        self.work.claim = claims.then_some(self.footing.claimed_resting);
        self.work.hosts.reserve(self.unsaved.len());
        for id in std::mem::take(&mut self.unsaved) {
            self.save(id, now);
        }
        let loading = std::mem::take(&mut self.to_load);
        for &id in &loading {
            let site = self.site(id);
            self.work.loads.push(Load {
                host: site.host.clone(),
                after: site.window.horizon().unwrap_or_default(),
                limit: site.window_size(self.terms(&site.host).delay),
                with_host: site.known != Known::PaceAndRules,
            });
        }
        let commits = self.work.has_changes();
        self.footing.others_rest &= !commits;
        self.footing.urgent = false;
        let (spent, removed) = (self.work.batch.spent, std::mem::take(&mut self.removed));
        self.footing.turn = Turn { began: now.steady, commits, spent, removed, loading };
        // The next turn will be much like this one, and entries are large to move.
        let entries = Vec::with_capacity(self.work.entries.len().min(FULL_BATCH.0));
        std::mem::replace(&mut self.work, Work { entries, ..Work::default() })
    }

    fn save(&mut self, id: SiteId, now: Now) {
        let site = &mut self.sites[id as usize];
        if std::mem::take(&mut site.unsaved) {
            self.work.hosts.push((site.host.clone(), site.save(now)));
        }
    }

    pub(super) fn hand_back(&mut self, id: SiteId, now: Now) {
        self.save(id, now);
        let site = &mut self.sites[id as usize];
        self.work.batch.released.push(site.host.clone());
        *site = Site { phase: Phase::Elsewhere, ..Site::new(site.host.clone()) };
    }

    pub(crate) fn apply(&mut self, done: Done, now: Now) {
        let Turn { began, removed, loading, .. } = std::mem::take(&mut self.footing.turn);
        let pass = self.census.pass;
        self.census = done.census.unwrap_or(self.census);
        if done.fenced || done.claims.as_ref().is_some_and(|claims| claims.lost) {
            self.lose_everything();
        } else {
            let mut touched = self.take_in(removed, done.queued, loading.into_iter().zip(done.arrivals), now);
            for (host, fingerprint, depth) in done.lowered {
                if let Some(&id) = self.ids.get(&host) {
                    self.sites[id as usize].window.lower_depth(fingerprint, depth);
                }
            }
            for claim in &done.unparked {
                let id = self.recount(claim);
                self.sites[id as usize].unparking = self.work.batch.unparked.contains(&claim.host);
                touched.push(id);
            }
            if pass != self.census.pass {
                touched.extend(0..self.sites.len() as SiteId);
            }
            touched.sort_unstable();
            touched.dedup();
            for id in touched {
                let limit = self.site(id).window_size(self.terms(&self.site(id).host).delay);
                self.sites[id as usize].window.trim(limit);
                self.place(id, now);
            }
        }
        if let Some(claims) = done.claims {
            self.take_claims(claims, began, now);
        }
    }

    fn take_in(
        &mut self,
        removed: Vec<(SiteId, Slot)>,
        queued: Vec<(Host, super::Ticket)>,
        arrivals: impl Iterator<Item = (SiteId, Arrival)>,
        now: Now,
    ) -> Vec<SiteId> {
        let mut touched = Vec::new();
        for (id, slot) in removed {
            let site = &mut self.sites[id as usize];
            site.window.release(slot);
            site.queued = site.queued.saturating_sub(1);
            // A host that waits for its next job goes on waiting. One that has shed its window can now shed more.
            if !matches!(site.phase, Phase::Waiting(_)) || site.window.tickets().is_empty() {
                touched.push(id);
            }
        }
        // Before the run starts, its first claim will tell of these.
        for (host, ticket) in
            queued.into_iter().take(if self.footing.run == Run::Claimed { usize::MAX } else { 0 })
        {
            let id = self.id_of(&host);
            self.sites[id as usize].queued += 1;
            self.sites[id as usize].window.merge(ticket);
            touched.push(id);
        }
        for (id, arrival) in arrivals {
            self.arrive(id, arrival, now);
            touched.push(id);
        }
        touched
    }

    pub(super) fn id_of(&mut self, host: &Host) -> SiteId {
        self.ids.get(host).copied().unwrap_or_else(|| {
            let id = self.sites.len() as SiteId;
            self.sites.push(Site::new(host.clone()));
            self.ids.insert(host.clone(), id);
            id
        })
    }

    fn arrive(&mut self, id: SiteId, arrival: Arrival, now: Now) {
        self.enter(id, Phase::Busy, now);
        let delay = self.terms(&arrival.load.host).delay;
        let site = &mut self.sites[id as usize];
        if arrival.tickets.len() < arrival.load.limit && arrival.load.after == Default::default() {
            site.queued = arrival.tickets.len() as u64;
        }
        site.window.extend(arrival.tickets, arrival.load.limit);
        if !arrival.load.with_host {
            return;
        }
        site.origins = arrival.origins;
        if std::mem::replace(&mut site.known, Known::PaceAndRules) != Known::Nothing {
            return;
        }

        if let Some(saved) = &arrival.saved {
            site.restore(saved);
        }
        let pause = site.pace.pause(delay).0;
        for origin in &mut site.origins {
            let was_unused =
                arrival.saved.as_ref().is_some_and(|saved| saved.unused_rules.contains(&origin.key()));
            let Some(rules) = &mut origin.rules else { continue };
            // With a pause this long, each run would otherwise end on reading the rules again.
            rules.unused = was_unused && pause >= rules.lifetime;
            if site.has_parked && !rules.are_usable(now) {
                origin.inquiry = Inquiry::Wanted;
            }
        }
        if site.ledger.reread {
            site.want_rules_again();
        }
        let reader = self.policy.reader_stamp();
        let judge_again =
            std::mem::replace(&mut site.ledger.reader, reader) != reader || site.ledger.has_postponed;
        if let Some(ago) = arrival.unsure {
            site.pace.may_have_ended(now.steady - ago);
            // A shared store tells only the next owner, who may hand the host on without having sent to it.
            if self.footing.lease_until.is_some() {
                self.touch(id);
            }
        }
        // The run that read these rules may not have wanted their sitemaps.
        self.offer_sitemaps(id);
        if judge_again {
            self.unpark(id);
        }
    }

    /// Starts over with a queue that has rows which the window has not seen.
    fn recount(&mut self, claim: &Claim) -> SiteId {
        let id = self.id_of(&claim.host);
        let site = &mut self.sites[id as usize];
        site.queued = claim.queued;
        site.has_parked |= claim.parked > 0;
        site.window.shed();
        id
    }

    fn take_claims(&mut self, claims: Claims, began: Tick, now: Now) {
        self.footing.run = Run::Claimed;
        self.footing.lease_until = claims.lease.map(|lease| began + lease);
        self.footing.others_rest =
            self.footing.claimed_resting && !claims.busy_elsewhere && claims.gained.is_empty();
        if self.sites.is_empty() {
            self.sites.reserve_exact(claims.gained.len());
        }
        for claim in &claims.gained {
            let id = self.id_of(&claim.host);
            // The store does not know yet of a hand-back that waits for the next commit.
            if self.site(id).phase == Phase::Elsewhere && !self.work.batch.released.contains(&claim.host) {
                self.enter(id, Phase::Idle, now);
            }
            if self.site(id).phase != Phase::Elsewhere {
                self.recount(claim);
                self.place(id, now);
            }
        }
        for host in &claims.wanted_back {
            let id = self.id_of(host);
            self.sites[id as usize].leaving = self.site(id).phase != Phase::Elsewhere;
            self.place(id, now);
        }
    }

    /// The lease is gone. What was not committed is another worker's to do again.
    fn lose_everything(&mut self) {
        tracing::warn!("this worker's lease ran out; its hosts are claimed afresh");
        self.work = Work::default();
        self.era += 1;
        (self.sites, self.to_load, self.unsaved, self.removed) = Default::default();
        (self.ids, self.deadlines, self.ready, self.cold) = Default::default();
        (self.tally, self.outage) = Default::default();
        self.addresses.forget_hosts();
        if self.footing.run == Run::Claimed {
            self.footing.run = Run::Starting;
        }
    }
}
