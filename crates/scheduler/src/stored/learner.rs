//! What a host has shown of its traps and duplicates, as it is stored among its rules.

use frontier_judge::Learner;

use super::codec::{Stored, damaged};
use crate::store::{StoreError, versioned};

/// Stands where a rules' record has its origin.
pub(crate) const KEY: &str = "learned";
/// Version 2. The high bit tells it from the rules, which a store gives back without their keys.
const VERSION: u8 = 0x82;

pub(crate) fn is_learner(bytes: &[u8]) -> bool {
    versioned::split(bytes).0 == VERSION
}

impl Stored for Learner {
    fn encode(&self) -> Vec<u8> {
        versioned::encode(VERSION, self)
    }

    fn decode(bytes: &[u8]) -> Result<Self, StoreError> {
        postcard::from_bytes(versioned::split(bytes).1).map_err(damaged)
    }
}
