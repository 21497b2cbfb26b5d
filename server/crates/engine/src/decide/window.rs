//! Learns how large a model's window really is, where the settings do not say.

use sidekeep_domain::Window;
use sidekeep_protocol::ErrorCode;
use sidekeep_protocol::facts::{SessionEvent, SystemError, Usage, WindowSource};

use super::Decider;
use crate::context::ModelProfile;

/// No server has a smaller window, so a smaller count says nothing.
const SMALLEST_WINDOW: u64 = 2048;

impl Decider<'_> {
    /// What was learned holds until the model changes, or until its server names a window.
    pub(super) fn window_of(&self, model: &ModelProfile) -> Window {
        let learned = self.progress.learned_window.as_ref().filter(|(name, _)| *name == model.full_name);
        match (model.window.source, learned) {
            (WindowSource::Guess | WindowSource::Catalogue, Some((_, learned)))
                if learned.tokens < model.window.tokens =>
            {
                *learned
            }
            _ => model.window,
        }
    }

    /// The event that tells a person of a cramped window, if they have not heard of it.
    pub(super) fn cramped_window_event(&self, model: &ModelProfile) -> Option<SessionEvent> {
        let Window { tokens, source } = model.window;
        let is_known =
            self.progress.learned_window.as_ref() == Some(&(model.full_name.clone(), model.window));
        (model.window.is_cramped() && !is_known).then(|| SessionEvent::WindowLearned {
            model: model.full_name.clone(),
            tokens,
            source,
        })
    }

    /// The window is smaller than a request that was refused as too long. Images are refused for their bytes.
    pub(super) fn learn_from_overflow(&mut self) {
        let refused = self.conversation.counted_tokens().unwrap_or(0).max(self.estimated_request());
        if !self.conversation.has_images() {
            self.learn(refused.max(SMALLEST_WINDOW), WindowSource::Refusal);
        }
    }

    /// Our estimate for the request that a reply answers, if its server may cut a request without a word.
    pub(super) fn estimate_to_record(&self) -> Option<u64> {
        let source = self.turn_model().ok()?.window.source;
        matches!(source, WindowSource::Server | WindowSource::Guess).then(|| self.estimated_request())
    }

    /// Some servers drop the oldest messages without a word, and only their count of tokens shows it. The reply
    /// then answers a conversation that has lost its task, so it is treated as a refusal.
    pub(super) fn silent_overflow(&mut self, usage: Option<Usage>) -> Option<SystemError> {
        let count = usage.map(|usage| usage.input_tokens).filter(|count| *count >= SMALLEST_WINDOW / 2)?;
        let expected = self.progress.density.tokens_for(self.estimate_to_record()?);
        let model = self.turn_model().ok()?;
        let known = self.window_of(&model);
        let is_known = matches!(known.source, WindowSource::Server | WindowSource::Count);
        // The windows of such servers are powers of two, and they keep as many messages as fit.
        let window =
            if is_known { known.tokens } else { count.checked_next_power_of_two()?.max(SMALLEST_WINDOW) };
        // One message that is too long by itself is cut to fill the window exactly.
        let is_cut_to_fit = count.abs_diff(window) <= 1 && (is_known || expected > window);
        // A server that leaves out what it has cached gives small counts, and one that does not count at all gives
        // the same number each time. Neither says anything of a window.
        let before = self.progress.density.last_count();
        let has_grown_near =
            before.is_some_and(|before| before != count && (window / 3..=window).contains(&before));
        let may_not_fit = expected > window / 20 * 19;
        let has_lost_messages = may_not_fit && count < expected / 10 * 9 && (is_known || has_grown_near);
        if !is_cut_to_fit && !has_lost_messages {
            return None;
        }
        self.learn(window, WindowSource::Count);
        let message = format!(
            "the server of {} read only {count} tokens of a longer conversation. Give the model a larger window there",
            model.full_name
        );
        Some(SystemError { error_code: ErrorCode::ContextOverflow, message })
    }

    fn learn(&mut self, tokens: u64, source: WindowSource) {
        let Ok(model) = self.turn_model() else { return };
        let is_open = matches!(model.window.source, WindowSource::Guess | WindowSource::Catalogue);
        if is_open && tokens < self.window_of(&model).tokens {
            self.emit(SessionEvent::WindowLearned { model: model.full_name, tokens, source });
        }
    }

    pub(super) fn estimated_request(&self) -> u64 {
        let frame = self.progress.epoch.as_ref().map_or(0, |(_, epoch)| epoch.estimated_tokens);
        frame + self.conversation.estimated_tokens()
    }
}
