//! The two server programs.

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Program {
    KubeApiserver,
    Etcd,
}

impl Program {
    pub const BOTH: [Self; 2] = [Self::KubeApiserver, Self::Etcd];

    pub fn name(self) -> &'static str {
        self.into()
    }
}
