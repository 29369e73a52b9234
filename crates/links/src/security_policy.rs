//! Lets a `<meta>` Content-Security-Policy allow the files of a copy.

/// The policy with the copy's files allowed wherever it allows anything. `None` if it stays as it is.
///
/// A hash cannot vouch for what is rewritten, so hashes give way to allowing what stands in the page.
pub(crate) fn allow_copy(policy: &str) -> Option<String> {
    let widen = |directive: &str| {
        let mut words: Vec<&str> = directive.split_ascii_whitespace().collect();
        let Some((name, sources)) = words.split_first() else { return directive.to_owned() };
        let name = name.to_ascii_lowercase();
        let starts = |word: &str, start| crate::tags::starts_with_word(word.as_bytes(), start);
        if !name.contains("-src") || sources.iter().all(|it| starts(it, b"'none'")) {
            return directive.to_owned();
        }
        if sources.iter().any(|it| starts(it, b"'sha")) {
            // Any of these would void the sources that are added.
            words.retain(|it| {
                ![&b"'sha"[..], b"'nonce-", b"'strict-dynamic'"].iter().any(|start| starts(it, start))
            });
            words.push("'unsafe-inline'");
        }
        for source in ["'self'", "file:"] {
            if !words.contains(&source) {
                words.push(source);
            }
        }
        words.join(" ")
    };
    Some(policy.split(';').map(widen).collect::<Vec<_>>().join(";")).filter(|new| new != policy)
}
