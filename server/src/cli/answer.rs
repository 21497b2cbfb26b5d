//! `sidekeep answer`.

use sidekeep_protocol::methods::AnswerQuestion;
use sidekeep_protocol::{Question, QuestionKind, QuestionOption, SessionSummary};

use super::arguments::Answer;
use super::choice::{self, Choice, Purpose};
use super::failure::{Exit, Failure};
use super::output;
use super::workspace::Workspace;
use crate::show::question::print_question;
use crate::show::{Line, safe, style};

pub async fn answer(workspace: &Workspace, options: Answer) -> Result<Exit, Failure> {
    let mut reader = workspace.reader("answer");
    let choice = Choice::load(&mut reader).await?;
    let owner = options.question.as_deref().and_then(|id| asker(&choice, id));
    // One word that is no question's id is the option.
    let (wanted, word) = match (options.question, options.option) {
        (word, None) if owner.is_none() => (None, word),
        both => both,
    };
    let session = match (owner, &options.session.prefix) {
        (Some(owner), None) => owner,
        (_, prefix) => choice.pick(prefix.as_deref(), Purpose::Control)?,
    };
    let session_id = session.session_id.clone();
    let open = choice::state(&mut reader, &session_id).await?.state.questions;
    let is_wanted = |question: &Question| wanted.as_ref().is_none_or(|id| *id == question.question_id.0);
    let question = open.into_iter().find(is_wanted).ok_or_else(|| {
        Failure::failed(match &wanted {
            Some(id) => format!("no question {id:?} is open; it may have been answered already"),
            None => format!("session {session_id} has no open question"),
        })
    })?;
    if word.is_none() && options.text.is_none() {
        output::print(|screen| print_question(&question, screen))?;
        let ways = how_to_answer(workspace, &question);
        output::lines(&Vec::from_iter(ways.lines().map(|way| Line::of(style::PLAIN, way))))?;
        return Ok(Exit::Done);
    }

    let chosen = word.map(|word| find_option(&question, &word)).transpose()?;
    if chosen.is_none() && question.kind == QuestionKind::Permission {
        return Err(Failure::usage(format!(
            "words alone do not answer this.{}",
            how_to_answer(workspace, &question)
        )));
    }
    let option_of_text = question.text.as_ref().and_then(|text| text.option.clone());
    let request = AnswerQuestion {
        session_id: session_id.clone(),
        question_id: question.question_id.clone(),
        option: chosen.map(|option| option.id.clone()).or(option_of_text),
        text: options.text,
    };
    workspace.worker("answer").call(&request).await?;
    let label = question.options.iter().find(|option| Some(&option.id) == request.option.as_ref());
    let said = label.map(|option| &option.label).or(request.text.as_ref());
    output::lines(&[
        Line::of(style::GOOD, "Answered: ")
            .and(style::PLAIN, safe::reveal(&question.title))
            .and(style::BOLD, format!(" {}", safe::reveal(said.map_or("", String::as_str)))),
        Line::of(
            style::DIM,
            format!("To see what follows: {}", workspace.session_command("attach", &session_id)),
        ),
    ])?;
    Ok(Exit::Done)
}

/// Finds the session that asked a question. The id of a question starts with that of its session.
pub fn asker<'a>(choice: &'a Choice, id: &str) -> Option<&'a SessionSummary> {
    choice.0.iter().find(|session| id.starts_with(&format!("{}-", session.session_id)))
}

/// Gives the commands that answer the question, each on a new line.
pub fn how_to_answer(workspace: &Workspace, question: &Question) -> String {
    let id = &question.question_id;
    let way = |purpose: &str, command: String| format!("\n  {purpose} {}", workspace.command(&command));
    let name = if question.is_numbered() { "NUMBER" } else { "OPTION" };
    let ways = match question.kind {
        QuestionKind::Permission => [
            Some(way("To allow it: ", format!("approve {id}"))),
            Some(way("To refuse it:", format!("approve {id} --deny"))),
        ],
        QuestionKind::Choice | QuestionKind::Text => [
            (!question.options.is_empty()).then(|| way("To choose:", format!("answer {id} {name}"))),
            question.text.as_ref().map(|_| way("To answer:", format!("answer {id} --text TEXT"))),
        ],
    };
    ways.into_iter().flatten().collect()
}

fn find_option<'a>(question: &'a Question, word: &str) -> Result<&'a QuestionOption, Failure> {
    question.option_named(word).ok_or_else(|| {
        let advice = question.words_alone().map_or("", |_| ", and --text gives words of your own");
        Failure::usage(format!("{word:?} is no option of this question; `sidekeep answer` shows it{advice}"))
    })
}
