//! Every layout gives the results of one process, and lays the views out evenly.

mod cohorts;
mod threads;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use itertools::Itertools;
use polyome_cohort::{Array, Layout, Task, ViewSource, seed::Seed};
use polyome_mae::{
    Checkpoints, Context, Error, Fit, FitSettings, Fitted, Identity, LocalShards, MOST_WORKERS, Monitor, Products,
    Reply, Request, Result, ShardClient, ShardId, Shards, Streaming, ViewSize, WantedView, WorkerLayout, Workers,
    describe_views,
};
use polyome_torch::{Precision, to_vec};
use rand::{Rng, RngExt};
use tch::{Device, Tensor};
use threads::Threads;

polyome_torch::tune_process!();

const CASES: u64 = 120;
const TOLERANCE: f64 = 1e-9;

struct Case {
    sources: Vec<ViewSource>,
    task: Task,
    settings: FitSettings,
}

/// Stops a fit after so many steps.
struct Countdown(AtomicU64);

impl Monitor for Countdown {
    fn is_interrupted(&self) -> bool {
        self.0.fetch_sub(1, Relaxed) == 1
    }
}

impl Case {
    fn client<'a>(&self, mut shards: Box<dyn Shards + 'a>) -> ShardClient<'a> {
        let axes = describe_views(&mut *shards, self.sources.len()).unwrap();
        let layout = Layout::settle(&axes, None).unwrap();
        let wanted =
            |view: &ViewSource| WantedView { name: view.name.clone(), features: None, most_kept: view.top_variance };
        ShardClient::align(shards, self.sources.iter().map(wanted).collect(), axes, layout, false).unwrap()
    }

    fn spread(&self, generator: &mut impl Rng) -> ShardClient<'static> {
        let replicas = [1, 1, 2, 3][generator.random_range(0..4)];
        let count = generator.random_bool(0.9).then(|| replicas * generator.random_range(1..=12 / replicas));
        let streaming = if generator.random_bool(0.2) { Streaming::Always } else { Streaming::Never };
        self.client(Box::new(Threads::start(&self.sources, Workers { count, replicas }, streaming, 0.0)))
    }

    fn train(&self, client: &mut ShardClient, context: Context) -> Result<Fitted> {
        let training = (2..cohorts::SAMPLES as u32).collect_vec();
        let baseline = vec![0.0; self.task.design_width() * self.task.outputs()];
        Fit { name: "fit", settings: &self.settings, task: &self.task, baseline: &baseline, training: &training }
            .run(1.0, client, context)
    }

    /// By name: the weights and terms of a fit, its embeddings, and a linear model's products.
    fn results(&self, client: &mut ShardClient, context: Context) -> Vec<(String, Vec<f64>)> {
        let Fitted { model, history, .. } = self.train(client, context).unwrap();
        let all = (0..cohorts::SAMPLES as u32).collect_vec();
        let embeddings = model.predict(client, &self.task, &all).unwrap().embeddings;
        let factor = Tensor::arange(2 * all.len() as i64, tch::kind::DOUBLE_CPU).sin().view([-1, 2]);
        let mut products = Products::begin(client, "linear", &all, &all[3..], Precision::F64).unwrap();
        let kernel = products.kernel(&factor, &context).unwrap();
        let weights = products.add_member(model, &factor).unwrap().weights.0;
        let terms =
            history.iter().flat_map(|step| [step.loss, step.reconstruction, step.network, step.mutual_information]);
        let tensors = weights.into_iter().chain([("embeddings".into(), embeddings), ("kernel".into(), kernel)]);
        tensors.map(|(name, tensor)| (name, to_vec(&tensor))).chain([("terms".into(), terms.collect())]).collect()
    }
}

