//! Prepares the measured values for a model: scales them, groups them by build, and estimates their
//! noise.

use super::{Run, Site};

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_unstable_by(f64::total_cmp);
    Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
}

/// The runs on one build.
pub struct Build {
    pub site: usize,
    /// The time of the build's first run.
    pub time: usize,
    pub values: Vec<f64>,
}

impl Build {
    pub fn middle(&self) -> f64 {
        median(self.values.iter().copied()).unwrap_or(0.0)
    }
}

pub struct Measurements {
    /// The builds, oldest first.
    pub builds: Vec<Build>,
    /// The values measured at each site.
    pub values: Vec<Vec<f64>>,
    /// Values are logarithms if all are positive: noise in times and sizes is mostly relative.
    pub is_logarithmic: bool,
    /// The value that is used for a run that timed out.
    timeout: f64,
    /// Whether the first run after each build is left out, because it differs from the others.
    pub skips_cold_runs: bool,
    /// Whether every commit has always given the same value.
    pub is_exact: bool,
    /// The standard deviation of one run.
    pub noise: f64,
    /// The standard deviation between builds of one commit, beyond what the noise of runs explains.
    pub build_noise: f64,
}

/// Estimates a standard deviation from the differences between consecutive values, so that neither
/// a step nor an outlier inflates it. The estimate is raised if there are few differences. Also
/// returns the number of differences used.
fn noise_of<'a>(series: impl Iterator<Item = &'a Vec<f64>>) -> Option<(f64, usize)> {
    let mut differences: Vec<_> = series
        .flat_map(|values| values.windows(2).map(|pair| (pair[1] - pair[0]).abs()))
        .collect();
    differences.sort_unstable_by(f64::total_cmp);
    // Each outlier affects two differences, so even the median may be affected. Use the lower
    // third.
    let small = *differences.get(differences.len() / 3)?;
    differences.retain(|&difference| difference <= 10.0 * small || small == 0.0);
    let count = differences.len() as f64;
    let variance = differences
        .iter()
        .map(|difference| difference * difference / 2.0)
        .sum::<f64>()
        / count;
    Some((variance.sqrt() * (1.0 + 1.5 / count), differences.len()))
}

impl Measurements {
    pub fn new(sites: &[Site]) -> Self {
        let finite = || {
            sites
                .iter()
                .flat_map(|site| &site.runs)
                .map(|run| run.value)
                .filter(|value| value.is_finite())
        };
        let mut this = Self {
            builds: Vec::new(),
            values: Vec::new(),
            is_logarithmic: finite().all(|value| value > 0.0),
            timeout: 10.0 * finite().map(f64::abs).fold(1.0, f64::max),
            skips_cold_runs: false,
            is_exact: false,
            noise: 0.0,
            build_noise: 0.0,
        };
        let select = |runs: &[Run], wanted: &dyn Fn(&Run) -> bool| -> Vec<f64> {
            runs.iter()
                .filter(|run| wanted(run))
                .map(|run| this.scaled(run.value))
                .collect()
        };
        let by_site = |wanted: &dyn Fn(&Run) -> bool| -> Vec<_> {
            sites
                .iter()
                .map(|site| select(&site.runs, wanted))
                .collect()
        };
        let runs_by_build = || {
            sites
                .iter()
                .enumerate()
                .flat_map(|(site, own)| own.builds().map(move |runs| (site, runs)))
        };
        let whole: Vec<_> = runs_by_build()
            .filter(|(_, runs)| runs[0].is_cold)
            .map(|(_, runs)| select(runs, &|_| true))
            .collect();
        let skips_cold_runs = first_runs_differ(&whole);
        let counts = |run: &Run| !(skips_cold_runs && run.is_cold);
        let mut builds: Vec<_> = runs_by_build()
            .map(|(site, runs)| Build {
                site,
                time: runs[0].time,
                values: select(runs, &counts),
            })
            .collect();
        builds.retain(|build| !build.values.is_empty());
        builds.sort_by_key(|build| build.time);
        let values = by_site(&counts);
        this.is_exact = values
            .iter()
            .all(|values| values.iter().all(|&value| value == values[0]));
        this.skips_cold_runs = skips_cold_runs;
        this.builds = builds;
        this.values = values;
        this.estimate_noise();
        this
    }

