//! Scores a configured model as Session Assist, with the product's own question and its own reading of the
//! reply. `scripts/score-assist` runs it.

mod case;

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;
use std::{env, slice};

use case::{Case, Kind, Marks};
use sidekeep_assist::{Advice, Wanted, ask};
use sidekeep_config::Loader;
use sidekeep_domain::Model;
use sidekeep_host::Folders;
use sidekeep_models::{Models, RequestWriter};

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match score(env::args().nth(1).as_deref()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn score(name: Option<&str>) -> Result<(), Box<dyn Error>> {
    let config = Loader::new(Folders::from_environment()?.config_file, sidekeep_tools::catalog())
        .load(&env::current_dir()?)?;
    let variables =
        env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let model = config.model(name, &variables.collect())?;
    let (models, started, mut results) = (Models::default(), Instant::now(), Vec::new());
    for case in Case::all() {
        println!("{} ({:?})", case.name, case.kind);
        let marks = match advise(&models, &model, &case).await? {
            Ok(advice) => {
                let (marks, word) = (case.mark(&advice), |is_right| if is_right { "right" } else { "WRONG" });
                println!("  {} recap: {:?}", word(marks.recap), advice.recap);
                println!("  {} suggestion: {:?}", word(marks.suggestion), advice.suggestion);
                marks
            }
            Err(why) => {
                println!("  NOTHING: {why}");
                Marks::default()
            }
        };
        results.push((case.kind, marks));
    }
    println!(
        "\n{}, {:.1} s a case",
        model.full_name(),
        started.elapsed().as_secs_f64() / results.len() as f64
    );
    print_table(&results);
    Ok(())
}

/// The outer error is the provider's, and ends the run: it says nothing of the model's skill.
async fn advise(
    models: &Models,
    model: &Model,
    case: &Case,
) -> Result<Result<Advice, String>, Box<dyn Error>> {
    let question = ask(&case.exchanges(), Wanted::BOTH, model).map_err(|skip| skip.to_string())?;
    let request = RequestWriter::new(question.frame.clone()).request(slice::from_ref(&question.message));
    let reply = models.complete_soon(&model.endpoint, &request).await.map_err(|error| error.message)?;
    Ok(question.interpret(&reply).map_err(|skip| format!("{skip}: {:?}", reply.text)))
}

fn print_table(results: &[(Kind, Marks)]) {
    println!("{:<10} cases usable recap suggestion both", "");
    for kind in Kind::ALL.map(Some).into_iter().chain([None]) {
        let count = |is_right: fn(&Marks) -> bool| {
            results
                .iter()
                .filter(|(of, marks)| kind.is_none_or(|kind| kind == *of) && is_right(marks))
                .count()
        };
        println!(
            "{:<10} {:>5} {:>6} {:>5} {:>10} {:>4}",
            kind.map_or("All".to_owned(), |kind| format!("{kind:?}")),
            count(|_| true),
            count(|marks| marks.usable),
            count(|marks| marks.recap),
            count(|marks| marks.suggestion),
            count(|marks| marks.recap && marks.suggestion),
        );
    }
}