#[test]
fn a_fit_that_changes_its_layout_halfway_gives_the_results_of_one_process() {
    let mut sliced = 0;
    for seed in 0..CASES {
        let (folder, generator) = (tempfile::tempdir().unwrap(), &mut Seed(seed).generator());
        let views = 0..generator.random_range(1..=3);
        let sources = views.map(|view| cohorts::view(folder.path(), &view.to_string(), generator)).collect();
        let case = Case { sources, task: cohorts::task(generator), settings: cohorts::settings(generator) };
        let plain = Context { device: Device::Cpu, checkpoints: None, monitor: &() };
        let mut alone = case.client(Box::new(LocalShards::new(case.sources.clone(), Device::Cpu, Streaming::Never)));
        let expected = case.results(&mut alone, plain);

        let checkpoints =
            Checkpoints::open(folder.path().join("fits"), Identity::new(), Identity::new(), 0, false).unwrap();
        let saving = Context { checkpoints: Some(&checkpoints), ..plain };
        let stopped = case.train(&mut case.spread(generator), Context { monitor: &Countdown(3.into()), ..saving });
        assert!(matches!(stopped, Err(Error::Interrupted)), "case {seed}");
        let mut client = case.spread(generator);
        sliced += u64::from(client.cohort.layout.slices.iter().any(|slices| slices.len() > 1));
        for ((name, expected), (found_name, found)) in expected.iter().zip_eq(case.results(&mut client, saving)) {
            assert_eq!((name, expected.len()), (&found_name, found.len()), "case {seed}");
            let is_off = |(a, b): &(&f64, f64)| {
                *a != b && (*a - b).abs().partial_cmp(&(TOLERANCE * a.abs().max(1.0))).is_none_or(|order| order.is_gt())
            };
            assert_eq!(expected.iter().zip(found).find(is_off), None, "case {seed}: {name}");
        }
    }
    assert!(2 * sliced > CASES, "only {sliced} cases had a view in slices");
}

#[test]
fn slices_on_processors_that_round_differently_do_not_drift_apart() {
    let values = (0..4 * cohorts::SAMPLES).map(|cell| (cell as f32).sin()).collect();
    let array = Array::new(0..cohorts::SAMPLES, 0..4, values).unwrap();
    let sources = vec![ViewSource { array: Some(array.into()), ..ViewSource::default() }];
    let mut case = Case { sources, task: Task::default(), settings: FitSettings::default() };
    let are_equal = [49, 50].map(|steps| {
        case.settings.train.steps = steps;
        let mut threads =
            Threads::start(&case.sources, Workers { count: Some(2), replicas: 1 }, Streaming::Never, 1e-5);
        let context = Context { device: Device::Cpu, checkpoints: None, monitor: &() };
        case.train(&mut case.client(Box::new(&mut threads)), context).unwrap();
        let replies = threads.call([0, 1].map(|rank| (ShardId { rank, view: 0 }, Request::Snapshot)).into()).unwrap();
        let layers = |reply| if let Reply::Tensors(state) = reply { state.values("layers/values") } else { None };
        replies.into_iter().map(|reply| layers(reply).unwrap()).all_equal()
    });
    assert_eq!(are_equal, [false, true]);
}

#[test]
fn a_layout_gives_every_feature_to_one_worker_and_all_workers_a_like_share() {
    for seed in 0..3000 {
        let generator = &mut Seed(seed).generator();
        let count = generator.random_range(1..=MOST_WORKERS);
        let views = 0..generator.random_range(1..=8);
        let views = views
            .map(|_| ViewSize { features: 10_f64.powf(generator.random_range(0.0..6.0)) as usize, most_kept: None });
        let views = views.collect_vec();
        let layout = WorkerLayout::new(&views, Workers { count: Some(count), replicas: 1 });
        for (view, slices) in views.iter().zip(&layout.slices) {
            let end =
                slices.iter().try_fold(0, |end, slice| (slice.features.start == end).then_some(slice.features.end));
            assert_eq!(end, Some(view.features), "case {seed}");
            assert!(
                slices.iter().all(|slice| !slice.features.is_empty())
                    && slices.iter().map(|slice| slice.worker).all_unique()
            );
        }
        let share = views.iter().map(|view| view.features).sum::<usize>() as f64 / count as f64;
        let held = |rank| layout.held_by(rank).map(|(_, features)| features.len()).sum::<usize>() as f64;
        let most = (0..count).map(held).fold(0.0, f64::max);
        assert!(
            most <= 1.1 * share + 256.0 * views.len() as f64,
            "case {seed}: {most} features, of a share of {share}"
        );
    }
}

#[test]
fn narrow_views_share_a_worker_and_like_views_stay_whole() {
    let workers = |features: &[usize], count| {
        let views = features.iter().map(|&features| ViewSize { features, most_kept: None }).collect_vec();
        let layout = WorkerLayout::new(&views, Workers { count: Some(count), replicas: 1 });
        layout.slices.iter().map(|slices| slices.iter().map(|slice| slice.worker).collect_vec()).collect_vec()
    };
    assert_eq!(workers(&[100_000, 2000, 300], 2), [vec![0, 1], vec![0], vec![0]]);
    assert_eq!(workers(&[20_000, 21_000], 2), [vec![1], vec![0]]);
    assert_eq!(workers(&[30_000, 30_000], 4), [vec![0, 1], vec![2, 3]]);
}
