//! The searches, simulated on seeded random graphs.

use fastrand::Rng;

use super::noisy::{Conclusion, Noise};
use super::simulation::{Simulation, line, normal};
use super::{Graph, Node, Search, Side, minimise};

/// The last node merges every open branch.
fn tangle(commits: usize, rng: &mut Rng) -> Graph {
    let (mut graph, mut tips) = (line(1), vec![0]);
    for node in 1..commits - 1 {
        let mut parents: Vec<_> =
            (0..1 + usize::from(rng.u8(..4) == 0)).map(|_| rng.usize(node.saturating_sub(5)..node)).collect();
        parents.dedup();
        tips.retain(|tip| !parents.contains(tip));
        tips.push(node);
        graph.push(parents, false);
    }
    graph.push(tips, false);
    graph
}

/// Verdicts come back in random order. Returns the search at its end, and how many probes it took.
fn simulate<'g>(
    mut search: Search<'g>,
    culprit: Node,
    is_broken: impl Fn(Node) -> bool,
    jobs: usize,
    rng: &mut Rng,
) -> (Search<'g>, usize) {
    let (mut pending, mut probes) = (Vec::new(), 0);
    loop {
        pending.retain(|&node| search.is_open(node));
        pending.extend(search.choose(jobs - pending.len(), &pending));
        if pending.is_empty() {
            return (search, probes);
        }
        let node = pending.swap_remove(rng.usize(..pending.len()));
        probes += 1;
        if is_broken(node) {
            search.untestable.insert(node);
        } else {
            search.mark(node, if search.graph.ancestors(node)[culprit] { Side::New } else { Side::Old });
        }
    }
}

#[test]
fn the_culprit_is_always_a_candidate_and_is_named_when_it_can_be() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..300 {
        let graph = tangle(rng.usize(3..150), &mut rng);
        let (culprit, share, start) = (rng.usize(..graph.len()), rng.f64() / 2.0, rng.usize(..graph.len()));
        let stretch = start..start + rng.usize(..60);
        let broken: Vec<_> = (0..graph.len())
            .map(|node| node + 1 < graph.len() && (rng.f64() < share || stretch.contains(&node)))
            .collect();
        let (jobs, exhaustive) = (rng.usize(1..9), rng.bool());
        let (search, _) =
            simulate(Search { exhaustive, ..Search::new(&graph) }, culprit, |node| broken[node], jobs, &mut rng);
        assert!(search.candidates[culprit]);
        if exhaustive && !broken[culprit] && !graph.parents(culprit).iter().any(|&parent| broken[parent]) {
            assert_eq!((search.remaining(), search.tip), (1, culprit));
        }
    }
}

#[test]
fn a_clean_line_costs_its_logarithm() {
    let (graph, mut rng) = (line(4096), Rng::with_seed(2));
    for culprit in (0..4096).step_by(401) {
        assert_eq!(simulate(Search::new(&graph), culprit, |_| false, 1, &mut rng).1, 12);
    }
}

#[test]
fn jobs_cut_a_line_into_equal_parts() {
    let mut chosen = Search::new(&line(600)).choose(5, &[]);
    chosen.sort_unstable();
    assert_eq!(chosen, [99, 199, 299, 399, 499]);
}

#[test]
fn a_long_stretch_is_sampled_and_a_short_one_is_tried_in_full() {
    let (graph, mut rng) = (line(200), Rng::with_seed(3));
    let (search, probes) = simulate(Search::new(&graph), 100, |node| (60..141).contains(&node), 1, &mut rng);
    assert!(search.candidates.ones().eq(60..142) && probes <= 20, "{probes}");
    let (search, _) = simulate(Search::new(&graph), 100, |node| (95..110).contains(&node), 1, &mut rng);
    assert!((95..110).all(|node| search.untestable[node]));
}

/// Of `searches` noisy ones at confidence 0.9, how many name a wrong commit and how many none.
fn errors(searches: usize, noise: Noise, test: impl Fn(bool, bool, &mut Rng) -> f64) -> (usize, usize) {
    let (mut rng, mut wrong, mut missing) = (Rng::with_seed(4), 0, 0);
    for _ in 0..searches {
        let graph = tangle(40, &mut rng);
        let (culprit, build) = (rng.usize(..40), f64::from(rng.u8(..10)));
        let mut run = |node: Option<Node>, is_cold| {
            test(node.is_some_and(|node| graph.ancestors(node)[culprit]), is_cold, &mut rng)
        };
        match Simulation::new(&graph, noise, build).until(0.9, 500, &mut run) {
            Some(Conclusion::Culprit(named)) => wrong += usize::from(named != culprit),
            _ => missing += 1,
        }
    }
    (wrong, missing)
}

#[test]
fn noisy_answers_are_right_as_often_as_they_claim() {
    let flaky = |is_new, _, rng: &mut Rng| f64::from(rng.f64() < if is_new { 0.5 } else { 0.05 });
    let measured = |is_new: bool, is_cold: bool, rng: &mut Rng| {
        (100.0 + normal(rng) + 3.0 * f64::from(is_new) + 8.0 * f64::from(is_cold))
            * if rng.f64() < 0.05 { 3.0 } else { 1.0 }
    };
    for (wrong, missing) in
        [errors(60, Noise::Flaky { bad_side: Side::New }, flaky), errors(60, Noise::Metric, measured)]
    {
        // Six is the claim, and ten lies two standard errors above it.
        assert!(wrong + missing <= 10, "{wrong} wrong, {missing} missing");
    }
}

#[test]
fn slow_builds_are_seldom_spent_on_the_ends_again() {
    let (graph, mut rng, mut builds_of_ends) = (line(100), Rng::with_seed(6), 0);
    for culprit in (10..90).step_by(4) {
        let mut run = |node: Option<Node>, is_cold| {
            builds_of_ends += usize::from(is_cold && node.is_none_or(|node| node == 99));
            f64::from(rng.f64() < if node >= Some(culprit) { 0.3 } else { 0.02 })
        };
        Simulation::new(&graph, Noise::Flaky { bad_side: Side::New }, 20.0).until(0.9, 500, &mut run);
    }
    assert!(builds_of_ends <= 43, "{builds_of_ends} in 20 searches");
}

#[test]
fn pure_noise_has_no_culprit() {
    assert!(errors(10, Noise::Metric, |_, _, rng| normal(rng)).1 >= 9);
}

#[test]
fn the_smallest_change_fails_and_no_part_of_it_can_be_dropped() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..500 {
        let count = rng.usize(1..40);
        let guilty: Vec<_> = (0..rng.usize(1..4)).map(|_| rng.usize(..count)).collect();
        let needs: Vec<_> = (0..rng.usize(..6)).map(|_| (rng.usize(..count), rng.usize(..count))).collect();
        let side = |parts: &[usize]| {
            let builds = needs.iter().all(|(part, needed)| !parts.contains(part) || parts.contains(needed));
            builds.then(|| if guilty.iter().all(|part| parts.contains(part)) { Side::New } else { Side::Old })
        };
        let mut tests = 0;
        let Ok(smallest) = minimise((0..count).collect(), |parts| {
            tests += 1;
            Ok::<_, std::convert::Infallible>(side(parts))
        });
        assert_eq!(side(&smallest), Some(Side::New));
        assert!(
            (0..smallest.len())
                .all(|drop| side(&[&smallest[..drop], &smallest[drop + 1..]].concat()) != Some(Side::New))
        );
        assert!(guilty.len() > 1 || !needs.is_empty() || tests <= 2 * count.next_power_of_two().ilog2());
    }
}
