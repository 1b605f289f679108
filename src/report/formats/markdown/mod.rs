//! A job summary, or a comment on a pull request.

mod changes;
mod markup;
mod page;

pub(super) use self::page::render;
