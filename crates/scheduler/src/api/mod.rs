//! What a spider calls. A [`Permit`](permit::Permit) becomes an [`InFlight`](in_flight::InFlight), then an
//! [`Exchange`](exchange::Exchange), and then perhaps a [`Page`](page::Page).

pub(crate) mod amend;
pub(crate) mod builder;
pub(crate) mod door;
pub(crate) mod exchange;
mod guard;
mod in_flight;
pub(crate) mod inspect;
#[cfg(feature = "tower")]
pub(crate) mod layer;
pub(crate) mod linked_urls;
pub(crate) mod page;
pub(crate) mod permit;
#[cfg(feature = "reqwest")]
pub(crate) mod reqwest_client;
pub(crate) mod revisit;
pub(crate) mod scheduler;
pub(crate) mod seeding;
mod sitemap_reader;
