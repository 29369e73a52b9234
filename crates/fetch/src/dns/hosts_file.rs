//! The hosts file. It is read here so that its names wait for no other lookup, and count in any encoding.

use std::net::IpAddr;
use std::sync::Mutex;
use std::time::SystemTime;

use foldhash::HashMap;

use crate::lock;

const PATH: &str = "/etc/hosts";

type Table = HashMap<String, Vec<IpAddr>>;

/// The names, as of the file's last change.
#[derive(Default)]
pub(super) struct HostsFile(Mutex<(Option<SystemTime>, Table)>);

impl HostsFile {
    pub(super) fn addresses(&self, name: &str) -> Vec<IpAddr> {
        let changed = std::fs::metadata(PATH).and_then(|file| file.modified()).ok();
        let mut known = lock(&self.0);
        if known.0 != changed
            && let Ok(bytes) = std::fs::read(PATH)
        {
            *known = (changed, parse(&bytes));
        }
        known.1.get(name).cloned().unwrap_or_default()
    }
}

fn parse(bytes: &[u8]) -> Table {
    let mut table = Table::default();
    for line in encoding_rs::UTF_8.decode(bytes).0.lines() {
        let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
        if let Some(Ok(address)) = words.next().map(str::parse) {
            words.for_each(|name| {
                table.entry(name.trim_end_matches('.').to_ascii_lowercase()).or_default().push(address)
            });
        }
    }
    table
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_encoding_gives_the_same_names() {
        let text = "127.0.0.2\tWiki.test  -a.test # b.test\r\nnonsense c.test\r\n::1 wiki.test.\r\n";
        let marked = format!("\u{feff}{text}");
        let wide = Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes));
        for bytes in [text.into(), marked.into_bytes(), wide, [b"# caf\xe9\n", text.as_bytes()].concat()] {
            let table = super::parse(&bytes);
            assert_eq!(
                format!("{:?}", [&table["wiki.test"], &table["-a.test"]]),
                "[[127.0.0.2, ::1], [127.0.0.2]]"
            );
            assert_eq!(table.len(), 2);
        }
    }
}
