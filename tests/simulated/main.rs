//! Searches with the real scheduler, choosers and proof, on made-up histories and probes.

mod harness;
mod machine;
mod model;
mod noisy;
mod world;
