//! Faults that the simulation plants in the gate, to see that its checker catches them.

use std::cell::Cell;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fault {
    SkipRules,
    ShortenPause,
    ForgetRulesWhenBanned,
    FloodAddress,
    DropUrl,
    BelieveBlocks,
    Oversleep,
}

thread_local! {
    pub(crate) static PLANTED: Cell<Option<Fault>> = const { Cell::new(None) };
}

impl Fault {
    pub(crate) fn is_planted(self) -> bool {
        PLANTED.get() == Some(self)
    }
}
