//! Reads text as a file would be read.
#![allow(dead_code, reason = "each test file uses a part")]

use std::path::Path;

use polyome_cohort::{Clinical, Layout, Matrix, Result, Values, View, ViewSource};

pub fn with_file<T>(bytes: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read(file.path())
}

pub fn matrix(bytes: impl AsRef<[u8]>) -> Result<Matrix> {
    with_file(bytes, |path| Matrix::read(&ViewSource::of(path), Values::in_memory()))
}

/// The sample ids, and the view.
pub fn view(bytes: impl AsRef<[u8]>, clinical: Option<&mut Clinical>) -> Result<(Vec<String>, View)> {
    let matrix = matrix(bytes)?;
    let layout = Layout::settle(std::slice::from_ref(&matrix.axes), clinical)?;
    let view = place(matrix, &layout, 0)?;
    Ok((layout.samples, view))
}

pub fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(ToString::to_string).collect()
}

/// Files in a folder. Those called `clinical...` are the clinical tables, and each other name at its top is a view.
pub struct Study {
    pub folder: tempfile::TempDir,
    pub source: ViewSource,
}

pub struct Cohort {
    pub layout: Layout,
    pub views: Vec<View>,
    pub clinical: Option<Clinical>,
}

impl Study {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
        }
        Self { folder, source: ViewSource::default() }
    }

    pub fn with(self, source: ViewSource) -> Self {
        Self { source, ..self }
    }

    pub fn try_read(&self) -> Result<Cohort> {
        let mut paths: Vec<_> = self.folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        let starts = |path: &Path, start| path.file_name().unwrap().to_string_lossy().starts_with(start);
        paths.retain(|path| !starts(path, "gdc_sample_sheet") && !starts(path, "case_lists"));
        let (tables, views): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| starts(path, "clinical"));
        let mut clinical = (!tables.is_empty())
            .then(|| {
                Clinical::read_all(&tables.into_iter().map(Into::into).collect::<Vec<_>>(), &self.source.study_keys)
            })
            .transpose()?;
        let read = |file| Matrix::read(&ViewSource { file, ..self.source.clone() }, Values::in_memory());
        let matrices = views.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        let layout =
            Layout::settle(&matrices.iter().map(|own| own.axes.clone()).collect::<Vec<_>>(), clinical.as_mut())?;
        let view = |(index, matrix): (usize, Matrix)| place(matrix, &layout, index);
        let views = matrices.into_iter().enumerate().map(view).collect::<Result<_>>()?;
        Ok(Cohort { layout, views, clinical })
    }

    pub fn read(&self) -> Cohort {
        self.try_read().unwrap()
    }

    pub fn refusal(&self) -> String {
        self.try_read().map(|cohort| cohort.text(0)).unwrap_err().to_string()
    }
}

fn place(matrix: Matrix, layout: &Layout, index: usize) -> Result<View> {
    let matrix = matrix.tidy(&layout.selections[index])?;
    let place =
        |id| layout.respelt[index].get(id).copied().or_else(|| Some(layout.samples.binary_search(id).ok()? as u32));
    let places: Vec<_> = matrix.axes.rows.names().iter().map(place).collect();
    View::new(matrix, &places, None, &ViewSource::default())
}

impl Cohort {
    /// Such as `A B | s1 1 2 | s2 3 NaN`.
    pub fn text(&self, view: usize) -> String {
        let view = &self.views[view];
        let row = |(row, &sample): (usize, &u32)| {
            view.row(row)
                .iter()
                .fold(self.layout.samples[sample as usize].clone(), |text, value| format!("{text} {value}"))
        };
        [view.features.join(" ")]
            .into_iter()
            .chain(view.samples.iter().enumerate().map(row))
            .collect::<Vec<_>>()
            .join(" | ")
    }

    /// For each sample, with `-` for no value.
    pub fn column(&self, name: &str) -> Result<String> {
        let values = self.clinical.as_ref().unwrap().column(name, &self.layout.samples)?;
        Ok(values.into_iter().map(|value| value.unwrap_or("-")).collect::<Vec<_>>().join(" "))
    }

    pub fn notes(&self) -> String {
        let all = self.layout.notes.views.iter().flatten().chain(&self.layout.notes.clinical);
        all.map(|note| format!("{}{}\n", if note.is_warning { "warning: " } else { "" }, note.text)).collect()
    }
}
