use polyome::{Array, Dataset, Model, Save, Settings, Split, Table};

polyome::tune_process!();

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // 120 patients, whose subtype shifts the first five features of each view.
    let ids: Vec<_> = (0..120).map(|patient| format!("P{patient}")).collect();
    let view = |width: usize| {
        let shift = |cell: usize| if cell % width < 5 { (cell / width % 2) as f32 } else { 0.0 };
        let values = (0..120 * width).map(|cell| ((cell * cell) as f32).sin() + shift(cell)).collect();
        Array::new(&ids, (0..width).map(|feature| format!("F{feature}")), values)
    };
    let clinical = Table::new()
        .column("sample", &ids)
        .column("subtype", (0..120).map(|patient| ["basal", "luminal"][patient % 2]))
        .column("split", (0..120).map(|patient| if patient < 90 { "train" } else { "test" }));
    let dataset = Dataset::new().view("mrna", view(50)?).view("protein", view(20)?).clinical(clinical);

    let settings = Settings { target: vec!["subtype".into()], split: Some("split".into()), ..Settings::default() };
    let run = polyome::train(&dataset, &settings)?;
    let auc = run.predictions.metrics("subtype", Split::Test).ok_or("no test samples")?["auc"];
    assert!(auc > 0.9);

    let folder = tempfile::tempdir()?;
    run.save(&folder)?;
    let only_mrna = Dataset::new().view("mrna", view(50)?);
    let new = polyome::predict(&Model::load(&folder)?, &only_mrna, &Settings::default())?;
    println!("test AUC {auc:.2}; from mRNA alone: {:?}", new.predictions.classes("subtype"));
    Ok(())
}
