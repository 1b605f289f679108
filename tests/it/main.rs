//! Tests through the command line, on the real server. Run them with `ci/test`.

mod support;

mod main_job;
