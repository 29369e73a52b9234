//! How many requests go to one IP address, at once and in a second, and which of its hosts goes next.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::net::IpAddr;
use std::time::Duration;

use foldhash::{HashMap, HashSet};

use super::phase::HostId;
use crate::time::Tick;

/// A request that is up to this late does not put off the next, or timers would lower the rate.
const RATE_SLACK: Duration = Duration::from_millis(5);
/// How long a host that is called has to come, before the next is called too.
const CALL_TIMEOUT: Duration = Duration::from_millis(20);
/// For how long after a quick host has come some of an address's slots are kept for quick hosts.
const QUICK_MEMORY: Duration = Duration::from_secs(60);

/// A request that wants a slot at an address.
#[derive(Debug, Clone, Copy)]
pub(super) struct SlotRequest {
    pub(super) host: HostId,
    pub(super) is_slow: bool,
    /// The least time from this request to the next.
    pub(super) period: Duration,
}

/// A slot at an address.
#[derive(Debug, Clone, Copy)]
pub(crate) struct AddressSlot {
    pub(super) address: IpAddr,
    is_slow: bool,
}

#[derive(Debug, Default)]
struct Address {
    in_flight: usize,
    slow_in_flight: usize,
    last_quick: Tick,
    next_turn: Tick,
    /// The quick hosts that wait and the slow ones, each with its number in the order of both.
    waiting: [VecDeque<(i64, HostId)>; 2],
    /// When the next host is to be called, unless a request ends first.
    timer: Option<Tick>,
}

impl Address {
    /// While quick hosts are about, a quarter of the slots are theirs.
    fn has_room(&self, is_slow: bool, limit: usize, now: Tick) -> bool {
        let kept_for_quick =
            if now < self.last_quick + QUICK_MEMORY { (limit / 4).max(1).min(limit - 1) } else { 0 };
        self.in_flight < limit && (!is_slow || self.slow_in_flight < limit - kept_for_quick)
    }

    /// The line whose first host has waited longest, of those that there is room for.
    fn next_line(&self, limit: usize, now: Tick) -> Option<usize> {
        let open =
            [false, true].into_iter().filter(|is_slow| self.has_room(*is_slow, limit, now)).map(usize::from);
        open.filter_map(|line| Some((self.waiting[line].front()?.0, line))).min().map(|(_, line)| line)
    }

    fn is_idle(&self) -> bool {
        self.in_flight == 0 && self.waiting.iter().all(VecDeque::is_empty)
    }
}

#[derive(Debug)]
pub(super) struct Addresses {
    limit: usize,
    all: HashMap<IpAddr, Address>,
    /// Hosts that have been called from waiting, and so pass those who still wait.
    called: HashSet<HostId>,
    /// Each has one place, or a host whose requests overlap would crowd out the others.
    in_line: HashSet<(IpAddr, usize, HostId)>,
    timers: BinaryHeap<Reverse<(Tick, IpAddr)>>,
    /// Idle addresses, which are forgotten once their next turn has come.
    idle: VecDeque<(Tick, IpAddr)>,
    serial: i64,
}

impl Addresses {
    /// `limit` is the most requests at once to one address.
    pub(super) fn new(limit: usize) -> Self {
        Self {
            limit: limit.max(1),
            all: HashMap::default(),
            called: HashSet::default(),
            in_line: HashSet::default(),
            timers: BinaryHeap::new(),
            idle: VecDeque::new(),
            serial: 0,
        }
    }

    /// A slot, or else the host joins the address's line.
    pub(super) fn acquire(
        &mut self,
        address: IpAddr,
        request: SlotRequest,
        now: Tick,
    ) -> Option<AddressSlot> {
        self.forget_idle(now);
        let SlotRequest { host, is_slow, period } = request;
        let was_called = self.called.remove(&host);
        let it = self.all.entry(address).or_default();
        if !is_slow {
            it.last_quick = now;
        }
        let is_next = was_called || it.next_line(self.limit, now).is_none();
        if is_next && it.has_room(is_slow, self.limit, now) && (period.is_zero() || now >= it.next_turn) {
            it.in_flight += 1;
            it.slow_in_flight += usize::from(is_slow);
            it.next_turn = it.next_turn.max(now - RATE_SLACK.min(period)) + period;
            return Some(AddressSlot { address, is_slow });
        }
        if !self.in_line.insert((address, usize::from(is_slow), host)) {
            return None;
        }
        self.serial += 1;
        let line = &mut it.waiting[usize::from(is_slow)];
        if was_called {
            line.push_front((-self.serial, host))
        } else {
            line.push_back((self.serial, host))
        }
        None
    }

    pub(super) fn release(&mut self, slot: AddressSlot) {
        if let Some(it) = self.all.get_mut(&slot.address) {
            it.in_flight -= 1;
            it.slow_in_flight -= usize::from(slot.is_slow);
        }
    }

    /// Takes the host that may now have a slot out of the line, or sets a timer for when one may.
    pub(super) fn call_next(
        &mut self,
        address: IpAddr,
        is_waiting: impl Fn(HostId) -> bool,
        now: Tick,
    ) -> Option<HostId> {
        let it = self.all.get_mut(&address)?;
        let mut called = None;
        while called.is_none()
            && now >= it.next_turn
            && let Some(line) = it.next_line(self.limit, now)
        {
            let first = it.waiting[line].pop_front().map(|(_, host)| host);
            called = first.filter(|host| self.in_line.remove(&(address, line, *host)) && is_waiting(*host));
        }
        self.called.extend(called);
        if it.next_line(self.limit, now).is_some() {
            let due = if called.is_some() { now + CALL_TIMEOUT } else { it.next_turn };
            if it.timer.is_none_or(|set| due < set) {
                it.timer = Some(due);
                self.timers.push(Reverse((due, address)));
            }
        } else if it.is_idle() {
            self.idle.push_back((it.next_turn + RATE_SLACK, address));
        }
        called
    }

    /// An address whose timer has run out.
    pub(super) fn pop_due(&mut self, now: Tick) -> Option<IpAddr> {
        while let Some(due) = self.next_timer().filter(|due| *due <= now) {
            let Reverse((_, address)) = self.timers.pop()?;
            if self.all.get_mut(&address).and_then(|it| it.timer.take_if(|set| *set == due)).is_some() {
                return Some(address);
            }
        }
        None
    }

    pub(super) fn next_timer(&self) -> Option<Tick> {
        self.timers.peek().map(|Reverse((due, _))| *due)
    }

    /// Empties the lines, whose hosts are no longer ours.
    pub(super) fn forget_hosts(&mut self) {
        self.all.values_mut().for_each(|it| it.waiting = Default::default());
        self.called.clear();
    }

    fn forget_idle(&mut self, now: Tick) {
        while let Some((_, address)) = self.idle.pop_front_if(|(until, _)| *until <= now) {
            if self.all.get(&address).is_some_and(|it| it.is_idle() && it.next_turn + RATE_SLACK <= now) {
                self.all.remove(&address);
            }
        }
    }
}
