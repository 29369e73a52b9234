//! From what is stored of a URL to its public [`Record`].

use std::collections::BTreeMap;

use frontier_scheduler::{self as scheduler, Job, Report};

use super::fetch_info::FetchInfo;
use super::job_data::JobData;
use crate::record::{Flag, Kind, Outcome, Record, timestamp};

impl Record {
    pub(crate) fn queued(job: &Job) -> Self {
        let kind = match job.kind() {
            _ if job.is_check() => Kind::Check,
            scheduler::Kind::Asset if JobData::of(job).guessed => Kind::Guess,
            scheduler::Kind::Asset => Kind::Asset,
            scheduler::Kind::Sitemap => Kind::Sitemap,
            scheduler::Kind::Robots => Kind::Robots,
            _ => Kind::Page,
        };
        Self {
            time: None,
            url: job.url().as_str().to_owned(),
            outcome: Outcome::Queued,
            status: None,
            kind,
            depth: job.depth(),
            referrer: job.referrer().map(String::from),
            reason: None,
            line: None,
            rule: None,
            to: None,
            shape: None,
            evidence: Vec::new(),
            media_type: None,
            size: None,
            title: None,
            warc: None,
            offset: None,
            length: None,
            change: None,
            flags: Vec::new(),
            signals: BTreeMap::new(),
            rendering: None,
        }
    }

    pub(crate) fn settled(report: &Report, info: FetchInfo) -> Self {
        use scheduler::Outcome as Was;
        let (outcome, reason, to) = match &report.outcome {
            Was::Fetched { .. } => (Outcome::Fetched, None, None),
            Was::Redirected { to, .. } => (Outcome::Redirected, None, Some(to)),
            Was::Retrying { cause, .. } => (Outcome::Retrying, Some(cause), None),
            Was::Failed { cause, .. } => (Outcome::Failed, Some(cause), None),
            Was::Forbidden { .. } => (Outcome::Forbidden, None, None),
            Was::Postponed { cause, .. } => (Outcome::Postponed, Some(cause), None),
            Was::LeftOut { reason, .. } => (Outcome::left_out_for(reason), Some(reason), None),
            Was::Folded { into: to, .. } | Was::Moved { to, .. } => (Outcome::Duplicate, None, Some(to)),
            Was::SetAside(why) if why.same_as.is_some() => (Outcome::Duplicate, None, why.same_as.as_ref()),
            Was::SetAside(_) => (Outcome::Trap, None, None),
            _ => (Outcome::Failed, None, None),
        };
        let (line, rule) = match &report.outcome {
            Was::Forbidden { line, rule, .. } => (Some(*line).filter(|line| *line > 0), Some(rule.clone())),
            _ => (None, None),
        };
        let set_aside = if let Was::SetAside(why) = &report.outcome { Some(why) } else { None };
        let live = info
            .flags
            .contains(&Flag::LiveStream)
            .then(|| "a live stream, whose segments are left out".into());
        let is_rendered = info.flags.iter().any(|flag| matches!(flag, Flag::Rendered | Flag::RenderedInPart));
        let rendering = is_rendered.then(|| JobData::of(&report.job).rendering).flatten();
        let rendered_title = rendering.as_ref().and_then(|state| state.shown.as_ref()?.title.clone());
        let place = info.capture.as_ref().map(|(_, place)| place);
        Self {
            time: timestamp(report.at),
            outcome,
            status: report.outcome.status(),
            reason: reason.cloned().or(set_aside.map(|why| why.rule.to_string())).or(live),
            shape: set_aside.map(|why| why.shape.clone()),
            evidence: set_aside.map(|why| why.evidence.clone()).unwrap_or_default(),
            line,
            rule,
            to: to.cloned(),
            media_type: info.media_type,
            size: info.size,
            title: rendered_title.or(info.last_capture.and_then(|last_capture| last_capture.title)),
            rendering: rendering.map(|state| state.to_public().into()),
            warc: info
                .capture
                .as_ref()
                .map(|(worker, place)| frontier_archive::file_name(worker, place.file)),
            offset: place.map(|place| place.offset),
            length: place.map(|place| place.length),
            change: info.change,
            flags: info.flags,
            signals: info.signals.pairs().map(|(key, value)| (key.into(), value.into())).collect(),
            ..Self::queued(&report.job)
        }
    }
}
