//! Events, times and labels are read as their tables mean them.

mod support;

use polyome_cohort::{Clinical, Survival, read_labels};
use support::with_file;

/// Each sample's time, with `+` if it is censored and `-` if it is unknown; or the error.
fn survival(table: &str, time: &str, event: &str, stated: &[&str]) -> String {
    let rows = table
        .lines()
        .enumerate()
        .map(|(row, line)| format!("{};{line}\n", if row == 0 { "sample".into() } else { format!("k{row}") }));
    let mut clinical = with_file(rows.collect::<String>(), Clinical::read).unwrap();
    clinical.event_values = support::names(stated);
    let text = |known: Option<Survival>| {
        known.map_or("-".into(), |known| format!("{}{}", known.time, if known.event { "" } else { "+" }))
    };
    let read = Survival::read(&clinical, time, event, clinical.samples());
    read.map_or_else(|error| error.to_string(), |all| all.into_iter().map(text).collect::<Vec<_>>().join(" "))
}

#[test]
fn a_column_s_name_says_whether_one_is_the_event() {
    let read = |name: &str, [one, other]: [&str; 2], stated| {
        survival(&format!("t;{name}\n5;{one}\n7;{other}"), "t", name, stated)
    };
    for name in ["event", "OS", "uncensored", "relapse_free_survival_status"] {
        assert_eq!(read(name, ["1", "0"], &[]), "5 7+");
    }
    for name in ["censorship", "is_censored", "CNSR", "Alive"] {
        assert_eq!(read(name, ["0", "1"], &[]), "5 7+");
        assert_eq!(read(name, ["No", "TRUE"], &[]), "5 7+");
        assert_eq!(read(name, ["Dead", "censored"], &[]), "5 7+");
        assert_eq!(read(name, ["1:DECEASED", "0:LIVING"], &[]), "5 7+");
    }
    for name in ["OS_censor", "cens", "dead_or_alive", "disease_free", "event_free", "lost_to_followup", "no_relapse"] {
        assert!(read(name, ["1", "0"], &[]).contains(&format!("data.event_values={name}=VALUE")));
    }
    assert_eq!(read("censored", ["1.0", "0"], &["Censored=1"]), "5 7+");
    assert!(read("status", ["2", "1"], &[]).contains("In R's survival package 2 is the event"));
    assert_eq!(read("status", ["2", "1"], &["status=2"]), "5 7+");
    assert_eq!(read("status", ["Recurred/Progressed", "N/D"], &[]), "5 -");
    assert!(read("status", ["Y", "N/Y"], &[]).contains(r#"has "N/Y""#));
}

#[test]
fn the_living_take_their_follow_up_or_the_table_is_refused() {
    let table = "vital_status;days_to_death;days_to_last_follow_up;days_to_last_known_alive;months_to_last_contact\n\
                 Dead;30;10;'--;99\nAlive;'--;50;'--;99\nAlive;'--;60;70;99\nDead;'--;20;'--;99\nDead;40;'--;'--;99";
    assert_eq!(survival(table, "days_to_death", "vital_status", &[]), "30 50+ 70+ - 40");
    assert!(survival(table, "days_to_last_follow_up", "vital_status", &[]).ends_with(" 40"));
    let visits = "id,dead,days_to_death,days_to_follow_up\nk1,1,30,-4\nk2,0,,80\nk2,0,,200\nk2,0,,10\n";
    let clinical = with_file(visits, Clinical::read).unwrap();
    let expected = [(30.0, true), (200.0, false)].map(|(time, event)| Some(Survival { time, event }));
    assert_eq!(Survival::read(&clinical, "days_to_death", "dead", clinical.samples()).unwrap(), expected);
    let only_dead = format!("died;days_to_death\n{}", "1;30\n0;NA\n".repeat(5));
    assert!(survival(&only_dead, "days_to_death", "died", &[]).contains("is missing for 5 of the 5 censored samples"));
}

#[test]
fn a_point_marks_thousands_only_where_the_table_shows_it() {
    let read = |ages: [&str; 2], days: &str| {
        let rows = days.split(' ').zip(ages.iter().cycle()).map(|(days, age)| format!("\n{age};{days};1"));
        survival(&format!("age;days;dead{}", rows.collect::<String>()), "days", "dead", &[])
    };
    assert_eq!(read(["42,8", "57"], "1.523 208 2.000,5"), "1523 208 2000.5");
    assert_eq!(read(["42.8", "57"], "1.523 2.125 3"), "1.523 2.125 3");
    assert_eq!(read(["42,8", "57"], "1.523 0.125 3"), "1.523 0.125 3");
    assert!(read(["42", "57"], "1.523 208 2.004 77 1.100 950").contains("decimals or thousands"));
}

#[test]
fn placeholders_are_no_classes_and_an_accent_is_one_however_it_is_encoded() {
    let labels = |cells: &[&str]| {
        let rows = cells.iter().enumerate().map(|(row, cell)| format!("k{row}\t{cell}\n"));
        let clinical = with_file(format!("sample\ty\n{}", rows.collect::<String>()), Clinical::read).unwrap();
        read_labels(&clinical, "y", clinical.samples()).map(|labels| labels.into_iter().flatten().collect::<Vec<_>>())
    };
    assert_eq!(labels(&["'--", "--", "Not Reported", "unknown", "N/D", "ND", "-"]).unwrap(), ["ND", "-"]);
    assert_eq!(labels(&["Sj\u{f6}gren", "Sjo\u{308}gren"]).unwrap(), ["Sj\u{f6}gren"; 2]);
    assert!(labels(&["pos", "pos."]).unwrap_err().to_string().contains("by a full stop"));
}
