//! A file's axes, and the cohort's answer to them, as protocol messages.

use itertools::Itertools;
use polyome_cohort::{Axes, Axis, AxisSelection, Naming, Note, SamplesIn, Selection, Sketch};
use polyome_mae::Align;

use crate::proto;

/// Converts both ways between types that have the same name and fields here and in the protocol.
macro_rules! mirror {
    ($name:ident: $($field:ident),+) => {
        impl From<$name> for proto::$name {
            fn from($name { $($field),+ }: $name) -> Self {
                Self { $($field),+ }
            }
        }

        impl From<proto::$name> for $name {
            fn from(proto::$name { $($field),+ }: proto::$name) -> Self {
                Self { $($field),+ }
            }
        }
    };
}

mirror!(Naming: title, names);
mirror!(Sketch: place, size, is_whole, has_negatives, is_constant, numbers_the_rows);
mirror!(Note: text, is_warning);
mirror!(AxisSelection: naming, skipped);

fn converted<From: Into<To>, To>(items: Vec<From>) -> Vec<To> {
    items.into_iter().map_into().collect()
}

fn side(samples_in_columns: bool) -> SamplesIn {
    if samples_in_columns { SamplesIn::Columns } else { SamplesIn::Rows }
}

pub fn pack(Axes { path, rows, columns, samples_in, is_frame, annotations, notes }: Axes) -> proto::Axes {
    let axis =
        |Axis { namings, sketches }| Some(proto::Axis { namings: converted(namings), sketches: converted(sketches) });
    proto::Axes {
        path: path.display().to_string(),
        rows: axis(rows),
        columns: axis(columns),
        samples_in_columns: samples_in.map(|side| side == SamplesIn::Columns),
        is_frame,
        annotations,
        notes: converted(notes),
    }
}

/// `None` unless each axis has namings of one length, and sketches within it.
pub fn unpack(
    proto::Axes { path, rows, columns, samples_in_columns, is_frame, annotations, notes }: proto::Axes,
) -> Option<Axes> {
    let axis = |proto::Axis { namings, sketches }| {
        let length = namings.iter().map(|naming| naming.names.len()).all_equal_value().ok()?;
        let are_within = sketches.iter().all(|sketch| (sketch.place as usize) < length);
        are_within.then(|| Axis { namings: converted(namings), sketches: converted(sketches) })
    };
    let samples_in = samples_in_columns.map(side);
    Some(Axes {
        path: path.into(),
        rows: axis(rows?)?,
        columns: axis(columns?)?,
        samples_in,
        is_frame,
        annotations,
        notes: converted(notes),
    })
}

pub fn pack_align(Align { place, samples, selection, respelt, features }: Align) -> proto::Align {
    proto::Align {
        place: serde_json::to_vec(&place).expect("it is plain data").into(),
        samples,
        samples_in_columns: selection.samples_in == SamplesIn::Columns,
        features: features.unwrap_or_default(),
        respelt,
        sample_axis: Some(selection.samples.into()),
        feature_axis: Some(selection.features.into()),
    }
}

pub fn unpack_align(align: proto::Align) -> Option<Align> {
    let place = serde_json::from_slice(&align.place).ok()?;
    let selection = Selection {
        samples_in: side(align.samples_in_columns),
        samples: align.sample_axis.unwrap_or_default().into(),
        features: align.feature_axis.unwrap_or_default().into(),
    };
    let features = Some(align.features).filter(|names| !names.is_empty());
    Some(Align { place, samples: align.samples, selection, respelt: align.respelt, features })
}
