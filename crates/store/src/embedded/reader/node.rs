//! A node of sled's B-link tree, with its keys written out in full.

use std::collections::BTreeMap;

use sled::IVec;

use super::fields::Fields;
use crate::embedded::fault::Fault;

#[derive(Debug, Default)]
pub(super) struct Node {
    /// Its keys are from `low` to before `high`, which is empty in the last node of a level.
    pub(super) low: IVec,
    pub(super) high: IVec,
    /// The page of its right neighbour.
    pub(super) next: u64,
    /// Empty in an index.
    pub(super) pairs: BTreeMap<IVec, IVec>,
    /// The least key and the page of each child. Empty in a leaf.
    pub(super) children: Vec<(IVec, u64)>,
    /// How much of `low` is left out of each stored key.
    prefix: usize,
}

impl Node {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, Fault> {
        let mut fields = Fields(bytes);
        let next = fields.number()?;
        let merging_child = fields.number()?;
        let _is_merging = fields.byte()?;
        let prefix = fields.byte()?.into();
        let low = fields.string()?.into();
        let high = fields.string()?.into();
        let mut node = Self { low, high, next, prefix, ..Self::default() };
        let is_leaf = fields.byte()? == 0;
        let count = fields.number()?;
        for key in (0..count).map(|_| node.key(&mut fields)).collect::<Result<Vec<_>, _>>()? {
            if is_leaf {
                node.pairs.insert(key, fields.string()?.into());
            } else {
                node.children.push((key, fields.number()?));
            }
        }
        node.pass_over(merging_child);
        Ok(node)
    }

    pub(super) fn apply(&mut self, link: &[u8]) -> Result<(), Fault> {
        let mut fields = Fields(link);
        match fields.byte()? {
            0 => _ = self.pairs.insert(self.key(&mut fields)?, fields.string()?.into()),
            1 => _ = self.pairs.remove(&self.key(&mut fields)?),
            2 => self.pass_over(fields.number()?),
            // The later steps of a merge.
            _ => {}
        }
        Ok(())
    }

    /// At any step of a merge, the child's keys are found by way of its left neighbour.
    fn pass_over(&mut self, merging_child: u64) {
        self.children.retain(|(_, page)| *page != merging_child);
    }

    fn key(&self, fields: &mut Fields) -> Result<IVec, Fault> {
        Ok([Fields(&self.low).bytes(self.prefix as u64)?, fields.string()?].concat().into())
    }

    pub(super) fn ends_before(&self, key: &[u8]) -> bool {
        !self.high.is_empty() && *self.high <= *key
    }
}
