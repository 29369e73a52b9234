//! `serve`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use frontier_mirror::{locate, media_type};
use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderValue, LOCATION};
use tower_http::services::ServeFile;

use crate::exit::{Exit, Failure};
use crate::output::terminal::Out;
use crate::output::text::dir_flag;
use crate::server::address::Address;
use crate::server::listener::Server;
use crate::server::messages::{Request, Response, plain};

const DEFAULT_PORT: u16 = 8000;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The crawl's folder
    #[arg(long, default_value = "crawl")]
    dir: PathBuf,
    /// Where to listen, on loopback unless an address is given; port 0 takes any [default: 8000 if it is free]
    #[arg(long, visible_alias = "port", value_name = "[ADDR:]PORT")]
    listen: Option<Address>,
}

pub(crate) async fn run(Arguments { dir, listen }: Arguments) -> Result<Exit, Failure> {
    let root: Arc<Path> = dir.join("mirror").into();
    if !root.is_dir() {
        let advice = match dir.join("warc").is_dir() {
            true => format!(
                "`frontier mirror` writes it when a run ends, and `frontier rebuild{}` makes it from the archive",
                dir_flag(&dir)
            ),
            false => "name a crawl's folder with --dir, or start one with `frontier mirror SEEDS`".into(),
        };
        return Err(Failure::error(format!("{} holds no mirror; {advice}", dir.display())));
    }
    let server = match listen {
        Some(address) => Server::bind(address).await?,
        None => match Server::bind(Address::loopback(DEFAULT_PORT)).await {
            Ok(server) => server,
            Err(_) => Server::bind(Address::loopback(0)).await?,
        },
    };
    Out::lines([server.url()])?;
    tracing::info!(target: crate::output::logging::PROGRESS, "Serving {} until you interrupt it.", root.display());
    match server.run(move |request| answer(root.clone(), request)).await {}
}

async fn answer(root: Arc<Path>, request: Request) -> Response {
    let path = request.uri().path();
    let Some(file) = locate(&root, path) else { return without_file(&root, path) };
    match ServeFile::new(&file).ignore_multi_range_requests(true).try_call(request).await {
        Ok(mut response) => {
            if response.status().is_success() {
                response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type(&file)));
            }
            response.map(BodyExt::boxed_unsync)
        }
        Err(cause) => plain(StatusCode::INTERNAL_SERVER_ERROR, &format!("The file cannot be read: {cause}")),
    }
}

fn without_file(root: &Path, path: &str) -> Response {
    // The relative links of a folder's page work only below its slash.
    let folder = format!("{path}/");
    let Some(location) = locate(root, &folder).and_then(|_| HeaderValue::try_from(folder).ok()) else {
        return plain(StatusCode::NOT_FOUND, "The mirror has no such file. The page at / lists its sites.");
    };
    let mut redirect = plain(StatusCode::FOUND, "This is a folder.");
    redirect.headers_mut().insert(LOCATION, location);
    redirect
}
