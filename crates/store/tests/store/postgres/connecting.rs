use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use frontier_scheduler::store::Store;
use frontier_store::{Error, PostgresStore};
use frontier_testdb::{Database, PASSWORD};

use super::connect;
use crate::model::Model;
use crate::rows::{offer, queue, row};

pub(super) fn refusal(url: &str) -> Error {
    let error = PostgresStore::connect(url).unwrap_err();
    assert!(!format!("{error} {error:?}").contains(PASSWORD), "{error}");
    error
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_each_mistake_has_its_own_error() {
    let database = Database::start();
    let url = database.url();
    assert!(matches!(refusal(&url.replace('@', "x@")), Error::Login { .. }));
    assert!(matches!(refusal(&format!("{url}x")), Error::Login { .. }));
    assert!(matches!(refusal(&format!("{url}?sslmode=require")), Error::Unreachable { .. }));

    database.sql(&format!("CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}'"));
    let guest = url.replace("//frontier:", "//guest:");
    assert!(matches!(refusal(&guest), Error::MissingRight { .. }));
    connect(&url, "");
    assert!(matches!(refusal(&guest), Error::MissingRight { .. }));
    database.sql("CREATE SCHEMA frontier_given AUTHORIZATION guest");
    offer(&mut connect(&guest, "crawl=given"), [row("a", 1, "x")]);

    database.sql("UPDATE frontier_default.format SET version = 3");
    assert!(matches!(refusal(&url), Error::NewerSchema { found: 3, .. }));
    database.sql("CREATE SCHEMA frontier_taken; CREATE TABLE frontier_taken.mine ()");
    assert!(refusal(&format!("{url}?crawl=taken")).to_string().contains("holds something else"));

    database.stop();
    assert!(matches!(refusal(&url), Error::Unreachable { .. }));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_tls_follows_sslmode() {
    let (database, dir) = (Database::start(), tempfile::tempdir().unwrap());
    let [right, misnamed] = ["127.0.0.1", "db.example"].map(|name| {
        let issued = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
        std::fs::write(dir.path().join(name), issued.cert.pem()).unwrap();
        (format!("sslrootcert={}", dir.path().join(name).display()), issued)
    });
    let works =
        |parameters: &str| PostgresStore::connect(&format!("{}?{parameters}", database.url())).is_ok();

    database.require_tls(&right.1.cert.pem(), &right.1.signing_key.serialize_pem());
    assert!(works("") && works("sslmode=require") && works(&format!("sslmode=verify-full&{}", right.0)));
    assert!(!works("sslmode=disable") && !works("sslmode=verify-full") && !works("sslrootcert=system"));
    assert!(!works(&format!("sslmode=require&{}", misnamed.0)));

    database.require_tls(&misnamed.1.cert.pem(), &misnamed.1.signing_key.serialize_pem());
    assert!(works(&format!("sslmode=verify-ca&{}", misnamed.0)));
    assert!(!works(&format!("sslmode=verify-full&{}", misnamed.0)));
    assert!(
        PostgresStore::connect(&format!("{}?hostaddr=127.0.0.1", database.url().replace("@127.0.0.1", "@")))
            .is_ok()
    );

    let mut own_authority = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    own_authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let (certificate, file) =
        (own_authority.self_signed(&right.1.signing_key).unwrap().pem(), dir.path().join("own"));
    std::fs::write(&file, &certificate).unwrap();
    database.require_tls(&certificate, &right.1.signing_key.serialize_pem());
    assert!(works(&format!("sslmode=verify-full&sslrootcert={}", file.display())));
    assert!(!works(&format!("sslmode=verify-ca&{}", misnamed.0)));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_workers_may_start_together() {
    let database = Database::start();
    thread::scope(|scope| {
        for worker in 0..6 {
            let url = database.url();
            scope.spawn(move || {
                let mut store = connect(&url, "");
                // Each goes through the same URLs in an order of its own.
                let mut rows: Vec<_> =
                    (0..400).map(|n| row(&(n % 2).to_string(), 1, &n.to_string())).collect();
                fastrand::Rng::with_seed(worker).shuffle(&mut rows);
                rows.chunks(40).for_each(|rows| drop(offer(&mut store, rows.to_vec())));
            });
        }
    });
    let mut store = connect(&database.url(), "");
    assert_eq!((queue(&mut store, "0").len(), store.census().unwrap().urls.iter().sum()), (200, 400u64));
    assert_eq!(store.workers().unwrap(), []);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_it_works_inside_a_runtime() {
    let database = Database::start();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let url = database.url();
    let task = runtime.spawn(async move {
        let mut store = connect(&url, "");
        let _setup = store.lock_setup().unwrap();
        // More calls than tokio lets a task make without yielding.
        (0..300).map(|_| store.census().unwrap()).count()
    });
    assert_eq!(runtime.block_on(task).unwrap(), 300);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_the_setup_lock_admits_one_worker_at_a_time() {
    let database = Database::start();
    let relay = database.relay();
    let first = connect(&relay.url(), "lease=1").lock_setup().unwrap();
    let (mut store, (sender, locks)) = (connect(&database.url(), "lease=1"), mpsc::channel());
    offer(&mut store, [row("a", 1, "commits go on")]);
    thread::spawn(move || (0..2).for_each(|_| sender.send(store.lock_setup().unwrap()).unwrap()));

    // Longer than the server lets a transaction idle.
    assert!(locks.recv_timeout(Duration::from_secs(6)).is_err());
    relay.cut();
    let second = locks.recv_timeout(Duration::from_secs(60)).unwrap();
    assert!(locks.recv_timeout(Duration::from_millis(300)).is_err());
    drop((first, second));
    assert!(locks.recv_timeout(Duration::from_secs(60)).is_ok());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_a_dump_restores_the_crawl() {
    let database = Database::start();
    let mut store = connect(&database.url(), "");
    let mut model = Model::new(4, &mut store);
    (0..10).for_each(|_| model.step(&mut store));
    store.close().unwrap();

    let restored = Database::restore(&database.dump());
    model.compare(&mut connect(&restored.url(), ""));
}
