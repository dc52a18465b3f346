//! Where a device's time goes, and why.
//!
//! 1. Each launch, transfer and wait is an *operation*. It tells the stream's `recorder` what it is
//!    (`operation`), and which line of the program asked for it (`caller`).
//! 2. The `timeline` puts events (`clock`) between some operations, which cuts time into *spans*.
//! 3. Once the device has passed a span, its time is shared among the operations in it (`share`), and
//!    added to the `tally` of each open profile.
//! 4. At the end, the `report` sets bytes against the device's copy `speed`, and says what limits each
//!    costly kernel (`causes`) and the program as a whole (`advice`). `text` prints it.

mod advice;
mod caller;
mod causes;
mod clock;
pub(crate) mod indices;
mod kind;
mod limits;
mod live;
mod operation;
mod recorder;
mod report;
mod share;
mod speed;
mod tally;
mod text;
mod timeline;
mod traffic;
mod units;
mod work;

pub use caller::{Call, note_launch_line};
pub use operation::Activity;
pub(crate) use operation::{Code, Operation};
pub use recorder::{Observation, Session};
pub(crate) use recorder::{Recorder, Search};
pub use report::{Report, Row};
