//! `passlens render`.

use crate::support::{Outcome, Sandbox, source_path};

fn arguments<'a>(trace: &'a str, rest: &[&'a str]) -> Vec<&'a str> {
    [&["render", trace, "-o", "out.png"], rest].concat()
}

fn bundled() -> String {
    source_path("assets/examples/loops.passlens")
}

#[test]
fn each_view_and_theme_gives_its_own_picture_of_the_size_asked_for() {
    let (sandbox, trace) = (Sandbox::new(), bundled());
    let mut pictures = Vec::new();
    for (view, theme) in [("pipeline", "light"), ("steps", "light"), ("elf", "light"), ("elf", "dark")] {
        let options = ["--view", view, "--theme", theme, "--size", "1000x600", "--scale", "0.5"];
        sandbox.passlens(&arguments(&trace, &options)).ok();
        let picture = image::open(sandbox.path("out.png")).unwrap().to_luma8();
        assert_eq!(picture.dimensions(), (500, 300));
        let brightness = picture.iter().map(|&pixel| usize::from(pixel)).sum::<usize>() / picture.len();
        assert_eq!(brightness < 128, theme == "dark");
        assert!(!pictures.contains(&picture));
        pictures.push(picture);
    }
}

#[test]
fn names_that_no_font_covers_are_drawn_all_the_same() {
    let sandbox = Sandbox::new();
    sandbox.write("関数\u{10fffd}.ll", "define void @\"関数\"() {\n  %x = alloca i8\n  ret void\n}\n");
    sandbox.passlens(&["record", "関数\u{10fffd}.ll", "--llvm", "22", "-o", "t.json"]).ok();
    sandbox.passlens(&arguments("t.json", &["--view", "steps", "--size", "900x560"])).ok();
    assert_eq!(image::image_dimensions(sandbox.path("out.png")).unwrap(), (900, 560));
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    let (sandbox, trace) = (Sandbox::new(), bundled());
    for (options, reason) in [
        (["--step", "99999999"], "no step 99999999"),
        (["--run", "0"], "no run 0"),
        (["--size", "10x10"], "at least"),
        (["--size", "90000x1000"], "at most"),
        (["--scale", "nan"], "from 0.5 to 4"),
    ] {
        sandbox.passlens(&arguments(&trace, &options)).refuses(&[reason]);
    }
    assert!(!sandbox.path("out.png").exists());
}

#[test]
fn a_missing_driver_names_its_package() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.passlens_command(&arguments(&bundled(), &[]));
    for drivers in ["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "__EGL_VENDOR_LIBRARY_FILENAMES"] {
        command.env(drivers, sandbox.path("none.json"));
    }
    Outcome::of(&mut command).refuses(&["mesa-vulkan-drivers"]);
}
