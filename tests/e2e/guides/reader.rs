//! Follows a guide as a person would: runs its commands in a shell, and compares what they print.

use std::{collections::VecDeque, fs, time::Duration};

use davit_dev::Scratch;
use davit_tests::{eventually, run};
use tokio::{process::Command, time::timeout};

/// How long a command may take. The guides' own timeouts are longer, since they are meant for real machines.
const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Debug)]
struct Step {
    heading: String,
    command: String,
    output: String,
}

pub struct Reader {
    steps: VecDeque<Step>,
    kubeconfig: String,
    /// The working directory, and the home in which kubectl keeps its cache.
    folder: Scratch,
}

impl Reader {
    pub fn of(guide: &str, kubeconfig: &str) -> Self {
        let text = fs::read_to_string(format!("{}/../../../docs/guides/{guide}.md", env!("CARGO_MANIFEST_DIR")));
        Self { steps: steps(&text.unwrap()).into(), kubeconfig: kubeconfig.into(), folder: Scratch::new().unwrap() }
    }

    /// Puts a value of this run in place of the guide's example.
    pub fn replace(&mut self, example: &str, actual: &str) {
        assert!(self.steps.iter().any(|step| step.command.contains(example)), "no command has {example:?}");
        self.steps.iter_mut().for_each(|step| step.command = step.command.replace(example, actual));
    }

    /// Runs the commands under the heading, which must be the next heading that has commands.
    pub async fn follow(&mut self, heading: &str) {
        assert_eq!(self.steps.front().map(|step| &*step.heading), Some(heading));
        while let Some(step) = self.steps.pop_front_if(|step| step.heading == heading) {
            // Repeat a look until the operator has caught up, as a person would, but run any other command only once.
            if step.command.split_whitespace().any(|word| ["get", "status", "explain"].contains(&word)) {
                eventually(async || self.attempt(&step).await).await;
            } else {
                self.attempt(&step).await.unwrap_or_else(|complaint| panic!("{complaint}"));
            }
        }
    }

    async fn attempt(&self, Step { command, output, .. }: &Step) -> Result<(), String> {
        let (mut bash, folder) = (Command::new("bash"), self.folder.path());
        bash.args(["-c", &format!("exec 2>&1\ndavit() {{ '{}' \"$@\"; }}\n{command}", crate::DAVIT)])
            .current_dir(folder);
        bash.env("KUBECONFIG", &self.kubeconfig).env("HOME", folder);
        let printed = timeout(PATIENCE, run(&mut bash)).await.unwrap_or(Err("it has not ended".into()));
        match printed {
            Ok(printed) if fits(&words(&printed), &words(output)) => Ok(()),
            Ok(printed) | Err(printed) => Err(format!("$ {command}should print\n{output}and printed\n{printed}")),
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        assert!(std::thread::panicking() || self.steps.is_empty(), "the test leaves out {:#?}", self.steps);
    }
}

/// Parses a guide's `console` blocks. A command follows `$ `, and continues after a backslash and through a
/// here-document.
fn steps(guide: &str) -> Vec<Step> {
    let (mut steps, mut heading, mut is_in_block) = (Vec::<Step>::new(), "", false);
    for line in guide.lines() {
        if let Some(language) = line.strip_prefix("```") {
            is_in_block = !is_in_block;
            assert_eq!(language, if is_in_block { "console" } else { "" }, "a block that is not run");
        } else if !is_in_block {
            heading = line.strip_prefix("## ").unwrap_or(heading);
        } else if let Some(command) = line.strip_prefix("$ ") {
            steps.push(Step { heading: heading.into(), command: format!("{command}\n"), output: String::new() });
        } else {
            let Step { command, output, .. } = steps.last_mut().expect("a block starts with a command");
            let goes_on = command.ends_with("\\\n") || (command.contains("<<EOF\n") && !command.ends_with("\nEOF\n"));
            *(if goes_on { command } else { output }) += &format!("{line}\n");
        }
    }
    steps
}

/// Whether the printed lines are the expected ones, among which `...` stands for any lines.
fn fits(printed: &[Vec<&str>], expected: &[Vec<&str>]) -> bool {
    match expected.split_first() {
        None => printed.is_empty(),
        Some((first, rest)) if *first == ["..."] => (0..=printed.len()).any(|from| fits(&printed[from..], rest)),
        Some((first, rest)) => printed.first() == Some(first) && fits(&printed[1..], rest),
    }
}

/// Splits each line into words and masks ages and times, so that a comparison ignores column widths and timing.
fn words(output: &str) -> Vec<Vec<&str>> {
    let is_age = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_digit())
            && word.ends_with(['s', 'm', 'h', 'd', 'Z'])
            && word.chars().all(|letter| letter.is_ascii_digit() || "smhd-T:Z".contains(letter))
    };
    let of_line =
        |line| Vec::from_iter(str::split_whitespace(line).map(|word| if is_age(word) { "AGE" } else { word }));
    output.lines().map(of_line).collect()
}
