//! Walks the URLs of a script: the modules that it imports, and the assets that its strings seem to name.

mod guesses;
pub(crate) mod import_map;
mod literals;

use memchr::memmem;

use self::literals::{Literal, literals};
use crate::Destination;
use crate::splice::Splice;
use crate::visit::{Base, Role, Visitor, visit_url};

/// What the names in one script resolve against.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    /// The script's own URL, unless it stands in its page.
    pub(crate) file: Option<&'a Base>,
    pub(crate) page: &'a Base,
    pub(crate) imports: &'a [(String, String)],
}

impl Context<'_> {
    fn own(&self) -> &Base {
        self.file.unwrap_or(self.page)
    }
}

/// Whether [`walk`] could show the visitor anything.
pub(crate) fn may_name_urls(code: &[u8], visitor: &impl Visitor) -> bool {
    visitor.guesses() || [b"import", b"export"].iter().any(|word| memmem::find(code, *word).is_some())
}

/// Returns the new text if the visitor replaced an import. A guess is never replaced.
pub(crate) fn walk<V: Visitor>(code: &str, context: Context, visitor: &mut V) -> Option<String> {
    const MODULE: Role = Role::As(Destination::Script);
    let mut splice = Splice::new(code.as_bytes());
    let folders = if visitor.guesses() { guesses::folders(code) } else { Vec::new() };
    for literal in literals(code) {
        if !is_import(&literal) {
            if visitor.guesses() {
                guesses::visit(&literal, &folders, context, visitor);
            }
            continue;
        }
        let specifier = literal.text.replace("\\/", "/");
        // A copy's map is rewritten as its imports are, so they still meet.
        let mapped = import_map::resolve(context.imports, &specifier, context.own()).filter(|_| !V::REWRITES);
        if let Some(url) = mapped {
            visit_url(&url, MODULE, context.own(), visitor);
        } else if import_map::is_url(&specifier)
            && !specifier.contains('\\')
            && let Some(new) = import_map::visit_specifier(&specifier, MODULE, context.own(), visitor)
        {
            let start = literal.before.len() + literal.gap;
            splice.replace(start..start + literal.text.len(), new.as_bytes());
        }
    }
    splice.finish_text()
}

/// Whether the literal follows `import` or `from`, or is all that `import(...)` is called with.
fn is_import(literal: &Literal) -> bool {
    let ends_with_keyword = |code: &str, keyword| {
        let rest = code.strip_suffix(keyword);
        rest.is_some_and(|rest: &str| !rest.ends_with(|c: char| c.is_alphanumeric() || "_$.@".contains(c)))
    };
    literal.is_whole
        && match literal.before.strip_suffix('(') {
            Some(callee) => {
                ends_with_keyword(callee.trim_ascii_end(), "import") && literal.after.starts_with([')', ','])
            }
            None => ends_with_keyword(literal.before, "import") || ends_with_keyword(literal.before, "from"),
        }
}
