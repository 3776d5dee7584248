//! The searches, simulated on seeded random graphs.

use fastrand::Rng;

use super::{Graph, Node, Search, Side, clues, minimise};

fn line(commits: usize) -> Graph {
    let mut graph = Graph::default();
    (0..commits).for_each(|node| graph.push(node.checked_sub(1), node == 0));
    graph
}

/// Makes a random graph with merges. The last node merges every open branch.
fn tangle(commits: usize, rng: &mut Rng) -> Graph {
    let mut graph = line(1);
    let mut tips = vec![0];
    for node in 1..commits - 1 {
        let mut parents: Vec<_> = (0..1 + usize::from(rng.u8(..4) == 0))
            .map(|_| rng.usize(node.saturating_sub(5)..node))
            .collect();
        parents.dedup();
        tips.retain(|tip| !parents.contains(tip));
        tips.push(node);
        graph.push(parents, false);
    }
    graph.push(tips, false);
    graph
}

/// Runs a search whose verdicts arrive in random order. Returns the final search and the number of
/// probes.
fn simulate<'g>(
    mut search: Search<'g>,
    culprit: Node,
    is_broken: impl Fn(Node) -> bool,
    jobs: usize,
    rng: &mut Rng,
) -> (Search<'g>, usize) {
    let mut pending = Vec::new();
    let mut probes = 0;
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
            search.mark(
                node,
                if search.graph.ancestors(node)[culprit] {
                    Side::New
                } else {
                    Side::Old
                },
            );
        }
    }
}

#[test]
fn the_culprit_is_always_a_candidate_and_is_named_when_it_can_be() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..300 {
        let graph = tangle(rng.usize(3..150), &mut rng);
        let culprit = rng.usize(..graph.len());
        let share = rng.f64() / 2.0;
        let start = rng.usize(..graph.len());
        let stretch = start..start + rng.usize(..60);
        let broken: Vec<_> = (0..graph.len())
            .map(|node| node + 1 < graph.len() && (rng.f64() < share || stretch.contains(&node)))
            .collect();
        let jobs = rng.usize(1..9);
        let exhaustive = rng.bool();
        let (search, _) = simulate(
            Search {
                exhaustive,
                ..Search::new(&graph)
            },
            culprit,
            |node| broken[node],
            jobs,
            &mut rng,
        );
        assert!(search.candidates[culprit]);
        if exhaustive
            && !broken[culprit]
            && !graph.parents(culprit).iter().any(|&parent| broken[parent])
        {
            assert_eq!((search.remaining(), search.tip), (1, culprit));
        }
    }
}

#[test]
fn a_clean_line_costs_its_logarithm() {
    let graph = line(4096);
    let mut rng = Rng::with_seed(2);
    for culprit in (0..4096).step_by(401) {
        assert_eq!(
            simulate(Search::new(&graph), culprit, |_| false, 1, &mut rng).1,
            12
        );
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
    let graph = line(200);
    let mut rng = Rng::with_seed(3);
    let (search, probes) = simulate(
        Search::new(&graph),
        100,
        |node| (60..141).contains(&node),
        1,
        &mut rng,
    );
    assert!(
        search.candidates.ones().eq(60..142) && probes <= 20,
        "{probes}"
    );
    let (search, _) = simulate(
        Search::new(&graph),
        100,
        |node| (95..110).contains(&node),
        1,
        &mut rng,
    );
    assert!((95..110).all(|node| search.untestable[node]));
}

#[test]
fn the_smallest_change_is_enough_and_no_part_of_it_can_be_dropped() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..500 {
        let count = rng.usize(1..40);
        let guilty: Vec<_> = (0..rng.usize(1..4)).map(|_| rng.usize(..count)).collect();
        let needs: Vec<_> = (0..rng.usize(..6))
            .map(|_| (rng.usize(..count), rng.usize(..count)))
            .collect();
        let side = |parts: &[usize]| {
            let builds = needs
                .iter()
                .all(|(part, needed)| !parts.contains(part) || parts.contains(needed));
            builds.then(|| guilty.iter().all(|part| parts.contains(part)))
        };
        let mut tests = 0;
        let Ok(smallest) = minimise(
            (0..count).collect(),
            Vec::new(),
            &Vec::from_iter(0..count),
            |parts| {
                tests += 1;
                Ok::<_, std::convert::Infallible>(side(parts))
            },
        );
        assert_eq!(side(&smallest), Some(true));
        assert!(
            (0..smallest.len()).all(|drop| side(
                &[&smallest[..drop], &smallest[drop + 1..]].concat()
            ) != Some(true))
        );
        assert!(
            guilty.len() > 1 || !needs.is_empty() || tests <= 1 + count.next_power_of_two().ilog2()
        );
    }
}

#[test]
fn a_noisy_prior_favours_the_clue_but_not_over_its_neighbours() {
    let mut scores = [0.0; 1000];
    scores[700] = 1.0;
    let weights = clues::weights(&Vec::from_iter(scores.iter().map(|&text_score| {
        clues::Signs {
            text_score,
            source_files: 0,
            diff: None,
            boost: 1.0,
            is_nearby: false,
        }
    })));
    let prior = clues::prior(&line(1000), &weights);
    assert!(prior[700] > 50.0);
    assert!(prior.iter().all(|&weight| weight >= 0.5));
    for pair in prior.windows(2) {
        assert!((0.69..1.45).contains(&(pair[0] / pair[1])), "{pair:?}");
    }
}
