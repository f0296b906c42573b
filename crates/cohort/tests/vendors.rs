//! Other programs' files, as they write them.

mod support;

use polyome_cohort::{Matrix, Selection, StudyFiles, Values, View, ViewSource};
use support::{Study, names};

const READ: &str = "A B | k1 1 3 | k2 2 4";

/// A table is written with bars between its cells.
fn study(files: &[(&str, &str)]) -> Study {
    let files: Vec<_> = files.iter().map(|(name, text)| (*name, text.replace('|', "\t"))).collect();
    Study::new(&files.iter().map(|(name, text)| (*name, text.as_str())).collect::<Vec<_>>())
}

fn named(name: &str) -> ViewSource {
    ViewSource { name: name.into(), ..ViewSource::default() }
}

#[test]
fn protein_tables_and_long_tables_give_their_measurements_alone() {
    let tables = [
        "Protein IDs|Peptide counts (all)|Intensity|Intensity k1|Intensity k2|LFQ intensity k1|LFQ intensity k2|Reverse|Potential contaminant\n\
         A|6;2|9|9|9|1|2\nREV__C|1|9|9|9|9|9|+\nB|3|9|9|9|3|4||\nD;CON__E|1|9|9|9|9|9||+\n",
        "Majority protein IDs|Intensity|Intensity k1|Intensity k2|Decoy\nA|9|1|2|\nB|9|3|4|\nC|9|9|9|+\n",
        "Protein.IDs|LFQ.intensity.k1|LFQ.intensity.k2|Potential.contaminant\nA|1|2|\nB|3|4|\nC|9|9|+\nA footnote\n",
        "Sequence|Leading razor protein|Intensity|Intensity k1|Intensity k2|Reverse\nA|P|9|1|2|\nB|P|9|3|4|\nC|P|9|9|9|+\n",
        "Protein IDs|Ratio H/L normalized|Ratio H/L normalized k1|Ratio H/L normalized k2|Intensity L|Intensity H k1\nA|9|1|2|9|9\nB|9|3|4|9|9\n",
        "Protein IDs|LFQ intensity k1|LFQ intensity QC_1|LFQ intensity k2\nA|1|9|2\nB|3|9|4\n",
        "Checked|Accession|Contaminant|Abundance: k1|Abundances (Normalized): k1|Abundances (Normalized): k2\n\
         False|A|False|9|1|2\nFalse|B|False|9|3|4\nFalse|C|True|9|9|9\n",
        "Gene|k1 Log Ratio|k1 Unshared Log Ratio|k2 Log Ratio|NCBIGeneID\nMean|9|9|9|\nA|1|9|2|7\nB|3|9|4|8\n",
        "row ID|row m/z|row retention time|k1 Peak area|k2 Peak area\nA|9.5|9|1|2\nB|9.5|9|3|4\n",
        "TargetID|k1.AVG_Beta|k1.Signal_A|k2.AVG_Beta|k2.Detection Pval\nA|1|9|2|0\nB|3|9|4|0\n",
        "gene_id|k1_count|k2_count|k1_FPKM|k2_FPKM\nA|1|2|9|9\nB|3|4|9|9\n",
        "gene_id|FPKM.k1|FPKM.k2|TPM.k1|TPM.k2\nA|9|9|1|2\nB|9|9|3|4\n",
        "Protein.Group|Genes|N.Sequences|k1|k2\nA|4127|5|1|2\nB|LOC1|6|3|4\ncRAP-C|KRT1|7|9|9\n",
        "Run|Protein.Group|Precursor.Id|PG.MaxLFQ\nk1|A|PEP2|1\nk1|B|TIDE2|3\nk1|A|PEP3|1\nk2|A|PEP2|2\nk2|B|TIDE2|4\n",
        "Protein|Protein ID|Entry Name|k1 Spectral Count|k1 Intensity|k2 Intensity|k1 MaxLFQ Intensity|k2 MaxLFQ Intensity|k1 MaxLFQ Total Intensity\n\
         sp_A|A|A_H|9|9|9|1|2|9\nsp_B|B|B_H|9|9|9|3|4|9\ncontam_sp_C|C|C_H|9|9|9|9|9|9\nrev_sp_D|D|D_H|9|9|9|9|9|9\n",
        "Protein|Protein ID|Entry Name|k1 Intensity|k1 Unique Intensity|k2 Intensity|Is Contaminant\nsp_A|A|A_H|1|9|2|false\nsp_B|B|B_H|3|9|4|false\nsp_C|C|C_H|9|9|9|true\n",
        "Index|NumberPSM|ProteinID|MaxPepProb|ReferenceIntensity|k1|k2\nA|7|P1|1|9|1|2\nB|7|P2|1|9|3|4\n",
        "R.FileName|PG.ProteinGroups|EG.IsDecoy|PG.Quantity\nk1|A|False|1\nk1|A|False|1\nk1|B|False|3\nk2|B|True|9\nk2|B|False|4\nk2|A|False|2\nk2|A|False|Filtered\n",
        "PG.ProteinGroups|[1] k1.PG.Qvalue|[1] k1.PG.Quantity|[2] k2.PG.Quantity\nA|0.1|1|2\nB|0.1|3|4\n",
        "SampleID|SampleType|OlinkID|Assay|AssayType|LOD|NPX\nk2|SAMPLE|O2|B|assay|9|4\nk1|SAMPLE|O1|A|assay|9|1\nk1|SAMPLE|O2|B|assay|9|3\n\
         k2|SAMPLE|O1|A|assay|9|2\nk2|SAMPLE|O3|C|ext_ctrl|9|9\npc|PLATE_CONTROL|O1|A|assay|9|9\n",
        "SampleID;OlinkID;Assay;NPX\nk1;O1;A;1,0\nk1;O2;B;3\nk2;O1;A;2\nk2;O2;B;4\nk2;O3;Inc Ctrl 1;9\nCONTROL_SAMPLE_AS 1;O1;A;8\nCONTROL_SAMPLE_AS 1;O1;A;9\n",
        "value|feature|group|sample\n4|B|g|k2\n1|A|g|k1\n3|B|g|k1\n2|A|g|k2\n",
        "# Program:featureCounts\nGeneid|Chr|Start|End|Strand|Length|k1|k2\nA|1;1|5;9|7;11|+;+|4|1|2\nB|2|5|7|-|2|3|4\n",
        ",SequencingID,ModelID,IsDefaultEntryForModel,A,B\n0,c1,k1,Yes,1,3\n1,c2,k1,No,9,9\n2,c3,k2,Yes,2,4\n",
    ];
    for table in tables {
        let cohort = study(&[("view", table)]).read();
        assert_eq!(cohort.text(0), READ, "{table}");
        assert!(cohort.notes().contains("read as a"), "{}", cohort.notes());
    }
}

