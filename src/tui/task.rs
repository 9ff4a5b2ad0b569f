//! Work off the drawing thread, with progress and cancellation.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::error::{Result, error};

/// How long slow work leaves the cores to the frame that announces it. Otherwise the terminal may wake
/// on the worker's core, and wait for a whole tick of the scheduler.
const HEAD_START: Duration = Duration::from_millis(3);

/// Why the drawing thread stops waiting.
pub(super) enum Wake {
    /// Background work has something to show.
    Work,
    Input(std::io::Result<Vec<crossterm::event::Event>>),
    #[cfg(unix)]
    Signal(i32),
}

/// Nothing behind these locks is left half-written by a panic.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Turns a panic into an error, so that a fault in one step does not close the screen.
pub(super) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        Err(error!("internal error: {text}"))
    })
}

/// What a piece of work and the screen know of each other.
pub struct Progress {
    started: Instant,
    unwanted: AtomicBool,
    status: Mutex<String>,
}

impl Progress {
    /// `None` once the result is no longer wanted, for use with `?`.
    pub fn proceed(&self) -> Option<()> {
        (!self.unwanted.load(Ordering::Relaxed)).then_some(())
    }

    /// For work that knows nothing of screens. It is set once the result is no longer wanted.
    pub fn cancel_flag(&self) -> &AtomicBool {
        &self.unwanted
    }

    /// Says what is being done, and then is like [`proceed`](Self::proceed).
    pub fn report(&self, status: impl Into<String>) -> Option<()> {
        *lock(&self.status) = status.into();
        self.proceed()
    }
}

/// All the work of one [`App`](super::App).
#[derive(Clone)]
pub struct Tasks {
    pub(super) waker: Sender<Wake>,
    running: Arc<Mutex<Vec<Arc<Progress>>>>,
    failure: Arc<Mutex<Option<String>>>,
    /// Whether new work is expected to be slow.
    is_slow: Arc<AtomicBool>,
}

impl Tasks {
    pub(super) fn new(waker: Sender<Wake>) -> Self {
        Self { waker, running: Arc::default(), failure: Arc::default(), is_slow: Arc::default() }
    }

    pub(super) fn expect_slow_work(&self, is_slow: bool) {
        self.is_slow.store(is_slow, Ordering::Relaxed);
    }

    /// Has the screens updated and drawn again. Any thread may call it.
    pub fn wake(&self) {
        // Nobody listens once the program is on its way out.
        let _ = self.waker.send(Wake::Work);
    }

    /// What the oldest work that is still wanted is doing, and for how long it has run.
    pub(super) fn status(&self) -> Option<(String, Duration)> {
        let mut running = lock(&self.running);
        running.retain(|progress| progress.proceed().is_some());
        running.first().map(|oldest| (lock(&oldest.status).clone(), oldest.started.elapsed()))
    }

    /// Shows a message about a fault that no screen is waiting to hear of.
    pub(super) fn fail(&self, text: String) {
        *lock(&self.failure) = Some(text);
        self.wake();
    }

    pub(super) fn take_failure(&self) -> Option<String> {
        lock(&self.failure).take()
    }
}

struct Running<T> {
    result: Receiver<T>,
    progress: Arc<Progress>,
}

impl<T> Drop for Running<T> {
    fn drop(&mut self) {
        self.progress.unwanted.store(true, Ordering::Relaxed);
    }
}

/// A place for one piece of work at a time. Starting another, or dropping it, cancels the first.
pub struct Task<T>(Option<Running<T>>);

impl<T> Default for Task<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Send + 'static> Task<T> {
    /// `work` gives `None` when it has noticed that it is cancelled.
    pub fn start(
        &mut self,
        tasks: &Tasks,
        status: &str,
        work: impl FnOnce(&Progress) -> Option<T> + Send + 'static,
    ) {
        let (sender, result) = mpsc::channel();
        let (started, status) = (Instant::now(), Mutex::new(status.into()));
        let progress = Arc::new(Progress { started, unwanted: AtomicBool::new(false), status });
        lock(&tasks.running).push(progress.clone());
        self.0 = Some(Running { result, progress: progress.clone() });
        let tasks = tasks.clone();
        std::thread::spawn(move || {
            if tasks.is_slow.load(Ordering::Relaxed) {
                std::thread::sleep(HEAD_START);
            }
            match guarded(|| Ok(work(&progress))) {
                Ok(Some(value)) => drop(sender.send(value)),
                Ok(None) => {}
                Err(error) => tasks.fail(error.to_string()),
            }
            drop(sender);
            tasks.wake();
        });
    }

    /// The result, once. Its owner asks for it in each [`Screen::update`](super::Screen::update).
    pub fn take(&mut self) -> Option<T> {
        let result = self.0.as_ref()?.result.try_recv();
        if !matches!(result, Err(TryRecvError::Empty)) {
            self.0 = None;
        }
        result.ok()
    }

    pub fn is_running(&self) -> bool {
        self.0.is_some()
    }

    /// Whether there was anything to cancel.
    pub fn cancel(&mut self) -> bool {
        self.0.take().is_some()
    }
}

/// Frees something large without holding up a frame.
pub(super) fn discard(value: impl Send + 'static) {
    std::thread::spawn(move || {
        std::thread::sleep(HEAD_START);
        drop(value);
    });
}
