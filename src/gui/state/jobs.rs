//! Work off the window's thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::task::Poll;
use std::time::Duration;

use anyhow::{Result, anyhow};
use egui_kittest::Harness;

/// A value that is computed from a key on another thread, one key at a time. Keys that come and
/// go meanwhile are never computed, and the previous value stays until the next is there.
pub struct Computed<K, V> {
    latest: Option<(K, V)>,
    /// The key that was started last.
    started: Option<K>,
    task: Option<Task<V>>,
}

impl<K, V> Default for Computed<K, V> {
    fn default() -> Self {
        Self { latest: None, started: None, task: None }
    }
}

impl<K: Clone + PartialEq, V: Send + 'static> Computed<K, V> {
    /// Call it in every frame. Returns the newest value with the key that it was made for, which
    /// may be an older one, even one of another trace.
    pub fn get(
        &mut self,
        ctx: &egui::Context,
        key: K,
        compute: impl FnOnce() -> V + Send + 'static,
    ) -> Option<(&K, &V)> {
        if let Some(Poll::Ready(value)) = self.task.as_ref().map(Task::poll) {
            self.task = None;
            self.latest = self.started.clone().zip(value);
        }
        if self.task.is_none() && self.started.as_ref() != Some(&key) {
            self.started = Some(key);
            self.task = Some(Task::spawn(ctx, compute));
        }
        self.latest()
    }

    pub fn latest(&self) -> Option<(&K, &V)> {
        self.latest.as_ref().map(|(key, value)| (key, value))
    }
}

/// One piece of work on its own thread. The window repaints when it ends.
pub struct Task<V>(Receiver<V>);

impl<V: Send + 'static> Task<V> {
    pub fn spawn(ctx: &egui::Context, work: impl FnOnce() -> V + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        let pending = Pending::new(ctx);
        std::thread::spawn(move || {
            let _pending = pending;
            // Bound after `_pending`, so that even a panic closes the channel before the repaint.
            let sender = sender;
            // Nobody listens if the task was dropped.
            sender.send(work()).ok();
        });
        Self(receiver)
    }

    /// Blocks, so it is only for a window that is closing.
    pub fn wait(&self, limit: Duration) -> Option<V> {
        self.0.recv_timeout(limit).ok()
    }

    /// `Ready(None)` means that the work panicked, or that its value was already taken.
    pub fn poll(&self) -> Poll<Option<V>> {
        match self.0.try_recv() {
            Err(TryRecvError::Empty) => Poll::Pending,
            result => Poll::Ready(result.ok()),
        }
    }
}

impl<V: Send + 'static> Task<Result<V>> {
    /// A panic is an error.
    pub fn result(&self) -> Poll<Result<V>> {
        let panicked = || Err(anyhow!("passlens hit a bug; its message is on standard error"));
        self.poll().map(|result| result.unwrap_or_else(panicked))
    }
}

/// Freeing a large function's diff or graph takes as long as a frame.
pub fn discard(value: impl Send + 'static) {
    std::thread::spawn(move || drop(value));
}

/// How many tasks one window has started and ended.
#[derive(Default)]
struct Counts {
    started: AtomicU64,
    ended: AtomicU64,
    panicked: AtomicU64,
}

fn counts(ctx: &egui::Context) -> Arc<Counts> {
    ctx.data_mut(|data| data.get_temp_mut_or_default::<Arc<Counts>>(egui::Id::NULL).clone())
}

struct Pending(egui::Context, Arc<Counts>);

impl Pending {
    fn new(ctx: &egui::Context) -> Self {
        let counts = counts(ctx);
        counts.started.fetch_add(1, Ordering::SeqCst);
        Self(ctx.clone(), counts)
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.1.panicked.fetch_add(std::thread::panicking().into(), Ordering::SeqCst);
        self.1.ended.fetch_add(1, Ordering::SeqCst);
        self.0.request_repaint();
    }
}

/// Draws frames until no task is pending and the layout has come to rest.
pub fn settle<State>(harness: &mut Harness<'_, State>) {
    settle_with(harness, Harness::step);
}

pub fn settle_with<'a, State>(
    harness: &mut Harness<'a, State>,
    mut draw: impl FnMut(&mut Harness<'a, State>),
) {
    const CALM_FRAMES: u32 = 4;
    let counts = counts(&harness.ctx);
    let mut calm = 0;
    while calm < CALM_FRAMES {
        let ended = counts.ended.load(Ordering::SeqCst);
        draw(harness);
        if counts.started.load(Ordering::SeqCst) == ended {
            calm += 1;
            continue;
        }
        calm = 0;
        while counts.ended.load(Ordering::SeqCst) == ended {
            std::thread::sleep(Duration::from_millis(2));
        }
    }
    debug_assert_eq!(counts.panicked.load(Ordering::SeqCst), 0, "a task has panicked");
}
