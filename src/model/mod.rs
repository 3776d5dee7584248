//! Plain data, and the rules that judge it. No I/O.

mod comparison;
mod diagnostic;
mod estimate;
mod event;
mod evidence;
mod explanation;
mod ids;
mod judge;
mod observation;
mod paths;
mod plan;
mod range;
mod scope;
mod steps;
mod symptom;
mod target;
pub mod text;
mod warning;

pub use comparison::*;
pub use diagnostic::*;
pub use estimate::*;
pub use event::*;
pub use evidence::*;
pub use explanation::*;
pub use ids::*;
pub use judge::*;
pub use observation::*;
pub use paths::*;
pub use plan::*;
pub use range::*;
pub use scope::*;
pub use steps::*;
pub use symptom::*;
pub use target::*;
pub use warning::*;
