//! Pages that scripts build. The browser has no network, and nothing here holds a permit.
//!
//! [`due`] finds the pages to render among the stored reports. [`page`] takes each through its rounds. In a [`round`],
//! the browser's requests are [answered](answers) from the archive, and what that lacks is queued as assets, by an
//! amendment of the page's report. The last amendment brings the rendered page and its links. So all that matters is in
//! the store, and a run that was killed goes on from there.

mod access;
mod answers;
mod browsers;
mod cache_busters;
mod due;
mod fetching;
mod page;
mod renderer;
mod result;
mod round;
mod routes;
mod run;

pub(crate) use self::browsers::Browsers;
pub(crate) use self::renderer::Renderer;
pub(crate) use self::run::keep_rendering;
