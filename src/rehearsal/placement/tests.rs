use serde_json::{Value, json};

use super::*;

/// Node `n` has `cpus[n]`, and is in the zone `n % 2`.
fn topology(cpus: &[u64]) -> Topology {
    let node = |(index, cpu): (usize, &u64)| {
        let labels = json!({"host": index.to_string(), "zone": (index % 2).to_string()});
        json!({"metadata": {"name": index.to_string(), "labels": labels}, "status": {"allocatable": {"cpu": cpu, "pods": 110}}})
    };
    Topology::new(cpus.iter().enumerate().map(node).collect())
}

#[derive(Debug, Clone, Copy, Default)]
struct Workload {
    replicas: u64,
    cpu: u64,
    zone: Option<usize>,
    has_port: bool,
    /// A topology key, and the index of a workload.
    avoids: Option<(&'static str, usize)>,
}

impl Workload {
    fn group(self, index: usize, topology: &Topology) -> Group {
        let term = |(key, app): (&str, usize)| json!([{"topologyKey": key, "labelSelector": {"matchLabels": {"app": app.to_string()}}}]);
        let ports = json!([{"hostPort": u8::from(self.has_port)}]);
        let spec = json!({
            "nodeSelector": self.zone.map(|zone| json!({"zone": zone.to_string()})),
            "affinity": {"podAntiAffinity": {REQUIRED: self.avoids.map_or(Value::Null, term)}},
            "containers": [{"ports": ports, "resources": {"requests": {"cpu": self.cpu}}}],
        });
        let nodes = eligible_nodes(topology, &spec, &[]).unwrap();
        let pod =
            json!({"metadata": {"namespace": "shop", "labels": {"app": index.to_string()}}, "spec": spec});
        Group::new(pod, nodes, Replicas::Count(self.replicas), Vec::new())
    }
}

fn added(workloads: &[Workload], topology: &Topology) -> Vec<Demand> {
    let groups = workloads.iter().enumerate().map(|(index, workload)| workload.group(index, topology));
    groups.map(|group| Demand { group, change: Change::Added }).collect()
}

/// Tries every Node for each Pod. `pods` has the workload of each Pod, and `placed` the Nodes of the first few.
fn has_placement(cpus: &[u64], workloads: &[Workload], pods: &[usize], placed: &mut Vec<usize>) -> bool {
    let Some(&next) = pods.get(placed.len()) else { return true };
    let own = workloads[next];
    (0..cpus.len()).any(|node| {
        let others = || pods.iter().copied().zip(placed.iter().copied());
        let used: u64 = others().filter(|(_, at)| *at == node).map(|(other, _)| workloads[other].cpu).sum();
        let clashes = others().any(|(other, at)| {
            let avoids = |one: Workload, app| {
                one.avoids.is_some_and(|(key, own)| {
                    own == app && (at == node || (key == "zone" && at % 2 == node % 2))
                })
            };
            avoids(own, other)
                || avoids(workloads[other], next)
                || (at == node && own.has_port && workloads[other].has_port)
        });
        if clashes || used + own.cpu > cpus[node] || own.zone.is_some_and(|zone| zone != node % 2) {
            return false;
        }
        placed.push(node);
        let fits = has_placement(cpus, workloads, pods, placed);
        placed.pop();
        fits
    })
}

#[test]
fn no_error_has_a_placement_and_no_shortage_goes_unreported() {
    let mut seed = 1_u64;
    let mut below = |bound: u64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) % bound
    };
    let (mut proved, mut unplaceable) = (0, 0);
    for _ in 0..1500 {
        let cpus: Vec<_> = (0..2 + below(3)).map(|_| 2 + below(5)).collect();
        let workloads: Vec<_> = (0..1 + below(3))
            .map(|_| Workload {
                replicas: 1 + below(3),
                cpu: below(4),
                zone: (below(4) == 0).then(|| below(2) as usize),
                has_port: below(5) == 0,
                avoids: (below(3) == 0).then(|| (["host", "zone"][below(2) as usize], below(3) as usize)),
            })
            .collect();
        let pods: Vec<_> =
            workloads.iter().zip(0..).flat_map(|(own, index)| vec![index; own.replicas as usize]).collect();
        let topology = topology(&cpus);
        let demands = added(&workloads, &topology);
        let is_error = !impossible(&topology, &demands).is_empty();
        if has_placement(&cpus, &workloads, &pods, &mut Vec::new()) {
            assert!(!is_error, "{cpus:?} {workloads:?}");
        } else {
            assert!(is_error || !risks(&topology, &demands).is_empty(), "{cpus:?} {workloads:?}");
            unplaceable += 1;
            proved += u32::from(is_error);
        }
    }
    assert!(unplaceable > 300 && proved * 10 > unplaceable * 9, "{proved} of {unplaceable}");
}

#[test]
fn a_surge_needs_room_only_while_no_old_pod_may_stop() {
    let topology = topology(&[4, 4]);
    let group = Workload { replicas: 2, cpu: 3, ..Workload::default() }.group(0, &topology);
    let moments = |available| {
        let demand =
            Demand { group: group.clone(), change: Change::Updated { old: group.clone(), available } };
        Vec::from_iter(impossible(&topology, &[demand]).into_iter().map(|found| found.moment))
    };
    assert_eq!(moments(2), [Moment::DuringRollout]);
    assert_eq!(moments(1), []);
}
