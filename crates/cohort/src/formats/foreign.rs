//! Formats that are not read, and how to get a table out of each.

use std::{io::Read, path::Path};

use crate::{Error, Result, text::unzipped};

/// A tar archive's signature ends here.
const START_BYTES: u64 = 262;

/// Where the signature starts, its forms, the format's name, and the cure, in which FILE is the file.
#[rustfmt::skip]
const FORMATS: [(usize, &[&[u8]], &str, &str); 19] = [
    (0, &[b"X\n\0\0", b"B\n\x02\0", b"B\n\x03\0"], "an R object (.rds)", r#"In R: write.csv(as.matrix(readRDS(FILE)), "table.csv"). Of a SummarizedExperiment, write its assay() and its colData()"#),
    (0, &[b"RDX2\n", b"RDX3\n", b"RDA2\n", b"RDA3\n"], "an R workspace (.RData)", r#"In R: write.csv(get(load(FILE)[1]), "table.csv")"#),
    (0, &[b"\x0b\x0e\x0a\x0c"], "an R object (.qs)", r#"In R: write.csv(qs::qread(FILE), "table.csv")"#),
    (0, &[b"ARROW1\0", b"FEA1"], "a Feather file", r#"In Python: pandas.read_feather(FILE).to_parquet("table.parquet")"#),
    (0, &[b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"], "a Python pickle", r#"In Python: pandas.read_pickle(FILE).to_parquet("table.parquet")"#),
    (0, &[b"\x93NUMPY"], "a NumPy array, which has no names", r#"In Python: pandas.DataFrame(numpy.load(FILE), samples, features).to_parquet("table.parquet")"#),
    (0, &[b"MATLAB "], "a MATLAB file", r#"In MATLAB: load(FILE); writetable(T, "table.csv", "WriteRowNames", true)"#),
    (0, &[b"\xd0\xcf\x11\xe0"], "an old or encrypted Excel workbook (.xls)", "Save it as .xlsx, without a password"),
    (0, &[b"$FL2", b"$FL3"], "an SPSS file", r#"In R: write.csv(haven::as_factor(haven::read_sav(FILE)), "table.csv")"#),
    (0, &[b"<stata_dta>"], "a Stata file", r#"In R: write.csv(haven::as_factor(haven::read_dta(FILE)), "table.csv")"#),
    (12, &[b"\xc2\xea\x81\x60"], "a SAS file", r#"In R: write.csv(haven::read_sas(FILE), "table.csv")"#),
    (0, &[b"IDAT\x01\0", b"IDAT\x03\0"], "an Illumina array's raw file (.idat)", r#"In R: write.csv(sesame::openSesame(dirname(FILE)), "table.csv")"#),
    (0, &[b"[CEL]", b"\x40\0\0\0\x04\0\0\0", b"\x3b\x01\0\0"], "an Affymetrix array's raw file (.CEL)", r#"In R: write.csv(Biobase::exprs(affy::justRMA(celfile.path = dirname(FILE))), "table.csv")"#),
    (0, &[b"!Checksum\t", b"^HEADER"], "a SomaScan file (.adat)", r#"In R: x <- SomaDataIO::read_adat(FILE); write.csv(x[c("SampleId", SomaDataIO::getAnalytes(x))], "table.csv")"#),
    (0, &[b"##fileformat=VCF"], "a VCF", "Annotate it as a MAF: vcf2maf.pl --input-vcf FILE --output-maf calls.maf"),
    (0, &[b"^DATABASE", b"^SERIES"], "a GEO SOFT file", "Download the series matrix instead"),
    (257, &[b"ustar"], "a tar archive", "Unpack it with: tar -xf FILE"),
    (0, &[b"BZh91AY", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd"], "compressed with bzip2, xz or zstd", "Unpack it; only gzip is read"),
    (0, &[b"version https://git-lfs", b"<!DOCTYPE html", b"<!doctype html", b"<html"], "a web page or a Git LFS pointer, and not the data", "Download the file itself"),
];

/// Fails for a regular file in one of those formats. Any other trouble with it is left to its reader.
pub fn refuse_known(path: &Path) -> Result<()> {
    let mut start = Vec::new();
    if !path.is_file() || unzipped(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start)).is_err() {
        return Ok(());
    }
    let is_it = |offset: usize, signatures: &[&[u8]]| {
        signatures.iter().any(|own| start.get(offset..).is_some_and(|rest| rest.starts_with(own)))
    };
    // R also compresses its files in ways that hide their signature.
    let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let by_ending = [&["rds"][..], &["rdata", "rda"]].iter().position(|endings| endings.contains(&ending.as_str()));
    let found = FORMATS.iter().position(|(offset, signatures, ..)| is_it(*offset, signatures));
    let Some(found) = found else { return Ok(()) };
    let (.., name, cure) = FORMATS[by_ending.filter(|_| found > 1).unwrap_or(found)];
    Err(Error::in_file(path, unread(name, cure, path)))
}

pub fn unread(name: &str, cure: &str, path: &Path) -> String {
    // In single quotes for a shell, where a file's name must not become a command.
    let file = path.display().to_string();
    let quoted =
        if cure.starts_with("In ") { format!("{file:?}") } else { format!("'{}'", file.replace('\'', r"'\''")) };
    format!("it is {name}, which Polyome does not read. {}", cure.replace("FILE", &quoted))
}
