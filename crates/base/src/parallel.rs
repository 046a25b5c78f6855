//! Spreading independent jobs over threads that each have their own reusable state.

use std::sync::Mutex;

/// Passes recurse little, but a worker should not have less room than the main thread.
const STACK_SIZE: usize = 8 << 20;

/// Runs `work` on each job, in the order given, with one thread for each of `states`. The calling
/// thread is the first of them; where the system refuses more, it does all the work.
pub fn for_each<State: Send, Job: Send>(
    states: &mut [State],
    jobs: impl IntoIterator<Item = Job, IntoIter: Send>,
    work: impl Fn(&mut State, Job) + Sync,
) {
    let [own, others @ ..] = states else { return };
    if others.is_empty() {
        return jobs.into_iter().for_each(|job| work(own, job));
    }
    let jobs = Mutex::new(jobs.into_iter());
    let next = || jobs.lock().ok()?.next();
    let drain = |state: &mut State| std::iter::from_fn(next).for_each(|job| work(state, job));
    // The first job is often the largest, and this thread's memory is the warmest.
    let first = next();
    std::thread::scope(|scope| {
        for state in others {
            _ = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, || drain(state));
        }
        first.into_iter().for_each(|job| work(own, job));
        drain(own);
    });
}
