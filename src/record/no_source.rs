//! Keeps the text of the user's source out of a trace that is recorded with `--no-source`.

use crate::base::text::without_quoted_source;
use crate::model::trace::Trace;

/// Compilers quote a line with each of their messages.
pub fn remove_quotations(trace: &mut Trace) {
    if !trace.recipe.no_source {
        return;
    }
    let of_objects = trace.objects.iter_mut().filter_map(|object| object.error.as_mut());
    for text in trace.commands.iter_mut().map(|command| &mut command.messages).chain(of_objects) {
        *text = without_quoted_source(text);
    }
    trace.findings.iter_mut().for_each(|finding| *finding = finding.without_quoted_source());
}
