//! The parts that sites are built from. Each lives in a folder of its own.

use std::fmt::Display;

use crate::learn::hash;

#[derive(Default)]
pub(super) struct Page {
    pub(super) text: String,
    pub(super) links: Vec<String>,
    pub(super) picture: Option<String>,
    pub(super) canonical: Option<String>,
    pub(super) is_shell: bool,
}

impl Page {
    pub(super) fn new(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    pub(super) fn links(mut self, links: impl IntoIterator<Item: Display>) -> Self {
        self.links.extend(links.into_iter().map(|link| link.to_string()));
        self
    }
}

/// Answers a path and query below the part's folder.
type Server = Box<dyn FnMut(&str) -> Page>;

pub(super) struct Part {
    pub(super) name: String,
    pub(super) entrance: &'static str,
    pub(super) real: fn() -> Vec<String>,
    pub(super) serve: Box<dyn Fn(&str) -> Server>,
}

impl Part {
    pub(super) fn url(&self, page: &str) -> String {
        format!("/{}/{page}", self.name)
    }
}

/// What a part's page is made from.
struct Request<'a> {
    folder: &'a str,
    path: &'a str,
    query: &'a str,
    /// Counts the part's requests.
    clock: u64,
}

impl Request<'_> {
    fn value(&self, name: &str) -> Option<&str> {
        self.query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.value(name)?.parse().ok()
    }

    fn prose(&self, topic: impl Display) -> Page {
        Page::new(prose(&format!("{} {topic}", self.folder)))
    }

    fn token(&self, salt: u64) -> String {
        format!("a{:016x}", hash(&format!("{} {salt}", self.clock)))
    }
}

