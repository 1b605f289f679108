//! Removes Secret values from the findings on one document.

use std::cell::OnceCell;

use crate::manifest::{Object, Redactor};
use crate::model::{Diagnostic, Document, Identity, rendered_secrets};
use crate::plan::{Plan, StoreReason};

pub(super) struct DocumentSecrets<'a> {
    /// The values that renderers put into the document or into its live version.
    pub rendered: Redactor,
    /// The two versions, if they are Secrets.
    own: Vec<&'a Object>,
    plan: &'a Plan,
    /// Learning values takes time, and most documents have no finding.
    learnt: [OnceCell<Learnt>; 2],
}

struct Learnt {
    /// The values that the server may repeat.
    sent: Redactor,
    /// The values that may turn up in any text.
    anywhere: Redactor,
}

impl<'a> DocumentSecrets<'a> {
    pub fn new(document: &'a Document, live: Option<&'a Document>, plan: &'a Plan) -> Self {
        let versions = || [document].into_iter().chain(live);
        let own = versions().filter_map(Document::object).filter(|object| object.holds_secrets).collect();
        Self { rendered: rendered_secrets(versions()), own, plan, learnt: Default::default() }
    }

    pub fn redact(&self, diagnostic: &mut Diagnostic) {
        // A webhook can say as much as a policy, and its warnings cannot be told from the server's own.
        let is_from_policy = diagnostic.is_from_policy || self.plan.setup.webhooks.is_used();
        let Learnt { sent, anywhere } =
            self.learnt[usize::from(is_from_policy)].get_or_init(|| self.learn(is_from_policy));
        if matches!(diagnostic.identity, Identity::Server { .. }) {
            // An error on a field repeats a value only in quotes. A policy can put it anywhere.
            match is_from_policy || diagnostic.field.is_none() {
                true => diagnostic.rewrite(|text| sent.redact(text)),
                false => diagnostic.rewrite(|text| sent.redact_quoted(text)),
            }
        }
        diagnostic.rewrite(|text| anywhere.redact(text));
        for text in diagnostic.help.iter_mut().chain(&mut diagnostic.field) {
            *text = anywhere.redact(text);
        }
    }

    /// A policy can also quote its parameter, which may be a Secret, and a webhook can read any that is stored.
    fn learn(&self, with_parameters: bool) -> Learnt {
        let mut learnt = Learnt { sent: Redactor::default(), anywhere: self.rendered.clone() };
        let stored = with_parameters.then(|| self.plan.stored_objects()).into_iter().flatten();
        let parameters = stored
            .filter(|(object, reason)| {
                (*reason == StoreReason::PolicyParameter || self.plan.setup.webhooks.is_used())
                    && object.written.holds_secrets
            })
            .map(|(object, _)| &object.written);
        for secret in self.own.iter().copied().chain(parameters).map(Object::value) {
            learnt.sent.learn_secret(&secret);
            learnt.anywhere.learn_swallowed(&secret);
        }
        learnt
    }
}
