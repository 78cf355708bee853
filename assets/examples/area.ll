; Passes floats in floating-point registers, as its target-abi flag says.
target datalayout = "e-m:e-p:32:32-i64:64-n32-S128"
target triple = "riscv32"

declare float @square(float)

define float @area(float %radius) #0 {
  %squared = call float @square(float %radius)
  %area = fmul float %squared, 0x400921FB60000000
  ret float %area
}

attributes #0 = { "target-features"="+f" }

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"target-abi", !"ilp32f"}
