//! Running out of memory, which trying again does not cure.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use polyome::process::Reporting;

#[global_allocator]
static ALLOCATOR: Reporting = Reporting(give_up);

static HAS_SUPERVISOR: AtomicBool = AtomicBool::new(false);

const ADVICE: &str = "out of memory. `polyome check` says how much a run needs. Use `polyome pack`, \
                      views.NAME.top_variance, a lower train.batch_size or narrower layers, or add workers\n";
/// What libtorch and the standard library say in the panics that it causes.
const SIGNS: [&str; 5] =
    ["out of memory", "can't allocate memory", "Cannot allocate memory", "bad_alloc", "failed to spawn thread"];

pub fn is_exhausted(panic: &str) -> bool {
    SIGNS.iter().any(|sign| panic.contains(sign))
}

/// For a worker whose supervisor reads its mistakes from its standard output.
pub fn report_to_supervisor() {
    HAS_SUPERVISOR.store(true, Relaxed);
}

/// It allocates nothing and takes no lock.
pub fn give_up() -> ! {
    static IS_ENDING: AtomicBool = AtomicBool::new(false);
    while IS_ENDING.swap(true, Relaxed) {
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
    let _ = if HAS_SUPERVISOR.load(Relaxed) {
        rustix::io::write(rustix::stdio::stdout(), ADVICE.as_bytes())
    } else {
        rustix::io::writev(
            rustix::stdio::stderr(),
            &["error: ", ADVICE].map(|text| std::io::IoSlice::new(text.as_bytes())),
        )
    };
    signal_hook::low_level::exit(crate::MISTAKE.into())
}
