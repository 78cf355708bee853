//! A wider grid, with each pair in both orders. It takes minutes, so it runs only with `--ignored`.

use super::Grid;

/// `variants` are parted by `|`. Each of `values` gives one more, in place of the `{}` of `pattern`.
fn check(grid: Grid, variants: &str, pattern: &str, values: &str) {
    let filled: Vec<String> = values.split_whitespace().map(|value| pattern.replace("{}", value)).collect();
    let variants: Vec<&str> =
        variants.split('|').map(str::trim).chain(filled.iter().map(String::as_str)).collect();
    let files = grid.build_all(&variants);
    let (mut pairs, mut unchecked) = (0, 0);
    for (a, b) in (0..files.len()).flat_map(|a| (0..files.len()).map(move |b| (a, b))).filter(|(a, b)| a != b)
    {
        let ours =
            grid.compare(&[&files[a], &files[b]], &format!("{:?} with {:?}", variants[a], variants[b]));
        pairs += 1;
        unchecked += usize::from(ours["links"][0]["verdict"] == "unchecked");
    }
    println!("{}: {pairs} pairs, {unchecked} unchecked", grid.triple);
}

#[test]
#[ignore = "takes minutes"]
fn riscv() {
    check(
        Grid::new("riscv32", &["riscv64-linux-gnu-ld", "-melf32lriscv"]),
        "-march=rv32ifc -mabi=ilp32f | -march=rv32gc -mabi=ilp32d | -march=rv32e -mabi=ilp32e
         | -march=rv32i -mabi=ilp32e | -march=rv32gc -mabi=ilp32d shared | -march=rv32i -mabi=ilp32 data | blob
         | -target riscv64 | .attribute 4, 8 | .attribute 14, 1 | .attribute 14, 3 | .attribute 16, 1
         | .attribute 6, 1 | .attribute 8, 1; .attribute 10, 11 | .attribute 8, 1; .attribute 10, 12",
        "-march=rv32{} -mabi=ilp32",
        "i imac if imafd i_zdinx ima_zca_zcmp i_zce i_zclsd i_xwchc ic_zcb i_ztso iv i_zve32x i_xqccmp ih",
    );
    check(
        Grid::new("riscv64", &["riscv64-linux-gnu-ld"]),
        "-march=rv64gc -mabi=lp64d | -march=rv64gc -mabi=lp64f | -march=rv64e -mabi=lp64e | -march=rv64i -mabi=lp64e
         | -march=rva23u64 -mabi=lp64d | -mabi=lp64d shared | -mabi=lp64 shared | -mabi=lp64 data | blob",
        "-march=rv64{} -mabi=lp64",
        "gc imac i_zfinx i_zcmp",
    );
}

#[test]
#[ignore = "takes minutes"]
fn arm() {
    check(
        Grid::new("armv7a-none-eabi", &["arm-linux-gnueabihf-ld"]),
        "| -mfloat-abi=hard | -mfloat-abi=soft | -fshort-enums | -fshort-wchar | -frwpi | -fropi | -ffixed-r9 | -fPIC
         | -ffast-math | -mabi=apcs-gnu | -mbig-endian | -mcpu=cortex-m4 -mfloat-abi=hard
         | -march=armv8.1-m.main -mbranch-protection=standard | -mfloat-abi=hard shared | -fshort-enums shared
         | -march=armv7-m shared | -mfloat-abi=hard data | blob | .text | .eabi_attribute 28, 0
         | .eabi_attribute 28, 2; .eabi_attribute 23, 3 | .eabi_attribute 38, 2 | .eabi_attribute 29, 1
         | .eabi_attribute 14, 2 | .eabi_attribute 68, 2 | .eabi_attribute 13, 2 | .eabi_attribute 13, 3",
        "-march=armv{}",
        "4 4t 5te 6 6k 6t2 6kz 6-m 7-m 7e-m 7-r 8-a 8-r 8-m.base 8-m.main 8.1-m.main 9-a",
    );
}

#[test]
#[ignore = "takes minutes"]
fn aarch64() {
    check(
        Grid::new("aarch64-linux-pauthtest", &["aarch64-linux-gnu-ld"]),
        "| -fno-ptrauth-returns | -fptrauth-elf-got | -fno-ptrauth-calls shared | data | blob
         | -target aarch64-linux-gnu_ilp32 | -target x86_64-linux",
        "-target aarch64-linux {}",
        "-O2 -mbranch-protection=standard -mbranch-protection=bti -mbranch-protection=gcs
         -mbranch-protection=pac-ret -march=armv9-a -mgeneral-regs-only -mbig-endian shared",
    );
}

#[test]
#[ignore = "takes minutes"]
fn mips() {
    check(
        Grid::new("mips-linux-gnu", &["mips-linux-gnu-ld"]),
        "| -mfp32 | -mfp64 | -mfp64 -mno-odd-spreg | -msoft-float | -msingle-float | -mnan=2008 | -mmicromips | -mips16
         | -mno-abicalls -fno-pic | -fno-pic | -mmsa -mfp64 | -mdsp | -EL | -mabi=n32 | -mabi=64 | -msoft-float shared
         | -mnan=2008 shared | -march=mips32r6 shared | -msoft-float data | blob",
        "-mabi=32 -march={}",
        "mips1 mips2 mips3 mips4 mips32 mips32r5 mips32r6 mips64 mips64r2 mips64r6 octeon",
    );
    check(
        Grid::new("mips64-linux-gnuabi64", &["mips-linux-gnu-ld", "-melf64btsmip"]),
        "| -msoft-float | -msingle-float | -mnan=2008 | -mno-abicalls -fno-pic | -mmsa | -mabi=n32 | shared | blob",
        "-march={}",
        "mips3 mips4 mips64 mips64r6 octeon octeon+",
    );
}
