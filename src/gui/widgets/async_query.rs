//! A question to the store that is answered off the window's thread, and given up when it changes.

use std::sync::Arc;
use std::task::Poll;

use anyhow::Result;

use crate::base::job::Job;
use crate::base::text;
use crate::gui::state::jobs::Task;
use crate::gui::widgets;

pub struct AsyncQuery<K, V> {
    key: Option<K>,
    running: Option<(Task<Result<V>>, Job)>,
    answer: Option<Result<V, String>>,
    stage: Arc<egui::mutex::Mutex<String>>,
}

impl<K, V> Default for AsyncQuery<K, V> {
    fn default() -> Self {
        Self { key: None, running: None, answer: None, stage: Arc::default() }
    }
}

impl<K: PartialEq, V: Send + 'static> AsyncQuery<K, V> {
    /// Call it in every frame. `None` while the work goes on.
    pub fn get(
        &mut self,
        ctx: &egui::Context,
        key: K,
        work: impl FnOnce(&Job) -> Result<V> + Send + 'static,
    ) -> Option<&Result<V, String>> {
        if self.key.as_ref() != Some(&key) {
            self.cancel();
            self.stage = Arc::default();
            let stage = Arc::clone(&self.stage);
            let job = Job::new(move |progress| *stage.lock() = progress.stage);
            let given = job.clone();
            (self.key, self.running) = (Some(key), Some((Task::spawn(ctx, move || work(&given)), job)));
        }
        if let Some(Poll::Ready(answer)) = self.running.as_ref().map(|(task, _)| task.result()) {
            (self.running, self.answer) = (None, Some(answer.map_err(|error| format!("{error:#}"))));
        }
        self.answer.as_ref()
    }

    /// What the work is doing, while it goes on.
    pub fn stage(&self) -> Option<String> {
        self.running.as_ref().map(|_| text::printable(&self.stage.lock()).into_owned())
    }

    pub fn cancel(&mut self) {
        self.running.take().inspect(|(_, job)| job.cancel());
        (self.key, self.answer) = (None, None);
    }
}

/// The answer, or else shows that it is on its way, or why there is none.
pub fn answered<'a, V>(ui: &mut egui::Ui, answer: Option<&'a Result<V, String>>) -> Option<&'a V> {
    match answer {
        Some(Ok(value)) => return Some(value),
        Some(Err(error)) => ui.weak(text::printable(&format!("No answer: {error}."))),
        None => widgets::busy_dots(ui, 14.0),
    };
    None
}
