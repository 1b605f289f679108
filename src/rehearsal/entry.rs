//! An object that a rehearsal applies.

use crate::manifest::ObjectId;
use crate::model::{KindClass, ObjectRef, Patching, StateIndex};
use crate::plan::ResolvedObject;

/// One version of an object.
#[derive(Clone)]
pub(super) struct Entry<'a> {
    pub index: StateIndex,
    pub object: &'a ResolvedObject,
    /// An object with only a `generateName` is given a name, so that it can be found again.
    pub reference: ObjectRef,
    pub id: ObjectId,
    /// What the same tool applied last.
    pub previous: Option<&'a ResolvedObject>,
    /// The tool deletes the object before it applies this version.
    pub is_recreated: bool,
}

impl<'a> Entry<'a> {
    pub fn new(index: StateIndex, object: &'a ResolvedObject) -> Option<Self> {
        let (StateIndex::Desired(number) | StateIndex::Live(number)) = index;
        let generated = || Some(format!("{}{number}", object.written.generate_name.as_ref()?));
        let reference =
            ObjectRef { name: object.reference.name.clone().or_else(generated), ..object.reference.clone() };
        (reference.resource.patching != Patching::Never).then_some(())?;
        Some(Self { index, object, id: reference.id()?, reference, previous: None, is_recreated: false })
    }

    /// Whether a rehearsal follows it until it is ready.
    pub fn is_followed(&self) -> bool {
        self.object.class.runs_pods() || self.object.class == KindClass::Pvc
    }

    pub fn is_hook(&self) -> bool {
        self.object.apply.hook.is_some()
    }

    pub fn document(&self) -> Option<usize> {
        if let StateIndex::Desired(index) = self.index { Some(index) } else { None }
    }
}
