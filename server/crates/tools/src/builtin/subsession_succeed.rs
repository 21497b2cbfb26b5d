//! `subsession_succeed` starts a child that continues one that did not finish.

use sidekeep_domain::Headline;

use super::subsession_spawn::starting_a_child;
use crate::headline::Recorded;
use crate::tool::Tool;

pub struct Succeed;

impl Tool for Succeed {
    fn name(&self) -> &'static str {
        "subsession_succeed"
    }

    fn headline(&self, call: Recorded) -> Headline {
        starting_a_child(call, "Succeed", call.text("/nodeId"))
    }
}
