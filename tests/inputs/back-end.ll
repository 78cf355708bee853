; For any target: a loop, a jump table, a constant pool, a stack frame, calls and debug info.
source_filename = "back-end.c"

@total = global i32 0

declare i32 @other(i32)
declare void @llvm.dbg.value(metadata, metadata, metadata)

define i32 @sum(i32 %n) !dbg !4 {
entry:
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  call void @llvm.dbg.value(metadata i32 %sum, metadata !7, metadata !DIExpression()), !dbg !9
  %got = call i32 @other(i32 %i), !dbg !9
  %more = add nsw i32 %sum, %got, !dbg !9
  %next = add i32 %i, 1
  %done = icmp sge i32 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i32 %more, !dbg !9
}

define double @pick(i32 %0, double %1) {
  switch i32 %0, label %9 [
    i32 0, label %3
    i32 1, label %5
    i32 2, label %7
    i32 3, label %3
    i32 4, label %5
    i32 5, label %7
  ]

3:
  %4 = fmul double %1, 1.234500e+00
  ret double %4

5:
  %6 = call i32 @other(i32 5)
  br label %9

7:
  %8 = call i32 @sum(i32 %0)
  br label %9

9:
  ret double %1
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "back-end.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(name: "sum", file: !1, line: 1, type: !5, unit: !0, spFlags: DISPFlagDefinition)
!5 = !DISubroutineType(types: !{})
!7 = !DILocalVariable(name: "sum", scope: !4, file: !1, line: 2, type: !8)
!8 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!9 = !DILocation(line: 2, column: 3, scope: !4)
