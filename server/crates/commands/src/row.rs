//! The shape of the table.

use std::pin::Pin;

use sidekeep_protocol::methods::Front;

use crate::invocation::{Invocation, Outcome};

type Handler = for<'a> fn(&'a mut Invocation) -> Pin<Box<dyn Future<Output = Outcome> + 'a>>;

pub struct Group {
    pub title: &'static str,
    pub rows: &'static [Row],
}

pub struct Row {
    pub name: &'static str,
    /// What may follow the name. If it is empty nothing may, and unless it begins with `[` something must.
    pub arguments: &'static str,
    /// A short line for help and completion.
    pub description: &'static str,
    pub handler: Handler,
    /// Sentences that only the reference adds.
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the reference"))]
    pub details: &'static str,
    pub aliases: &'static [&'static str],
    /// The words to complete after the name.
    pub values: &'static [&'static str],
    /// Every front offers the command, except these, each for its reason.
    pub unavailable: &'static [(Front, &'static str)],
}

/// Makes a row from its name, its arguments, its `async` handler and its description.
macro_rules! row {
    ($name:literal, $arguments:literal, $handler:path, $description:literal) => {
        $crate::row::Row {
            name: $name,
            arguments: $arguments,
            description: $description,
            handler: |invocation| Box::pin($handler(invocation)),
            details: "",
            aliases: &[],
            values: &[],
            unavailable: &[],
        }
    };
}
pub(crate) use row;

impl Row {
    pub const fn details(self, details: &'static str) -> Self {
        Self { details, ..self }
    }

    pub const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub const fn values(self, values: &'static [&'static str]) -> Self {
        Self { values, ..self }
    }

    pub const fn not_in(self, unavailable: &'static [(Front, &'static str)]) -> Self {
        Self { unavailable, ..self }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }

    /// A client that is none of our fronts is offered everything.
    pub fn reason_against(&self, front: Option<Front>) -> Option<&'static str> {
        self.unavailable.iter().find(|(listed, _)| Some(*listed) == front).map(|(_, reason)| *reason)
    }

    pub fn usage(&self) -> String {
        format!("/{} {}", self.name, self.arguments).trim_end().to_owned()
    }
}