    fn estimate_noise(&mut self) {
        let mut sorted = self.values.concat();
        sorted.sort_unstable_by(f64::total_cmp);
        let gaps = sorted
            .windows(2)
            .map(|pair| pair[1] - pair[0])
            .filter(|&gap| gap > 0.0);
        let rounding = gaps.min_by(f64::total_cmp).unwrap_or(1.0) / 12f64.sqrt();
        let has_ended = |values: &&Vec<f64>| {
            values
                .first()
                .is_some_and(|&value| value < self.scaled(self.timeout))
        };
        let overall =
            noise_of(self.values.iter().filter(has_ended)).map_or(0.0, |(noise, _)| noise);
        let within = noise_of(
            self.builds
                .iter()
                .map(|build| &build.values)
                .filter(has_ended),
        )
        .filter(|(_, count)| *count >= 12);
        let middles = |site| {
            self.builds
                .iter()
                .filter(|build| build.site == site)
                .map(Build::middle)
                .collect::<Vec<_>>()
        };
        let between = noise_of(
            (0..self.values.len())
                .map(middles)
                .collect::<Vec<_>>()
                .iter(),
        )
        .map_or(0.0, |(noise, _)| noise);
        let noise = within.map_or(overall, |(noise, _)| noise);
        // If runs on one build agree exactly but builds differ, derive the noise from the builds.
        self.noise = if noise > 0.0 { noise } else { between / 4.0 }.max(rounding);
        let runs_on_a_build = sorted.len() as f64 / self.builds.len().max(1) as f64;
        self.build_noise = (between * between - 1.5 * self.noise * self.noise / runs_on_a_build)
            .max(0.0)
            .sqrt();
    }

    pub fn scaled(&self, value: f64) -> f64 {
        let value = value.min(self.timeout);
        if self.is_logarithmic {
            value.max(f64::MIN_POSITIVE).ln()
        } else {
            value
        }
    }

    /// The inverse of `scaled`. The result is infinite for a level that only timeouts reach.
    pub fn unscaled(&self, value: f64) -> f64 {
        let value = if self.is_logarithmic {
            value.exp()
        } else {
            value
        };
        if value > self.timeout / 2.0 {
            f64::INFINITY
        } else {
            value
        }
    }

    pub fn middle_at(&self, site: usize) -> Option<f64> {
        median(self.values[site].iter().copied())
    }

    /// How much higher the level of site `to` is than that of site `from`, and the variance of that
    /// difference. Unless the machine `is_steady`, only consecutive builds are compared.
    pub fn contrast(&self, from: usize, to: usize, is_steady: bool) -> Option<(f64, f64)> {
        let middles = [self.middle_at(from)?, self.middle_at(to)?];
        let builds: Vec<_> = self
            .builds
            .iter()
            .filter(|build| [from, to].contains(&build.site))
            .collect();
        let rise = |pair: &[&Build]| {
            (self.unscaled(pair[1].middle()) - self.unscaled(pair[0].middle()))
                * if pair[1].site == to { 1.0 } else { -1.0 }
        };
        let pairs = builds
            .windows(2)
            .filter(|pair| pair[0].site != pair[1].site);
        let rise = if is_steady {
            self.unscaled(middles[1]) - self.unscaled(middles[0])
        } else {
            median(pairs.map(rise))?
        };
        let gap = (self.middle_at(1)? - self.middle_at(0)?).abs();
        let variance = |site: usize| {
            let middle = middles[usize::from(site == to)];
            // A build's distance from the site's median is that of its nearest run.
            let stray = |build: &&Build| {
                build
                    .values
                    .iter()
                    .map(|value| (value - middle).abs())
                    .fold(f64::MAX, f64::min)
            };
            let strays = builds.iter().filter(|build| build.site == site).map(stray);
            // A build whose distance is over twice the gap between the ends is an outlier.
            let widest = strays
                .filter(|stray| *stray <= 2.0 * gap)
                .fold(0.0, f64::max);
            let luck = if is_steady {
                0.0
            } else {
                self.build_noise.max(widest).powi(2)
            };
            1.5 * self.noise.powi(2) / self.values[site].len() as f64
                + luck / builds.iter().filter(|build| build.site == site).count() as f64
        };
        let unit = if self.is_logarithmic {
            middles[0].midpoint(middles[1]).exp()
        } else {
            1.0
        };
        rise.is_finite().then(|| {
            (
                rise,
                if self.is_exact {
                    0.0
                } else {
                    unit * unit * (variance(from) + variance(to))
                },
            )
        })
    }
}

/// Whether each build's first run differs from its later ones by more than chance would explain.
fn first_runs_differ(builds: &[Vec<f64>]) -> bool {
    let warm: Vec<_> = builds.iter().map(|values| values[1..].to_vec()).collect();
    let gaps: Vec<_> = builds
        .iter()
        .filter_map(|values| Some(values[0] - median(values.iter().skip(1).take(3).copied())?))
        .collect();
    let (Some((noise, _)), Some(typical)) = (noise_of(warm.iter()), median(gaps.iter().copied()))
    else {
        return false;
    };
    let agreeing = gaps.iter().filter(|gap| **gap * typical > 0.0).count();
    agreeing * 4 >= gaps.len() * 3 && typical.abs() > 4.0 * noise / (gaps.len() as f64).sqrt()
}
