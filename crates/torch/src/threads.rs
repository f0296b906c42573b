//! Small jobs side by side. Their operators are too short to share among threads, so whole jobs are shared instead.

use std::{
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    thread,
};

/// The number of threads that this thread's tensor operators use.
pub fn threads() -> usize {
    tch::get_num_threads() as usize
}

/// Sets that number, and prepares the allocator for a training loop.
pub fn use_threads(count: usize) {
    // A thread's first question copies the count that any thread set last, so that must come before ours.
    threads();
    tch::set_num_threads(count as i32);
    // A step frees and takes the same temporaries each time. Keeping them avoids a fault on every page.
    // SAFETY: mallopt takes no pointers and is thread-safe.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 256 << 20);
    }
}

/// Returns to the system what the allocator has kept, such as the room that reading a file took.
pub fn release_free_memory() {
    // SAFETY: it takes no pointers and is thread-safe.
    unsafe { libc::malloc_trim(0) };
}

/// Does `work` for each job's number, and returns the results in order. Each of `states` gets a thread, and an equal
/// part of this one's [`threads`]. No job starts once one has failed.
pub fn side_by_side<State: Send, T: Send, E: Send>(
    states: Vec<State>,
    jobs: usize,
    work: impl Fn(&mut State, usize) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let all_threads = threads();
    let threads_each = (all_threads / states.len()).max(1);
    let next_job = AtomicUsize::new(0);
    let has_failed = AtomicBool::new(false);
    let take_jobs = |mut state: State| {
        use_threads(threads_each);
        let numbers = std::iter::repeat_with(|| next_job.fetch_add(1, Relaxed));
        let taken = numbers.take_while(|&job| job < jobs && !has_failed.load(Relaxed));
        let run = |job| (job, work(&mut state, job).inspect_err(|_| has_failed.store(true, Relaxed)));
        taken.map(run).collect::<Vec<_>>()
    };
    let mut done: Vec<_> = thread::scope(|scope| {
        let running: Vec<_> = states.into_iter().map(|state| scope.spawn(|| take_jobs(state))).collect();
        let finish = |thread: thread::ScopedJoinHandle<_>| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        running.into_iter().flat_map(finish).collect()
    });
    use_threads(all_threads);
    done.sort_by_key(|(job, _)| *job);
    done.into_iter().map(|(_, result)| result).collect()
}

#[test]
fn results_come_in_order_and_a_failure_is_returned() {
    let square = |_: &mut (), job: usize| if job == 40 { Err(job) } else { Ok(job * job) };
    assert_eq!(side_by_side(vec![(); 3], 5, square), Ok(vec![0, 1, 4, 9, 16]));
    assert_eq!(side_by_side(vec![(); 3], 100, square), Err(40));
}
