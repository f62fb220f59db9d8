//! The planner against a simulated kernel. `simulation.rs` describes its language.

use std::path::Path;
use std::time::{Duration, SystemTime};

use fastrand::Rng;

use super::files::Ledger;
use super::record::Reason;
use super::simulation::{Simulation, State, outline};
use super::{Disk, Stamp, survey};
use crate::kernel::tracking::{Observation, RecordId};

/// Runs all of `before`, then the last step of `after`. Returns the labels of those that ran first.
fn caught_up(before: &[&str], after: &[&str]) -> String {
    let mut simulation = Simulation::default();
    simulation.call(&outline(before), 0..before.len(), false);
    let (_, caught_up) = simulation.call(&outline(after), [after.len() - 1], false);
    caught_up.iter().map(|(at, _)| &after[*at][..1]).collect()
}

#[test]
fn only_the_steps_whose_inputs_changed_run_again() {
    let before = ["a: x = 1", "b: y = 2", "c: z = x", "d: _ = z y"];
    assert_eq!(caught_up(&before, &before), "");
    assert_eq!(caught_up(&before, &["a: x = 2", before[1], before[2], before[3]]), "ac");
    assert_eq!(caught_up(&before, &["a: x = 0 1", before[1], before[2], before[3]]), "a");
    assert_eq!(caught_up(&before, &[before[0], "b: x = 2", before[2], before[3]]), "bc");
    assert_eq!(caught_up(&before, &[before[1], before[0], before[2], before[3]]), "");
    assert_eq!(caught_up(&before, &before[1..]), "c");
    assert_eq!(caught_up(&before, &[before[0], "n: x = 9", before[1], before[2], before[3]]), "");
}

#[test]
fn a_value_changed_in_place_is_remade_from_its_start() {
    let steps = ["a: x = 1", "b: y = 1", "c: x += 1", "d: x += 1"];
    assert_eq!(caught_up(&steps, &steps), "ac");
}

#[test]
fn a_log_that_every_step_appends_to_makes_none_stale() {
    let steps = ["a: log save 0", "b: log append 1", "c: log append 1"];
    assert_eq!(caught_up(&steps, &steps), "");
    assert_eq!(caught_up(&steps, &steps[..2]), "");
}

#[test]
fn an_aside_keeps_its_objects_until_a_step_writes_them() {
    let (mut simulation, steps) = (Simulation::default(), outline(&["a: x = 1", "b: y = 2"]));
    simulation.call(&steps, 0..2, false);
    simulation.aside("x = 10; y = 20");
    assert_eq!(simulation.call(&steps, [1], false).0, [Some(vec![2])]);
    assert_eq!(simulation.aside("_ fail x; _ fail y"), [10, 2]);
    simulation.call(&steps, [0], false);
    (0..10).for_each(|_| _ = simulation.aside("z = x"));
    assert_eq!(simulation.aside("_ fail z"), [1]);
    assert!(simulation.kept_records() <= 4);
}

#[test]
fn a_file_that_changes_while_it_is_read_counts_as_changed() {
    struct Clock(SystemTime);
    impl Disk for Clock {
        fn stamp(&self, _: &Path) -> Stamp {
            Stamp::File { digest: 0, changed_at: Some(self.0) }
        }
        fn now(&self) -> SystemTime {
            SystemTime::UNIX_EPOCH + Duration::from_secs(20)
        }
    }
    let at = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
    let seen = Observation { files_read: vec!["f".into()], ..Observation::default() };
    // A time in the future comes from another machine's clock.
    for (changed_at, is_trusted) in [(9, true), (15, false), (99, true)] {
        let disk = Clock(at(changed_at));
        let (reads, _) = Ledger::default().enter(RecordId(1), &seen, at(10), &disk);
        assert_eq!(reads[0].stamp.is_some(), is_trusted);
    }
}

