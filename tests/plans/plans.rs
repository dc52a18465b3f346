//! What the model chooses for the benchmarks' kernels on an H100, and the reasons that it gives.
//!
//! The device is a fake one, so the plans are the same on any machine and the arrays take no
//! memory. To accept a change, run the test with `INSTA_UPDATE=always`.

mod stand_in;
mod views;

use libtest_mimic::{Arguments, Trial};
use wavelaunch::prelude::*;
use wavelaunch_benches::cases::{self, Case};
use wavelaunch_benches::groups::{
    collective_sum, histogram, tiled_matmul, tiled_transpose, tree_sum,
};
use wavelaunch_benches::study::{CASES, Sizes, fluent};
use wavelaunch_benches::workload::How;
use wavelaunch_benches::{Result, held_out, notation};

fn plans_of(cases: Vec<Case>, device: &Device) -> Result<Vec<String>> {
    let plan_of = |case: &Case| {
        // The plan is in a comment above the source.
        let explained = case.open(device)?.explain()?;
        let (comment, _) = explained.split_once(" */\n").ok_or("no plan")?;
        let plan = comment.trim_start_matches("/* ");
        Ok(format!("# {}\n{plan}", case.name()))
    };
    cases.iter().map(plan_of).collect()
}

fn study_plans(device: &Device) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for case in &CASES {
        let plan = (case.open(device, Sizes::Round)?.plan(How::Automatic)?).remove(0);
        let words = notation::write(&plan.schedule, plan.rank);
        texts.push(format!("# {} {words}\n{}", case.name, plan.text));
    }
    Ok(texts)
}

fn iterators_get_the_schedules_of_loops() -> Result<()> {
    let (device, mut unlike) = (Device::open("cuda")?, String::new());
    for pair in fluent::pairs() {
        for sizes in [Sizes::Round, Sizes::Odd] {
            let [a, b] = pair.map(|case| case.open(&device, sizes)?.plan(How::Automatic));
            let (a, b) = (a?.remove(0), b?.remove(0));
            if a.schedule != b.schedule {
                unlike += &format!("With loops:\n{}\nWith iterators:\n{}\n\n", a.text, b.text);
            }
        }
    }
    assert!(unlike.is_empty(), "{unlike}");
    Ok(())
}

fn group_plans(device: &Device) -> Result<Vec<String>> {
    let square = |side| Array::zeros(device, [side, side]);
    let (a, b, mut c) = (square(4096)?, square(4096)?, square(4096)?);
    let (src, mut dst) = (square(8192)?, square(8192)?);
    let (pixels, mut bins) = (Array::zeros(device, 1 << 28)?, Array::zeros(device, 256)?);
    let (x, mut sums) = (
        Array::zeros(device, 1 << 24)?,
        Array::zeros(device, 1 << 16)?,
    );
    Ok(vec![
        tiled_matmul(&a, &b, &mut c).plan([4096, 4096])?.to_string(),
        tiled_transpose(&src, &mut dst)
            .plan([8192, 8192])?
            .to_string(),
        histogram(&pixels, &mut bins).plan(1 << 18)?.to_string(),
        tree_sum(&x, &mut sums).plan(1 << 24)?.to_string(),
        collective_sum(&x, &mut sums).plan(1 << 24)?.to_string(),
    ])
}

fn snapshot(name: &'static str, plans: fn(&Device) -> Result<Vec<String>>) -> Trial {
    Trial::test(name, move || {
        let text = plans(&Device::open("cuda")?)?.join("\n\n");
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, text);
        });
        Ok(())
    })
}

fn main() {
    // SAFETY: no other thread has started.
    unsafe { stand_in::install() };
    let trials = vec![
        snapshot("twenty_cases", |device| plans_of(cases::all(), device)),
        snapshot("held_out", |device| plans_of(held_out::all(), device)),
        snapshot("study", study_plans),
        snapshot("group_kernels", group_plans),
        Trial::test("iterators_get_the_schedules_of_loops", || {
            Ok(iterators_get_the_schedules_of_loops()?)
        }),
        Trial::test("views_are_scheduled_as_swapped_indices", || {
            Ok(views::are_scheduled_as_swapped_indices()?)
        }),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
