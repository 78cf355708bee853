; What area.ll calls, but it expects its argument in an integer register.
target datalayout = "e-m:e-p:32:32-i64:64-n32-S128"
target triple = "riscv32"

define float @square(float %x) #0 {
  %product = fmul float %x, %x
  ret float %product
}

attributes #0 = { "target-features"="+f" }

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"target-abi", !"ilp32"}