#[test]
fn maxquant_s_sums_and_counts_are_no_samples() {
    let sites = "Protein|Localization prob|Amino acid|Position|Intensity___1|Intensity k1|Intensity k1___1|Intensity k2\n\
                 P|1|S|15|9|1|9|2\nP|1|T|18.0|9|3|9|4\nREV__P|1|S|7|9|9|9|9\n";
    assert_eq!(study(&[("view", sites)]).read().text(0), "P_S15 P_T18 | k1 1 3 | k2 2 4");
    let labelled = sites.replace("Intensity k1___", "Reporter intensity corrected 1 k1___");
    assert!(study(&[("view", &labelled)]).refusal().contains("Expand site table"));
    let channels = "Protein IDs|$ 1|$ 2|$ 1 plex|$ 2 plex\nA|9|9|1|2\n".replace('$', "Reporter intensity corrected");
    assert_eq!(study(&[("view", &channels)]).read().text(0), "A | 1 plex 1 | 2 plex 2");
    let chosen = ViewSource { columns: Some("iBAQ *".into()), ..ViewSource::default() };
    let table = "Protein IDs|Intensity k1|iBAQ peptides|iBAQ k1|iBAQ k2\nA|9|9|1|2\nB|9|9|3|4\n";
    assert_eq!(study(&[("view", table)]).with(chosen).read().text(0), READ);
}

