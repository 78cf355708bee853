//! What sampling costs a program, and what it takes to put a million samples on SQLite.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use crate::cases::sources;
use crate::measure::{LLVM, best_of, output, passlens};

pub const NAME: &str = "hot";
const PAIRS: usize = 5;
/// It appends the seconds that its queries took to a file.
const MAIN: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include <time.h>
int sqlite3_open(const char *, void **), sqlite3_exec(void *, const char *, void *, void *, void *);
static double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9; }
int main(int count, char **words) {
  void *base;
  double start = now();
  int failed = sqlite3_open(":memory:", &base);
  for (int round = atoi(words[1]); round; round--)
    failed |= sqlite3_exec(base, "create table t(a integer primary key, b, c); create index i on t(b);"
      "with recursive n(x) as (select 1 union all select x + 1 from n limit 20000)"
      "insert into t select x, x * 7919 % 1009, printf('%x-%d', x * 31, x) from n;"
      "select b, count(*), max(upper(c)), avg(a) from t group by b order by 3;"
      "select sum(length(u.c)) from t join t u on u.a = t.b where t.c like '%a%';"
      "update t set c = replace(c, '1', 'one') where a % 3 = 0; delete from t where b < 500; drop table t", 0, 0, 0);
  fprintf(fopen(words[2], "a"), "%f\n", now() - start);
  return failed;
}
"#;

pub fn report(folder: &Path) -> Result<()> {
    let work = folder.join(NAME);
    fs::create_dir(&work)?;
    fs::write(work.join("main.c"), MAIN)?;
    let here = |mut command: Command, arguments: &[&str]| {
        command.args(arguments).current_dir(&work);
        command
    };
    let clang = format!("{LLVM}/bin/clang -O2");
    let build = format!(
        "{clang} -c {} && {clang} main.c sqlite3.o -lm -o program",
        sources().join("sqlite3.c").display()
    );
    output(&mut here(
        passlens("record"),
        &["--locations", "--codegen", "-o", "runs/", "--", "sh", "-c", &build],
    ))?;
    let perf = [
        "record",
        "-q",
        "-N",
        "-e",
        "cpu-clock:u",
        "-c",
        "20000",
        "-o",
        "perf.data",
        "./program",
        "400",
        "ignored",
    ];
    output(&mut here(Command::new("perf"), &perf))?;
    let placing = ["runs", "--perf", "perf.data", "--json", "--top=0"];
    let answer: Value = serde_json::from_str(&output(&mut here(passlens("hot"), &placing))?)?;
    println!("\n{NAME}: {} samples on SQLite", answer["samples"]);
    let listing = ["runs", "--perf", "perf.data", "--no-trials"];
    for (title, cost) in ["placing and keeping them", "with the list"]
        .iter()
        .zip(best_of(2, [&placing[..], &listing].map(|it| here(passlens("hot"), it)))?)
    {
        println!("  {title:<26} {:>5.1} s {:>5.0} MB", cost.seconds, cost.megabytes);
    }
    for _ in 0..PAIRS {
        output(&mut here(Command::new(work.join("program")), &["20", "plain"]))?;
        for (name, forbids) in [("events", ""), ("preloaded", "1")] {
            output(
                here(passlens("hot"), &["runs", "--top=0", "--", "./program", "20", name])
                    .env("PASSLENS_NO_PERF_EVENTS", forbids),
            )?;
        }
    }
    let best = |name: &str| -> Result<f64> {
        Ok(fs::read_to_string(work.join(name))?
            .lines()
            .filter_map(|line| line.parse().ok())
            .fold(f64::MAX, f64::min))
    };
    for name in ["events", "preloaded"] {
        println!(
            "  the program, sampled by {name:<10} {:.3}× its {:.2} s",
            best(name)? / best("plain")?,
            best("plain")?
        );
    }
    Ok(())
}