#[test]
fn a_long_document_catches_up_on_just_what_it_must() {
    let mut steps: Vec<_> = (0..2000).map(|at| format!("s{at}: v{} = v{at} 1", at + 1)).collect();
    let mut simulation = Simulation::default();
    simulation.call(&outline(&steps), 0..steps.len(), false);
    steps[1997] = "s1997: v1998 = 0".to_owned();
    let (printed, caught_up) = simulation.call(&outline(&steps), [1999], false);
    assert_eq!(printed, [Some(vec![2])]);
    assert_eq!(caught_up, [(1997, Reason::Edited), (1998, Reason::Changed("v1998".to_owned()))]);
}

fn random_code(random: &mut Rng) -> String {
    let statement = |_| {
        let terms =
            ["x", "y", "z", "x", "y", "z", "1", "2", "3", "@in", "@f", "@g", "count", "all"];
        let [first, second] = [(); 2].map(|()| random.choice(terms).unwrap());
        let name = random.choice(["x", "y", "z"]).unwrap();
        let file = random.choice(["f", "g"]).unwrap();
        match random.usize(0..12) {
            0 => format!("{name} ? {first}"),
            1 => format!("{name} += {first}"),
            2 => format!("{name} rm"),
            3 => format!("_ set {first}"),
            4 => format!("_ fail {first}"),
            5 => format!("{file} save {first}"),
            6 => format!("{file} append {first}"),
            _ => format!("{name} = {first} {second}"),
        }
    };
    (0..2).map(statement).collect::<Vec<_>>().join(";")
}

#[test]
fn every_result_is_that_of_a_fresh_run() {
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let mut simulation = Simulation::default();
        simulation.is_short_of_memory = seed % 4 == 0;
        // Each step's text, and whether it has been run.
        let mut steps = vec![("setup: f save 1; g save 2".to_owned(), true)];
        let mut story = String::new();
        for round in 0..30 {
            let (at, code) = (random.usize(1..=steps.len()), random_code(random));
            match random.usize(0..10) {
                0 | 1 if at < steps.len() => {
                    steps[at].0 = format!("{}:{code}", steps[at].0.split(':').next().unwrap());
                }
                2 if at < steps.len() => drop(steps.remove(at)),
                3 if at < steps.len() => {
                    let step = steps.remove(at);
                    steps.insert(random.usize(1..=steps.len()), step);
                }
                4 => simulation.files.write(random.choice(["in", "f"]).unwrap(), random.u8(..)),
                5 => story += &format!("aside {code} {:?}\n", simulation.aside(&code)),
                6 if round % 3 == 0 => simulation.crash(),
                _ => steps.insert(at, (format!("s{round}:{code}"), false)),
            }
            let now = outline(&steps.iter().map(|(text, _)| text).collect::<Vec<_>>());
            let (first, may_reuse) = (random.usize(0..steps.len()), random.bool());
            let targets = first..if random.bool() { first + 1 } else { steps.len() };
            steps[targets.clone()].iter_mut().for_each(|(_, has_run)| *has_run = true);

            let (mut state, mut files) = (State::default(), simulation.files.clone());
            let fresh = now.steps.iter().zip(&steps);
            let fresh: Vec<_> = fresh
                .map(|(step, (_, has_run))| {
                    has_run.then(|| state.execute(&step.code, &mut files).printed)
                })
                .collect();
            let (printed, caught_up) = simulation.call(&now, targets.clone(), may_reuse);
            story += &format!("{steps:?}\n  {targets:?} {may_reuse} {caught_up:?}\n");
            for (at, printed) in targets.clone().zip(printed) {
                assert!(printed.is_some() || may_reuse);
                assert!(
                    printed.is_none() || printed == fresh[at],
                    "seed {seed}, step {at}\n{story}"
                );
            }
            assert!(caught_up.iter().all(|(at, _)| steps[*at].1), "seed {seed}\n{story}");
            let statuses = survey(&simulation.history, &now, &simulation.files);
            let is_stale =
                |at: usize| statuses[at].as_ref().is_some_and(|it| it.staleness.is_some());
            assert!(!(0..targets.end).any(is_stale), "seed {seed}\n{story}{statuses:?}");
        }
    }
}
