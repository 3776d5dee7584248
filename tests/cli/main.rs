//! The binary, tested against real git in throwaway repositories.

mod canary;
mod output;
mod refusals;
mod searching;
#[cfg(unix)]
mod signals;
mod support;
