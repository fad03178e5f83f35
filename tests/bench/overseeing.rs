//! The Control Center's pages.

use htx_testkit::{Scratch, assert_has};

use crate::guarding::MILLION_RECORDS;
use crate::{HTX, median, millis, report_alone};

pub fn run() {
    let project = Scratch::repository(HTX);
    project.write("note.txt", "Buy more apples.\n").ok(&["init"]);
    project.ok(&["task", "common.smart-read", "--path", "note.txt"]);
    rusqlite::Connection::open(project.data_home().join("state.db")).unwrap().execute_batch(MILLION_RECORDS).unwrap();
    let (start, ui) = millis(|| Some(project.ui()).inspect(|ui| assert_has(&ui.get("audit").body, "1000001")).unwrap());
    report_alone("Start of `htx ui` to its first Audit page, a million records", &format!("{start:.0} ms"));
    for (job, page) in [
        ("Audit page, a million records", "audit"),
        ("The same, with a filter that few match", "audit?action=htx+init"),
        ("The same, with a text that none has", "audit?text=nowhere"),
        ("Policy page", "policy"),
    ] {
        let time = median((0..21).map(|_| millis(|| assert_eq!(ui.get(page).status, 200)).0).collect());
        report_alone(job, &format!("{time:.1} ms"));
    }
}
