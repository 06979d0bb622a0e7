//! Cuts pasted text into single errors, whether it is kubectl's or Helm's output, a log, events or a Status body.

use gatehouse_model::{Json, Origin};
use serde_json::Value;

use super::gates;
use super::pattern::Facts;

pub struct Message {
    pub text: String,
    pub line: usize,
    /// From the event or object that held the text.
    pub namespace: String,
}

const ERROR_STARTS: [&str; 4] = ["Error from server", "error:", "Error:", "Unable to connect"];

impl Message {
    /// Whether it is plainly an error, rather than progress, or a heading above errors.
    pub fn is_error(&self) -> bool {
        let first = self.text.trim().lines().next().unwrap_or_default();
        ERROR_STARTS.iter().any(|start| first.starts_with(start)) && !first.ends_with("occurred:")
    }

    /// What the words around the error say of the object, whichever gate it came from.
    pub fn facts(&self) -> Facts {
        const WRAPPERS: [&str; 12] = [
            "{resource} is forbidden: ",
            "{resource} \"{name}\" is forbidden: ",
            "{resource} \"{name}\" is invalid",
            "error when {sending} \"{file}\": ",
            "error validating \"{file}\": ",
            "unable to decode \"{file}\": ",
            "unable to recognize \"{file}\": ",
            "for: \"{file}\": ",
            "Name: \"{name}\", Namespace: \"{namespace}\"",
            "for name: \"{name}\" namespace: \"{namespace}\" from \"{file}\"",
            "cannot patch \"{name}\" with kind {resource}: ",
            "typed patch object ({namespace}/{name}; {_}Kind={resource})",
        ];
        let facts = Facts::default().with("namespace", &self.namespace);
        let mut facts = WRAPPERS.iter().fold(facts, |facts, wrapper| facts.learning(wrapper, &self.text));
        if facts.get("file") == "STDIN" {
            facts.take("file");
        }
        let is_warning = self.text.trim_start().starts_with("Warning: ") || self.text.contains(" warnings.go:");
        if is_warning { facts.with("warning", "yes") } else { facts }
    }
}

pub fn split(text: &str) -> Vec<Message> {
    let mut messages = Vec::new();
    if text.trim_start().starts_with('{') || text.starts_with("apiVersion:") || text.starts_with("kind:") {
        for document in gatehouse_manifest::documents("", text).unwrap_or_default() {
            let line = if let Origin::File { line, .. } = document.origin { line } else { 1 };
            from_object(&document.value, line, &mut messages);
        }
    }
    if messages.is_empty() { from_lines(text) } else { messages }
}

/// A Status, an Event, an object with conditions, or a list of them.
fn from_object(object: &Value, line: usize, messages: &mut Vec<Message>) {
    let conditions = object["status"]["conditions"].items().iter().map(|condition| &condition["message"]);
    for text in [&object["message"], &object["note"]].into_iter().chain(conditions).filter_map(Value::as_str) {
        let text = if object["kind"] == "Status" { format!("Error from server: {text}") } else { text.to_owned() };
        messages.push(Message { text, line, namespace: object["metadata"]["namespace"].text().to_owned() });
    }
    object["items"].items().iter().for_each(|item| from_object(item, line, messages));
}

fn from_lines(text: &str) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::new();
    let mut open = Open::No;
    for (index, line) in text.lines().enumerate() {
        let line = clean(line);
        // The patch that kubectl echoes may hold a Secret's values.
        if open == Open::Patch {
            open = Open::No;
            continue;
        }
        match messages.last_mut() {
            Some(last) if !starts_message(&line, open) => last.text.extend(["\n", &line]),
            _ => {
                // Helm joins the errors of several objects on one line.
                let parts = line.split(" && cannot patch ").enumerate();
                let texts =
                    parts.map(|(n, part)| if n == 0 { part.to_owned() } else { format!("cannot patch {part}") });
                messages.extend(texts.map(|text| Message { text, line: index + 1, namespace: String::new() }));
                open = Open::No;
            }
        }
        open = Open::opened_by(&line).unwrap_or(open);
    }
    messages
}

/// What the lines so far lead us to expect.
#[derive(Clone, Copy, PartialEq)]
enum Open {
    No,
    /// The patch that kubectl could not apply.
    Patch,
    /// A policy engine's list of reasons, which may quote anything.
    Reasons,
}

impl Open {
    fn opened_by(line: &str) -> Option<Self> {
        if line.ends_with("error when applying patch:") {
            return Some(Self::Patch);
        }
        line.contains("denied the request:").then_some(Self::Reasons)
    }
}

fn starts_message(line: &str, open: Open) -> bool {
    let trimmed = line.trim_start();
    let is_event = ["FailedCreate", "Error creating: ", "PolicyViolation"].iter().any(|mark| line.contains(mark));
    if is_event || line.starts_with("Warning: ") || ERROR_STARTS.iter().any(|start| line.starts_with(start)) {
        return true;
    }
    let continues = ["for: \"", "from server for: \"", "resource ", "["].iter().any(|start| trimmed.starts_with(start));
    let is_reason = open == Open::Reasons && line.starts_with(' ') && !line.contains("admission webhook \"");
    line.contains("Error from server") || !(line.starts_with("* ") || continues || is_reason) && gates::knows(line)
}

/// Without colour codes, and with the quoting of a structured log undone.
fn clean(line: &str) -> String {
    let mut parts = line.split("\x1b[");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        text += rest.strip_prefix(['m', 'K']).unwrap_or(part);
    }
    // kubectl puts any message with the code 401 in brackets, a webhook's too.
    if text.contains("logged in to the server (") && text.contains("admission webhook") && text.ends_with(')') {
        text.pop();
    }
    let before_escape = text.split_once("\\\"").map_or("", |(before, _)| before);
    let in_log_value =
        before_escape.rsplit_once('"').is_some_and(|(key, _)| key.ends_with('=') || key.trim_end().ends_with("\":"));
    if in_log_value {
        text = text.replace("\\\"", "\"").replace("\\n", "\n");
    }
    text
}
