//! Updates, which read only what is new.

use frontier_archive::Retraction;

use crate::*;

impl Site {
    fn update(&mut self) -> Summary {
        self.close_file();
        frontier_mirror::update(&self.warcs, &self.root(), &self.options).unwrap()
    }
}

#[test]
fn an_update_reads_no_earlier_page_that_it_need_not_write() {
    let mut site = Site::new();
    site.add("/", HTML, r#"<a href="later">"#);
    let same = site.add("same", HTML, r#"<a href="/">"#);
    site.add("last", HTML, r#"<a href="/">"#);
    site.update();
    // The last record loses its gzip header, and the notes that an index of the captures would be made from go too.
    let mut bytes = fs::read(&site.warcs[0]).unwrap();
    bytes[frontier_archive::capture_offsets(&site.warcs[0]).unwrap()[2] as usize] ^= 1;
    fs::write(&site.warcs[0], bytes).unwrap();
    fs::remove_file(site.warcs[0].with_file_name(".w000-00000.lines")).unwrap();

    site.add("later", HTML, "");
    site.revisit("same", "304 Not Modified", &same);
    assert_eq!(site.update().files, 4);
    assert!(site.text("index.html").ends_with(r#"<a href="later.html">"#));
    assert!(site.try_build().is_err());
}

#[test]
fn an_update_brings_back_what_was_deleted_or_set_back() {
    let mut site = Site::new();
    let then = site.add("a.txt", TEXT, "first").started;
    site.add("a.txt", TEXT, "second");
    site.add("b.txt", TEXT, "later");
    let (summary, files) = (site.update(), site.files());
    fs::remove_dir_all(site.root().join("s.test")).unwrap();
    assert_eq!((site.update(), site.files()), (summary.clone(), files.clone()));
    site.options.as_of = Some(then);
    site.build();
    site.options.as_of = None;
    assert_eq!((site.update(), site.files()), (summary, files));
}

#[test]
fn updates_come_to_the_same_files_as_one_build() {
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut site = Site::new();
        let mut originals = Vec::new();
        for round in 0..12 {
            for _ in 0..random.usize(1..4) {
                let mut url =
                    || format!("/{}{}", random.char('a'..='h'), ["", "", "?s=1"][random.usize(..3)]);
                let (own, first, second) = (url(), url(), url());
                let page = format!(r#"{round}<a href="{first}"><a href="{second}">"#);
                match random.u8(..14) {
                    0 => site.redirect(&own, &first),
                    1 => site.redirect(&own, &format!("{first}#{round}")),
                    2 => drop(site.add(&own, TEXT, page)),
                    3 => drop(site.add(&own, GZIPPED_TEXT, "not gzip")),
                    4 => drop(site.add("/robots.txt", TEXT, "Clean-param: s")),
                    5 | 6 => {
                        let original: Option<&Original> = random.choice(&originals);
                        original.into_iter().for_each(|it| site.revisit(&it.url, "304 Not Modified", it));
                    }
                    7 if round > 0 => {
                        let file = random.usize(..round);
                        let file_name = &frontier_archive::file_name(&format!("w{file:03}"), 0);
                        let offset = frontier_archive::capture_offsets(&site.warcs[file]).unwrap()[0];
                        site.writer()
                            .retract(Retraction {
                                url: "http://s.test/",
                                file_name,
                                offset,
                                reason: "a block",
                            })
                            .unwrap();
                    }
                    _ => originals.push(site.add(&own, HTML, page)),
                }
            }
            site.add("/each.txt", TEXT, round.to_string());
            let updated = site.update();
            let fresh = site.dir.path().join(format!("fresh-{round}"));
            let built = frontier_mirror::build(&site.warcs, &fresh, &site.options).unwrap();
            assert_eq!(
                (updated.files, updated.bytes),
                (built.files, built.bytes),
                "seed {seed}, round {round}"
            );
            for file in fresh.join("s.test").read_dir().unwrap().map(Result::unwrap) {
                let name = file.file_name().into_string().unwrap();
                assert_eq!(
                    site.text(&name),
                    fs::read_to_string(file.path()).unwrap(),
                    "seed {seed}, round {round}"
                );
            }
        }
    }
}