#[test]
fn a_maf_s_classes_may_be_vep_s_and_an_unknown_one_is_not_called_silent() {
    let maf = |classes: [&str; 3]| {
        let rows = ["A", "B", "C"].iter().zip(classes).map(|(gene, class)| format!("{gene}|{class}|k1\n"));
        study(&[(
            "view",
            &format!("Hugo_Symbol|Variant_Classification|Tumor_Sample_Barcode\n{}", rows.collect::<String>()),
        )])
    };
    for classes in [
        ["missense_variant,splice_region_variant", "stop_gained", "3_prime_UTR_variant"],
        ["nonsynonymous SNV", "frameshift deletion", "synonymous SNV"],
        ["In_Frame_Del", "Splice_Site", "5'Flank"],
    ] {
        let cohort = maf(classes).read();
        assert!(cohort.text(0) == "A B | k1 1 1" && !cohort.notes().contains("warning"), "{classes:?}");
    }
    let notes = maf(["Missense_Mutation", "Silent", "Fusion"]).read().notes();
    assert!(notes.contains(r#"warning: skipped changes of an unknown class (1): "Fusion""#), "{notes}");
    assert!(maf(["SNV"; 3]).refusal().contains(r#"unknown class (3): "SNV""#));
}

#[test]
fn the_mafs_of_a_folder_are_one() {
    let files = [
        (
            "view/u1/a.maf",
            "#version gdc-1.0.0\nHugo_Symbol|Variant_Classification|Tumor_Sample_Barcode\nA|Missense_Mutation|k1\n",
        ),
        ("view/u2/b.maf", "Tumor_Sample_Barcode|Hugo_Symbol|Variant_Classification\nk2|B|Splice_Site\nk2|A|Silent\n"),
        ("view/u3/c.maf", "#version gdc-1.0.0\nHugo_Symbol|Variant_Classification|Tumor_Sample_Barcode\n"),
        ("view/MANIFEST.txt", "id|filename\n1|x\n"),
    ];
    let cohort = study(&files).read();
    assert_eq!(cohort.text(0), "A B | k1 1 0 | k2 0 1");
    assert!(cohort.notes().contains("read 3 such files as one"), "{}", cohort.notes());
}

#[test]
fn a_portal_study_s_views_are_not_those_of_its_normal_tissue() {
    let meta =
        |name| format!("genetic_alteration_type: MRNA_EXPRESSION\ndatatype: CONTINUOUS\ndata_filename: {name}\n");
    let files = study(&[
        ("meta_a.txt", &meta("data_mrna.txt")),
        ("meta_b.txt", &meta("data_mrna_normal_samples.txt")),
        ("data_mrna.txt", "small"),
        ("data_mrna_normal_samples.txt", "the larger"),
    ]);
    let found = StudyFiles::find(files.folder.path()).unwrap().unwrap();
    assert_eq!(found.views, [("mrna".into(), files.folder.path().join("data_mrna.txt"))]);
}

#[test]
fn a_long_table_s_views_and_repeats_are_kept_apart() {
    let long = "sample|feature|view|value\nk1|A|rna|1\nk2|B|rna|4\nk1|A|Protein|7\n";
    assert_eq!(study(&[("view", long)]).with(named("rna")).read().text(0), "A B | k1 1 NaN | k2 NaN 4");
    assert_eq!(study(&[("view", long)]).with(named("protein")).read().text(0), "A | k1 7");
    assert!(study(&[("view", long)]).with(named("x")).refusal().contains(r#"its views are "Protein", "rna""#));
    assert!(
        study(&[("view", &long.replace("Protein", "rna"))])
            .refusal()
            .contains(r#"sample "k1" has both 1 and 7 for "A""#)
    );
    let panels = "SampleID|OlinkID|Assay|NPX\nk1|O9|IL6|2\nk1|O1|IL6|1\n";
    assert_eq!(study(&[("view", panels)]).read().text(0), "IL6 IL6#2 | k1 1 2");
    let unknown = "sample|analyte|level\nk1|A|1.5\nk1|B|2\nk2|A|3\nk2|B|4\n";
    assert!(study(&[("view", unknown)]).refusal().contains("call its columns sample, feature and value"));
    assert_eq!(
        study(&[("view", "sample|protein|intensity\nk1|0.5|1\nk2|1.5|2\n")]).read().text(0),
        "intensity protein | k1 1 0.5 | k2 2 1.5"
    );
}

#[test]
fn a_maf_has_zeros_only_for_samples_that_are_known_to_be_sequenced() {
    let maf = "Hugo_Symbol|Variant_Classification|Tumor_Sample_Barcode\nA|Missense_Mutation|k1\nA|Frame_Shift_Del|k1\n\
               B|Nonsense_Mutation|k2\nC|Silent|k3\nA|Intron|k2\nUnknown|Missense_Mutation|k1\n";
    let (listed, clinical) = ("A B | k1 1 0 | k2 0 1 | k3 0 0", ("clinical", "sample|y\nk1|a\nk4|b\nk5|b\n"));
    assert_eq!(study(&[("view", maf), clinical]).read().text(0), listed);
    let commented = format!("#version 2.4\n#Sequenced_Samples: k1 k4\n{maf}");
    assert_eq!(study(&[("view", &commented), clinical]).read().text(0), format!("{listed} | k4 0 0"));
    let cases = ("case_lists/cases_sequenced.txt", "stable_id: s\ncase_list_ids: k1|k5\n");
    assert_eq!(study(&[("data_mutations.txt", maf), cases]).read().text(0), format!("{listed} | k5 0 0"));
    assert_eq!(study(&[("other.maf", maf), cases]).read().text(0), listed);

    // For a model, a gene without a row is not mutated.
    let files = study(&[("view", maf)]);
    let source = ViewSource::of(files.folder.path().join("view"));
    let matrix = Matrix::read(&source, Values::in_memory()).unwrap();
    let selection = Selection::all(matrix.axes.samples_in.unwrap());
    let view = View::new(matrix.tidy(&selection).unwrap(), &[Some(0)], Some(&names(&["A", "Z"])), &source).unwrap();
    assert_eq!((&*view.row(0), view.found_features()), (&[1.0, 0.0][..], 2));
}

#[test]
fn a_folder_has_a_sample_in_each_file() {
    let star = "# gene-model: v36\ngene_id|gene_name|unstranded|stranded_first|tpm_unstranded\nN_unmapped||9|9|\nA|a|$a|9|9.5\nB|b|$b|9|9.5\n";
    let layouts = [
        ("x$/$.rna_seq.augmented_star_gene_counts.tsv", star),
        ("$/quant.sf", "Name|Length|EffectiveLength|TPM|NumReads\nA|9|9|9|$a\nB|9|9|9|$b\n"),
        ("$/abundance.tsv", "target_id|length|eff_length|est_counts|tpm\nA|9|9|$a|9\nB|9|9|$b|9\n"),
        ("$.genes.results", "gene_id|transcript_id(s)|length|expected_count|TPM\nA|t1,t2|9|$a|9\nB|t3|9|$b|9\n"),
        ("$.htseq.counts", "A|$a\nB|$b\n__no_feature|9\n__ambiguous|9\n"),
        ("$_ReadsPerGene.out.tab", "N_unmapped|9|9|9\nN_noFeature|9|8|7\nA|$a|9|9\nB|$b|9|9\n"),
        (
            "$.mirnas.quantification.txt",
            "miRNA_ID|read_count|reads_per_million_miRNA_mapped|cross-mapped\nA|$a|9|N\nB|$b|9|N\n",
        ),
        ("$.txt", "Geneid|Chr|Start|End|Strand|Length|x.bam\nA|1|5|7|+|2|$a\nB|2|5|7|-|2|$b\n"),
    ];
    for (name, text) in layouts {
        let file =
            |sample, a, b| (format!("view/{}", name.replace('$', sample)), text.replace("$a", a).replace("$b", b));
        let (one, two) = (file("k1", "1", "3"), file("k2", "2", "4"));
        let others =
            [("view/MANIFEST.txt", "id|filename\n1|x\n"), ("view/k1/cmd_info.json", "{}"), ("view/k1/logs/a.log", "x")];
        let files = study(&[&[(&*one.0, &*one.1), (&two.0, &two.1)], &others[..]].concat());
        assert_eq!(files.read().text(0), READ, "{name}");
        assert!(!files.read().notes().contains("warning"));
        if !name.ends_with("$.txt") {
            let alone = Matrix::read(&ViewSource::of(files.folder.path().join(&one.0)), Values::in_memory()).unwrap();
            assert_eq!(alone.axes.columns.names(), ["k1"]);
        }
    }
}

#[test]
fn a_folder_s_files_are_named_by_gdc_s_sheet_and_must_agree() {
    let (one, two) = (("view/u1/f1.counts", "A|1\nB|3\n"), ("view/u2/f2.counts", "B|4\nA|2\n"));
    let sheet = "File ID|File Name|Case ID|Sample ID\nu2|f2.counts|q|k2\nu1|f1.counts|q|k1\n";
    for place in ["gdc_sample_sheet.2024-01-01.tsv", "view/gdc_sample_sheet.tsv"] {
        assert_eq!(study(&[one, two, (place, sheet)]).read().text(0), READ);
    }
    // Outside TCGA, only the sheet links a sample to its case.
    let cases =
        [("gdc_sample_sheet.tsv", sheet), ("clinical1", "case_submitter_id|y\nq|a\nr|b\n"), ("clinical2", sheet)];
    assert_eq!(study(&[&[one, two], &cases[..]].concat()).read().column("y").unwrap(), "a a");
    let geo = [("view/k1_liver.txt", one.1), ("view/k2_lung.txt", two.1), ("clinical", "id|y\nk1|a\nk2|b\n")];
    assert_eq!(study(&geo).read().text(0), READ);
    assert!(study(&[one, (two.0, "A|1\nC|2\nD|3\n")]).refusal().contains("f2.counts: its 3 features are not the 2 of"));
    assert!(study(&[one, two, ("view/f3.counts", "")]).read().notes().contains("warning: skipped files"));
    let salmon = "Name|EffectiveLength|NumReads\nA|9|1\nB|9|3\n";
    assert!(study(&[one, ("view/k1/quant.sf", salmon)]).refusal().contains("of several kinds"));
    let both = [("view/k1/quant.sf", &*salmon.replace('A', "T")), ("view/k1/quant.genes.sf", salmon)];
    assert_eq!(study(&both).read().text(0), "A B | k1 1 3");
}

#[test]
fn each_feature_type_of_10x_is_a_view() {
    let files = [
        (
            "view/matrix.mtx",
            "%%MatrixMarket matrix coordinate unsigned-integer general\n3 2 5\n1 1 1\n1 2 2\n2 1 70\n3 1 3\n3 2 4\n",
        ),
        ("view/features.tsv", "e1|A|Gene Expression\nab|B|Antibody Capture\ne2|B|Gene Expression\n"),
        ("view/barcodes.tsv", "k1\nk2\n"),
    ];
    let read = |source| study(&files).with(source).read();
    assert!(
        read(named("x")).text(0) == READ && read(named("x")).notes().contains("warning: read the features of type")
    );
    assert!(read(named("rna")).text(0) == READ && !read(named("rna")).notes().contains("warning"));
    assert_eq!(read(named("adt")).text(0), "B | k1 70 | k2 0");
    let modality = |name: &str| ViewSource { modality: Some(name.into()), ..named("x") };
    assert_eq!(read(modality("all")).text(0), "A B B#2 | k1 1 70 3 | k2 2 0 4");
    assert!(study(&files).with(modality("antibodys")).refusal().contains("its feature types are"));
    let found = StudyFiles::find(&study(&files).folder.path().join("view")).unwrap().unwrap();
    assert_eq!(found.views.iter().map(|(name, _)| name).collect::<Vec<_>>(), ["rna", "adt"]);
}

#[test]
fn a_format_that_is_not_read_is_named_with_its_cure() {
    let cases: [(&[u8], &str); 7] = [
        (b"X\n\0\0\0\x03\0\x04", "readRDS("),
        (b"RDX3\nX\n", "load("),
        (b"ARROW1\0\0", "read_feather("),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "Save it as .xlsx"),
        (b"##fileformat=VCFv4.2\n", "vcf2maf"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Download the file itself"),
        (b"ID\tchrom\tloc.start\tloc.end\tseg.mean\nk1\t1\t5\t9\t0.5\n", "copy-number segments"),
    ];
    for (bytes, cure) in cases {
        let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        std::io::Write::write_all(&mut zipped, bytes).unwrap();
        for bytes in [bytes.to_vec(), zipped.finish().unwrap()] {
            let message = support::matrix(bytes).err().unwrap().to_string();
            assert!(message.contains(cure), "{message}");
        }
    }
}
