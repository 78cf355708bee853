//! The top of `passlens --help`: the commands under headings by task.

use clap::Command;

const TASKS: [(&str, &str); 7] = [
    ("Start here", "record cargo source why explain"),
    ("Make code faster or smaller", "hot functions compare remarks profile lsp"),
    ("See what each pass did", "steps show cfg history blame find"),
    ("Write a plugin", "pipeline matrix place plugin ask try debug"),
    ("Find a wrong pass or object", "check bisect reduce extract elf"),
    ("Read logs and share traces", "import fill report export render schema"),
    ("Set up", "toolchains completions install-desktop"),
];

/// The recipe's flags work here too, but `record --help` lists them.
pub fn by_task(whole: Command) -> Command {
    let styles = whole.get_styles();
    let (heading, literal) = (styles.get_header(), styles.get_literal());
    let mut text = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (task, names) in TASKS {
        text += &format!("\n{heading}{task}:{heading:#}\n");
        for command in names.split(' ').filter_map(|name| whole.find_subcommand(name)) {
            let about = command.get_about().unwrap_or_default();
            text += &format!("  {literal}{:<16}{literal:#} {about}\n", command.get_name());
        }
    }
    text += &format!("\n{heading}Without a command:{heading:#}\n{{positionals}}\n{{options}}{{after-help}}");
    whole.help_template(text).mut_args(|argument| {
        let is_of_recipe = argument.get_help_heading().is_some();
        argument.hide(is_of_recipe)
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use itertools::Itertools;

    #[test]
    fn each_command_stands_under_one_heading() {
        let whole = crate::cli::Cli::command();
        let visible = whole.get_subcommands().filter(|it| !it.is_hide_set()).map(clap::Command::get_name);
        let listed = super::TASKS.iter().flat_map(|(_, names)| names.split(' '));
        itertools::assert_equal(listed.sorted(), visible.sorted());
    }
}
