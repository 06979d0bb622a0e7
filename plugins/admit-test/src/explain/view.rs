//! Diagnoses as text.

use std::io::{self, Write};

use gatehouse_common::render::{Tone, paint, safe};

use super::{Diagnosis, Stage};

pub fn write(out: &mut impl Write, diagnoses: &[Diagnosis]) -> io::Result<()> {
    for (index, diagnosis) in diagnoses.iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        let (verdict, tone) = if diagnosis.warning { ("Warned", Tone::Warn) } else { ("Stopped", Tone::Bad) };
        write!(out, "{} at {}", paint(verdict, tone), diagnosis.stage.as_str())?;
        match diagnosis.stage {
            Stage::Admission => writeln!(out, " by {}", safe(diagnosis.source.as_str()))?,
            _ => writeln!(out)?,
        }
        for (label, text) in rows(diagnosis) {
            for (index, line) in text.lines().enumerate() {
                let label = if index == 0 { label } else { "" };
                writeln!(out, "  {} {}", paint(format!("{label:<8}"), Tone::Dim), safe(line))?;
            }
        }
    }
    Ok(())
}

fn rows(diagnosis: &Diagnosis) -> [(&'static str, String); 9] {
    let Diagnosis { cause, message, user, verb, resource, name, namespace, file, policy, rule, field, .. } = diagnosis;
    let join = |parts: &[&Option<String>], separator| {
        parts.iter().filter_map(|part| part.as_deref()).collect::<Vec<_>>().join(separator)
    };
    let namespace = namespace.as_ref().map(|namespace| format!("namespace {namespace}"));
    [
        ("Cause:", cause.clone()),
        ("Message:", join(&[message], "")),
        ("Who:", join(&[user], "")),
        ("What:", join(&[verb, resource, name], " ")),
        ("Where:", join(&[&namespace, file], ", ")),
        ("Policy:", join(&[policy, rule], " / ")),
        ("Field:", join(&[field], "")),
        ("Fix:", diagnosis.fix.clone()),
        ("Next:", diagnosis.next.join("\n")),
    ]
}
