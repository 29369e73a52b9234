//! Import maps, and the specifiers that they and `import` name modules by.

use url::Url;

use crate::visit::{Base, Role, Visitor, visit_url};
use crate::{Destination, json};

/// How much of a map goes with each of its page's scripts.
const MAX_CARRIED_BYTES: usize = 2048;

/// Each specifier or prefix, absolute if it is a URL, with the absolute URL that it stands for.
pub(crate) type Imports = Vec<(String, String)>;

/// Whether a specifier is a URL, and not a bare name such as `react`.
pub(super) fn is_url(specifier: &str) -> bool {
    ["/", "./", "../", "http://", "https://"].iter().any(|start| specifier.starts_with(start))
}

/// Shows the visitor a specifier that [is a URL](is_url). Its replacement is one too.
pub(super) fn visit_specifier(
    specifier: &str,
    role: Role,
    base: &Base,
    visitor: &mut impl Visitor,
) -> Option<String> {
    let new = visit_url(specifier, role, base, visitor)?;
    Some(if is_url(&new) { new } else { format!("./{new}") }).filter(|new| new != specifier)
}

/// The URL that the map puts in the place of a specifier, by its longest match.
pub(super) fn resolve(imports: &[(String, String)], specifier: &str, base: &Base) -> Option<String> {
    let url = (!imports.is_empty() && is_url(specifier)).then(|| base.resolve(specifier)).flatten();
    let specifier = url.as_ref().map_or(specifier, Url::as_str);
    let matches = |key: &str| key == specifier || (key.ends_with('/') && specifier.starts_with(key));
    let (key, target) =
        imports.iter().rev().filter(|(key, _)| matches(key)).max_by_key(|(key, _)| key.len())?;
    Some([target, &specifier[key.len()..]].concat())
}

/// Walks the URLs of an import map, and adds to `imports` what a module needs of it.
pub(crate) fn walk<V: Visitor>(
    text: &str,
    base: &Base,
    imports: &mut Imports,
    visitor: &mut V,
) -> Option<String> {
    let mut carried: usize = imports.iter().map(|(key, target)| key.len() + target.len()).sum();
    let walked = json::walk(text, |text| {
        let role = match (text.path, text.is_key) {
            _ if !is_url(text.value) => return None,
            (["imports" | "scopes"] | ["scopes", _], true) => Role::Mention,
            (["imports", key] | ["scopes", _, key], false) => {
                // A bare name's module is fetched from the map itself.
                if key.ends_with('/') || is_url(key) {
                    let key = if is_url(key) { base.resolve(key)?.into() } else { key.to_string() };
                    let target = String::from(base.resolve(text.value)?);
                    if carried + key.len() + target.len() <= MAX_CARRIED_BYTES {
                        carried += key.len() + target.len();
                        imports.push((key, target));
                    }
                }
                Role::As(Destination::Script)
            }
            // The hash of a rewritten module would fail. Under its live URL, it binds no file of the copy.
            (["integrity"], true) if V::REWRITES => return base.resolve(text.value).map(String::from),
            _ => return None,
        };
        visit_specifier(
            text.value,
            if text.value.ends_with('/') { Role::Folder } else { role },
            base,
            visitor,
        )
    });
    walked.inspect_err(|problem| visitor.problem(*problem)).ok()?
}
