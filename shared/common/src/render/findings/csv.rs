//! One row a finding, with fixed columns. A gap is a row too.

use std::io::{self, Write};

use super::{Report, all};
use crate::render::csv_cell;

const COLUMNS: &str = "status,severity,id,context,apiVersion,kind,namespace,name,message,evidence,fix,field,file,line";

pub fn write(out: &mut dyn Write, report: &Report<'_>) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    let mut row = |cells: [&str; 14]| {
        cells.into_iter().try_for_each(|cell| csv.write_field(csv_cell(cell).as_bytes()))?;
        csv.write_record(None::<&str>)
    };
    let mut columns = COLUMNS.split(',');
    row(std::array::from_fn(|_| columns.next().unwrap_or_default()))?;
    for located in report.located(all) {
        let (finding, place) = (&located.finding, located.place());
        row([
            finding.status.as_str(),
            finding.severity.as_str(),
            &finding.id,
            finding.context.as_deref().unwrap_or_default(),
            &finding.object.api_version,
            &finding.object.kind,
            &finding.object.namespace,
            &finding.object.name,
            &finding.message,
            &finding.evidence.join("\n"),
            finding.fix.as_deref().unwrap_or_default(),
            finding.field.as_deref().unwrap_or_default(),
            place.map_or("", |(file, _)| file),
            &place.map(|(_, line)| line.to_string()).unwrap_or_default(),
        ])?;
    }
    for gap in report.gaps {
        row(["unknown", "", "gap", "", "", "", "", "", gap, "", "", "", "", ""])?;
    }
    csv.flush()
}
