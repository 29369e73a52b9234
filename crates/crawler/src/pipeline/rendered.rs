//! What a rendering changes in its page's report.

use frontier_archive::Rendered;
use frontier_scheduler::Report;

use crate::record::{Change, Flag};
use crate::state::{FetchInfo, JobData, RenderState, Stage, Version};

/// What the renderer hands to the journal with an amendment.
pub(crate) struct RenderAttachment {
    pub(crate) state: RenderState,
    /// Only the end of a rendering has any.
    pub(crate) records: Option<Rendered>,
    /// What the rendered page asks of crawlers.
    pub(crate) flags: Vec<Flag>,
}

impl RenderAttachment {
    /// Puts the state into the report's job, and into `info` if the rendering is over. Says whether it is.
    pub(super) fn apply(self, report: &mut Report, info: &mut FetchInfo, pass: u32) -> bool {
        let Self { state, flags, .. } = self;
        let job_data = JobData::of(&report.job);
        let is_over = state.stage != Stage::Going;
        if is_over {
            info.flags.retain(|flag| {
                !matches!(flag, Flag::Rendered | Flag::RenderedInPart) && !flags.contains(flag)
            });
            info.flags.extend(flags.into_iter().chain(state.flags(state.document)));
        }
        let earlier = job_data.rendering(&report.job).and_then(|earlier| earlier.shown.as_ref());
        if let Some((earlier, now)) = earlier.zip(state.shown.as_ref()).filter(|_| pass > 0) {
            let is_new = info.pass == pass && info.change == Some(Change::New);
            if !earlier.content.is_same(&now.content) && !is_new {
                (info.change, info.pass) = (Some(Change::Changed), pass);
            } else if earlier.document != now.document && info.change == Some(Change::Changed) {
                info.change = Some(Change::Unchanged);
            }
        }
        report.job.set_data(JobData { rendering: Some(state.into()), ..job_data }.encode());
        is_over
    }
}

/// The info of a route that has just been found.
pub(super) fn info_of_route(pass: u32) -> FetchInfo {
    FetchInfo {
        pass,
        media_type: Some("text/html".into()),
        change: (pass > 0).then_some(Change::New),
        flags: vec![Flag::BuiltByScripts],
        ..FetchInfo::default()
    }
}

/// An answer that is the same as the one that was rendered is still rendered.
pub(super) fn keep_rendering(state: &RenderState, info: &mut FetchInfo) {
    let document = info.last_capture.as_ref().map(Version::of_body);
    info.flags.extend(document.into_iter().flat_map(|document| state.flags(document)));
}
