; Little of everything, for damage: a loop, a switch, a call, unnamed values, attributes and debug locations.
target triple = "x86_64-pc-linux-gnu"

@0 = private constant [3 x i8] c"a\22\00"

define internal i32 @_Z5twicei(i32 %0) #0 !dbg !3 {
  %2 = shl nsw i32 %0, 1, !dbg !5
  ret i32 %2, !dbg !5
}

define i32 @sum(i32 %count) !dbg !4 {
  %slot = alloca i32
  store i32 0, ptr %slot
  br label %"the test"

"the test":
  %1 = load i32, ptr %slot, !dbg !6
  %2 = icmp slt i32 %1, %count
  br i1 %2, label %body, label %4

body:
  %3 = call i32 @_Z5twicei(i32 %1), !dbg !6
  store i32 %3, ptr %slot
  switch i32 %3, label %"the test" [
    i32 7, label %4
  ]

4:
  %5 = load volatile i8, ptr @0
  ret i32 %1
}

attributes #0 = { nounwind "note"="small" }

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}

!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, emissionKind: NoDebug)
!2 = !DIFile(filename: "small.c", directory: ".")
!3 = distinct !DISubprogram(name: "twice", file: !2, line: 1, type: !7, unit: !1, spFlags: DISPFlagDefinition)
!4 = distinct !DISubprogram(name: "sum", file: !2, line: 4, type: !7, unit: !1, spFlags: DISPFlagDefinition)
!5 = !DILocation(line: 2, column: 3, scope: !3)
!6 = !DILocation(line: 6, column: 5, scope: !4)
!7 = !DISubroutineType(types: !{})
