//! Puts each shadow root in its host's place, as a reader sees it. Rendered pages have them as templates.

use dom_query::{Document, NodeRef};
use foldhash::HashMap;

use crate::tree::name;

pub(crate) fn compose(document: &Document) {
    let is_root = |node: &NodeRef| node.has_name("template") && node.has_attr("shadowrootmode");
    // A stack, in the order of the page, so that a root is composed before those within it.
    let mut roots: Vec<NodeRef> = document.root().descendants_it().filter(is_root).collect();
    roots.reverse();
    while let Some(template) = roots.pop() {
        let contents = template.element_ref().and_then(|element| element.template_contents);
        let Some((host, contents)) = template.parent().zip(contents) else { continue };
        let (tree, contents) = (&document.tree, NodeRef::new(contents, &document.tree));
        let inner = contents.descendants();
        roots.extend(inner.iter().rev().filter(|node| is_root(node)));

        template.remove_from_parent();
        let key = |node: &NodeRef, attribute| node.attr(attribute).as_deref().unwrap_or_default().to_owned();
        let mut by_slot = HashMap::<String, Vec<NodeRef>>::default();
        for child in host.children() {
            child.remove_from_parent();
            by_slot.entry(key(&child, "slot")).or_default().push(child);
        }
        for slot in inner.iter().filter(|node| &*name(node) == "slot") {
            // A slot that is given nothing shows what it holds.
            let Some(given) = by_slot.remove(&key(slot, "name")) else { continue };
            slot.remove_children();
            given.iter().for_each(|child| tree.append_child_of(&slot.id, &child.id));
        }
        contents.children().iter().for_each(|child| tree.append_child_of(&host.id, &child.id));
    }
}
