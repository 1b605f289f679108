//! The ranges from which our server gives Services their cluster IPs.

use std::net::{Ipv4Addr, Ipv6Addr};

/// Each as its first address and its prefix length. With both, dual-stack Services are not refused for their IP family.
pub(crate) const V4_SERVICE_RANGE: (Ipv4Addr, u32) = (Ipv4Addr::new(10, 96, 0, 0), 12);
pub(crate) const V6_SERVICE_RANGE: (Ipv6Addr, u32) = (Ipv6Addr::new(0xfd00, 0x10, 0x96, 0, 0, 0, 0, 0), 108);
