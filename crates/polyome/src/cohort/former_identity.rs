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

#[test]
fn the_texts_are_those_of_earlier_versions() {
    let column = |kind, value| Column { name: "a\"b".into(), kind, values: vec![Some(value), None] };
    let follow_up = Value::Survival(Survival { time: 1e-7, event: true });
    let task = Task {
        targets: vec![
            column(ColumnKind::Class { classes: vec!["x".into()], shares: vec![1.0] }, Value::Class(0)),
            column(ColumnKind::Survival { time: "t".into() }, follow_up),
        ],
        covariates: vec![column(ColumnKind::Number { centre: 2.0, spread: 0.5 }, Value::Number(3.0))],
    };
    let expected = concat!(
        r#"(Task { targets: [Column { name: "a\"b", form: Class { classes: ["x"], shares: [1.0] }, "#,
        r#"values: [Some(Class(0)), None] }, Column { name: "a\"b", form: Survival { time: "t" }, "#,
        r#"values: [Some(Survival(Survival { time: 1e-7, event: true })), None] }], "#,
        r#"covariates: [Column { name: "a\"b", form: Number { centre: 2.0, spread: 0.5 }, "#,
        r#"values: [Some(Number(3.0)), None] }] }, [Train, Unassigned], [0, 0])"#
    );
    assert_eq!(clinical(&task, &[Split::Train, Split::Unassigned], &[0, 0]), expected);
    assert_eq!(folds(&[vec![0, 1], vec![1, 0]]), "[[0, 1], [1, 0]]");
}
