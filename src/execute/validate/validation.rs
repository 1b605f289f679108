//! What the server made of one document.

use std::collections::HashSet;

use serde_json::Value;

use crate::model::{Checked, Diagnostic, Operation, Rule};
use crate::testenv::Response;

pub(crate) struct Validation {
    pub create: Checked,
    pub update: Checked,
    pub operation: Operation,
    pub diagnostics: Vec<Diagnostic>,
    /// The response that holds the object as the server would store it.
    pub response: Option<Response>,
    /// The object as the server last decoded it, if it refused nothing but stand-ins.
    pub decoded: Option<Value>,
    messages: HashSet<(String, Option<String>)>,
}

impl Validation {
    pub fn new(operation: Operation) -> Self {
        Self {
            create: Checked::NotApplicable,
            update: Checked::NotApplicable,
            operation,
            diagnostics: Vec::new(),
            response: None,
            decoded: None,
            messages: HashSet::new(),
        }
    }

    pub fn has_failed(&self) -> bool {
        self.create == Checked::Failed || self.update == Checked::Failed
    }

    /// The create, the update and the real write often say the same thing, which is kept once.
    pub fn add(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        for diagnostic in diagnostics {
            let field = diagnostic.field.clone().filter(|_| diagnostic.rule == Rule::NotChecked);
            if self.messages.insert((diagnostic.message.clone(), field)) {
                self.diagnostics.push(diagnostic);
            }
        }
    }
}
