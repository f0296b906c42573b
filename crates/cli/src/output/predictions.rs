//! The columns that hold predictions, in any table.

use polyome_cohort::{Form, Task};
use polyome_evaluate::{Predicted, likeliest};
use polyome_mae::Result;

use super::TableWriter;

/// `leading`, then each target's name, and `TARGET:CLASS` for each of its classes.
pub fn header(leading: &[&str], task: &Task) -> Vec<String> {
    let mut header: Vec<_> = leading.iter().map(|&name| name.to_owned()).collect();
    for target in &task.targets {
        header.push(target.name.clone());
        if let Form::Class { classes, .. } = &target.form {
            header.extend(classes.iter().map(|class| format!("{}:{class}", target.name)));
        }
    }
    header
}

/// Writes `leading` and the predictions in place `row`.
pub fn write_row(
    table: &mut TableWriter,
    leading: &[&str],
    task: &Task,
    predicted: &[Predicted],
    row: usize,
) -> Result<()> {
    table.cells(leading, [])?;
    for (target, Predicted(rows)) in task.targets.iter().zip(predicted) {
        let class =
            if let Form::Class { classes, .. } = &target.form { Some(&classes[likeliest(&rows[row])]) } else { None };
        table.cells(class.as_slice(), rows[row].iter().copied())?;
    }
    table.end_row()
}
