//! Shares the machine's cores among pieces of work, and keeps their results in order.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

pub struct Cores {
    count: usize,
    free: Mutex<usize>,
    freed: Condvar,
}

/// Gives its core back even in a panic, so that nobody waits for ever.
struct Held<'a>(&'a Cores);

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.0.give();
    }
}

impl Cores {
    pub fn all() -> Self {
        Self::new(std::thread::available_parallelism().map_or(1, NonZero::get))
    }

    fn new(count: usize) -> Self {
        Self { count, free: Mutex::new(count), freed: Condvar::new() }
    }

    /// Works on each item, with its index. The results end with the first that `is_last`, so they
    /// are those that one core would give.
    pub fn map<'a, T: Sync, R: Send>(
        &self,
        items: &'a [T],
        is_last: impl Fn(&R) -> bool + Sync,
        work: impl Fn(usize, &'a T) -> R + Sync,
    ) -> Vec<R> {
        let next = AtomicUsize::new(0);
        let work_on_next = || {
            self.take();
            let _held = Held(self);
            let index = next.fetch_add(1, Ordering::Relaxed);
            let result = work(index, items.get(index)?);
            if is_last(&result) {
                next.store(items.len(), Ordering::Relaxed);
            }
            Some((index, result))
        };
        let mut results: Vec<(usize, R)> = std::thread::scope(|scope| {
            let start = |_| scope.spawn(|| std::iter::from_fn(work_on_next).collect::<Vec<_>>());
            let threads: Vec<_> = (0..self.count.min(items.len())).map(start).collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            joined.flat_map(|part| part.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        });
        results.sort_by_key(|(index, _)| *index);
        let wanted = results.iter().position(|(_, result)| is_last(result)).map_or(usize::MAX, |at| at + 1);
        results.into_iter().take(wanted).map(|(_, result)| result).collect()
    }

    /// For work that holds a core, and only waits while a `map` of its own goes on.
    pub fn lend<R>(&self, wait: impl FnOnce() -> R) -> R {
        self.give();
        let result = wait();
        self.take();
        result
    }

    fn take(&self) {
        let free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        *self.freed.wait_while(free, |free| *free == 0).unwrap_or_else(PoisonError::into_inner) -= 1;
    }

    fn give(&self) {
        *self.free.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.freed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_work_takes_no_more_cores_than_there_are() {
        let (cores, busy, most) = (Cores::new(3), AtomicUsize::new(0), AtomicUsize::new(0));
        let inner = |_, item: &usize| {
            most.fetch_max(busy.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            std::thread::sleep(std::time::Duration::from_millis(2));
            busy.fetch_sub(1, Ordering::SeqCst);
            *item
        };
        let items: Vec<usize> = (0..6).collect();
        let results = cores.map(&items, |_| false, |_, _| cores.lend(|| cores.map(&items, |_| false, inner)));
        assert_eq!(results, vec![items; 6]);
        assert!(most.into_inner() <= 3);
    }

    #[test]
    fn results_end_at_the_first_failure_though_later_work_was_done() {
        let all_started = std::sync::Barrier::new(3);
        let work = |_, item: &Result<u8, u8>| (all_started.wait(), *item).1;
        assert_eq!(Cores::new(3).map(&[Ok(1), Err(2), Err(3)], Result::is_err, work), [Ok(1), Err(2)]);
    }
}
