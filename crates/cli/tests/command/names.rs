//! Names through the system's resolver. Each test runs in a network and mount namespace, with a DNS server of its own.

use std::process::Command;

use frontier_testweb::{NameServer, Reply, Site};

use crate::support::{Running, Workdir, wait_until};

const INSIDE: &str = "FRONTIER_TEST_NAMESPACE";

/// Runs the calling test again in the namespaces, and there calls `test`.
fn isolated(test: impl FnOnce(&NameServer, &Workdir)) {
    if std::env::var_os(INSIDE).is_some() {
        return test(&NameServer::at_port(53), &Workdir::new());
    }
    let folder = Workdir::new();
    folder.write("resolv.conf", "nameserver 127.0.0.1\nsearch corp.test\noptions timeout:30 attempts:1\n");
    folder.write("nsswitch.conf", "hosts: files dns\n").write("hosts", "");
    let script = "ip link set lo up && for name in resolv.conf nsswitch.conf hosts; do
                      mount --bind $name /etc/$name || exit; done && exec \"$@\"";
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", "--mount", "sh", "-c", script, "sh"]);
    command.arg(std::env::current_exe().unwrap()).args([
        "--ignored",
        "--exact",
        std::thread::current().name().unwrap(),
    ]);
    Running::of(command.env(INSIDE, "1").current_dir(folder.path(""))).wait().exits(0).says("1 passed");
}

fn site() -> Site {
    let site = Site::start();
    site.set("/", Reply::text("here"));
    site
}

fn named(name: &str, site: &Site) -> String {
    format!("http://{name}:{}/", site.address().port())
}

#[test]
#[ignore = "needs unshare and ip"]
fn outside_names_resolve_as_for_other_programs() {
    isolated(|names, workdir| {
        let site = site();
        let address = site.address().ip();
        std::fs::write(
            "/etc/hosts",
            [b"# caf\xe9\r\n", format!("{address} listed.test\r\n").as_bytes()].concat(),
        )
        .unwrap();
        names.set("wiki.team.corp.test", [address], 60).set("-odd-.test", [address], 60).fail("broken.test");
        let urls = ["listed.test", "wiki.team", "-odd-.test", "missing.test", "broken.test"]
            .map(|it| named(it, &site));
        workdir.write("seeds.txt", urls.join("\n")).run("crawl seeds.txt --delay 0 --retries 0").exits(3);
        assert_eq!(site.hits().of("/").len(), 3);
        for (url, outcome, cause) in
            [(&urls[3], "failed", "does not exist"), (&urls[4], "postponed", "cannot look up")]
        {
            let line = workdir.logged(url);
            assert!(line["outcome"] == outcome && line.to_string().contains(cause), "{line}");
        }

        std::fs::write("/etc/nsswitch.conf", "hosts: files\n").unwrap();
        let asked = names.question_count();
        workdir.run(&format!("robots check {}", urls[1])).says("does not exist");
        assert_eq!(names.question_count(), asked);
    });
}

#[test]
#[ignore = "needs unshare and ip"]
fn outside_half_an_answer_is_not_kept() {
    isolated(|names, workdir| {
        let site = site();
        names.set("a.test", [site.address().ip(), "::1".parse().unwrap()], 3600).fail_for_ipv4(true);
        let running = workdir.start(&format!("crawl {} --delay 0 --retries 4", named("a.test", &site)));
        wait_until("a try has failed", || {
            std::fs::read_to_string(workdir.path("crawl/crawl.jsonl")).is_ok_and(|log| log.contains("[::1]"))
        });
        names.fail_for_ipv4(false);
        running.wait().exits(0);
        site.hits().assert_once("/");
    });
}

#[test]
#[ignore = "needs unshare and ip"]
fn outside_names_that_get_no_answer_hold_up_no_other() {
    isolated(|names, workdir| {
        let site = site();
        names.set("zz.test", [site.address().ip()], 60);
        let silent = (0..1200).map(|number| format!("http://h{number}.silent.test/"));
        workdir.write("seeds.txt", Vec::from_iter(silent).join("\n"));
        let running = workdir.start("crawl seeds.txt --delay 0");
        wait_until("more names are awaited than there are permits", || names.question_count() > 4 * 256);
        workdir.run(&format!("add {}", named("zz.test", &site))).exits(0);
        wait_until("the healthy host is done", || site.hits().len() == 2);
        running.kill();
        assert!(
            workdir.log().iter().all(|line| !line.to_string().contains("silent")),
            "a lookup had ended before"
        );
    });
}
