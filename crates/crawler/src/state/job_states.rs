//! A [`StateLog`], as it is read from and written to a job's data.

use std::time::SystemTime;

use frontier_judge::Content;
use frontier_scheduler::{Job, Report};

use super::fetch_info::FetchInfo;
use super::job_data::JobData;
use super::state_log::StateLog;
use crate::record::Flag;

impl JobData {
    fn state_log_of(&self, job: &Job) -> StateLog {
        StateLog::of(job, &self.state_log, self.previous(job.url()))
    }

    /// What a page shows once it is rendered, which counts in place of what its answer shows.
    fn rendered(&self, job: &Job, info: &FetchInfo) -> Option<Content> {
        Some(self.rendering(job)?.shown.as_ref().filter(|_| info.flags.contains(&Flag::Rendered))?.content)
    }
}

impl StateLog {
    pub(crate) fn of_job(job: &Job) -> Self {
        JobData::of(job).state_log_of(job)
    }

    /// A report of version 1 has no log, and counts from its own time.
    pub(crate) fn of_report(report: &Report, info: &FetchInfo) -> Self {
        let job_data = JobData::of(&report.job);
        let mut log = job_data.state_log_of(&report.job);
        if log != job_data.state_log || log.is_empty() {
            log.observe(
                report,
                info,
                job_data.previous(report.job.url()),
                job_data.rendered(&report.job, info),
                report.at,
            );
        }
        log
    }

    /// Adds what a report says to its job's data. `now` must be the time of its commit and not that of its answer, or
    /// a feed that is read between the two would miss it.
    pub(crate) fn record(report: &mut Report, info: &FetchInfo, now: SystemTime) {
        let job_data = JobData::of(&report.job);
        let mut log = job_data.state_log_of(&report.job);
        if info.flags.iter().any(|flag| matches!(flag, Flag::Blocked | Flag::Soft404)) {
            log.take_back(report.at, now);
        }
        log.observe(
            report,
            info,
            job_data.previous(report.job.url()),
            job_data.rendered(&report.job, info),
            now,
        );
        if log != job_data.state_log {
            report.job.set_data(JobData { state_log: log, ..job_data }.encode());
        }
    }
}