fn part(
    name: &str,
    entrance: &'static str,
    real: fn() -> Vec<String>,
    answer: fn(&Request<'_>) -> Page,
) -> Part {
    let serve = move |folder: &str| -> Server {
        let folder = folder.to_owned();
        let mut clock = 0;
        Box::new(move |target| {
            let (path, query) = target.split_once('?').unwrap_or((target, ""));
            clock += 1;
            answer(&Request { folder: &folder, path, query, clock })
        })
    };
    Part { name: name.into(), entrance, real, serve: Box::new(serve) }
}

/// A paragraph that only this topic has.
pub(super) fn prose(topic: &str) -> String {
    let mut random = fastrand::Rng::with_seed(hash(topic));
    (0..240).map(|at| if at % 6 == 5 { ' ' } else { random.lowercase() }).collect()
}

fn each(count: u64, page: impl Fn(u64) -> String) -> Vec<String> {
    (0..count).map(page).collect()
}

fn slug(n: u64) -> String {
    prose(&n.to_string())[..11].replace(' ', "-")
}

fn next(request: &Request<'_>, last: u64) -> Option<String> {
    request.number("n").filter(|n| *n < last).map(|n| format!("?n={}", n + 1))
}

pub(super) const REAL_PARTS: [fn() -> Part; 11] = [
    || {
        part(
            "story",
            "?n=0",
            || each(251, |n| format!("?n={n}")),
            |it| it.prose(it.query).links(next(it, 250)),
        )
    },
    || {
        part(
            "index",
            "?n=0",
            || each(251, |n| format!("item?id={n}")),
            |it| match it.number("n") {
                Some(n) => Page::default().links([format!("item?id={n}")]).links(next(it, 250)),
                None => it.prose(it.query),
            },
        )
    },
    || {
        part(
            "digits",
            "?n=0",
            || each(251, |n| format!("?n={n}")),
            |it| {
                let cell = |row| format!("{}\n", hash(&format!("{} {} {row}", it.folder, it.query)) % 10);
                Page::new(each(24, cell).concat()).links(next(it, 250))
            },
        )
    },
    || {
        part(
            "reading",
            "?n=0",
            || each(251, |n| format!("?n={n}")),
            |it| {
                Page::new(format!("Level {}", hash(&format!("{}{}", it.folder, it.query)) % 999_983))
                    .links(next(it, 250))
            },
        )
    },
    || {
        part(
            "gallery",
            "?n=0",
            || each(251, |n| format!("?n={n}")),
            |it| {
                Page { picture: Some(format!("{}.jpg", it.token(0))), ..Page::default() }.links(next(it, 250))
            },
        )
    },
    || {
        part(
            "shells",
            "",
            || each(200, |n| format!("app?route={}", slug(n))),
            |it| match it.path {
                "" => Page::default().links(each(200, |n| format!("app?route={}", slug(n)))),
                _ => Page { is_shell: true, ..Page::default() },
            },
        )
    },
    || {
        let ids = || each(60, |n| format!("read?sid={:032x}", hash(&slug(n))));
        part("ids", "", ids, |it| match it.path {
            "" => it.prose("").links(each(60, |n| format!("read?sid={:032x}", hash(&slug(n))))),
            _ => Page { canonical: Some("read".into()), ..it.prose(it.query) },
        })
    },
    // The first page of each list is the list itself, and only the last list has more.
    || {
        let pages = || [each(40, |n| n.to_string()), each(40, |n| format!("39?page={}", n + 2))].concat();
        part("lists", "", pages, |it| match it.number("page") {
            _ if it.path.is_empty() => it.prose("").links(0..40),
            None | Some(1) => {
                it.prose(it.path).links(["?page=1"]).links((it.path == "39").then_some("?page=2"))
            }
            Some(page) => it.prose(it.query).links((page < 41).then(|| format!("?page={}", page + 1))),
        })
    },
    // The parameter seems useless until a sample shows otherwise.
    || {
        part(
            "late",
            "",
            || each(60, |n| format!("doc?key={}", slug(n + 40))),
            |it| match it.path {
                "" => it.prose("").links(each(100, |n| format!("doc?key={}", slug(n)))),
                _ if (0..40).any(|n| it.value("key") == Some(&slug(n))) => it.prose("withdrawn"),
                _ => it.prose(it.query),
            },
        )
    },
    || {
        part(
            "twofold",
            "",
            || each(40, |n| format!("look?ref={}", slug(n))),
            |it| match it.path {
                "" => it.prose("").links(
                    ["show", "look"].map(|path| each(40, |n| format!("{path}?ref={}", slug(n)))).concat(),
                ),
                "show" => it.prose("show"),
                _ => it.prose(it.query),
            },
        )
    },
    // Only the leaves have content.
    || {
        let leaves = || {
            each(243, |n| [81, 27, 9, 3, 1].map(|unit| ["a/", "b/", "c/"][(n / unit % 3) as usize]).concat())
        };
        part("tree", "", leaves, |it| match it.path.len() {
            10 => it.prose(it.path),
            _ => Page::default().links(["a/", "b/", "c/"]),
        })
    },
];

const MONTHS: [&str; 4] = ["January", "April", "July", "October"];
const FIRST_MONTH: u64 = 2026 * 12;

fn calendar(
    request: &Request<'_>,
    month: u64,
    is_day: bool,
    url: impl Fn(u64, Option<u64>) -> String,
) -> Page {
    let title =
        format!("{} {}\nMade at 12:{:02}:07", MONTHS[month as usize % 4], month / 12, request.clock % 60);
    if is_day {
        return Page::new(title + "\nNo events today").links([url(month, None)]);
    }
    let event = [FIRST_MONTH - 14, FIRST_MONTH + 5].iter().position(|it| *it == month);
    Page::new(title)
        .links([month - 1, month + 1, month - 12, month + 12].map(|month| url(month, None)))
        .links((1..29).map(|day| url(month, Some(day))))
        .links(event.map(|event| format!("/{}/event/{}", request.folder, slug(event as u64))))
}

fn events() -> Vec<String> {
    each(2, |n| format!("event/{}", slug(n)))
}

pub(super) const TRAPS: [fn() -> Part; 9] = [
    || {
        part("calendar", "2026/0", events, |it| {
            let Ok(numbers) = it.path.split('/').map(str::parse).collect::<Result<Vec<u64>, _>>() else {
                return it.prose(it.path);
            };
            calendar(it, numbers[0] * 12 + numbers[1], numbers.len() > 2, |month, day| {
                let day = day.map(|day| format!("/{day}")).unwrap_or_default();
                format!("/{}/{}/{}{day}", it.folder, month / 12, month % 12)
            })
        })
    },
    || {
        part("agenda", "?y=2026&m=0", events, |it| {
            let Some((year, month)) = it.number("y").zip(it.number("m")) else { return it.prose(it.path) };
            calendar(it, year * 12 + month, it.value("d").is_some(), |month, day| {
                format!(
                    "?y={}&m={}{}",
                    month / 12,
                    month % 12,
                    day.map(|day| format!("&d={day}")).unwrap_or_default()
                )
            })
        })
    },
    || {
        part(
            "shop",
            "",
            || each(30, |n| format!("item/{n}")),
            |it| {
                if !it.path.is_empty() {
                    return it.prose(it.path);
                }
                let items: Vec<_> = (0..30)
                    .filter(|n| it.query.is_empty() || hash(&format!("{n}{}", it.query)).is_multiple_of(8))
                    .collect();
                let text =
                    items.iter().map(|n| it.prose(format!("short {n}")).text + "\n").collect::<String>();
                let names = ["colour", "size", "brand", "price", "fabric"]
                    .into_iter()
                    .filter(|name| it.value(name).is_none());
                let start = if it.query.is_empty() { "?".into() } else { format!("?{}&", it.query) };
                Page::new(format!("{text}{} results", items.len()))
                    .links(items.iter().map(|n| format!("item/{n}")))
                    .links(
                        names.flat_map(|name| {
                            ["u", "v", "w", "x"].map(|value| format!("{start}{name}={value}"))
                        }),
                    )
            },
        )
    },
    || part("everywhere", "", Vec::new, |it| it.prose("").links(["about/", "news/", "help/", "blog/"])),
    || {
        part(
            "stamps",
            "p0?t=1",
            || each(20, |n| format!("p{n}?*")),
            |it| {
                it.prose(it.path).links(each(20, |n| format!("p{n}?t={}", 1_700_000_000 + it.clock * 20 + n)))
            },
        )
    },
    || {
        part(
            "session",
            "?id=0",
            || each(30, |n| format!("?id={n}&*")),
            |it| {
                let id = it.number("id").unwrap();
                let link = |step| format!("?id={}&s={}&v={}", (id + step) % 30, it.token(step), it.clock);
                it.prose(id).links([1, 2, 29].map(link))
            },
        )
    },
    || {
        part("inpath", "start/0", Vec::new, |it| {
            let link = |n| format!("/{}/{}/{n}", it.folder, it.token(n));
            it.prose(it.path.rsplit('/').next().unwrap()).links(each(8, link))
        })
    },
    || {
        part(
            "replies",
            "",
            || each(100, slug),
            |it| match it.path {
                "" => it.prose("").links(each(100, slug)),
                post => {
                    let mut page =
                        it.prose(post).links(each(12, |n| format!("?reply={}", hash(post) % 999 * 12 + n)));
                    page.text.extend(it.value("reply").map(|id| format!("\nReply to {}", &prose(id)[..5])));
                    Page { canonical: Some(post.into()), ..page }
                }
            },
        )
    },
    || {
        part(
            "returns",
            "",
            || each(100, |n| format!("p{n}")),
            |it| match it.path {
                "" => it.prose("").links(each(100, |n| format!("p{n}"))),
                "login" => {
                    it.prose("login").links([format!("login?next=login%3F{}", it.query.replace('=', "%3D"))])
                }
                page => it.prose(page).links([format!("login?next={page}")]),
            },
        )
    },
];
