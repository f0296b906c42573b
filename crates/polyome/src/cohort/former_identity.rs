//! The texts whose hashes identify the clinical data and the folds in checkpoints of earlier versions. They are spelt
//! out here, so that renaming a type cannot orphan such a checkpoint. Nothing is written in this form any more.

use itertools::Itertools;
use polyome_cohort::{Column, ColumnKind, Split, Survival, Task, Value};

pub fn clinical(task: &Task, splits: &[Split], groups: &[u32]) -> String {
    let [targets, covariates] = [&task.targets, &task.covariates].map(|columns| list(columns.iter().map(column)));
    let splits = list(splits.iter().map(|split| split.name()[..1].to_uppercase() + &split.name()[1..]));
    format!("(Task {{ targets: {targets}, covariates: {covariates} }}, {splits}, {})", list(groups.iter()))
}

pub fn folds(assignments: &[Vec<usize>]) -> String {
    list(assignments.iter().map(|assigned| list(assigned.iter())))
}

fn column(Column { name, kind, values }: &Column) -> String {
    let form = match kind {
        ColumnKind::Class { classes, shares } => format!("Class {{ classes: {classes:?}, shares: {shares:?} }}"),
        ColumnKind::Number { centre, spread } => format!("Number {{ centre: {centre:?}, spread: {spread:?} }}"),
        ColumnKind::Survival { time } => format!("Survival {{ time: {time:?} }}"),
    };
    let values = values.iter().map(|value| match value {
        None => "None".into(),
        Some(Value::Class(class)) => format!("Some(Class({class}))"),
        Some(Value::Number(number)) => format!("Some(Number({number:?}))"),
        Some(Value::Survival(Survival { time, event })) => {
            format!("Some(Survival(Survival {{ time: {time:?}, event: {event} }}))")
        }
    });
    format!("Column {{ name: {name:?}, form: {form}, values: {} }}", list(values))
}

fn list(mut items: impl Iterator<Item = impl std::fmt::Display>) -> String {
    format!("[{}]", items.join(", "))
}
