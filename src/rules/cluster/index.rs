//! What every rule gets. What only some rules need is built when the first of them asks.

use std::cell::OnceCell;
use std::ops::Deref;

use super::autoscalers::Autoscalers;
use super::moves::{Move, find_moves};
use super::objects::Objects;
use super::operators::Operators;
use super::order::ApplyOrder;
use super::steps::Steps;
use super::unknown_labels::UnknownLabels;
use super::webhooks::Webhooks;
use crate::model::{ClusterView, UnrenderedUnits};

/// The [`Objects`], and what is worked out from them.
pub(in crate::rules) struct Cluster<'a> {
    objects: Objects<'a>,
    steps: OnceCell<Steps<'a>>,
    webhooks: OnceCell<Webhooks<'a>>,
    order: OnceCell<ApplyOrder<'a>>,
    moves: OnceCell<Vec<Move<'a>>>,
    unrendered: OnceCell<UnrenderedUnits>,
    autoscalers: OnceCell<Autoscalers<'a>>,
    operators: OnceCell<Operators<'a>>,
    unknown_labels: OnceCell<UnknownLabels<'a>>,
}

impl<'a> Cluster<'a> {
    pub fn of(view: ClusterView<'a>) -> Self {
        let (steps, webhooks, order, moves, unrendered, autoscalers, operators, unknown_labels) =
            Default::default();
        Self {
            objects: Objects::of(view),
            steps,
            webhooks,
            order,
            moves,
            unrendered,
            autoscalers,
            operators,
            unknown_labels,
        }
    }

    pub fn steps(&self) -> &Steps<'a> {
        self.steps.get_or_init(|| Steps::of(self))
    }

    pub fn webhooks(&self) -> &Webhooks<'a> {
        self.webhooks.get_or_init(|| Webhooks::of(self))
    }

    pub fn order(&self) -> &ApplyOrder<'a> {
        self.order.get_or_init(|| ApplyOrder::of(self, self.steps()))
    }

    pub fn moves(&self) -> &[Move<'a>] {
        self.moves.get_or_init(|| find_moves(self.view, self.order(), self.steps()))
    }

    pub fn autoscalers(&self) -> &Autoscalers<'a> {
        self.autoscalers.get_or_init(|| Autoscalers::of(self))
    }

    pub fn operators(&self) -> &Operators<'a> {
        self.operators.get_or_init(|| Operators::of(self))
    }

    pub fn unknown_labels(&self) -> &UnknownLabels<'a> {
        self.unknown_labels.get_or_init(|| UnknownLabels::of(self))
    }

    pub fn unrendered(&self) -> &UnrenderedUnits {
        self.unrendered.get_or_init(|| UnrenderedUnits::of(&self.view.inputs.desired))
    }
}

impl<'a> Deref for Cluster<'a> {
    type Target = Objects<'a>;

    fn deref(&self) -> &Objects<'a> {
        &self.objects
    }
}
